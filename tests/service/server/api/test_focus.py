"""Questions that read only the best passages."""

import math

import pytest

from tests.service.harness import (
    assert_problem,
    read_directly,
    same_as,
)
from tests.service.server.api.deals import FOX, QUERY, contract, indexed, search
from unabridged import Reader


@pytest.fixture
def api(serve, models, vectors):
    return serve([models["bert"], vectors])


def test_a_focused_question_reads_one_window_by_every_route(api, models, vectors):
    text, asked = contract(60, fox_at=40), {"questions": [QUERY], "focus": True, "top_k": 20}
    reply, whole = (
        api.ask(text=text, **asked),
        read_directly(models["bert"], text, questions=[QUERY]),
    )
    usage, answers = reply["usage"], reply["results"][0]["answers"]
    assert usage["windows_read"] == api.runners["bert"].num_passes == 1
    assert (usage["tokens"], usage["windows"]) == (
        whole["usage"]["tokens"],
        whole["usage"]["windows"],
    )
    assert 1 < usage["passages_read"] < usage["passages"] == 60
    assert any(FOX in answer["context"] for answer in answers)
    for answer in answers:
        assert text[answer["start"] : answer["end"]] == answer["text"] in answer["context"]
        assert text.startswith(answer["context"], answer["context_start"])
        assert answer["page"] == 1 + text.count("\f", 0, answer["start"])

    id = api.store(text, readings=[asked])
    assert api.ended(id)[0]["result"] == api.ask(document_id=id, **asked) == same_as(reply)
    assert [reading["request"]["focus"] for reading in api.readings(id)] == [True]
    reader = Reader({"bert": models["bert"].bundle.path, "vectors": vectors.bundle.path})
    assert reader.ask(text, **asked).model_dump(mode="json") == same_as(reply)

    before = api.runners["vectors"].num_passes
    further = api.ask(document_id=id, questions=["What is the fee?"], focus=True, max_windows=3)
    assert (further["usage"]["windows_read"], api.runners["vectors"].num_passes) == (3, before + 1)


def test_an_answer_scores_less_by_as_much_as_its_passage_does(api):
    text = f"1.1 The buyer shall pay.\n\n2.1 {FOX}"
    id, asked = api.store(text), {"questions": [QUERY], "top_k": 20}
    hits = search(api, document_ids=[id])["hits"]
    plain, focused = (
        {(x["start"], x["end"]): math.log(x["score"] / (1 - x["score"])) for x in result["answers"]}
        for focus in (False, True)
        for result in api.ask(document_id=id, focus=focus, **asked)["results"]
    )
    assert focused.keys() == plain.keys()
    for (start, end), log_odds in focused.items():
        own = max(hit["score"] for hit in hits if hit["start"] < end and start < hit["end"])
        assert log_odds == pytest.approx(plain[start, end] - (hits[0]["score"] - own), abs=1e-3)
    assert focused != same_as(plain)


def test_a_text_of_one_passage_is_read_as_without_focus(api):
    asked = {"text": contract(1).strip(), "questions": [QUERY], "top_k": 5}
    [focused], [whole] = api.ask(**asked, focus=True)["results"], api.ask(**asked)["results"]
    places = [[[x["start"], x["end"], x["score"]] for x in y["answers"]] for y in (focused, whole)]
    assert places[0] == same_as(places[1])


def test_a_question_across_documents_names_each_answers_own(serve, models):
    api, texts = serve([models["bert"]]), [contract(20, n, fox_at=n) for n in range(3)]
    by_id = {api.store(x, collection="deals", metadata={"n": n}): x for n, x in enumerate(texts)}
    indexed(api)
    for scope in ({"collection": "deals"}, {"document_ids": list(by_id)}):
        reply = api.ask(questions=[QUERY], top_k=20, where={"n": [0, 1]}, **scope)
        answers = reply["results"][0]["answers"]
        assert {answer["document_id"] for answer in answers} == set(list(by_id)[:2])
        assert all(by_id[x["document_id"]][x["start"] : x["end"]] == x["text"] for x in answers)
        assert "words alone" in reply["warnings"][0]
    assert (
        api.ask(questions=[QUERY], collection="deals", where={"n": 9})["results"][0]["answers"]
        == []
    )
    body = {"text": "a", "questions": ["a"], "where": {}}
    assert_problem(api.post("/v1/qa", json=body), 422, "`where` needs")


def test_a_first_question_encodes_only_the_passages_that_its_words_leave(api):
    id, runner = api.store(contract(90, fox_at=40)), api.runners["vectors"]
    asked = {"document_id": id, "questions": [QUERY], "focus": True}
    first = api.ask(**asked)
    assert runner.num_passes == 1 + 8
    assert api.ask(**asked) == first
    assert runner.num_passes == 1 + 8

    api.ask(**asked | {"questions": ["Whither wander zebras?"]})  # no word rules any out
    assert runner.num_passes == 2 + 8 + 90
    assert api.ask(**asked) == same_as(first)
    assert runner.num_passes == 2 + 8 + 90


@pytest.mark.parametrize("question", ["Which warehouse?", "Whither wander zebras?"])
def test_a_passage_that_has_no_tokens_is_passed_over(api, question):
    """Such as a page in a font without Unicode. It gets no vector, and so no place among them."""
    text = "\ue000" * 1000 + "\n\n" + contract(90, fox_at=40)
    asked = {"questions": [question], "focus": True, "allow_no_answer": False}
    reply = api.ask(document_id=(id := api.store(text)), **asked)
    [answer] = reply["results"][0]["answers"]
    assert text[answer["start"] : answer["end"]] == answer["text"]
    assert api.ask(document_id=id, **asked) == reply
