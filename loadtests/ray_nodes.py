"""A Ray cluster on a test network, whose nodes have the variables in deploy/ray.env."""

import contextlib
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from loadtests.hosts import HUB, Host, Network
from loadtests.prometheus import DEPLOY
from unabridged.cluster import launch

_START = [sys.executable, "-m", "loadtests.ray_start"]
_OPTIONS = ["--block", f"--object-store-memory={2**27}"]
ADDRESS = f"{HUB}:6380"


class RayNodes:
    """The head is on the hub, and runs no model. A worker has room for one replica."""

    def __init__(self, network: Network) -> None:
        self._network = network
        lines = (DEPLOY / "ray.env").read_text().splitlines()
        self._variables = dict(line.split("=", 1) for line in lines if not line.startswith("#"))
        head = ["--head", "--port=6380", "--include-dashboard=false", "--num-cpus=0"]
        network.start("head", [*_START, HUB, *_OPTIONS, *head], self._variables)
        network.wait_for_ray("head")

    def start_worker(self, name: str) -> Host:
        """One at a time: the hosts share Ray's folder, and two would choose one socket's name."""
        command = [*_START, "{address}", *_OPTIONS, f"--address={ADDRESS}", "--num-cpus=1"]
        host = self._network.start_host(name, command, self._variables)
        self._network.wait_for_ray(name)
        return host

    @contextlib.contextmanager
    def serving(
        self, bundle: Path, redis: str, settings: Mapping[str, str], out: Path
    ) -> Iterator[launch.Server]:
        arguments = ["--ray-address", ADDRESS, "--redis", redis, "--model", f"label={bundle}"]
        own = {"CPUS": "1", "PRECISION": "fp32", "DEVICE": "cpu", **settings}
        variables = {f"UNABRIDGED_{name}": value for name, value in own.items()}
        with (
            (out / "service.log").open("wb") as log,
            launch.service(*arguments, environment=variables, log=log) as service,
        ):
            yield service
