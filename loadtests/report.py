"""A run's checks, figures and plots, as a Markdown file."""

import math
import os
import platform
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from loadtests.swarm import Record
from loadtests.watch import Series

_COLOURS = {"right": "tab:green", "refused": "tab:orange", "wrong": "tab:red", "failed": "black"}


@dataclass
class Report:
    title: str
    record: Record = field(default_factory=Record)
    series: Series = field(default_factory=dict)
    marks: list[float] = field(default_factory=list)  # Unix times of faults or changes of load
    _checks: list[tuple[bool, str]] = field(default_factory=list)
    _notes: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[str]:
        return [claim for is_met, claim in self._checks if not is_met]

    def check(self, is_met: object, claim: str) -> None:
        self._checks.append((bool(is_met), claim))

    def check_visits(self, *, may_be_refused: bool = False) -> None:
        allowed = {"right", "refused"} if may_be_refused else {"right"}
        outcomes = self.record.outcomes
        details = Counter(visit.detail for visit in self.record.visits if visit.detail)
        causes = "".join(f" {detail} ({count})" for detail, count in details.most_common(3))
        self.check(
            outcomes["right"] and outcomes.keys() <= allowed,
            f"No visit fails or gets a wrong result: {dict(outcomes)}.{causes}",
        )

    def note(self, text: str) -> None:
        self._notes.append(text)

    def table(self, head: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        lines = [head, ["---"] * len(head), *rows]
        self.note("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines))

    def conclude(self, out: Path) -> int:
        """Print the report, write it with its plots, and return the command's exit status."""
        out.mkdir(parents=True, exist_ok=True)
        checks = (
            f"- {'passed' if is_met else '**FAILED**'}: {what}" for is_met, what in self._checks
        )
        machine = f"On {platform.system()} {platform.machine()}, with {os.cpu_count()} CPUs."
        parts = [f"# {self.title}", machine, "\n".join(checks), *self._notes]
        if self.record.visits:
            parts.append(_times(self.record))
        text = "\n\n".join(parts)
        print(f"{text}\n\nThe report is in {out / 'report.md'}")
        if self.series or self.record.visits:
            self._plot().savefig(out / "plots.png", dpi=90)
            text += "\n\n![Plots](plots.png)"
        (out / "report.md").write_text(f"{text}\n", encoding="utf-8")
        return int(bool(self.failures))

    def _plot(self) -> Figure:
        plots: dict[str, Series] = defaultdict(dict)
        for name, points in self.series.items():
            plot, _, line = name.partition("/")
            plots[plot][line] = points
        starts = [points[0][0] for points in self.series.values() if points]
        origin = min([*starts, *([self.record.started] if self.record.visits else [])])
        count = len(plots) + 2 * bool(self.record.visits)
        figure = Figure((11, 0.6 + 2.1 * count), layout="constrained")
        figure.suptitle(self.title)
        axes = list(figure.subplots(count, sharex=True, squeeze=False)[:, 0])
        if self.record.visits:
            _plot_visits(axes[0], axes[1], self.record, origin)
        for axis, (plot, lines) in zip(axes[count - len(plots) :], plots.items(), strict=True):
            for line, points in lines.items():
                axis.plot([t - origin for t, _ in points], [v for _, v in points], label=line)
            axis.set(ylabel=plot, ylim=(0, 1.1 * axis.get_ylim()[1]))
        for axis in axes:
            axis.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
            for mark in self.marks:
                axis.axvline(mark - origin, color="grey", linestyle=":", linewidth=1)
        axes[-1].set_xlabel("seconds")
        return figure


def _times(record: Record) -> str:
    seconds = defaultdict(list)
    for request in record.requests:
        seconds[request.method, request.route, request.status].append(request.seconds)
    lines = ["| Request | Status | Count | Median, ms | 95%, ms | 99%, ms |", "|---" * 6 + "|"]
    for (method, route, status), times in sorted(seconds.items()):
        cuts = " | ".join(f"{cut * 1000:,.0f}" for cut in np.percentile(times, [50, 95, 99]))
        lines.append(f"| {method} {route} | {status} | {len(times):,} | {cuts} |")
    return "\n".join(lines)


def _plot_visits(rates: Axes, times: Axes, record: Record, origin: float) -> None:
    length = max(visit.ended for visit in record.visits) - origin
    width = max(math.ceil(length / 100), 2)  # seconds in a bin
    borders = np.arange(0, length + width, width)
    for outcome, colour in _COLOURS.items():
        if ends := [visit.ended - origin for visit in record.visits if visit.outcome == outcome]:
            heights = np.histogram(ends, borders)[0] / width
            rates.stairs(heights, borders, label=outcome, color=colour, linewidth=1.5)
    rates.set_ylabel("visits a second")
    for kind in sorted({visit.kind for visit in record.visits}):
        own = [v for v in record.visits if v.kind == kind and v.outcome != "refused"]
        times.scatter([v.ended - origin for v in own], [v.seconds for v in own], 8, label=kind)
    times.set(ylabel="seconds a visit", yscale="log")
