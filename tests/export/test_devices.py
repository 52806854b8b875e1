"""What happens where a device is faster, wrong, full or broken. The CPU stands in for it."""

from contextlib import nullcontext
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from tests.exports import shared_trace
from unabridged.cli import app
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged.server.replica.worker import Worker
from unabridged_client.errors import ModelError
from unabridged_export import export, trial
from unabridged_model.runtime import choice, device_runner
from unabridged_model.runtime.layout import Layout


def test_auto_says_why_it_passes_over_a_faster_precision(bundles, monkeypatch):
    said = []
    monkeypatch.setattr(choice.log, "warning", lambda text, *parts: said.append(text % parts))
    monkeypatch.setattr(choice, "_obstacle", lambda runtime: None)
    bundle = bundles("bert", "span")
    choice.choose_runtime(bundle, "fp32")
    assert not said
    assert choice.choose_runtime(bundle).device == "cuda"
    [warning] = said
    assert "runs at fp32. fp16 is faster here, but the bundle has no checked graph" in warning


def test_running_out_of_memory_leaves_no_bundle_that_lacks_a_precision(
    checkpoints, kept_exports, tmp_path, monkeypatch
):
    def build(*arguments):
        raise RuntimeError("CUDA failure 2: out of memory")

    monkeypatch.setattr(export, "available_runtimes", lambda: choice._FASTEST_FIRST)
    monkeypatch.setattr(export, "_build", build)
    with (
        shared_trace(kept_exports, "bert", "span") as layout,
        pytest.raises(ModelError, match="not enough memory to check fp16"),
    ):
        export.export(str(checkpoints("bert", "span")), tmp_path / "out", **layout)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("is_lasting", [False, True])
def test_a_runner_is_broken_only_if_its_device_runs_nothing(bundles, monkeypatch, is_lasting):
    bundle = bundles("bert", "single_label")
    runner = device_runner.DeviceRunner(bundle, "fp32", 1, "cpu")
    monkeypatch.setattr(runner._session, "run_with_iobinding", lambda binding: 1 / 0)
    if is_lasting:
        monkeypatch.setattr(type(runner._session), "run", lambda *arguments: 1 / 0)
    [piece] = bundle.tokenizer.pieces(["The fee."])
    with pytest.raises(ZeroDivisionError):
        runner.run([Layout(bundle.manifest).frame(piece.ids)])
    worker = Worker(Model("a", bundle, choice.REFERENCE, ""), runner, None, Settings())
    with pytest.raises(ModelError, match="has failed") if is_lasting else nullcontext():
        worker.check_health()


def test_check_passes_a_right_device_and_fails_a_wrong_one(bundles, monkeypatch):
    bundle = bundles("bert", "single_label")
    words = ["check", str(bundle.path), "--precision", "fp32"]
    right = CliRunner().invoke(app, words, catch_exceptions=False)
    assert (right.exit_code, "passed" in right.stdout, " ms" in right.stdout) == (0, True, True)
    wrong, true = (choice.open_runner(bundle, choice.REFERENCE) for _ in range(2))
    wrong.run = lambda passes: [
        replace(each, heads={"logits": -each.heads["logits"]}) for each in true.run(passes)
    ]
    runners = iter([wrong, true])
    monkeypatch.setattr(trial, "open_runner", lambda *arguments: next(runners))
    assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 1
