"""Answers as their documents' outlines have them: each in its section, and none in furniture."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from unabridged.engine.endpoints.qa import question_result
from unabridged.engine.plan import Plan
from unabridged_client.schema.common import Reply
from unabridged_client.schema.qa import MAX_ANSWERS, Answer, QAOptions, QAReply
from unabridged_model.text.outline import Outline


def with_all_answers(plan: Plan) -> Plan:
    """The same readings, whose reply has every candidate, since the best may be furniture."""
    changes = {"top_k": MAX_ANSWERS, "allow_no_answer": False}
    return replace(plan, options=plan.options.model_copy(update=changes))


def placed(plan: Plan, reply: Reply, outlines: Mapping[str, Outline]) -> QAReply:
    """From the reply to `with_all_answers(plan)`, the reply to `plan`. `outlines` are by id."""
    assert isinstance(reply, QAReply)
    options = plan.options
    assert isinstance(options, QAOptions)
    results = [
        question_result(options, plan.model.calibration, x.question, [*_own(x.answers, outlines)])
        for x in reply.results
    ]
    return reply.model_copy(update={"results": results})


def _own(answers: Sequence[Answer], outlines: Mapping[str, Outline]) -> Iterator[Answer]:
    for answer in answers:
        outline = outlines[answer.document_id or ""]
        if span := outline.without_furniture(answer.start, answer.end):
            start, end = (place - answer.start for place in span)
            changes = {
                "start": span[0],
                "end": span[1],
                "text": answer.text[start:end],
                "page": answer.page and answer.page + answer.text.count("\f", 0, start),
                "section": outline.section_at(span[0]),
            }
            yield answer.model_copy(update=changes)
