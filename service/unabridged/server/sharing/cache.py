"""A cache that tenants share."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable
from typing import Generic, TypeVar

from unabridged.server.sharing.tenant import current_tenant

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


class FairCache(Generic[K, T]):
    """Each tenant sees only its own. Room is made by the one that holds most, oldest use first."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._held: defaultdict[str, dict[K, tuple[T, int]]] = defaultdict(dict)
        self._sizes: Counter[str] = Counter()

    def get(self, key: K) -> T | None:
        if key not in (own := self._held[current_tenant.get()]):
            return None
        own[key] = own.pop(key)
        return own[key][0]

    def put(self, key: K, value: T, size: int = 1) -> None:
        if size > self._limit or key in self._held[tenant := current_tenant.get()]:
            return
        self._held[tenant][key] = value, size
        self._sizes[tenant] += size
        while self._sizes.total() > self._limit:
            [(tenant, _)] = self._sizes.most_common(1)
            self._sizes[tenant] -= self._held[tenant].pop(next(iter(self._held[tenant])))[1]

    def all_keys(self) -> list[K]:
        """Of every tenant."""
        return [key for own in self._held.values() for key in own]

    def drop(self, keys: Collection[K]) -> None:
        for tenant, own in self._held.items():
            self._sizes[tenant] -= sum(own.pop(key)[1] for key in own.keys() & keys)
