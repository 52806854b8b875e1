"""An evaluation's figures, laid out for a person."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from unabridged.evaluation.report import Figures


def render(figures: Figures) -> str:
    return "\n\n".join(_sections(figures))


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


def _sections(figures: Figures) -> Iterator[str]:
    is_qa = figures["task"] == "qa"
    yield (
        f"{figures['model']}, {figures['runtime']}\n{figures['count']:,} "
        f"{'questions' if is_qa else 'documents'} of {figures['data']}; ± is one standard error"
    )
    yield _ways(figures)
    yield from _kinds(figures) if is_qa else [_confusion(figures["confusion"])]
    if figures["warned"]:
        yield f"{figures['warned']:,} replies carried a warning. --predictions shows them."
    if "calibration" in figures:
        yield _calibration(figures["calibration"])


def _ways(figures: Figures) -> str:
    names = {"accuracy": "accuracy", "macro_f1": "macro F1"}
    if figures["task"] == "qa":
        names = {"f1": "F1", "exact_match": "exact match"}
    rows = [["reading", *names.values(), "windows each", "seconds each"]]
    for way in figures.get("compare", [figures]):
        speed = f"{way['windows_per_example']:.1f}", f"{way['seconds_per_example']:.3f}"
        rows.append([way["reading"], *(estimate(way, name) for name in names), *speed])
    if "compare" in figures:
        changes = [estimate(way, "difference", "+") for way in figures["compare"][1:]]
        for row, cell in zip(rows, ["paired change", "", *changes], strict=True):
            row.insert(2, cell)
    return table(rows)


def _kinds(figures: Figures) -> Iterator[str]:
    if not figures["unanswerable"]:
        return
    kinds = {name: figures[name] for name in ("answerable", "unanswerable") if figures[name]}
    rows = (
        [name, each["count"], estimate(each, "f1"), estimate(each, "exact_match")]
        for name, each in kinds.items()
    )
    yield table([["questions", "count", "F1", "exact match"], *rows])
    if "roc_auc" in figures:
        yield f"no_answer_score tells them apart with a ROC AUC of {figures['roc_auc'] / 100:.3f}."
    if not figures["unanswerable"]["f1"] and "calibration" not in figures:
        yield "Every unanswerable question got an answer. --calibrate fits a threshold for that."


def _confusion(confusion: dict[str, dict[str, int]]) -> str:
    columns = list(next(iter(confusion.values())))
    corner = "right \\ predicted" if columns == list(confusion) else "label"
    if corner == "label":
        columns = [column.replace("_", " ") for column in columns]
    return table([[corner, *columns], *([name, *row.values()] for name, row in confusion.items())])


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
