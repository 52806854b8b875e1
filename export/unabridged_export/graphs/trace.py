"""A checkpoint's network as an ONNX graph whose batch, length and memory axes are free."""

from typing import Any

import onnx_ir as ir
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from unabridged_export.graphs.repeats import fill_in
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.networks.xlnet import Past
from unabridged_model.runtime.batch import MEMORY, NEXT_MEMORY
from unabridged_model.training.learners import Heads, Inputs

OPSET = 23  # the first with Attention


class Graph(nn.Module):
    """A family's network, with each layer of its memory as a named input and a named output."""

    def __init__(self, network: nn.Module, num_layers: int) -> None:
        super().__init__()
        self.network, self.num_layers = network, num_layers

    def forward(self, inputs: Inputs) -> Heads:
        layers = [inputs[MEMORY.format(number)] for number in range(self.num_layers)]
        past = Past(layers, inputs["memory_mask"], inputs["keep"]) if layers else None
        heads, memory = self.network(inputs, past)
        return {**heads, **{NEXT_MEMORY.format(n): layer for n, layer in enumerate(memory)}}


def trace(network: nn.Module, manifest: Manifest) -> ir.Model:
    module = Graph(network, manifest.memory_layers).eval().requires_grad_(False)
    inputs, axes = _example(manifest)
    program = torch.onnx.export(
        module,
        (),
        kwargs={"inputs": inputs},
        input_names=list(inputs),
        output_names=list(module(inputs)),
        dynamic_shapes={"inputs": axes},
        opset_version=OPSET,
        verbose=False,
    )
    assert program is not None
    fill_in(program.model, network)
    graph = program.model.graph
    for unused in [value for value in graph.inputs if not value.uses()]:
        graph.inputs.remove(unused)
    ClearMetadataAndDocStringPass()(program.model)  # stack traces, with this machine's paths
    return program.model


def _example(manifest: Manifest) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Inputs to trace with, and their free axes. No two sizes are alike, lest they be tied."""
    batch, length = 2, min(manifest.window, 13)
    remembered, kept = min(manifest.memory, 7), 3

    def full(size: int, value: int) -> Tensor:
        return torch.full((batch, size), value)

    inputs = {
        "input_ids": full(length, max(manifest.cls_id, 0)),
        "attention_mask": full(length, 1),
        "token_type_ids": full(length, 0),
        "document_mask": full(length, 1),
    }
    axes = {name: {0: "batch", 1: "length"} for name in inputs}
    if manifest.head == "language":
        inputs |= {"asked_places": full(5, 0), "asked_ids": full(5, 0)}
        axes |= {name: {0: "batch", 1: "asked"} for name in ("asked_places", "asked_ids")}
    if manifest.memory:
        inputs |= {"keep": full(kept, 0), "memory_mask": full(remembered, 1)}
        for number in range(manifest.memory_layers):
            inputs[MEMORY.format(number)] = torch.zeros(batch, remembered, manifest.memory_width)
        axes = {name: {0: "batch", 1: "memory"} for name in inputs} | axes
        axes["keep"] = {0: "batch", 1: "kept"}
    return inputs, {name: axes[name] for name in inputs}
