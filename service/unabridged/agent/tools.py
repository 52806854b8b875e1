"""The tools. Their docstrings and types are all that an agent knows of them."""

import asyncio
import contextlib
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

from unabridged.agent.folders import Folders
from unabridged_client import AsyncClient
from unabridged_client.concurrency import each
from unabridged_client.errors import InputError, ServiceError
from unabridged_client.schema.documents import DocumentList, DocumentSummary
from unabridged_client.schema.judge import JudgeReply
from unabridged_client.schema.qa import QAReply
from unabridged_client.schema.reviews import ReviewStatus, Row
from unabridged_client.schema.search import SearchReply
from unabridged_client.sources import place_of

COLLECTION = "agent"
MAX_FILES, MAX_ROWS, MAX_CHARACTERS = 200, 10, 20_000  # in one result
_WAIT_SECONDS = 40  # many hosts give a tool up after a minute
_POLL_SECONDS = 0.2
_UPLOADS_AT_ONCE = 4

Only = Annotated[list[str] | None, Field(description="These alone, in place of a collection.")]


class AddedFile(BaseModel):
    file: str
    document_id: str | None = None
    outcome: str | None = None
    pages: int | None = None
    characters: int | None = None
    warnings: list[str] = []
    error: str | None = None

    @classmethod
    def of(cls, file: str, document: DocumentSummary) -> "AddedFile":
        return cls.model_validate(dict(document) | {"file": file, "document_id": document.id})


class Added(BaseModel):
    collection: str
    files: list[AddedFile]
    warnings: list[str]


class Reviewed(ReviewStatus):
    rows: list[Row]
    next_row: int | None = Field(description="Pass this as `first_row` for the next rows.")


class Excerpt(BaseModel):
    text: str
    start: int
    end: int
    page: int | None = Field(description="Where it starts, if the document has pages.")
    characters: int = Field(description="In the whole document.")
    next: int | None = Field(description="If the range was cut short, pass this as `start`.")
    warnings: list[str]


@dataclass(frozen=True)
class Tools:
    client: AsyncClient
    folders: Folders

    async def add(
        self, paths: Annotated[list[str], Field(min_length=1)], collection: str = COLLECTION
    ) -> Added:
        """Put local files or folders in a collection, and get each file's `document_id`.

        It reads PDF, Office, HTML, e-mail, pictures and text, of any length. A file that is there
        unchanged is skipped, and one that has changed is replaced.
        """
        found, refused = await asyncio.to_thread(self._gather, paths)
        files = await each(lambda path: self._add(path, collection), found, _UPLOADS_AT_ONCE)
        is_any = any(file.document_id for file in files)
        warnings = await self._indexed(collection) if is_any else ["No file was added."]
        return Added(collection=collection, files=[*files, *refused], warnings=warnings)

    async def documents(self, collection: str = COLLECTION, after: str = "") -> DocumentList:
        """List a collection's documents, with their names and ids."""
        return await self.client.documents(after, 50, collection=collection)

    async def search(
        self, query: str, collection: str = COLLECTION, document_ids: Only = None, top_k: int = 5
    ) -> SearchReply:
        """Find the passages that match a query best, with their documents, pages and offsets."""
        return await self.client.search(query, top_k=top_k, **_among(collection, document_ids))

    async def ask(
        self,
        questions: list[str],
        document_id: str = "",
        collection: str = COLLECTION,
        per_document: bool = False,
    ) -> QAReply:
        """Answer each question with an exact quote, its page and a status.

        With `document_id`, all of that document is read. Otherwise the collection's best passages
        are, and `per_document` gives an answer from each document. For yes or no, use `judge`.
        """
        if document_id:
            return await self.client.ask(await self.client.document(document_id), questions)
        return await self.client.ask_across(
            questions, collection=collection, per_document=per_document
        )

    async def judge(self, statements: list[str], document_id: str) -> JudgeReply:
        """Say whether a document bears out each statement, with a status and quotes as evidence."""
        return await self.client.judge(await self.client.document(document_id), statements)

    async def review(
        self,
        # No other text: the client would take that for the path of a file.
        fields: Literal["contracts"] | dict[str, str | dict[str, Any]] = "contracts",
        collection: str = COLLECTION,
        document_ids: Only = None,
        review_id: str = "",
        first_row: NonNegativeInt = 0,
    ) -> Reviewed:
        """Make a table with a row for each document. A cell has a value, quote, page and status.

        `fields` is "contracts" for the built-in ones, or maps each column's name to a question or
        to one of {"question": ..., "type": "date" or "amount" or "duration"}, {"clause": what it
        does} and {"statement": ...}. If it is still `running`, or has a `next_row`, call again
        with its `id` as `review_id`.
        """
        among = _among(collection, document_ids)
        id = review_id or (await self.client.start_review(fields, **among)).id
        try:
            async with asyncio.timeout(_WAIT_SECONDS):
                table = await self.client.review_table(id)
        except TimeoutError:
            table = await self.client.review_table(id, wait=False)
        end = first_row + MAX_ROWS
        part = {"rows": table.rows[first_row:end], "next_row": end if table.rows[end:] else None}
        return Reviewed.model_validate(dict(table) | part)

    async def read(
        self,
        document_id: str,
        start: NonNegativeInt | None = None,
        end: NonNegativeInt | None = None,
        page: PositiveInt | None = None,
    ) -> Excerpt:
        """Give a document's text from `start` to `end`, as a quote's offsets count, or one page."""
        if page and (start, end) != (None, None):
            raise InputError("Give either `page`, or `start` and `end`.")
        document = await self.client.document(document_id)
        text = await self.client.text(document)
        has_pages = "\f" in text or bool(document.pages)
        if page:
            if page > len(pages := text.split("\f")) or not has_pages:
                raise InputError(f"The document has {len(pages) if has_pages else 'no'} pages.")
            start = sum(len(earlier) + 1 for earlier in pages[: page - 1])
            end = start + len(pages[page - 1])
        start, end = start or 0, len(text) if end is None else min(end, len(text))
        if start > end:
            raise InputError(f"`start` is past `end`, or the text's {len(text):,} characters.")
        stop = min(end, start + MAX_CHARACTERS)
        return Excerpt(
            text=text[start:stop],
            start=start,
            end=stop,
            page=1 + text.count("\f", 0, start) if has_pages else None,
            characters=len(text),
            next=stop if stop < end else None,
            warnings=document.warnings,
        )

    def _gather(self, names: list[str]) -> tuple[list[Path], list[AddedFile]]:
        found: dict[Path, None] = {}
        refused = []
        for name in names:
            try:
                found |= dict.fromkeys(islice(self.folders.files(name), MAX_FILES + 1))
            except InputError as error:
                refused.append(AddedFile(file=name, error=str(error)))
            if len(found) + len(refused) > MAX_FILES:
                raise InputError(
                    f"One call adds up to {MAX_FILES} files. Name fewer, or ask the user to run "
                    "`unabridged add`."
                )
        return list(found), refused

    async def _add(self, path: Path, collection: str) -> AddedFile:
        name = self.folders.name_of(path)
        try:
            with self.folders.opened(path) as file:
                about: dict[str, Any] = {"name": name[-1000:], "place": place_of(path)}
                document = await self.client.upload(file, collection=collection, **about)
        except (InputError, ServiceError) as error:
            if isinstance(error, ServiceError) and not error.is_about_one_file:
                raise
            return AddedFile(file=name, error=str(error))
        return AddedFile.of(name, document)

    async def _indexed(self, collection: str) -> list[str]:
        """Wait a while for the index. The warnings say what it still lacks."""
        status = await self.client.collection(collection)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_WAIT_SECONDS):
                while status.indexed + status.failed < status.documents:
                    await asyncio.sleep(_POLL_SECONDS)
                    status = await self.client.collection(collection)
                return status.warnings
        so_far = f"{status.indexed:,} of {status.documents:,} documents are indexed so far."
        return [*status.warnings, so_far]


def _among(collection: str, document_ids: list[str] | None) -> dict[str, Any]:
    return {"collection": collection} if document_ids is None else {"document_ids": document_ids}
