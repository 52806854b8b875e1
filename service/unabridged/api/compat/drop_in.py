"""What the routes in other services' shapes have in common."""

import json
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Literal

import numpy as np
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel

from unabridged.api.context import JsonRoute
from unabridged.api.problems import MEDIA_TYPE, respond
from unabridged.ingress.concurrency import each
from unabridged.ingress.ingress import Ingress
from unabridged.tasks import schema
from unabridged.tasks.classify import ClassifyReply
from unabridged.tasks.model import Model
from unabridged.tasks.schema import Reply, validated
from unabridged_model.bundle.manifest import Head
from unabridged_model.bundle.scores import to_scores
from unabridged_model.errors import InputError, UnabridgedError

Function = Literal["softmax", "sigmoid", "none"]

_HEADS: dict[Function, Head] = {
    "softmax": "single_label",
    "sigmoid": "multi_label",
    "none": "regression",
}
_MAX_TEXTS = 256
_TEXTS_AT_ONCE = 8


class LabelScore(BaseModel):
    label: str
    score: float


class DropInRoute(JsonRoute):
    """Its problems have the members `error` and `error_type` too, which those clients show."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_and_explain(request: Request) -> Response:
            try:
                return await handle(request)
            except (UnabridgedError, RequestValidationError) as error:
                response = respond(error)
            fields = json.loads(bytes(response.body))
            kinds = {404: "Validation", 422: "Validation", 429: "Overloaded"}
            fields |= {
                "error": fields["detail"],
                "error_type": kinds.get(fields["status"], "Backend"),
            }
            del response.headers["content-length"]
            return Response(json.dumps(fields), response.status_code, response.headers, MEDIA_TYPE)

        return handle_and_explain


def served(ingress: Ingress, name: str) -> Model:
    """A model answers to its Hugging Face id as well, unless another has that name."""
    names = {model.bundle.manifest.source: model.name for model in ingress.catalog}
    is_a_name = name in (model.name for model in ingress.catalog)
    return ingress.catalog.named(name if is_a_name else names.get(name, name))


async def ask_all(
    ingress: Ingress, tenant: str, kind: type[schema.Request], texts: Sequence[str], **options: Any
) -> list[Any]:
    if not 0 < len(texts) <= _MAX_TEXTS:
        raise InputError(f"`inputs` holds {len(texts)} texts. Send from 1 to {_MAX_TEXTS}.")
    requests = [validated(kind, options | {"text": text}) for text in texts]
    return await each(lambda one: ingress.inference.ask(one, tenant), requests, _TEXTS_AT_ONCE)


def ranked(reply: ClassifyReply, function: Function | None = None) -> list[LabelScore]:
    scores = reply.scores
    if function and reply.logits:
        values = to_scores(np.array(list(reply.logits.values())), _HEADS[function])
        scores = dict(zip(reply.logits, values, strict=True))
    pairs = sorted(scores.items(), key=lambda pair: -pair[1])
    return [LabelScore(label=label, score=score) for label, score in pairs]


def account(response: Response, replies: Sequence[Reply], warnings: Sequence[str] = ()) -> None:
    """These shapes have no place for what was read, so headers say it."""
    response.headers["X-Model"] = replies[0].model
    response.headers["X-Fingerprint"] = replies[0].fingerprint
    response.headers["X-Windows"] = str(sum(reply.usage.windows or 0 for reply in replies))
    response.headers["X-Windows-Read"] = str(sum(reply.usage.windows_read for reply in replies))
    if warnings := [*warnings, *(warning for reply in replies for warning in reply.warnings)]:
        response.headers["X-Warnings"] = json.dumps(list(dict.fromkeys(warnings))[:10])
