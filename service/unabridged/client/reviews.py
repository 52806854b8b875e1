"""The client's methods for reviews."""

import asyncio
import contextlib
import secrets
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import anyio

from unabridged.client.connection import ABOUT_ONE_FILE, Connection
from unabridged.client.methods import OnProgress, tell
from unabridged.client.sources import Source
from unabridged.errors import ConflictError, ServiceError
from unabridged.ingress.concurrency import each
from unabridged.review.fields import Field, FieldsSource, load_fields
from unabridged.review.schema import (
    FieldsRequest,
    ReviewReply,
    ReviewRequest,
    ReviewStatus,
    Row,
    Table,
    check_size,
)
from unabridged.review.sources import Sources, by_name
from unabridged.schema.documents import DocumentSummary
from unabridged.tasks.schema import validated
from unabridged_model.errors import InputError, UnabridgedError
from unabridged_model.text.charsets import labelled_encoding

_UPLOADS_AT_ONCE = 8
_FIRST_POLL, _LAST_POLL = 0.05, 1.0  # seconds


class AsyncReviews:
    _connection: Connection
    upload: Callable[..., Any]
    _discard: Callable[..., Any]

    async def review(
        self,
        sources: Sources,
        fields: FieldsSource,
        *,
        keep: bool = False,
        charset: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> Table:
        """A row for each source. `fields` is "contracts", a YAML file's path, or a mapping.

        With `keep`, the files stay on the service until they expire, and a later review of the
        same files computes only the cells that are new.
        """
        columns, named = load_fields(fields), by_name(sources)
        check_size(len(named), len(columns))
        labelled_encoding(charset or "")
        body = FieldsRequest(fields=columns).model_dump(mode="json", exclude_defaults=True)
        await self._connection.request("POST", "/v1/reviews/check", json=body)
        uploaded, sent = set[str](), list[str]()

        async def send(pair: tuple[str, Source]) -> Row:
            name, source = pair
            try:
                if not isinstance(source, DocumentSummary):
                    about = {"key": f"review {name}" if keep else None, "name": name[-1000:]}
                    source = await self.upload(source, charset=charset, **about)
                    assert isinstance(source, DocumentSummary)
                    uploaded.add(source.id)
                row = Row(file=name, document_id=source.id)
            except (InputError, ServiceError) as error:
                if isinstance(error, ServiceError) and error.status not in ABOUT_ONE_FILE:
                    raise
                row = Row(file=name, error=str(error))
            sent.append(name)
            await tell(on_progress, "uploading", len(sent) / len(named))
            return row

        try:
            rows = await each(send, named, _UPLOADS_AT_ONCE)
            ids = [row.document_id for row in rows if row.document_id]
            done = await self._run(columns, ids, on_progress) if ids else {}
        finally:
            for id in () if keep else uploaded:
                await self._discard(id)
        for number, row in enumerate(rows):
            if id := row.document_id or "":
                is_gone = id in uploaded and not keep
                own = {"file": row.file, "document_id": None if is_gone else id}
                rows[number] = done[id].model_copy(update=own)
        return Table(fields=columns, rows=rows)

    async def start_review(self, /, fields: FieldsSource, **among: Any) -> ReviewStatus:
        """Start a review of a `collection` or of `document_ids`, perhaps narrowed by `where`."""
        request = validated(ReviewRequest, among | {"fields": load_fields(fields)})
        body = request.model_dump(mode="json", exclude_defaults=True)
        parts = {"json": body, "headers": {"Idempotency-Key": secrets.token_hex(16)}}
        return await self._connection.fetch(ReviewStatus, "POST", "/v1/reviews", **parts)

    async def review_status(self, review: ReviewStatus | str) -> ReviewStatus:
        return await self._connection.fetch(ReviewStatus, "GET", _path(review))

    async def review_table(
        self,
        review: ReviewStatus | str,
        on_progress: OnProgress | None = None,
        *,
        wait: bool = True,
    ) -> ReviewReply:
        """Its table once it is done, or without `wait` as far as it has come."""
        delay = _FIRST_POLL
        while wait and (state := await self.review_status(review)).status != "done":
            if state.status == "failed":
                raise ServiceError(f"The review failed. {state.error}")
            if state.status == "cancelled":
                raise ConflictError("The review was cancelled. Start it again to resume it.")
            await tell(on_progress, "reading", state.progress)
            await asyncio.sleep(delay := min(1.2 * delay, _LAST_POLL))
        query = {"format": "json"}
        table = await self._connection.fetch(ReviewReply, "GET", _path(review), params=query)
        await tell(on_progress, "reading", table.progress)
        return table

    async def cancel_review(self, review: ReviewStatus | str) -> ReviewStatus:
        return await self._connection.fetch(ReviewStatus, "DELETE", _path(review))

    async def _run(
        self, fields: dict[str, Field], ids: list[str], on_progress: OnProgress | None
    ) -> dict[str | None, Row]:
        """Nobody else knows of this review, so it is removed however it ends."""
        state = await self.start_review(fields, document_ids=ids)
        try:
            return {x.document_id: x for x in (await self.review_table(state, on_progress)).rows}
        finally:
            with anyio.CancelScope(shield=True), contextlib.suppress(UnabridgedError):
                query = {"purge": True}
                await self._connection.request("DELETE", _path(state), params=query, retry=False)


def _path(review: ReviewStatus | str) -> str:
    id = review if isinstance(review, str) else review.id
    return f"/v1/reviews/{quote(id, safe='').replace('.', '%2E') or '-'}"
