"""Other ways to run a checkpoint. Each gets fixed shapes and every core, which suit it best."""

import contextlib
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx_ir as ir
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from unabridged_export.checkpoint import Checkpoint
from unabridged_model.runtime.choice import num_cpus
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.onnx_runner import onnxruntime
from unabridged_model.runtime.openvino_runner import has_bf16, openvino
from unabridged_model.runtime.passes import Pass

Arrays = list[NDArray[Any]]
Peer = Callable[[Arrays], Arrays]  # ids, segments and memory -> logits and the next memory

TRANSFORMERS = "transformers, fp32"
PEAK_OPERATIONS = 2 * 4096 * 768 * 3072


class Plain(nn.Module):
    """The transformers model on one full window, which needs no mask."""

    def __init__(self, checkpoint: Checkpoint, layout: Layout) -> None:
        super().__init__()
        self.model: Any = checkpoint.model
        self.is_xlnet = layout.manifest.architecture == "xlnet"
        if self.is_xlnet:
            body: Any = self.model.transformer
            body.mem_len, body.reuse_len = layout.manifest.memory, layout.step

    def forward(self, ids: Tensor, *rest: Tensor) -> list[Tensor]:
        more = {"token_type_ids": rest[0], "mems": rest[1:], "use_mems": True} if rest else {}
        outputs = self.model(ids, **more)
        logits = torch.cat([each[0] for name, each in outputs.items() if name.endswith("logits")])
        return [logits, *(outputs.mems if self.is_xlnet else ())]

    def inputs(self, window: Pass, memory: Arrays) -> Arrays:
        return [window.ids[None], *([window.segments[None], *memory] if self.is_xlnet else [])]


def peers(plain: Plain, example: Arrays, graph: Path) -> dict[str, Peer]:
    """The plain export is made once, and kept at `graph`."""
    if not graph.exists():
        graph.parent.mkdir(parents=True, exist_ok=True)
        arguments = tuple(map(torch.from_numpy, example))
        torch.onnx.export(plain.eval(), arguments, graph, external_data=True, verbose=False)
    found = {TRANSFORMERS: _transformers(plain, contextlib.nullcontext)}
    if has_bf16():  # without the instructions it is emulated, and many times slower
        found["transformers, bf16 autocast"] = _transformers(plain, lambda: torch.autocast("cpu"))
    return found | {
        "plain export, ONNX Runtime": on_onnxruntime(graph),
        f"plain export, OpenVINO {'bf16' if has_bf16() else 'fp32'}": on_openvino(graph),
    }


def _transformers(plain: Plain, context: Callable[[], Any]) -> Peer:
    def run(inputs: Arrays) -> Arrays:
        with torch.inference_mode(), context():
            return [each.float().numpy() for each in plain(*map(torch.from_numpy, inputs))]

    return run


def on_onnxruntime(graph: Path) -> Peer:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = num_cpus()
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    return lambda inputs: list(session.run(None, dict(zip(names, inputs, strict=True))))


def on_openvino(graph: Path) -> Peer:
    settings = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_HYPER_THREADING": True}
    request = openvino.Core().compile_model(str(graph), "CPU", settings).create_infer_request()
    return lambda inputs: list(request.infer(inputs, share_inputs=True).values())


def peaks(is_bf16: bool) -> dict[str, Callable[[], object]]:
    """One product of `PEAK_OPERATIONS`, shaped like a feed-forward layer's, by each library."""
    states, weights = torch.randn(4096, 768), torch.randn(768, 3072)
    given, result = (ir.val(name, ir.DataType.FLOAT, ir.Shape([4096, None])) for name in "xy")
    table = ir.val("w", const_value=ir.tensor(weights.numpy()))
    nodes = [ir.node("MatMul", [given, table], outputs=[result])]
    graph = ir.Graph(
        [given], [result], nodes=nodes, initializers=[table], opset_imports={"": 21}, name="peak"
    )
    with tempfile.TemporaryDirectory() as folder:
        ir.save(ir.Model(graph, ir_version=10), file := Path(folder, "peak.onnx"))
        engine = (on_openvino if is_bf16 else on_onnxruntime)(file)
    dtype, inputs = torch.bfloat16 if is_bf16 else torch.float32, [states.numpy()]
    states, weights = states.to(dtype), weights.to(dtype)
    return {"peak by torch": lambda: states @ weights, "peak by engine": lambda: engine(inputs)}


def operations(checkpoint: Checkpoint, layout: Layout) -> float:
    """In the products that one window needs. A classifier's last layer needs only keys, values."""
    config, manifest = checkpoint.model.config, layout.manifest
    width, keys = config.hidden_size, manifest.window + manifest.memory
    attention = (
        (3 if manifest.architecture == "xlnet" else 2) * keys * width
    )  # content, distance, values
    layer = 12 * width**2 + attention
    saved = layer - 2 * width**2 if manifest.task == "classify" else 0
    return float(2 * manifest.window * (config.num_hidden_layers * layer - saved))
