"""Which documents each collection has, and where its index is."""

import contextlib
import shutil
from asyncio import to_thread
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from unabridged.config.keys import Keys
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged.server.search.entries import Entry
from unabridged.server.search.index import SearchIndex
from unabridged.server.sharing.tenant import current_tenant
from unabridged.server.state.records import DocumentRecord
from unabridged.store.base import RECORD, Store
from unabridged.store.record import digest
from unabridged_client.errors import DamagedError, NoDocumentError
from unabridged_model.search.words import REVISION

FORMAT = 2  # of an index. It changes with the rules for passages too.

_AT_ONCE = 2000  # documents in one call, which holds the store up meanwhile


class Collections:
    """The store's list of a tenant's documents is the truth, and is asked at each look."""

    def __init__(self, store: Store, settings: Settings, vectors: Model | None) -> None:
        self.tenants = Keys(settings.api_key).tenants
        self._store = store
        self._vectors = vectors
        source = settings.redis and settings.redis.get_secret_value().rpartition("@")[2]
        own = digest(source or str(settings.data_dir))[:8]  # services may share the folder
        self._folder = (settings.index_dir or settings.data_dir / "index") / own
        self._entries: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
        self._indexes: dict[str, SearchIndex] = {}

    async def entries(
        self, tenant: str | None = None, *, with_metadata: bool = False
    ) -> Mapping[str, Entry]:
        """All of a tenant's documents, or the current tenant's, in the order of their ids.

        Metadata can change at any time, so it is up to date only if it is asked for.
        """
        tenant = tenant or current_tenant.get()
        self._entries[tenant] = await to_thread(self._list, tenant, with_metadata)
        return self._entries[tenant]

    async def members(self, name: str, *, with_metadata: bool = False) -> dict[str, Entry]:
        entries = await self.entries(with_metadata=with_metadata)
        return {id: entry for id, entry in entries.items() if entry.collection == name}

    def index(self, name: str, tenant: str | None = None) -> SearchIndex:
        key = self._key(tenant or current_tenant.get(), name)
        return self._indexes.setdefault(key, SearchIndex(self._folder / key))

    async def drop_unused_indexes(self) -> None:
        """Those of collections that have no documents left, and of another model or format."""
        folders = await to_thread(list, self._folder.glob("*"))
        unused = {*self._indexes, *(folder.name for folder in folders)}
        for tenant in self.tenants:
            names = {entry.collection for entry in (await self.entries(tenant)).values()}
            unused -= {self._key(tenant, name) for name in names if name}
        for key in unused:
            self._indexes.pop(key, None)
            await to_thread(shutil.rmtree, self._folder / key, ignore_errors=True)

    def _key(self, tenant: str, name: str) -> str:
        return digest(FORMAT, REVISION, self._vectors and self._vectors.fingerprint, tenant, name)

    def _list(self, tenant: str, with_metadata: bool) -> dict[str, Entry]:
        known, ids = self._entries[tenant], self._store.documents(tenant, "", 2**31)
        entries = {id: known.get(id) or Entry(is_final=False) for id in ids}
        unsure = [id for id, entry in entries.items() if with_metadata or not entry.is_final]
        for first in range(0, len(unsure), _AT_ONCE):
            some = unsure[first : first + _AT_ONCE]
            for id, version in zip(some, self._store.versions(some), strict=True):
                try:
                    if not version or version != entries[id].version:
                        entries[id] = replace(
                            self._entry(id), version=version, fault=entries[id].fault
                        )
                except NoDocumentError:
                    del entries[id]
        return entries

    def _entry(self, id: str) -> Entry:
        [row] = self._store.get(id, "status", [RECORD])
        with contextlib.suppress(DamagedError):
            if row:
                return Entry.of(DocumentRecord.load(row))
        return Entry()
