"""Rewriting an ONNX graph in few words."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray
from onnx_ir.passes.common import NameFixPass, RemoveUnusedNodesPass, RemoveUnusedOpsetsPass

Operand = ir.Value | NDArray[Any] | np.generic | int | Sequence[int] | None


class Editor:
    """Edits a copy of a model, with which it shares weights.

    `editor.Add(x, 1)` adds a node and gives its output; numbers and arrays become constants. The
    same call twice gives the same node, so what every layer needs is computed once.
    """

    FLOAT = ir.DataType.FLOAT

    def __init__(self, model: ir.Model) -> None:
        self._model = model.clone()
        self.graph = self._model.graph
        self._made: dict[Hashable, Any] = {}
        self._arrays: list[NDArray[Any]] = []

    def __getattr__(self, op_type: str) -> Callable[..., ir.Value]:
        return lambda *operands, **attributes: self.add(op_type, *operands, **attributes)[0]

    def add(
        self,
        op_type: str,
        *operands: Operand,
        num_outputs: int = 1,
        domain: str = "",
        **attributes: Any,
    ) -> Sequence[ir.Value]:
        inputs = [None if each is None else self._value(each) for each in operands]
        key = (op_type, *inputs, repr(attributes))
        if key not in self._made:
            node = ir.node(
                op_type,
                inputs,
                attributes,
                domain=domain,
                num_outputs=num_outputs,
                graph=self.graph,
            )
            self._made[key] = node.outputs
        outputs: Sequence[ir.Value] = self._made[key]
        return outputs

    def split(self, value: ir.Value, sizes: Sequence[int], axis: int) -> Sequence[ir.Value]:
        if len(sizes) == 1:
            return [value]
        return self.add("Split", value, sizes, axis=axis, num_outputs=len(sizes))

    def join(self, values: Sequence[ir.Value], axis: int) -> ir.Value:
        return values[0] if len(values) == 1 else self.Concat(*values, axis=axis)

    def size(self, value: ir.Value, axis: int) -> ir.Value:
        """The length of one axis, as a tensor of shape [1]."""
        return self.Shape(value, start=axis, end=axis + 1)

    def nodes(self, op_type: str) -> list[ir.Node]:
        return [node for node in self.graph if node.op_type == op_type]

    def replace(self, old: ir.Value, new: ir.Value) -> None:
        new.type, new.shape = old.type, old.shape
        if old.is_graph_output():
            new.name, old.name = old.name, f"{old.name}.replaced"
        old.replace_all_uses_with(new, replace_graph_outputs=True)

    def cast_output(self, place: int, dtype: ir.DataType) -> None:
        old = self.graph.outputs[place]
        new = self.graph.outputs[place] = self.Cast(old, to=dtype)
        new.name, old.name = old.name, f"{old.name}.uncast"
        new.type, new.shape = ir.TensorType(dtype), old.shape

    def finish(self) -> ir.Model:
        self.graph.sort()
        for tidy in (RemoveUnusedNodesPass(), RemoveUnusedOpsetsPass(), NameFixPass()):
            tidy(self._model)
        return self._model

    def _value(self, operand: Operand) -> ir.Value:
        if isinstance(operand, ir.Value):
            return operand
        is_typed = isinstance(operand, np.ndarray | np.generic)
        array = np.asarray(operand) if is_typed else np.array(operand, np.int64)
        key = (array.dtype, array.shape, array.tobytes()) if array.size <= 16 else id(array)
        if key not in self._made:
            number = len(self.graph.initializers)
            while f"constant.{number}" in self.graph.initializers:
                number += 1
            self._arrays.append(array)  # so that its id is not given to another
            self._made[key] = ir.val(f"constant.{number}", const_value=ir.tensor(array))
            self.graph.register_initializer(self._made[key])
        value: ir.Value = self._made[key]
        return value


def inputs_of(node: ir.Node) -> list[ir.Value]:
    return [value for value in node.inputs if value is not None]


def constant(value: ir.Value | None) -> NDArray[Any] | None:
    tensor = None if value is None else ir.convenience.get_const_tensor(value)
    return None if tensor is None else tensor.numpy()
