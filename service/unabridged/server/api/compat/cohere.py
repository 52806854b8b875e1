"""The second version of Cohere's rerank route. The first has the path of our own."""

from typing import cast

from fastapi import APIRouter

from unabridged.server.api.compat.drop_in import DropInRoute, name_of
from unabridged.server.api.context import TheIngress
from unabridged_client.schema.rerank import RerankReply, RerankRequest

router = APIRouter(tags=["drop-in"], route_class=DropInRoute)


@router.post("/v2/rerank")
async def cohere_rerank(request: RerankRequest, ingress: TheIngress) -> RerankReply:
    """The same as /v1/rerank, for Cohere's `ClientV2`."""
    named = request.model_copy(update={"model": name_of(ingress, request.model)})
    return cast("RerankReply", await ingress.requests.ask(named))
