"""Which engine, device and precision run a bundle. Engines are imported only when used."""

import ctypes
import hashlib
import logging
import os
import sys
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Literal

from unabridged_client.errors import ModelError
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Draft, Manifest, Precision
from unabridged_model.runtime.drafting import DraftingRunner, LazyRunner
from unabridged_model.runtime.passes import Runner

Engine = Literal["onnxruntime", "openvino"]
Device = Literal["auto", "cpu", "cuda"]

FP32_TOLERANCE = 1e-4
VNNI_BITS, AVX2_BITS = 8, 7  # of a draft's weights
DRAFT_RULE = 1  # Raise it whenever a task changes what it verifies.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runtime:
    """A settled choice: neither its device nor its precision is `auto`."""

    engine: Engine
    device: Device
    precision: Precision
    drafts: bool = False  # the int8 draft reads first, and `precision` verifies close calls

    def __str__(self) -> str:
        engine = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}[self.engine]
        first = ", after a draft at int8" * self.drafts
        return f"{engine} on {self.device.upper()} at {self.precision}{first}"


REFERENCE = Runtime("onnxruntime", "cpu", "fp32")
BF16 = Runtime("openvino", "cpu", "bf16")
_FASTEST_FIRST = (
    Runtime("onnxruntime", "cuda", "fp16"),
    Runtime("onnxruntime", "cuda", "fp32"),
    BF16,
    Runtime("onnxruntime", "cpu", "int8"),
    REFERENCE,
)


def available_runtimes() -> list[Runtime]:
    """Those that work on this machine, the fastest first."""
    return [runtime for runtime in _FASTEST_FIRST if not _obstacle(runtime)]


def choose_runtime(
    bundle: Bundle, precision: Precision = "auto", device: Device = "auto"
) -> Runtime:
    """`auto` is the fastest that works here and passed the bundle's fidelity check."""
    manifest = bundle.manifest
    wanted = [
        runtime
        for runtime in _FASTEST_FIRST
        if device in ("auto", runtime.device)
        and (precision == runtime.precision or (precision == "auto" and _passed(manifest, runtime)))
    ]
    if not wanted:
        own = "a GPU" if precision == "fp16" else "a CPU"
        raise ModelError(f"{precision} runs on {own}, not on {device}. Use --precision auto.")
    chosen = next((runtime for runtime in wanted if not _obstacle(runtime)), None)
    if chosen is None:
        raise ModelError(f"Cannot use {wanted[-1]}: {_obstacle(wanted[-1])}")
    if chosen.precision not in ("fp32", *manifest.precisions):
        raise ModelError(
            f"{bundle.path} has no {precision} graph. Export the model again with --precision "
            f"{precision}."
        )
    if precision != "auto":
        return chosen
    _explain(bundle, chosen, device)
    if not (manifest.draft and chosen.device == "cpu"):
        return chosen
    if objection := _objection(manifest.draft):
        log.warning("%s runs without its int8 draft, which %s.", manifest.source, objection)
    return replace(chosen, drafts=not objection)


def draft_of(bundle: Bundle, runtime: Runtime) -> Draft | None:
    return bundle.manifest.draft if runtime.drafts else None


def tolerance(bundle: Bundle, runtime: Runtime) -> float | None:
    """How far two runs' scores may lie apart, unless that was never measured."""
    if draft := draft_of(bundle, runtime):
        return draft.fidelity.tolerance
    if runtime.precision == "fp32":
        return FP32_TOLERANCE
    fidelity = bundle.manifest.precisions.get(runtime.precision)
    return fidelity.tolerance if fidelity else None


def fingerprint(bundle: Bundle, runtime: Runtime) -> str:
    """A name for everything that a result depends on, other than the request."""
    parts = [bundle.manifest.content_hash, runtime.engine, runtime.device, runtime.precision]
    if draft := draft_of(bundle, runtime):
        parts.append(f"draft {DRAFT_RULE} {draft.bits} {draft.margin}")
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]


def open_runner(
    bundle: Bundle, runtime: Runtime, threads: int | None = None, *, is_lazy: bool = False
) -> Runner:
    """With `is_lazy`, a draft and its verifier are each loaded only if they are needed."""
    if obstacle := _obstacle(runtime):  # a replica may be on other hardware than chose for it
        raise ModelError(f"Cannot use {runtime}: {obstacle}")
    threads = threads or num_cpus()
    if draft := draft_of(bundle, runtime):
        if objection := _objection(draft):
            raise ModelError(f"Cannot use the int8 draft of {bundle.path}, which {objection}.")
        first = partial(open_draft, bundle, draft.bits, threads)
        exact = partial(open_runner, bundle, replace(runtime, drafts=False), threads)
        if is_lazy:
            return DraftingRunner(LazyRunner(first), LazyRunner(exact))
        return DraftingRunner(first(), exact())
    if runtime.engine == "openvino":
        from unabridged_model.runtime.openvino_runner import OpenVinoRunner

        return OpenVinoRunner(bundle, runtime.precision, threads)
    if runtime.device == "cuda":
        from unabridged_model.runtime.device_runner import DeviceRunner

        return DeviceRunner(bundle, runtime.precision, threads, "cuda")
    from unabridged_model.runtime.onnx_runner import OnnxRunner

    return OnnxRunner(bundle, runtime.precision, threads)


def open_draft(bundle: Bundle, bits: int, threads: int) -> Runner:
    """With VNNI OpenVINO is the faster. Without it, its 8-bit products are as slow as fp32."""
    if bits == VNNI_BITS:
        from unabridged_model.runtime.openvino_runner import OpenVinoRunner

        return OpenVinoRunner(bundle, "draft", threads)
    from unabridged_model.runtime.onnx_runner import OnnxRunner

    return OnnxRunner(bundle, "draft", threads)


def _explain(bundle: Bundle, chosen: Runtime, device: Device) -> None:
    """Say why a faster precision that works here was passed over. int8 is opt-in."""
    if bundle.manifest.is_fp32_only:
        return
    for faster in _FASTEST_FIRST[: _FASTEST_FIRST.index(chosen)]:
        name, checks = faster.precision, bundle.manifest.precisions
        if name == "int8" or device not in ("auto", faster.device) or _obstacle(faster):
            continue
        cause = "the bundle has no checked graph for it. Export the model again on this machine"
        if checks.get(name):
            cause = f"it changed too many results at export. --precision {name} uses it anyway"
        source = bundle.manifest.source
        log.warning(
            "%s runs at %s. %s is faster here, but %s.", source, chosen.precision, name, cause
        )


def _passed(manifest: Manifest, runtime: Runtime) -> bool:
    fidelity = manifest.precisions.get(runtime.precision)
    return runtime.precision == "fp32" or (fidelity is not None and fidelity.has_passed)


@cache
def draft_bits() -> int:
    """The widest weights that this CPU multiplies exactly. AVX2 adds two products in 16 bits."""
    file = Path("/proc/cpuinfo")
    flags = file.read_text() if file.exists() else ""
    return VNNI_BITS if "_vnni" in flags else AVX2_BITS if "avx2" in flags else 0


def _objection(draft: Draft) -> str | None:
    if draft.bits > draft_bits():
        return "was made for another CPU's instructions. Export the model again on this machine"
    return draft.objection


def _obstacle(runtime: Runtime) -> str | None:
    """Why a runtime does not work on this machine, with the cure."""
    if runtime.device == "cuda":
        return _cuda_obstacle()
    if runtime.engine == "openvino":
        from unabridged_model.runtime.openvino_runner import has_bf16

        if not has_bf16():
            return "this CPU has no bf16 instructions. Use --precision auto."
    return None


@cache
def _cuda_obstacle() -> str | None:
    try:  # most machines have no driver, and need not load ONNX Runtime to learn it
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "there is no NVIDIA driver. Install version 580 or later, or use --device cpu."
    from unabridged_model.runtime.device_runner import cuda_obstacle

    return cuda_obstacle()


def num_cpus() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
