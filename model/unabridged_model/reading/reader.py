"""The reading step: window and memory in, reading and memory out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from unabridged_model.errors import InputError, ModelError
from unabridged_model.reading.answers import all_spans, beam_spans, rank
from unabridged_model.reading.bundle import Bundle
from unabridged_model.reading.layout import Layout
from unabridged_model.reading.memory import Memory
from unabridged_model.reading.passes import Output, Pass, Runner
from unabridged_model.reading.reading import Reading
from unabridged_model.reading.task import Task
from unabridged_model.reading.text import PlainText, Text
from unabridged_model.reading.tokens import Mark, check_text
from unabridged_model.reading.windows import Window, slide


@dataclass(frozen=True)
class Reader:
    """Moves readings on. It holds no state, so any reader can continue any reading."""

    bundle: Bundle
    runner: Runner

    def read(self, text: str, task: Task) -> Reading:
        """Read a whole text."""
        check_text(text)
        reading = Reading()
        memory: Memory = ()
        for window in self.windows(PlainText(text), task, reading):
            reading, memory = self.step(task, reading, memory, window)
        return finish(reading)

    def windows(self, text: Text, task: Task, reading: Reading) -> Iterator[Window]:
        """The windows that `reading` has yet to read."""
        return self._windows(text, task, reading.num_windows, reading.marks[-1])

    def step(
        self, task: Task, reading: Reading, memory: Memory, window: Window
    ) -> tuple[Reading, Memory]:
        """Read one window."""
        layout = self._layout(task)
        framed = layout.frame(window.ids, memory)
        [output] = self.runner.run([framed])
        marks = (*reading.marks, window.next_start) if window.next_start else reading.marks
        reading = replace(
            self._fold(task, reading, window, framed, output),
            num_windows=reading.num_windows + 1,
            num_tokens=reading.num_tokens + window.num_new,
            num_unknown_chars=reading.num_unknown_chars + self._count_unknown(window),
            has_pages=reading.has_pages or window.start.page > 0 or "\f" in window.text,
            marks=marks[-(layout.num_replay_windows + 1) :],
            is_finished=window.next_start is None,
        )
        return reading, output.memory

    def recall(self, text: Text, task: Task, reading: Reading) -> Memory:
        """Rebuild a reading's memory exactly, by replaying the windows that bear on it."""
        num_replayed = len(reading.marks) - 1
        windows = self._windows(text, task, reading.num_windows - num_replayed, reading.marks[0])
        memory: Memory = ()
        for window in islice(windows, num_replayed):
            memory = self.runner.run([self._layout(task).frame(window.ids, memory)])[0].memory
        return memory

    def _layout(self, task: Task) -> Layout:
        return Layout(self.bundle.manifest, task.question)

    def _windows(self, text: Text, task: Task, first: int, start: Mark) -> Iterator[Window]:
        is_complete = text.is_complete
        pieces = self.bundle.tokenizer.pieces(
            text.chunks(start.byte), start, is_complete=is_complete
        )
        room, overlap = self._layout(task).room, self.bundle.manifest.overlap
        return slide(pieces, room=room, overlap=overlap, first=first, is_complete=is_complete)

    def _fold(
        self, task: Task, reading: Reading, window: Window, framed: Pass, output: Output
    ) -> Reading:
        manifest, heads = self.bundle.manifest, output.heads
        if not all(np.isfinite(values).all() for values in heads.values()):
            raise ModelError(f"The model gave NaN or infinity on window {window.index}.")
        if manifest.task == "classify":
            return replace(reading, votes=reading.votes.add(heads["logits"], window.num_new))
        if manifest.head == "beam":
            spans = beam_spans(heads, framed.document, task.max_answer_tokens)
        else:
            null = int(np.argmax(framed.ids == manifest.cls_id))
            spans = all_spans(heads, framed.document, null, task.max_answer_tokens)
        return replace(reading, answers=rank(reading.answers, spans, window))

    def _count_unknown(self, window: Window) -> int:
        new = slice(len(window.ids) - window.num_new, None)
        unknown = window.offsets[new][window.ids[new] == self.bundle.manifest.unknown_id]
        return int((unknown[:, 1] - unknown[:, 0]).sum())


def finish(reading: Reading) -> Reading:
    """Close a reading that has no windows left."""
    if not reading.num_windows:
        raise InputError("The document holds no text that this model can read.")
    return replace(reading, is_finished=True)
