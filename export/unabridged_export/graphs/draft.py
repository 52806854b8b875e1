"""The draft's products: 8-bit numbers on fixed scales, which the engines fuse into their kernels.

Each channel of a product's input gets a step and a zero of its own, and both move into the weights.
A small step keeps the channel exact, but leaves its row of weights few of their bits.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from unabridged_export.graphs.editor import Editor, constant, inputs_of
from unabridged_export.graphs.int8 import products_of

Floats = NDArray[np.float32]

_SUMMARY = "summary.{}"
_TOP = 255  # the largest code
_AS_IT_IS = np.float32(1), np.uint8(0)  # a scale and a zero
_HEADROOM = 1.25  # other texts go further than the sample
_TINY = np.float32(1e-6)


def probe(op: Editor) -> None:
    """Add each channel's least, greatest, mean and mean square to the outputs."""
    for number, states in enumerate(products_of(op)):
        parts = [op.ReduceMin(states, [1]), op.ReduceMax(states, [1]), op.ReduceMean(states, [1])]
        summary = op.join([*parts, op.ReduceMean(op.Mul(states, states), [1])], axis=1)
        summary.name, summary.type = _SUMMARY.format(number), ir.TensorType(op.FLOAT)
        op.graph.outputs.append(summary)


def quantise(op: Editor, probed: Sequence[Mapping[str, NDArray[Any]]], bits: int) -> None:
    """`probed` is what the probe gave on sample windows. `bits` is the weights'."""
    largest = np.float32(2 ** (bits - 1) - 1)
    for number, (states, products) in enumerate(products_of(op).items()):
        seen = np.stack([heads[_SUMMARY.format(number)] for heads in probed], axis=1)
        least, most, mean = seen[0].min(0), seen[1].max(0), seen[2].mean(0)
        variance = np.maximum(seen[3].mean(0) - mean**2, 0)
        joined = np.hstack([weights for _, weights in products])
        step = _steps(most - least, variance, joined, largest)
        below = (mean - least).sum() / ((most - least).sum() + _TINY)  # the spare codes' share
        low = step * np.rint((least - below * (_TOP * step - most + least)) / step)  # 0 is exact
        scaled = op.Add(op.Mul(states, 1 / step), -low / step)
        codes = op.DequantizeLinear(op.QuantizeLinear(scaled, *_AS_IT_IS), *_AS_IT_IS)
        for node, weights in products:
            moved = weights * step[:, None]
            columns = np.abs(moved).max(axis=0) / largest + _TINY**2
            rounded = np.rint(moved / columns)
            product = op.MatMul(
                codes, op.DequantizeLinear(rounded.astype(np.int8), columns, axis=1)
            )
            # It undoes the codes' zero, and the mean of the weights' rounding error too.
            shift = mean @ weights - ((mean - low) / step) @ rounded * columns
            result, bias = _with_bias(node)
            op.replace(result, op.Add(product, (shift + bias).astype(np.float32)))


def _steps(width: Floats, variance: Floats, weights: Floats, largest: np.float32) -> Floats:
    """For each channel: the step with which rounding adds the least noise to the products."""
    finest = _HEADROOM * width / _TOP + _TINY
    sizes, squares = np.abs(weights), np.square(weights).sum(axis=1)
    balanced = np.sqrt(finest / (sizes.max(axis=1) + _TINY))

    def noise(step: Floats) -> float:
        columns = (sizes * step[:, None]).max(axis=0) / largest
        return float(step**2 @ squares + (variance / step**2).sum() * (columns @ columns))

    coarsest = (finest / balanced).max()
    steps: list[Floats] = [np.maximum(finest, balanced * coarsest * 0.7**n) for n in range(10)]
    return min(steps, key=noise)


def _with_bias(product: ir.Node) -> tuple[ir.Value, NDArray[Any] | float]:
    """A product's result after its bias, if it has one, and that bias."""
    users = product.successors()
    if len(users) == 1 and users[0].op_type == "Add":
        for bias in map(constant, inputs_of(users[0])):
            if bias is not None and bias.ndim == 1:
                return users[0].outputs[0], bias
    return product.outputs[0], 0.0
