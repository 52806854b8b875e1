"""A service and a Redis of the test's own, on loopback."""

import contextlib
import json
import os
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any, Self

import psutil
import redis

from loadtests.watch import Gauges
from loadtests.workload import Json
from unabridged.cluster import launch
from unabridged_client.errors import ServiceError

# Ray names each process after the actor that it runs.
_ROLES = {
    "ServeReplica:unabridged:ingress": "ingress",
    "ServeReplica:": "replicas",
    "ProxyActor": "proxy",
}
_PACKAGES = ("client", "model", "export", "service")


class Rig(contextlib.ExitStack):
    """`config` is the service's config file. It runs at fp32, whose scores hold to 1e-4.

    `code` is another checkout of the project, to serve with in place of this one.
    """

    def __init__(self, out: Path, config: Json, code: Path | None = None) -> None:
        super().__init__()
        self._code = code
        self._out = out
        self._config = {"precision": "fp32", "device": "cpu"} | config
        self._redis_port = launch.free_port()

    def __enter__(self) -> Self:
        if not launch.has_redis():
            raise ServiceError("redis-server is not on PATH. Install Redis 7 or later.")
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._start()
            on_failure.pop_all()
        return self

    def _start(self) -> None:
        self._out.mkdir(parents=True, exist_ok=True)
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._redis_life = self.enter_context(contextlib.ExitStack())  # it outlives the service
        self.start_redis()
        (config := self._out / "config.yaml").write_text(json.dumps(self._config, default=str))
        log = self.enter_context((self._out / "service.log").open("wb"))
        arguments = "--config", str(config), "--redis", self._redis.url
        # The caller's own settings would win over the config file. An empty one counts as unset.
        own = (name for name in os.environ if name.startswith("UNABRIDGED_"))
        blank = dict.fromkeys(own, "")
        if self._code:
            folders = (str(self._code.resolve() / name) for name in _PACKAGES)
            blank["PYTHONPATH"] = os.pathsep.join(folders)
        self._service = self.enter_context(launch.service(*arguments, log=log, environment=blank))
        self.url = self._service.url
        self.gauges = self.enter_context(Gauges(self.url))

    def start_redis(self) -> None:
        server = launch.private_redis(self._folder, port=self._redis_port)
        self._redis = self._redis_life.enter_context(server)

    def kill_redis(self) -> None:
        self._redis.process.kill()
        self._redis.process.wait()

    def redis_state(self) -> dict[str, float]:
        with redis.Redis.from_url(self._redis.url) as client:
            info: Any = client.info()
        return {"keys": info.get("db0", {}).get("keys", 0), "bytes": info["used_memory"]}

    def processes(self) -> dict[str, list[psutil.Process]]:
        """By role, the oldest first."""
        found: dict[str, list[psutil.Process]] = defaultdict(list)
        driver = psutil.Process(self._service.process.pid)
        for process in [driver, *driver.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                if title := " ".join(process.cmdline()):
                    role = next((_ROLES[name] for name in _ROLES if name in title), "rest of Ray")
                    found[role].append(process)
        with contextlib.suppress(psutil.Error):
            found["redis"].append(psutil.Process(self._redis.process.pid))
        return {role: sorted(each, key=psutil.Process.create_time) for role, each in found.items()}

    def cpu_seconds(self) -> dict[str, float]:
        """The processor time that each role has used so far."""
        used: dict[str, float] = defaultdict(float)
        for role, processes in self.processes().items():
            for process in processes:
                with contextlib.suppress(psutil.Error):
                    used[role] += sum(process.cpu_times()[:2])
        return used

    def replicas(self, model: str) -> list[psutil.Process]:
        found = []
        for process in self.processes().get("replicas", []):
            with contextlib.suppress(psutil.Error):
                if f"unabridged-model-{model}-" in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def resources(self) -> dict[str, float]:
        """Resident megabytes by role, and Redis' keys."""
        found: dict[str, float] = defaultdict(float)
        for role, processes in self.processes().items():
            for process in processes:
                with contextlib.suppress(psutil.Error):
                    found[f"megabytes/{role}"] += process.memory_info().rss / 1e6
        with contextlib.suppress(redis.RedisError):
            found["store/Redis keys"] = self.redis_state()["keys"]
        return found
