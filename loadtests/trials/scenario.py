"""One scenario at a steady load."""

from collections.abc import Callable, Mapping

from loadtests import swarm
from loadtests.report import Report
from loadtests.watch import watching
from loadtests.workload import Workload


def run(
    url: str,
    workload: Workload,
    users: int,
    seconds: int,
    *sources: Callable[[], Mapping[str, float]],
) -> Report:
    with watching(*sources) as series:
        record = swarm.run(url, workload, users, seconds)
    kinds = ", ".join(dict.fromkeys(case.kind for case in workload.cases))
    report = Report(f"{users} users for {seconds} s: {kinds}", record, series)
    report.check_visits(may_be_refused=True)
    elapsed = max(visit.ended for visit in record.visits) - record.started
    num_windows = sum(visit.num_windows for visit in record.visits)
    report.note(
        f"{record.outcomes['right'] / elapsed:.2f} visits and {num_windows / elapsed:.1f} windows "
        "a second, until the last visit had ended."
    )
    return report
