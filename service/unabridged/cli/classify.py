"""`unabridged classify`."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

import typer

from unabridged.cli import options as shared
from unabridged.cli.batch import Batch
from unabridged.cli.wording import where
from unabridged.terminal import printable
from unabridged_client.schema.classify import ClassifyReply, Verdict

_EVIDENCE = 200  # characters shown of each passage


def classify(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=shared.DOCUMENTS)],
    candidate_labels: Annotated[
        list[str] | None,
        typer.Option(
            "--label", metavar="L", help="A zero-shot label, for an NLI model. Repeat it."
        ),
    ] = None,
    hypothesis_template: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Zero-shot: a sentence with {} for the label."),
    ] = None,
    multi_label: Annotated[
        bool, typer.Option("--multi-label", help="Zero-shot: judge each label alone.")
    ] = False,
    pooling: Annotated[
        str | None, typer.Option(metavar="HOW", help="mean, or max for what occurs anywhere.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="UNIT", help="document, or paragraph to label each.")
    ] = None,
    evidence: Annotated[
        int | None, typer.Option(metavar="N", help="Show the passages that weigh most.")
    ] = None,
    window_scores: Annotated[
        bool, typer.Option("--window-scores", help="Give every window's scores too.")
    ] = False,
    *,
    batch: Batch,
) -> None:
    """Label each file, reading all of it."""
    batch.run("classify", partial(_lines, has_evidence=evidence is not None), **locals())


def _lines(reply: ClassifyReply, name: str, has_names: bool, has_evidence: bool) -> Iterator[str]:
    yield f"{printable(name)}: {typer.style(_verdict(reply), bold=True)}"
    for paragraph in reply.paragraphs or ():
        yield f"  {_verdict(paragraph)}, {where(paragraph)}: {printable(paragraph.preview)}"
    for window in reply.window_scores or ():
        label = max(window.scores, key=window.scores.__getitem__)
        yield f"  {printable(label)} ({window.scores[label]:.3f}), {where(window)}"
    for passage in reply.evidence if has_evidence else ():
        text = printable(passage.text)
        yield f"  {printable(passage.label)} ({passage.score:.3f}), {where(passage)}"
        yield f"    {text[:_EVIDENCE]}{'…' * (len(text) > _EVIDENCE)}"


def _verdict(verdict: Verdict) -> str:
    if verdict.label is None:
        return ", ".join(f"{value:.4g}" for value in verdict.scores.values())
    labels = [verdict.label] if verdict.labels is None else verdict.labels
    return ", ".join(f"{printable(x)} ({verdict.scores[x]:.3f})" for x in labels) or "no label"
