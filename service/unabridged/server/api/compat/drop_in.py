"""What the routes in other services' shapes have in common."""

import json
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Literal

import numpy as np
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel

from unabridged.engine.catalog import AnyModel
from unabridged.server.api.context import JsonRoute
from unabridged.server.api.problems import MEDIA_TYPE, respond
from unabridged.server.ingress import Ingress
from unabridged_client.errors import InputError, UnabridgedError
from unabridged_client.schema.classify import ClassifyReply
from unabridged_client.schema.common import Options, Pin, Reply
from unabridged_client.schema.embed import EmbedOptions
from unabridged_client.text.checks import check_text, is_blank
from unabridged_model.bundle.manifest import Head
from unabridged_model.bundle.scores import to_scores
from unabridged_model.search.vectors import Vector, unit

Function = Literal["softmax", "sigmoid", "none"]

_HEADS: dict[Function, Head] = {
    "softmax": "single_label",
    "sigmoid": "multi_label",
    "none": "regression",
}
MAX_TEXTS = 2048  # as in OpenAI's API


class Pinned(BaseModel):
    fingerprint: Pin = None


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
                "error": self.error_member(fields["detail"]),
                "error_type": kinds.get(fields["status"], "Backend"),
            }
            del response.headers["content-length"]
            return Response(json.dumps(fields), response.status_code, response.headers, MEDIA_TYPE)

        return handle_and_explain

    def error_member(self, detail: str) -> object:
        return detail


def served(ingress: Ingress, name: str) -> AnyModel:
    """A model answers to its Hugging Face id as well, unless another has that name."""
    name = name[:1000]
    names = {model.bundle.manifest.source: model.name for model in ingress.catalog}
    is_a_name = name in (model.name for model in ingress.catalog.models)
    return ingress.catalog.named(name if is_a_name else names.get(name, name))


def name_of(ingress: Ingress, name: str | None) -> str | None:
    return served(ingress, name).name if name else None


def as_batch(inputs: str | Sequence[str]) -> Sequence[str]:
    """A text alone must not be blank. In a list one may be, so that it does not fail the rest."""
    if isinstance(inputs, str):
        check_text(inputs)
        return [inputs]
    if not 0 < len(inputs) <= MAX_TEXTS:
        raise InputError(f"The request holds {len(inputs)} texts. Send from 1 to {MAX_TEXTS}.")
    for number, text in enumerate(inputs):
        if not is_blank(text):
            check_text(text, f"text at index {number}")
    return inputs


async def ask_all(ingress: Ingress, options: Options, inputs: str | Sequence[str]) -> list[Reply]:
    return await ingress.requests.ask_each(options, as_batch(inputs))


async def embed_all(
    ingress: Ingress, options: EmbedOptions, inputs: str | Sequence[str], dimensions: int | None
) -> tuple[list[Reply], list[Vector]]:
    """The replies, and each vector's first dimensions at the length that it had."""
    own = ingress.catalog.plan(options).model.manifest.dimensions
    if dimensions and dimensions > own:
        raise InputError(f"`dimensions` is {dimensions}, and the model has {own}.")
    replies = await ask_all(ingress, options, inputs)
    # For a blank text. It is about at right angles to any other's; zeros would make a cosine NaN.
    blank = np.resize([own**-0.5, -(own**-0.5)], own)
    vectors = [np.array(getattr(reply, "vector", blank), np.float32) for reply in replies]
    if dimensions:  # for a model that was trained for that
        vectors = [(unit(x[:dimensions]) * np.linalg.norm(x)).astype(np.float32) for x in vectors]
    return replies, vectors


def ranked(reply: Reply, function: Function | None = None) -> list[LabelScore]:
    if not isinstance(reply, ClassifyReply):  # its text was blank
        return []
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
