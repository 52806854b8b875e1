"""`unabridged tag`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from unabridged.cli import options as shared
from unabridged.cli.batch import Batch
from unabridged.cli.wording import where
from unabridged.terminal import printable
from unabridged_client.schema.fields import load_fields
from unabridged_client.schema.tag import TagReply, Wording


def tag(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=shared.DOCUMENTS)],
    labels: Annotated[
        list[str] | None,
        typer.Option("--label", metavar="L", help="Give only spans of this label. Repeat it."),
    ] = None,
    wordings: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|contracts", help="Find a review's clause fields, with no model."
        ),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="SCORE", help="The least score of a span.")
    ] = None,
    top_k: Annotated[
        int | None, typer.Option(metavar="N", help="The best spans of each label.")
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Give this many spans.")] = None,
    after: Annotated[int | None, typer.Option(metavar="N", help="Skip this many spans.")] = None,
    *,
    batch: Batch,
) -> None:
    """Find the named entities, or other labelled spans, in each file."""
    given = dict(locals())
    given["wordings"] = _wordings(wordings) if wordings else None
    batch.run("tag", _lines, **given)


def _wordings(source: str) -> dict[str, Wording]:
    if found := {x: own.wording for x, own in load_fields(source).items() if own.kind == "clause"}:
        return found
    raise typer.BadParameter(f"{source} has no field with a `clause` or `examples`.")


def _lines(reply: TagReply, name: str, has_names: bool) -> Iterator[str]:
    if has_names:
        yield f"== {printable(name)}"
    width = max((len(span.label) for span in reply.spans), default=0)
    for span in reply.spans:
        text = typer.style(printable(span.text), bold=True)
        yield f"{printable(span.label):{width}}  {text}  (score {span.score:.3f}, {where(span)})"
    if not reply.spans:
        yield "no spans"
    if reply.next:
        yield f"There are more. Go on with --after {reply.next}."
