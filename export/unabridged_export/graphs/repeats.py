"""Layers that differ only in their weights are traced once. Each would take some seconds."""

from collections.abc import Sequence
from typing import Any

import onnx_ir as ir
import torch
from onnx_ir.passes.common import RemoveUnusedNodesPass
from torch import Tensor, nn

from unabridged_export.graphs.editor import constant, inputs_of

_DOMAIN = "unabridged.repeats"
_FREE_AXES = (0, 1), (0, 1), (0, 2), (0, 2), (0, 2, 3)  # of each of the layer's inputs


class Repeat(nn.Module):
    """Stands for a `LlamaLayer` in a trace, as one node."""

    def __init__(self, layer: Any, memory_width: int) -> None:
        super().__init__()
        self._width = memory_width
        self.layer = [layer]  # in a list, lest its weights be traced
        self.example: tuple[Tensor | None, ...] = ()

    def forward(self, hidden: Tensor, *others: Any) -> Sequence[Tensor]:
        if not torch.compiler.is_exporting():
            self.example = hidden, *others
        return torch.onnx.ops.symbolic_multi_out(
            f"{_DOMAIN}::Layer",
            [each for each in (hidden, *others) if each is not None],
            dtypes=[hidden.dtype] * 2,
            shapes=[hidden.shape, (hidden.shape[0], others[-1].shape[-1], self._width)],
            version=1,
        )


def fill_in(model: ir.Model, network: nn.Module) -> None:
    """Put a copy of the first layer's graph, with its own weights, in the place of each repeat."""
    repeats = [each for each in network.modules() if isinstance(each, Repeat)]
    if not repeats:
        return
    pattern, graph = _trace(repeats[0], model.opset_imports[""]), model.graph
    stubs = [node for node in graph if node.domain == _DOMAIN]
    constants = {
        name: _add_weight(graph, f"layer.{name}", constant(value))
        for name, value in pattern.initializers.items()
    }
    for number, (stub, repeat) in enumerate(zip(stubs, repeats, strict=True)):
        own, prefix = pattern.clone(), f"layer.{number}"
        for name, value in own.initializers.items():
            value.replace_all_uses_with(constants[name])
        for value, given in zip(own.inputs, inputs_of(stub), strict=False):
            value.replace_all_uses_with(given)
        for value in own.inputs[len(stub.inputs) :]:
            weight = repeat.layer[0].get_parameter(value.name).numpy()
            if weight.ndim == 2:  # kept as its product takes it, which lower precisions look for
                [transpose] = value.consumers()
                value, weight = transpose.outputs[0], weight.T
            value.replace_all_uses_with(_add_weight(graph, f"{prefix}.{value.name}.weight", weight))
        nodes, outputs = list(own), list(own.outputs)
        own.outputs.clear()
        own.remove(nodes)
        for node in nodes:
            _rename(node, prefix)
        graph.insert_before(stub, nodes)
        ir.convenience.replace_all_uses_with(stub.outputs, outputs)
    RemoveUnusedNodesPass()(model)
    del model.opset_imports[_DOMAIN]


def _trace(repeat: Repeat, opset: int) -> ir.Graph:
    """With its weights as its last inputs, so that none is folded into another."""
    example = tuple(each if each is None else each.clone() for each in repeat.example)
    axes = [
        None if each is None else dict.fromkeys(free, torch.export.Dim.DYNAMIC)
        for each, free in zip(example, _FREE_AXES, strict=True)
    ]
    options: dict[str, Any] = {"opset_version": opset, "optimize": False, "verbose": False}
    program = torch.onnx.export(repeat.layer[0].eval(), example, dynamic_shapes=axes, **options)
    assert program is not None
    graph = program.model.graph
    for name in repeat.layer[0].state_dict():
        graph.inputs.append(weight := graph.initializers.pop(name))
        weight.const_value = None
    program.optimize()
    return program.model.graph


def _add_weight(graph: ir.Graph, name: str, array: Any) -> ir.Value:
    graph.register_initializer(value := ir.val(name, const_value=ir.tensor(array, name=name)))
    return value


def _rename(node: ir.Node, prefix: str) -> None:
    """Its free axes lose their names, which may mean other sizes outside the layer."""
    node.name = f"{prefix}.{node.name}"
    for value in node.outputs:
        value.name = f"{prefix}.{value.name}"
        if value.shape is not None:
            value.shape = ir.Shape([x if isinstance(x, int) else None for x in value.shape])
