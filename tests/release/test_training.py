"""What the release trained, or began to, goes on with its text unfolded."""

import json

import pytest
import torch
from typer.testing import CliRunner

from tests.model.training.setups import weights
from tests.texts import laid_out, prose
from unabridged.cli import app
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.plan import LayoutSettings, plan

COMMANDS = ("finetune", "pretrain")


@pytest.fixture(scope="module")
def runs(released, checkpoints, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    rows = [{"text": laid_out(prose(30, n), n), "label": "ab"[n % 2]} for n in range(8)]
    (folder / "data.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    words = [str(folder / "data.jsonl"), f"--base={checkpoints('xlnet', 'span')}", "--window=48"]
    words += ["--max-steps=3", "--learning-rate=0.01", "--validation-share=0", "--save-seconds=0"]
    commands = {name: [name, *words, "--no-bf16", "--device=cpu"] for name in COMMANDS}
    released("train", commands=commands, folder=folder)
    return folder, commands


@pytest.mark.parametrize("name", COMMANDS)
def test_a_half_finished_run_ends_as_the_release_ends_it(runs, name):
    folder, commands = runs
    half, whole = folder / f"{name}-half", folder / f"{name}-whole"
    assert (half / "resume.pt").exists()
    result = CliRunner().invoke(app, [*commands[name], f"--out={half}"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    torch.testing.assert_close(weights(half), weights(whole), atol=1e-3, rtol=0)
    assert json.loads((half / "config.json").read_text())["unabridged"]["keep_layout"]


def test_its_checkpoint_is_exported_unfolded(runs):
    assert plan(Checkpoint.load(str(runs[0] / "finetune-whole")), LayoutSettings()).keep_layout
