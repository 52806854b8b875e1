"""Windows that suit a checkpoint which was trained on sentences, and says nothing of its layout."""

from unabridged_export.checkpoint import Checkpoint
from unabridged_export.plan import LayoutSettings, plan
from unabridged_model.bundle.manifest import Manifest

_SHORT = 128
# Window and overlap, for a model that was trained on single sentences.
_KNOWN = {"distilbert/distilbert-base-uncased-finetuned-sst-2-english": (_SHORT, 0)}


def plan_suited(checkpoint: Checkpoint, asked: LayoutSettings) -> Manifest:
    """Its graph still takes the usual window, so that `evaluate --compare` can try that."""
    usual = plan(checkpoint, asked)
    is_set = asked.window or asked.overlap is not None or usual.memory
    if is_set or getattr(checkpoint.model.config, "unabridged", None):
        return usual
    is_tagger = usual.task == "tag" and _SHORT < usual.window <= 512  # not one for long texts
    layout = (_SHORT, _SHORT // 4) if is_tagger else _KNOWN.get(usual.source.partition("@")[0])
    if not layout:
        return usual
    return usual.model_copy(
        update={"window": layout[0], "overlap": layout[1], "widest": usual.window}
    )
