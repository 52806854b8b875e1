"""Rows in and a table out. `make load-corpus` has the runs on Ray and S3."""

import json
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.service.cli.test_read import lines, run, where  # noqa: F401
from tests.service.harness import read_directly, same_as
from tests.texts import prose
from unabridged import Reader
from unabridged.local.corpus.parquet import schema_of
from unabridged.local.corpus.worker import Worker
from unabridged_client.errors import InputError
from unabridged_client.schema.tasks import TASKS

TEXTS = {10 + n: prose(20 + 30 * n, n) for n in range(4)}
OUTS = "out.jsonl", "out.parquet", "file://{}/out.jsonl"


def save(texts, name="rows.jsonl"):
    Path(name).write_text("".join(json.dumps({"id": x, "text": y}) + "\n" for x, y in texts))


def table(out):
    if (name := Path(out).name).endswith("parquet"):
        return parquet.read_table(name).to_pylist(maps_as_pydicts="strict")
    return lines(Path(name).read_text())


def filled(value):
    """Parquet has a null where JSON may have no key."""
    if isinstance(value, dict):
        return {name: filled(each) for name, each in value.items() if each is not None}
    return [*map(filled, value)] if isinstance(value, list) else value


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UNABRIDGED_PRECISION", "fp32")
    save(TEXTS.items())
    return tmp_path


@pytest.fixture
def classify(models):
    return lambda *words: run("classify", *words, "--model", models["label"].bundle.path)


def test_rows_are_read_one_by_one_and_a_bad_one_fails_alone(where, models):  # noqa: F811
    save([("blank", ""), *TEXTS.items()])
    result = run("classify", "rows.jsonl", "--json", *where("label"))
    bad, *rows = lines(result.stdout)
    for number, (row, id) in enumerate(zip(rows, TEXTS, strict=True), 2):
        origin = {"id": id, "error": None, "file": "rows.jsonl", "row": number}
        assert {name: row.pop(name) for name in origin} == origin
        assert row | {"model": "label"} == same_as(read_directly(models["label"], TEXTS[id]))
    assert f"Error: rows.jsonl, row 1 (id blank): {bad['error']}" in result.stderr
    assert (result.exit_code, result.stderr.splitlines()[-1]) == (1, "4 read, 1 failed.")


@pytest.mark.parametrize(
    ("words", "model", "call"),
    [
        (["classify"], ("xlnet", "single_label"), lambda x, text: x.classify(text)),
        (["ask", "Who?"], ("xlnet", "span"), lambda x, text: x.ask(text, "Who?")),
        (["tag"], ("bert", "tokens"), lambda x, text: x.tag(text)),
        (["embed"], ("bert", "vector"), lambda x, text: x.embed(text)),
        (["judge", "--statement=Fee."], ("bert", "nli"), lambda x, text: x.judge(text, "Fee.")),
    ],
)
def test_parquet_holds_each_commands_whole_reply(bundles, words, model, call):
    reader = Reader(path := bundles(*model).path)
    for summary in ("4 read, 0 failed.", "0 read, 0 failed, 4 done before."):
        result = run(words[0], "rows.jsonl", *words[1:], "--model", path, "--out", "out.parquet")
        assert result.stderr.splitlines()[-1] == summary
    for row, (id, text) in zip(table("out.parquet"), TEXTS.items(), strict=True):
        origin = {"id": id, "file": "rows.jsonl", "row": id - 9, "stamp": row["stamp"]}
        assert filled(row) == origin | filled(call(reader, text).model_dump(mode="json"))


def test_every_tasks_reply_has_columns_of_its_own():
    for reply in (TASKS[name].reply for name in TASKS.keys() - {"rerank"}):  # it has no command
        assert len(set(schema_of(reply, True).names)) == len(reply.model_fields) + 4


@pytest.mark.parametrize("out", OUTS)
def test_a_stopped_run_goes_on_and_follows_its_input(classify, out, folder, monkeypatch):
    out, read = out.format(folder), Worker.read

    def stop_at_the_third(worker, source, *more):
        if source == TEXTS[12]:
            raise KeyboardInterrupt
        return read(worker, source, *more)

    with monkeypatch.context() as patch:
        patch.setattr(Worker, "read", stop_at_the_third)
        assert classify("rows.jsonl", "--out", out).exit_code == 130
    for journal in [*folder.glob("out.jsonl"), *folder.glob(".*.parts/*")]:
        journal.write_bytes(journal.read_bytes()[:-9])  # as a kill may leave it
    assert "3 read, 0 failed, 1 done before" in classify("rows.jsonl", "--out", out).stderr
    before = table(out)

    save(edited := [(9, "New."), (13, TEXTS[13]), (13, TEXTS[13]), (10, "Changed.")])
    assert "2 read, 0 failed, 2 done before" in classify("./rows.jsonl", "--out", out).stderr
    after = table(out)
    assert [(x["row"], x["id"]) for x in after] == [(n, x) for n, (x, _) in enumerate(edited, 1)]
    assert after[1]["logits"] == before[3]["logits"]
    assert after[3]["logits"] != before[0]["logits"]
    assert {each.name for each in folder.iterdir()} == {"rows.jsonl", Path(out).name}


@pytest.mark.parametrize("out", OUTS[:2])
def test_results_outlast_a_missing_input_another_input_and_another_request(classify, out):
    classify("rows.jsonl", "--out", out)
    Path("rows.jsonl").unlink()
    assert classify("rows.jsonl", "--out", out).exit_code == 1
    save([(1, "Another.")], "other.jsonl")
    classify("other.jsonl", "--out", out)
    with pytest.raises(InputError, match="other than this request's"):
        classify("other.jsonl", "--pooling=max", "--out", out)
    save(TEXTS.items())
    assert "0 read, 0 failed, 4 done before" in classify("rows.jsonl", "--out", out).stderr
    assert [str(row["id"]) for row in table(out)] == ["1", *map(str, TEXTS)]


@pytest.mark.parametrize("out", OUTS[:2])
def test_results_of_another_version_of_the_model_are_noticed(bundles, out, caplog):
    def classify(*more):
        return run("classify", "rows.jsonl", "--model=current", "--out", out, *more)

    Path("current").symlink_to(bundles("xlnet", "single_label").path)
    classify()
    before = table(out)
    assert "4 done before" in classify("--fingerprint", before[0]["fingerprint"]).stderr
    with pytest.raises(InputError, match=f"version {before[0]['fingerprint']}, and not of 0123"):
        classify("--fingerprint", "0123456789ab")
    assert table(out) == before

    Path("current").unlink()
    Path("current").symlink_to(bundles("bert", "single_label").path)
    save([*TEXTS.items(), (14, "New."), (15, "Newer.")])
    classify()
    assert caplog.text.count("fingerprint has changed") == 1


def test_a_table_that_has_moved_is_not_there_twice(classify):
    save([*TEXTS.items(), (14, "")])
    classify("rows.jsonl", "--out=out.parquet")
    Path("rows.jsonl").rename("moved.jsonl")
    assert "0 read, 1 failed, 4 done before" in classify("moved.jsonl", "--out=out.parquet").stderr
    assert [row["id"] for row in table("out.parquet")] == [*TEXTS, 14]


def test_a_folder_of_shards_may_hold_an_empty_one_and_a_marker(classify):
    Path("set").mkdir()
    Path("set/_SUCCESS").touch()
    rows = pa.table({"id": list(TEXTS), "text": list(TEXTS.values())})
    for number, shard in enumerate([rows[:1], rows[:0], rows[1:]]):
        parquet.write_table(shard, f"set/{number}.parquet")
    assert classify("set", "--out=out.parquet").exit_code == 0
    assert [row["id"] for row in table("out.parquet")] == list(TEXTS)


def test_lines_under_a_parquet_name_are_kept(classify):
    Path("a.txt").write_text("The fee.")
    classify("a.txt", "--out=out.jsonl")
    [line] = table("out.jsonl")
    id = line.pop("id")  # which the release did not write
    Path("out.parquet").write_text(json.dumps(line) + "\n")
    assert "1 done before" in classify("a.txt", "--out=out.parquet").stderr
    assert [(x["id"], x["logits"]) for x in table("out.parquet")] == [(id, line["logits"])]


def test_a_table_can_be_read_whole_and_is_never_its_own_out(classify):
    assert "row" not in json.loads(classify("rows.jsonl", "--whole-files", "--json").stdout)
    with pytest.raises(InputError, match="nothing to read but"):
        classify("rows.jsonl", "--out", "./rows.jsonl")


def test_a_collection_is_asked_document_by_document(api):
    for name, year in [("a.txt", 1), ("b.txt", 1), ("c.txt", 2)]:
        Path(name).write_text(f"The buyer of {name} shall pay the fee.")
        run("add", name, "--collection=c", f"--meta=year={year}", "--url", api.url)
    words = ["ask", "Who pays the fee?", "--no-allow-no-answer", "--collection=c", "--url", api.url]

    def named(*more):
        answers = run(*words, *more).stdout.splitlines()[1::2]
        return sorted(line.split(":")[0].strip() for line in answers)

    assert len(named()) == 1
    assert named("--per-document") == ["a.txt", "b.txt", "c.txt"]
    assert named("--per-document", "--where=year=1") == ["a.txt", "b.txt"]
    for wrong in (
        ["ask", "a.txt", "Who?", "--per-document"],
        [*words, "a.txt"],
        [*words, "--out=x"],
    ):
        assert run(*wrong).exit_code == 2
