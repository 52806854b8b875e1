"""Which documents each collection has, and where its index is."""

import contextlib
import shutil
from asyncio import to_thread
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from unabridged.config.keys import Keys
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged.server.sharing.tenant import current_tenant
from unabridged.server.state.records import DocumentRecord
from unabridged.store.base import RECORD, Store
from unabridged.store.record import digest
from unabridged_client.errors import DamagedError, NoDocumentError
from unabridged_client.schema.common import Metadata, Where

if TYPE_CHECKING:
    from unabridged.server.search.index import SearchIndex

FORMAT = 1  # of an index. It changes with the rules for passages and words too.


@dataclass(slots=True)
class Entry:
    """What never changes about a document, and why it could not be indexed."""

    name: str | None = None
    collection: str | None = None
    metadata: Metadata | None = None
    fault: str | None = None

    def matches(self, where: Where | None) -> bool:
        """A list on either side means any of its values. 2024 is the same as "2024"."""
        own = self.metadata or {}
        return all(_texts(own.get(key, [])) & _texts(where[key]) for key in where or () if where)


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

    async def entries(self, tenant: str | None = None) -> Mapping[str, Entry]:
        """All of a tenant's documents, or the current tenant's, in the order of their ids."""
        tenant = tenant or current_tenant.get()
        self._entries[tenant] = await to_thread(self._list, tenant, self._entries[tenant])
        return self._entries[tenant]

    async def members(self, name: str) -> dict[str, Entry]:
        return {id: x for id, x in (await self.entries()).items() if x.collection == name}

    async def index(self, name: str) -> "SearchIndex":
        if (key := self._key(current_tenant.get(), name)) not in self._indexes:
            self._indexes.setdefault(key, await to_thread(self._open, key))
        return self._indexes[key]

    async def drop_unused_indexes(self) -> None:
        """Those of collections that have no documents left, and those of another model."""
        folders, kept = await to_thread(list, self._folder.glob("*")), set()
        for tenant in self.tenants:
            names = {entry.collection for entry in (await self.entries(tenant)).values()}
            kept |= {self._key(tenant, name) for name in names if name}
        for folder in folders:
            if folder.name not in kept:
                self._indexes.pop(folder.name, None)
                await to_thread(shutil.rmtree, folder, ignore_errors=True)

    def _key(self, tenant: str, name: str) -> str:
        return digest(FORMAT, self._vectors and self._vectors.fingerprint, tenant, name)

    def _open(self, key: str) -> "SearchIndex":
        from unabridged.server.search.index import SearchIndex  # LanceDB takes seconds to load

        dimensions = self._vectors.bundle.manifest.dimensions if self._vectors else 0
        return SearchIndex(self._folder / key, dimensions)

    def _list(self, tenant: str, known: Mapping[str, Entry]) -> dict[str, Entry]:
        entries = {}
        for id in self._store.documents(tenant, "", 2**31):
            with contextlib.suppress(NoDocumentError):
                entries[id] = known.get(id) or self._entry(id)
        return entries

    def _entry(self, id: str) -> Entry:
        [row] = self._store.get(id, "status", [RECORD])
        with contextlib.suppress(DamagedError):
            if row:
                document = DocumentRecord.load(row)
                return Entry(document.name, document.collection, document.properties or None)
        return Entry()


def _texts(value: object) -> set[str]:
    values = value if isinstance(value, list) else [value]
    return {str(each).lower() if isinstance(each, bool) else str(each) for each in values}
