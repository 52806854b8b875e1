"""XLNet's attention core, written out in the form that each engine runs fastest.

Queries go in blocks. A block is scored against only the distances that it can meet, and its scores
stay in the processor's cache from the first product to the last.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir
import torch
from torch import Tensor

from unabridged_export.graphs.editor import Editor, inputs_of
from unabridged_model.networks.relative_attention import AttentionCore, Relations

_OP = "XLNetAttention"


class Placeholder(AttentionCore):
    """Traces as one node, for a core whose queries are all the tokens of the window."""

    def __init__(self, scale: float, reach: int) -> None:
        super().__init__(scale)
        self.reach = reach

    def forward(
        self,
        content_query: Tensor,
        distance_query: Tensor,
        context: Tensor,
        distances: Tensor,
        relations: Relations,
    ) -> Tensor:
        batch, length, heads, size = distance_query.shape
        tags = (relations.key_tags, relations.other_segments)
        return torch.onnx.ops.symbolic(
            f"unabridged::{_OP}",
            (content_query, distance_query, context, distances, *tags),
            {"scale": self.scale, "reach": self.reach},
            dtype=context.dtype,
            shape=(batch, length, heads * size),
            version=1,
        )


@dataclass(frozen=True)
class _Core:
    """A placeholder's operands, with the shapes that `AttentionCore.forward` gives."""

    content_query: ir.Value
    distance_query: ir.Value
    context: ir.Value
    distances: ir.Value
    key_tags: ir.Value
    heads: int
    size: int
    scale: float


@dataclass(frozen=True)
class _Blocks:
    """Equal blocks of queries. Where they overrun the window, its last token fills in."""

    length: ir.Value  # [1], of the window
    size: ir.Value  # [1], of a block
    num_keys: ir.Value  # [1]
    queries: list[ir.Value]  # each [size]: positions in the window
    distances: list[ir.Value]  # each [keys + size]: rows of the table, from the last query's first


def for_onnxruntime(editor: Editor, num_blocks: int, heads_at_once: int | None) -> None:
    """One Attention node for each block and group of heads, with distance scores as its bias."""

    def write(core: _Core, blocks: _Blocks) -> ir.Value:
        op, size = editor, core.size
        most = heads_at_once or core.heads
        groups = [min(most, core.heads - first) for first in range(0, core.heads, most)]
        context = op.split(op.Reshape(core.context, [0, 0, -1, size]), groups * 2, axis=2)
        content_queries = op.split(core.content_query, groups, axis=2)
        distance_queries = op.split(op.Transpose(core.distance_query, perm=[0, 2, 1, 3]), groups, 1)
        tables = op.split(core.distances, groups, axis=0)
        outputs = []
        for group, heads in enumerate(groups):
            tags = op.Expand(op.Unsqueeze(core.key_tags, [2]), [1, 1, heads, 1])
            key = op.Reshape(op.Concat(context[group], tags, axis=3), [0, 0, -1])
            value = op.Reshape(context[len(groups) + group], [0, 0, -1])
            columns = _columns(op, blocks, op.size(core.key_tags, 0), heads)
            attended = []
            for queries, distances in zip(blocks.queries, blocks.distances, strict=True):
                scores = _distance_scores(
                    op, distance_queries[group], queries, tables[group], distances
                )
                query = op.Gather(op.Reshape(content_queries[group], [0, 0, -1]), queries, axis=1)
                bias = op.GatherElements(scores, columns, axis=3)
                sizes = {"q_num_heads": heads, "kv_num_heads": heads}
                attended.append(op.Attention(query, key, value, bias, scale=core.scale, **sizes))
            outputs.append(op.join(attended, axis=1))
        return op.join(outputs, axis=2)

    _replace_placeholders(editor, num_blocks, write)


def for_openvino(editor: Editor, num_blocks: int) -> None:
    """Plain products around a softmax, which OpenVINO fuses into one kernel."""

    def write(core: _Core, blocks: _Blocks) -> ir.Value:
        op, heads = editor, core.heads
        context = op.Reshape(core.context, [0, 0, 2 * heads, core.size])
        key, value = op.split(op.Transpose(context, perm=[0, 2, 1, 3]), [heads, heads], axis=1)
        tags = op.Expand(op.Unsqueeze(core.key_tags, [1]), [1, heads, 1, 1])
        key = op.Transpose(op.Concat(key, tags, axis=3), perm=[0, 1, 3, 2])
        scaled = op.Mul(core.content_query, np.float32(core.scale))
        content_query = op.Transpose(scaled, perm=[0, 2, 1, 3])
        distance_query = op.Transpose(core.distance_query, perm=[0, 2, 1, 3])
        attended = []
        for queries, distances in zip(blocks.queries, blocks.distances, strict=True):
            scores = _distance_scores(op, distance_query, queries, core.distances, distances)
            by_content = op.MatMul(op.Gather(content_query, queries, axis=2), key)
            weights = op.Softmax(op.Add(by_content, _shift(op, scores, blocks)), axis=3)
            attended.append(op.MatMul(weights, value))
        return op.Reshape(op.Transpose(op.join(attended, axis=2), perm=[0, 2, 1, 3]), [0, 0, -1])

    _replace_placeholders(editor, num_blocks, write)


def _replace_placeholders(
    op: Editor, num_blocks: int, write: Callable[[_Core, _Blocks], ir.Value]
) -> None:
    for node in op.nodes(_OP):
        content_query, distance_query, context, distances, key_tags, per_query = inputs_of(node)
        assert distances.shape is not None
        heads, _, size = distances.shape.numpy()
        scale, reach = node.attributes["scale"].as_float(), node.attributes["reach"].as_int()
        core = _Core(
            content_query, distance_query, context, distances, key_tags, heads, size, scale
        )
        blocks = _blocks(op, op.size(per_query, 1), op.size(key_tags, 1), num_blocks, reach)
        op.replace(node.outputs[0], op.Slice(write(core, blocks), [0], blocks.length, [1]))


def _blocks(op: Editor, length: ir.Value, num_keys: ir.Value, count: int, reach: int) -> _Blocks:
    size = op.Div(op.Add(length, count - 1), count)
    queries, distances = [], []
    for number in range(count):
        first = op.Mul(size, number)
        queries.append(op.Min(op.Add(first, _count(op, size)), op.Sub(length, 1)))
        last = op.Add(op.Sub(num_keys, length), op.Add(first, op.Sub(size, 1)))  # among the keys
        distances.append(op.Add(op.Sub(reach, last), _count(op, op.Add(num_keys, size))))
    return _Blocks(length, size, num_keys, queries, distances)


def _distance_scores(
    op: Editor, query: ir.Value, queries: ir.Value, table: ir.Value, distances: ir.Value
) -> ir.Value:
    """[batch, heads, size, keys + size]. Query i's score for key j is at j + size - 1 - i."""
    keys = op.Transpose(op.Gather(table, distances, axis=1), perm=[0, 2, 1])
    return op.MatMul(op.Gather(query, queries, axis=2), keys)


def _columns(op: Editor, blocks: _Blocks, batch: ir.Value, heads: int) -> ir.Value:
    """[batch, heads, size, keys]: where to gather each pair's distance score from."""
    offsets = op.Unsqueeze(op.Sub(op.Sub(blocks.size, 1), _count(op, blocks.size)), [1])
    columns = op.Cast(op.Add(offsets, _count(op, blocks.num_keys)), to=ir.DataType.INT32)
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
