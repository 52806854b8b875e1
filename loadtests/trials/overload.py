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


def run(
    rig: Rig, workload: Workload, seconds: int, rounds: int, *, judges_speed: bool = True
) -> Report:
    """Full load and overload take turns, so that a drift in the machine's speed meets both."""
    floods, marks, before = [], [], rig.gauges.read("requests_total", status="429")
    with watching(rig.gauges.load, rig.resources) as series:
        calms = [swarm.run(rig.url, workload, _BUSY_USERS, seconds)]
        for _ in range(rounds):
            flooding = workload.model_copy(update={"rate": FACTOR * _capacity(calms[-1])})
            floods.append(swarm.run(rig.url, flooding, _FLOOD_USERS, seconds))
            marks += [floods[-1].started, time.time()]
            calms.append(swarm.run(rig.url, workload, _BUSY_USERS, seconds))

    calm, flood = sum(calms, swarm.Record()), sum(floods, swarm.Record())
    report = Report("Overload", calm + flood, series, marks)
    report.check_visits(may_be_refused=True)
    statuses = flood.statuses
    report.check(statuses.keys() == {200, 429}, f"Overload gives 200 and 429: {dict(statuses)}.")
    counted = rig.gauges.read("requests_total", status="429") - before
    report.check(counted == statuses[429], f"The metrics count every refusal: {counted:,.0f}.")
    report.check(calm.outcomes.keys() == {"right"}, "Afterwards nothing is refused.")
    report.check(rig.gauges.read("open_requests") == 0, "No request is left in hand.")

    roles = [name for name in series if name.startswith("megabytes/")]
    first = sum(max(between(series, role, 0, flood.started)) for role in roles)
    most = sum(max(between(series, role, flood.started, time.time())) for role in roles)
    report.check(
        most <= first * (1 + _MAX_GROWTH),
        f"Memory grows by under {_MAX_GROWTH:.0%}: from {first:,.0f} MB to at most {most:,.0f} MB.",
    )
    if judges_speed:
        _judge_speed(report, calms, floods, seconds)
    return report


def _capacity(calm: swarm.Record) -> float:
    return len(calm.visits) / (calm.visits[-1].ended - calm.started)


def _offered(flood: swarm.Record) -> float:
    starts = [visit.ended - visit.seconds for visit in flood.visits]
    return (len(starts) - 1) / (max(starts) - min(starts))


def _judge_speed(
    report: Report, calms: list[swarm.Record], floods: list[swarm.Record], seconds: int
) -> None:
    """Each overload against the better of the full loads before and after it."""
    paces = [each.windows_a_second(1, seconds) for each in calms]
    loads, shares, returns = [], [], []
    for number, flood in enumerate(floods):
        before, after = paces[number : number + 2]
        loads.append(_offered(flood) / _capacity(calms[number]))
        shares.append(flood.windows_a_second(1, seconds) / max(before, after))
        returns.append(after / before)

    def check(ratios: list[float], least: float, claim: str) -> None:
        spread = f"{statistics.median(ratios):.0%} ({min(ratios):.0%} to {max(ratios):.0%})"
        report.check(statistics.median(ratios) >= least, f"{claim}: {spread}.")

    check(loads, 0.98 * FACTOR, f"The load is {FACTOR} times capacity")
    check(shares, 0.9, "Useful throughput stays above 90% of the peak")
    check(returns, 0.9, "Throughput comes back to 90% or more")
