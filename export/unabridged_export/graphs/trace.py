"""A checkpoint's network as an ONNX graph whose batch, length and memory axes are free."""

from collections.abc import Mapping
from typing import Any, cast

import onnx_ir as ir
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn
from transformers import XLNetConfig

from unabridged_export.checkpoint import Checkpoint
from unabridged_export.graphs.modernbert import ModernBertGraph
from unabridged_export.graphs.xlnet_attention import Placeholder
from unabridged_model.errors import ModelError
from unabridged_model.networks.relative_attention import take_rows
from unabridged_model.networks.xlnet import Past
from unabridged_model.networks.xlnet_checkpoint import load_head, load_xlnet
from unabridged_model.reading.batch import MEMORY, NEXT_MEMORY
from unabridged_model.reading.manifest import Manifest

OPSET = 23  # the first with Attention

Tensors = Mapping[str, Tensor]


class XLNetGraph(nn.Module):
    def __init__(self, checkpoint: Checkpoint, manifest: Manifest) -> None:
        super().__init__()
        config, weights = cast(XLNetConfig, checkpoint.model.config), checkpoint.model.state_dict()
        self.network = load_xlnet(config, weights, manifest.window, manifest.memory)
        self.network.freeze()
        self.head = load_head(config, weights, manifest.head)
        self.num_layers = manifest.memory_layers
        layers = list(self.network)
        if self.head.wanted(torch.ones(1, 1, dtype=torch.int64)) is not None:
            layers.pop()  # with one query, the core needs no special form
        for layer in layers:
            layer.attention.core = Placeholder(layer.attention.core.scale, self.network.reach)

    def forward(self, inputs: Tensors) -> Tensors:
        past = None
        if self.num_layers:
            layers = [inputs[MEMORY.format(number)] for number in range(self.num_layers)]
            past = Past(layers, inputs["memory_mask"], inputs["keep"])
        mask = inputs["attention_mask"]
        hidden, memory = self.network(
            inputs["input_ids"], mask, inputs["token_type_ids"], past, self.head.wanted(mask)
        )
        heads: dict[str, Tensor] = self.head(hidden, mask, inputs["document_mask"])
        return heads | {NEXT_MEMORY.format(number): layer for number, layer in enumerate(memory)}


class EncoderGraph(nn.Module):
    """Any other encoder, as transformers runs it."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.model = checkpoint.model
        self.names = ["input_ids", "attention_mask"]
        self.names += ["token_type_ids"] if checkpoint.takes_segments else []

    def forward(self, inputs: Tensors) -> Tensors:
        outputs = self.model(**{name: inputs[name] for name in self.names}, return_dict=True)
        return {name: output for name, output in outputs.items() if name.endswith("logits")}


class BartClassifierGraph(nn.Module):
    """It finds a window's last token by the mask. Transformers' search for it cannot be traced."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.model: Any = checkpoint.model

    def forward(self, inputs: Tensors) -> Tensors:
        ids, mask = inputs["input_ids"], inputs["attention_mask"]
        start = torch.full_like(ids[:, :1], self.model.config.decoder_start_token_id)
        shifted = torch.cat([start, ids[:, :-1]], 1)
        hidden = self.model.model(ids, mask, shifted, use_cache=False).last_hidden_state
        last = take_rows(hidden, mask.sum(1, keepdim=True) - 1)
        return {"logits": self.model.classification_head(last[:, 0])}


def _module(checkpoint: Checkpoint, manifest: Manifest) -> nn.Module:
    if manifest.architecture == "xlnet":
        return XLNetGraph(checkpoint, manifest)
    if manifest.architecture == "modernbert":
        return ModernBertGraph(checkpoint, manifest)
    if manifest.architecture == "bart" and manifest.task == "classify":
        return BartClassifierGraph(checkpoint)
    return EncoderGraph(checkpoint)


def trace(checkpoint: Checkpoint, manifest: Manifest) -> ir.Model:
    module = _module(checkpoint, manifest).eval().requires_grad_(False)
    inputs, axes = _example(manifest)
    try:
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
    except torch.onnx.OnnxExporterError as error:
        raise ModelError(
            f"PyTorch cannot export this {manifest.architecture} model: "
            f"{str(error.__cause__ or error).strip().splitlines()[0]}"
        ) from error
    assert program is not None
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
        "input_ids": full(length, manifest.cls_id),
        "attention_mask": full(length, 1),
        "token_type_ids": full(length, 0),
        "document_mask": full(length, 1),
    }
    axes = {name: {0: "batch", 1: "length"} for name in inputs}
    if manifest.memory:
        inputs |= {"keep": full(kept, 0), "memory_mask": full(remembered, 1)}
        for number in range(manifest.memory_layers):
            inputs[MEMORY.format(number)] = torch.zeros(batch, remembered, manifest.memory_width)
        axes = {name: {0: "batch", 1: "memory"} for name in inputs} | axes
        axes["keep"] = {0: "batch", 1: "kept"}
    return inputs, {name: axes[name] for name in inputs}
