"""The records that the engine keeps in the store, as JSON with a format version."""

import hashlib
import json
from dataclasses import astuple
from datetime import datetime
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from unabridged.access import ANONYMOUS
from unabridged.errors import DamagedError
from unabridged.replies import DocumentSummary, ReadingStatus
from unabridged.store.base import Row
from unabridged_model.reading.reading import Reading
from unabridged_model.reading.task import Task

FORMAT = 1


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    version: int = Field(default=0, exclude=True)  # of the row that it came from

    @classmethod
    def load(cls, row: Row) -> Self:
        try:
            fields = json.loads(row.value)
            if fields["format"] > FORMAT:
                raise DamagedError(
                    f"A record has format {fields['format']}. Upgrade Unabridged to open it."
                )
            return cls.model_validate(fields | {"version": row.version})
        except (ValueError, KeyError, TypeError) as error:
            raise DamagedError(
                f"A stored {cls.__name__.lower()} is damaged. Upload the document again."
            ) from error

    def dump(self) -> bytes:
        return self.model_dump_json().encode()


class Document(Record):
    """What is known of a document's bytes. Only appends change it."""

    id: str
    created_at: datetime
    ttl: int
    tenant: str | None = ANONYMOUS  # None while it serves one request only
    origin: str = ""  # a digest of the request that made it, to tell a retry from a reused key
    metadata: str = ""  # tus' Upload-Metadata, as sent

    size: int = 0
    length: int | None = None  # the final size, once it is known
    # The bytes that are text: after any byte order mark, and before a character that is cut.
    text_start: int = 0
    text_end: int = 0
    num_chars: int = 0
    is_blank: bool = True

    @property
    def is_complete(self) -> bool:
        return self.size == self.length

    @property
    def text_size(self) -> int:
        return self.text_end - self.text_start

    def summary(self) -> DocumentSummary:
        is_empty = self.is_complete and self.is_blank
        return DocumentSummary(
            id=self.id,
            status="complete" if self.is_complete else "uploading",
            size=self.size,
            characters=self.num_chars,
            created_at=self.created_at,
            ttl=self.ttl,
            warnings=["The document is empty or holds only blank characters."] if is_empty else [],
        )


class Bookmark(Record):
    """A reading as last committed."""

    reading: Reading = Reading()
    text_size: int = 0  # every full window within this many bytes of text has been read

    @classmethod
    def at(cls, row: Row | None) -> "Bookmark":
        """The bookmark in a row. A reading that is lost or damaged starts again."""
        try:
            return cls.load(row) if row else cls()
        except DamagedError:
            return cls(version=row.version if row else 0)

    def is_behind(self, document: Document) -> bool:
        has_more = document.is_complete or self.text_size < document.text_size
        return has_more and not self.reading.is_finished

    def progress(self, document: Document) -> float:
        if self.reading.is_finished:
            return 1
        return min(self.reading.marks[-1].byte / max(document.text_size, 1), 1)


class Job(Record):
    """A request that runs in the background. It moves one reading for each of its tasks."""

    state: ReadingStatus


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def reading_name(fingerprint: str, task: Task) -> str:
    """Requests share a reading when they share a task; two versions of a model never do."""
    return digest(fingerprint, astuple(task))
