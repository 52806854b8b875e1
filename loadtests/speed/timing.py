"""Timing rivals in turn, so that a change in the machine's speed meets them all."""

import platform
import re
import time
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median

from unabridged_model.runtime.choice import num_cpus

_REST = 0.25  # seconds, in which the last rival's threads stop spinning
_PACKAGES = ("torch", "transformers", "openvino", "ray")


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def take_turns(rivals: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, list[float]]:
    """Each rival's seconds in each round. Every other round goes in reverse order."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for number in range(rounds):
        for name in list(rivals)[:: -1 if number % 2 else 1]:
            time.sleep(_REST)
            times[name].append(seconds(rivals[name]))
    return times


def ratio(these: Sequence[float], those: Sequence[float]) -> str:
    """The median of the rounds' ratios, and their range."""
    ratios = [one / other for one, other in zip(these, those, strict=True)]
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def machine() -> str:
    from unabridged_model.runtime.onnx_runner import onnxruntime

    file = Path("/proc/cpuinfo")
    info = file.read_text() if file.exists() else ""
    name = next(iter(re.findall(r"model name\s*: (.*)", info)), platform.machine())
    flags = sorted(set(re.findall(r"\b(avx2|avx512f|avx512_vnni|avx512_bf16|amx_bf16)\b", info)))
    versions = ", ".join(f"{each} {version(each)}" for each in _PACKAGES)
    return (
        f"{name}, {num_cpus()} CPUs ({', '.join(flags)}). "
        f"onnxruntime {onnxruntime.__version__}, {versions}."
    )
