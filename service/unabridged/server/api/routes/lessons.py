"""Lessons: what a collection's corrections teach the fields of its reviews."""

from fastapi import APIRouter

from unabridged.server.api.context import JsonRoute, TheIngress
from unabridged_client.schema.lessons import LessonsReport, LessonsRequest

router = APIRouter(prefix="/v1/lessons", tags=["reviews"], route_class=JsonRoute)


@router.post("")
async def teach(request: LessonsRequest, ingress: TheIngress) -> LessonsReport:
    """Teach a review's clause fields from its corrections, for later reviews of its collection."""
    return await ingress.lessons.teach(await ingress.reviews.table(request.review_id))


@router.delete("", status_code=204)
async def forget_lessons(collection: str, ingress: TheIngress) -> None:
    """Remove all that a collection was taught. Its corrections stay."""
    await ingress.lessons.forget(collection)
