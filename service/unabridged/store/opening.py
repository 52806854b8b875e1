"""The store that the settings name."""

from typing import cast

from unabridged.config.settings import Settings
from unabridged.config.tracing import tracer_of
from unabridged.store.base import Quota, Store
from unabridged.store.sqlite import SqliteStore
from unabridged.store.traced import TracedStore


def open_store(settings: Settings) -> Store:
    store, url = _open(settings), settings.traces_url
    return cast("Store", TracedStore(store, tracer_of(url))) if url else store


def _open(settings: Settings) -> Store:
    quota = Quota(settings.max_tenant_documents, int(settings.max_tenant_size))
    if settings.redis:
        from unabridged.store.redis import RedisStore  # its client is slow to import

        return RedisStore(settings.redis.get_secret_value(), quota, settings.redis_replicas)
    return SqliteStore(settings.data_dir / "store.sqlite3", quota)
