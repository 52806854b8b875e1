"""Ten minutes of mixed load, with a replica killed every 30 seconds and Redis once."""

import itertools
import statistics
import time

from loadtests import swarm
from loadtests.report import Report
from loadtests.rig import Rig
from loadtests.waiting import happens
from loadtests.watch import between, watching
from loadtests.workload import Workload

# A request that Redis' death cuts short leaves its text behind until the deadline has passed.
SETTINGS = {"threads": 1, "slice_windows": 8, "deadline": 60}
_KILL_SECONDS = 30
_OUTAGE_SECONDS = 5
_MAX_GROWTH = 0.1


def run(rig: Rig, workload: Workload, models: list[str], users: int, seconds: int) -> Report:
    """The youngest replica of each model dies in turn, so an older one can show a leak."""
    workload = workload.model_copy(update={"patience": 60})
    report, at_rest = Report(f"Soak of {seconds} s"), rig.redis_state()
    kills = zip(range(_KILL_SECONDS // 2, seconds, _KILL_SECONDS), itertools.cycle(models))
    faults: list[tuple[int, str | None]] = [*kills, (seconds // 2 + 5, None)]
    with (
        watching(rig.gauges.load, rig.resources) as report.series,
        swarm.running(rig.url, workload, users, 2 * seconds) as report.record,
    ):
        started, num_busy = time.time(), 0
        for moment, model in sorted(faults, key=lambda fault: fault[0]):
            time.sleep(max(started + moment - time.time(), 0))
            num_busy += happens(lambda: rig.gauges.read("backlog_documents"), 5)
            report.marks.append(time.time())
            if model:
                happens(lambda: rig.replicas(model), _KILL_SECONDS)  # noqa: B023
                rig.replicas(model)[-1].kill()
            else:
                rig.kill_redis()
                time.sleep(_OUTAGE_SECONDS)
                rig.start_redis()
        time.sleep(max(started + seconds - time.time(), 0))

    report.check_visits()
    num_uploads = sum(visit.kind == "uploads" for visit in report.record.visits)
    report.check(
        num_uploads, f"Among them are {num_uploads} uploads, each read back byte for byte."
    )
    retries, num_503 = rig.gauges.read("retries_total"), report.record.statuses[503]
    report.check(
        retries and num_503,
        f"The faults hit work: {len(faults) - 1} replicas and Redis were killed, {num_busy} of "
        f"them with readings under way; {retries:.0f} slices were retried, "
        f"{rig.gauges.read('memory_rebuilds_total'):.0f} memories rebuilt, and {num_503} "
        "requests got 503 and were repeated.",
    )
    _check_growth(report, started, seconds)
    happens(lambda: rig.redis_state()["keys"] <= at_rest["keys"], 3 * SETTINGS["deadline"])
    end = rig.redis_state()
    report.check(
        end["keys"] <= at_rest["keys"] and end["bytes"] <= at_rest["bytes"] + 2e6,
        f"Redis ends as it began: {end['keys']} keys and {end['bytes'] / 1e6:.1f} MB, against "
        f"{at_rest['keys']} and {at_rest['bytes'] / 1e6:.1f} MB.",
    )
    return report


def _check_growth(report: Report, started: float, seconds: int) -> None:
    """The second fifth of the run against the last. The first is for warming up."""
    fifth = seconds / 5
    for role in ("replicas", "ingress", "proxy", "rest of Ray"):
        early, late = (
            statistics.median(between(report.series, f"megabytes/{role}", start, start + fifth))
            for start in (started + fifth, started + 4 * fifth)
        )
        report.check(
            late <= early * (1 + _MAX_GROWTH),
            f"Memory of the {role} grows by under {_MAX_GROWTH:.0%}: "
            f"{early:,.0f} MB, then {late:,.0f} MB.",
        )
