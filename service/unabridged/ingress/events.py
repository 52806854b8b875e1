"""Following a document.

An event is a row's new state, and its id is the row's version. So there is no log to keep: whoever
comes back with an id gets the latest state of everything that has changed since.
"""

from asyncio import to_thread
from collections.abc import AsyncIterator
from dataclasses import dataclass

from pydantic import BaseModel

from unabridged.errors import NoDocumentError, StoreDownError
from unabridged.ingress import notifier as notices
from unabridged.schema.documents import ReadingStatus
from unabridged.sharing.threads import compute
from unabridged.state.records import DocumentRecord, JobRecord
from unabridged.store.base import RECORD, Row, Store
from unabridged.tasks.table import is_first_kind


@dataclass(frozen=True)
class Change:
    id: int
    name: str
    data: BaseModel
    is_final: bool  # the last one about this document or job


@dataclass(frozen=True)
class Scope:
    job: str | None = None  # only this one
    is_first_client: bool = False

    def shows(self, state: BaseModel) -> bool:
        is_new = isinstance(state, ReadingStatus) and not is_first_kind(state.request)
        return not (is_new and self.is_first_client)


class Deleted(BaseModel):
    id: str


class Events:
    def __init__(self, store: Store, notifier: notices.Notifier) -> None:
        self._store = store
        self._notifier = notifier
        self._is_closed = False

    def close(self) -> None:
        """End every stream, so that none holds up a shutdown. Followers resume elsewhere."""
        self._is_closed = True

    async def follow(
        self, document: DocumentRecord, after: int, scope: Scope
    ) -> AsyncIterator[Change]:
        """Events after an id, until the upload and every job in scope have ended."""
        latest: dict[str, Change] = {}
        while not latest or not all(event.is_final for event in latest.values()):
            notice = self._notifier.listen(document.id)
            seen = max((event.id for event in latest.values()), default=0)
            try:
                events = await self._since(document, seen, scope)
            except StoreDownError:
                events = {}
            except NoDocumentError:
                yield Change(max(seen, after) + 1, "deleted", Deleted(id=document.id), True)
                return
            latest |= events
            for event in sorted(events.values(), key=lambda event: event.id):
                if event.id > after:
                    yield event
            if self._is_closed:
                return
            if not events:
                await notices.wait(notice)

    async def is_over(self, document: DocumentRecord, after: int, scope: Scope) -> bool:
        """Whether `follow` would end without an event."""
        events = await self._since(document, 0, scope)
        return all(event.is_final and event.id <= after for event in events.values())

    async def _since(
        self, document: DocumentRecord, version: int, scope: Scope
    ) -> dict[str, Change]:
        rows = await to_thread(self._store.changes, document.id, version)
        wanted = [x for x in rows.items() if scope.job is None or x[0] == f"job:{scope.job}"]
        events = await compute(wanted, lambda: {name: _event(name, row) for name, row in wanted})
        return {name: event for name, event in events.items() if scope.shows(event.data)}


def _event(name: str, row: Row) -> Change:
    if name == RECORD:
        document = DocumentRecord.load(row)
        is_final = document.status in ("complete", "failed")
        return Change(row.version, "document", document.summary(), is_final)
    state = JobRecord.load(row).state
    is_running = state.status == "running"
    return Change(row.version, "progress" if is_running else state.status, state, not is_running)
