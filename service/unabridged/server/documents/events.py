"""Following a document.

An event is a row's new state, and its id is the row's version. So there is no log to keep: whoever
comes back with an id gets the latest state of everything that has changed since.
"""

import asyncio
from asyncio import to_thread
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from pydantic import BaseModel

from unabridged.config.settings import Settings
from unabridged.server import notifier as notices
from unabridged.server.sharing.room import Room
from unabridged.server.sharing.threads import compute
from unabridged.server.state.records import DocumentRecord, JobRecord
from unabridged.store.base import RECORD, Row, Store
from unabridged_client.errors import NoDocumentError, StoreDownError

LOOK_SECONDS = 1.0  # between looks for what no notice tells of: an expiry, or another service


@dataclass(frozen=True)
class Change:
    id: int
    name: str
    data: BaseModel
    is_final: bool  # the last one about this document or job


class Deleted(BaseModel):
    id: str


_Read = asyncio.Task[dict[str, Change] | None]


class Events:
    """A follower sleeps until it gets a notice. Those of one document share each read."""

    def __init__(self, store: Store, settings: Settings, notifier: notices.Notifier) -> None:
        self._store = store
        self._notifier = notifier
        self.listeners = Room(settings.max_listeners)
        self._is_closed = False
        self._followed: Counter[str] = Counter()
        self._versions: dict[str, int] = {}
        self._reads: WeakKeyDictionary[asyncio.Event, dict[object, _Read]] = WeakKeyDictionary()

    async def run(self) -> None:
        """Look at all followed documents in one call to the store, until cancelled."""
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            ids = list(self._followed)
            try:
                versions = await to_thread(self._store.versions, ids) if ids else []
            except StoreDownError:
                continue
            before, self._versions = self._versions, dict(zip(ids, versions, strict=True))
            self._notifier.wake(*(id for id in ids if before.get(id) != self._versions[id]))

    def close(self) -> None:
        """End every stream, so that none holds up a shutdown. Followers resume elsewhere."""
        self._is_closed = True
        self._notifier.wake(*self._followed)

    async def follow(
        self, document: DocumentRecord, after: int, job: str | None
    ) -> AsyncIterator[Change]:
        """Events after an id, until the upload and every job have ended, or that one `job` has."""
        are_final: dict[str, bool] = {}
        seen = 0
        self._followed[document.id] += 1
        try:
            while True:
                notice = self._notifier.listen(document.id)
                events = await self._shared(notice, document, seen, job)
                if events is None:
                    yield Change(max(seen, after) + 1, "deleted", Deleted(id=document.id), True)
                    return
                for name, event in sorted(events.items(), key=lambda pair: pair[1].id):
                    are_final[name], seen = event.is_final, event.id
                    if event.id > after:
                        yield event
                if self._is_closed or (are_final and all(are_final.values())):
                    return
                await notice.wait()
        finally:
            self._followed[document.id] -= 1
            if not self._followed[document.id]:
                del self._followed[document.id]

    async def _shared(
        self, notice: asyncio.Event, document: DocumentRecord, version: int, job: str | None
    ) -> dict[str, Change] | None:
        """None if the document is gone. A read under way will do, if no notice has come since."""

        async def read() -> dict[str, Change] | None:
            try:
                return await self._since(document, version, job)
            except StoreDownError:
                self._versions.pop(document.id, None)  # so that the next look gives notice
                return {}
            except NoDocumentError:
                return None
            finally:
                del reads[version, job]

        reads = self._reads.setdefault(notice, {})
        if (version, job) not in reads:
            reads[version, job] = asyncio.create_task(read())
        return await asyncio.shield(reads[version, job])

    async def is_over(self, document: DocumentRecord, after: int, job: str | None) -> bool:
        """Whether `follow` would end without an event."""
        events = await self._since(document, 0, job)
        return all(event.is_final and event.id <= after for event in events.values())

    async def _since(
        self, document: DocumentRecord, version: int, job: str | None
    ) -> dict[str, Change]:
        rows = await to_thread(self._store.changes, document.id, version)
        wanted = [
            x for x in rows.items() if x[0].startswith(f"job:{job}" if job else (RECORD, "job:"))
        ]
        return await compute(wanted, lambda: {name: _event(name, row) for name, row in wanted})


def _event(name: str, row: Row) -> Change:
    if name == RECORD:
        document = DocumentRecord.load(row)
        is_final = document.status in ("complete", "failed")
        return Change(row.version, "document", document.summary(), is_final)
    state = JobRecord.load(row).state
    is_running = state.status == "running"
    return Change(row.version, "progress" if is_running else state.status, state, not is_running)
