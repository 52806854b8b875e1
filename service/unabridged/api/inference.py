"""Classify and QA."""

from fastapi import APIRouter

from unabridged.api.context import JsonRoute, TheEngine, TheTenant
from unabridged.replies import ClassifyReply, ModelList, QAReply, Reply
from unabridged.requests import ClassifyRequest, QARequest

router = APIRouter(prefix="/v1", tags=["inference"], route_class=JsonRoute)


@router.post("/classify", response_model=ClassifyReply)
async def classify(request: ClassifyRequest, engine: TheEngine, tenant: TheTenant) -> Reply:
    """Label a text or a stored document, reading all of it."""
    return await engine.inference.ask(request, tenant)


@router.post("/qa", response_model=QAReply)
async def answer(request: QARequest, engine: TheEngine, tenant: TheTenant) -> Reply:
    """Find the answers to questions in a text or a stored document."""
    return await engine.inference.ask(request, tenant)


@router.get("/models")
async def list_models(engine: TheEngine) -> ModelList:
    """The models served, their window layouts, and where they run."""
    return ModelList(models=[model.info() for model in engine.catalog])
