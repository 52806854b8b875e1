"""Takes documents and reviews from the store's agenda, and gives each its turns.

Any ingress takes any of them, under a lease. So work that a dead process leaves behind comes due
again, and another picks it up.
"""

import asyncio
import contextlib
import contextvars
import logging
import time
from asyncio import to_thread
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from unabridged.server import notifier as notices
from unabridged.server.agenda.lanes import Lane, Lanes
from unabridged.server.agenda.turns import RETRY_SECONDS, Due, Next, Turn
from unabridged.server.documents.documents import Documents
from unabridged.server.sharing.tenant import current_tenant
from unabridged.store.base import Claim, Store
from unabridged_client.errors import (
    DamagedError,
    NotFoundError,
    StoreDownError,
    TemporaryError,
    cause_of,
)

LEASE_SECONDS = 6.0
LANE_WIDTH = 32  # documents in hand for one tenant and model, however few the replicas

_MAX_UNSEEN = 64  # documents that were claimed and have yet to be looked at

logger = logging.getLogger(__name__)


@dataclass
class _Hold:
    """A document in hand."""

    claim: Claim
    places: set[Lane]
    running: dict[Lane, asyncio.Task[Next]] = field(default_factory=dict)
    begun: dict[Lane, object] = field(default_factory=dict)  # the `about` of each lane's last turn
    wishes: dict[Lane, Next] = field(default_factory=dict)

    def wants(self, lane: Lane, turn: Turn) -> bool:
        """Each lane gets one turn. While another's goes on, it need not wait for the next."""
        if lane in self.running or lane not in self.wishes:
            return lane not in self.running
        has_more = self.wishes[lane] == Next.IN_TURN or turn.about != self.begun[lane]
        return self.wishes[lane] == Next.AT_ONCE or (has_more and bool(self.running))


class Agenda:
    def __init__(
        self,
        store: Store,
        documents: Documents,
        notifier: notices.Notifier,
        look: Callable[[str], Awaitable[Due]],
        most_slices: int,
    ) -> None:
        """`look` says what there is to do for an id. A `NotFoundError` ends all work on it."""
        self._store = store
        self._documents = documents
        self._look = look
        self._notifier = notifier
        self.fault: str | None = None  # why it could not take work, when it last tried
        self._lanes = Lanes(max(LANE_WIDTH, 2 * most_slices), LEASE_SECONDS)
        self._in_hand: dict[str, asyncio.Task[None]] = {}
        self._unseen: set[str] = set()
        self._is_running = False
        notifier.watchers.append(self._look_again)

    async def run(self) -> None:
        """Work until cancelled."""
        swept_at, self._is_running = 0.0, True
        try:
            while True:
                notice = self._notifier.listen(notices.AGENDA)
                try:
                    if time.monotonic() - swept_at > LEASE_SECONDS:
                        swept_at = time.monotonic()
                        await to_thread(self._store.sweep)
                    room = max(_MAX_UNSEEN - len(self._unseen), 0)
                    for claim in await to_thread(self._store.claim, room, LEASE_SECONDS):
                        self._take(claim)
                    self.fault = None
                except Exception as error:
                    self.fault = f"Background work is waiting. {cause_of(error)}"
                    logger.warning(self.fault, exc_info=not isinstance(error, TemporaryError))
                    await asyncio.sleep(RETRY_SECONDS)
                await notices.wait(notice)
        finally:
            self._is_running = False
            for task in self._in_hand.values():
                task.cancel()
            await asyncio.gather(*self._in_hand.values(), return_exceptions=True)

    def _look_again(self, topic: str) -> None:
        """A document that changes while in one line may now have work for an idle model."""
        if claim := self._lanes.waiting(topic):
            self._take(claim)

    def _take(self, claim: Claim, *places: Lane) -> bool:
        if not self._is_running or claim.document in self._in_hand:
            return False
        self._unseen.add(claim.document)
        work = self._hold(_Hold(claim, set(places)))
        self._in_hand[claim.document] = asyncio.create_task(work, context=contextvars.Context())
        return True

    def _leave(self, hold: _Hold, lanes: set[Lane]) -> None:
        for lane in hold.places & lanes:
            hold.places.remove(lane)
            while (first := self._lanes.leave(lane)) and not self._take(first, lane):
                pass

    async def _hold(self, hold: _Hold) -> None:
        id, when = hold.claim.document, None
        try:
            try:
                when = await self._give_turns(hold)
            except NotFoundError:
                when = Next.WHEN_WOKEN
            except DamagedError as error:
                logger.error("Document %s cannot be advanced. %s", id, error)
                when = Next.WHEN_WOKEN
            finally:
                for task in hold.running.values():
                    task.cancel()
                if when is not None:
                    self._lanes.forget(id)
                self._unseen.discard(id)
                del self._in_hand[id]
                self._leave(hold, hold.places)
            if when == Next.WHEN_WOKEN:
                await to_thread(self._store.settle, hold.claim)
            elif when is not None:
                await to_thread(self._store.postpone, id, RETRY_SECONDS * (when == Next.LATER))
            self._notifier.notify(notices.AGENDA)
        except TemporaryError as error:  # the lease runs out, and the document comes due again
            logger.warning("Document %s is waiting. %s", id, error)
            if isinstance(error, StoreDownError):  # after a failover, a new primary is there by now
                with contextlib.suppress(TemporaryError):
                    await to_thread(self._store.postpone, id, RETRY_SECONDS)
        except Exception:
            logger.exception("Document %s could not be advanced.", id)

    async def _give_turns(self, hold: _Hold) -> Next | None:
        """Returns when it wants more, or None if it now waits in a line."""
        id, renewed_at = hold.claim.document, time.monotonic()
        notice = self._notifier.listen(id)
        due, lanes = await self._begin_turns(hold)
        self._unseen.discard(id)
        while hold.running:
            pause = min(LEASE_SECONDS / 3, due.ttl / 4)
            tasks = hold.running.values()
            await asyncio.wait(tasks, timeout=pause, return_when=asyncio.FIRST_COMPLETED)
            ended = {lane for lane, task in hold.running.items() if task.done()}
            hold.wishes |= {lane: hold.running.pop(lane).result() for lane in ended}
            self._leave(hold, {lane for lane in ended if hold.wishes[lane] != Next.AT_ONCE})
            if hold.places and time.monotonic() - renewed_at >= pause:
                renewed_at = time.monotonic()
                await to_thread(self._store.postpone, id, LEASE_SECONDS)
                await self._documents.keep(id, due.ttl, LEASE_SECONDS)
            if hold.places and (ended or notice.is_set()):
                notice = self._notifier.listen(id)
                due, lanes = await self._begin_turns(hold)
        when = min(hold.wishes.values(), default=Next.WHEN_WOKEN)
        if not (unserved := lanes - hold.wishes.keys()) or when != Next.WHEN_WOKEN:
            return when
        seconds = self._lanes.seconds(lane := min(unserved), id)
        await self._documents.keep(id, due.ttl, seconds + LEASE_SECONDS)
        await to_thread(self._store.postpone, id, seconds)
        if notice.is_set() or not self._lanes.is_full(lane):
            return Next.IN_TURN
        self._lanes.line_up(lane, hold.claim, seconds)
        return None

    async def _begin_turns(self, hold: _Hold) -> tuple[Due, set[Lane]]:
        """In each lane that it has work for, if there is room."""
        due = await self._look(hold.claim.document)
        current_tenant.set(due.tenant)
        turns = {(due.tenant, name): turn for name, turn in due.turns.items()}
        for lane, turn in turns.items():
            if hold.wants(lane, turn) and (lane in hold.places or self._lanes.enter(lane)):
                hold.places.add(lane)
                hold.running[lane], hold.begun[lane] = asyncio.create_task(turn.take()), turn.about
        self._leave(hold, hold.places - hold.running.keys())
        return due, set(turns)
