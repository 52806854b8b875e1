"""The cells of the fields that have a rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from unabridged.review.cells import Cutter
from unabridged.review.rules.chances import Chances, signs_of
from unabridged.review.rules.cues import CUES, has
from unabridged.review.rules.opening import Opening
from unabridged.review.rules.reading import Reading
from unabridged.review.rules.table import CLAUSE_RULES, OPENING_RULES
from unabridged_client.schema.common import Status
from unabridged_client.schema.fields import Field
from unabridged_client.schema.reviews import Cell
from unabridged_client.schema.tag import TaggedSpan

FOUND_CLAUSE, FOUND_VALUE = 0.7, 0.8  # the least chances of a cell that is found
ABSENT = 0.08  # a cell is absent if no clause has this chance, or plainly says such a thing


@dataclass(frozen=True)
class Chooser:
    """One document's."""

    cutter: Cutter
    chances: Chances

    @cached_property
    def opening(self) -> Opening:
        return Opening(self.cutter.body)

    def of_opening(self, field: Field) -> Cell:
        """It is never absent, since only the usual places and phrases are looked at."""
        assert field.rule
        found = OPENING_RULES[field.rule](self.opening)
        if not (found and found.span):
            note = found.note if found else "It is not stated in any of the usual ways."
            return Cell(kind=field.kind, status="unsure", note=note)
        start, end = self.cutter.sentences(*found.span)
        end = found.span[1] if isinstance(found.value, list) else end
        return self._valued(field, 1, found, start, end)

    def of_clause(self, field: Field, spans: Sequence[TaggedSpan]) -> Cell:
        """The candidate whose clause and value are together likeliest."""
        assert field.rule
        rule, cutter = CLAUSE_RULES[field.rule], self.cutter
        if field.label:
            return self._of_taught(field, spans)
        signs = signs_of(rule.clause, cutter, spans)
        ranked = sorted(
            (
                (self.chances.of_clause(rule.clause, own), span.start, span.end)
                for span, own in zip(spans, signs, strict=True)
                if has(rule.only, cutter.folded(span.start, span.end))
            ),
            key=lambda each: -each[0],
        )
        least = min(ABSENT, field.threshold or 1)
        likely = [each for each in ranked if each[0] >= least] or [
            each for each in ranked if CUES[rule.clause].is_said(cutter.folded(*each[1:]))
        ]
        if not likely:
            return cutter.absent(field, ranked[0][0] if ranked else 0)
        if not rule.read:
            chance, start, end = likely[0]
            status = _status(field, chance, FOUND_CLAUSE)
            return cutter.cell(field, status, chance, start, end, cutter.folded(start, end), None)
        cells = (
            self._valued(field, chance, rule.read(cutter.folded(*span), self.opening), *span)
            for chance, *span in likely
        )
        return max(cells, key=lambda cell: cell.score)

    def _of_taught(self, field: Field, spans: Sequence[TaggedSpan]) -> Cell:
        """The model judges the clause, and the rule only reads its value."""
        assert field.rule
        cell = self.cutter.of_clause(field.model_copy(update={"type": None}), spans)
        if not (cell.quote and (read := CLAUSE_RULES[field.rule].read)):
            return cell
        found = read(self.cutter.folded(cell.start or 0, cell.end or 0), self.opening)
        is_clear = found.value and self.chances.of_value(field.rule, found.way) >= FOUND_VALUE
        status = cell.status if is_clear else "unsure"
        return cell.model_copy(update={"status": status, "value": found.value, "note": found.note})

    def _valued(self, field: Field, chance: float, found: Reading, start: int, end: int) -> Cell:
        assert field.rule
        score = chance * self.chances.of_value(field.rule, found.way) if found.value else 0
        status = _status(field, score, FOUND_VALUE)
        return self.cutter.cell(field, status, score, start, end, found.value, found.note)


def _status(field: Field, score: float, usual: float) -> Status:
    return "found" if score >= (field.threshold or usual) else "unsure"
