"""The route that `huggingface_hub.InferenceClient` calls."""

from typing import Any, Literal, cast

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field, PositiveInt, field_validator

from unabridged.server.api.compat.drop_in import (
    DropInRoute,
    Function,
    LabelScore,
    Pinned,
    account,
    ask_all,
    ranked,
    served,
)
from unabridged.server.api.compat.tei import VectorsRequest, tei_embed
from unabridged.server.api.context import TheIngress
from unabridged.server.ingress import Ingress
from unabridged_client.schema.classify import HYPOTHESIS_TEMPLATE, ClassifyOptions
from unabridged_client.schema.common import Items, Reply, Strict, validated
from unabridged_client.schema.qa import MAX_ANSWER_TOKENS, MAX_ANSWERS, QAReply, QARequest
from unabridged_client.schema.tag import TagOptions, TagReply
from unabridged_model.bundle.manifest import Manifest

router = APIRouter(tags=["drop-in"], route_class=DropInRoute)

# They say how to cut a text. Here export has fixed the windows, and nothing is cut off.
_LAYOUT = ("doc_stride", "max_seq_len", "max_question_len", "align_to_words", "stride")
_TRUNCATION = ("truncation", "max_length", "padding")


class QuestionInputs(Strict):
    question: str
    context: str


class InferenceRequest(Pinned, extra="allow"):
    """For vectors, the options stand beside `inputs`, as in TEI's /embed."""

    inputs: str | Items[str] | QuestionInputs
    parameters: dict[str, Any] | None = None


class _Labelling(Strict):
    top_k: PositiveInt | None = None
    function_to_apply: Function | None = None
    candidate_labels: Items[str] | None = None
    hypothesis_template: str = HYPOTHESIS_TEMPLATE
    multi_label: bool = False

    @field_validator("candidate_labels", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return (
            [part.strip() for part in value.split(",", 1000)] if isinstance(value, str) else value
        )


class _Answering(Strict):
    top_k: PositiveInt = 1
    max_answer_len: PositiveInt = MAX_ANSWER_TOKENS
    handle_impossible_answer: bool = False


class AnswerSpan(BaseModel):
    answer: str
    score: float
    start: int
    end: int


class _Tagging(Strict):
    aggregation_strategy: Literal["none", "simple", "first", "average", "max"] = "first"
    ignore_labels: tuple[str, ...] = Field(default=(), max_length=1000)


class Entity(BaseModel):
    entity_group: str
    word: str
    score: float
    start: int
    end: int


Labelled = list[LabelScore] | list[Entity]


@router.post("/models/{name:path}")
async def hugging_face_inference(
    name: str, request: InferenceRequest, ingress: TheIngress, response: Response
) -> AnswerSpan | list[AnswerSpan] | Labelled | list[Labelled] | list[list[float]]:
    """Text, zero-shot or token classification, QA or vectors, in Hugging Face's shapes."""
    model = served(ingress, name.rstrip("/"))
    named, manifest = {"model": model.name, "fingerprint": request.fingerprint}, model.manifest
    given = {key: value for key, value in (request.parameters or {}).items() if value is not None}
    unused = [key for key in (*_LAYOUT, *_TRUNCATION) if given.pop(key, None) is not None]
    warnings = [
        f"`{key}` has no effect: the model's own windows cover all the text." for key in unused
    ]
    if isinstance(request.inputs, QuestionInputs):
        reply, spans = await _answer(ingress, named, request.inputs, validated(_Answering, given))
        account(response, [reply], warnings)
        return spans

    if manifest.task == "embed":
        wanted = validated(VectorsRequest, given | dict(request))
        return await tei_embed(wanted, ingress, response, model.name)

    if manifest.task == "tag":
        tagging = validated(_Tagging, given)
        if tagging.aggregation_strategy != "first":
            warnings.append("`aggregation_strategy` has no effect: it is always `first`.")
        replies = await ask_all(ingress, validated(TagOptions, named), request.inputs)
        account(response, replies, warnings)
        found = [_entities(reply, tagging.ignore_labels) for reply in replies]
        return found[0] if isinstance(request.inputs, str) else found

    asked = validated(_Labelling, given)
    fields = asked.model_dump(exclude={"top_k", "function_to_apply"})
    options = validated(ClassifyOptions, fields | named | {"evidence": 0})
    replies = await ask_all(ingress, options, request.inputs)
    account(response, replies, warnings)
    is_single_logit = isinstance(manifest, Manifest) and manifest.is_single_logit
    function = asked.function_to_apply or ("sigmoid" if is_single_logit else None)
    rows: list[Labelled] = [ranked(reply, function)[: asked.top_k] for reply in replies]
    return rows[0] if asked.candidate_labels and isinstance(request.inputs, str) else rows


def _entities(reply: Reply, left_out: tuple[str, ...]) -> Labelled:
    return [
        Entity(entity_group=span.label, word=span.text, **dict(span))
        for span in (reply.spans if isinstance(reply, TagReply) else ())
        if span.label not in left_out
    ]


async def _answer(
    ingress: Ingress, named: dict[str, str | None], inputs: QuestionInputs, asked: _Answering
) -> tuple[QAReply, AnswerSpan | list[AnswerSpan]]:
    fields = {
        **named,
        "text": inputs.context,
        "questions": [inputs.question],
        "top_k": min(asked.top_k, MAX_ANSWERS),
        "max_answer_tokens": asked.max_answer_len,
        "allow_no_answer": asked.handle_impossible_answer,
    }
    reply = cast("QAReply", await ingress.requests.ask(validated(QARequest, fields)))
    [result] = reply.results
    spans = [
        AnswerSpan(answer=a.text, score=a.score, start=a.start, end=a.end) for a in result.answers
    ]
    if not spans:  # how that client knows "no answer"
        spans = [AnswerSpan(answer="", score=result.no_answer_score, start=0, end=0)]
    return reply, spans if asked.top_k > 1 else spans[0]
