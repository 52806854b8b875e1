"""Three Redis servers with Sentinel on a test network, started as deploy/ starts its pods."""

import contextlib
from pathlib import Path
from typing import Any

import redis

from loadtests.hosts import Host, Network
from loadtests.prometheus import DEPLOY
from loadtests.waiting import until

_PASSWORD = "secret"
_NAMES = [f"redis-{number}" for number in range(3)]


class RedisPods:
    """The first of `hosts` is the primary of a new folder."""

    def __init__(self, network: Network, folder: Path) -> None:
        self.hosts = [_start(network, folder / name) for name in _NAMES]
        addresses = ",".join(host.address for host in self.hosts)
        self.url = (
            f"redis+sentinel://:{_PASSWORD}@{addresses}/unabridged?sentinel_password={_PASSWORD}"
        )

    def wait(self) -> None:
        until(self._is_watched, "the Sentinels to find the replicas and each other")

    def primary(self) -> str:
        """Its address, by the last pod's Sentinel."""
        return str(_state(self.hosts[-1])["ip"])

    def _is_watched(self) -> bool:
        with contextlib.suppress(redis.ConnectionError):
            return all(
                each["num-slaves"] == each["num-other-sentinels"] == len(self.hosts) - 1
                and each["flags"] == "master"
                for each in map(_state, self.hosts)
            )
        return False


def _start(network: Network, data: Path) -> Host:
    data.mkdir(exist_ok=True)
    script = f"cd {data}; sh $0 server & exec sh $0 sentinel"
    command = ["sh", "-c", script, str(DEPLOY / "redis-start.sh")]
    variables = {"POD_NAME": data.name, "REDISCLI_AUTH": _PASSWORD}
    host = network.start_host(data.name, command, variables)
    network.name(host, f"{data.name}-stable")
    return host


def _state(host: Host) -> Any:
    with redis.Redis(host.address, 26379, password=_PASSWORD) as client:
        return client.sentinel_master("unabridged")
