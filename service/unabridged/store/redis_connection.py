"""From a URL to a client of Redis' primary, directly or through Sentinel."""

import contextlib
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import Sentinel, SentinelConnectionPool

from unabridged_client.errors import ServiceError

LOOK_SECONDS = 1.0  # between two times that Sentinel is asked for the primary

_TIMEOUT = 5.0
_SENTINEL_TIMEOUT = 1.0  # there are others to ask
_PRIMARY_TIMEOUT = 2.0  # to connect: by then Sentinel may name another
_SENTINEL_PORT = 26379
_SUFFIX = "+sentinel"

Replicas = Callable[[], list[redis.Redis]]


def connect(url: str) -> tuple[redis.Redis, Replicas]:
    """Also gives a way to reach the replicas that are up. Only Sentinel names any."""
    options = _one_try(_TIMEOUT)
    try:
        if urlsplit(url).scheme.endswith(_SUFFIX):
            return _through_sentinel(url, options)
        return redis.Redis.from_url(url, **options), list
    except (ValueError, TypeError):  # their messages may quote the password
        raise ServiceError(
            "The Redis URL is not valid. Write redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], or "
            "redis+sentinel://[[USER]:PASSWORD@]HOST[:PORT][,HOST[:PORT]].../NAME[/DB]. Begin with "
            "rediss for TLS, and percent-encode special characters in the password."
        ) from None


def _through_sentinel(url: str, options: dict[str, Any]) -> tuple[redis.Redis, Replicas]:
    parts, options = urlsplit(url), options | {"socket_connect_timeout": _PRIMARY_TIMEOUT}
    login, at, hosts = parts.netloc.rpartition("@")
    name, _, database = parts.path.strip("/").partition("/")
    addresses = [urlsplit(f"//{host.strip()}") for host in hosts.split(",")]
    if not (name and all(each.hostname for each in addresses)) or "@" in parts.path:
        raise ValueError
    scheme = parts.scheme.removesuffix(_SUFFIX)
    options |= parse_url(f"{scheme}://{login}{at}/{int(database or 0)}?{parts.query}")
    options["ssl"] = options.pop("connection_class", None) is not None
    own = {key: value for key, value in options.items() if key.startswith("ssl")}
    own |= {key: options.pop(f"sentinel_{key}", None) for key in ("username", "password")}
    sentinels = Sentinel(
        [(each.hostname or "", each.port or _SENTINEL_PORT) for each in addresses],
        sentinel_kwargs=own | _one_try(_SENTINEL_TIMEOUT),
    )
    client: redis.Redis = sentinels.master_for(unquote(name), **options)
    pool = weakref.ref(client.connection_pool)
    threading.Thread(target=_follow, args=(pool,), name="sentinel", daemon=True).start()

    def replicas() -> list[redis.Redis]:
        found: Any = sentinels.discover_slaves(unquote(name))
        return [redis.Redis(host, port, **options) for host, port in found]

    return client, replicas


def _follow(reference: "weakref.ref[SentinelConnectionPool]") -> None:
    """A primary that has been replaced takes writes, and loses them, until it is told so."""
    while pool := reference():
        with contextlib.suppress(redis.RedisError):
            pool.get_master_address()  # if it has changed, this drops the connections
        del pool
        time.sleep(LOOK_SECONDS)


def _one_try(seconds: float) -> dict[str, Any]:
    """A write whose reply was lost would come back as a conflict with itself, and a dead Sentinel
    would be asked many times before the next."""
    never = Retry(NoBackoff(), 0)
    return {"retry": never, "socket_timeout": seconds, "socket_connect_timeout": seconds}
