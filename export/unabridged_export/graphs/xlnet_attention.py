"""XLNet's attention core, written out in the form that each engine runs fastest.

Queries go in blocks. A block is scored against only the distances that it can meet, and its scores
stay in the processor's cache from the first product to the last.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import ml_dtypes
import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from unabridged_export.graphs.editor import Editor, constant, inputs_of
from unabridged_model.networks.relative_attention import MASKED

PLACEHOLDER = "XLNetAttention"


@dataclass(frozen=True)
class _Core:
    """A placeholder's operands."""

    query: ir.Value  # [batch, length, heads, size + tags]
    context: ir.Value  # [batch, keys, 2 * heads, size]
    table: NDArray[Any]  # [heads, size + tags, distances]
    key_tags: ir.Value  # [batch, keys, tags]
    heads: int


@dataclass(frozen=True)
class _Blocks:
    """Equal blocks of queries. Where they overrun the window, its last token fills in."""

    length: ir.Value  # [1], of the window
    size: ir.Value  # [1], of a block
    num_keys: ir.Value  # [1]
    queries: list[ir.Value]  # each [size]: positions in the window
    distances: list[tuple[ir.Value, ir.Value]]  # each bounds keys + size columns of the table


def for_onnxruntime(op: Editor, num_blocks: int, heads_at_once: int, multiple: int = 1) -> None:
    """One Attention node for each block and group of heads, with distance scores as its bias.

    The keys' number and size are padded to a `multiple`, which CUDA's fused kernel needs.
    """

    def write(core: _Core, blocks: _Blocks) -> ir.Value:
        keys = _count(op, blocks.num_keys)
        if multiple > 1:
            core, keys = _padded(op, core, blocks.num_keys, multiple)
        firsts = range(0, core.heads, heads_at_once)
        groups = [min(heads_at_once, core.heads - first) for first in firsts]
        context, queries = op.split(core.context, groups * 2, 2), op.split(core.query, groups, 2)
        outputs = []
        for group, (first, heads) in enumerate(zip(firsts, groups, strict=True)):
            key = op.Reshape(_tagged(op, context[group], core.key_tags, heads), [0, 0, -1])
            value = op.Reshape(context[len(groups) + group], [0, 0, -1])
            # Here a slice is quick only if it is made of long runs.
            table = np.ascontiguousarray(core.table[first : first + heads].transpose(0, 2, 1))
            columns = _columns(op, blocks, keys, op.size(core.key_tags, 0), heads)
            attended = []
            for rows, bounds in zip(blocks.queries, blocks.distances, strict=True):
                query = op.Gather(queries[group], rows, axis=1)
                distances = op.Transpose(op.Slice(table, *bounds, [1]), perm=[0, 2, 1])
                scores = op.MatMul(_by_head(op, query), distances)
                bias = op.GatherElements(scores, columns, axis=3)
                query = op.Reshape(query, [0, 0, -1])
                sizes = {"q_num_heads": heads, "kv_num_heads": heads}
                attended.append(op.Attention(query, key, value, bias, scale=1.0, **sizes))
            outputs.append(op.join(attended, axis=1))
        return op.join(outputs, axis=2)

    _replace_placeholders(op, num_blocks, write)


def for_openvino(op: Editor, num_blocks: int) -> None:
    """Plain products around a softmax, which OpenVINO fuses into one kernel."""

    def write(core: _Core, blocks: _Blocks) -> ir.Value:
        key, value = op.split(core.context, [core.heads] * 2, axis=2)
        key = op.Transpose(_tagged(op, key, core.key_tags, core.heads), perm=[0, 2, 3, 1])
        table = core.table.astype(ml_dtypes.bfloat16)
        attended = []
        for rows, bounds in zip(blocks.queries, blocks.distances, strict=True):
            query = op.Gather(_by_head(op, core.query), rows, axis=2)
            scores = op.MatMul(query, op.Cast(op.Slice(table, *bounds, [2]), to=op.FLOAT))
            scores = op.Add(op.MatMul(query, key), _shift(op, scores, blocks))
            attended.append(op.MatMul(op.Softmax(scores, axis=3), _by_head(op, value)))
        return op.Reshape(_by_head(op, op.join(attended, axis=2)), [0, 0, -1])

    _replace_placeholders(op, num_blocks, write)


def _replace_placeholders(
    op: Editor, num_blocks: int, write: Callable[[_Core, _Blocks], ir.Value]
) -> None:
    for node in op.nodes(PLACEHOLDER):
        query, context, distances, key_tags, other_segments = inputs_of(node)
        table = constant(distances)
        assert table is not None
        assert key_tags.shape is not None
        heads, tagged, _ = table.shape
        size = tagged - int(str(key_tags.shape[2]))
        # A query's segment score counts for the segments that it is not in.
        gate = op.Pad(other_segments, [0, 0, size, 0, 0, 1], np.float32(1))
        core = _Core(
            query=op.Mul(op.Reshape(query, [0, 0, heads, tagged]), op.Unsqueeze(gate, [2])),
            context=op.Reshape(context, [0, 0, 2 * heads, size]),
            table=np.pad(table, [(0, 0), (0, 0), (num_blocks, num_blocks)]),  # for the overrun
            key_tags=key_tags,
            heads=heads,
        )
        reach = node.attributes["reach"].as_int() + num_blocks
        blocks = _blocks(op, op.size(other_segments, 1), op.size(key_tags, 1), num_blocks, reach)
        op.replace(node.outputs[0], op.Slice(write(core, blocks), [0], blocks.length, [1]))


def _blocks(op: Editor, length: ir.Value, num_keys: ir.Value, count: int, reach: int) -> _Blocks:
    size = op.Div(op.Add(length, count - 1), count)
    queries, distances = [], []
    for number in range(count):
        first = op.Mul(size, number)
        queries.append(op.Min(op.Add(first, _count(op, size)), op.Sub(length, 1)))
        last = op.Add(op.Sub(num_keys, length), op.Add(first, op.Sub(size, 1)))  # among the keys
        start = op.Sub(reach, last)
        distances.append((start, op.Add(start, op.Add(num_keys, size))))
    return _Blocks(length, size, num_keys, queries, distances)


def _padded(op: Editor, core: _Core, num_keys: ir.Value, multiple: int) -> tuple[_Core, ir.Value]:
    """With masked keys and empty tags added, and for each key the one whose distances it takes."""
    assert core.key_tags.shape is not None
    total = op.Mul(op.Div(op.Add(num_keys, multiple - 1), multiple), multiple)
    places, more_keys = _count(op, total), op.Concat([0], op.Sub(total, num_keys), axis=0)
    more_tags, num_tags = -core.table.shape[1] % multiple, int(str(core.key_tags.shape[2]))
    is_added = op.Cast(op.Unsqueeze(op.GreaterOrEqual(places, num_keys), [1]), to=op.FLOAT)
    masked = np.float32(MASKED) * (np.arange(num_tags + more_tags) == num_tags - 1)
    tags = op.Pad(op.Pad(core.key_tags, more_keys, None, [1]), [0, more_tags], None, [2])
    padded = replace(
        core,
        query=op.Pad(core.query, [0, more_tags], None, [3]),
        context=op.Pad(core.context, more_keys, None, [1]),
        table=np.pad(core.table, [(0, 0), (0, more_tags), (0, 0)]),
        key_tags=op.Add(tags, op.Mul(is_added, masked)),
    )
    return padded, op.Min(places, op.Sub(num_keys, 1))


def _tagged(op: Editor, key: ir.Value, tags: ir.Value, heads: int) -> ir.Value:
    return op.Concat(key, op.Expand(op.Unsqueeze(tags, [2]), [1, 1, heads, 1]), axis=3)


def _by_head(op: Editor, states: ir.Value) -> ir.Value:
    return op.Transpose(states, perm=[0, 2, 1, 3])


def _columns(op: Editor, blocks: _Blocks, keys: ir.Value, batch: ir.Value, heads: int) -> ir.Value:
    """[batch, heads, size, keys]. Query i's distance score for key j is at j + size - 1 - i."""
    offsets = op.Unsqueeze(op.Sub(op.Sub(blocks.size, 1), _count(op, blocks.size)), [1])
    columns = op.Cast(op.Add(offsets, keys), to=ir.DataType.INT32)
    return op.Expand(columns, op.Concat(batch, [heads, 1, 1], axis=0))


def _shift(op: Editor, scores: ir.Value, blocks: _Blocks) -> ir.Value:
    """The same as gathering `_columns`: in rows one shorter, each starts one further left."""
    offset = op.Sub(blocks.size, 1)
    width = op.Add(blocks.num_keys, offset)
    flat = op.Slice(op.Reshape(scores, [0, 0, -1]), [0], op.Mul(blocks.size, width), [2])
    rows = op.Reshape(flat, op.Concat([0, 0], blocks.size, width, axis=0))
    return op.Slice(rows, offset, width, [3])


def _count(op: Editor, stop: ir.Value) -> ir.Value:
    return op.Range(0, op.Squeeze(stop, [0]), 1)
