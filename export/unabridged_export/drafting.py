"""Making a bundle's int8 draft, and finding how close a call must be for it to be verified."""

import time
from collections.abc import Sequence
from functools import partial

import numpy as np
import onnx_ir as ir

from unabridged_export.fidelity import Alternatives, compare, verdicts
from unabridged_export.graphs import draft
from unabridged_export.graphs.build import build, save
from unabridged_export.graphs.editor import Editor
from unabridged_export.graphs.int8 import products_of
from unabridged_export.sample import SampleText, read
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Draft, Manifest
from unabridged_model.runtime.choice import (
    VNNI_BITS,
    Runtime,
    draft_bits,
    num_cpus,
    open_draft,
    open_runner,
)
from unabridged_model.runtime.onnx_runner import OnnxRunner
from unabridged_model.runtime.passes import Pass, Runner

MARGIN = 4  # times the draft's root-mean-square error
FEWEST_WEIGHTS = 5_000_000  # in the layers. A smaller model spends its time on other things.
_LEAST_SPEED = 1.25  # leaves room for the windows that are read twice
_LEAST_AGREEMENT = 0.8  # below this, too many calls are close
_ROUNDS = 3


def can_draft(manifest: Manifest, traced: ir.Model) -> bool:
    """Only one winner can be verified cheaply. With memory, an answer's window needs a replay."""
    is_label = manifest.head == "single_label" and manifest.pooling == "mean"
    is_answer = manifest.head == "span" and not manifest.memory
    if manifest.is_causal:  # no draft of one has been measured
        return False
    if not (draft_bits() and (is_answer or (is_label and len(manifest.labels) > 1))):
        return False
    layers = products_of(Editor(traced)).values()
    return sum(weights.size for each in layers for _, weights in each) >= FEWEST_WEIGHTS


def add_draft(
    bundle: Bundle, traced: ir.Model, exact: Runtime, texts: Sequence[SampleText]
) -> Draft:
    """Write the draft's graph, and measure it against the runtime that is to verify it."""
    manifest, bits = bundle.manifest, draft_bits()
    save(build(traced, "fp32", draft.probe), bundle, "draft")
    probed = [output.heads for _, output in read(OnnxRunner(bundle, "draft", threads=0), texts)]
    quantise = partial(draft.quantise, probed=probed, bits=bits)
    save(build(traced, "bf16" if bits == VNNI_BITS else "fp32", quantise), bundle, "draft")

    openers = partial(open_runner, bundle, exact), partial(open_draft, bundle, bits)
    outputs = [list(read(each(threads=num_cpus()), texts)) for each in openers]
    right, drafted = (verdicts(manifest, each) for each in outputs)
    errors = [_error(manifest, *pair) for pair in zip(right, drafted, strict=True)]
    fidelity = compare(manifest, right, drafted)
    full, runners = outputs[0][0][0], [each(threads=1) for each in openers]
    seconds = np.min([[_seconds(each, full) for each in runners] for _ in range(_ROUNDS)], axis=0)
    speed, objection = float(seconds[0] / seconds[1]), None
    if speed < _LEAST_SPEED:
        objection = f"was only {speed:.2f} times as fast as {exact.precision} at export"
    if fidelity.expected_agreement < _LEAST_AGREEMENT:
        objection = "changed too many results at export"
    margin = round(MARGIN * float(np.sqrt(np.mean(np.square(np.nan_to_num(errors))))), 2)
    return Draft(
        against=exact.precision,
        bits=bits,
        speed=speed,
        margin=margin,
        fidelity=fidelity,
        objection=objection,
    )


def _error(manifest: Manifest, right: Alternatives, drafted: Alternatives) -> float:
    """In what a window contributes: its best span's log-odds, or its best label's lead."""
    if manifest.task == "qa":
        return float(drafted.log_odds.max() - right.log_odds.max())
    second, first = (drafted.log_odds - right.log_odds)[np.argsort(right.log_odds)[-2:]]
    return float(first - second)


def _seconds(runner: Runner, window: Pass) -> float:
    """Of this process's CPU time, which other work on the machine hardly changes."""
    started = time.process_time()
    runner.run([window])
    return time.process_time() - started
