"""Local mode: a private Ray that listens on loopback, contacts nobody and leaves nothing behind."""

import contextlib
import logging
import os
import secrets
import socket
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from unabridged.catalog import Model
from unabridged.errors import ServiceError
from unabridged.settings import Settings

_APP = "unabridged"
_OBJECT_STORE_BYTES = 128 * 2**20  # texts and tensors travel through the store, not through Ray

_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this means "stay on 127.0.0.1"
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",  # other users of this machine cannot run code in it
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH": "unabridged.cluster.proxy.middleware",
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",  # ours never blocks its event loop
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_PROXY_MIN_DRAINING_PERIOD_S": "0.1",
    "RAY_enable_worker_prestart": "0",
    "PYTHONWARNINGS": "ignore::DeprecationWarning",  # Ray warns of its own calls
}


@contextlib.contextmanager
def serving(settings: Settings, models: Sequence[Model]) -> Iterator[None]:
    """Serve the models until the block ends, then finish open requests and stop."""
    if "ray" in sys.modules:
        raise ServiceError("Ray was imported before local mode could configure it.")
    with _private_home() as home, contextlib.ExitStack() as stack:
        os.environ.pop("RAY_ADDRESS", None)
        os.environ.update(
            _ENVIRONMENT,
            HOME=str(home),
            RAY_AUTH_TOKEN=secrets.token_hex(32),
            UNABRIDGED_MAX_REQUEST_SIZE=str(int(settings.max_request_size)),  # for the proxy
        )
        stack.callback(_end_children)

        import ray
        from ray import serve

        from unabridged.cluster.deployments import application

        logging.getLogger("ray.serve").addFilter(lambda record: record.levelno > logging.INFO)
        stack.callback(ray.shutdown)
        ray.init(
            address="local",
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES,
            logging_level=logging.ERROR,
            _temp_dir=str(home),
        )
        quiet = {"log_level": "WARNING", "enable_access_log": False}
        serve.start(
            http_options={"host": settings.host, "port": settings.port}, logging_config=quiet
        )
        serve.run(application(settings, models), name=_APP, logging_config=quiet)
        stack.callback(serve.delete, _APP)  # unlike serve.shutdown, this drains
        yield


def check_port(host: str, port: int) -> None:
    """Ray shares a port with another Ray in silence, and is slow to report any other clash."""
    try:
        family = socket.getaddrinfo(host, port)[0][0]
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise ServiceError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None


@contextlib.contextmanager
def _private_home() -> Iterator[Path]:
    # Ray's sockets go here too, and their paths must stay under 108 bytes.
    parent = tempfile.gettempdir() if len(tempfile.gettempdir()) <= 16 else "/tmp"
    with tempfile.TemporaryDirectory(prefix="unab", dir=parent, ignore_cleanup_errors=True) as name:
        # Without this file in its home, Ray probes the cloud providers' metadata addresses.
        (Path(name) / "ray_bootstrap_config.yaml").write_text("{}")
        yield Path(name)


def _end_children() -> None:
    """End whatever outlived Ray's own shutdown, as after an interrupt during its start."""
    children = psutil.Process().children(recursive=True)
    for child in children:
        with contextlib.suppress(psutil.NoSuchProcess):
            child.kill()
    psutil.wait_procs(children, timeout=5)
