"""What a reading keeps of the network's output for one window."""

from dataclasses import replace

import numpy as np

from unabridged_model.bundle.manifest import Manifest
from unabridged_model.bundle.scores import PooledLogits
from unabridged_model.errors import ModelError
from unabridged_model.reading.reading import OpenParagraph, Reading
from unabridged_model.reading.task import Task
from unabridged_model.runtime.passes import Pass
from unabridged_model.tasks import entailment
from unabridged_model.tasks.answers import Heads, all_spans, beam_spans, rank
from unabridged_model.tasks.evidence import Excerpt, keep
from unabridged_model.text.windows import Window

PREVIEW = 80  # code points kept of a paragraph's text


def fold(
    manifest: Manifest, task: Task, reading: Reading, window: Window, framed: Pass, heads: Heads
) -> Reading:
    if not all(np.isfinite(values).all() for values in heads.values()):
        raise ModelError(f"The model gave NaN or infinity on window {window.index}.")
    new = slice(len(window.ids) - window.num_new, None)
    unknown = window.offsets[new][window.ids[new] == manifest.unknown_id]
    reading = replace(
        reading,
        num_windows=reading.num_windows + 1,
        num_tokens=reading.num_tokens + window.num_new,
        num_unknown_chars=reading.num_unknown_chars + int((unknown[:, 1] - unknown[:, 0]).sum()),
        has_pages=reading.has_pages or window.start.page > 0 or "\f" in window.text,
    )
    if manifest.task == "classify":
        return _fold_label(manifest, task, reading, window, heads)
    if manifest.head == "beam":
        spans = beam_spans(heads, framed.document, task.max_answer_tokens)
    else:
        null = int(np.argmax(framed.ids == manifest.cls_id))
        spans = all_spans(heads, framed.document, null, task.max_answer_tokens)
    return replace(reading, answers=rank(reading.answers, spans, window))


def _fold_label(
    manifest: Manifest, task: Task, reading: Reading, window: Window, heads: Heads
) -> Reading:
    logits = entailment.reduce(heads["logits"], manifest) if task.question else heads["logits"]
    passage = _passage(window, PooledLogits().add(logits, window.num_new))
    reading = replace(reading, votes=reading.votes.add(logits, window.num_new))
    if manifest.head != "regression" and passage.text:
        head = "multi_label" if task.question else manifest.head
        reading = replace(reading, evidence=keep((*reading.evidence, passage), reading.votes, head))
    if task.parts == "windows":
        return replace(reading, parts=(*reading.parts, replace(passage, text="")))
    if not (paragraph := window.paragraph):
        return reading
    start, votes = paragraph.start, reading.paragraph.votes.add(logits, window.num_new)
    if window.next_start:
        return replace(reading, paragraph=OpenParagraph(start, window.index + 1, votes))
    end = paragraph.end
    part = Excerpt(start.char, end.char, start.page + 1, paragraph.text[:PREVIEW], votes)
    return replace(reading, parts=(*reading.parts, part), paragraph=OpenParagraph(end))


def _passage(window: Window, votes: PooledLogits) -> Excerpt:
    end = int(window.offsets[-1, 1])
    text = window.excerpt(int(window.offsets[0, 0]), end).lstrip()
    start, text = end - len(text), text.rstrip()
    return Excerpt(start, start + len(text), window.page_at(start), text, votes)
