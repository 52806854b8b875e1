"""Redis' append-only file keeps every write, a deleted document's too, until it is rewritten."""

import logging
import time
from typing import Any

import redis

from unabridged.store.redis_connection import Replicas

REWRITE_SECONDS = 120.0  # between two rewrites, at the least

_REST = 50  # times as long as the last one took, since a rewrite costs all that Redis holds

logger = logging.getLogger(__name__)


class AppendOnlyFiles:
    """Those of the primary, and of the replicas that Sentinel names."""

    def __init__(self, primary: redis.Redis, replicas: Replicas) -> None:
        self.are_stale = True  # an earlier process may have deleted something
        self._primary, self._replicas = primary, replicas
        self._asked_at = time.monotonic()

    def rewrite_if_due(self) -> None:
        waited = time.monotonic() - self._asked_at
        if not self.are_stale or waited < REWRITE_SECONDS:
            return
        info: Any = self._primary.info("persistence")
        if waited < _REST * info.get("aof_last_rewrite_time_sec", 0):
            return
        self.are_stale, self._asked_at = False, time.monotonic()
        self._rewrite(self._primary)
        for replica in self._replicas():
            with replica:
                self._rewrite(replica)

    def _rewrite(self, server: redis.Redis) -> None:
        try:
            info: Any = server.info("persistence")
            if info.get("aof_rewrite_in_progress"):  # it may have begun before the deletion
                self.are_stale = True
            elif info.get("aof_enabled"):
                server.bgrewriteaof()
        except redis.RedisError as error:
            self.are_stale = True
            logger.warning("Deleted documents stay in Redis' append-only file for now: %s", error)
