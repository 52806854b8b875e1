"""The runner for a GPU. Memory stays on the device from one window to the next."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from unabridged_client.errors import ModelError
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Precision
from unabridged_model.runtime.batch import MEMORY, NEXT_MEMORY, stack, unstack
from unabridged_model.runtime.onnx_runner import onnxruntime, open_session
from unabridged_model.runtime.passes import Memory, Output, Pass

BATCH_TOKENS = 8192

_PROVIDERS = {
    "cuda": ("CUDAExecutionProvider", {"use_tf32": "0"}),  # TF32 would miss fp32's tolerance
    "cpu": ("CPUExecutionProvider", {}),
}


class DeviceMemory:
    """One layer's memory, [1, tokens, width] on the device. Storing it copies it to the host."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __len__(self) -> int:
        return int(self.value.shape()[1])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.value.numpy()[0], dtype)


class DeviceRunner:
    """Windows with memory run one at a time: a batch of memories would be stacked on the host."""

    def __init__(
        self, bundle: Bundle, precision: Precision, threads: int, device: Literal["cuda", "cpu"]
    ) -> None:
        provider = _PROVIDERS[device]
        self._session = open_session(bundle.graph(precision), threads, [provider])
        if provider[0] not in self._session.get_providers():  # it would fall back in silence
            raise ModelError(f"ONNX Runtime cannot use {device}. Use --device cpu.")
        self._device = device
        self.is_broken = False
        self._dtype = np.float16 if precision == "fp16" else np.float32
        self._manifest = bundle.manifest
        self._without_layers = bundle.manifest.model_copy(update={"memory_layers": 0})
        self._inputs = {each.name for each in self._session.get_inputs()}
        self._kept = [NEXT_MEMORY.format(n) for n in range(bundle.manifest.memory_layers)]
        self._heads = [x.name for x in self._session.get_outputs() if x.name not in self._kept]
        self.batch_tokens = 0 if bundle.manifest.memory else BATCH_TOKENS

    def run(self, passes: Sequence[Pass]) -> list[Output]:
        try:
            return [self._run([each])[0] for each in passes] if self._kept else self._run(passes)
        except Exception:
            # After most CUDA faults every later call in the process fails, but not after all.
            self.is_broken = not _runs_a_kernel(_PROVIDERS[self._device])
            raise

    def _run(self, passes: Sequence[Pass]) -> list[Output]:
        binding, inputs = self._session.io_binding(), stack(passes, self._without_layers)
        for name in self._inputs & inputs.keys():
            binding.bind_cpu_input(name, inputs[name])
        empty = np.empty((0, self._manifest.memory_width), self._dtype)
        for number, layer in enumerate(passes[0].memory or [empty] * len(self._kept)):
            if isinstance(layer, DeviceMemory):
                binding.bind_ortvalue_input(MEMORY.format(number), layer.value)
            else:
                binding.bind_cpu_input(MEMORY.format(number), layer[None])
        for name in [*self._heads, *self._kept]:
            binding.bind_output(name, self._device if name in self._kept else "cpu")
        self._session.run_with_iobinding(binding)

        values = binding.get_outputs()
        heads = {name: values[number].numpy() for number, name in enumerate(self._heads)}
        outputs = unstack(heads, passes, self._without_layers)
        if not len(passes[0].keep):
            return outputs
        memory = tuple(DeviceMemory(value) for value in values[len(self._heads) :])
        return [replace(outputs[0], memory=cast("Memory", memory))]


def cuda_obstacle() -> str | None:
    """ONNX Runtime lists CUDA whether or not it works, so this tries it."""
    name, _ = provider = _PROVIDERS["cuda"]
    if name not in onnxruntime.get_available_providers():
        return "this build of ONNX Runtime has no CUDA. Install onnxruntime-gpu in its place."
    onnxruntime.preload_dlls()
    if _runs_a_kernel(provider):
        return None
    return (
        "CUDA does not start, or cannot run on this card. It needs driver 580 or later, CUDA and "
        "cuDNN. Install those, or use --device cpu."
    )


def _runs_a_kernel(provider: tuple[str, dict[str, str]]) -> bool:
    """A session starts even on a card that none of the wheel's kernels was built for."""
    from onnxruntime.datasets import get_example

    try:
        session = open_session(get_example("sigmoid.onnx"), 1, [provider])
        [given] = session.get_inputs()
        [halves] = session.run(None, {given.name: np.zeros(given.shape, np.float32)})
    except Exception:  # its errors have no common class
        return False
    return provider[0] in session.get_providers() and np.allclose(halves, 0.5)
