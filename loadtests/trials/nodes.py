"""A document survives the loss of the node that is reading it. Run it by `hosts.isolated`."""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

from loadtests.cases import contract, in_process
from loadtests.hosts import HUB, Host, Network
from loadtests.prometheus import scraping
from loadtests.report import Report
from loadtests.waiting import happens, until
from loadtests.watch import Gauges, watching
from loadtests.workload import Json, difference
from unabridged.cluster import launch

_NUM_WORDS = 150_000
_SLICE_WINDOWS = 16
_RAY_START = ["ray", "start", "--block", f"--object-store-memory={2**27}"]
_ADDRESS = f"{HUB}:6380"


def run(bundle: Path, folder: Path, out: Path) -> Report:
    """A head that runs no model, and two workers, each in its own network namespace."""
    text, network = contract(_NUM_WORDS, 0), Network(folder)
    expected = in_process({"label": bundle})(text, {"model": "label"})
    report = Report("The loss of a node")

    def start_worker(name: str) -> Host:
        options = [f"--address={_ADDRESS}", "--node-ip-address={address}", "--num-cpus=1"]
        host = network.start_host(name, _RAY_START + options)
        network.wait_for_ray(name)
        return host

    head = ["--head", f"--node-ip-address={HUB}", "--port=6380", "--include-dashboard=false"]
    network.start("head", [*_RAY_START, *head, "--num-cpus=0"])
    network.wait_for_ray("head")
    first = start_worker("first")
    with contextlib.ExitStack() as stack:
        url = _deploy(stack, bundle, folder, out)
        start_worker("second")  # only now, so the replica is known to be on the first
        gauges, prometheus = stack.enter_context(Gauges(url)), stack.enter_context(scraping(url))

        def reading() -> Json:
            return dict(gauges.get(f"/v1/documents/{id}").raise_for_status().json()["readings"][0])

        def progress() -> dict[str, float]:
            return {"windows/counted": gauges.read("windows_total")}

        report.series = stack.enter_context(watching(gauges.load, progress))
        stored = gauges.post("/v1/documents", json={"text": text, "classify": "label"})
        id = stored.raise_for_status().json()["id"]
        until(lambda: reading()["progress"] > 0.3, "the reading to get under way")
        first.lose()
        report.marks.append(lost := time.time())
        prometheus.catch_up()
        share, before = reading()["progress"], prometheus.total("unabridged_windows_total")
        happens(lambda: reading()["progress"] > share, 300)
        pause = time.time() - lost
        happens(lambda: reading()["status"] != "running", 300)
        prometheus.catch_up()
        last, total = reading(), prometheus.total("unabridged_windows_total")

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


def _deploy(stack: contextlib.ExitStack, bundle: Path, folder: Path, out: Path) -> str:
    listening = "--bind", "127.0.0.1", HUB, "--protected-mode", "no"
    redis = stack.enter_context(launch.private_redis(folder, *listening))
    arguments = ["--ray-address", _ADDRESS, "--redis", redis.url.replace("127.0.0.1", HUB)]
    arguments += ["--model", f"label={bundle}", "--precision", "fp32", "--device", "cpu"]
    variables = {"UNABRIDGED_CPUS": "1", "UNABRIDGED_SLICE_WINDOWS": str(_SLICE_WINDOWS)}
    log = stack.enter_context((out / "service.log").open("wb"))
    return stack.enter_context(launch.service(*arguments, environment=variables, log=log)).url


if __name__ == "__main__":
    bundle, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    # Ray's sockets go here, and their paths must be short.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as name:
        sys.exit(run(bundle, Path(name), out).conclude(out))
