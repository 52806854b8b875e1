"""A question's status, the documents that it names, and an answer for each."""

import re
from dataclasses import replace

import pytest

from tests.service.harness import assert_problem, until
from unabridged import Client, InputError, Reader
from unabridged.engine.answers import YES_OR_NO, Searched, settled
from unabridged.engine.endpoints.qa import unfiltered
from unabridged.engine.focus import Focus
from unabridged.local.host import LocalHost
from unabridged.review.cells import Cutter
from unabridged_client.errors import DamagedError
from unabridged_client.schema.common import Usage
from unabridged_client.schema.fields import Field
from unabridged_client.schema.qa import Answer, QAOptions, QAReply
from unabridged_client.schema.yes_or_no import asks_yes_or_no
from unabridged_model.bundle.calibration import Calibration

PAYMENT = "7.1 The buyer shall pay the fee.\n\n7.2 Invoices are due in 45 days."
TEXT = f"6. Storage\n\n6.1 The goods stay cold.\n\n7. Payment\n\n{PAYMENT}\n\n8. Law\n\nDutch."
NEVER, ALWAYS = (Calibration(num_examples=20, shift=shift) for shift in (-30, 30))


@pytest.fixture
def model(serve, models):
    return lambda calibration: serve([replace(models["bert"], calibration=calibration)])


def result(api, question, **options):
    return api.ask(questions=[question], **options)["results"][0]


@pytest.mark.parametrize("focus", [False, True])
def test_an_absent_result_has_no_answers_unless_a_guess_is_asked_for(model, focus):
    api, asked = model(NEVER), {"question": "Who insures the lorry?", "text": TEXT, "focus": focus}
    assert [result(api, **asked)[name] for name in ("status", "answers")] == ["absent", []]
    guessed = result(api, **asked, allow_no_answer=False)
    assert (guessed["status"], len(guessed["answers"])) == ("absent", 1)


@pytest.mark.parametrize("focus", [False, True])
@pytest.mark.parametrize("is_stored", [False, True])
def test_a_clause_with_the_questions_words_is_never_absent(model, focus, is_stored):
    api = model(NEVER)
    source = {"document_id": api.store(TEXT)} if is_stored else {"text": TEXT}
    found = result(api, "What are the payment terms?", **source, focus=focus)
    [answer] = found["answers"]
    assert (found["status"], answer["section"]) == ("unsure", "7.1 Payment")
    assert TEXT[answer["start"] : answer["end"]] == answer["text"] == PAYMENT
    assert "document_id" not in answer


def test_a_clause_names_its_document_even_if_the_model_read_none_of_that(model, monkeypatch):
    def only_the_last(self, hits):
        return packs(self, [own[-1:] for own in hits])

    packs, api = Focus.packs, model(NEVER)
    monkeypatch.setattr(Focus, "packs", only_the_last)
    ids = [api.store(f"7. Payment\n\n{PAYMENT}"), api.store("Snow fell.")]
    [answer] = result(api, "When is payment due?", document_ids=ids)["answers"]
    assert (answer.get("document_id"), answer["section"]) == (ids[0], "7.2 Payment")


def test_nothing_is_absent_from_a_text_that_is_not_all_there(model):
    api = model(NEVER)
    api.append_all(id := api.begin_upload(999), [TEXT.encode()])
    cut = api.ok(api.post("/v1/documents", content=rb"{\rtf1 The film. {\b Cut"))["id"]
    for each in (id, cut):
        assert result(api, "Who insures the lorry?", document_id=each)["status"] == "unsure"


def test_a_question_that_asks_for_yes_or_no_is_refused_with_the_way_to_ask_it(api):
    id, asked = api.store(TEXT), {"questions": ["Who pays?", "Can the buyer assign?"]}
    for path, body in {
        "/v1/qa": asked | {"text": TEXT},
        f"/v1/documents/{id}/readings": asked,
        "/v1/documents": {"text": TEXT, "readings": [asked]},
    }.items():
        assert_problem(api.post(path, json=body), 422, "/v1/judge")
    review = {"fields": {"x": asked["questions"][1]}, "document_ids": [id]}
    assert_problem(api.post("/v1/reviews", json=review), 422, "Give it a `statement`")
    with pytest.raises(InputError, match="asks for yes or no"):
        Reader().ask(TEXT, **asked)
    with pytest.raises(InputError, match="Give it a `statement`"):
        Reader().review([TEXT], {"x": {"clause": "Assignment.", "question": "Is it allowed?"}})


def test_a_stored_review_that_asks_for_yes_or_no_goes_on(model):
    api = model(ALWAYS)
    body = {"fields": {"x": "Can the buyer assign?"}, "document_ids": [api.store(TEXT)]}
    with pytest.MonkeyPatch.context() as patch:  # as version 0.1 took it
        patch.setattr("unabridged_client.schema.fields.asks_yes_or_no", lambda _: False)
        id = api.ok(api.post("/v1/reviews", json=body))["id"]
    with Client(api.url) as client:
        [row] = client.review_table(id).rows
    assert (row.cells["x"].status, YES_OR_NO in row.warnings) == ("unsure", True)


def test_nothing_is_absent_from_a_collection_with_a_damaged_document(model, monkeypatch):
    def damaged(*_):
        raise DamagedError("Its text is lost.")

    api, asked = model(NEVER), {"question": "Who insures the lorry?", "collection": "c"}
    api.store(TEXT, name="north", collection="c")
    until(lambda: api.ok(api.get("/v1/collections/c"))["indexed"])
    assert result(api, **asked)["status"] == "absent"
    monkeypatch.setattr(api.ingress.lookup, "_passages", damaged)
    assert result(api, **asked)["status"] == "unsure"


def test_a_guess_at_a_question_that_asks_for_yes_or_no_is_never_found(model):
    questions = ["Can the buyer assign?", "Is the fee in euros or pounds?", "Who pays?"]
    reply = model(ALWAYS).ask(text=TEXT, questions=questions, allow_no_answer=False)
    assert [each["status"] for each in reply["results"]] == ["unsure", "found", "found"]
    assert reply["warnings"] == [YES_OR_NO]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Can the buyer assign or transfer it?", True),
        ("Can the seller stop when the buyer is late?", True),
        ("Under the lease, can the tenant sublet?", True),
        ("Can't the buyer assign?", True),
        ("Won't it renew?", True),
        ("Does it say who pays?", False),
        ("Can you tell me the fee?", False),
        ("Could you explain how it ends?", False),
        ("In which year, did it end?", False),
        ("May 2031 revenue?", False),
        ("Is there a fee, and if so how much?", False),
        ("Does it end? When?", False),
        ("In the lease, who pays?", False),
    ],
)
def test_yes_or_no_is_asked_in_many_ways_and_no_threshold_makes_it_found(question, expected):
    answer = Answer(text="Dutch", start=0, end=5, page=None, score=0.9)
    cell = Cutter("Dutch.").of_answers(Field(question=question, threshold=0.5), [answer])
    assert (asks_yes_or_no(question), cell.status) == (expected, "unsure" if expected else "found")


def test_a_question_is_answered_from_the_documents_that_it_names(model):
    api = model(ALWAYS)
    texts = {
        "QUAKERCHEMICALCORP_2019.txt": "The fee is due in May.",
        "north.txt": "Hosting Agreement. It is made with Orrel Freight Ltd. The fee is 7.",
        "TarnGas-lease.txt": "The fee is the fee. It is the fee of the agreement.",
    }
    ids = [api.store(text, name=name, collection="c") for name, text in texts.items()]
    until(lambda: api.ok(api.get("/v1/collections/c"))["indexed"] == 3)
    named = {
        "What is the fee in the Quaker Chemical agreement?": 0,
        "what is the fee in the quaker chemical agreement": 0,
        "What is the fee in north.txt?": 1,
        "What is the fee in our contract with Orrel Freight?": 1,
        "What is the fee in Orrel Freight's supply contract?": 1,
        "What is the fee in the hosting agreement?": 1,
        "What fee does Tarn Gas pay?": 2,
    }
    for scope in ({"collection": "c"}, {"document_ids": ids}):
        results = api.ask(questions=list(named), top_k=20, **scope)["results"]
        assert [each["question"] for each in results] == list(named)
        sources = [{answer["document_id"] for answer in each["answers"]} for each in results]
        assert sources == [{ids[number]} for number in named.values()]
        other = api.ask(questions=["What is the fee in the Velmar agreement?"], **scope)
        assert other["results"][0]["status"] == "unsure"
        assert 'No document is named "Velmar", or has it.' in other["warnings"]
        assert result(api, "What is the fee in the loan agreement?", **scope)["status"] == "unsure"
        each = result(api, "What is the fee?", per_document=True, top_k=5, **scope)
        assert sorted(answer["document_id"] for answer in each["answers"]) == sorted(ids)


def test_only_a_name_narrows_a_question(model):
    api, text = model(ALWAYS), "The Customer and the Supplier agree. The fee is 7."
    names = "north.txt", "north-2.txt", "Customer Terms.txt", "payment-services.txt"
    ids = [api.store(text, name=name) for name in names]
    named = {
        "What is the fee in north.txt?": ids[:1],
        "north.txt": ids[:1],
        "What is the fee in the Customer Terms?": ids[2:3],
        "What must the Customer pay?": ids,
        "When must the Buyer pay invoices?": ids,
        "When must the Customer report a loss?": ids,
        "When is the Licensee's invoice due?": ids,
        "What is the Total Contract Value?": ids,
        "What is the payment policy?": ids,
        "What is due in 2 days?": ids,
    }
    reply = api.ask(questions=list(named), document_ids=ids, per_document=True)
    for each in reply["results"]:
        own = {answer["document_id"] for answer in each["answers"]}
        assert (each["status"], own) == ("found", {*named[each["question"]]}), each["question"]
    narrowed = api.ask(questions=["What is the fee in the services agreement?"], document_ids=ids)
    assert narrowed["warnings"][0] == (
        '"services agreement" was taken for a name, so only 1 of 4 documents were asked: '
        "payment-services.txt."
    )
    other = api.ask(questions=["What is the fee in south.txt?"], document_ids=ids)
    assert other["results"][0]["status"] == "unsure"
    assert 'No document is named "south.txt", or has it.' in other["warnings"]


def test_per_document_needs_several_documents_and_has_a_limit(model):
    api, asked = model(ALWAYS), {"questions": ["Who?"] * 60, "per_document": True}
    assert_problem(api.post("/v1/qa", json=asked | {"text": TEXT}), 422, "needs `collection`")
    ids = [api.store(TEXT) for _ in range(5)]
    assert_problem(api.post("/v1/qa", json=asked | {"document_ids": ids}), 422, "300 answers")


def test_a_clauses_number_is_an_answer_only_where_it_is_asked_for(api):
    text = "9. Liability\n\n9.1 It is capped at 9.1 million.\n\n9.2 It ends."
    spans = [
        Answer(text="9.1", start=x.start(), end=x.end(), page=None, score=0.9)
        for x in re.finditer(r"9\.1", text)
    ]
    plan = api.ingress.catalog.plan(QAOptions(questions=["Cap?", "Which clause?"], top_k=2))
    results = [unfiltered(question, spans) for question in plan.options.questions]
    usage = Usage(tokens=9, windows=1, windows_read=1)
    reply = QAReply(model="", fingerprint="", usage=usage, warnings=[], results=results)
    cap, clause = LocalHost({}).run(settled(plan, reply, Searched({"": text}, True))).results
    assert (cap.answers[0].start, len(cap.answers), len(clause.answers)) == (spans[1].start, 1, 2)
