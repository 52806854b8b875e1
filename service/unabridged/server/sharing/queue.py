"""The order in which waiting work starts."""

from collections import Counter, deque
from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class FairQueue(Generic[T]):
    """A free place goes to the tenant that holds fewest, and among equals they take turns.

    One tenant may take all `limit` places. So that another need not wait for one of those to come
    free, there are `spare` more, each for a tenant that holds none.
    """

    def __init__(self, limit: int, spare: int) -> None:
        self.limit, self.spare = limit, spare
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, deque[T]] = {}  # the tenant that was served last is at the end

    @property
    def has_waiting(self) -> bool:
        return bool(self._waiting)

    @property
    def is_owed(self) -> bool:
        """Whether a tenant waits that holds no place."""
        return not all(map(self._held.__getitem__, self._waiting))

    def put(self, tenant: str, item: T) -> None:
        self._waiting.setdefault(tenant, deque()).append(item)

    def release(self, tenant: str) -> None:
        self._held -= Counter([tenant])

    def starting(self) -> Iterator[tuple[str, T]]:
        """Those that may start now. Each holds a place until it is released."""
        while self._waiting:
            tenant = min(self._waiting, key=self._held.__getitem__)
            if self._held.total() >= self.limit + (0 if self._held[tenant] else self.spare):
                return
            item = (items := self._waiting.pop(tenant)).popleft()
            if items:
                self._waiting[tenant] = items
            self._held[tenant] += 1
            yield tenant, item
