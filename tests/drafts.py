"""A stand-in for the int8 draft, whose errors are of a known size on any CPU."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from unabridged_model.runtime.drafting import DraftingRunner


@dataclass
class Noisy:
    """Each logit is off by up to `error`, and by the same for the same window."""

    runner: object
    error: float
    batch_tokens: int = 0

    def run(self, passes):
        return [self._spoil(*pair) for pair in zip(passes, self.runner.run(passes), strict=True)]

    def _spoil(self, window, output):
        random = np.random.default_rng(zlib.crc32(window.ids.tobytes()))
        heads = {
            name: (x + random.uniform(-self.error, self.error, x.shape)).astype(np.float32)
            for name, x in output.heads.items()
        }
        return replace(output, heads=heads, memory=tuple(0.9 * x for x in output.memory))


def with_noisy_draft(runner, error):
    return DraftingRunner(Noisy(runner, error), runner)
