"""Taught models and wordings: from `teach` to every command and route that takes them."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.agreements import BOTH, TEST, TRAIN, write
from tests.service.harness import assert_problem, until
from unabridged import InputError, Reader
from unabridged.cli import app
from unabridged.cluster.loading import load_models
from unabridged.config.loading import load_settings
from unabridged.local import teaching
from unabridged_client.errors import ModelError
from unabridged_model.teaching.taught import Base, Taught

WORDINGS = {"cover": {"examples": ["The Agent must carry liability insurance cover."]}}


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def places(spans):
    return [{key: each[key] for key in ("start", "end", "label")} for each in spans]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    data = write(folder / "train.jsonl", TRAIN)
    run("teach", data, "--out", folder / "clauses")
    run("teach", data, "--out", folder / "kinds", "--task", "classify")
    return folder


@pytest.fixture
def api(serve, folder):
    sources = [f"{name}={folder / name}" for name in ("clauses", "kinds")]
    return serve([], model=load_settings(model=sources).model)


@pytest.fixture(scope="module")
def with_vectors(folder, bundles):
    """Random vectors never help, so this one is made to read them."""
    bundle, taught = bundles("bert", "vector"), Taught.open(folder / "clauses")
    size, out = bundle.manifest.dimensions, folder / "rich"
    base = Base(source=str(bundle.path), origin=bundle.manifest.source, dimensions=size)
    mix = np.append(taught.head.mix[:-1], np.float32(0.1))
    head = replace(taught.head, directions=np.eye(size, 2, dtype=np.float32), mix=mix)
    out.mkdir()
    Taught(taught.manifest.model_copy(update={"base": base}), head).save(out)
    return out


def test_teach_says_how_good_each_label_is_and_which_need_more(tmp_path, bundles):
    data, out = write(tmp_path / "few.jsonl", TRAIN[:8]), tmp_path / "model"
    said = run("teach", data, "--out", out, "--base", bundles("bert", "vector").path).stdout
    count = sum(x["label"] == "Insurance" for row in TRAIN[:8] for x in row["spans"])
    assert ["Insurance", str(count), *["100"] * 4] in map(str.split, said.splitlines())
    assert "more examples (in fewer than 10 documents): Audit Rights, Insurance." in said
    assert "did not help" in said
    assert {file.name for file in out.iterdir()} == {"taught.json", "taught.safetensors"}


def test_teach_replaces_only_a_taught_model_and_only_when_it_succeeds(tmp_path):
    data, out = write(tmp_path / "few.jsonl", TRAIN[:4]), tmp_path / "model"
    with pytest.raises(InputError, match="something other than a taught model"):
        run("teach", data, "--out", tmp_path)
    run("teach", data, "--out", out)
    with pytest.raises(InputError, match="one document"):
        run("teach", write(tmp_path / "one.jsonl", TRAIN[:1]), "--out", out, "--task", "classify")
    assert Taught.open(out).manifest.task == "tag"
    run("teach", data, "--out", out, "--task", "classify")
    assert Taught.open(out).manifest.task == "classify"
    with pytest.raises(ModelError, match="needs no export"):
        run("export", out, "--out", tmp_path / "bundle")


def test_a_label_cannot_command_the_terminal(tmp_path):
    rows = [row | {"label": f"\x07中文\n{row['label']}"} for row in TRAIN[:4]]
    data, model = write(tmp_path / "odd.jsonl", rows), tmp_path / "model"
    (file := tmp_path / "new.txt").write_text(BOTH["text"])
    for words in (
        ("teach", data, "--out", model, "--task", "classify"),
        ("classify", file, "--model", model, "--evidence", 1),
    ):
        said = run(*words).stdout
        assert said.count("\ufffd中文 type") == said.count("中文") > 0
    assert run("teach", data, "--out", model, "--task", "qa").exit_code == 2


def test_teach_says_that_it_cannot_mark_names(tmp_path, monkeypatch):
    said = []
    monkeypatch.setattr(teaching.logger, "warning", lambda form, names: said.append(names))
    name = {"start": 0, "end": 4, "label": "Name"}
    data = write(tmp_path / "d.jsonl", [x | {"spans": [name, *x["spans"]]} for x in TRAIN[:3]])
    run("teach", data, "--out", tmp_path / "model")
    assert said == ["Name"]


def test_the_commands_take_a_taught_model(folder, tmp_path):
    (file := tmp_path / "new.txt").write_text(BOTH["text"])
    tagged = json.loads(run("tag", file, "--model", folder / "clauses", "--json").stdout)
    assert places(tagged["spans"]) == BOTH["spans"]
    verdict = json.loads(run("classify", file, "--model", folder / "kinds", "--json").stdout)
    assert verdict["label"] == BOTH["label"]
    assert verdict["evidence"][0]["start"] == 0


def test_evaluate_scores_cells_and_counts_an_untaught_label_as_missed(folder, tmp_path):
    extra = {"start": 0, "end": 4, "label": "Title"}
    data = write(tmp_path / "test.jsonl", [row | {"spans": [*row["spans"], extra]} for row in TEST])
    figures = json.loads(run("evaluate", data, "--model", folder / "clauses", "--json").stdout)
    known = sum(len(row["spans"]) for row in TEST)
    assert figures["found"] == pytest.approx(100 * known / (known + len(TEST)))
    assert (figures["precision"], figures["untaught"]) == (100, ["Title"])
    assert "count as missed: Title" in run("evaluate", data, "--model", folder / "clauses").stdout
    kinds = run("evaluate", data, "--model", folder / "kinds", "--json")
    assert json.loads(kinds.stdout)["accuracy"] == 100
    with pytest.raises(InputError, match="Leave out --calibrate"):
        run("evaluate", data, "--model", folder / "kinds", "--calibrate")


def test_the_service_gives_what_the_reader_does_by_every_way_in(api, folder):
    text, id = BOTH["text"], api.store(BOTH["text"])
    for name, task, key in (("clauses", "tag", "spans"), ("kinds", "classify", "scores")):
        expected = getattr(Reader(folder / name), task)(text).model_dump()[key]
        assert api.ok(api.post(f"/v1/{task}", json={"text": text}))[key] == expected
        assert api.ok(api.post(f"/v1/{task}", json={"document_id": id}))[key] == expected
        path = f"/v1/documents/{id}/readings/{api.start(id, task=task)}"
        until(lambda path=path: api.ok(api.get(path))["status"] == "done")
        assert api.ok(api.get(path))["result"][key] == expected
    assert api.get("/metrics").status_code == 200
    assert set(api.ok(api.get("/readyz"))["models"]) == {"clauses", "kinds"}
    listed = api.ok(api.get("/v1/models"))
    assert {x["name"] for x in listed["models"]} == {"clauses", "kinds"}


def test_what_a_taught_model_cannot_do_is_refused(api):
    assert_problem(api.post("/v1/tag", json={"text": "a", "labels": ["X"]}), 422, "no label 'X'")
    assert_problem(api.post("/v1/classify", json={"text": "a", "pooling": "max"}), 422, "pooling")
    assert_problem(api.post("/v1/qa", json={"text": "a", "questions": ["Who?"]}), 422, "No model")


@pytest.mark.parametrize("text", ["?", "a", "中文。"])
def test_a_text_with_no_known_word_has_no_clause(api, text):
    assert api.ok(api.post("/v1/tag", json={"text": text}))["spans"] == []
    assert api.ok(api.post("/v1/tag", json={"text": text, "wordings": WORDINGS}))["spans"] == []
    scores = api.ok(api.post("/v1/classify", json={"text": text}))["scores"]
    assert sum(scores.values()) == pytest.approx(1)


def test_tag_takes_the_clauses_of_a_reviews_fields(tmp_path):
    (file := tmp_path / "new.txt").write_text(BOTH["text"])
    words = "--wordings", "contracts", "--label", "insurance", "--threshold", 0, "--top-k", 1
    [span] = places(json.loads(run("tag", file, *words, "--json").stdout)["spans"])
    assert span | {"label": "Insurance"} in BOTH["spans"]


def test_wordings_need_no_model(api):
    request = {"text": BOTH["text"], "wordings": WORDINGS, "threshold": 0, "top_k": 1}
    [span] = places(api.ok(api.post("/v1/tag", json=request))["spans"])
    assert span | {"label": "Insurance"} in BOTH["spans"]


def test_taught_models_share_a_documents_stored_vectors(serve, with_vectors):
    settings = load_settings(model=[f"a={with_vectors}", f"b={with_vectors}"], precision="fp32")
    [base] = load_models(settings)
    api = serve([base], model=settings.model)
    id, runner = api.store(BOTH["text"]), api.runners[base.name]
    first = api.ask(task="tag", document_id=id, model="a")
    count = runner.num_passes
    assert api.ask(task="tag", document_id=id, model="b")["spans"] == first["spans"]
    api.ok(api.post("/v1/search", json={"query": "audit", "document_ids": [id]}))
    assert runner.num_passes == count + 1 > 1  # for the query
    local = Reader(with_vectors, precision="fp32").tag(BOTH["text"]).spans
    assert [x.score for x in local] == pytest.approx([x["score"] for x in first["spans"]], abs=1e-4)


def test_a_corrected_table_teaches_a_model_that_takes_over_its_field(tmp_path, monkeypatch):
    monkeypatch.setenv("UNABRIDGED_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    for row in [*TRAIN, *TEST]:
        (tmp_path / f"{row['id']}.txt").write_text(row["text"])
    (tmp_path / "fields.yaml").write_text("audit_rights: {examples: [A visit is allowed.]}")

    def review(rows, *more):
        files = (f"{row['id']}.txt" for row in rows)
        run("review", *files, "--fields", "fields.yaml", "--out", "table.csv", *more)
        with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    def right(row):
        own = [row["text"][x["start"] : x["end"]] for x in row["spans"] if "Audit" in x["label"]]
        return {"audit_rights": "".join(own), "audit_rights: status": "found" if own else "absent"}

    lines = [line | right(row) for line, row in zip(review(TRAIN), TRAIN, strict=True)]
    with (tmp_path / "corrected.csv").open("w") as file:
        writer = csv.DictWriter(file, lines[0])
        writer.writeheader()
        writer.writerows(lines)
    run("teach", "corrected.csv", "--out", "mine")
    untaught, taught = review(TEST), review(TEST, "--model", "mine=mine")
    assert all(line == line | right(row) for line, row in zip(taught, TEST, strict=True))
    assert all(line["audit_rights: status"] != "found" for line in untaught)
