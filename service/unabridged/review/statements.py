"""The cell of a statement, or of a choice among options, from the verdicts on its statements."""

from collections.abc import Sequence

from unabridged.review.cells import Cutter
from unabridged_client.schema.common import Status
from unabridged_client.schema.fields import Field
from unabridged_client.schema.judge import Judgement
from unabridged_client.schema.reviews import Cell


def of_judgements(cutter: Cutter, field: Field, results: Sequence[Judgement]) -> Cell:
    """There is a result for each of the field's statements."""
    said = "yes", "no"
    values = field.options or [results[0].verdict]
    pairs = sorted(zip(results, values, strict=True), key=lambda pair: -pair[0].score)
    best = [(x, value) for x, value in pairs if x.verdict in said[: 1 if field.options else 2]]
    if not best:
        weakest = pairs[-1][0]
        if all(each.status != "unsure" for each in results):
            return Cell(kind=field.kind, status="absent", score=1 - weakest.score)
        return _quoted(cutter, field, weakest, "unsure", None, "It does not seem to be stated.")
    (result, value), *others = best
    is_sure = result.score >= field.threshold if field.threshold else result.status == "found"
    note = f"It may also be {others[0][1]}." if others else None
    return _quoted(
        cutter, field, result, "found" if is_sure and not note else "unsure", value, note
    )


def _quoted(
    cutter: Cutter,
    field: Field,
    result: Judgement,
    status: Status,
    value: str | None,
    note: str | None,
) -> Cell:
    score = result.score if value else 1 - result.score
    for quote in result.evidence[:1]:
        return cutter.cell(field, status, score, quote.start, quote.end, value, note)
    return Cell(kind=field.kind, status=status, value=value, score=score, note=note)
