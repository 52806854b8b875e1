"""A real Prometheus counts what locust did, and can run every query in deploy/."""

import math
import re
from collections import Counter

from loadtests import swarm
from loadtests.prometheus import Prometheus, dashboard_queries, scraping
from loadtests.report import Report
from loadtests.rig import Rig
from loadtests.watch import watching
from loadtests.workload import Workload


def run(rig: Rig, workload: Workload, users: int, seconds: int) -> Report:
    with scraping(rig.url) as prometheus:
        requests, windows = _requests(prometheus), prometheus.total("unabridged_windows_total")
        with watching(rig.gauges.load) as series:
            record = swarm.run(rig.url, workload, users, seconds)
        prometheus.catch_up()
        requests = _requests(prometheus) - requests
        windows = prometheus.total("unabridged_windows_total") - windows

        report = Report("Monitoring", record, series)
        report.check_visits(may_be_refused=True)
        sent = Counter((each.method, each.route, each.status) for each in record.requests)
        report.check(
            requests == sent,
            f"Counts by method, route and status equal locust's: {requests.total():,} requests "
            f"of {len(requests)} kinds, against {sent.total():,} of {len(sent)}.",
        )
        read = sum(visit.num_windows for visit in record.visits)
        report.check(
            windows == read, f"Windows equal those in the replies: {windows:,.0f} against {read:,}."
        )
        _check_queries(report, prometheus)
    return report


def _requests(prometheus: Prometheus) -> Counter[tuple[str, str, int]]:
    rows = prometheus.query('unabridged_requests_total{route!~"/readyz|/metrics"}')
    return Counter({(row["method"], row["route"], int(row["status"])): int(n) for row, n in rows})


def _check_queries(report: Report, prometheus: Prometheus) -> None:
    queries = dashboard_queries()
    empty = [q for q in queries if not any(math.isfinite(v) for _, v in prometheus.query(q))]
    report.check(not empty, f"All {len(queries)} dashboard queries give numbers. {' '.join(empty)}")
    rules = prometheus.rules()
    names = {name for rule in rules for name in re.findall(r"unabridged_\w+", rule["query"])}
    faults = [name for name in names if not prometheus.query(name)]
    faults += [
        rule["name"] for rule in rules if rule["health"] != "ok" or rule["state"] == "firing"
    ]
    report.check(
        rules and not faults,
        f"All {len(rules)} alerts run on metrics that exist, and none fires. {' '.join(faults)}",
    )
