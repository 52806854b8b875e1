"""Which engine, device and precision run a bundle. Engines are imported only when used."""

import hashlib
from dataclasses import dataclass
from typing import Literal

from unabridged_model.errors import ModelError
from unabridged_model.reading.bundle import Bundle
from unabridged_model.reading.manifest import Precision as Precision
from unabridged_model.reading.passes import Runner

Engine = Literal["onnxruntime", "openvino"]
Device = Literal["auto", "cpu", "cuda"]


@dataclass(frozen=True)
class Runtime:
    """A settled choice: neither its device nor its precision is `auto`."""

    engine: Engine
    device: Device
    precision: Precision

    def __str__(self) -> str:
        engine = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}[self.engine]
        return f"{engine} on {self.device.upper()} at {self.precision}"


REFERENCE = Runtime("onnxruntime", "cpu", "fp32")


def choose_runtime(
    bundle: Bundle, precision: Precision = "auto", device: Device = "auto"
) -> Runtime:
    if precision not in ("auto", "fp32") or device == "cuda":
        raise ModelError("Only fp32 on a CPU is available.")
    return REFERENCE


def fingerprint(bundle: Bundle, runtime: Runtime) -> str:
    """A name for everything that a result depends on, other than the request."""
    parts = (bundle.manifest.content_hash, runtime.engine, runtime.device, runtime.precision)
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]


def open_runner(bundle: Bundle, runtime: Runtime, threads: int | None = None) -> Runner:
    from unabridged_model.reading.onnx_runner import OnnxRunner

    return OnnxRunner(bundle, runtime.precision, threads or 0)
