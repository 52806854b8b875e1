"""The process around Ray: the switches that it reads as it is imported, and a signal it takes."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator

from unabridged_client.errors import ServiceError

WORKERS = {
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",  # ours never blocks its event loop
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_PROXY_PREFER_LOCAL_NODE_ROUTING": "0",  # each ingress has an equal part of a limit
    "RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S": "20",  # three tries of 5 s fail on a busy machine
    "PYTHONWARNINGS": "ignore::DeprecationWarning",  # Ray warns of its own calls
}

# On Linux too, a process that has no node yet then takes 127.0.0.1, and does not probe 8.8.8.8.
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

_DRIVER = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_DEDUP_LOGS": "0",  # pass replicas' log lines on as they are
    "RAY_DISABLE_WORKER_LOG_PREFIX": "1",
}


def prepare(**variables: str) -> None:
    if "ray" in sys.modules:
        raise ServiceError("Ray was imported before it could be configured.")
    os.environ.update(WORKERS | _DRIVER | variables)


def gist(error: Exception) -> str:
    """Ray's messages go on with whole logs."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextlib.contextmanager
def own_sigterm() -> Iterator[None]:
    """For around `ray.init`, which makes SIGTERM exit with status 15: our handler gets it back."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, handler)
    except SystemExit as stop:
        if stop.code == signal.SIGTERM:
            signal.raise_signal(signal.SIGTERM)
        raise
