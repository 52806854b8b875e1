"""The records that the ingress keeps in the store."""

import contextlib
from datetime import datetime
from functools import cache
from typing import Any, Literal, Self

from pydantic import Field, TypeAdapter

from unabridged.config.keys import ANONYMOUS
from unabridged.files.caveats import Caveat, Kind, unread
from unabridged.files.decoding import UNDECLARED, Decoding
from unabridged.files.sniffing import Format
from unabridged.store.base import Row
from unabridged.store.record import Record, digest
from unabridged_client.errors import DamagedError, InputError
from unabridged_client.schema.common import Metadata
from unabridged_client.schema.documents import DocumentSummary, Outcome, ReadingStatus
from unabridged_client.text.checks import BLANK
from unabridged_model.reading.reading import AnyReading, Reading
from unabridged_model.reading.task import AnyTask

_CUT_CHAR = 3  # the most bytes of an unfinished character


class DocumentRecord(Record):
    """What is known of a document's bytes. Only appends change it."""

    newest = 2

    id: str
    created_at: datetime
    ttl: int
    tenant: str | None = ANONYMOUS  # None while it serves one request only
    origin: str = ""  # a digest of the request that made it, to tell a retry from a reused key
    metadata: str = ""  # tus' Upload-Metadata, as sent
    name: str | None = None
    collection: str | None = None
    properties: Metadata = Field(default={})  # what the API calls its metadata
    checksum: str | None = None

    # In a collection. Until it has taken its place there, it lives as long as any other document.
    place: str | None = None
    earlier: tuple[str, ...] = ()  # the ids of the versions before it
    placing: Literal["new", "compared"] | None = None
    kept_ttl: int | None = None
    outcome: Outcome | None = None
    read_by: str = ""  # a digest of the readers and limits that it met

    size: int = 0
    length: int | None = None  # the final size, once it is known
    error: str | None = None  # why it cannot be read

    kind: Format | None = None  # None until its first bytes tell
    decoding: Decoding = UNDECLARED
    is_packed: bool = False  # its text has yet to be extracted
    progress: float = 0  # of that extraction
    num_saved: int = 0  # rows of the pages that it has done
    num_pages: int | None = None
    ocr_pages: tuple[int, ...] = ()
    unread: tuple[str, ...] = ()  # extraction's warnings
    unread_kinds: tuple[Kind, ...] = ()  # one for each, unless version 0.1 stored them

    # As UTF-8, the text is `shared_size` of its bytes from `shared_start`, then the `text` stream.
    shared_start: int = 0
    shared_size: int = 0
    own_start: int = 0  # what the stream holds before this is void. Only format 2 has any.
    own_size: int = 0
    num_chars: int = 0
    is_blank: bool = True
    has_pages: bool = False  # its text has a form feed

    @property
    def has_all_bytes(self) -> bool:
        return self.size == self.length

    @property
    def is_only_placing(self) -> bool:
        """Whether all that it has yet to do is to take its place, which takes a moment."""
        return self.status == "extracting" and not self.is_packed

    @property
    def is_complete(self) -> bool:
        """Whether its text is all there."""
        return self.status == "complete"

    @property
    def status(self) -> Literal["uploading", "extracting", "complete", "failed"]:
        if self.error:
            return "failed"
        if not self.has_all_bytes:
            return "uploading"
        return "extracting" if self.is_packed or self.placing else "complete"

    @property
    def text_size(self) -> int:
        return 0 if self.is_packed else self.shared_size + self.own_size - self.own_start

    @property
    def caveats(self) -> list[Caveat]:
        kinds = self.unread_kinds or map(_kind_in_format_2, self.unread)
        caveats = [*map(Caveat, kinds, self.unread), *self.decoding.caveats]
        waiting = self.size - self.decoding.num_bytes
        if self.status == "uploading" and not self.is_packed and waiting > _CUT_CHAR:
            caveats.append(
                unread(
                    f"The last {waiting:,} bytes wait for more, to tell their encoding or format "
                    "by. Declare `charset` or `verbatim` to have them read at once."
                )
            )
        return caveats

    def without_text(self) -> Self:
        """For reading its bytes anew. A stream cannot shrink, so what it holds is passed over."""
        void = {"own_start": self.own_size, "format": 2} if self.own_size else {}
        fresh = {"shared_start": 0, "shared_size": 0, "num_chars": 0, "is_blank": True}
        return self.model_copy(update=void | fresh | {"decoding": Decoding(self.decoding.encoding)})

    def check_has_text(self) -> None:
        if self.error:
            raise InputError(self.error)
        if self.is_packed:
            raise InputError(f"A {self.kind} file can be read only once all of it has arrived.")

    def check_readable(self) -> None:
        self.check_has_text()
        if self.is_blank:
            raise InputError(f"{BLANK}{'' if self.is_complete else ' so far'}.")

    def summary(self) -> DocumentSummary:
        is_plain = self.kind == "text" and self.is_complete
        return DocumentSummary(
            id=self.id,
            name=self.name,
            collection=self.collection,
            metadata=self.properties,
            checksum=self.checksum,
            outcome=self.outcome,
            status=self.status,
            progress=1 if self.is_complete else self.progress,
            error=self.error,
            size=self.size,
            format=self.kind,
            encoding=self.decoding.encoding or ("utf-8" if is_plain else None),
            pages=self.num_pages,
            ocr_pages=list(self.ocr_pages),
            characters=self.num_chars,
            created_at=self.created_at,
            ttl=self.ttl,
            warnings=[f"{BLANK}."]
            if self.is_complete and self.is_blank
            else [x.text for x in self.caveats],
        )


class ForwardRecord(Record):
    """What is left of an upload whose collection had its file already."""

    document: str
    outcome: Outcome


class ReadingRecord(Record):
    """A reading as last committed."""

    format: int = 2
    reading: Any  # a Reading, of its task's types
    text_size: int = 0  # every full window within this many bytes of text has been read

    @classmethod
    def at(cls, row: Row | None, task: AnyTask) -> "ReadingRecord":
        """The record in a row. A reading that is lost or damaged starts again."""
        if row:
            with contextlib.suppress(DamagedError, ValueError, KeyError, TypeError):
                record = cls.load(row)
                fields = record.reading
                if record.format == 1:  # it held the state of either task among its own fields
                    fields["state"] = fields | {"paragraph_votes": fields["paragraph"]["votes"]}
                reading = _adapter(task.types).validate_python(fields)
                return cls(version=row.version, reading=reading, text_size=record.text_size)
        return cls(version=row.version if row else 0, reading=Reading(task.start()))

    def is_behind(self, document: DocumentRecord) -> bool:
        has_more = document.is_complete or self.text_size < document.text_size
        return has_more and not self.reading.is_finished

    def progress(self, document: DocumentRecord) -> float:
        if self.reading.is_finished:
            return 1
        return min(float(self.reading.marks[-1].byte) / max(document.text_size, 1), 1)


class JobRecord(Record):
    """A request that runs in the background. It moves one reading for each of its tasks."""

    state: ReadingStatus


def _kind_in_format_2(warning: str) -> Kind:
    """These sentences are stored already, so the list never changes."""
    notices = (
        *(
            "Struck-out text",
            "A line runs through",
            "Text side by side",
            "A symbol beside a number",
        ),
        *("A number in the margin", "Numbers that are struck out", "The page numbers its parts"),
        "Text was read by OCR",
    )
    return "notice" if warning.startswith(notices) else "unread"


@cache
def _adapter(types: tuple[Any, Any]) -> TypeAdapter[AnyReading]:
    return TypeAdapter(Reading[types])  # type: ignore[misc, valid-type]


def reading_name(fingerprint: str, task: AnyTask) -> str:
    """Requests share a reading when they share a task; two versions of a model never do."""
    return digest(fingerprint, task.key())
