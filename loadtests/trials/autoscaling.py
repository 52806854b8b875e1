"""Replicas follow the load up and down, and no upload notices."""

import time

from loadtests import swarm
from loadtests.report import Report
from loadtests.rig import Rig
from loadtests.waiting import happens, until
from loadtests.watch import watching
from loadtests.workload import Workload

SETTINGS = {"min_replicas": 1, "max_replicas": 2, "upscale_delay": 2, "downscale_delay": 5}
_LIMIT = 120  # seconds for either change


def run(rig: Rig, model: str, uploads: Workload, hold: float) -> Report:
    """One user uploads throughout. Six more join until `hold` seconds after the second replica."""

    def runs(count: int) -> bool:
        return rig.gauges.read("replicas", model=model) == count == len(rig.replicas(model))

    until(lambda: runs(1), "one replica")
    retries = rig.gauges.read("retries_total")
    with (
        watching(rig.gauges.load, rig.resources) as series,
        swarm.running(rig.url, uploads, 1, 4 * _LIMIT + 3 * hold) as steady,
    ):
        time.sleep(hold)
        was_one = runs(1)
        with swarm.running(rig.url, uploads, 6, _LIMIT + hold) as surge:
            began = time.time()
            went_up = happens(lambda: runs(2), _LIMIT)
            up = time.time()
            time.sleep(hold)
        ended = time.time()
        went_down = happens(lambda: runs(1), _LIMIT)
        down = time.time()
        time.sleep(hold)

    report = Report("Autoscaling", steady + surge, series, [began, ended])
    report.check(was_one, "One user needs one replica.")
    report.check(went_up, f"Seven users get a second replica: after {up - began:.0f} s.")
    report.check(went_down, f"It goes again when they have: after {down - ended:.0f} s.")
    report.check(
        steady.started < began and steady.visits[-1].ended > down,
        "Uploads go on through both changes.",
    )
    report.check_visits()
    retries = rig.gauges.read("retries_total") - retries
    report.check(retries == 0, f"The replica drains, so no slice is run again: {retries:.0f} were.")
    return report
