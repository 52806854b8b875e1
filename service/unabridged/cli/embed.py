"""`unabridged embed`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from unabridged.cli import options as shared
from unabridged.cli.read import run
from unabridged.cli.wording import where
from unabridged.terminal import printable

if TYPE_CHECKING:
    from unabridged.tasks.embed import EmbedReply


def embed(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=shared.FILES)],
    model: shared.ModelOption = None,
    by: Annotated[
        str | None, typer.Option(metavar="UNIT", help="document, or passage for a vector each.")
    ] = None,
    prompt_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="One of the model's prompts, such as query.")
    ] = None,
    url: shared.UrlOption = None,
    api_key: shared.KeyOption = None,
    jobs: shared.JobsOption = 32,
    as_json: shared.JsonOption = False,
    out: shared.OutOption = None,
    charset: shared.CharsetOption = None,
    precision: shared.PrecisionOption = None,
    device: shared.DeviceOption = None,
) -> None:
    """Give a vector for each file, or for each of its passages. --json prints them whole."""
    run("embed", _lines, **locals())


def _lines(reply: "EmbedReply", name: str, has_names: bool) -> Iterator[str]:
    def shown(vector: list[float]) -> str:
        return f"{' '.join(f'{value:+.4f}' for value in vector[:4])} … ({len(vector)} dimensions)"

    yield f"{printable(name)}: " + (
        shown(reply.vector) if reply.vector else f"{len(reply.passages or ()):,} passages"
    )
    for passage in reply.passages or ():
        yield f"  {shown(passage.vector)}, {where(passage)}"
