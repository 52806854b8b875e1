"""The reading step: window and memory in, reading and memory out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise

from unabridged_model.bundle.bundle import Bundle
from unabridged_model.errors import InputError
from unabridged_model.reading.folding import fold
from unabridged_model.reading.reading import Reading
from unabridged_model.reading.task import Task
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Memory, Runner
from unabridged_model.search.index import Block, index
from unabridged_model.search.ranking import choose
from unabridged_model.tasks.evidence import Excerpt
from unabridged_model.text.paragraphs import paragraphs
from unabridged_model.text.source import PlainText, Text
from unabridged_model.text.tokens import Mark, check_text
from unabridged_model.text.windows import Window, slide

Progress = Callable[[float], None]  # is told the share done, from 0 to 1


@dataclass(frozen=True)
class WindowReader:
    """Moves readings on. It holds no state, so any reader can continue any reading."""

    bundle: Bundle
    runner: Runner

    def read(self, text: str, task: Task) -> Reading:
        return self.read_all(text, [task])[0]

    def read_all(
        self, text: str, tasks: Sequence[Task], on_progress: Progress | None = None
    ) -> list[Reading]:
        """Read a text for each task. Those with `max_windows` share one index."""
        check_text(text)
        plain, blocks = PlainText(text), []
        if any(task.max_windows for task in tasks):
            blocks = [block for block, _ in index(self.bundle.tokenizer.pieces([text]))]
        readings: list[Reading] = []

        def reach(char: int) -> None:
            if on_progress:
                on_progress((len(readings) + char / len(text)) / len(tasks))

        for task in tasks:
            if task.max_windows:
                readings.append(self.skim(plain, task, blocks))
            else:
                readings.append(self._read_whole(plain, task, reach))
            reach(0)
        return readings

    def step(
        self, task: Task, reading: Reading, memory: Memory, window: Window
    ) -> tuple[Reading, Memory]:
        """Read one window."""
        layout = self._layout(task)
        framed = layout.frame(window.ids, memory)
        [output] = self.runner.run([framed])
        reading = fold(self.bundle.manifest, task, reading, window, framed, output.heads)
        if window.next_start:
            marks = (*reading.marks, window.next_start)[-(layout.num_replay_windows + 1) :]
            return replace(reading, marks=marks), output.memory
        if window.paragraph:  # the next one starts afresh
            return replace(reading, marks=(reading.paragraph.start,)), ()
        return replace(reading, is_finished=True), output.memory

    def windows(
        self, text: Text, task: Task, reading: Reading, num_back: int = 0
    ) -> Iterator[Window]:
        """The windows that `reading` has yet to read, after the last `num_back` that it has."""
        start = reading.marks[-1 - num_back]
        if task.parts == "paragraphs":
            first = reading.paragraph.num_windows - num_back
            return self._paragraph_windows(text, task, reading.paragraph.start, first, start)
        first = reading.num_windows - num_back
        return self._slide(text.chunks(start.byte), task, first, start, text.is_complete)

    def recall(self, text: Text, task: Task, reading: Reading) -> Memory:
        """Rebuild a reading's memory exactly, by replaying the windows that bear on it."""
        num_replayed = len(reading.marks) - 1
        memory: Memory = ()
        for window in islice(self.windows(text, task, reading, num_replayed), num_replayed):
            memory = self.runner.run([self._layout(task).frame(window.ids, memory)])[0].memory
        return memory

    def skim(self, text: Text, task: Task, blocks: Iterable[Block]) -> Reading:
        """Read the windows that match best. Memory passes only between neighbours among them."""
        assert task.max_windows
        choice = choose(blocks, task.terms, self._layout(task), task.max_windows)
        reading = Reading()
        memory: Memory = ()
        windows: Iterator[Window] = iter(())
        for number, start in choice.starts.items():
            if number - 1 not in choice.starts:
                windows, memory = self._slide(text.chunks(start.byte), task, number, start), ()
            reading, memory = self.step(task, reading, memory, next(windows))
        return replace(
            finish(reading),
            num_skipped=choice.num_windows - reading.num_windows,
            num_tokens=choice.end.token,
            has_pages=choice.end.page > 0,
        )

    def _read_whole(self, text: Text, task: Task, reach: Callable[[int], None]) -> Reading:
        reading = Reading()
        memory: Memory = ()
        parts: list[Excerpt] = []  # kept apart, or every step would copy them all
        for window in self.windows(text, task, reading):
            reading, memory = self.step(task, replace(reading, parts=()), memory, window)
            parts += reading.parts
            reach(reading.marks[-1].char)
        return finish(replace(reading, parts=tuple(parts)))

    def _layout(self, task: Task) -> Layout:
        return Layout(self.bundle.manifest, task.question)

    def _slide(
        self, chunks: Iterable[str], task: Task, first: int, start: Mark, is_complete: bool = True
    ) -> Iterator[Window]:
        pieces = self.bundle.tokenizer.pieces(chunks, start, is_complete=is_complete)
        room, overlap = self._layout(task).room, self.bundle.manifest.overlap
        return slide(pieces, room=room, overlap=overlap, first=first, is_complete=is_complete)

    def _paragraph_windows(
        self, text: Text, task: Task, origin: Mark, first: int, start: Mark
    ) -> Iterator[Window]:
        """From window `first` of the paragraph at `origin`, which can be resumed at `start`."""
        for paragraph in paragraphs(text.chunks(origin.byte), origin, is_complete=text.is_complete):
            start = start if first else paragraph.start
            rest = paragraph.text[start.char - paragraph.start.char :]
            for window, following in pairwise(
                chain(self._slide([rest], task, first, start), [None])
            ):
                assert window
                yield replace(
                    window, paragraph=paragraph, next_start=window.next_start if following else None
                )
            first = 0


def finish(reading: Reading) -> Reading:
    """Close a reading that has no windows left."""
    if not reading.num_windows:
        raise InputError("The document holds no text that this model can read.")
    return replace(reading, is_finished=True)
