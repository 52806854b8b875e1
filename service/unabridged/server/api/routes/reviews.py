"""Reviews: a table of fields over many documents, made in the background."""

from typing import Annotated, Literal

from fastapi import APIRouter, Header, Query, Response

from unabridged.server.api.context import JsonRoute, TheIngress
from unabridged.server.sharing.threads import compute, score
from unabridged_client.schema.reviews import (
    Cell,
    CellName,
    Correction,
    FieldsRequest,
    ReviewCounts,
    ReviewList,
    ReviewRequest,
    ReviewStatus,
)
from unabridged_client.table.formats import MEDIA_TYPES
from unabridged_client.table.table import ReviewReply

_JSON = "application/json"

router = APIRouter(prefix="/v1/reviews", tags=["reviews"], route_class=JsonRoute)

Key = Annotated[
    str | None, Header(description="Repeating the request with this key starts no second review.")
]
TableFormat = Annotated[
    Literal["json", "jsonl", "csv", "xlsx"] | None,
    Query(description="Give the table so far in this format. Without it, only the progress."),
]
Counts = Annotated[bool, Query(description="Add its fields' names, and counts of its cells.")]
Purge = Annotated[bool, Query(description="Remove the review and its table too.")]


@router.post("", status_code=202)
async def start_review(
    request: ReviewRequest,
    ingress: TheIngress,
    response: Response,
    idempotency_key: Key = None,
) -> ReviewStatus:
    """Start a table with a row for each document and a column for each field."""
    state = await ingress.reviews.start(request, idempotency_key)
    response.headers["Location"] = f"/v1/reviews/{state.id}"
    return state


@router.get("")
async def list_reviews(ingress: TheIngress) -> ReviewList:
    """Your reviews, without their tables."""
    return ReviewList(reviews=await ingress.reviews.held())


@router.post("/check", status_code=204)
async def check_fields(request: FieldsRequest, ingress: TheIngress) -> None:
    """Check fields against the models that are served, before any document is sent."""
    await score(ingress.reviews.columns, request.fields)


@router.get("/{review_id}", response_model=ReviewStatus | ReviewCounts | ReviewReply)
async def get_review(
    review_id: str, ingress: TheIngress, format: TableFormat = None, counts: Counts = False
) -> ReviewStatus | Response:
    """A review's progress, or its table. A row that is not reviewed yet has an `error`."""
    if not format:
        return await (ingress.reviews.counts if counts else ingress.reviews.status)(review_id)
    table = await ingress.reviews.table(review_id)
    if format == "json":
        return Response(await compute(table, table.model_dump_json), media_type=_JSON)
    headers = {
        "Content-Disposition": f'attachment; filename="review.{format}"',
        "X-Review-Status": table.status,
    }
    return Response(await score(table.render, format), 200, headers, MEDIA_TYPES[format])


@router.post("/{review_id}/corrections")
async def correct_cell(review_id: str, request: Correction, ingress: TheIngress) -> Cell:
    """Confirm or correct one cell, for every review of its document and field."""
    return await ingress.cells.correct(await ingress.reviews.open(review_id), request)


@router.delete("/{review_id}/corrections")
async def undo_correction(
    review_id: str, cell: Annotated[CellName, Query()], ingress: TheIngress
) -> Cell:
    """Take a correction back, so that the cell is the model's again."""
    return await ingress.cells.correct(await ingress.reviews.open(review_id), cell)


@router.delete("/{review_id}")
async def cancel_review(review_id: str, ingress: TheIngress, purge: Purge = False) -> ReviewStatus:
    """Stop a review. Its rows so far stay, and a new review does not compute them again."""
    return await ingress.reviews.cancel(review_id, deletes=purge)
