"""From the spans that the model found to a question's answers: cells join, and furniture goes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import cast

from unabridged.engine.endpoints.qa import question_result
from unabridged.engine.plan import Plan, Source
from unabridged.engine.steps import Program, structures_of
from unabridged.engine.table_cells import with_cells
from unabridged_client.schema.qa import Answer, QAOptions, QAReply
from unabridged_model.search.structure import Structure


def settled(plan: Plan, reply: QAReply, sources: Mapping[str, Source]) -> Program[QAReply]:
    """`reply` has all the spans, and `sources` are by their answers' `document_id`."""
    options = cast("QAOptions", plan.options)
    structures = yield from structures_of(sources)
    spans = [result.answers for result in reply.results]
    answers = yield from with_cells(plan, options.questions, spans, sources, structures)
    results = [
        question_result(options, plan.model.calibration, question, [*_placed(own, structures)])
        for question, own in zip(options.questions, answers, strict=True)
    ]
    return reply.model_copy(update={"results": results})


def _placed(answers: Sequence[Answer], structures: Mapping[str, Structure]) -> Iterator[Answer]:
    """Each in its section, and none in page furniture."""
    for answer in answers:
        outline, whole = structures[answer.document_id or ""].outline, (answer.start, answer.end)
        if span := whole if answer.table_cell else outline.without_furniture(*whole):
            start, end = (place - answer.start for place in span)
            changes = {
                "start": span[0],
                "end": span[1],
                "text": answer.text[start:end],
                "page": answer.page and answer.page + answer.text.count("\f", 0, start),
                "section": outline.section_at(span[0]),
            }
            yield answer.model_copy(update=changes)
