"""Segment memory in its stored form: blocks that are named by their content, and an index.

The tokens that enter with one window make one block, which stays the same until they leave. So a
store that holds an earlier memory of the same reading lacks only the newest blocks.
"""

import hashlib
import json
from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import safetensors.numpy

from unabridged_model.bundle.manifest import Manifest
from unabridged_model.reading.task import MAX_QUESTION_TOKENS
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Memory, memory_length

FORMAT = 2  # 1 was a single blob, which now counts as lost

Blocks = Mapping[str, bytes]

_MOST_BLOCKS = 256
_BLOCK_OVERHEAD = 128  # bytes: its header, and its name in the index
_MOST_PROMPT = MAX_QUESTION_TOKENS + 32  # with the words around it, and the first tokens


def stored_size(manifest: Manifest) -> int:
    """The most bytes that `dump_memory` gives for this bundle."""
    num_tokens = manifest.memory
    if manifest.is_causal:
        num_tokens += _MOST_PROMPT + max(
            (len(x.before) for x in manifest.frames.values()), default=0
        )
    overhead = (min(manifest.memory, _MOST_BLOCKS) + 2) * _BLOCK_OVERHEAD
    return overhead + 4 * manifest.memory_layers * num_tokens * manifest.memory_width


def dump_memory(memory: Memory, layout: Layout, owner: str) -> Blocks:
    """`owner` names the reading and the window that it belongs to."""
    layers, length = [np.asarray(layer) for layer in memory], memory_length(memory)
    pinned, size = (
        min(layout.num_pinned, length),
        max(layout.step, layout.memory // _MOST_BLOCKS + 1),
    )
    borders = sorted({0, pinned, *range(length, pinned, -size)})
    blocks = [
        safetensors.numpy.save({"layers": np.stack([layer[start:end] for layer in layers])})
        for start, end in pairwise(borders)
    ]
    names = [_name(block) for block in blocks]
    return {**dict(zip(names, blocks, strict=True)), _index(owner): json.dumps(names).encode()}


def load_memory(blocks: Blocks, owner: str) -> Memory | None:
    """None if it is damaged, incomplete or another owner's."""
    try:
        names = json.loads(blocks[_index(owner)])
        if any(_name(blocks[name]) != name for name in names):
            return None
        parts = [safetensors.numpy.load(blocks[name])["layers"] for name in names]
        return tuple(np.concatenate(parts, axis=1))
    except (KeyError, TypeError, ValueError):
        return None


def _name(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _index(owner: str) -> str:
    return f"index:{FORMAT}:{_name(owner.encode())}"
