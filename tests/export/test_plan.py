import shutil

import pytest

from tests.checkpoints import edit_config
from unabridged_client.errors import ModelError
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.plan import LayoutSettings, plan
from unabridged_export.suited import plan_suited


def layout(folder, **asked):
    manifest = plan(Checkpoint.load(str(folder)), LayoutSettings(**asked))
    return manifest.window, manifest.overlap, manifest.memory, manifest.pooling


@pytest.mark.parametrize(("family", "memory"), [("xlnet", 384), ("modernbert", 0), ("bert", 0)])
def test_only_xlnet_has_memory_by_default(checkpoints, family, memory):
    assert layout(checkpoints(family, "span")) == (512, 128, memory, "mean")


def test_recorded_settings_beat_defaults_and_options_beat_both(checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints("modernbert", "single_label"), tmp_path / "tuned")
    edit_config(folder, unabridged={"window": 128, "overlap": 0, "memory": 96, "pooling": "max"})
    assert layout(folder) == (128, 0, 96, "max")
    assert layout(folder, memory=0, overlap=8) == (128, 8, 0, "max")

    edit_config(folder, unabridged={"format": 2})
    with pytest.raises(ModelError, match='Correct the "unabridged" settings'):
        layout(folder)


@pytest.mark.parametrize("asked", [None, False, True])
@pytest.mark.parametrize(
    ("recorded", "is_kept"),
    [
        (None, False),
        ({"format": 1}, True),
        ({"keep_layout": False}, False),
        ({"keep_layout": True}, True),
    ],
)
def test_text_is_folded_unless_it_was_not_in_training(checkpoints, recorded, is_kept, asked):
    checkpoint = Checkpoint.load(str(checkpoints("bert", "span")))
    checkpoint.model.config.unabridged = recorded
    manifest = plan(checkpoint, LayoutSettings(keep_layout=asked))
    assert manifest.keep_layout == (is_kept if asked is None else asked)


@pytest.mark.parametrize(
    ("family", "head", "asked", "cause"),
    [
        ("bert", "span", {"window": 513}, "beyond the 512 positions"),
        ("roberta", "span", {"window": 513}, "beyond the 512 positions"),
        ("bert", "span", {"memory": 64}, "bert model cannot use memory"),
        ("modernbert", "span", {"memory": 64}, "together beyond the 512 positions"),
        ("xlnet", "span", {"memory": -1}, "cannot be -1"),
        ("xlnet", "span", {"memory": 8, "question_first": True}, "between memory and the doc"),
        ("xlnet", "single_label", {"question_first": True}, "takes no question"),
        ("bert", "span", {"window": 4}, "no room for the document"),
        ("bert", "span", {"window": 64, "overlap": 60}, "--overlap from 0 to 59"),
    ],
)
def test_a_layout_that_cannot_work_is_refused(checkpoints, family, head, asked, cause):
    with pytest.raises(ModelError, match=cause):
        layout(checkpoints(family, head), **asked)


@pytest.mark.parametrize("head", ["one_logit", "regression", "single_label", "span"])
def test_one_output_is_a_logit_unless_it_is_declared_a_regression(checkpoints, head):
    manifest = plan(Checkpoint.load(str(checkpoints("bert", head))), LayoutSettings())
    assert manifest.is_single_logit == (head == "one_logit")


def test_a_tagger_gets_short_windows_unless_a_layout_is_asked_for_or_recorded(
    checkpoints, tmp_path
):
    def suited(folder, **asked):
        manifest = plan_suited(Checkpoint.load(str(folder)), LayoutSettings(**asked))
        return manifest.window, manifest.overlap, manifest.widest

    tagger = checkpoints("bert", "tokens")
    assert suited(tagger) == (128, 32, 512)
    assert suited(tagger, window=256) == (256, 64, 0)
    edit_config(tuned := shutil.copytree(tagger, tmp_path / "tuned"), unabridged={"format": 1})
    others = [tuned, checkpoints("bert", "single_label"), checkpoints("xlnet", "tokens")]
    assert {suited(folder) for folder in others} == {(512, 128, 0)}
