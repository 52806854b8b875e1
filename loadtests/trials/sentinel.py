"""Redis fails over with no name server, and starts at new addresses. Run it by `hosts.isolated`."""

import contextlib
import socket
import sys
import tempfile
import time
from pathlib import Path

import redis

from loadtests.hosts import HUB, Network
from loadtests.redis_pods import RedisPods
from loadtests.report import Report
from loadtests.waiting import happens, until
from unabridged.store.redis_connection import connect

MAX_SECONDS = 20


def run(folder: Path) -> Report:
    network, report = Network(folder), Report("Sentinel")
    pods = RedisPods(network, folder)
    pods.wait()
    client, _ = connect(pods.url)
    until(lambda: _counts(client), "a first write")

    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind((HUB, 53))
        network.forget_names(server=HUB)
        network.lose(pods.hosts[0])
        started = time.monotonic()
        is_back = happens(lambda: _counts(client), 3 * MAX_SECONDS)
        seconds = time.monotonic() - started
    report.check(
        is_back and seconds <= MAX_SECONDS,
        f"The primary is lost and no name resolves: writes {'go on' if is_back else 'still fail'} "
        f"after {seconds:.1f} s.",
    )
    if not is_back:
        return report

    count = _counts(client)
    for host in pods.hosts[1:]:
        network.lose(host)
    network.forget_names()
    client, _ = connect(RedisPods(network, folder).url)
    report.check(
        happens(lambda: _counts(client) > count, 3 * MAX_SECONDS) and client.get(f"write {count}"),
        "All three start again at other addresses, and have what was written after the failover.",
    )
    return report


def _counts(client: redis.Redis) -> int:
    """Count one more write and give the count, or 0 unless a replica has it too."""
    with contextlib.suppress(redis.RedisError):
        count = int(client.incr("writes"))
        together = client.pipeline(transaction=False)  # WAIT counts only its own connection
        together.set(f"write {count}", 1)
        together.wait(1, 1000)
        if together.execute()[1]:
            return count
    return 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        sys.exit(run(Path(name)).conclude(Path(sys.argv[1])))
