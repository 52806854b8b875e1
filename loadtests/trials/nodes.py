"""A document survives the loss of the node that is reading it. Run it by `hosts.isolated`."""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

from loadtests.cases import contract, in_process
from loadtests.hosts import HUB, Network
from loadtests.prometheus import scraping
from loadtests.ray_nodes import RayNodes
from loadtests.report import Report
from loadtests.waiting import happens, until
from loadtests.watch import Gauges, watching
from loadtests.workload import Json, difference
from unabridged.cluster import launch

_NUM_WORDS = 150_000
_SLICE_WINDOWS = 16


def run(bundle: Path, folder: Path, out: Path) -> Report:
    """A head that runs no model, and two workers, each in its own network namespace."""
    text, network = contract(_NUM_WORDS, 0), Network(folder)
    expected = in_process({"label": bundle})(text, {"model": "label"})
    report = Report("The loss of a node")

    nodes = RayNodes(network)
    first = nodes.start_worker("first")
    with contextlib.ExitStack() as stack:
        listening = "--bind", "127.0.0.1", HUB, "--protected-mode", "no"
        redis = stack.enter_context(launch.private_redis(folder, *listening))
        store, settings = (
            redis.url.replace("127.0.0.1", HUB),
            {"SLICE_WINDOWS": str(_SLICE_WINDOWS)},
        )
        url = stack.enter_context(nodes.serving(bundle, store, settings, out)).url
        nodes.start_worker("second")  # only now, so the replica is known to be on the first
        gauges, prometheus = stack.enter_context(Gauges(url)), stack.enter_context(scraping(url))

        def reading() -> Json:
            return dict(gauges.get(f"/v1/documents/{id}").raise_for_status().json()["readings"][0])

        def progress() -> dict[str, float]:
            return {"windows/counted": gauges.read("windows_total")}

        report.series = stack.enter_context(watching(gauges.load, progress))
        stored = gauges.post("/v1/documents", json={"text": text, "classify": "label"})
        id = stored.raise_for_status().json()["id"]
        until(lambda: reading()["progress"] > 0.3, "the reading to get under way")
        network.lose(first)
        report.marks.append(lost := time.time())
        prometheus.catch_up()
        share, before = reading()["progress"], prometheus.total("unabridged_windows_total")
        happens(lambda: reading()["progress"] > share, 300)
        pause = time.time() - lost
        happens(lambda: reading()["status"] != "running", 300)
        prometheus.catch_up()
        last, total = reading(), prometheus.total("unabridged_windows_total")

    report.check(not network.num_strays(), "No process tries an address outside the network.")
    report.check(share < 1, f"The first worker is lost when it has read {share:.0%}.")
    report.check(last["status"] == "done", f"The second goes on after {pause:.0f} s, and finishes.")
    found = difference(last["result"], expected, 1e-4)
    report.check(not found, f"The result equals one uninterrupted reading. {found or ''}")
    needed = expected["usage"]["windows"]
    report.check(  # a lost node takes the count of its last slice with it, or leaves a replay
        abs(total - needed) <= _SLICE_WINDOWS < min(before, total - before),
        f"Prometheus' total covers both: {before:,.0f} windows on the first and "
        f"{total - before:,.0f} on the second, for a document of {needed:,}.",
    )
    return report


if __name__ == "__main__":
    bundle, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    # Ray's sockets go here, and their paths must be short.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as name:
        sys.exit(run(bundle, Path(name), out).conclude(out))
