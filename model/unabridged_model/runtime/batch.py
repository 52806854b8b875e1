"""Passes to a graph's padded inputs, and its outputs back to one for each pass."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from unabridged_model.bundle.manifest import Manifest
from unabridged_model.runtime.passes import Output, Pass, Runner, memory_length

Tensors = Mapping[str, NDArray[Any]]

MEMORY = "memory.{}"
NEXT_MEMORY = "next_memory.{}"

BATCH_TOKENS = 1000  # under two full windows, so a batch holds nothing up for long
_RUN_TOKENS = 64  # on a CPU, starting one more batch takes about as long as so many tokens


def run_by_length(runner: Runner, passes: Sequence[Pass]) -> list[Output]:
    """Run short passes in batches of about one length, so that little is padding."""
    if len(passes) == 1:
        return runner.run(passes)
    order = sorted(range(len(passes)), key=lambda number: len(passes[number].ids))
    outputs: dict[int, Output] = {}
    for places in _cheapest_batches([len(passes[each].ids) for each in order], runner.batch_tokens):
        batch = order[places]
        outputs.update(zip(batch, runner.run([passes[number] for number in batch]), strict=True))
    return [outputs[number] for number in range(len(passes))]


def _cheapest_batches(lengths: Sequence[int], batch_tokens: int) -> list[slice]:
    """Cut ascending lengths where the padding that a cut saves is worth one more run."""
    # A device that asks for batches pays so much for a run that it wants them full.
    limit, run_cost = batch_tokens or BATCH_TOKENS, batch_tokens or _RUN_TOKENS
    best = [(0, 0)]  # for the first so many: the least cost, and where their last batch starts
    for end, length in enumerate(lengths, 1):
        starts = range(max(end - (limit // length or 1), 0), end)
        best.append(min((best[at][0] + run_cost + (end - at) * length, at) for at in starts))
    batches, end = [], len(lengths)
    while end:
        batches.append(slice(best[end][1], end))
        end = best[end][1]
    return batches


def stack(passes: Sequence[Pass], manifest: Manifest, dtype: DTypeLike = np.float32) -> Tensors:
    """Every input that a graph may declare. `dtype` is that of its memory.

    Windows are padded on the right and memory on the left, so that no gap opens between the two.
    """
    shape = (len(passes), max(len(each.ids) for each in passes))
    ids = np.full(shape, manifest.pad_id, np.int64)
    mask, segments, document = np.zeros((3, *shape), np.int64)
    for row, each in enumerate(passes):
        ids[row, : len(each.ids)] = each.ids
        mask[row, : len(each.ids)] = 1
        segments[row, : len(each.ids)] = each.segments
        document[row, each.document] = 1
    return {
        "input_ids": ids,
        "attention_mask": mask,
        "token_type_ids": segments,
        "document_mask": document,
        **(_stack_memory(passes, manifest, dtype) if manifest.memory else {}),
        **(_stack_asked(passes) if manifest.head == "language" else {}),
    }


def _stack_asked(passes: Sequence[Pass]) -> Tensors:
    asked = np.zeros((2, len(passes), max(len(each.asked) for each in passes)), np.int64)
    for row, each in enumerate(passes):
        asked[:, row, : len(each.asked)] = each.asked.T
    return {"asked_places": asked[0], "asked_ids": asked[1]}


def _stack_memory(passes: Sequence[Pass], manifest: Manifest, dtype: DTypeLike) -> Tensors:
    longest = max(memory_length(each.memory) for each in passes)
    gaps = [longest - memory_length(each.memory) for each in passes]
    mask = np.zeros((len(passes), longest), np.int64)
    keep = np.zeros((len(passes), max(len(each.keep) for each in passes)), np.int64)
    for row, (each, gap) in enumerate(zip(passes, gaps, strict=True)):
        mask[row, gap:] = 1
        keep[row, : len(each.keep)] = gap + each.keep

    def stack_layer(number: int) -> NDArray[Any]:
        if len(passes) == 1 and longest:  # the usual case on a CPU, and it needs no copy
            return passes[0].memory[number][None]
        layer = np.zeros((len(passes), longest, manifest.memory_width), dtype)
        for row, (each, gap) in enumerate(zip(passes, gaps, strict=True)):
            if each.memory:
                layer[row, gap:] = each.memory[number]
        return layer

    layers = {MEMORY.format(n): stack_layer(n) for n in range(manifest.memory_layers)}
    return {"memory_mask": mask, "keep": keep, **layers}


def unstack(outputs: Tensors, passes: Sequence[Pass], manifest: Manifest) -> list[Output]:
    heads = dict(outputs)
    layers = [heads.pop(NEXT_MEMORY.format(n)) for n in range(manifest.memory_layers)]

    def unpadded(name: str, row: int, each: Pass) -> NDArray[Any]:
        head = heads[name][row, ...]
        if name == "log_chances":
            return head[: len(each.asked)]
        return head[: len(each.ids)] if name.endswith("_logits") and head.ndim else head

    return [
        Output(
            heads={name: unpadded(name, row, each) for name in heads},
            memory=tuple(layer[row, : len(each.keep)] for layer in layers if len(each.keep)),
        )
        for row, each in enumerate(passes)
    ]
