"""The routes by which Text Embeddings Inference describes itself and its tokenizer."""

from importlib.metadata import version
from itertools import accumulate
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field, RootModel

from unabridged.engine.endpoints.base import prompt_of
from unabridged.engine.endpoints.rerank import RerankEndpoint
from unabridged.engine.model import Model
from unabridged.server.api.compat.drop_in import MAX_TEXTS, DropInRoute, as_batch, served
from unabridged.server.api.context import TheIngress, as_json
from unabridged.server.ingress import Ingress
from unabridged.server.sharing.threads import score
from unabridged_client.errors import InputError
from unabridged_client.schema.common import Items
from unabridged_client.schema.service import Health

router = APIRouter(tags=["drop-in"], route_class=DropInRoute)

_MAX_TOKENISED = 200_000  # characters in a request: its reply is some twenty times as long
_DTYPES = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}


class Info(BaseModel):
    model_id: str
    model_sha: str | None
    served_model_name: str
    model_dtype: str
    model_type: dict[str, dict[str, Any]]
    max_concurrent_requests: int
    max_input_length: int = Field(description="Only the size of a request limits a text.")
    max_client_batch_size: int = MAX_TEXTS
    auto_truncate: bool = False
    version: str
    fingerprint: str


class TokensRequest(BaseModel):
    inputs: str | Items[str]
    add_special_tokens: bool = True
    prompt_name: str | None = None


class Token(BaseModel):
    id: int
    text: str
    special: bool = False
    start: int | None = Field(default=None, description="In bytes of UTF-8, as in TEI.")
    stop: int | None = None


class Tokenised(RootModel[list[list[Token]]]):
    pass


@router.get("/health")
@router.get("/models/{model:path}/health", include_in_schema=False)
async def tei_health(ingress: TheIngress, model: str | None = None) -> Health:
    """The service is ready, or else 503."""
    if model:
        served(ingress, model)
    await ingress.readiness()
    return Health()


@router.get("/info")
@router.get("/models/{model:path}/info", include_in_schema=False)
async def tei_info(ingress: TheIngress, model: str | None = None) -> Info:
    """A model in TEI's terms: the one that search uses, unless `model` names another."""
    own, settings = _model(ingress, model), ingress.settings
    manifest, precision = own.manifest, own.runtime.precision
    labels = dict(enumerate(manifest.labels))
    about: dict[str, Any] = {"id2label": labels, "label2id": {v: k for k, v in labels.items()}}
    kind = {"embed": "embedding", "classify": "classifier"}.get(manifest.task, manifest.task)
    if RerankEndpoint().accepts(manifest):
        kind = "reranker"
    return Info(
        model_id=manifest.source,
        model_sha=manifest.revision,
        served_model_name=own.name,
        model_dtype=_DTYPES.get(precision, precision),
        model_type={kind: {"dimensions": manifest.dimensions} if manifest.dimensions else about},
        max_concurrent_requests=settings.of_model(own.name).max_queue,
        max_input_length=settings.max_request_size,
        version=version("unabridged"),
        fingerprint=own.fingerprint,
    )


@router.post("/tokenize", response_model=Tokenised)
@router.post("/models/{model:path}/tokenize", include_in_schema=False)
async def tei_tokenize(
    request: TokensRequest, ingress: TheIngress, model: str | None = None
) -> Response:
    """The tokens that a model reads of each text, in TEI's shapes."""
    own = _model(ingress, model)
    prompt = prompt_of(own.manifest, request.prompt_name)[1]
    texts = [prompt + text for text in as_batch(request.inputs)]
    if (size := sum(map(len, texts))) > _MAX_TOKENISED:
        raise InputError(f"The texts have {size:,} characters. The limit is {_MAX_TOKENISED:,}.")

    def tokenised() -> Tokenised:
        return Tokenised([_tokens(own, text, request.add_special_tokens) for text in texts])

    return await as_json(await score(tokenised))


def _model(ingress: Ingress, name: str | None) -> Model:
    catalog = ingress.catalog
    model = served(ingress, name) if name else catalog.vectors or catalog.models[0]
    if not isinstance(model, Model):
        raise InputError(f"The model {model.name!r} was taught, and has no tokenizer or network.")
    return model


def _tokens(model: Model, text: str, has_specials: bool) -> list[Token]:
    tokenizer, tokens = model.bundle.tokenizer, []
    places = [0, *accumulate(len(char.encode()) for char in text)]
    for slot in model.manifest.template:
        if isinstance(slot.part, int) and has_specials:
            tokens.append(Token(id=slot.part, text=tokenizer.name_of(slot.part), special=True))
        elif slot.part == "document":
            tokens += [
                Token(id=id, text=text[start:end], start=places[start], stop=places[end])
                for piece in tokenizer.pieces([text])
                for id, (start, end) in zip(piece.ids.tolist(), piece.offsets.tolist(), strict=True)
            ]
    return tokens
