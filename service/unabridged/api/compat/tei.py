"""The `/predict` route of Text Embeddings Inference."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from unabridged.api.compat.drop_in import (
    DropInRoute,
    Function,
    LabelScore,
    account,
    ask_all,
    ranked,
    served,
)
from unabridged.api.context import TheIngress, TheTenant
from unabridged.tasks.classify import ClassifyRequest
from unabridged_model.errors import InputError

router = APIRouter(tags=["drop-in"], route_class=DropInRoute)


class PredictRequest(BaseModel):
    """`truncate` and `truncation_direction` are accepted, and nothing is truncated."""

    inputs: str | list[str] | list[list[str]] = Field(description="A text, or [[text], [text]].")
    raw_scores: bool = False


@router.post("/predict")
@router.post("/models/{model:path}/predict", include_in_schema=False)
async def predict(
    request: PredictRequest,
    ingress: TheIngress,
    tenant: TheTenant,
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
    name = model and served(ingress, model).name
    replies = await ask_all(ingress, tenant, ClassifyRequest, texts, model=name, evidence=0)
    account(response, replies)
    usual: Function | None = "sigmoid" if len(replies[0].scores) == 1 else None
    rows = [ranked(reply, "none" if request.raw_scores else usual) for reply in replies]
    return rows if batch else rows[0]
