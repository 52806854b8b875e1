"""A checkpoint's network as an ONNX graph whose batch, length and memory axes are free."""

from collections.abc import Mapping
from typing import Any

import onnx_ir as ir
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from unabridged_export.checkpoint import Checkpoint
from unabridged_export.graphs.modernbert import ModernBertGraph
from unabridged_export.graphs.xlnet import XLNetGraph
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.errors import ModelError
from unabridged_model.networks.heads import logits_of
from unabridged_model.networks.relative_attention import take_rows
from unabridged_model.runtime.batch import MEMORY

OPSET = 23  # the first with Attention

Tensors = Mapping[str, Tensor]


class EncoderGraph(nn.Module):
    """Any other encoder, as transformers runs it."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.model = checkpoint.model
        self.names = ["input_ids", "attention_mask"]
        self.names += ["token_type_ids"] if checkpoint.takes_segments else []

    def forward(self, inputs: Tensors) -> Tensors:
        outputs = self.model(**{name: inputs[name] for name in self.names}, return_dict=True)
        return logits_of(outputs)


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
