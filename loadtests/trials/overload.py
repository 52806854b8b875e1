"""At five times its capacity the service refuses the excess, keeps its pace, and recovers."""

import statistics
import time

from loadtests import swarm
from loadtests.report import Report
from loadtests.rig import Rig
from loadtests.watch import between, watching
from loadtests.workload import Workload

SETTINGS = {"threads": 1, "max_queue": 8}
FACTOR = 5
_BUSY_USERS = 4  # enough to leave a replica no idle moment, and too few to be refused
_FLOOD_USERS = 64
_MAX_GROWTH = 0.1


def run(rig: Rig, workload: Workload, seconds: int, *, judges_speed: bool = True) -> Report:
    """Full load for `seconds`, overload for twice that, then full load again."""
    with watching(rig.gauges.load, rig.resources) as series:
        before = swarm.run(rig.url, workload, _BUSY_USERS, seconds)
        elapsed = before.visits[-1].ended - before.started
        capacity = len(before.visits) / elapsed
        flooding = workload.model_copy(update={"rate": FACTOR * capacity})
        flood = swarm.run(rig.url, flooding, _FLOOD_USERS, 2 * seconds)
        eased = time.time()
        after = swarm.run(rig.url, workload, _BUSY_USERS, seconds)

    report = Report("Overload", before + flood + after, series, [flood.started, eased])
    report.check_visits(may_be_refused=True)
    statuses = flood.statuses
    report.check(statuses.keys() == {200, 429}, f"Overload gives 200 and 429: {dict(statuses)}.")
    report.check(after.outcomes.keys() == {"right"}, "Afterwards nothing is refused.")
    report.check(rig.gauges.read("open_requests") == 0, "No request is left in hand.")

    roles = [name for name in series if name.startswith("megabytes/")]
    calm = sum(max(between(series, role, 0, flood.started)) for role in roles)
    most = sum(max(between(series, role, flood.started, time.time())) for role in roles)
    report.check(
        most <= calm * (1 + _MAX_GROWTH),
        f"Memory grows by under {_MAX_GROWTH:.0%}: from {calm:,.0f} MB to at most {most:,.0f} MB.",
    )
    if judges_speed:
        _judge_speed(report, before, flood, after, capacity, seconds)
    return report


def _judge_speed(
    report: Report,
    before: swarm.Record,
    flood: swarm.Record,
    after: swarm.Record,
    capacity: float,
    seconds: int,
) -> None:
    first, last = (each.windows_a_second(1, seconds) for each in (before, after))
    useful, peak = flood.windows_a_second(1, 2 * seconds), max(first, last)
    starts = [visit.ended - visit.seconds for visit in flood.visits]
    offered = (len(starts) - 1) / (max(starts) - min(starts))
    report.check(
        offered >= 0.98 * FACTOR * capacity,
        f"The load is {FACTOR} times capacity: {offered:.1f} a second against {capacity:.1f}.",
    )
    report.check(
        useful >= 0.85 * peak,
        f"Useful throughput stays above 85% of the peak: {useful / peak:.0%} "
        f"({useful:.2f} windows a second against {peak:.2f}).",
    )
    waits = [statistics.median(v.seconds for v in each.visits) for each in (before, after)]
    report.check(
        last >= 0.9 * first,
        f"Throughput comes back to 90% or more: {last / first:.0%}. The median reply takes "
        f"{waits[1]:.2f} s, and took {waits[0]:.2f} s.",
    )
