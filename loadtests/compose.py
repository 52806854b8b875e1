"""The Compose file's containers, under a project name and on ports of their own."""

import contextlib
import json
import os
import secrets
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path

from unabridged.cluster.launch import free_port
from unabridged_client.errors import ServiceError

_ROOT = Path(__file__).parent.parent
_BUILD_SECONDS = 3600
_COMMAND_SECONDS = 1200


class Stack:
    """`models` take the place of those in deploy/unabridged.yaml. Folders are mounted."""

    def __init__(self, engine: str, compose: str, models: Mapping[str, str], out: Path) -> None:
        self.key = secrets.token_hex(24)
        service, prometheus = (f"127.0.0.1:{free_port()}" for _ in range(2))
        self.url, self.prometheus_url = f"http://{service}", f"http://{prometheus}"
        self._variables = os.environ | {
            "BUILDAH_FORMAT": "docker",  # podman's own format has no health check
            "PUBLISH": service,
            "PUBLISH_PROMETHEUS": prometheus,
            "UNABRIDGED_API_KEY": self.key,
            "UNABRIDGED_ALLOW_ANONYMOUS": "false",
        }
        out.mkdir(parents=True, exist_ok=True)
        self._log = out / "containers.log"
        self._log.write_text("")
        (override := out.resolve() / "models.json").write_text(json.dumps(_serving(models)))
        self._engine = shlex.split(engine)
        self._project = f"unabridged-check-{secrets.token_hex(3)}"
        self._compose = [*shlex.split(compose), "-p", self._project]
        self._compose += ["-f", "docker-compose.yml", "-f", str(override)]

    def build(self, target: str) -> float:
        """Gives the image's size in bytes."""
        image = f"unabridged:{target}"
        command = ["build", "-f", "deploy/Dockerfile", "--target", target, "--tag", image, "."]
        subprocess.run(
            [*self._engine, *command],
            cwd=_ROOT,
            env=self._variables,
            timeout=_BUILD_SECONDS,
            check=True,
        )
        return float(self.engine("image", "inspect", "--format", "{{.Size}}", image).stdout)

    def up(self, target: str) -> None:
        self._variables["TARGET"] = target
        self.compose("up", "--detach", "--no-build", "unabridged", "redis", "prometheus")

    def down(self, *options: str) -> None:
        with contextlib.suppress(ServiceError), self._log.open("a") as log:
            log.write(self.compose("logs", "--no-color").stdout)
        self.compose("--profile", "locust", "down", *options)

    def inspect(self, service: str, field: str) -> str:
        label = f"label=com.docker.compose.project={self._project}"
        filters = "--filter", label, "--filter", f"label=com.docker.compose.service={service}"
        id = self.engine("ps", "--all", "--quiet", *filters).stdout.strip()
        return self.engine("inspect", "--format", "{{" + field + "}}", id).stdout.strip()

    def compose(self, *words: str, may_fail: bool = False) -> subprocess.CompletedProcess[str]:
        return self._run([*self._compose, *words], may_fail)

    def engine(self, *words: str, may_fail: bool = False) -> subprocess.CompletedProcess[str]:
        return self._run([*self._engine, *words], may_fail)

    def _run(self, command: list[str], may_fail: bool) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            command,
            cwd=_ROOT,
            env=self._variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_COMMAND_SECONDS,
        )
        if done.returncode and not may_fail:
            raise ServiceError(f"`{shlex.join(command)}` failed:\n{done.stderr[-3000:]}")
        return done


def _serving(models: Mapping[str, str]) -> object:
    folders = {name: Path(each).resolve() for name, each in models.items() if Path(each).is_dir()}
    sources = {**models, **{name: f"/models/{name}" for name in folders}}
    service = {
        "environment": {"UNABRIDGED_MODEL": ",".join(map("=".join, sources.items()))},
        "volumes": [f"{folder}:{sources[name]}:ro" for name, folder in folders.items()],
    }
    return {"services": {"unabridged": service}}
