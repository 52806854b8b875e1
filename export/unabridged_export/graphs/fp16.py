"""The graph for a GPU: every float is a half, and only the heads' outputs are widened again."""

from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from unabridged_export.graphs.editor import Editor
from unabridged_model.networks.relative_attention import MASKED
from unabridged_model.runtime.batch import NEXT_MEMORY

_FULL, _HALF = ir.DataType.FLOAT, ir.DataType.FLOAT16


def halve(op: Editor) -> None:
    for value in [*op.graph.inputs, *op.graph.initializers.values()]:
        if value.const_value is not None and value.const_value.dtype == _FULL:
            value.const_value = _half(value.const_value.numpy(), value.name)
        _retype(value)
    for node in op.graph:
        for value in node.outputs:
            _retype(value)
        if node.op_type == "Cast" and node.attributes.get_int("to") == _FULL:
            node.attributes.add(ir.AttrInt64("to", _HALF))
        elif node.op_type in ("Constant", "ConstantOfShape"):
            _halve_literal(node)
    for place, output in enumerate(op.graph.outputs):
        if output.dtype == _HALF and not str(output.name).startswith(NEXT_MEMORY.format("")):
            op.cast_output(place, _FULL)


def _retype(value: ir.Value) -> None:
    if value.dtype == _FULL:
        value.type = ir.TensorType(_HALF)


def _halve_literal(node: ir.Node) -> None:
    if node.op_type == "Constant":
        tensor = ir.convenience.get_const_tensor(node.outputs[0])
    else:
        tensor = node.attributes.get_tensor("value", ir.tensor(np.zeros(1, np.float32)))
    if tensor is not None and tensor.dtype == _FULL:
        node.attributes.clear()
        node.attributes.add(ir.AttrTensor("value", _half(tensor.numpy())))


def _half(array: NDArray[Any], name: str | None = None) -> ir.TensorProtocol:
    """A mask of -3e38 would become -inf, and 0 times that is NaN."""
    return ir.tensor(np.asarray(np.clip(array, MASKED, -MASKED), np.float16), name=name)
