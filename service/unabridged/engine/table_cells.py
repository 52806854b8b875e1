"""Answers from tables: headings choose a few cells, and the model reads them as sentences."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import cast

from unabridged.engine.plan import Plan, Source
from unabridged.engine.steps import Program, ReadWindows
from unabridged_client.schema.common import TableCell
from unabridged_client.schema.qa import Answer
from unabridged_client.schema.search import SearchHit
from unabridged_model.search.cells import CellIndex, Match, match
from unabridged_model.search.structure import Structure
from unabridged_model.tasks.qa import QA, Candidate
from unabridged_model.text.tables import Cell, is_figure

_OFFERED = 6  # cells that the model reads for a question
_LEAST, _BEHIND = 0.4, 0.3  # the least match of an offered cell, and how far it may trail the best
_PLAIN = 0.75  # the least match of a search hit, which no model checks
_CONTEXT = 3000  # code points
_UNNAMED = -1.5  # the highest log-odds of a figure whose headings do not match the question
# A cell's log-odds, from its match and from the log-odds that the model gives it.
_BY_MATCH, _BY_MODEL, _SHIFT, _MODEL_RANGE = 16.0, 0.45, -12.9, (-12.0, 8.0)


def with_cells(
    plan: Plan,
    questions: Sequence[str],
    answers: Sequence[Sequence[Answer]],
    sources: Mapping[str, Source],
    structures: Mapping[str, Structure],
) -> Program[list[list[Answer]]]:
    """Each question's answers and its cells, the best first. `sources` are by `document_id`."""
    if not (indexes := _indexes(structures)):
        return [list(own) for own in answers]
    offers = [_offer(match(indexes, question)) for question in questions]
    asked = [
        _as_prose(cast("QA", task), offer)
        for task, offer in zip(plan.tasks, offers, strict=True)
        if offer
    ]
    readings = iter((yield from ReadWindows(plan.model, asked)))
    merged, most = [], plan.model.calibration.score(_UNNAMED)
    for offer, own in zip(offers, answers, strict=True):
        chances = _log_odds(offer, next(readings).state.answers) if offer else []
        cells = [
            _answer(x.document, x.cell, plan.model.calibration.score(odds), sources[x.document])
            for x, odds in zip(offer, chances, strict=True)
        ]
        prose = [x for answer in own if (x := _within_cell(answer, indexes, sources, most))]
        found = {}
        for answer in [*prose[::-1], *cells]:
            found[answer.document_id, answer.start] = answer
        merged.append(sorted(found.values(), key=lambda answer: -answer.score))
    return merged


def best_rows(
    query: str, sources: Mapping[str, Source], structures: Mapping[str, Structure], score: float
) -> list[SearchHit]:
    """The row of the cell that a query plainly names, and of any that it names as well."""
    found = _offer(match(_indexes(structures), query))
    best = [x for x in found if x.score >= max(_PLAIN, found[0].score - 1e-9)]
    hits: dict[tuple[str, int], SearchHit] = {}
    for each in best:
        line, source = each.cell.row.line, sources[each.document]
        is_only = sum(x.cell.row is each.cell.row for x in best) == 1
        hits[each.document, line.start] = SearchHit(
            document_id=each.document,
            name=None if isinstance(source, str) else source.name,
            text=line.text,
            start=line.start,
            end=line.start + len(line.text),
            page=_page(each.cell, source),
            section=structures[each.document].outline.section_at(line.start),
            score=score,
            table_cell=_described(each.cell) if is_only else None,
        )
    return list(hits.values())


def _indexes(structures: Mapping[str, Structure]) -> dict[str, CellIndex]:
    return {id: each.cells for id, each in structures.items() if each.cells.rows}


def _offer(matches: Sequence[Match]) -> list[Match]:
    """A figure that a document repeats under the same headings is offered once."""
    offer: dict[object, Match] = {}
    for each in matches:
        if len(offer) == _OFFERED or each.score < max(_LEAST, matches[0].score - _BEHIND):
            break
        offer.setdefault((each.document, _sentence(each.cell)), each)
    return list(offer.values())


def _sentence(cell: Cell) -> str:
    column = f" for {cell.column_name[:160]}" * bool(cell.column_name)
    return f"{cell.row_name[-200:] or 'Total'}{column} was {cell.value.text}.\n"


def _as_prose(task: QA, offer: Sequence[Match]) -> tuple[str, QA]:
    sentences = [_sentence(each.cell) for each in offer]
    borders = tuple(accumulate(map(len, sentences[:-1])))
    return "".join(sentences), replace(task, selection=None, margin=None, borders=borders)


def _log_odds(offer: Sequence[Match], spans: Sequence[Candidate]) -> list[float]:
    """A cell's chance is shared with those that hold another value."""
    own, (least, most) = [], _MODEL_RANGE
    for each, end in zip(offer, accumulate(len(_sentence(x.cell)) for x in offer), strict=True):
        start = end - len(each.cell.value.text) - 2
        read = [span.log_odds for span in spans if span.start < end - 2 and start < span.end]
        by_model = min(max([least, *read]), most)
        own.append(_BY_MATCH * each.score + _BY_MODEL * by_model + _SHIFT)
    values = [_bare(each.cell.value.text) for each in offer]
    best = {
        value: max(x for x, y in zip(own, values, strict=True) if y == value) for value in values
    }
    return [
        odds - math.log1p(sum(math.exp(x) for other, x in best.items() if other != value))
        for odds, value in zip(own, values, strict=True)
    ]


def _bare(value: str) -> str:
    return "".join(filter(str.isdigit, value)) if is_figure(value) else value.casefold()


def _within_cell(
    answer: Answer, indexes: Mapping[str, CellIndex], sources: Mapping[str, Source], most: float
) -> Answer | None:
    """The model cannot tell a table's columns apart, so no figure or heading is a sure answer."""
    if not (index := indexes.get(id := answer.document_id or "")):
        return answer
    touched = index.within(answer.start, answer.end)
    figures = [cell for cell in touched if cell.number and is_figure(cell.value.text)]
    if not figures:
        is_heading = index.is_heading(answer.start)
        return (
            answer.model_copy(update={"score": min(answer.score, most)}) if is_heading else answer
        )
    if len(figures) > 1:
        return None
    return _answer(id, figures[0], min(answer.score, most), sources[id])


def _answer(id: str, cell: Cell, score: float, source: Source) -> Answer:
    context, context_start = cell.context(_CONTEXT)
    return Answer(
        document_id=id or None,
        text=cell.value.text,
        start=cell.value.start,
        end=cell.end,
        page=_page(cell, source),
        score=score,
        context=context,
        context_start=context_start,
        table_cell=_described(cell),
    )


def _page(cell: Cell, source: Source) -> int | None:
    has_pages = "\f" in source if isinstance(source, str) else source.has_pages
    return cell.value.page if has_pages else None


def _described(cell: Cell) -> TableCell:
    return TableCell(
        text=cell.value.text,
        start=cell.value.start,
        end=cell.end,
        row=cell.row_name,
        column=cell.column_name,
        scale=cell.scale,
    )
