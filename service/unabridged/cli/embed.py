"""`unabridged embed`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from unabridged.cli import options as shared
from unabridged.cli.batch import Batch
from unabridged.cli.wording import where
from unabridged.terminal import printable
from unabridged_client.schema.embed import EmbedReply


def embed(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=shared.DOCUMENTS)],
    by: Annotated[
        str | None, typer.Option(metavar="UNIT", help="document, or passage for a vector each.")
    ] = None,
    prompt_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="One of the model's prompts, such as query.")
    ] = None,
    *,
    batch: Batch,
) -> None:
    """Give a vector for each file, or for each of its passages. --json prints them whole."""
    batch.run("embed", _lines, **locals())


def _lines(reply: EmbedReply, name: str, has_names: bool) -> Iterator[str]:
    def shown(vector: list[float]) -> str:
        return f"{' '.join(f'{value:+.4f}' for value in vector[:4])} … ({len(vector)} dimensions)"

    yield f"{printable(name)}: " + (
        shown(reply.vector) if reply.vector else f"{len(reply.passages or ()):,} passages"
    )
    for passage in reply.passages or ():
        yield f"  {shown(passage.vector)}, {where(passage)}"
