"""The reading step: window and memory in, reading and memory out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise

import numpy as np

from unabridged_client.errors import InputError, ModelError
from unabridged_client.text.checks import check_text
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.reading.reading import AnyReading, OpenParagraph, Reading
from unabridged_model.reading.stretch import Stretch
from unabridged_model.reading.task import AnyTask, Step
from unabridged_model.runtime.batch import BATCH_TOKENS, run_by_length
from unabridged_model.runtime.passes import Heads, Memory, Runner, blank_memory, memory_length
from unabridged_model.search.index import Block, index
from unabridged_model.search.ranking import Choice, choose
from unabridged_model.text.paragraphs import paragraphs
from unabridged_model.text.passages import passages
from unabridged_model.text.source import PlainText, Text
from unabridged_model.text.tokens import Mark
from unabridged_model.text.windows import Window

Progress = Callable[[float], object]  # is told the share done, from 0 to 1
Outputs = tuple[Iterable[tuple[Window, Heads]], Memory]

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
        heads, memory = self._run(in_hand(task, reading)[0], memory, windows)
        return self.fold(task, reading, zip(windows, heads, strict=True)), memory

    def outputs(
        self, task: AnyTask, reading: AnyReading, memory: Memory, groups: Iterable[list[Window]]
    ) -> Iterator[Outputs]:
        """For each group, what `fold` takes and the memory after it.

        A device runs each while the next is tokenised and the last is folded. On a CPU those would
        only take cores from the network.
        """
        task = in_hand(task, reading)[0]

        def run(group: list[Window]) -> Outputs:
            nonlocal memory
            heads, memory = self._run(task, memory, group)
            return zip(group, heads, strict=True), memory

        if not self.runner.batch_tokens:
            yield from map(run, groups)
            return
        with ThreadPoolExecutor(1, "device") as device:
            running: list[Future[Outputs]] = []
            for group in groups:
                done = [each.result() for each in running]
                running = [device.submit(run, group)]
                yield from done
            yield from (each.result() for each in running)

    def fold(
        self, task: AnyTask, reading: AnyReading, outputs: Iterable[tuple[Window, Heads]]
    ) -> AnyReading:
        """Move a reading past its next windows, whoever ran the network on them."""
        task, own, _ = in_hand(task, reading)
        layout = task.layout(self.bundle.manifest)
        for window, heads in outputs:
            if not all(np.isfinite(values).all() for values in heads.values()):
                raise ModelError(f"The model gave NaN or infinity on window {window.index}.")
            memory = blank_memory(layout.count_remembered(len(own.marks) - 1))
            framed = task.frame(self.bundle, window, memory)
            own = _folded(task, own, Step(layout, window, framed, heads))
        return replace(reading, second=own) if reading.second else own

    def read_ahead(
        self, text: Text, task: AnyTask, reading: AnyReading, wanted: range
    ) -> tuple[list[Heads], Memory]:
        """What `fold` needs of some later windows, counted from the cursor, and the memory after.

        It replays the windows that bear on their memory, so those must lie ahead of the cursor too.
        """
        task, reading, _ = in_hand(task, reading)
        num_replayed = task.layout(self.bundle.manifest).num_replay_windows
        windows = islice(
            self.windows(text, task, reading), wanted.start - num_replayed, wanted.stop
        )
        found: list[Heads] = []
        memory: Memory = ()
        for group in self.groups(task, windows):
            heads, memory = self._run(task, memory, group)
            found += heads
        return found[num_replayed:], memory

    def groups(self, task: AnyTask, windows: Iterator[Window]) -> Iterator[list[Window]]:
        """The windows that one step reads: several, if they share no memory and batches pay.

        On a CPU they pay for short windows, which would each fetch all the weights.
        """
        manifest, batch_tokens = self.bundle.manifest, self.runner.batch_tokens or BATCH_TOKENS
        size = 1 if task.layout(manifest).memory else batch_tokens // manifest.window
        size = max(size, _PASSAGES_AT_ONCE if task.unit == "passage" else 1)
        while group := list(islice(windows, size)):
            yield group

    def read_texts(self, texts: Sequence[str], task: AnyTask) -> list[AnyReading]:
        """Read several short texts. Without memory, all their windows can share batches."""
        if task.layout(self.bundle.manifest).memory or task.selection:
            return [self.read(text, task) for text in texts]
        readings: list[AnyReading] = [Reading(task.start()) for _ in texts]
        owned = [
            (number, window)
            for number, text in enumerate(texts)
            for window in self.windows(PlainText(text), task, readings[number])
        ]
        outputs = run_by_length(self.runner, [task.frame(self.bundle, each) for _, each in owned])
        for (number, window), output in zip(owned, outputs, strict=True):
            readings[number] = self.fold(task, readings[number], [(window, output.heads)])
        return [
            self._close(PlainText(text), task, reading)
            for text, reading in zip(texts, readings, strict=True)
        ]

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
            choice, parts = self.choose(task, blocks), list[object]()
            groups = self.groups(task, self.windows(PlainText(text), task, reading, choice))
            for outputs, _ in self.outputs(task, reading, (), groups):
                reading = self.fold(task, replace(reading, parts=()), outputs)
                parts += reading.parts  # kept apart, or every step would copy them all
                tell((len(readings) + reading.marks[-1].char / len(text)) / len(tasks))
            reading = replace(reading, parts=tuple(parts))
            readings.append(self._close(PlainText(text), task, reading, choice))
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
        task, reading, choice = in_hand(task, reading, choice)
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
        task, reading, choice = in_hand(task, reading, choice)
        count = len(reading.marks) - 1
        memory: Memory = ()
        for window in islice(self.windows(text, task, reading, choice, count), count):
            if window.index and not memory:
                memory = self._pinned(text, task, reading.paragraph.start)
            memory = self._run(task, memory, [window])[1]
        return memory

    def _pinned(self, text: Text, task: AnyTask, origin: Mark) -> Memory:
        """What a decoder keeps for good, of the text or the paragraph that starts at `origin`."""
        if not (count := task.layout(self.bundle.manifest).num_pinned):
            return ()
        unread: AnyReading = Reading(None, marks=(origin,), paragraph=OpenParagraph(origin))
        memory: Memory = ()
        for window in self.windows(text, task, unread):
            if memory_length(memory := self._run(task, memory, [window])[1]) >= count:
                break
        return tuple(np.asarray(layer)[:count] for layer in memory)

    def _run(
        self, task: AnyTask, memory: Memory, windows: Sequence[Window]
    ) -> tuple[list[Heads], Memory]:
        passes = [task.frame(self.bundle, window, memory) for window in windows]
        outputs = run_by_length(self.runner, passes)
        return [each.heads for each in outputs], () if windows[-1].restart else outputs[-1].memory

    def _close(
        self, text: Text, task: AnyTask, reading: AnyReading, choice: Choice | None = None
    ) -> AnyReading:
        """Finish a reading, verifying whatever its draft leaves in doubt."""
        while not (reading := finish(task, reading, choice)).is_finished:
            memory: Memory = ()
            for group in self.groups(task, self.windows(text, task, reading)):
                reading, memory = self.step(task, reading, memory, *group)
        return reading

    def _slide(
        self, chunks: Iterable[str], task: AnyTask, first: int, start: Mark, is_whole: bool = True
    ) -> Iterator[Window]:
        pieces = self.bundle.tokenizer.pieces(chunks, start, is_complete=is_whole)
        return task.layout(self.bundle.manifest).windows(pieces, first, is_whole)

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


def _folded(task: AnyTask, reading: AnyReading, step: Step) -> AnyReading:
    moved, window = reading.past(step), step.window
    if task.pools and step.layout.stretch > 1:
        stretch = (reading.stretch or Stretch.at(window)).through(window)
        if not step.layout.ends_stretch(window):
            return replace(moved, stretch=stretch)
        step = replace(step, window=stretch.as_window(window))
    state, parts = task.fold(reading.state, step)
    return replace(moved, state=state, parts=(*reading.parts, *parts), stretch=None)


def in_hand(
    task: AnyTask, reading: AnyReading, choice: Choice | None = None
) -> tuple[AnyTask, AnyReading, Choice | None]:
    """What is being read now. After a draft, that is a second reading of what is in doubt."""
    if not (reading.second and (doubt := task.doubt(reading.state))):
        return task, reading, choice
    choice = Choice(doubt.starts, reading.num_windows, reading.marks[-1]) if doubt.starts else None
    return replace(task, margin=None), reading.second, choice


def finish(task: AnyTask, reading: AnyReading, choice: Choice | None = None) -> AnyReading:
    """Close a reading that has no windows left, unless its draft leaves some to be verified."""
    if not reading.num_windows:
        raise InputError("The document holds no text that this model can read.")
    if second := reading.second:
        reading = replace(reading, state=second.state, second=None, num_verified=second.num_windows)
    elif doubt := task.doubt(reading.state):
        return replace(reading, second=Reading(doubt.state))
    elif task.margin is not None:
        reading = replace(reading, num_verified=0)
    if choice:
        num_skipped, end = choice.num_windows - reading.num_windows, choice.end
        reading = replace(
            reading, num_skipped=num_skipped, num_tokens=end.token, has_pages=end.page > 0
        )
    return replace(reading, parts=(*reading.parts, *task.finish(reading.state)), is_finished=True)
