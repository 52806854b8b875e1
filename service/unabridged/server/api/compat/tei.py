"""The routes of Text Embeddings Inference."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field, PositiveInt

from unabridged.engine.endpoints.rerank import RerankEndpoint
from unabridged.server.api.compat.drop_in import (
    DropInRoute,
    Function,
    LabelScore,
    Pinned,
    account,
    ask_all,
    embed_all,
    name_of,
    ranked,
)
from unabridged.server.api.context import TheIngress
from unabridged_client.errors import InputError
from unabridged_client.schema.classify import ClassifyOptions
from unabridged_client.schema.common import Items, validated
from unabridged_client.schema.embed import EmbedOptions
from unabridged_client.schema.rerank import RerankOptions
from unabridged_model.search.vectors import unit

router = APIRouter(tags=["drop-in"], route_class=DropInRoute)


class PredictRequest(Pinned):
    """`truncate` and `truncation_direction` are accepted, and nothing is truncated."""

    inputs: str | Items[str] | Items[Items[str]] = Field(description="A text, or [[text], [text]].")
    raw_scores: bool = False


class VectorsRequest(Pinned):
    """`truncate` is accepted, and nothing is truncated."""

    inputs: str | Items[str]
    normalize: bool = True
    prompt_name: str | None = None
    dimensions: PositiveInt | None = None


class RankingRequest(Pinned):
    query: str
    texts: Items[str]
    raw_scores: bool = False
    return_text: bool = False


class RankedText(BaseModel):
    index: int
    score: float
    text: str | None = None


@router.post("/embed")
@router.post("/", include_in_schema=False)  # where InferenceClient sends it, given a bare address
@router.post("/models/{model:path}/embed", include_in_schema=False)
async def tei_embed(
    request: VectorsRequest, ingress: TheIngress, response: Response, model: str | None = None
) -> list[list[float]]:
    """A vector for each text, in TEI's shapes."""
    name, pin = name_of(ingress, model), request.fingerprint
    options = EmbedOptions(model=name, fingerprint=pin, prompt_name=request.prompt_name)
    replies, vectors = await embed_all(ingress, options, request.inputs, request.dimensions)
    account(response, replies)
    return [(unit(vector) if request.normalize else vector).tolist() for vector in vectors]


@router.post("/rerank", response_model_exclude_none=True)
@router.post(
    "/models/{model:path}/rerank", include_in_schema=False, response_model_exclude_none=True
)
async def tei_rerank(
    request: RankingRequest, ingress: TheIngress, response: Response, model: str | None = None
) -> list[RankedText]:
    """Texts in the order of how well they answer a query, in TEI's shapes."""
    named = {"model": name_of(ingress, model), "fingerprint": request.fingerprint}
    options = validated(RerankOptions, named | {"query": request.query})
    replies = await ask_all(ingress, options, request.texts)
    account(response, replies)
    return [
        RankedText(
            index=result.index,
            score=result.logit if request.raw_scores else result.relevance_score,
            text=request.texts[result.index] if request.return_text else None,
        )
        for result in RerankEndpoint().combine(options, replies).results
    ]


@router.post("/predict")
@router.post("/models/{model:path}/predict", include_in_schema=False)
async def tei_predict(
    request: PredictRequest,
    ingress: TheIngress,
    response: Response,
    model: str | None = None,
) -> list[LabelScore] | list[list[LabelScore]]:
    """Classify in TEI's shapes. With several classifiers, call `/models/{name}/predict`."""
    inputs = [request.inputs] if isinstance(request.inputs, str) else request.inputs
    batch = [item for item in inputs if isinstance(item, list)]
    if any(len(item) != 1 for item in batch) or (not batch and len(inputs) > 1):
        raise InputError(
            "TEI reads [a, b] as a pair, and pairs are not served here. Send one text, or a batch "
            "as [[a], [b]]. For entailment, give `candidate_labels` to /v1/classify."
        )
    texts = [item if isinstance(item, str) else item[0] for item in inputs]
    options = ClassifyOptions(
        model=name_of(ingress, model), fingerprint=request.fingerprint, evidence=0
    )
    replies = await ask_all(ingress, options, texts if batch or not texts else texts[0])
    account(response, replies)
    usual: Function | None = "sigmoid" if any(len(ranked(x)) == 1 for x in replies) else None
    rows = [ranked(reply, "none" if request.raw_scores else usual) for reply in replies]
    return rows if batch else rows[0]
