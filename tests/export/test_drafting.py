"""The int8 draft that export makes, and when `auto` takes it."""

import shutil
from dataclasses import replace

import pytest

from tests.exports import shared_trace
from tests.texts import prose
from unabridged_client.errors import ModelError
from unabridged_export import drafting
from unabridged_export.describe import describe
from unabridged_export.export import export
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime import choice
from unabridged_model.runtime.choice import choose_runtime, draft_bits, fingerprint, open_runner
from unabridged_model.tasks.classify import Classify

pytestmark = pytest.mark.skipif(not draft_bits(), reason="needs a CPU with AVX2")


@pytest.fixture(scope="module")
def bundle(checkpoints, kept_exports, tmp_path_factory):
    """It has memory. It is far too small to gain from a draft, so that limit is lifted."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drafting, "FEWEST_WEIGHTS", 0)
        source, out = checkpoints("xlnet", "single_label"), tmp_path_factory.mktemp("draft") / "b"
        with shared_trace(kept_exports, "xlnet", "single_label") as layout:
            return export(str(source), out, **layout)


def with_draft(bundle, **changes):
    draft = bundle.manifest.draft.model_copy(update=changes)
    return Bundle(bundle.path, bundle.manifest.model_copy(update={"draft": draft}))


def test_the_draft_errs_by_less_than_its_margin(bundle):
    margin, taken = bundle.manifest.draft.margin, with_draft(bundle, objection=None)
    reader = WindowReader(taken, open_runner(taken, choose_runtime(taken, device="cpu"), 1))
    for seed in range(5):
        exact, drafted = (
            reader.read(prose(200, seed=seed), Classify(margin=each)).state.votes.logits("mean")
            for each in (None, 0)
        )
        assert 0 < abs(exact - drafted).max() < margin


def test_only_auto_takes_it_and_its_rule_is_in_the_fingerprint(bundle):
    taken, wider = (with_draft(bundle, objection=None, margin=each) for each in (1, 2))
    runtime = choose_runtime(taken, device="cpu")
    assert runtime.drafts
    assert not choose_runtime(taken, runtime.precision, "cpu").drafts
    names = (taken, runtime), (wider, runtime), (taken, replace(runtime, drafts=False))
    assert len({fingerprint(*each) for each in names}) == 3


def test_auto_says_why_it_passes_the_draft_over(bundle, caplog):
    refused = with_draft(bundle, objection="changed too many results at export")
    assert not choose_runtime(refused, device="cpu").drafts
    assert "without its int8 draft, which changed too many results" in caplog.text
    assert "not used, because int8 changed too many results" in describe(refused)


def test_a_cpu_on_which_it_would_overflow_does_not_run_it(bundle, monkeypatch, caplog):
    taken = with_draft(bundle, objection=None)
    runtime = choose_runtime(taken, device="cpu")
    monkeypatch.setattr(choice, "draft_bits", lambda: bundle.manifest.draft.bits - 1)
    assert not choose_runtime(taken, device="cpu").drafts
    assert "Export the model again on this machine" in caplog.text
    with pytest.raises(ModelError, match="made for another CPU"):
        open_runner(taken, runtime)


def test_a_lazy_runner_loads_only_the_graph_that_it_needs(bundle, tmp_path):
    path = shutil.copytree(bundle.path, tmp_path / "bundle")
    taken = with_draft(Bundle(path, bundle.manifest), objection=None)
    runtime = choose_runtime(taken, device="cpu")
    taken.graph("draft").write_bytes(b"damaged")
    reader = WindowReader(taken, open_runner(taken, runtime, 1, is_lazy=True))
    assert reader.read(prose(20), Classify()).is_finished
    with pytest.raises(ModelError, match="Cannot load"):
        reader.read(prose(20), Classify(margin=1))
    with pytest.raises(ModelError, match="Cannot load"):
        open_runner(taken, runtime, 1)
