"""The ways of reading that `--compare` sets side by side."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from pathlib import Path

from unabridged.engine.plan import Plan
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Manifest, Pooling
from unabridged_model.reading.reading import AnyReading, Reading
from unabridged_model.reading.task import AnyTask
from unabridged_model.reading.window_reader import WindowReader, finish
from unabridged_model.runtime.passes import Output, Pass, Runner
from unabridged_model.text.source import PlainText

WINDOWS = 64, 128, 256, 512, 1024, 2048


@dataclass(frozen=True)
class Way:
    name: str
    has_memory: bool = False
    is_truncated: bool = False
    max_windows: int | None = None
    pooling: Pooling | None = None
    window: int | None = None  # with the same share of overlap

    def best(self, count: int) -> "Way":
        return Way(f"max_windows {count}", self.has_memory, max_windows=count)

    def in_other_windows(self, manifest: Manifest) -> list["Way"]:
        """Those that the bundle's graph can read. A question needs room in its window."""
        sizes = (x for x in WINDOWS if x <= max(manifest.widest, manifest.window))
        fewest = 256 if manifest.task == "qa" else 0
        return [
            Way(f"windows of {size}", self.has_memory, window=size)
            for size in sizes
            if fewest <= size != manifest.window
        ]


@dataclass
class SharedPasses:
    """A runner that forgets memory, so that a window need run only once, whichever way asks."""

    runner: Runner
    batch_tokens: int = 0
    seconds_saved: float = 0
    _known: dict[tuple[bytes, bool], tuple[Output, float]] = field(default_factory=dict)

    def run(self, passes: Sequence[Pass]) -> list[Output]:
        return [self._run(item) for item in passes]

    def _run(self, item: Pass) -> Output:
        if (key := (item.ids.tobytes(), item.is_draft)) in self._known:
            self.seconds_saved += self._known[key][1]
        else:
            started = time.perf_counter()
            [output] = self.runner.run([item])
            self._known[key] = replace(output, memory=()), time.perf_counter() - started
        return self._known[key][0]


def read(way: Way, plan: Plan, text: str, shared: SharedPasses) -> tuple[list[AnyReading], float]:
    """The readings, and the seconds that they would have taken with no pass shared."""
    bundle, manifest = plan.model.bundle, plan.model.manifest
    # A decoder that counts on its memory is heard only at the end of each stretch.
    memory = 0 if manifest.is_causal and not way.has_memory else manifest.memory
    if way.window or memory != manifest.memory:
        bundle = _laid_out(bundle.path, way.window or manifest.window, memory)
    reader = WindowReader(bundle, shared.runner if way.has_memory else shared)
    started = time.perf_counter() + shared.seconds_saved
    if way.is_truncated:
        readings = [_read_first(reader, text, replace(task, margin=None)) for task in plan.tasks]
    else:
        readings = reader.read_all(text, plan.tasks)
    return readings, time.perf_counter() + shared.seconds_saved - started


@cache
def _laid_out(path: Path, window: int, memory: int) -> Bundle:
    manifest = Bundle.open(path).manifest
    overlap = manifest.overlap * window // manifest.window
    layout = {"window": window, "overlap": overlap, "memory": memory}
    return Bundle(path, manifest.model_copy(update=layout))


def _read_first(reader: WindowReader, text: str, task: AnyTask) -> AnyReading:
    reading: AnyReading = Reading(task.start())
    for window in islice(reader.windows(PlainText(text), task, reading), 1):
        reading, _ = reader.step(task, reading, (), window)
    return finish(task, reading)
