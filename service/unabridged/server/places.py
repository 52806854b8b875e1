"""One rule for "the same file": a collection has one document for each place.

The same bytes leave that document as it is. Other bytes replace it, once they have proved readable.
Every step can be repeated, and of two uploads at once the later stays, so nothing needs a lock.
"""

import contextlib
from asyncio import to_thread
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from unabridged.config.settings import Settings
from unabridged.files.caveats import is_whole
from unabridged.files.revision import readers_digest
from unabridged.review.checked import carried
from unabridged.server.documents.corrections import change_corrections, corrections_of
from unabridged.server.documents.documents import Documents
from unabridged.server.readings.jobs import Jobs
from unabridged.server.search.collections import Collections
from unabridged.server.search.entries import Entry, composed
from unabridged.server.state.records import DocumentRecord
from unabridged.store.base import Store
from unabridged.store.record import digest
from unabridged_client.errors import DamagedError, InputError, NoDocumentError, StoreFullError
from unabridged_client.schema.documents import DocumentOptions, Outcome
from unabridged_client.text.charsets import labelled_encoding
from unabridged_client.text.checks import BLANK

KEPT = 100 * 365 * 24 * 3600  # the ttl of a document in a collection: clients need an expiry

_MAX_EARLIER = 16


@dataclass(frozen=True)
class Places:
    store: Store
    documents: Documents
    collections: Collections
    jobs: Jobs
    settings: Settings

    async def at(self, collection: str | None, place: str | None) -> list[DocumentRecord]:
        """The oldest first."""
        found = []
        members = await self.collections.members(collection) if collection and place else {}
        for id in [id for id, entry in members.items() if entry.place == composed(place or "")]:
            with contextlib.suppress(NoDocumentError, DamagedError):
                found.append(await self.documents.get(id))
        return sorted(found, key=_age)

    async def new(
        self, options: DocumentOptions, size: int | None, held: Sequence[DocumentRecord]
    ) -> dict[str, Any]:
        """For an upload's record. A place keeps its name, and its metadata unless given any."""
        if not options.collection:
            return {}
        if size == 0:  # no append would ever put it on the agenda
            raise InputError(f"{BLANK}.")
        earlier = dict.fromkeys(id for each in held for id in (*each.earlier, each.id))
        own: dict[str, Any] = {
            "place": options.place or options.name,
            "placing": "new",
            "kept_ttl": options.ttl or KEPT,
            "earlier": tuple(earlier)[-_MAX_EARLIER:],
            "read_by": await to_thread(self._read_by, options),
        }
        for last in _received(held)[-1:]:
            own |= {
                "name": last.name or options.name,
                "properties": options.metadata or last.properties,
            }
        return own

    async def same(
        self, held: Sequence[DocumentRecord], size: int | None, sha256: str | None, read_by: str
    ) -> DocumentRecord | None:
        """The place's document if it has these bytes, unless more of them might now be read."""
        for last in _received(held)[-1:]:
            # The first part names the charset, and the second the readers and their limits.
            (charset, _, readers), (before, _, then) = (
                read_by.partition(" "),
                last.read_by.partition(" "),
            )
            is_read_alike = charset == (before or charset) and (
                readers == then or is_whole(last.caveats)
            )
            if sha256 and size in (None, last.size) and is_read_alike:
                with contextlib.suppress(NoDocumentError, DamagedError):
                    return last if await self.documents.sha256(last) == sha256 else None
        return None

    async def keep(self, same: DocumentRecord, id: str, **given: Any) -> DocumentRecord:
        """Leave a document in place of the upload `id`, with what that says anew of it."""
        changes = {name: x for name, x in given.items() if x and x != getattr(same, name)}
        outcome: Outcome = "updated" if "properties" in changes else "unchanged"
        same = await self.documents.change(same, **changes) if changes else same
        await self.documents.touch(same)
        if same.is_complete and not same.place:  # version 0.1 left its earlier versions beside it
            await self._replace_earlier(same, await self.at(same.collection, Entry.of(same).place))
        await self.documents.forward(id, same, outcome)
        return same.model_copy(update={"outcome": outcome})

    async def awaited(
        self, upload: DocumentRecord, held: Sequence[DocumentRecord]
    ) -> DocumentRecord:
        """For its sender. Another upload may replace it before it has been looked at again."""
        try:
            return await self.documents.awaited(upload, self.settings.deadline)
        except NoDocumentError:
            old = {each.id for each in held if not each.placing}
            now = _received(await self.at(upload.collection, upload.place))
            if not (others := [each for each in now if each.id not in old]):
                raise
            return await self.awaited(others[-1].model_copy(update={"outcome": "replaced"}), held)

    async def settle(self, document: DocumentRecord) -> None:
        """Its next step: once its bytes are all there, and again once its text is."""
        try:
            await self._settle(document, await self.at(document.collection, document.place))
        except StoreFullError as error:
            self.documents.announce(document.id, error)
            raise

    async def _settle(self, document: DocumentRecord, held: Sequence[DocumentRecord]) -> None:
        before = [each for each in held if _age(each) < _age(document)]
        if document.placing == "new":
            sha256 = await self.documents.sha256(document) if before else None
            same = await self.same(before, document.size, sha256, document.read_by)
            # One that is still taking its place may be giving way to this, once this has text.
            if same and (document.is_packed or not same.placing):
                await self._give_way(document, same)
                return
            if document.is_packed:
                await self.documents.change(document, placing="compared")
                return
        if document.is_blank:
            await self.documents.change(document, error=f"{BLANK}.")
        elif later := [x for x in held if _age(x) > _age(document) and _has_text(x)]:
            await self._give_way(document, later[-1])
        else:
            await self._replace_earlier(document, held)
            is_new = not (_received(before) or (document.earlier and not before))
            outcome, ttl = "added" if is_new else "replaced", document.kept_ttl
            await self.documents.change(document, placing=None, outcome=outcome, ttl=ttl)

    async def _give_way(self, upload: DocumentRecord, other: DocumentRecord) -> None:
        await self.jobs.copy(upload, other)
        given: dict[str, Any] = {"properties": upload.properties, "checksum": upload.checksum}
        given |= {"ttl": upload.kept_ttl != KEPT and upload.kept_ttl}
        await self.keep(other, upload.id, **given if _age(other) < _age(upload) else {})

    async def _replace_earlier(self, new: DocumentRecord, held: Sequence[DocumentRecord]) -> None:
        for old in reversed(held):
            if _age(old) < _age(new):
                with contextlib.suppress(NoDocumentError):
                    await self._replace(old, new)

    async def _replace(self, old: DocumentRecord, new: DocumentRecord) -> None:
        if cells := (await to_thread(corrections_of, self.store, old.id)).cells:
            text, before = await self.documents.text(new), None
            with contextlib.suppress(DamagedError):
                before = await self.documents.text(old)
            if text != before:
                cells = await to_thread(lambda: {k: carried(x, text) for k, x in cells.items()})
            await to_thread(change_corrections, self.store, new.id, lambda own: cells | own)
        if old.placing and old.has_all_bytes and not old.error:  # its sender waits for a reply
            await self.documents.forward(old.id, new, "replaced")
        else:
            await self.documents.remove(old.id)

    def _read_by(self, options: DocumentOptions) -> str:
        charset = digest(labelled_encoding(options.charset), options.verbatim)[:8]
        return f"{charset} {digest(readers_digest(), str(self.settings.file_limits))[:8]}"


def _age(document: DocumentRecord) -> tuple[datetime, str]:
    return document.created_at, document.id


def _received(documents: Sequence[DocumentRecord]) -> list[DocumentRecord]:
    return [each for each in documents if each.has_all_bytes and not each.error]


def _has_text(document: DocumentRecord) -> bool:
    return bool(_received([document])) and not (document.is_packed or document.is_blank)
