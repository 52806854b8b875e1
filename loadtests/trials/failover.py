"""Under load, an ingress, the Redis primary and a worker are lost. Run it by `hosts.isolated`."""

import contextlib
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from loadtests import swarm
from loadtests.cases import in_process, make_cases
from loadtests.hosts import Host, Network
from loadtests.ray_nodes import RayNodes
from loadtests.redis_pods import RedisPods
from loadtests.report import Report
from loadtests.waiting import happens
from loadtests.watch import Gauges, watching
from loadtests.workload import Workload

MAX_SECONDS = 20
_NUM_USERS = 4
_CALM_SECONDS = 10
_SETTINGS = {"REPLICAS": "2", "INGRESS_REPLICAS": "3", "REDIS_REPLICAS": "1", "THREADS": "1"}


def run(bundle: Path, folder: Path, out: Path) -> Report:
    """A head, two workers and three Redis pods as deploy/ starts them, each on its own host."""
    cases = make_cases(["uploads"], in_process({"label": bundle}), "label")
    workload = Workload(cases=cases, patience=120, chunk_size=4000)
    network, report = Network(folder), Report("Failover")
    pods = RedisPods(network, folder)
    nodes = RayNodes(network)
    workers = [nodes.start_worker(name) for name in ("first", "second")]
    pods.wait()
    first = pods.hosts[0]
    faults: dict[str, Callable[[], None]] = {
        "An ingress is killed": lambda: _ingresses(psutil.Process())[0].kill(),
        "The Redis primary loses its link": lambda: network.lose(first),
        "A worker node loses its link": lambda: network.lose(max(workers, key=_num_ingresses)),
    }
    with (
        nodes.serving(bundle, pods.url, _SETTINGS, out) as service,
        Gauges(service.url) as gauges,
        watching(gauges.load) as report.series,
    ):
        spread = [_num_ingresses(worker) for worker in workers]
        spread.append(len(_ingresses(psutil.Process())) - sum(spread))
        report.check(max(spread) < sum(spread), f"The ingresses start on several nodes: {spread}.")
        with swarm.running(service.url, workload, _NUM_USERS, 600) as report.record:
            time.sleep(_CALM_SECONDS)
            for fault in faults.values():
                num_ingresses = max(map(_num_ingresses, workers))
                fault()
                report.marks.append(time.time())
                time.sleep(MAX_SECONDS)
        report.check(happens(gauges.is_ready, 30), "The service is ready afterwards.")
        report.check(pods.primary() != first.address, "A replica has become the primary.")
    report.check(
        num_ingresses, f"The lost worker ran a replica and {num_ingresses} of the ingresses."
    )
    report.check(not network.num_strays(), "No process tries an address outside the network.")
    report.check_visits()
    borders = [0, *report.marks, float("inf")]
    for name, start, end in zip(["No fault", *faults], borders, borders[1:], strict=False):
        times = [visit.seconds for visit in report.record.visits if start < visit.ended <= end]
        longest = max(times, default=float("inf"))
        claim = f"{name}: the longest of {len(times)} visits takes {longest:.1f} s."
        report.check(longest <= MAX_SECONDS, claim)
    report.note(
        "A visit uploads a document in parts, waits for its reading, and checks the result and "
        "every byte. No reading has paused for longer than the visit that it belongs to."
    )
    return report


def _ingresses(parent: psutil.Process) -> list[psutil.Process]:
    found = []
    for process in parent.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "ServeReplica:unabridged:ingress" in " ".join(process.cmdline()):
                found.append(process)
    return found


def _num_ingresses(host: Host) -> int:
    return len(_ingresses(psutil.Process(host.process.pid)))


if __name__ == "__main__":
    bundle, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    # Ray's sockets go here, and their paths must be short.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as name:
        sys.exit(run(bundle, Path(name), out).conclude(out))
