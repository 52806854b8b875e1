"""How far a lower precision strays from fp32, and whether `auto` may take it.

A sample of twenty windows cannot show 98% agreement by counting. So the check measures two things
that every window tells: the lead of fp32's best label or span over the runner-up, and how much the
lower precision moves such leads. The best one changes where the drift is larger than the lead.
Vectors choose nothing, and are compared by their cosines; language models by their losses.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unabridged_model.bundle.manifest import Fidelity, Manifest
from unabridged_model.runtime.passes import Output, Pass
from unabridged_model.tasks.qa import spans_of

FLOOR = 0.98  # of windows with the same label or best span as fp32
# Log-odds. Where a window holds no answer, spans that end at different full stops can lie 0.001
# apart. Which of them wins says nothing about a precision.
TIE = 0.01
MIN_COSINE = 0.999  # of every window's vector with that of fp32
MAX_TOKEN_SHIFT, MAX_LOSS_SHIFT = 0.25, 0.01  # nats: of one token's loss, and of the mean
_NUM_RIVALS = 2  # those further down seldom overtake, and share less of the error of the best


@dataclass(frozen=True)
class Alternatives:
    """What a window's output says: each label or span that it could choose, and its log-odds."""

    choices: NDArray[Any]
    log_odds: NDArray[np.float64]

    @classmethod
    def of(cls, manifest: Manifest, window: Pass, output: Output) -> list["Alternatives"]:
        """The window's one choice, or a token labeller's choice for each token."""
        if manifest.task == "tag":
            rows = output.heads["token_logits"][window.document].astype(np.float64)
            return [cls(np.arange(len(logits)), logits) for logits in rows]
        if manifest.task != "qa":
            [logits] = (each.astype(float) for each in output.heads.values())
            return [cls(np.arange(len(logits)), logits)]
        spans = spans_of(manifest, window, output.heads)
        return [cls(spans.first * manifest.window + spans.last, spans.log_odds)]


def verdicts(manifest: Manifest, outputs: Iterable[tuple[Pass, Output]]) -> list[Alternatives]:
    return [one for each in outputs for one in Alternatives.of(manifest, *each)]


@dataclass(frozen=True)
class _Change:
    is_same: bool
    loss: float  # by how much fp32 prefers its own choice to the other's
    leads: NDArray[np.float64]
    drifts: NDArray[np.float64]  # of leads
    shift: float  # the largest, of log-odds that become a score


def compare(
    manifest: Manifest, exact: Sequence[Alternatives], lower: Sequence[Alternatives]
) -> Fidelity:
    if manifest.task == "embed":
        return _of_vectors(*(np.stack([one.log_odds for one in each]) for each in (exact, lower)))
    if manifest.task == "perplexity":  # a window's last token is asked about no real one
        return _of_losses(
            *(np.concatenate([x.log_odds[:-1] for x in each]) for each in (exact, lower))
        )
    pairs = list(zip(exact, lower, strict=True))
    if not all(np.isfinite(verdict.log_odds).all() for verdict in lower):
        changes = []
    elif manifest.head in ("multi_label", "multi_label_tokens"):
        changes = [_of_thresholds(one, other, 0.0) for one, other in pairs]
    elif manifest.head == "regression":  # it chooses nothing, so ask if a value is above the mean
        middle = np.mean([verdict.log_odds for verdict in exact], axis=0)
        changes = [_of_thresholds(one, other, middle) for one, other in pairs]
    else:
        changes = [_of_ranking(one, other) for one, other in pairs if len(one.choices)]

    leads = np.concatenate([[], *(change.leads for change in changes)])
    drifts = np.concatenate([[], *(change.drifts for change in changes)])
    num_agreeing = sum(change.is_same for change in changes)
    num_tied = sum(not change.is_same and change.loss < TIE for change in changes)
    drift, expected = 0.0, 0.0
    if len(drifts) and (lead := float(np.median(leads))):
        # Leads fall off about exponentially from zero, and half of the drifts shorten them.
        drift = float(drifts.mean())
        expected = max(0.0, 1 - drift * math.log(2) / (2 * lead))
    # Either of two runs may be off, and a probability moves at most half as far as the logits.
    slope = {"regression": 1, "single_label": 1 / 2, "tokens": 1 / 2}.get(manifest.head, 1 / 4)
    return Fidelity(
        num_windows=len(changes) or len(pairs),
        num_agreeing=num_agreeing,
        num_tied=num_tied,
        mean_drift=drift,
        expected_agreement=expected,
        tolerance=2 * slope * max((change.shift for change in changes), default=1.0),
        has_passed=expected >= FLOOR and num_agreeing + num_tied >= _fewest_agreeing(len(changes)),
    )


def _of_vectors(exact: NDArray[np.float64], lower: NDArray[np.float64]) -> Fidelity:
    lower = np.where(np.isfinite(lower).all(1, keepdims=True), lower, 0.0)
    lengths = np.linalg.norm(exact, axis=1) * np.linalg.norm(lower, axis=1)
    cosines = (exact * lower).sum(1) / np.maximum(lengths, 1e-30)
    agrees = cosines >= MIN_COSINE
    return Fidelity(
        num_windows=len(cosines),
        num_agreeing=int(agrees.sum()),
        mean_drift=float(1 - cosines.mean()),
        expected_agreement=float(agrees.mean()),
        tolerance=2 * float(np.abs(exact - lower).max()),
        has_passed=bool(agrees.all()),
        lowest_cosine=float(cosines.min()),
    )


def _of_losses(exact: NDArray[np.float64], lower: NDArray[np.float64]) -> Fidelity:
    shifts = np.nan_to_num(lower - exact, nan=99, posinf=99, neginf=-99)
    agrees = np.abs(shifts) <= MAX_TOKEN_SHIFT
    return Fidelity(
        num_windows=len(shifts),
        num_agreeing=int(agrees.sum()),
        mean_drift=float(np.abs(shifts).mean()),
        expected_agreement=float(agrees.mean()),
        tolerance=float(np.abs(shifts).max()) / 2,
        has_passed=bool(agrees.mean() >= FLOOR and abs(shifts.mean()) <= MAX_LOSS_SHIFT),
    )


def _fewest_agreeing(num_windows: int) -> float:
    """The floor, less the two standard errors by which chance alone may miss it."""
    return num_windows * FLOOR - 2 * math.sqrt(num_windows * FLOOR * (1 - FLOOR))


def _of_thresholds(exact: Alternatives, lower: Alternatives, threshold: Any) -> _Change:
    leads, drifts = np.abs(exact.log_odds - threshold), np.abs(lower.log_odds - exact.log_odds)
    lost = leads[(exact.log_odds > threshold) != (lower.log_odds > threshold)]
    return _Change(not len(lost), float(lost.max(initial=0)), leads, drifts, float(drifts.max()))


def _of_ranking(exact: Alternatives, lower: Alternatives) -> _Change:
    top = np.argsort(-exact.log_odds, kind="stable")[: _NUM_RIVALS + 1]
    _, ours, theirs = np.intersect1d(exact.choices[top], lower.choices, return_indices=True)
    shifts = (lower.log_odds[theirs] - exact.log_odds[top[ours]])[np.argsort(ours)]
    is_chosen = exact.choices == (lower.choices[lower.log_odds.argmax()] if len(shifts) else -1)
    return _Change(
        is_same=bool(is_chosen[top[0]]),
        loss=float(exact.log_odds[top[0]] - exact.log_odds[is_chosen].max(initial=-np.inf)),
        leads=exact.log_odds[top[0]] - exact.log_odds[top[1:2]],
        drifts=np.abs(shifts[1:] - shifts[:1]),
        shift=float(np.abs(shifts).max(initial=0)),
    )
