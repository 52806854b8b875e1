"""A correction belongs to a document and a field."""

import csv
import io

import pytest
from openpyxl import load_workbook

from tests.service.harness import assert_problem, until
from unabridged.store.opening import open_store

TEXT = "The fox shall pay EUR 100. It is due on 2 May 2021."
DUE = {"start": 27, "end": len(TEXT)}
FIELDS = {
    "due": {"examples": ["It is due on a day."], "type": "date"},
    "parties": {"examples": ["The fox shall pay."], "type": "parties"},
    "fee": {"examples": ["The fox shall pay."]},
}


@pytest.fixture
def api(serve, either_store):
    return serve([], **either_store)


class Review:
    def __init__(self, api, fields=FIELDS):
        started = api.post("/v1/reviews", json={"fields": fields, "collection": "c"})
        self.api, self.path = api, started.headers["location"]
        until(lambda: api.ok(api.get(self.path))["status"] == "done")

    def cells(self, name="a"):
        rows = self.api.ok(self.api.get(self.path, params={"format": "json"}))["rows"]
        return next(row["cells"] for row in rows if row["file"] == name)

    def correct(self, id, field, status="found", **said):
        body = {"document_id": id, "field": field, "status": status} | said
        return self.api.post(f"{self.path}/corrections", json=body)

    def undo(self, id, field):
        which = {"document_id": id, "field": field}
        return self.api.ok(self.api.delete(f"{self.path}/corrections", params=which))


def add(api, text=TEXT, name="a"):
    return api.store(text, name=name, collection="c")


def test_every_review_of_the_document_shows_it_until_it_is_undone(api):
    id = add(api)
    earlier, review = Review(api), Review(api)
    before = review.cells()
    cell = api.ok(review.correct(id, "due", value="3 May 2021", **DUE))
    assert (cell["value"], cell["quote"], cell["checked"]) == ("2021-05-03", TEXT[27:], True)
    add(api, "Another.", "b")
    reworded = Review(api, FIELDS | {"due": {"examples": ["Quaggas."], "type": "date"}})
    assert [x.cells()["due"] for x in (earlier, review, reworded)] == [cell] * 3
    assert api.readings(id) == []
    assert [name for _, name, _ in api.events(id)] == ["document"]

    assert earlier.undo(id, "due") == before["due"]
    assert review.cells() == Review(api).cells() == before
    store = open_store(api.ingress.settings)
    fresh, kept = (store.expiry(f"review-{x.path[-32:]}") for x in (reworded, review))
    assert kept - fresh > 360 * 24 * 3600


@pytest.mark.parametrize(
    ("field", "typed", "value"),
    [
        ("parties", "Acme Inc.; John Smith", ["Acme Inc.", "John Smith"]),
        ("parties", "Smith, Jones & Partners", ["Smith, Jones & Partners"]),
        ("due", "2 May 2021, or on demand", "2 May 2021, or on demand"),
        ("fee", "EUR 100, net:", "EUR 100, net:"),
    ],
)
def test_what_is_typed_is_saved_even_with_a_new_quote(serve, field, typed, value):
    id = add(api := serve([]))
    review = Review(api)
    assert api.ok(review.correct(id, field, value=typed, start=0, end=7))["value"] == value
    assert api.ok(review.correct(id, field))["value"] == value
    assert review.cells()[field]["value"] == value


def test_a_correction_is_checked(api):
    id = add(api)
    review = Review(api)
    assert api.ok(review.correct(id, "due", **DUE))["value"] == "2021-05-02"
    assert_problem(review.correct(id, "due", start=0, end=999), 422, "within the document")
    assert_problem(review.correct(id, "other"), 422, "no such")
    assert api.ok(review.correct(id, "due", "absent"))["quote"] is None
    assert_problem(review.correct(id, "due"), 422, "needs a quote")


def test_a_replaced_file_keeps_the_corrections_whose_quotes_it_still_has(api):
    id = add(api)
    first = Review(api)
    first.correct(id, "due", value="3 May 2021", **DUE)
    first.correct(id, "fee", start=18, end=25)
    first.correct(id, "parties", "absent")
    text = "Amended.\fThe fox shall pay EUR 1000. It is due\non 2 May 2021."
    new = add(api, text)
    due, parties, fee = Review(api).cells().values()
    assert (due["value"], due["checked"], due["page"]) == ("2021-05-03", True, 2)
    assert due["quote"] == text[due["start"] : due["end"]] == "It is due\non 2 May 2021."
    for cell, said in ((fee, "EUR 100."), (parties, "absent.")):
        assert (cell["status"], cell.get("checked"), cell["outdated"]) == ("unsure", None, True)
        assert cell["note"].endswith(f"checked this as: {said}")

    api.ok(first.correct(id, "due", value="4 May 2021"))  # in a table of the old version
    assert (later := Review(api)).cells()["due"]["value"] == "2021-05-04"
    assert "outdated" not in api.ok(later.correct(new, "fee", start=9, end=16))


def test_an_undo_in_a_table_of_an_old_version_spares_what_was_said_since(api):
    id = add(api)
    first = Review(api)
    first.correct(id, "due", value="3 May 2021", **DUE)
    first.correct(id, "fee", start=18, end=25)
    new = add(api, f"Amended. {TEXT}")
    second = Review(api)
    second.correct(new, "due", value="4 May 2021")
    for field in ("due", "fee"):
        assert "checked" not in first.undo(id, field)
    checked = {name: x["value"] for name, x in second.cells().items() if x.get("checked")}
    assert checked == {"due": "2021-05-04"}


def test_a_table_keeps_and_takes_corrections_after_its_document_is_gone(api):
    id = add(api)
    cell = api.ok(Review(api).correct(id, "due", **DUE))
    review = Review(api)
    api.delete(f"/v1/documents/{id}")
    assert review.cells()["due"] == cell
    assert api.ok(review.correct(id, "parties", value="The fox"))["value"] == ["The fox"]
    assert_problem(review.correct(id, "fee", start=0, end=3), 422, "The document is gone")
    assert "checked" not in review.undo(id, "due")
    assert [cell.get("checked") for cell in review.cells().values()] == [None, True, None]


def test_spreadsheets_show_what_was_checked_and_the_quote_of_a_typed_value(serve):
    id = add(api := serve([]))
    review = Review(api)
    review.correct(id, "fee", value="A hundred", start=0, end=26)
    review.correct(id, "due", value="on demand")
    text = api.get(f"{review.path}?format=csv").content.decode("utf-8-sig")
    sheet = load_workbook(io.BytesIO(api.get(f"{review.path}?format=xlsx").content))["Review"]
    for row in (next(csv.DictReader(io.StringIO(text))), dict(zip(*sheet.values, strict=True))):
        assert (row["fee"], row["fee: quote"], row["due"]) == ("A hundred", TEXT[:26], "on demand")
        assert [row[f"{name}: checked"] or "" for name in FIELDS] == ["yes", "", "yes"]
