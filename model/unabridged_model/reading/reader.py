"""The reading step: window and memory in, reading and memory out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise

import numpy as np

from unabridged_model.bundle.bundle import Bundle
from unabridged_model.errors import InputError, ModelError
from unabridged_model.reading.reading import AnyReading, Reading
from unabridged_model.reading.task import AnyTask, Step
from unabridged_model.runtime.batch import run_by_length
from unabridged_model.runtime.passes import Memory, Runner
from unabridged_model.search.index import Block, index
from unabridged_model.search.ranking import Choice, choose
from unabridged_model.text.paragraphs import paragraphs
from unabridged_model.text.passages import passages
from unabridged_model.text.source import PlainText, Text
from unabridged_model.text.tokens import Mark, check_text
from unabridged_model.text.windows import Window, slide

Progress = Callable[[float], object]  # is told the share done, from 0 to 1

_PASSAGES_AT_ONCE = 32


@dataclass(frozen=True)
class WindowReader:
    """Moves readings on. It holds no state, so any reader can continue any reading."""

    bundle: Bundle
    runner: Runner

    def step(
        self, task: AnyTask, reading: AnyReading, memory: Memory, *windows: Window
    ) -> tuple[AnyReading, Memory]:
        """Read one window, or one of `groups`."""
        layout = task.layout(self.bundle.manifest)
        passes = [task.frame(self.bundle, window, memory) for window in windows]
        outputs = run_by_length(self.runner, passes)
        for window, framed, output in zip(windows, passes, outputs, strict=True):
            reading = _fold(task, reading, Step(layout, window, framed, output.heads))
        return reading, () if windows[-1].restart else outputs[-1].memory

    def groups(self, task: AnyTask, windows: Iterator[Window]) -> Iterator[list[Window]]:
        """The windows that one step reads. Passages are short and share no memory."""
        while group := list(islice(windows, _PASSAGES_AT_ONCE if task.unit == "passage" else 1)):
            yield group

    def read_texts(self, texts: Sequence[str], task: AnyTask) -> list[AnyReading]:
        """Read several short texts. Without memory, all their windows can share batches."""
        layout = task.layout(self.bundle.manifest)
        if layout.memory or task.selection:
            return [self.read(text, task) for text in texts]
        readings: list[AnyReading] = [Reading(task.start()) for _ in texts]
        owned = [
            (number, window, task.frame(self.bundle, window))
            for number, text in enumerate(texts)
            for window in self.windows(PlainText(text), task, readings[number])
        ]
        outputs = run_by_length(self.runner, [framed for *_, framed in owned])
        for (number, window, framed), output in zip(owned, outputs, strict=True):
            readings[number] = _fold(
                task, readings[number], Step(layout, window, framed, output.heads)
            )
        return [finish(task, reading) for reading in readings]

    def read(self, text: str, task: AnyTask) -> AnyReading:
        return self.read_all(text, [task])[0]

    def read_all(
        self, text: str, tasks: Sequence[AnyTask], on_progress: Progress | None = None
    ) -> list[AnyReading]:
        """Read a text for each task. Those that select windows share one index."""
        check_text(text)
        blocks, readings = [], list[AnyReading]()
        if any(task.selection for task in tasks):
            blocks = [block for block, _ in index(self.bundle.tokenizer.pieces([text]))]
        tell = on_progress or (lambda share: None)
        for task in tasks:
            reading: AnyReading = Reading(task.start())
            memory: Memory = ()
            choice, parts = self.choose(task, blocks), list[object]()
            for group in self.groups(task, self.windows(PlainText(text), task, reading, choice)):
                reading, memory = self.step(task, replace(reading, parts=()), memory, *group)
                parts += reading.parts  # kept apart, or every step would copy them all
                tell((len(readings) + reading.marks[-1].char / len(text)) / len(tasks))
            readings.append(finish(task, replace(reading, parts=tuple(parts)), choice))
            tell(len(readings) / len(tasks))
        return readings

    def choose(self, task: AnyTask, blocks: Iterable[Block]) -> Choice | None:
        """The windows that a task selects by the text's index, unless it reads them all."""
        if task.selection is None:
            return None
        return choose(blocks, task.selection, task.layout(self.bundle.manifest))

    def windows(
        self,
        text: Text,
        task: AnyTask,
        reading: AnyReading,
        choice: Choice | None = None,
        num_back: int = 0,
    ) -> Iterator[Window]:
        """The windows that `reading` has yet to read, after the last `num_back` that it has."""
        start, first = reading.marks[-1 - num_back], reading.num_windows - num_back
        if choice:
            return self._chosen_windows(text, task, choice, first)
        if task.unit:
            first = reading.paragraph.num_windows - num_back
            return self._paragraph_windows(text, task, reading.paragraph.start, first, start)
        return self._slide(text.chunks(start.byte), task, first, start, text.is_complete)

    def recall(
        self, text: Text, task: AnyTask, reading: AnyReading, choice: Choice | None = None
    ) -> Memory:
        """Rebuild a reading's memory exactly, by replaying the windows that bear on it."""
        layout, count = task.layout(self.bundle.manifest), len(reading.marks) - 1
        memory: Memory = ()
        for window in islice(self.windows(text, task, reading, choice, count), count):
            memory = self.runner.run([layout.frame(window.ids, memory)])[0].memory
        return memory

    def _slide(
        self, chunks: Iterable[str], task: AnyTask, first: int, start: Mark, is_whole: bool = True
    ) -> Iterator[Window]:
        pieces = self.bundle.tokenizer.pieces(chunks, start, is_complete=is_whole)
        room, overlap = task.layout(self.bundle.manifest).room, self.bundle.manifest.overlap
        return slide(pieces, room=room, overlap=overlap, first=first, is_complete=is_whole)

    def _chosen_windows(
        self, text: Text, task: AnyTask, choice: Choice, first: int
    ) -> Iterator[Window]:
        """From the choice's `first` on. Memory passes only between neighbours among them."""
        run = None
        for number, following in pairwise([*list(choice.starts)[first:], -1]):
            start = choice.starts[number]
            run = run or self._slide(text.chunks(start.byte), task, number, start)
            window = next(run)
            if following != number + 1:
                restart = choice.starts.get(following, choice.end)
                window, run = replace(window, next_start=None, restart=restart), None
            yield window

    def _paragraph_windows(
        self, text: Text, task: AnyTask, origin: Mark, first: int, start: Mark
    ) -> Iterator[Window]:
        """From window `first` of the paragraph at `origin`, which can be resumed at `start`."""
        split = passages if task.unit == "passage" else paragraphs
        for paragraph in split(text.chunks(origin.byte), origin, is_complete=text.is_complete):
            start = start if first else paragraph.start
            windows = self._slide(
                [paragraph.text[start.char - paragraph.start.char :]], task, first, start
            )
            for window, following in pairwise(chain(windows, [None])):
                assert window
                if not following:
                    window = replace(window, next_start=None, restart=paragraph.end)
                yield replace(window, paragraph=paragraph)
            first = 0


def _fold(task: AnyTask, reading: AnyReading, step: Step) -> AnyReading:
    if not all(np.isfinite(values).all() for values in step.heads.values()):
        raise ModelError(f"The model gave NaN or infinity on window {step.window.index}.")
    state, parts = task.fold(reading.state, step)
    return replace(reading.past(step), state=state, parts=(*reading.parts, *parts))


def finish(task: AnyTask, reading: AnyReading, choice: Choice | None = None) -> AnyReading:
    """Close a reading that has no windows left."""
    if not reading.num_windows:
        raise InputError("The document holds no text that this model can read.")
    if choice:
        num_skipped, end = choice.num_windows - reading.num_windows, choice.end
        reading = replace(
            reading, num_skipped=num_skipped, num_tokens=end.token, has_pages=end.page > 0
        )
    return replace(reading, parts=(*reading.parts, *task.finish(reading.state)), is_finished=True)
