"""Local mode: a private Ray that listens on loopback, contacts nobody and leaves nothing behind."""

import contextlib
import logging
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from unabridged.cluster import environment, janitor, lines
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged_client.errors import ServiceError

_OBJECT_STORE_BYTES = 128 * 2**20  # texts and tensors travel through the store, not through Ray
_TRIES = 10  # Ray gives a node 30 s to start, and has no setting for that
# One node whose figures nobody collects has no need of Ray's reports, ten times a second.
_AT_REST = {
    "RAY_enable_metrics_collection": "0",
    "RAY_event_stats": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_raylet_report_resources_period_milliseconds": "1000",
    "RAY_gcs_pull_resource_loads_period_milliseconds": "10000",
    "RAY_memory_monitor_refresh_ms": "1000",
    "RAY_LOG_MONITOR_MANY_FILES_THRESHOLD": "0",  # it then looks for new files less often
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "10000",
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.25",
}

logger = logging.getLogger(__name__)


@contextlib.contextmanager
def serving(settings: Settings, models: Sequence[Model]) -> Iterator[None]:
    """Serve the models until the block ends, then finish open requests and stop."""
    with private_ray(absent=["pandas"]):  # Ray Serve would load it into every process
        from unabridged.cluster.hardware import shortage
        from unabridged.cluster.rollout import deployed

        if cause := shortage(settings, models):
            raise ServiceError(cause)
        with deployed(settings, models):
            yield


@contextlib.contextmanager
def private_ray(absent: Sequence[str] = ()) -> Iterator[None]:
    """Its processes run as if the `absent` packages were not installed."""
    with _private_home() as home, contextlib.ExitStack() as stack:
        _hide(absent, home / "absent")
        os.environ.pop("RAY_ADDRESS", None)
        environment.prepare(
            **environment.LOOPBACK,
            **_AT_REST,
            **{lines.FOLDER_VARIABLE: str(home)},
            HOME=str(home),
            RAY_AUTH_MODE="token",  # other users of this machine cannot run code in it
            RAY_AUTH_TOKEN=secrets.token_hex(32),
            RAY_SERVE_PROXY_MIN_DRAINING_PERIOD_S="0.1",  # no load balancer has to be told
            RAY_enable_pipe_based_agent_to_parent_health_check="1",  # agents end with the raylet
            RAY_enable_worker_prestart="0",
            RAY_prestart_worker_first_driver="0",
            RAY_gcs_server_port_wait_time_s="120",
            RAY_worker_niceness="0",  # at Ray's 15, any busy process starves the service
        )

        spared = set(psutil.Process().children())  # the janitor
        stack.callback(_shut_down, set())
        for tries_left in reversed(range(_TRIES)):
            try:
                _start(home)
                break
            except Exception as error:  # its timeout is a plain Exception
                cause = f"Ray did not start. Ray says: {environment.gist(error)}"
                if not tries_left:
                    raise ServiceError(f"After {_TRIES} tries, {cause}") from None
                logger.warning("%s Trying again, since this machine may be busy.", cause)
                _shut_down(spared)
        yield


def _hide(packages: Sequence[str], folder: Path) -> None:
    folder.mkdir()
    for name in packages:
        (folder / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    sys.path.insert(0, str(folder))
    paths = str(folder), os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))


def _start(home: Path) -> None:
    import ray

    from unabridged.cluster.patches import only_what_serves

    with environment.own_sigterm(), only_what_serves():
        ray.init(
            address="local",
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES,
            logging_level=logging.ERROR,
            _temp_dir=str(home),
        )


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
        command = [sys.executable, "-P", "-m", janitor.__name__, name]
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
            yield Path(name)


def _shut_down(spared: set[psutil.Process]) -> None:
    """Stop Ray, and end whatever outlives it, as after an interrupt during its start."""
    import ray

    # Listed now, since a worker whose raylet has been killed is our descendant no more.
    children = set(psutil.Process().children(recursive=True))
    try:
        ray.shutdown()
    finally:
        janitor.kill(children.union(psutil.Process().children(recursive=True)) - spared)
