"""A plain export on OpenVINO as a runner, so that it reads whole documents as our graphs do."""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from loadtests.models import FOLDER
from loadtests.speed.peers import Plain
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.quiet import quiet
from unabridged_export.sample import documents, read_sample
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.runtime.choice import num_cpus
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.openvino_runner import openvino
from unabridged_model.runtime.passes import Output, Pass


class PlainRunner:
    """It has no mask, and a fixed shape for full windows, which suit it best."""

    batch_tokens = 0

    def __init__(self, bundle: Bundle, is_int8: bool, threads: int | None = None) -> None:
        self._manifest = bundle.manifest
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads or num_cpus(),
            "ENABLE_HYPER_THREADING": True,
            "ENABLE_CPU_PINNING": False,
        }
        core, graph = openvino.Core(), _quantised(bundle) if is_int8 else _exported(bundle)
        models = core.read_model(graph), core.read_model(graph)
        models[1].reshape([1, bundle.manifest.window])
        self._short, self._full = (
            core.compile_model(each, "CPU", settings).create_infer_request() for each in models
        )

    def run(self, passes: Sequence[Pass]) -> list[Output]:
        return [self._run(each) for each in passes]

    def _run(self, window: Pass) -> Output:
        request = self._full if len(window.ids) == self._manifest.window else self._short
        logits = request.infer([window.ids[None]], share_inputs=True)[0]
        names = ["start_logits", "end_logits"] if self._manifest.task == "qa" else ["logits"]
        return Output(dict(zip(names, np.split(logits, len(names)), strict=True)), ())


def _exported(bundle: Bundle) -> Path:
    manifest = bundle.manifest
    graph = FOLDER / f"plain-{Path(manifest.source).name}.onnx"
    if not graph.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        ids, length = torch.full((1, 64), 100), torch.export.Dim("length", max=manifest.window)
        with quiet():
            plain = Plain(Checkpoint.load(manifest.source), Layout(manifest)).eval()
            options: Any = {"dynamic_shapes": ({1: length},), "verbose": False}
            torch.onnx.export(plain, (ids,), graph, external_data=True, **options)
    return graph


def _quantised(bundle: Bundle) -> Path:
    """By ONNX Runtime's static quantiser, on the sample that our own draft is calibrated on."""
    graph = _exported(bundle).with_suffix(".int8.onnx")
    if not graph.exists():
        from onnxruntime.quantization import QuantType, quantize_static

        inputs = (
            {"ids": text.layout.frame(tokens).ids[None]}
            for text in documents(bundle, read_sample(None))
            for tokens in text.windows
        )
        quantize_static(
            _exported(bundle),
            graph,
            SimpleNamespace(get_next=lambda: next(inputs, None)),
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            activation_type=QuantType.QUInt8,
            use_external_data_format=True,
            extra_options={"OpTypesToExcludeOutputQuantization": ["MatMul"]},
        )
    return graph
