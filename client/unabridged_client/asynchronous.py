"""The client. All its logic is here; the blocking one borrows it."""

import asyncio
import contextlib
import json
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx
from pydantic import BaseModel

from unabridged_client import events, reviews, uploading
from unabridged_client.connection import Connection, M
from unabridged_client.errors import ConflictError, InputError, NotFoundError, OtherVersionError
from unabridged_client.methods import AsyncMethods, OnProgress, tell
from unabridged_client.schema.common import Options, Reply, validated
from unabridged_client.schema.documents import (
    DocumentList,
    DocumentOptions,
    DocumentStatus,
    DocumentSummary,
    Filter,
    ReadingStatus,
)
from unabridged_client.schema.fields import FieldsSource
from unabridged_client.schema.lessons import LessonsReport
from unabridged_client.schema.qa import QAReply, QARequest
from unabridged_client.schema.rerank import RerankReply, RerankRequest
from unabridged_client.schema.reviews import ReviewStatus
from unabridged_client.schema.search import CollectionStatus, SearchReply, SearchRequest
from unabridged_client.schema.service import ModelInfo, ModelList
from unabridged_client.schema.tasks import TASKS, LaterOptions, LaterReply, task_of
from unabridged_client.sources import File, Source, Sources, Stored, id_of, opened, place_of
from unabridged_client.table.table import ReviewReply, Table
from unabridged_client.text.charsets import labelled_encoding
from unabridged_client.text.checks import check_text

_MAX_INLINE = 50_000  # characters; a longer text is uploaded, and read with no deadline
_NO_LIMIT = httpx.Timeout(None, connect=10)  # the service keeps the deadline


class AsyncClient(AsyncMethods):
    """A running service. `url` and `api_key` default to UNABRIDGED_URL and UNABRIDGED_API_KEY.

    A request that fails for a passing reason is repeated for `patience` seconds. Files are sent in
    parts of `part_size` bytes.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        patience: float = 120,
        part_size: int = 4 * 2**20,
    ) -> None:
        self._connection = Connection(url, api_key, patience)
        self._part_size = part_size

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._connection.http.aclose()

    async def models(self) -> list[ModelInfo]:
        return (await self._connection.fetch(ModelList, "GET", "/v1/models")).models

    async def read(
        self,
        source: Source,
        options: Options,
        charset: str | None = None,
        on_progress: OnProgress | None = None,
        key: str | None = None,
    ) -> Reply:
        """Carry out a request of any task. With a `key`, one that is cut short can go on."""
        if isinstance(source, DocumentSummary):
            if not on_progress:
                return await self._ask(options, document_id=source.id)
            return await self._read_stored(source, options, on_progress)
        if isinstance(source, str) and len(source) <= _MAX_INLINE and not on_progress:
            check_text(source)
            return await self._ask(options, text=source)

        async with self._uploaded(source, charset, None, key, on_progress, options) as id:
            reply = await self._read_stored(id, options, on_progress)
        await self._connection.discard(_path(id))
        return reply.model_copy(update={"document": None})

    async def rerank(self, /, query: str, documents: Sequence[str], **options: Any) -> RerankReply:
        """Order texts by how well they answer a query. `options` are those of /v1/rerank."""
        request = validated(RerankRequest, options | {"query": query, "documents": documents})
        return await self._post(RerankReply, "/v1/rerank", request)

    async def search(self, /, query: str, **options: Any) -> SearchReply:
        """Find passages in a `collection` or `document_ids`. `options` are those of /v1/search."""
        request = validated(SearchRequest, options | {"query": query})
        return await self._post(SearchReply, "/v1/search", request)

    async def ask_across(self, /, questions: str | Sequence[str], **options: Any) -> QAReply:
        """Answer from a `collection` or from `document_ids`. `options` are those of /v1/qa."""
        questions = [questions] if isinstance(questions, str) else questions
        request = validated(QARequest, options | {"questions": questions})
        return await self._post(QAReply, "/v1/qa", request)

    async def collection(self, name: str) -> CollectionStatus:
        """How many documents a collection has, and how many of them are indexed."""
        path = f"/v1/collections/{quote(name, safe='').replace('.', '%2E')}"
        return await self._connection.fetch(CollectionStatus, "GET", path)

    async def upload(
        self,
        /,
        source: str | File,
        *,
        charset: str | None = None,
        ttl: int | None = None,
        key: str | None = None,
        on_progress: OnProgress | None = None,
        **about: Any,
    ) -> DocumentStatus:
        """Store a text or a file, to ask it many times. With a `key`, another call resumes it.

        `about` may hold its `name`, `collection`, `place`, `metadata` and `checksum`.
        """
        if validated(DocumentOptions, about).collection and isinstance(source, PathLike):
            about = ({} if about.get("name") else {"place": place_of(source)}) | about
        async with self._uploaded(source, charset, ttl, key, on_progress, **about) as id:
            with contextlib.suppress(NotFoundError):  # it may give way to the same file
                await self._extraction(id, on_progress)
            while (document := await self.document(id)).status == "extracting":
                with contextlib.suppress(NotFoundError):
                    await self._extraction(id, on_progress)
            if document.error:
                raise InputError(document.error)
            return document

    async def document(self, document: Stored) -> DocumentStatus:
        """A stored document's status, with its readings."""
        return await self._connection.fetch(DocumentStatus, "GET", _path(document))

    async def documents(self, /, after: str = "", limit: int = 100, **wanted: Any) -> DocumentList:
        """A page of documents. `wanted` may hold a `name`, a `collection` and `where`."""
        query = {"after": after, "limit": limit} | validated(Filter, wanted).model_dump(
            exclude_none=True
        )
        query |= {"where": json.dumps(query["where"])} if "where" in query else {}
        return await self._connection.fetch(DocumentList, "GET", "/v1/documents", params=query)

    async def text(self, document: Stored) -> str:
        """The text that offsets refer to."""
        return (await self._connection.request("GET", _path(document, "text"))).content.decode()

    async def delete(self, document: Stored) -> None:
        await self._connection.request("DELETE", _path(document))

    async def start(self, /, document: Stored, **options: Any) -> ReadingStatus:
        """Start a request in the background. Without `task`, it classifies or answers."""
        kind = known.options if (known := TASKS.get(task_of(options))) else LaterOptions
        return await self._start(document, validated(kind, options))

    async def wait(
        self, document: Stored, reading: ReadingStatus, on_progress: OnProgress | None = None
    ) -> Reply:
        """A reading's result, once it is done."""
        if on_progress and reading.status == "running":
            await self._extraction(document, on_progress, reading)
        if reading.status != "done":
            async with contextlib.aclosing(self.events(document, reading)) as changes:
                async for event in changes:
                    assert isinstance(event.data, ReadingStatus)
                    if (reading := event.data).status != "running":
                        break
                    await tell(on_progress, "reading", reading.progress)
        if reading.status == "failed":
            raise InputError(reading.error)
        if reading.status != "done" or not reading.result:
            raise ConflictError("The reading was cancelled. Start it again to resume it.")
        await tell(on_progress, "reading", 1)
        return reading.result

    async def cancel(self, document: Stored, reading: ReadingStatus) -> ReadingStatus:
        path = _path(document, "readings", reading.id)
        return await self._connection.fetch(ReadingStatus, "DELETE", path)

    def events(
        self, document: Stored, reading: ReadingStatus | None = None
    ) -> AsyncGenerator[events.Event]:
        """What happens to a document and its readings, or to one reading, until all has ended."""
        one = ("readings", reading.id) if reading else ()
        return events.follow(self._connection, _path(document, *one, "events"))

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
        labelled_encoding(charset or "")
        upload = partial(self.upload, charset=charset)
        return await reviews.of_files(self._connection, upload, sources, fields, keep, on_progress)

    async def start_review(self, /, fields: FieldsSource, **among: Any) -> ReviewStatus:
        """Start a review of a `collection` or of `document_ids`, perhaps narrowed by `where`."""
        return await reviews.start(self._connection, fields, among)

    async def review_status(self, review: ReviewStatus | str) -> ReviewStatus:
        return await self._connection.fetch(ReviewStatus, "GET", reviews.path(review))

    async def review_table(
        self,
        review: ReviewStatus | str,
        on_progress: OnProgress | None = None,
        *,
        wait: bool = True,
    ) -> ReviewReply:
        """Its table once it is done, or without `wait` as far as it has come."""
        return await reviews.table(self._connection, review, on_progress, waits=wait)

    async def cancel_review(self, review: ReviewStatus | str) -> ReviewStatus:
        return await self._connection.fetch(ReviewStatus, "DELETE", reviews.path(review))

    async def teach(self, review: ReviewStatus | str) -> LessonsReport:
        """Teach a review's fields from its corrections, for later reviews of its collection."""
        body = {"review_id": review if isinstance(review, str) else review.id}
        parts = {"json": body, "timeout": _NO_LIMIT}
        return await self._connection.fetch(LessonsReport, "POST", "/v1/lessons", **parts)

    async def forget_lessons(self, collection: str) -> None:
        await self._connection.request("DELETE", "/v1/lessons", params={"collection": collection})

    async def _extraction(
        self, document: Stored, on_progress: OnProgress | None, reading: ReadingStatus | None = None
    ) -> None:
        """Wait while a document's text is being extracted, unless `reading` ends first."""
        has_begun = False
        async with contextlib.aclosing(self.events(document)) as changes:
            async for event in changes:
                if isinstance(state := event.data, DocumentSummary):
                    has_begun |= state.status == "extracting"
                    if has_begun and not state.error:
                        share = 1 if state.status == "complete" else state.progress
                        await tell(on_progress, "extracting", share)
                    if state.status != "extracting":
                        return
                elif reading and state.id == reading.id and state.status != "running":
                    return

    async def _read_stored(
        self, document: Stored, options: Options, on_progress: OnProgress | None
    ) -> Reply:
        reply = await self.wait(document, await self._start(document, options), on_progress)
        if options.fingerprint not in (None, reply.fingerprint):  # it was replaced meanwhile
            raise OtherVersionError(reply.model, reply.fingerprint, options.fingerprint)
        return reply

    async def _ask(self, options: Options, **source: str) -> Reply:
        parts = {"json": _body(options) | source, "timeout": _NO_LIMIT}
        kind = known.reply if (known := TASKS.get(options.task)) else LaterReply
        return await self._connection.fetch(kind, "POST", f"/v1/{options.task}", **parts)

    async def _post(self, kind: type[M], path: str, request: BaseModel) -> M:
        body = request.model_dump(mode="json", exclude_unset=True)
        return await self._connection.fetch(kind, "POST", path, json=body, timeout=_NO_LIMIT)

    async def _start(self, document: Stored, options: Options) -> ReadingStatus:
        path = _path(document, "readings")
        return await self._connection.fetch(ReadingStatus, "POST", path, json=_body(options))

    @contextlib.asynccontextmanager
    async def _uploaded(
        self,
        source: str | File,
        charset: str | None,
        ttl: int | None,
        key: str | None,
        on_progress: OnProgress | None,
        early: Options | None = None,
        /,
        **about: Any,
    ) -> AsyncIterator[str]:
        """A new document's id. A failure deletes the document, unless its key can resume it."""
        fields: dict[str, object] = {"charset": charset, "ttl": ttl}
        if isinstance(source, str):
            check_text(source)
            source, fields = source.encode(), {"verbatim": "true", "ttl": ttl}
        name = about.pop("name", None) or (
            Path(source).name if isinstance(source, PathLike) else None
        )
        fields |= {k: v if isinstance(v, str | None) else json.dumps(v) for k, v in about.items()}
        id = ""
        try:
            with contextlib.ExitStack() as stack:
                file = await asyncio.to_thread(stack.enter_context, opened(source))  # or a pipe
                if about.get("collection"):
                    fields["sha256"] = await asyncio.to_thread(uploading.sha256, file)
                sending = uploading.upload(
                    self._connection, file, name, fields, key, self._part_size
                )
                async with contextlib.aclosing(sending):
                    async for id, share in sending:
                        if early and share < 1:  # it is read while the rest is on its way
                            await self._start(id, early)
                            early = None
                        await tell(on_progress, "uploading", share)
            yield id
        except BaseException as error:
            if id and (key is None or isinstance(error, InputError)):
                await self._connection.discard(_path(id))
            raise


def _path(document: Stored, *rest: str) -> str:
    return "/".join(["/v1/documents", quote(id_of(document), safe="") or "-", *rest])


def _body(options: Options) -> dict[str, Any]:
    """Only what was asked for, so that the service's own defaults hold."""
    return options.model_dump(mode="json", exclude_unset=True) | {"task": options.task}
