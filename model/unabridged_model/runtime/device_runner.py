"""The runner for a GPU. Memory stays on the device from one window to the next."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from unabridged_client.errors import ModelError
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Precision
from unabridged_model.runtime.batch import MEMORY, NEXT_MEMORY, stack, unstack
from unabridged_model.runtime.device_rows import MAX_ROWS, DeviceRows
from unabridged_model.runtime.onnx_runner import onnxruntime, open_session
from unabridged_model.runtime.passes import Memory, Output, Pass, memory_length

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
    """Windows whose memories are equally long, as all full ones are, share a batch."""

    batch_tokens = BATCH_TOKENS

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
        self._rows = DeviceRows(self._dtype, device, provider)

    def run(self, passes: Sequence[Pass]) -> list[Output]:
        alike: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        for number, each in enumerate(passes):
            alike[memory_length(each.memory), len(each.keep)].append(number)
        outputs: dict[int, Output] = {}
        try:
            for lengths, numbers in alike.items():
                size = MAX_ROWS if any(lengths) else len(numbers)
                for batch in (numbers[at : at + size] for at in range(0, len(numbers), size)):
                    outputs.update(zip(batch, self._run([passes[n] for n in batch]), strict=True))
        except Exception:
            # After most CUDA faults every later call in the process fails, but not after all.
            self.is_broken = not _runs_a_kernel(_PROVIDERS[self._device])
            raise
        return [outputs[number] for number in range(len(passes))]

    def _run(self, passes: Sequence[Pass]) -> list[Output]:
        binding, inputs = self._session.io_binding(), stack(passes, self._without_layers)
        for name in self._inputs & inputs.keys():
            binding.bind_cpu_input(name, inputs[name])
        empty = np.empty((len(passes), 0, self._manifest.memory_width), self._dtype)
        memories = [
            self._joined([each.memory[number] for each in passes])
            if passes[0].memory
            else _value(empty)
            for number in range(len(self._kept))
        ]
        for number, value in enumerate(memories):
            binding.bind_ortvalue_input(MEMORY.format(number), value)
        for name in [*self._heads, *self._kept]:
            binding.bind_output(name, self._device if name in self._kept else "cpu")
        self._session.run_with_iobinding(binding)

        values = binding.get_outputs()
        heads = {name: values[number].numpy() for number, name in enumerate(self._heads)}
        outputs = unstack(heads, passes, self._without_layers)
        if not len(passes[0].keep):
            return outputs
        layers = [self._rows.part(x) if passes[1:] else [x] for x in values[len(self._heads) :]]
        return [
            replace(output, memory=cast("Memory", tuple(map(DeviceMemory, own))))
            for output, *own in zip(outputs, *layers, strict=True)
        ]

    def _joined(self, layers: Sequence[Any]) -> Any:
        """One layer of each pass's memory, which is on the host if it comes from the store."""
        rows = [x.value if isinstance(x, DeviceMemory) else _value(x[None]) for x in layers]
        return self._rows.join(rows) if rows[1:] else rows[0]


def _value(array: NDArray[Any]) -> Any:
    return onnxruntime.OrtValue.ortvalue_from_numpy(np.ascontiguousarray(array))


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
