"""The store on Redis 7 or later. The operations themselves are in redis.lua."""

import contextlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from importlib.resources import files
from typing import Any

import redis
from redis.exceptions import NoScriptError
from redis.sentinel import MasterNotFoundError

from unabridged.store.base import (
    RECORD,
    Addition,
    Census,
    Changes,
    Claim,
    Quota,
    Row,
    Stream,
    Table,
)
from unabridged.store.redis_connection import connect
from unabridged.store.redis_log import AppendOnlyFiles
from unabridged_client.errors import (
    DamagedError,
    NoDocumentError,
    ServiceError,
    StoreDownError,
    StoreFullError,
    TooManyBytesError,
    TooManyDocumentsError,
)

REPLICATION_SECONDS = 2.0

_SWEEP_BATCH = 100


class RedisStore:
    name = "redis"

    def __init__(self, url: str, quota: Quota, num_replicas: int = 0) -> None:
        self._quota, self._num_replicas = quota, num_replicas
        self._redis, replicas = connect(url)
        self._script = self._redis.register_script((files(__package__) / "redis.lua").read_text())
        self._files = AppendOnlyFiles(self._redis, replicas)

    def check(self) -> list[str]:
        with self._reaching():
            info: Any = self._redis.info()
            if info.get("role") == "slave":
                raise redis.ReadOnlyError("This server is a replica. Use the primary, or Sentinel.")
        if int(str(info["redis_version"]).split(".")[0]) < 7:
            raise ServiceError(f"Redis 7 or later is needed, and this is {info['redis_version']}.")
        if info.get("redis_mode") == "sentinel":
            raise ServiceError("This is a Sentinel. Write redis+sentinel://HOST:PORT/NAME.")
        if info.get("cluster_enabled"):
            raise ServiceError("Redis Cluster is not supported. Use one primary.")
        replicas = (info[f"slave{number}"] for number in range(info["connected_slaves"]))
        if (count := sum(each["state"] == "online" for each in replicas)) < self._num_replicas:
            raise StoreDownError(f"Redis is not available: {self._too_few(count)}")
        warnings = []
        if count and not self._num_replicas:
            warnings.append("A failover of Redis may lose acknowledged bytes. Set redis_replicas.")
        if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
            warnings.append("Redis may evict documents. Set its maxmemory-policy to noeviction.")
        if not info.get("aof_enabled"):
            warnings.append("Redis may lose documents in a restart. Set appendonly to yes.")
        return warnings

    def is_full(self) -> bool:
        with self._reaching():
            info: Any = self._redis.info("memory")
        return bool(0 < info["maxmemory"] < info["used_memory"] - info["mem_not_counted_for_evict"])

    def create(
        self, document: str, record: bytes, ttl: float, *, tenant: str | None, alias: str = ""
    ) -> str:
        owner = () if tenant is None else (tenant, self._quota.max_documents)
        arguments = document, record, _ms(ttl), alias
        created: bytes = self._write("create", *arguments, *owner, is_seen=tenant is not None)
        return created.decode()

    def append(
        self, document: str, record: bytes, expected: int, changes: Changes, ttl: float
    ) -> int | None:
        arguments = document, record, expected, _ms(ttl), self._quota.max_bytes
        deleted: list[str] = []  # in one argument, since Lua takes only some thousands
        parts: list[str | bytes | int] = []
        for change in changes:
            if isinstance(change, Addition):
                parts += astuple(change)
            elif change.value:
                parts += "readings", change.name, change.value
            else:
                deleted.append(change.name)
        version: int | None = self._write(
            "append", *arguments, "\n".join(deleted), *parts, is_seen=True
        )
        return version

    def confirm(self, document: str) -> Row | None:
        if not self._num_replicas:
            return self.get(document, "status", [RECORD])[0]
        row = self._call("confirm", document, is_seen=True)
        return _row(row) if row else None

    def trim(self, document: str) -> None:
        self._call("trim", document)

    def charge(self, document: str, size: int) -> None:
        self._write("charge", document, size, self._quota.max_bytes)

    def read(self, document: str, start: int, end: int, stream: Stream = "bytes") -> bytes:
        return bytes(self._call("read", document, stream, start, max(end - 1, 0)))[: end - start]

    def touch(self, document: str, ttl: float) -> None:
        self._call("touch", document, _ms(ttl))

    def expiry(self, document: str) -> float:
        return float(self._call("expiry", document)) / 1000

    def documents(self, tenant: str, after: str, limit: int) -> list[str]:
        return [document.decode() for document in self._call("documents", tenant, after, limit)]

    def census(self) -> Census:
        return Census(*map(int, self._call("census")))

    def delete(self, document: str) -> bool:
        try:
            return bool(self._call("delete", document, is_seen=True))
        finally:  # it may have happened, though no reply came
            self._files.are_stale = True

    def sweep(self) -> None:
        while self._call("sweep", _SWEEP_BATCH):
            self._files.are_stale = True
        with self._reaching():
            self._files.rewrite_if_due()

    def get(self, document: str, table: Table, names: Sequence[str]) -> list[Row | None]:
        return [_row(row) if row else None for row in self._call("get", document, table, *names)]

    def changes(self, document: str, after: int) -> dict[str, Row]:
        return {name.decode(): _row(row) for name, row in self._call("changes", document, after)}

    def versions(self, documents: Sequence[str]) -> list[int]:
        return list(map(int, self._call("versions", " ".join(documents))))

    def put(
        self,
        document: str,
        table: Table,
        name: str,
        value: bytes,
        expected: int,
        *,
        wake: bool = False,
        is_counted: bool = False,
    ) -> int | None:
        arguments = document, table, name, value, expected, int(wake)
        limit = [self._quota.max_bytes] * is_counted
        version: int | None = self._write("put", *arguments, *limit, is_seen=table == "status")
        return version

    def claim(self, limit: int, lease: float) -> list[Claim]:
        claims = self._write("claim", limit, _ms(lease))
        return [Claim(document.decode(), int(wakes)) for document, wakes in claims]

    def postpone(self, document: str, seconds: float) -> None:
        self._call("postpone", document, _ms(seconds))

    def settle(self, claim: Claim) -> None:
        self._call("settle", claim.document, claim.num_wakes)

    def reserve_memory(
        self,
        document: str,
        reading: str,
        *,
        size: int,
        rank: int,
        ttl: float,
        budget: int,
        tenant: str = "",
    ) -> bool:
        arguments = document, reading, size, rank, _ms(ttl), budget, tenant
        return bool(self._call("reserve_memory", *arguments))

    def put_memory(self, document: str, reading: str, blocks: Mapping[str, bytes]) -> bool:
        # Not through Lua, which would block the server while it copies the blocks.
        key = _memory_key(document, reading)
        with contextlib.suppress(StoreFullError), self._reaching():
            names: Any = self._redis.hkeys(key)
            if not (held := {name.decode() for name in names}):
                return False
            with self._redis.pipeline() as atomic:
                for name in blocks.keys() - held:
                    atomic.hset(key, name, blocks[name])
                self._script(args=("keep_blocks", document, reading, *blocks), client=atomic)
                return bool(atomic.execute()[-1])
        return False

    def get_memory(self, document: str, reading: str) -> dict[str, bytes]:
        with self._reaching():
            blocks: Any = self._redis.hgetall(_memory_key(document, reading))
        return {name.decode(): data for name, data in blocks.items() if data}

    def release_memory(self, document: str, reading: str) -> None:
        self._call("release_memory", document, reading)

    def memory_bytes(self) -> int:
        return int(self._call("memory_bytes"))

    def _call(self, *arguments: str | bytes | int, is_seen: bool = False) -> Any:
        """What `is_seen` by users has reached the replicas when this returns."""
        with self._reaching():
            if not (is_seen and self._num_replicas):
                return self._script(args=arguments)
            try:
                return self._call_and_wait(arguments)
            except NoScriptError:
                self._redis.script_load(self._script.script)
                return self._call_and_wait(arguments)

    def _call_and_wait(self, arguments: Sequence[str | bytes | int]) -> Any:
        with self._redis.pipeline(transaction=False) as both:  # WAIT needs the same connection
            both.evalsha(self._script.sha, 0, *arguments)
            both.wait(self._num_replicas, _ms(REPLICATION_SECONDS))
            result, num_reached = both.execute(raise_on_error=False)
        for reply in (result, num_reached):
            if isinstance(reply, Exception):
                raise reply
        if num_reached < self._num_replicas:
            raise redis.ReadOnlyError(self._too_few(num_reached))  # it may have been replaced
        return result

    def _too_few(self, count: int) -> str:
        return f"{count} of its replicas keep up, and redis_replicas is {self._num_replicas}."

    def _write(self, *arguments: str | bytes | int, is_seen: bool = False) -> Any:
        """A call that needs space. Memory can be rebuilt, so it makes way."""
        try:
            return self._call(*arguments, is_seen=is_seen)
        except StoreFullError:
            if not self._call("shed_memory"):
                raise
            return self._call(*arguments, is_seen=is_seen)

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except redis.OutOfMemoryError as error:
            raise StoreFullError(
                "Redis is full. What it holds is safe. Delete documents, or raise its maxmemory."
            ) from error
        except MasterNotFoundError as error:  # its message lists every option of every connection
            which, _, causes = str(error).partition(" : ")
            kinds = ", ".join(dict.fromkeys(re.findall(r" - (?:\w+:)?(\w*Error)", causes)))
            hint = kinds and f" Some gave {kinds}."
            raise StoreDownError(
                f"Redis is not available: {which} by any Sentinel.{hint}"
            ) from error
        except redis.RedisError as error:
            if isinstance(error, redis.ReadOnlyError):
                # New connections ask Sentinel, or DNS, for the primary.
                self._redis.connection_pool.disconnect(inuse_connections=False)
            match str(error).split():
                case ["NODOCUMENT", document, *_]:
                    raise NoDocumentError(document) from None
                case ["MAXDOCUMENTS", limit, *_]:
                    raise TooManyDocumentsError(int(limit)) from None
                case ["MAXBYTES", limit, *_]:
                    raise TooManyBytesError(int(limit)) from None
                case ["DAMAGED", *_]:
                    raise DamagedError(
                        "Redis has lost this document's bytes. Upload it again."
                    ) from None
            raise StoreDownError(f"Redis is not available: {error}") from error


def _memory_key(document: str, reading: str) -> str:
    return f"unabridged:1:{{{document}}}:memory:blocks:{reading}"


def _ms(seconds: float) -> int:
    return math.ceil(seconds * 1000)


def _row(stored: bytes) -> Row:
    version, _, value = stored.partition(b":")
    return Row(int(version), value)
