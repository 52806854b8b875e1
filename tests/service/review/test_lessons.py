"""Teaching a field from corrections, by the command and on the service."""

import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from tests.service.harness import leftovers
from unabridged import Client, InputError, Reader
from unabridged.cli import app
from unabridged.review.lessons import definition_of, learn, with_lessons
from unabridged_client.errors import NotFoundError
from unabridged_client.schema.fields import Field, load_fields
from unabridged_model.datasets.dataset import Annotation, Document
from unabridged_model.teaching.sentences import whole
from unabridged_model.teaching.taught import Lesson

BUILT_IN = load_fields("contracts")
FIELDS = {name: BUILT_IN[name] for name in ("audit_rights", "insurance", "parties")}
AUDIT = "{} gets a quarterly walkthrough of every ledger kept at the depot, guided by a clerk."
INSURANCE = "The Supplier shall maintain general liability insurance of at least $1,000,000."
FIRMS = "Acorn", "Birch", "Cedar", "Dogwood"


def contract(firm):
    """Its audit clause is in a house style that the built-in field does not know."""
    own = {"audit_rights": AUDIT.format(firm), "insurance": INSURANCE}
    text = "\n\n".join(
        [
            f"{firm} buys timber.",
            "Prices are fixed for a year.",
            *own.values(),
            "Notices go by post.",
        ]
    )
    spans = (Annotation(text.index(x), text.index(x) + len(x), name) for name, x in own.items())
    return Document(firm, text, firm).with_spans(spans)


DOCUMENTS, NEW = [contract(firm) for firm in FIRMS], contract("Elm").text


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def teach(folder, *more):
    lines = (
        {"id": x.id, "text": x.text, "spans": [y._asdict() for y in x.spans]} for x in DOCUMENTS
    )
    (folder / "data.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return run("teach", folder / "data.jsonl", "--out", folder / "taught", *more)


def review(folder, *more, fields="contracts"):
    (folder / "new.txt").write_text(NEW)
    (out := folder / "out.jsonl").unlink(missing_ok=True)
    result = run("review", folder / "new.txt", "--fields", fields, "--out", out, "--no-keep", *more)
    return json.loads(out.read_text())["cells"], result.stderr


def test_a_lesson_that_helps_only_its_own_document_is_not_kept():
    odd = ["Ravens nest under eaves.", "Kelp dries on racks.", "Tin melts in small pots."]
    documents = [
        Document(x, f"{x} Prices are fixed.", x).with_spans([Annotation(0, len(x), "audit_rights")])
        for x in odd
    ]
    learnt = whole(learn({"audit_rights": FIELDS["audit_rights"]}, documents))
    assert learnt.lessons == [{}] * 3
    assert [(x.field, x.documents) for x in learnt.report.unused] == [("audit_rights", odd)]


def test_a_lesson_that_makes_a_found_cell_wrong_is_not_kept_whatever_it_gains():
    fields, many = {"audit_rights": FIELDS["audit_rights"]}, [contract(x) for x in "ABCDEFGH"]
    lacking = contract("Fir").with_spans([])
    trial = whole(learn(fields, [*many, lacking])).report.fields["audit_rights"]
    assert trial.taught.settled >= trial.untaught.settled + 5
    assert (trial.taught.found_wrong, trial.kept) == (1, False)
    unread = replace(lacking, unknown=frozenset(fields))
    lessons = [x.get("audit_rights") for x in whole(learn(fields, [*many, unread])).lessons]
    assert AUDIT.format("A") in with_lessons(fields["audit_rights"], lessons).examples
    other = fields["audit_rights"].model_copy(update={"clause": "Something else."})
    assert with_lessons(other, lessons) == other


def test_a_lesson_alone_makes_a_cell_found_only_if_it_is_nearly_certain():
    field = Field(examples=[INSURANCE])
    lesson = Lesson(definition=definition_of(field), examples=(AUDIT.format("Acorn"),))
    taught = with_lessons(field, [lesson])
    fields = {"own": field, "taught": taught, "merged": Field(examples=taught.examples)}
    texts = [
        "Elm gets a quarterly walkthrough of every ledger.",
        AUDIT.format("Elm"),
        "The Supplier shall maintain general liability insurance.",
    ]
    rows = Reader().review([f"Prices are fixed.\n\n{x}" for x in texts], fields).rows
    assert [[cell.status for cell in row.cells.values()] for row in rows] == [
        ["absent", "unsure", "found"],
        ["absent", "found", "found"],
        ["found", "found", "found"],
    ]
    assert rows[2].cells["taught"] == rows[2].cells["own"] != rows[2].cells["merged"]


def test_a_taught_model_changes_only_the_field_that_it_improves(tmp_path, serve):
    rows = [line.split() for line in teach(tmp_path).stdout.splitlines()]
    assert ["audit_rights", "4", "0", "4", "4", "0", "yes"] in rows
    assert ["insurance", "4", "4", "0", "4", "0", "no"] in rows
    before, _ = review(tmp_path)
    after, _ = review(tmp_path, f"--model=mine={tmp_path / 'taught'}")
    api = serve([], model={"mine": {"source": str(tmp_path / "taught")}})
    assert review(tmp_path, "--model=mine", "--url", api.url)[0] == after
    assert "ledger" not in api.get("/v1/models").text
    assert before.pop("audit_rights")["status"] == "absent"
    cell = after.pop("audit_rights")
    assert (cell["status"], cell["quote"]) == ("found", AUDIT.format("Elm"))
    assert after == before


def test_a_field_of_one_s_own_takes_only_a_lesson_that_was_tried_with_it(tmp_path):
    own = {"audit_rights": {"examples": ["The Buyer may audit the books."]}}
    (fields := tmp_path / "fields.yaml").write_text(json.dumps(own))
    teach(tmp_path)
    mine = f"--model=mine={tmp_path / 'taught'}"
    assert review(tmp_path, mine, fields=fields)[0]["audit_rights"]["kind"] == "label"
    named = {"audit_rights": own["audit_rights"] | {"model": "mine"}}
    with pytest.raises(InputError, match="as it is defined here"):
        Reader({"mine": tmp_path / "taught"}).review([NEW], named)
    teach(tmp_path, "--fields", fields)
    cell = review(tmp_path, mine, fields=fields)[0]["audit_rights"]
    assert (cell["kind"], cell["status"]) == ("clause", "found")


def test_a_model_of_format_1_works_but_replaces_no_built_in_field(tmp_path):
    teach(tmp_path)
    manifest = json.loads((file := tmp_path / "taught/taught.json").read_text())
    del manifest["lessons"]
    file.write_text(json.dumps(manifest | {"format": 1}))
    cells, said = review(tmp_path, f"--model=mine={file.parent}")
    assert cells == review(tmp_path)[0]
    assert "not used for insurance, audit_rights" in said
    [row] = Reader({"mine": file.parent}).review([NEW], {"x": {"label": "audit_rights"}}).rows
    assert row.cells["x"].quote == AUDIT.format("Elm")


def test_a_collection_learns_for_its_tenant_alone_and_forgets(serve, either_store):
    api = serve([], api_key=["a:one", "b:two"], **either_store)
    with Client(api.url, "one") as mine, Client(api.url, "two") as theirs:

        def status(client=mine, collection="c"):
            table = client.review_table(client.start_review(FIELDS, collection=collection))
            return next(x for x in table.rows if x.file == "new").cells["audit_rights"].status

        for client, collection in ((mine, "c"), (mine, "d"), (theirs, "c")):
            client.upload(NEW, name="new", collection=collection)
        ids = [mine.upload(x.text, name=x.id, collection="c").id for x in DOCUMENTS]
        first = mine.review_table(mine.start_review(FIELDS, collection="c"))
        with pytest.raises(InputError, match="no corrections"):
            mine.teach(first.id)

        def correct(id, field, **said):
            body = {"document_id": id, "field": field, "status": "found", **said}
            path, key = f"/v1/reviews/{first.id}/corrections", {"Authorization": "Bearer one"}
            api.ok(api.post(path, json=body, headers=key))

        for id, document in zip(ids, DOCUMENTS, strict=True):
            correct(id, "audit_rights", start=document.spans[0].start, end=document.spans[0].end)
        correct(ids[0], "parties", value="Acorn; Oak")
        correct(ids[1], "insurance")
        with pytest.raises(NotFoundError):
            theirs.teach(first.id)
        assert status() == "absent"
        report = mine.teach(first.id)
        assert [name for name, x in report.fields.items() if x.kept] == ["audit_rights"]
        assert {x.field: x.documents for x in report.unused} == {
            "parties": ids[:1],
            "insurance": ids[1:2],
        }
        theirs.forget_lessons("c")
        assert [status(), status(collection="d"), status(theirs)] == ["found", "absent", "absent"]
        mine.forget_lessons("c")
        assert status() == "absent"
        mine.teach(first.id)
        assert status() == "found"
        for id in ids:
            mine.delete(id)
        assert status() == "absent"
        for each in api.ok(api.get("/v1/reviews", headers={"Authorization": "Bearer one"}))[
            "reviews"
        ]:
            api.delete(
                f"/v1/reviews/{each['id']}?purge=true", headers={"Authorization": "Bearer one"}
            )
        assert "Acorn gets" not in str(leftovers(api.ingress.settings))
