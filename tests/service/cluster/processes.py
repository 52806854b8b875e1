"""A real service, and the processes that it started."""

import contextlib
import json

import httpx
import psutil
import redis

from tests.service.harness import Api, eventually
from unabridged.cluster import launch


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def family(popen):
    return psutil.Process(popen.pid).children(recursive=True)


def titled(popen, words):
    """Ray names each process after the actor that it runs."""
    found = []
    for process in family(popen):
        with contextlib.suppress(psutil.NoSuchProcess):
            if words in " ".join(process.cmdline()) and not is_gone(process):
                found.append(process)
    return found


def patiently(request):
    """Repeat a request through an outage, as a client would."""

    def attempt():
        with contextlib.suppress(httpx.TransportError):
            response = request()
            return response if response.status_code != 503 else None

    return eventually(attempt, 120)


class Cluster(contextlib.ExitStack):
    def __init__(self, models, folder):
        super().__init__()
        self.folder, self.port, self.redis_port = folder, launch.free_port(), launch.free_port()
        self.api = self.enter_context(Api(f"http://127.0.0.1:{self.port}"))
        self.log = self.enter_context((folder / "service.log").open("ab"))
        served = {
            "label": {"source": str(models["label"].bundle.path), "replicas": 2},
            "qa": str(models["qa"].bundle.path),
            "lm": str(models["lm"].bundle.path),
        }
        settings = {"precision": "fp32", "device": "cpu", "threads": 1, "slice_windows": 3}
        config = {"models": served, "max_request_size": "1MiB"} | settings
        (folder / "config.yaml").write_text(json.dumps(config))

    def __enter__(self):
        self.start_redis()
        self.start()
        return self

    def start_redis(self):
        self.redis = self.enter_context(launch.private_redis(self.folder, port=self.redis_port))

    def start(self):
        arguments = "--config", str(self.folder / "config.yaml"), "--redis", self.redis.url
        self.service = self.enter_context(launch.service(*arguments, port=self.port, log=self.log))

    def settle(self):
        """Wait until the last test's damage is mended."""
        if self.service.process.poll() is not None:
            self.start()
        patiently(lambda: self.api.get("/readyz"))
        eventually(lambda: self.api.metric("replicas") == 4 == len(self.replicas()), 120)

    def replicas(self, model=""):
        return titled(self.service.process, f"ServeReplica:unabridged-model-{model}")

    def ingresses(self):
        return titled(self.service.process, "ServeReplica:unabridged:ingress")

    def keys(self, pattern="*"):
        with redis.Redis.from_url(self.redis.url) as client:
            return client.keys(pattern)

    def log_lines(self):
        return (self.folder / "service.log").read_text().splitlines()
