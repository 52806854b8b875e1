"""The runner on OpenVINO, which has the bf16 kernels for CPUs."""

import importlib
import sys
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from unabridged_client.errors import ModelError
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Graph
from unabridged_model.runtime.batch import stack, unstack
from unabridged_model.runtime.compiled import compiled_folder
from unabridged_model.runtime.passes import Output, Pass

_CONVERTER = "openvino.tools.ovc"
_BITS = np.uint16  # NumPy has no bf16


def _import_openvino() -> Any:
    """Without its model converter, which starts telemetry as it is imported."""
    if "openvino" in sys.modules:
        return sys.modules["openvino"]
    sys.modules[_CONVERTER] = None  # type: ignore[assignment]
    try:
        return importlib.import_module("openvino")
    finally:
        del sys.modules[_CONVERTER]


openvino = _import_openvino()


@cache
def has_bf16() -> bool:
    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class OpenVinoRunner:
    """It has one request, whose buffers it reuses, so threads take turns."""

    batch_tokens = 0

    def __init__(self, bundle: Bundle, precision: Graph, threads: int) -> None:
        self._manifest = bundle.manifest
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if has_bf16() else "f32",
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_HYPER_THREADING": True,  # `threads` is the replica's share, as the OS counts it
            "ENABLE_CPU_PINNING": False,  # else every replica takes the same first cores
        }
        graph, core = bundle.graph(precision), openvino.Core()
        try:
            with compiled_folder(bundle) as folder:
                model = core.compile_model(
                    graph, "CPU", settings | {"CACHE_DIR": str(folder or "")}
                )
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[-1]
            raise ModelError(f"Cannot load {graph}: {cause}. Export the model again.") from error
        self._request = model.create_infer_request()
        self._lock = threading.Lock()
        self._inputs = {port.any_name: port.element_type for port in model.inputs}
        self._outputs = [port.any_name for port in model.outputs]

    def run(self, passes: Sequence[Pass]) -> list[Output]:
        inputs = stack(passes, self._manifest, _BITS)
        with self._lock:
            for name, kind in self._inputs.items():
                array = np.require(inputs[name], requirements=["C", "W"])
                tensor = openvino.Tensor(kind, array.shape)
                if array.size:
                    tensor = openvino.Tensor(array, openvino.Shape(array.shape), kind)
                self._request.set_tensor(name, tensor)
            self._request.infer(share_outputs=True)
            outputs = {name: _copy(self._request.get_tensor(name)) for name in self._outputs}
        return unstack(outputs, passes, self._manifest)


def _copy(tensor: Any) -> Any:
    return (
        tensor.data.view(_BITS) if tensor.element_type == openvino.Type.bf16 else tensor.data
    ).copy()
