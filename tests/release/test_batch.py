"""A results file that the release wrote with --out."""

import json

from typer.testing import CliRunner

from tests.release.replies import assert_same
from tests.texts import prose
from unabridged.cli import app


def test_a_batch_resumes(released, released_bundles, tmp_path):
    folder = tmp_path / "files"
    folder.mkdir()
    for seed, name in enumerate(["a.txt", "b.txt"]):
        (folder / name).write_bytes(prose(80, seed).encode())
    label, qa = released_bundles["label"], released_bundles["qa"]
    requests = [
        ["classify", folder, "--model", label],
        ["classify", folder, "--model", label, "--by", "paragraph", "--label", "law"],
        ["ask", folder, "Who pays?", "--model", qa, "--top-k", 2, "--charset", "utf-8"],
    ]
    commands = {
        (out := tmp_path / f"{n}.jsonl"): [*map(str, request), "--precision=fp32", f"--out={out}"]
        for n, request in enumerate(requests)
    }
    released("run_commands", commands=list(commands.values()))

    (folder / "c.txt").write_bytes((folder / "a.txt").read_bytes())
    for out, command in commands.items():
        before = out.read_text().splitlines()
        result = CliRunner().invoke(app, command, catch_exceptions=False)
        assert "1 read, 0 failed, 2 done before" in result.output
        *kept, added = out.read_text().splitlines()
        assert kept == before
        first, added = json.loads(kept[0]), json.loads(added)
        assert_same(added, first | {"file": str(folder / "c.txt"), "stamp": added["stamp"]})
