"""Reviews on the service, through the clients, and from the command line."""

import csv
import io
import json
import threading

import pytest
from openpyxl import load_workbook
from typer.testing import CliRunner

from tests.files import pdf_of
from tests.service.harness import (
    Api,
    assert_problem,
    leftovers,
    local_service,
    read_directly,
    same_as,
    until,
)
from tests.texts import prose
from unabridged import Client, InputError, Reader
from unabridged.cli import app
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged.files import loading
from unabridged.files.content import Content
from unabridged.local import cache
from unabridged.server.reviews import reviews
from unabridged.server.state.work import BACKGROUND
from unabridged_client.schema import reviews as schema
from unabridged_model.runtime.onnx_runner import OnnxRunner

LOW = {"threshold": 1e-9}  # the models are random, and should find something all the same
FIELDS = {
    "payer": {"question": "Who shall pay?"} | LOW,
    "opening": {"question": "Who is it?", "within": 90} | LOW,
    "audit": {"clause": "An audit.", "examples": ["The fox watches."], "question": "Who?"} | LOW,
    "tone": {"classifier": "label"},
}
MORE = {"payee": {"question": "Who is paid?"} | LOW}
TEXTS = {  # of clauses that are one passage each, and so short that a window holds several
    f"{name}.txt": "".join(
        f"{n + 1}.1 The {prose(3, 99 * seed + n).strip()}.\n\n" for n in range(12)
    )
    for seed, name in enumerate("abc")
}


@pytest.fixture(scope="module")
def served(bundles):
    kinds = {"qa": "span", "label": "single_label", "vectors": "vector", "entities": "tokens"}
    settings = Settings(precision="fp32", device="cpu")
    return [Model.of(name, bundles("bert", head), settings) for name, head in kinds.items()]


@pytest.fixture
def api(serve, served):
    return serve(served)


def stored(api, **about):
    return [api.store(text, name=name, **about) for name, text in TEXTS.items()]


def start(api, fields=FIELDS, **among):
    response = api.post("/v1/reviews", json={"fields": fields, **among})
    assert response.status_code == 202, response.text
    return response.headers["location"]


def table(api, path):
    until(lambda: api.ok(api.get(path))["status"] != "running")
    return api.ok(api.get(path, params={"format": "json"}))


def passes(api):
    return {name: runner.num_passes for name, runner in api.runners.items()}


def hold(api):
    """The classifier, which comes last in a row, waits from its next window on."""
    arrived, release = threading.Event(), threading.Event()
    api.runners["label"].before = lambda _: (arrived.set(), release.wait(60))
    return arrived, release


def test_a_review_has_the_cells_that_single_requests_give(serve, served, either_store):
    api = serve(served, **either_store)
    ids, label = stored(api), served[3].bundle.manifest.labels[1].removeprefix("B-")
    path = start(api, FIELDS | {"who": {"entity": label} | LOW}, document_ids=ids)
    done = table(api, path)
    assert (done["status"], done["progress"], done["reviewed"]) == ("done", 1, 3)
    for row, id, (name, text) in zip(done["rows"], ids, TEXTS.items(), strict=True):
        cells = row["cells"]
        asked = api.ask(document_id=id, questions=["Who shall pay?"], focus=True)
        spans = api.ask(task="tag", document_id=id, model="entities", labels=[label])["spans"]
        assert (row["file"], row["document_id"]) == (name, id)
        assert cells["payer"]["score"] == same_as(asked["results"][0]["answers"][0]["score"])
        assert cells["tone"]["value"] == read_directly(served[1], text)["label"]
        assert cells["who"]["score"] == same_as(max((x["score"] for x in spans), default=0.0))
        assert all(x["quote"] == text[x["start"] : x["end"]] for x in cells.values() if x["quote"])
    lines = csv.DictReader(io.StringIO(api.get(f"{path}?format=csv").content.decode("utf-8-sig")))
    assert [line["tone"] for line in lines] == [x["cells"]["tone"]["value"] for x in done["rows"]]
    sheet = load_workbook(io.BytesIO(api.get(f"{path}?format=xlsx").content))["Review"]
    assert [cell.value for cell in sheet["A"]] == ["file", *TEXTS]
    assert len(api.ok(api.get("/v1/documents"))["documents"]) == 3


def test_a_further_field_or_document_costs_only_itself(api):
    ids = stored(api)
    first = table(api, start(api, document_ids=ids[:2]))
    before = passes(api)
    assert table(api, start(api, document_ids=ids[:2]))["rows"] == first["rows"]
    assert passes(api) == before
    table(api, start(api, FIELDS | MORE, document_ids=ids[:2]))
    assert passes(api) == before | {"qa": before["qa"] + 2, "vectors": before["vectors"] + 1}
    before = passes(api)
    table(api, start(api, document_ids=ids))
    windows = api.ask(document_id=ids[2], model="label")["usage"]["windows"]
    assert passes(api)["label"] == before["label"] + windows


def test_a_review_encodes_each_question_once_and_never_ahead_of_a_request(api, monkeypatch):
    ids, works, do = stored(api), [], api.replicas["vectors"].do
    monkeypatch.setattr(api.replicas["vectors"], "do", lambda work: works.append(work) or do(work))
    table(api, start(api, FIELDS | MORE, document_ids=ids))
    asked = [text for work in works for text in getattr(work, "texts", ())]
    assert asked == ["Who shall pay?", "Who is paid?"]
    assert {work.urgency for work in works} == {BACKGROUND}


def test_a_bad_document_fails_its_own_row_alone(api):
    stored(api, collection="deals", metadata={"year": 2024})
    api.store("The old one.", collection="deals", metadata={"year": 1999})
    about = {"collection": "deals", "metadata": {"year": 2024}}
    api.append_all(api.begin_upload(9, name="d.pdf", **about), [b"%PDF-1.7 "])
    api.begin_upload(9, name="e.txt", **about)
    done = table(api, start(api, collection="deals", where={"year": 2024}))
    assert (done["status"], done["reviewed"], done["failed"]) == ("done", 3, 2)
    assert [row["file"] for row in done["rows"]] == [*TEXTS, "d.pdf", "e.txt"]
    assert "PDF" in done["rows"][3]["error"]
    assert "upload had not ended" in done["rows"][4]["error"]


def test_a_review_goes_on_after_a_restart(served, either_store, tmp_path):
    settings = Settings(**{"data_dir": tmp_path} | either_store)
    with local_service(settings, served) as api:
        ids = stored(api)
        [first] = table(api, start(api, document_ids=ids[:1]))["rows"]
        arrived, release = hold(api)
        path = start(api, document_ids=ids)
        assert arrived.wait(60)
        until(lambda: api.ok(api.get(path))["reviewed"] == 1)
    release.set()
    with local_service(settings, served) as api:
        done = table(api, path)
        assert (done["status"], done["reviewed"]) == ("done", 3)
        assert done["rows"][0] == first
        spent = passes(api)["label"]
        left = [api.ask(document_id=id, model="label") for id in ids[1:]]
        assert 0 < spent <= sum(reply["usage"]["windows"] for reply in left)
        assert [x["cells"]["tone"]["value"] for x in done["rows"][1:]] == [x["label"] for x in left]


def test_a_cancelled_review_stops_and_keeps_its_rows(api):
    ids = stored(api)
    table(api, start(api, document_ids=ids[:1]))
    arrived, release = hold(api)
    path = start(api, document_ids=ids)
    assert arrived.wait(60)
    until(lambda: api.ok(api.get(path))["reviewed"] == 1)
    assert api.ok(api.delete(path))["status"] == "cancelled"
    until(lambda: not api.ingress._agenda._in_hand)
    release.set()
    rows = table(api, path)["rows"]
    assert [bool(row["cells"]) for row in rows] == [True, False, False]
    assert "cancelled" in rows[1]["error"]
    api.ok(api.delete(path, params={"purge": True}))
    assert_problem(api.get(path), 404, "There is no review")


def test_another_tenant_s_review_does_not_exist(serve, served):
    url = serve(served, api_key=["a:one", "b:two"]).url
    mine, theirs = (Api(url, headers={"Authorization": f"Bearer {x}"}) for x in ("one", "two"))
    with mine, theirs:
        ids = stored(mine)
        path = start(mine, document_ids=ids)
        for response in (theirs.get(path), theirs.get(f"{path}?format=csv"), theirs.delete(path)):
            assert_problem(response, 404, "There is no review")
        refused = theirs.post("/v1/reviews", json={"fields": FIELDS, "document_ids": ids})
        assert_problem(refused, 404, "There is no document")
        assert table(mine, path)["reviewed"] == 3


def test_a_request_is_checked_before_any_work(api, monkeypatch):
    def post(fields=FIELDS, key=None, **among):
        body = {"fields": fields} | (among or {"document_ids": ids})
        return api.post("/v1/reviews", json=body, headers={"Idempotency-Key": key} if key else {})

    ids = stored(api)
    assert_problem(post({"x": {"classifier": "no"}}), 422, "The field 'x': There is no model 'no'")
    assert_problem(post({"x": {"entity": "ELF"}}), 422, "has no label 'ELF'")
    assert_problem(post({"x": " "}), 422, "blank")
    assert_problem(post("/etc/hostname"), 422, "give the fields themselves")
    assert_problem(post(collection="none"), 404, "no collection")
    assert_problem(post(document_ids=ids, where={"a": 1}), 422, "`where`")
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MAX_CELLS", 11)
        assert_problem(post(), 422, "can have 2 documents, not 3")
    assert not any(passes(api).values())
    monkeypatch.setattr(reviews, "MAX_RUNNING", 1)
    _, release = hold(api)
    assert api.ok(post(key="k"))["id"] == api.ok(post(key="k"))["id"]
    assert_problem(post(MORE, key="k"), 422, "another review")
    assert_problem(post(), 429, "1 reviews running")
    release.set()


def test_the_client_and_the_reader_give_one_table_and_leave_nothing(api, served, tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf_of("The first page.", "The fox watches."))
    sources, shares = [tmp_path / "a.pdf", TEXTS["b.txt"], b"%PDF-1.7 ", tmp_path / "no.txt"], []
    reader = Reader({model.name: model.bundle.path for model in served}, precision="fp32")
    here = reader.review(sources, FIELDS)
    with Client(api.url) as client:
        there = client.review(sources, FIELDS, on_progress=lambda *told: shares.append(told))
        with pytest.raises(InputError, match="The field 'x'"):
            client.review(sources, {"x": {"entity": "ELF"}})
    assert there.model_dump() == same_as(here.model_dump())
    assert [bool(row.error) for row in here.rows] == [False, False, True, True]
    assert here.rows[0].cells["audit"].page == 2
    assert shares[-1] == ("reading", 1)
    assert leftovers(api.ingress.settings) == []


@pytest.fixture(params=["here", "served"])
def review(request, served, tmp_path_factory, monkeypatch):
    """`review(fields, out)` runs the command on `in/`. Gives the result and the windows read."""
    monkeypatch.chdir(root := tmp_path_factory.mktemp("work"))
    monkeypatch.setenv("UNABRIDGED_CACHE_DIR", str(root / "cache"))
    monkeypatch.setenv("UNABRIDGED_PRECISION", "fp32")
    (root / "in").mkdir()
    for name, text in TEXTS.items():
        (root / "in" / name).write_text(text, "utf-8")
    where = [f"--model={model.name}={model.bundle.path}" for model in served]
    if request.param == "served":
        where = ["--url", request.getfixturevalue("api").url]
    steps, real = [], OnnxRunner.run
    monkeypatch.setattr(OnnxRunner, "run", lambda own, x: steps.extend(x) or real(own, x))

    def run(fields, out="t.jsonl", *more):
        (root / "fields.yaml").write_text(json.dumps(fields))
        steps.clear()
        words = ["review", "in", "--fields", "fields.yaml", "--out", out, *where, *more]
        return CliRunner().invoke(app, words, catch_exceptions=False), len(steps)

    run.root = root
    return run


def test_the_command_does_only_what_is_new(review):
    (review.root / "in/bad.pdf").write_bytes(b"%PDF-1.7 ")
    result, _ = review(FIELDS)
    assert result.exit_code == 1
    assert "Error: in/bad.pdf" in result.stderr
    assert "3 reviewed, 1 failed" in result.stderr
    first = (review.root / "t.jsonl").read_text()
    assert review(FIELDS)[1] == 0
    assert (review.root / "t.jsonl").read_text() == first
    # One window a file, and the question's vector once.
    assert review(FIELDS | MORE)[1] == 3 + 1
    (review.root / "in/bad.pdf").unlink()
    (review.root / "in/b.txt").write_text("The fox pays.")
    result, cost = review(FIELDS)
    rows = [json.loads(line) for line in (review.root / "t.jsonl").read_text().splitlines()]
    assert (result.exit_code, [row["file"] for row in rows]) == (0, [f"in/{x}" for x in TEXTS])
    assert rows[1]["cells"]["payer"]["quote"] == "The fox pays."
    assert 0 < cost < 10


@pytest.mark.parametrize("review", ["here"], indirect=True)
def test_a_fix_to_a_file_reader_reaches_the_command(review, monkeypatch):
    def quotes():
        review(MORE)
        rows = map(json.loads, (review.root / "t.jsonl").read_text().splitlines())
        return {row["cells"]["payee"]["quote"] for row in rows}

    before = quotes()
    monkeypatch.setattr(loading, "read_file", lambda *_: Content("The fox pays.", "text"))
    assert quotes() == before
    monkeypatch.setattr(cache, "readers_digest", lambda: "mended")
    assert quotes() == {"The fox pays."}


def test_without_keep_the_command_writes_only_its_table(review):
    for _ in range(2):
        assert review(MORE, "t.xlsx", "--no-keep")[0].exit_code == 0
    assert sorted(x.name for x in review.root.iterdir()) == ["fields.yaml", "in", "t.xlsx"]


def test_the_command_never_writes_over_corrections(review):
    review(MORE, "t.csv")
    review(FIELDS, "t.csv")
    assert not (review.root / "t.1.csv").exists()
    corrected = (review.root / "t.csv").read_bytes().replace(b"found", b"absent")
    (review.root / "t.csv").write_bytes(corrected)
    assert "is kept as t.1.csv" in review(FIELDS, "t.csv")[0].stderr
    assert (review.root / "t.1.csv").read_bytes() == corrected
