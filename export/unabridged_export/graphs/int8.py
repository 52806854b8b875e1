"""Products of 8-bit numbers. Each token has its own scale, so its batch makes no difference.

A few channels of a layer's input are far larger than the rest, and would take all 8 bits. Smoothing
(Xiao et al. 2023) moves part of each channel's size into the weights.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from unabridged_export.graphs.editor import Editor, constant

SMOOTHING = 0.5  # the share of a channel's size that moves
_FEWEST_COLUMNS = 16  # a head's product is cheap, and its error would not average out
_PEAK = "peak.{}"
_TINY = np.float32(1e-5)

Product = tuple[ir.Node, NDArray[Any]]  # and its weights


def probe(model: ir.Model) -> ir.Model:
    """The model, with an output for the largest size of each channel that `quantise` scales."""
    op = Editor(model)
    for number, states in enumerate(products_of(op)):
        peak = op.ReduceMax(op.Abs(states), [1], keepdims=0)
        peak.name, peak.type = _PEAK.format(number), ir.TensorType(op.FLOAT)
        op.graph.outputs.append(peak)
    return op.finish()


def quantise(model: ir.Model, probed: Sequence[Mapping[str, NDArray[Any]]]) -> ir.Model:
    """`probed` is what the probe gave on sample windows."""
    op = Editor(model)
    op.graph.opset_imports["com.microsoft"] = 1
    for number, (states, products) in enumerate(products_of(op).items()):
        peaks = np.max([heads[_PEAK.format(number)] for heads in probed], axis=0)
        rows = np.max([np.abs(weights).max(axis=1) for _, weights in products], axis=0)
        smoothing = (peaks + _TINY) ** SMOOTHING / (rows + _TINY) ** (1 - SMOOTHING)

        smooth = op.Mul(states, 1 / smoothing)
        scale = op.Add(op.ReduceMax(op.Abs(smooth), [-1]), _TINY)
        codes = op.QuantizeLinear(op.Div(smooth, scale), np.float32(1 / 127), np.uint8(128))
        for node, weights in products:
            moved = weights * smoothing[:, None]
            columns = (np.abs(moved).max(axis=0) + _TINY) / np.float32(127)
            operands = np.rint(moved / columns).astype(np.int8), np.float32(1 / 127), columns
            product = op.MatMulIntegerToFloat(
                codes, *operands, np.uint8(128), domain="com.microsoft"
            )
            op.replace(node.outputs[0], op.Mul(product, scale))
    return op.finish()


def products_of(op: Editor) -> dict[ir.Value, list[Product]]:
    """The layers' products, by the states [batch, length, width] that they take."""
    found: dict[ir.Value, list[Product]] = defaultdict(list)
    for node in op.nodes("MatMul"):
        states, weights = node.inputs[0], constant(node.inputs[1])
        if states is None or states.shape is None or len(states.shape) != 3:
            continue
        if weights is not None and weights.ndim == 2 and weights.shape[1] >= _FEWEST_COLUMNS:
            found[states].append((node, weights))
    return found
