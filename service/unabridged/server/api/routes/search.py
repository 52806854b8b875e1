"""Search, and collections."""

from fastapi import APIRouter

from unabridged.server.api.context import JsonRoute, TheIngress
from unabridged_client.schema.search import CollectionStatus, SearchReply, SearchRequest

router = APIRouter(prefix="/v1", tags=["search"], route_class=JsonRoute)


@router.post("/search")
async def search(request: SearchRequest, ingress: TheIngress) -> SearchReply:
    """The passages that match a query best, by their words and their vectors together."""
    return await ingress.requests.search(request)


@router.get("/collections/{name:path}")
async def get_collection(name: str, ingress: TheIngress) -> CollectionStatus:
    """How many documents a collection has, and how many of them are indexed."""
    return await ingress.lookup.status(name)
