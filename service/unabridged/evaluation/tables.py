"""An evaluation's figures, laid out for a person."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from unabridged.evaluation.statistics import Figures


class Layout(Protocol):
    """How a task's figures are shown. `Evaluator` says what each part means."""

    @property
    def unit(self) -> str: ...

    @property
    def columns(self) -> Sequence[tuple[str, str]]: ...

    def details(self, figures: Figures) -> Iterator[str]: ...


def estimate(figures: Figures, name: str, sign: str = "") -> str:
    error = figures[f"{name}_error"]
    return f"{figures[name]:{sign}.1f}" + ("" if error is None else f" ± {error:.1f}")


def table(rows: Iterable[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    )


def render(figures: Figures, task: Layout) -> str:
    sections = [
        f"{figures['model']}, {figures['runtime']}\n{figures['count']:,} {task.unit} of "
        f"{figures['data']}; ± is one standard error",
        _ways(figures, dict(task.columns)),
        *task.details(figures),
    ]
    if warned := figures["warned"]:
        sections.append(f"{warned:,} replies carried a warning. --predictions shows them.")
    if "calibration" in figures:
        sections.append(_calibration(figures["calibration"]))
    return "\n\n".join(sections)


def _ways(figures: Figures, names: dict[str, str]) -> str:
    rows = [["reading", *names.values(), "windows each", "seconds each"]]
    for way in figures.get("compare", [figures]):
        speed = f"{way['windows_per_example']:.1f}", f"{way['seconds_per_example']:.3f}"
        rows.append([way["reading"], *(estimate(way, name) for name in names), *speed])
    if "compare" in figures:
        changes = [estimate(way, "difference", "+") for way in figures["compare"][1:]]
        for row, cell in zip(rows, ["paired change", "", *changes], strict=True):
            row.insert(2, cell)
    return table(rows)


def _calibration(fitted: Figures) -> str:
    held_out = fitted["held_out"]
    lines = [
        f"Saved scale {fitted['scale']:.3f}, shift {fitted['shift']:.3f} and threshold "
        f"{fitted['threshold']:.3f} to {fitted['file']}. The figures above are from before.",
        f"Fitted on other documents, scores are {held_out['miscalibration']:.1f} points from the "
        f"share that is right; with no fit, {held_out['miscalibration_before']:.1f}.",
    ]
    if "f1" in held_out:
        lines.append(
            f"F1 is then {estimate(held_out, 'f1')}: {estimate(held_out, 'gain_over_always', '+')} "
            f"over always answering, {estimate(held_out, 'gain_over_never', '+')} over never."
        )
    if fitted["threshold"] in (0, 1):
        cause = "withholding never paid" if fitted["threshold"] == 0 else "answering never paid"
        effect = "no answer" if fitted["threshold"] == 0 else "every answer"
        lines.append(f"On this data {cause}, so `allow_no_answer` now withholds {effect}.")
    lines.append(f"To use it, serve this very bundle: --model NAME={Path(fitted['file']).parent}")
    return "\n".join(lines)
