"""An evaluation's figures, laid out for a person."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rich.cells import cell_len, set_cell_size

from unabridged.evaluation.statistics import Figures
from unabridged.terminal import printable

# The keys and titles of the main figures: for each task, and for a taught model's clauses.
_COLUMNS = {
    "judge": {"accuracy": "accuracy"},
    "classify": {"accuracy": "accuracy", "macro_f1": "macro F1"},
    "qa": {"f1": "F1", "exact_match": "exact match"},
    "tag": {
        "f1": "span F1",
        "precision": "precision",
        "recall": "recall",
        "overlap_f1": "overlap F1",
    },
    "clauses": {"f1": "cell F1", "found": "found", "precision": "precision", "recall": "recall"},
}


def estimate(figures: Figures, name: str, sign: str = "") -> str:
    error = figures[f"{name}_error"]
    return f"{figures[name]:{sign}.1f}" + ("" if error is None else f" ± {error:.1f}")


def table(rows: Iterable[Sequence[object]]) -> str:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([set_cell_size(row[0], widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    )


def render(figures: Figures) -> str:
    kind = "clauses" if "untaught" in figures else figures["task"]
    unit = {"qa": "questions", "judge": "statements"}.get(kind, "documents")
    details = {"classify": _confusion, "qa": _answers, "tag": _spans, "clauses": _clauses}
    details["judge"] = _statuses
    sections = [
        f"{figures['model']}, {figures['runtime']}\n{figures['count']:,} {unit} of "
        f"{figures['data']}; ± is one standard error",
        _ways(figures, _COLUMNS[kind]),
        *details[kind](figures),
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


def _confusion(figures: Figures) -> Iterator[str]:
    confusion = figures["confusion"]
    columns = list(next(iter(confusion.values())))
    corner = "right \\ predicted" if columns == list(confusion) else "label"
    if corner == "label":
        columns = [column.replace("_", " ") for column in columns]
    yield table([[corner, *columns], *([x, *row.values()] for x, row in confusion.items())])


def _answers(figures: Figures) -> Iterator[str]:
    if not figures["unanswerable"]:
        return
    kinds = {name: figures[name] for name in ("answerable", "unanswerable") if figures[name]}
    yield _breakdown("questions", kinds, {"count": "count"}, _COLUMNS["qa"])
    if "roc_auc" in figures:
        area = figures["roc_auc"] / 100
        yield f"no_answer_score tells them apart with a ROC AUC of {area:.3f}."
    if not figures["unanswerable"]["f1"] and "calibration" not in figures:
        yield "Every unanswerable question got an answer. --calibrate fits a threshold."


def _statuses(figures: Figures) -> Iterator[str]:
    groups = figures["statuses"] | {"first quote": figures["evidence"]}
    groups = {name: own for name, own in groups.items() if own["count"]}
    yield _breakdown("", groups, {"count": "count"}, _COLUMNS["judge"])
    if second := figures.get("second_reader"):
        yield (
            f"The second reader settled {second['settled']:,} of {second['asked']:,} unsure "
            f"statements, and {second['right']:,} of those were right."
        )


def _spans(figures: Figures) -> Iterator[str]:
    counts = {"num_expected": "expected", "num_predicted": "predicted"}
    yield _breakdown("label", figures["labels"], counts, _COLUMNS["tag"])


def _clauses(figures: Figures) -> Iterator[str]:
    yield _breakdown("label", figures["labels"], {"num_expected": "documents"}, _COLUMNS["clauses"])
    if untaught := figures["untaught"]:
        yield f"The model was not taught these, so they count as missed: {', '.join(untaught)}."


def _breakdown(title: str, groups: Figures, counts: dict[str, str], names: dict[str, str]) -> str:
    """A row for each group of examples: its counts, and then its main figures."""
    rows = (
        [group, *(own[key] for key in counts), *(estimate(own, name) for name in names)]
        for group, own in groups.items()
    )
    return table([[title, *counts.values(), *names.values()], *rows])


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
