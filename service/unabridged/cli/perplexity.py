"""`unabridged perplexity`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from unabridged.cli import options as shared
from unabridged.cli.batch import Batch
from unabridged.cli.wording import where
from unabridged.terminal import printable
from unabridged_client.schema.perplexity import PerplexityReply


def perplexity(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=shared.DOCUMENTS)],
    by: Annotated[
        str | None, typer.Option(metavar="UNIT", help="document, or passage to score each too.")
    ] = None,
    memory: Annotated[bool, typer.Option(help="Without it, each window is read alone.")] = True,
    *,
    batch: Batch,
) -> None:
    """Say how surprising a language model finds each file. Garbled text scores high."""
    batch.run("perplexity", _lines, **locals())


def _lines(reply: PerplexityReply, name: str, has_names: bool) -> Iterator[str]:
    yield f"{printable(name)}: {reply.perplexity:,.2f}"
    for passage in reply.passages or ():
        yield f"  {passage.perplexity:9,.2f}  {printable(passage.preview)}  ({where(passage)})"
