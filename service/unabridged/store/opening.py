"""The store that the settings name."""

from unabridged.config.settings import Settings
from unabridged.store.base import Quota, Store
from unabridged.store.sqlite import SqliteStore


def open_store(settings: Settings) -> Store:
    quota = Quota(settings.max_tenant_documents, int(settings.max_tenant_size))
    if settings.redis:
        from unabridged.store.redis import RedisStore  # its client is slow to import

        return RedisStore(settings.redis.get_secret_value(), quota, settings.redis_replicas)
    return SqliteStore(settings.data_dir / "store.sqlite3", quota)
