"""What happens where a device is faster, wrong, full or broken. The CPU stands in for it."""

import re
import threading
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.exports import shared_trace
from tests.texts import prose
from unabridged.cli import app
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged.server.replica.worker import Worker
from unabridged_client.errors import ModelError
from unabridged_export import export, trial
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime import choice, device_runner
from unabridged_model.runtime.layout import Layout
from unabridged_model.tasks.classify import Classify


def test_auto_says_why_it_passes_over_a_faster_precision(bundles, monkeypatch):
    said = []
    monkeypatch.setattr(choice.log, "warning", lambda text, *parts: said.append(text % parts))
    monkeypatch.setattr(choice, "_obstacle", lambda runtime: None)
    chosen = bundles("bert", "span")  # with --precision fp32
    bundle = replace(chosen, manifest=chosen.manifest.model_copy(update={"is_fp32_only": False}))
    choice.choose_runtime(chosen)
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


def test_documents_with_memory_share_batches_and_read_as_they_do_alone(bundles, monkeypatch):
    bundle = bundles("xlnet", "single_label")
    device = device_runner.DeviceRunner(bundle, "fp32", 1, "cpu")
    reference, layout = choice.open_runner(bundle, choice.REFERENCE, 1), Layout(bundle.manifest)
    sizes, run, draw = [], device._run, np.random.default_rng(0)
    monkeypatch.setattr(device, "_run", lambda passes: sizes.append(len(passes)) or run(passes))
    kept, exact = [()] * 19, [()] * 19
    for _ in range(3):
        kept[0] = exact[0] = ()  # a document that has just begun
        kept[1] = exact[1]  # one whose memory comes from the store
        ids = draw.integers(10, 99, (19, layout.room))
        found = device.run(list(map(layout.frame, ids, kept)))
        alone = [reference.run([each])[0] for each in map(layout.frame, ids, exact)]
        for one, other in zip(found, alone, strict=True):
            np.testing.assert_allclose(one.heads["logits"], other.heads["logits"], atol=1e-4)
        kept, exact = [each.memory for each in found], [each.memory for each in alone]
    assert sizes == [16, 3, 1, 16, 2, 1, 16, 2]


def test_a_device_runs_the_next_window_while_the_last_is_folded(bundles):
    bundle, began = bundles("xlnet", "single_label"), threading.Semaphore(0)
    reference = choice.open_runner(bundle, choice.REFERENCE, 1)

    class Waiting(Classify):
        def fold(self, state, step):
            assert not step.window.next_start or began.acquire(timeout=30)
            return super().fold(state, step)

    def run(passes):
        if passes[0].memory:
            began.release()
        return reference.run(passes)

    found = WindowReader(bundle, SimpleNamespace(run=run, batch_tokens=1)).read(
        prose(200), Waiting()
    )
    assert found.num_windows > 2
    assert found == WindowReader(bundle, reference).read(prose(200), Classify())


def test_check_passes_a_right_device_and_fails_a_wrong_one(bundles, monkeypatch):
    bundle = bundles("bert", "single_label")
    words = ["check", str(bundle.path), "--precision", "fp32"]
    right = CliRunner().invoke(app, words, catch_exceptions=False)
    assert (right.exit_code, "passed" in right.stdout, " ms" in right.stdout) == (0, True, True)
    assert 0 < int(re.search(r"busy (\d+)% of the time", right.stdout)[1]) < 100
    wrong, true = (choice.open_runner(bundle, choice.REFERENCE) for _ in range(2))
    wrong.run = lambda passes: [
        replace(each, heads={"logits": -each.heads["logits"]}) for each in true.run(passes)
    ]
    runners = iter([wrong, true])
    monkeypatch.setattr(trial, "open_runner", lambda *arguments: next(runners))
    assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 1
