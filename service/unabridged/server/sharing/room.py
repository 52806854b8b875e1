"""Who may hold how much of something that is refused, not waited for, when it runs out."""

import contextlib
from collections import Counter
from collections.abc import Iterator

from unabridged.server.sharing.tenant import current_tenant
from unabridged_client.errors import OverloadError


class Room:
    """One tenant may take all of `limit`, and another still gets an equal share of it.

    Nothing is taken back. Until the first gives some up, the total may reach twice the limit.
    """

    def __init__(self, limit: int) -> None:
        self.limit, self.total = limit, 0
        self._held: Counter[str] = Counter()

    def fits(self, tenant: str, size: int) -> bool:
        share = max(self.limit // (len(self._held) + (tenant not in self._held)), 1)
        is_within_share = self._held[tenant] + size <= share
        return self.total + size <= self.limit * (2 if is_within_share else 1)

    def add(self, tenant: str, size: int) -> None:
        """A negative size gives room back."""
        self.total += size
        self._held[tenant] += size
        if not self._held[tenant]:
            del self._held[tenant]

    @contextlib.contextmanager
    def place(self, refusal: str) -> Iterator[None]:
        if not self.fits(tenant := current_tenant.get(), 1):
            raise OverloadError(refusal)
        self.add(tenant, 1)
        try:
            yield
        finally:
            self.add(tenant, -1)
