"""The runner on ONNX Runtime: the reference."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unabridged_client.errors import ModelError
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Graph
from unabridged_model.runtime.batch import stack, unstack
from unabridged_model.runtime.passes import Output, Pass

# Its Linux builds upload usage events unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime as onnxruntime

onnxruntime.disable_telemetry_events()


def open_session(
    graph: Path | bytes, threads: int, providers: Sequence[Any], is_wide: bool = False
) -> Any:
    """`is_wide` takes slower products, in which weights of all 8 bits cannot overflow on AVX2."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures are raised; they need not be printed too
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if is_wide:
        options.add_session_config_entry("session.x64quantprecision", "1")
    try:
        return onnxruntime.InferenceSession(graph, options, providers, enable_fallback=0)
    except Exception as error:  # its errors have no common class
        raise ModelError(f"Cannot load {graph!s:.500}: {error}. Export the model again.") from error


class OnnxRunner:
    batch_tokens = 0

    def __init__(self, bundle: Bundle, precision: Graph, threads: int) -> None:
        self._manifest = bundle.manifest
        graph, providers = bundle.graph(precision), ["CPUExecutionProvider"]
        self._session = open_session(graph, threads, providers, is_wide=precision == "int8")
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._outputs = [each.name for each in self._session.get_outputs()]

    def run(self, passes: Sequence[Pass]) -> list[Output]:
        inputs = stack(passes, self._manifest)
        outputs = self._session.run(self._outputs, {name: inputs[name] for name in self._inputs})
        return unstack(dict(zip(self._outputs, outputs, strict=True)), passes, self._manifest)
