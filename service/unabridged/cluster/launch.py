"""A private Redis and a service as child processes, for demos, benchmarks and tests."""

import contextlib
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import httpx
import redis

from unabridged_client.errors import ServiceError

_PORTS = range(20_000, 30_000)  # above Ray's workers, below the system's ephemeral ports
# Redis' allocator, under both of its names, would keep the buffers of past requests for 10 s.
_REDIS_ALLOCATOR = dict.fromkeys(["MALLOC_CONF", "JE_MALLOC_CONF"], "dirty_decay_ms:0")


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen[bytes]


def free_port() -> int:
    """One that the system will not hand to another process before the caller has bound it."""
    for port in random.SystemRandom().sample(_PORTS, 100):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise ServiceError(f"No port from {_PORTS[0]} to {_PORTS[-1]} is free on 127.0.0.1.")


def has_redis() -> bool:
    return shutil.which("redis-server") is not None


@contextlib.contextmanager
def private_redis(folder: Path, *options: str, port: int | None = None) -> Iterator[Server]:
    """A Redis on loopback that keeps every acknowledged write in `folder`."""
    port = port or free_port()
    url = f"redis://127.0.0.1:{port}"
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--dir", str(folder)]
    command += ["--save", "", "--appendonly", "yes", "--appendfsync", "always"]
    command += ["--logfile", "redis.log", *options]  # in --dir

    def answers() -> bool:
        with contextlib.suppress(redis.ConnectionError), redis.Redis.from_url(url) as client:
            return bool(client.ping())
        return False

    with _child(command, answers, _REDIS_ALLOCATOR) as process:
        yield Server(url, process)


@contextlib.contextmanager
def service(
    *arguments: str,
    port: int | None = None,
    environment: Mapping[str, str] | None = None,
    log: IO[bytes] | None = None,
    prefix: Sequence[str] = (),
) -> Iterator[Server]:
    """`unabridged serve` with these arguments, once it is ready. `prefix` wraps the command."""
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"
    command = [*prefix, sys.executable, "-m", "unabridged", "serve", "--port", str(port)]

    def is_ready() -> bool:
        with contextlib.suppress(httpx.TransportError):
            return client.get("/readyz").is_success
        return False

    with (
        httpx.Client(base_url=url, timeout=30, trust_env=False) as client,
        _child([*command, *arguments], is_ready, environment, log) as process,
    ):
        yield Server(url, process)


@contextlib.contextmanager
def _child(
    command: list[str],
    is_ready: Callable[[], bool],
    environment: Mapping[str, str] | None = None,
    log: IO[bytes] | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    variables = {**os.environ, **(environment or {})}
    process = subprocess.Popen(command, env=variables, stdout=log, stderr=log, process_group=0)
    try:
        while not is_ready():
            if process.poll() is not None:
                raise ServiceError(f"`{' '.join(command)}` ended with status {process.returncode}.")
            time.sleep(0.1)
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(60)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
