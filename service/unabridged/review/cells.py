"""From a model's answer or span to a cell: its status, its value and its quote."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import shorten

from unabridged.files.caveats import Caveat, is_whole
from unabridged.review.values.figures import value_of_cell
from unabridged.review.values.mention import Mention
from unabridged.review.values.names import has_company, introductions
from unabridged.review.values.reading import FINDERS, value_in
from unabridged_client.schema.classify import ClassifyReply
from unabridged_client.schema.common import Status
from unabridged_client.schema.fields import Field
from unabridged_client.schema.qa import Answer
from unabridged_client.schema.reviews import Cell, Value
from unabridged_client.schema.tag import TaggedSpan
from unabridged_client.schema.yes_or_no import asks_yes_or_no
from unabridged_model.text.outline import Outline
from unabridged_model.text.sentences import whole_sentences

THRESHOLD = 0.5

_UNSURE_SPAN = 0.5  # the share of the threshold from which a cell is unsure
_REACH = 1500  # characters on each side in which a sentence's ends are looked for
_NOTED = 100  # characters of an answer that a note repeats
_RIVAL = 1.0  # another value whose log-odds are this near the best makes a cell unsure


@dataclass(frozen=True)
class Cutter:
    """Cuts cells from a document's text."""

    text: str
    caveats: Sequence[Caveat] = ()

    @cached_property
    def outline(self) -> Outline:
        return Outline.of(self.text)

    @cached_property
    def body(self) -> str:
        """The text with spaces for its page furniture. Values are read from this."""
        return self.outline.blanked(self.text)

    def folded(self, start: int, end: int) -> str:
        return _folded(self.body[start:end])

    def of_answers(self, field: Field, answers: Sequence[Answer], score: float = 0) -> Cell:
        """From a question's answers, the best first. `score` is that of a guess left out."""
        score, status = (answers[0].score, answers[0].status) if answers else (score, "absent")
        if field.threshold and answers and (score >= field.threshold or status == "found"):
            is_sure = score >= field.threshold and not asks_yes_or_no(field.question or "")
            status = "found" if is_sure else "unsure"
        if field.type == "parties" and (cell := self._introduced(field, answers, score)):
            return cell
        if status == "absent":
            if field.within and self.text[field.within :].strip():
                note = f"Only the first {field.within:,} characters were read."
                return Cell(kind=field.kind, status="unsure", score=score, note=note)
            return self.absent(field, score)
        start, end, best = self._read(field, answers[0])
        doubt = best.doubt
        if best.value is None:
            words = shorten(answers[0].text, _NOTED, placeholder="…")
            doubt = doubt or f'The answer, "{words}", holds no {field.type}.'
        elif field.type in FINDERS:
            near = (x for x in answers[1:] if _log_odds(score) - _log_odds(x.score) < _RIVAL)
            others = (self._read(field, answer)[2].value for answer in near)
            if rival := next((x for x in others if x and x != best.value), None):
                doubt = f"It may also be {rival}."
        headings = f"In a table: {answers[0].table_cell}." if answers[0].table_cell else None
        said = " ".join(filter(None, [doubt, headings])) or None
        return self.cell(field, "unsure" if doubt else status, score, start, end, best.value, said)

    def of_clause(self, field: Field, spans: Sequence[TaggedSpan]) -> Cell:
        """A clause's question has yet to be asked. Its type's value is in the quote or nowhere."""
        best = max(spans, key=lambda span: span.score, default=None)
        if not best or (status := _status(field, best.score, _UNSURE_SPAN)) == "absent":
            return self.absent(field, best.score if best else 0)
        quote = best.start, best.end
        cell = self.cell(field, status, best.score, *quote, None, None)
        if field.question:
            return cell
        return _with_value(field, cell, value_in(field, self.body, quote, *quote))

    def with_answer(self, field: Field, cell: Cell, answers: Sequence[Answer]) -> Cell:
        """A clause's cell, with the value that its question found in the quote."""
        if not answers or answers[0].status == "absent":
            note = "The quote does not answer the question."
            return cell.model_copy(update={"status": "unsure", "note": note})
        origin = cell.start or 0
        span = origin + answers[0].start, origin + answers[0].end
        found = value_in(field, self.body, (origin, cell.end or 0), *span)
        if answers[0].status != "found":
            found = replace(
                found, doubt=found.doubt or "The clause may be right, but not its value."
            )
        return _with_value(field, cell, found)

    def of_entities(self, field: Field, spans: Sequence[TaggedSpan]) -> Cell:
        """The best one, or for a list all that are as sure as the cell."""
        best = max(spans, key=lambda span: span.score, default=None)
        if not best or (status := _status(field, best.score, _UNSURE_SPAN)) == "absent":
            return self.absent(field, best.score if best else 0)
        start, end, found = self._read(field, best)
        if field.type in ("list", "parties"):
            alike = (x for x in spans if _status(field, x.score, _UNSURE_SPAN) == status)
            found = Mention(0, 0, list(dict.fromkeys(_folded(span.text) for span in alike)))
        status = "unsure" if found.value is None else status
        return self.cell(field, status, best.score, start, end, found.value, found.doubt)

    def of_verdict(self, field: Field, reply: ClassifyReply) -> Cell:
        score = max(reply.scores.values(), default=1)
        value: Value | None = reply.label
        status = _status(field, score, 0)
        if reply.labels is not None:  # any number of labels, so also none
            status = _status(field, score, _UNSURE_SPAN)
            value = [
                x for x, own in reply.scores.items() if _status(field, own, _UNSURE_SPAN) == status
            ]
        elif reply.value is not None:
            status, value = "found", f"{reply.value:.4g}"
        if status == "absent":
            return self.absent(field, score)
        if not reply.evidence:
            return Cell(kind=field.kind, status=status, value=value, score=score)
        start, end = self.sentences(reply.evidence[0].start, reply.evidence[0].end)
        return self.cell(field, status, score, start, end, value, None)

    def _introduced(self, field: Field, answers: Sequence[Answer], score: float) -> Cell | None:
        """The first "between A and B" that holds the answer or a company, whatever the score."""
        for found in introductions(self.body):
            assert isinstance(found.value, list)
            is_answer = any(x.start < found.end and found.start < x.end for x in answers[:1])
            if is_answer or has_company(found.value):
                start = self.sentences(found.start, found.end)[0]
                status: Status = "unsure" if found.doubt else "found"
                return self.cell(field, status, score, start, found.end, found.value, found.doubt)
        return None

    def _read(self, field: Field, span: Answer | TaggedSpan) -> tuple[int, int, Mention]:
        if isinstance(span, Answer) and span.table_cell:
            start = max(self.text.rfind(end, 0, span.start) for end in "\n\f") + 1
            end = span.context_start + len(span.context)  # a cell's context ends with its row
            return start, end, value_of_cell(field, span)
        start, end = self.sentences(span.start, span.end)
        return start, end, value_in(field, self.body, (start, end), span.start, span.end)

    def sentences(self, start: int, end: int) -> tuple[int, int]:
        origin = max(start - _REACH, 0)
        near = self.body[origin : end + _REACH]
        first, last = whole_sentences(near, start - origin, end - origin)
        return self.outline.quote(start, end, (origin + first, origin + len(near[:last].rstrip())))

    def absent(self, field: Field, score: float) -> Cell:
        if is_whole(self.caveats):
            return Cell(kind=field.kind, status="absent", score=score)
        note = "It is not in the text that was read, but some of the file may not have been."
        return Cell(kind=field.kind, status="unsure", score=score, note=note)

    def cell(
        self,
        field: Field,
        status: Status,
        score: float,
        start: int,
        end: int,
        value: Value | None,
        note: str | None,
    ) -> Cell:
        return Cell(
            kind=field.kind,
            status=status,
            value=value,
            quote=self.text[start:end],
            start=start,
            end=end,
            page=1 + self.text.count("\f", 0, start) if "\f" in self.text else None,
            section=self.outline.section_at(start),
            score=score,
            note=note,
        )


def _status(field: Field, score: float, unsure: float) -> Status:
    threshold = field.threshold or THRESHOLD
    return "found" if score >= threshold else "unsure" if score >= threshold * unsure else "absent"


def _with_value(field: Field, cell: Cell, found: Mention) -> Cell:
    """The right clause is not enough: without a clear value, its cell is unsure."""
    note = found.doubt or (None if found.value else f"The quote holds no {field.type or 'value'}.")
    status = "unsure" if note else cell.status
    return cell.model_copy(update={"status": status, "value": found.value, "note": note})


def _log_odds(score: float) -> float:
    return math.log(score + 1e-12) - math.log(1 - score + 1e-12)


def _folded(text: str) -> str:
    return " ".join(text.split())
