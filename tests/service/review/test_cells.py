import pytest

from unabridged.files import ocr
from unabridged.files.caveats import unread
from unabridged.review.cells import Cutter
from unabridged_client.schema.fields import Field
from unabridged_client.schema.qa import Answer
from unabridged_client.schema.tag import TaggedSpan
from unabridged_model.bundle.calibration import Calibration

CLAUSE = "It may be ended on thirty (30) days' notice."
TEXT = f"It is dated 4 March 2021. It was signed on 03/04/2021.\n\f{CLAUSE} The end."


def place(words, score):
    start = TEXT.index(words)
    return {"text": words, "start": start, "end": start + len(words), "page": None, "score": score}


def answered(words, score=0.9, warnings=(), **field):
    answers = [Answer(**place(words, score), status=Calibration().status(score))]
    return Cutter(TEXT, warnings).of_answers(Field(question="When?", **field), answers)


def test_an_answer_has_its_whole_value_and_is_quoted_in_its_sentence():
    cell = answered("March 2021", type="date")
    assert (cell.status, cell.value, cell.page) == ("found", "2021-03-04", 1)
    assert cell.quote == TEXT[cell.start : cell.end] == "It is dated 4 March 2021."


@pytest.mark.parametrize(
    ("words", "note"), [("03/04/2021", "2021-03-04 or 2021-04-03"), ("The end", "holds no date")]
)
def test_a_date_that_is_ambiguous_or_is_none_is_unsure_whatever_its_score(words, note):
    cell = answered(words, 0.99, type="date")
    assert (cell.status, cell.value) == ("unsure", None)
    assert note in cell.note


@pytest.mark.parametrize(("score", "status"), [(0.5, "found"), (0.3, "unsure"), (0.1, "absent")])
def test_a_clause_has_the_status_of_its_score(score, status):
    spans = [TaggedSpan(**place(CLAUSE, score), label="x")]
    cell = Cutter(TEXT).of_clause(Field(clause="Ending it.", type="duration"), spans)
    expected = ("", None, None) if status == "absent" else ("30 days", CLAUSE, 2)
    assert (cell.status, cell.shown, cell.quote, cell.page) == (status, *expected)


@pytest.mark.parametrize("words", ["for a year, on 30 days' notice", "for 2-3 years", "by itself"])
def test_a_clause_without_one_clear_value_is_unsure(words):
    text = f"It renews {words}."
    span = TaggedSpan(text=text, start=0, end=len(text), page=None, score=0.9, label="x")
    cell = Cutter(text).of_clause(Field(clause="Renewal.", type="duration"), [span])
    assert (cell.status, cell.value, bool(cell.note)) == ("unsure", None, True)


@pytest.mark.parametrize("status", ["found", "unsure", "absent"])
def test_a_clause_is_found_only_if_the_answer_to_its_question_is(status):
    field = Field(clause="Ending it.", question="On what notice?")
    cell = Cutter(TEXT).of_clause(field, [TaggedSpan(**place(CLAUSE, 0.9), label="x")])
    answer = Answer(text="thirty", start=19, end=25, page=None, score=0.5, status=status)
    cell = Cutter(TEXT).with_answer(field, cell, [answer])
    assert cell.status == ("found" if status == "found" else "unsure")
    assert cell.value == (None if status == "absent" else "thirty")


def test_a_clause_takes_its_value_from_the_answer_to_its_question():
    field = Field(clause="Signing.", question="When?", type="date")
    spans = [TaggedSpan(**place("It was signed on 03/04/2021.", 0.9), label="x")]
    cell = Cutter(TEXT).of_clause(field, spans)
    answer = Answer(text="03/04/2021", start=17, end=27, page=None, score=0.9, status="found")
    assert (cell.status, Cutter(TEXT).with_answer(field, cell, [answer]).status) == (
        "found",
        "unsure",
    )


INTRODUCTION = (
    "It is made BETWEEN:\n\nAcme Ltd, of Leeds. It is the seller.\n\nAND:\n\nBrot GmbH, of Ulm."
)


@pytest.mark.parametrize(
    ("text", "words", "score", "status"),
    [
        (f"{INTRODUCTION} They are independent.", "independent", 0.9, "found"),
        (f"{INTRODUCTION} They are independent.", "Acme", 0.001, "found"),
        ("Sale. Acme Ltd and Brot GmbH agree.", "Acme Ltd and Brot GmbH", 0.9, "found"),
        ("The undersigned agree.", "The undersigned", 0.9, "unsure"),
        ("Acme Ltd sells. Trade between France and Spain is barred.", "Acme Ltd", 0.9, "unsure"),
    ],
)
def test_parties_are_found_only_where_two_are_named(text, words, score, status):
    start = text.index(words)
    answer = Answer(text=words, start=start, end=start + len(words), page=None, score=score)
    answer.status = Calibration().status(score)
    cell = Cutter(text).of_answers(Field(question="Who?", type="parties"), [answer])
    assert cell.status == status
    assert cell.value == (["Acme Ltd", "Brot GmbH"] if status == "found" else [words])
    assert all(name in cell.quote for name in cell.value)


def test_nothing_is_absent_from_a_text_that_was_not_all_read():
    assert answered("The end", 0.001).status == "absent"
    assert answered("The end", 0.001, [ocr.caveat("page 1")]).status == "absent"
    assert answered("The end", 0.001, [unread("Page 3 was not read.")]).status == "unsure"
    assert answered("It is", 0.001, within=10).status == "unsure"
