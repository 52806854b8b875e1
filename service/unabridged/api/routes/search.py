"""Search, and collections."""

from fastapi import APIRouter

from unabridged.api.context import JsonRoute, TheIngress, TheTenant
from unabridged.schema.search import CollectionStatus, SearchReply, SearchRequest

router = APIRouter(prefix="/v1", tags=["search"], route_class=JsonRoute)


@router.post("/search")
async def search(request: SearchRequest, ingress: TheIngress, tenant: TheTenant) -> SearchReply:
    """The passages that match a query best, by their words and their vectors together."""
    return await ingress.search.search(request, tenant)


@router.get("/collections/{name:path}")
async def get_collection(name: str, ingress: TheIngress, tenant: TheTenant) -> CollectionStatus:
    """How many documents a collection has, and how many of them are indexed."""
    return await ingress.search.collection(name, tenant)
