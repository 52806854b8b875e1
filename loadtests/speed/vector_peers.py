"""sentence-transformers on each of its back ends.

Its ONNX and OpenVINO back ends need optimum, which needs an older transformers than ours. So here
the library tokenises, batches and pools as usual, around a plain export of its encoder.
"""

from pathlib import Path
from typing import Any

import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn

from loadtests.speed.peers import Peer, on_onnxruntime, on_openvino
from unabridged_model.runtime.openvino_runner import has_bf16

TORCH = "torch, fp32"
_OPSET = 18  # as optimum exports


class PlainEncoder(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self.model(input_ids=ids, attention_mask=mask).last_hidden_state
        return states


def back_ends(folder: Path, graph: Path) -> dict[str, Any]:
    """The plain export is made once, and kept at `graph`."""
    found = {TORCH: _load(folder, torch.float32)}
    if has_bf16():  # without the instructions it is emulated, and many times slower
        found["torch, bf16"] = _load(folder, torch.bfloat16)
    if not graph.exists():
        graph.parent.mkdir(parents=True, exist_ok=True)
        encoder = _load(folder, torch.float32)[0].model
        encoder.set_attn_implementation("eager")  # which the engines can fuse
        example = tuple(torch.ones(2, 13, dtype=torch.int64) for _ in range(2))
        torch.onnx.export(
            PlainEncoder(encoder).eval(),
            example,
            graph,
            dynamic_shapes=[{0: "batch", 1: "length"}] * 2,
            opset_version=_OPSET,
            verbose=False,
        )
    return found | {
        "ONNX Runtime, fp32": _around(folder, on_onnxruntime(graph)),
        f"OpenVINO, {'bf16' if has_bf16() else 'fp32'}": _around(folder, on_openvino(graph)),
    }


def _load(folder: Path, dtype: torch.dtype) -> Any:
    return SentenceTransformer(str(folder), device="cpu", model_kwargs={"dtype": dtype})


def _around(folder: Path, engine: Peer) -> Any:
    def forward(input_ids: Tensor, attention_mask: Tensor, **_: Any) -> dict[str, Tensor]:
        [states] = engine([input_ids.numpy(), attention_mask.numpy()])
        return {"last_hidden_state": torch.from_numpy(states)}

    library = _load(folder, torch.float32)
    library[0].model.forward = forward
    return library
