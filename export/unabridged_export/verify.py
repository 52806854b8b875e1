"""Check a bundle's fp32 graph against the model that it came from, or refuse the model."""

import io
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from unabridged_client.errors import ModelError
from unabridged_export.checkpoint import Checkpoint
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Manifest, Verification
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Output, Pass, Runner

# Rounding alone stays under 1e-4 in a base-size model; a wrong graph is off by 1e-2 or more.
MAX_ERROR = 1e-3

_TEXT = "On 3 May 2021, Zoë Hart of Acme AG agreed to pay $5,000 (in full) for the café's ovens."
_QUESTION = "Who agreed to pay?"
_CURE = "use a checkpoint of a family that docs/models.md lists"
_CAUSE_CHARS = 100


@torch.inference_mode()
def verify(checkpoint: Checkpoint, bundle: Bundle, runner: Runner) -> Verification:
    """Compare on a full window, a short one after it, a padded batch of them, and real text."""
    manifest = bundle.manifest
    random = np.random.default_rng(0)
    ordinary = np.setdiff1d(
        np.arange(checkpoint.tokenizer.vocab_size), checkpoint.tokenizer.all_special_ids
    )
    layout = Layout(manifest)
    if manifest.task == "qa" or any(manifest.prompts.values()):
        layout = Layout(manifest, tuple(random.choice(ordinary, min(5, layout.step - 1)).tolist()))
    oracle = checkpoint.family.oracle(checkpoint.model, layout)

    # Transformers' beam head fails on a window with fewer tokens than it has beams.
    fewest = min(layout.room, 16 if manifest.head == "beam" else 1)
    num_full = min(2, max(1, math.ceil(manifest.memory / layout.step)))
    short = max(fewest, layout.room // 12)
    errors: list[float] = []
    endings: list[tuple[Pass, Output]] = []
    for lengths in ([layout.room] * num_full + [short], [fewest]):
        ours = theirs = Output({}, ())
        for length in lengths:
            window = layout.frame(random.choice(ordinary, length), ours.memory)
            [ours] = runner.run([window])
            theirs = oracle.read(replace(window, memory=theirs.memory))
            errors.append(difference(ours, theirs))
        endings.append((window, theirs))
    batch = runner.run([window for window, _ in endings])
    errors += [difference(ours, theirs) for ours, (_, theirs) in zip(batch, endings, strict=True)]
    for window, own in _real_windows(checkpoint, bundle):
        errors.append(difference(runner.run([window])[0], oracle.read(own)))

    error = float(np.max(errors))
    if not error <= MAX_ERROR:  # NaN fails too
        raise ModelError(
            f"The graph differs from {manifest.source} by {error:.2g}, and may by {MAX_ERROR} at "
            f"most, so its weights are damaged or this {manifest.architecture} model cannot be "
            f"exported faithfully: save it again, or {_CURE}."
        )
    return Verification(num_passes=len(errors), max_error=error)


def _real_windows(checkpoint: Checkpoint, bundle: Bundle) -> Iterator[tuple[Pass, Pass]]:
    """A text in each template: as the bundle frames it, and as the checkpoint's tokenizer does."""
    manifest = bundle.manifest

    def fitted(text: str, room: int) -> tuple[str, tuple[int, ...]]:
        while len(ids := tuple(bundle.tokenizer.ids(text))) > max(room, 0):
            text = text[:-1].rstrip()
        return text, ids

    for asked in {"qa": [_QUESTION], "classify": ["", _QUESTION]}.get(manifest.task, [""]):
        question, ids = fitted(asked, Layout(manifest, (0,)).room // 2)
        layout = Layout(manifest, ids)
        text, tokens = fitted(_TEXT, layout.room)
        if not tokens or (asked and not ids):  # a window of a few tokens holds neither
            continue
        parts = ("document", "question") if asked else ("document",)
        order = [slot.part for slot in layout.template if slot.part in parts]
        texts = (text if part == "document" else question for part in order)
        own = checkpoint.tokenizer(*texts, return_token_type_ids=True, return_tensors="np")
        [places] = np.nonzero(np.array(own.sequence_ids()) == order.index("document"))
        document, ours = slice(places[0], places[-1] + 1), layout.frame(np.array(tokens))
        segments = own["token_type_ids"][0] * checkpoint.is_given_segments
        keep = np.empty(0, np.int64)
        yield ours, Pass(own["input_ids"][0], segments, document, (), keep, asked=ours.asked)


def difference(one: Output, other: Output) -> float:
    """The largest difference between two outputs' scores."""
    pairs = zip(_scores(one), _scores(other), strict=True)
    return float(np.max([np.abs(a - b).max() if a.shape == b.shape else np.inf for a, b in pairs]))


def _scores(output: Output) -> Sequence[NDArray[np.float32]]:
    heads = output.heads
    if "start_top_probs" not in heads:
        return [heads[name] for name in sorted(heads)]
    # Beams that all but tie may come in either order, so they are compared by rank, not by place.
    starts = heads["start_top_probs"]
    spans = heads["end_top_probs"].reshape(-1, len(starts)) * starts
    return [starts, np.sort(spans, axis=None), heads["cls_logits"]]


@contextmanager
def refusing(manifest: Manifest) -> Iterator[None]:
    """One sentence for a network that PyTorch or ONNX Runtime cannot make a graph of."""
    try:
        with redirect_stderr(io.StringIO()):  # where PyTorch prints all of a trace that failed
            yield
    except (ModelError, OSError, MemoryError):
        raise
    except Exception as error:  # an architecture that nobody has tried can raise anything
        cause = error.__cause__ or error
        first = re.split(r"\n|\. |\.$", str(cause).strip())[0][:_CAUSE_CHARS]
        raise ModelError(
            f"This {manifest.architecture} model cannot be made into an ONNX graph "
            f"({first or type(cause).__name__}): {_CURE}."
        ) from error
