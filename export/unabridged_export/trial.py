"""A bundle on the device at hand, beside fp32 on the CPU: whether they agree, and how fast."""

import time
from dataclasses import dataclass
from pathlib import Path

from unabridged_export.fidelity import Alternatives, compare, verdicts
from unabridged_export.sample import documents, read, read_sample
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Fidelity
from unabridged_model.runtime.choice import REFERENCE, Runtime, open_runner


@dataclass(frozen=True)
class Trial:
    fidelity: Fidelity
    seconds: float  # for one full window
    reference_seconds: float


def try_runtime(bundle: Bundle, runtime: Runtime, sample: Path | None = None) -> Trial:
    texts = documents(bundle, read_sample(sample))

    def run(chosen: Runtime) -> tuple[list[Alternatives], float]:
        runner = open_runner(bundle, chosen)
        outputs = list(read(runner, texts))  # which also warms it up
        started = time.perf_counter()
        count = len(list(read(runner, texts[:1])))
        seconds = (time.perf_counter() - started) / count
        return verdicts(bundle.manifest, outputs), seconds

    (tried, seconds), (exact, reference_seconds) = run(runtime), run(REFERENCE)
    return Trial(compare(bundle.manifest, exact, tried), seconds, reference_seconds)
