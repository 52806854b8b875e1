import gzip
import inspect
import json
import os
import pty
import subprocess
import sys
import threading

import pytest
from typer.testing import CliRunner

from tests.files import SCAN, docx_of, pdf_of
from tests.service.harness import leftovers, read_directly, same_as, until
from tests.texts import prose
from unabridged.cli import app, classify
from unabridged_client.schema.classify import ClassifyReply
from unabridged_client.schema.tasks import TASKS

COMMAND = [sys.executable, "-m", "unabridged"]
QUESTION = "Who shall pay?"
TEXTS = {"in/a.txt": prose(300, 1), "in/deep/c.gz": prose(40, 2), "in/z.md": prose(100, 3)}


def run(*words, stdin=None):
    return CliRunner().invoke(app, [str(word) for word in words], stdin, catch_exceptions=False)


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture(autouse=True)
def folder(tmp_path_factory, monkeypatch):
    """`in/` holds TEXTS, a scan and a hidden file."""
    root = tmp_path_factory.mktemp("work")
    monkeypatch.chdir(root)
    monkeypatch.setenv("UNABRIDGED_PRECISION", "fp32")
    (root / "in/deep").mkdir(parents=True)
    for name, text in TEXTS.items():
        (root / name).write_bytes(gzip.compress(text.encode()) if "gz" in name else text.encode())
    (root / "in/b.pdf").write_bytes(pdf_of(SCAN))
    (root / "in/.DS_Store").write_bytes(bytes(9))
    return root


@pytest.fixture(params=["here", "served"])
def where(request, models):
    """`where(name)` is the options that choose a model."""
    if request.param == "here":
        return lambda name: ["--model", models[name].bundle.path]
    url = request.getfixturevalue("api").url
    return lambda name: ["--url", url]


def test_a_bad_file_does_not_stop_a_folder(where, models):
    result = run("classify", "in", "missing.txt", "in/a.txt", "--json", *where("label"))
    rows = {row.pop("file"): row for row in lines(result.stdout)}
    assert list(rows) == ["in/a.txt", "in/b.pdf", "in/deep/c.gz", "in/z.md", "missing.txt"]
    for name, text in TEXTS.items():
        assert rows[name] | {"model": "label"} == same_as(read_directly(models["label"], text))
    assert "pictures without text" in rows["in/b.pdf"]["error"]
    assert "Error: missing.txt: Cannot read the file: No such file" in result.stderr
    assert (result.exit_code, result.stderr.splitlines()[-1]) == (1, "3 read, 2 failed.")


def test_one_file_on_standard_input_prints_the_http_reply(where, models):
    text = TEXTS["in/a.txt"]
    words = ["ask", "-", QUESTION, "When?", "--top-k", 2, "--json", *where("qa")]
    result = run(*words, stdin=text.encode("utf-16"))
    expected = read_directly(models["qa"], text, questions=[QUESTION, "When?"], top_k=2)
    assert json.loads(result.stdout) | {"model": "qa"} == same_as(expected)
    assert result.exit_code == 0


def test_answers_are_shown_in_context_with_their_page(models, folder):
    (folder / "x.pdf").write_bytes(pdf_of(SCAN, "The buyer shall pay the fee within days."))
    (folder / "y.txt").write_text("fee \x1b[2J pay")
    options = ["--model", models["qa"].bundle.path]
    [answer] = json.loads(run("ask", "x.pdf", QUESTION, "--json", *options).stdout)["results"][0][
        "answers"
    ]
    result = run("ask", "x.pdf", "y.txt", QUESTION, *options)
    heading, question, found, context, *rest = result.stdout.splitlines()
    assert (heading, question, rest[0]) == ("== x.pdf", QUESTION, "== y.txt")
    assert found.endswith(f"page 2, characters {answer['start']} to {answer['end']})")
    assert f"«{answer['text']}»" in context
    assert (
        context.replace("«", "").replace("»", "") == "    The buyer shall pay the fee within days."
    )
    assert "\ufffd" in rest[-1]
    assert "Warning: x.pdf: 1 of 2 pages" in result.stderr


def test_a_stopped_batch_resumes(where, folder):
    words = ["classify", "in", "--out", "in/out.jsonl", *where("label")]
    out = folder / "in/out.jsonl"
    run(*words)
    whole = {row["file"]: row for row in lines(out.read_text())}
    kept = [json.dumps(whole[name]) for name in ("in/a.txt", "in/b.pdf", "in/z.md", "in/deep/c.gz")]
    out.write_text("\n".join(kept)[:-20])
    (folder / "in/b.pdf").write_bytes(pdf_of("Now with text."))
    (folder / "in/z.md").write_text("Changed.")

    result = run(*words)
    assert result.exit_code == 0
    assert result.stderr.splitlines()[-1] == "3 read, 0 failed, 1 done before."
    rows = lines(out.read_text())
    assert sorted(row["file"] for row in rows) == sorted(whole)
    assert same_as(whole["in/deep/c.gz"]) in rows


def test_out_never_overwrites_something_else(models, folder):
    options = ["--model", models["label"].bundle.path, "--out"]
    run("classify", "in/z.md", *options, "out")
    for name in ("out", "in/a.txt"):
        before = (folder / name).read_bytes()
        with pytest.raises(Exception, match="other than this request's results"):
            run("classify", "in/z.md", "--pooling", "max", *options, name)
        assert (folder / name).read_bytes() == before


def test_a_service_is_given_many_files_at_once_and_ctrl_c_takes_them_back(api):
    gate = threading.Event()
    api.runners["label"].before = lambda passes: gate.wait(60)
    command = [*COMMAND, "classify", *TEXTS, "--url", api.url]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            stored = until(lambda: (d := api.get("/v1/documents").json()["documents"])[2:] and d)
            until(lambda: all(api.readings(document["id"]) for document in stored))
            process.send_signal(2)
            assert (process.wait(), process.stderr.read().strip()) == (130, "")
        finally:
            gate.set()
            process.kill()
    until(lambda: leftovers(api.ingress.settings) == [])


def test_a_terminal_gets_progress_while_a_pipe_gets_only_results(models):
    ours, theirs = pty.openpty()
    command = [*COMMAND, "classify", "in/a.txt", "--json", "--model", models["label"].bundle.path]
    environment = os.environ | {"TERM": "xterm", "TTY_INTERACTIVE": "1"}
    output = subprocess.check_output(command, stderr=theirs, env=environment)
    shown = os.read(ours, 2**16)
    for end in (ours, theirs):
        os.close(end)
    assert json.loads(output)["label"]
    assert b"in/a.txt: reading" in shown


def test_text_prints_what_offsets_refer_to():
    assert run("text", "-", stdin=docx_of("Café\nfee")).stdout_bytes == "Café\nfee".encode()


def test_a_terminal_gets_no_escape_code_or_direction_override(folder):
    text = "fee \x1b[2J\u202edue\rpaid\r\n\tend"
    (folder / "x.txt").write_bytes(text.encode())
    ours, theirs = pty.openpty()
    subprocess.run([*COMMAND, "text", "x.txt"], stdout=theirs, check=True)
    shown = os.read(ours, 2**16).decode()
    for end in (ours, theirs):
        os.close(end)
    assert shown == "fee \ufffd[2J\ufffddue\ufffdpaid\r\r\n\tend"
    assert run("text", "x.txt").stdout_bytes == text.encode()


def test_a_label_cannot_command_a_terminal():
    label, place = "law\x1b[2J\u202e", {"start": 0, "end": 3, "page": None}
    verdict = {"label": label, "scores": {label: 1}}
    reply = ClassifyReply(
        **verdict,
        model="m",
        fingerprint="f",
        warnings=[],
        usage={"tokens": 1, "windows": 1, "windows_read": 1},
        evidence=[place | {"label": label, "score": 1, "text": "fee"}],
        window_scores=[place | verdict],
        paragraphs=[place | verdict | {"preview": "fee"}],
    )
    assert "".join(classify._lines(reply, "x", False, True)).count("law\ufffd[2J\ufffd") == 4


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["ask", "in/a.txt"], 2, "Put a question"),
        (["ask", "in/a.txt", " "], 2, "question is empty"),
        (["classify", "in/a.txt", "--pooling", "sum"], 2, "`pooling`"),
        (["classify", "in/a.txt", "--charset", "klingon"], 2, "klingon"),
        (["classify", "in/a.txt", "--url", "ftp://"], 1, "not the address of a service"),
        (["classify", "in", "--out", "no/such/out"], 1, "Cannot write no/such/out"),
        (["classify", "missing"], 1, "No such file"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(words, status, message):
    result = subprocess.run([*COMMAND, *words], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_every_option_of_a_request_has_a_flag():
    commands = {each.callback.__name__: each.callback for each in app.registered_commands}
    for name in TASKS.keys() - {"rerank"}:  # which has no command
        flags = inspect.signature(commands["ask" if name == "qa" else name]).parameters
        assert set(TASKS[name].options.model_fields) - set(flags) <= {"task", "questions"}


def test_help_loads_nothing_slow():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "ask", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "fastapi", "httpx", "torch", "ray", "onnxruntime"}
