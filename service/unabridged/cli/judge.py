"""`unabridged judge`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from unabridged.cli import options as shared
from unabridged.cli.batch import Batch
from unabridged.cli.wording import where
from unabridged.terminal import printable
from unabridged_client.schema.judge import JudgeReply


def judge(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=shared.DOCUMENTS)],
    statements: Annotated[
        list[str], typer.Option("--statement", metavar="TEXT", help="What to judge. Repeat it.")
    ],
    *,
    batch: Batch,
) -> None:
    """Say whether each file bears out a statement: yes, no or not stated."""
    batch.run("judge", _lines, **dict(locals()))


def _lines(reply: JudgeReply, name: str, has_names: bool) -> Iterator[str]:
    if has_names:
        yield f"== {printable(name)}"
    for result in reply.results:
        yield printable(result.statement)
        verdict = typer.style(result.verdict.replace("_", " "), bold=True)
        by = result.settled_by and f"settled by {printable(result.settled_by)}"
        yield f"  {verdict}  ({result.status}, {by or f'score {result.score:.3f}'})"
        for quote in result.evidence:
            yield f"    {printable(quote.text)}  ({where(quote)})"
