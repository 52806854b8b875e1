"""`unabridged teach`, and what it says of the result."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from unabridged.cli.options import DeviceOption, PrecisionOption
from unabridged.terminal import printable
from unabridged_client.schema.lessons import LessonsReport, Tally

if TYPE_CHECKING:
    from unabridged_model.teaching.taught import Quality, TaughtManifest

ENOUGH = 10  # documents with a label; with fewer, its figures say little
GOOD = 60  # F1
NAMED = 5  # documents, of those whose corrections taught a field nothing


def teach(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="A review's table that you corrected, or JSON Lines, CSV or TSV."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the model.")],
    task: Annotated[
        Literal["classify", "tag"] | None,
        typer.Option(metavar="classify|tag", help="Unset, it learns spans if the data has any."),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(
            metavar="SOURCE", help="Also try this model's vectors, and keep them if they help."
        ),
    ] = None,
    fields: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE",
            help="Your review's own fields, to improve on their wordings. The built-in ones are "
            "always known. Repeat it to join.",
        ),
    ] = None,
    precision: PrecisionOption = None,
    device: DeviceOption = None,
) -> None:
    """Learn clauses, statements or document labels from a few examples, in seconds."""
    from unabridged.local.teaching import teach_into

    runtime = {"precision": precision, "device": device}
    taught, lessons = teach_into(out, data, task, base, fields or (), **runtime)
    typer.echo(_report(taught.manifest, lessons, out, base))


def _report(manifest: "TaughtManifest", lessons: LessonsReport, out: Path, base: str | None) -> str:
    from unabridged.evaluation.tables import table

    is_tag = manifest.task != "classify"

    def row(label: str, own: "Quality") -> list[object]:
        shares = [own.found] * is_tag + [own.precision, own.recall, own.f1]
        return [label, own.documents, *(f"{share:.0f}" for share in shares)]

    head: list[object] = ["label", "documents", *["found"] * is_tag, "precision", "recall", "F1"]
    rows = [head, *(row(*pair) for pair in manifest.quality.items()), row("all", manifest.overall)]
    lines = [table(rows), "", "These are per cent, by cross-validation over documents."]
    if manifest.task == "judge":
        lines.append("They are for the evidence. `unabridged evaluate` measures the verdicts.")
    few = [label for label, own in manifest.quality.items() if own.documents < ENOUGH]
    weak = [label for label, own in manifest.quality.items() if own.f1 < GOOD and label not in few]
    for labels, cause in ((few, f"in fewer than {ENOUGH} documents"), (weak, f"F1 under {GOOD}")):
        if labels:
            lines.append(printable(f"These need more examples ({cause}): {', '.join(labels)}."))
    if base:
        effect = "helped, so it reads them" if manifest.base else "did not help, and are left out"
        lines.append(f"The vectors of {base} {effect}.")
    lines += _of_lessons(lessons)
    lines.append(f"Saved to {out}.")
    asked = " --statement TEXT" * (manifest.task == "judge")
    lines.append(f"Next: unabridged {manifest.task} FILE{asked} --model {shlex.quote(str(out))}")
    return "\n".join(lines)


def _of_lessons(report: LessonsReport) -> Iterator[str]:
    from unabridged.evaluation.tables import table

    def figures(own: Tally) -> list[object]:
        return [own.settled, own.found_wrong + own.absent_wrong]

    if report.fields:
        head: list[object] = ["field", "cells", "settled", "wrong", "taught: settled", "wrong"]
        rows = [
            [
                name,
                x.untaught.cells,
                *figures(x.untaught),
                *figures(x.taught),
                ("no", "yes")[x.kept],
            ]
            for name, x in report.fields.items()
        ]
        yield "\nIn a review, each of these fields keeps its own wordings, and adds what helps.\n"
        yield table([[*head, "kept"], *rows]) + "\n"
    for each in report.unused:
        more = len(each.documents) - NAMED
        names = ", ".join(each.documents[:NAMED]) + f" and {more:,} more" * (more > 0)
        yield printable(f"{each.field} learnt nothing from {names}. {each.reason}")
