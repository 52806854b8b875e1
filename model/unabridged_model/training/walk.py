"""Several examples read side by side, a window at a time, with memory that gradients pass through.

Activations are held for one slice of windows and memory is detached between slices, so what
training needs does not grow with a document's length.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from unabridged_client.errors import InputError
from unabridged_model.networks.xlnet import Past
from unabridged_model.runtime.batch import stack
from unabridged_model.runtime.passes import Pass, blank_memory
from unabridged_model.text.windows import Window
from unabridged_model.training.examples import Example
from unabridged_model.training.learners import Inputs
from unabridged_model.training.recipe import Resources

T = TypeVar("T")


@dataclass(frozen=True)
class Batch:
    """The next window of each example that has one. Rows keep their places; the last end first."""

    examples: Sequence[Example]
    windows: Sequence[Window]
    passes: Sequence[Pass]
    inputs: Inputs


Forward = Callable[[Batch, Past | None], tuple[T, Sequence[Tensor]]]


@dataclass(frozen=True)
class Walk:
    device: torch.device
    dtype: torch.dtype
    slice_tokens: int

    @classmethod
    def on(cls, resources: Resources) -> "Walk":
        if resources.device == "cuda" and not torch.cuda.is_available():
            raise InputError("PyTorch finds no CUDA device. Use --device cpu.")
        is_cuda = resources.device != "cpu" and torch.cuda.is_available()
        is_bf16 = _has_bf16(is_cuda) if resources.bf16 is None else resources.bf16
        dtype = torch.bfloat16 if is_bf16 else torch.float32
        return cls(torch.device("cuda" if is_cuda else "cpu"), dtype, resources.slice_tokens)

    def groups(self, examples: Sequence[Example]) -> Iterator[list[Example]]:
        """As many examples as fit one slice, longest first. One that fits none goes alone."""
        group: list[Example] = []
        for example in sorted(examples, key=lambda e: (-e.num_windows, -e.num_tokens)):
            window = example.layout.manifest.window
            if group and (len(group) + 1) * group[0].num_windows * window > self.slice_tokens:
                yield group
                group = []
            group.append(example)
        if group:
            yield group

    def fits(self, group: Sequence[Example]) -> bool:
        return group[0].num_windows <= self._slice_windows(group)

    def slices(
        self, group: Sequence[Example], forward: Forward[T]
    ) -> Iterator[list[tuple[Batch, T]]]:
        """What `forward` makes of each batch. Run backward on a slice before taking the next."""
        batches = self._batches(group)
        manifest, length = group[0].layout.manifest, self._slice_windows(group)
        empty = torch.empty(len(group), 0, manifest.memory_width, dtype=self.dtype)
        memory: Sequence[Tensor] = [empty.to(self.device)] * manifest.memory_layers
        for first in range(0, group[0].num_windows, length):
            results = []
            with torch.autocast(
                self.device.type, enabled=self.dtype == torch.bfloat16, dtype=torch.bfloat16
            ):
                for _ in range(min(length, group[0].num_windows - first)):
                    batch = next(batches)
                    result, memory = forward(batch, _past(batch, memory))
                    results.append((batch, result))
            memory = [layer.detach() for layer in memory]
            yield results

    def over(
        self, examples: Sequence[Example], forward: Forward[T]
    ) -> Iterator[list[tuple[Batch, T]]]:
        """The slices of every group."""
        for group in self.groups(examples):
            yield from self.slices(group, forward)

    def _slice_windows(self, group: Sequence[Example]) -> int:
        return max(1, self.slice_tokens // (len(group) * group[0].layout.manifest.window))

    def _batches(self, group: Sequence[Example]) -> Iterator[Batch]:
        # Memory stays in torch, so the serving code is told only how long it is.
        manifest = group[0].layout.manifest.model_copy(update={"memory_layers": 0})
        streams = [example.windows() for example in group]
        lengths = [0] * len(group)
        while windows := [window for each in streams if (window := next(each, None))]:
            passes = [
                example.layout.frame(window.ids, blank_memory(length))
                for example, window, length in zip(group, windows, lengths, strict=False)
            ]
            lengths = [len(each.keep) for each in passes]
            arrays = dict(stack(passes, manifest))
            if "keep" in arrays:  # padded on the left, so that the next pass can take it as it is
                rows = zip(arrays["keep"], lengths, strict=True)
                arrays["keep"] = np.stack([np.roll(row, -length) for row, length in rows])
            inputs = {name: torch.tensor(each, device=self.device) for name, each in arrays.items()}
            yield Batch(group[: len(windows)], windows, passes, inputs)


def _past(batch: Batch, memory: Sequence[Tensor]) -> Past | None:
    if not memory:
        return None
    mask = batch.inputs["memory_mask"]
    layers = [layer[: len(mask), layer.shape[1] - mask.shape[1] :] for layer in memory]
    return Past(layers, mask, batch.inputs["keep"])


def _has_bf16(is_cuda: bool) -> bool:
    if is_cuda:
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))
