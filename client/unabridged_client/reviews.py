"""Reviews by a service: sending the files, starting the review and waiting for its table."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any
from urllib.parse import quote

from unabridged_client.concurrency import each
from unabridged_client.connection import Connection
from unabridged_client.errors import ConflictError, InputError, ServiceError
from unabridged_client.methods import OnProgress, Stage, tell
from unabridged_client.schema.common import validated
from unabridged_client.schema.documents import DocumentSummary
from unabridged_client.schema.fields import FieldsSource, load_fields
from unabridged_client.schema.reviews import (
    FieldsRequest,
    ReviewRequest,
    ReviewStatus,
    Row,
    check_size,
)
from unabridged_client.sources import Sources, by_name
from unabridged_client.table.table import ReviewReply, Table

_UPLOADS_AT_ONCE = 8
_FIRST_POLL, _LAST_POLL = 0.05, 1.0  # seconds


async def of_files(
    connection: Connection,
    upload: Callable[..., Awaitable[DocumentSummary]],
    sources: Sources,
    fields: FieldsSource,
    keep: bool,
    on_progress: OnProgress | None,
) -> Table:
    """Nobody else knows of this review, so it is removed however it ends."""
    columns, named = load_fields(fields), by_name(sources)
    check_size(len(named), len(columns))
    body = FieldsRequest(fields=columns).model_dump(mode="json", exclude_defaults=True)
    await connection.request("POST", "/v1/reviews/check", json=body)
    passing, sent, extracted = set[str](), set[int](), dict[int, float]()

    async def note(number: int, stage: Stage, share: float) -> None:
        """The last files are extracted once all are sent, and that is a stage of its own."""
        if stage == "extracting":
            extracted[number] = share
        if stage == "uploading" and share < 1:
            return
        if number not in sent:
            sent.add(number)
            await tell(on_progress, "uploading", len(sent) / len(named))
        if stage == "extracting" and len(sent) == len(named):
            await tell(on_progress, stage, sum(extracted.values()) / len(extracted))

    async def send(number: int) -> Row:
        name, source = named[number]
        try:
            if not isinstance(source, DocumentSummary):
                key = f"review {name}" if keep else None
                source = await upload(
                    source, key=key, name=name[-1000:], on_progress=partial(note, number)
                )
                passing.update([] if keep else [source.id])
            row = Row(file=name, document_id=source.id)
        except (InputError, ServiceError) as error:
            if isinstance(error, ServiceError) and not error.is_about_one_file:
                raise
            row = Row(file=name, error=str(error))
        await note(number, "uploading", 1)
        return row

    state, done = None, {}
    try:
        rows = await each(send, range(len(named)), _UPLOADS_AT_ONCE)
        if ids := [row.document_id for row in rows if row.document_id]:
            state = await start(connection, columns, {"document_ids": ids})
            done = {x.document_id: x for x in (await table(connection, state, on_progress)).rows}
    finally:
        if state:
            await connection.discard(path(state), params={"purge": True})
        for id in passing:
            await connection.discard(f"/v1/documents/{id}")
    for number, row in enumerate(rows):
        if id := row.document_id or "":
            own = {"file": row.file, "document_id": None if id in passing else id}
            rows[number] = done[id].model_copy(update=own)
    return Table(fields=columns, rows=rows)


async def start(
    connection: Connection, fields: FieldsSource, among: dict[str, Any]
) -> ReviewStatus:
    request = validated(ReviewRequest, among | {"fields": load_fields(fields)})
    body = request.model_dump(mode="json", exclude_defaults=True)
    parts = {"json": body, "headers": {"Idempotency-Key": secrets.token_hex(16)}}
    return await connection.fetch(ReviewStatus, "POST", "/v1/reviews", **parts)


async def table(
    connection: Connection,
    review: ReviewStatus | str,
    on_progress: OnProgress | None,
    *,
    waits: bool = True,
) -> ReviewReply:
    delay, own = _FIRST_POLL, path(review)
    while waits and (state := await connection.fetch(ReviewStatus, "GET", own)).status != "done":
        if state.status == "failed":
            raise ServiceError(f"The review failed. {state.error}")
        if state.status == "cancelled":
            raise ConflictError("The review was cancelled. Start it again to resume it.")
        await tell(on_progress, "reading", state.progress)
        await asyncio.sleep(delay := min(1.2 * delay, _LAST_POLL))
    reply = await connection.fetch(ReviewReply, "GET", own, params={"format": "json"})
    await tell(on_progress, "reading", reply.progress)
    return reply


def path(review: ReviewStatus | str) -> str:
    id = review if isinstance(review, str) else review.id
    return f"/v1/reviews/{quote(id, safe='').replace('.', '%2E') or '-'}"
