"""`unabridged search`."""

from typing import Annotated

import typer

from unabridged.cli import options as shared
from unabridged.cli.wording import tolerate_any_text, where
from unabridged.terminal import printable


def search(
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    collection: shared.CollectionOption,
    top_k: Annotated[int, typer.Option(metavar="N", help="Passages to give.")] = 10,
    only: Annotated[
        list[str] | None,
        typer.Option("--where", metavar="KEY=VALUE", help="Only files with this metadata."),
    ] = None,
    rerank: Annotated[bool, typer.Option("--rerank", help="Use the service's reranker.")] = False,
    url: shared.UrlOption = None,
    api_key: shared.KeyOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the HTTP reply.")] = False,
) -> None:
    """Find the passages of a collection that match a query best."""
    from unabridged_client.blocking import Client

    wanted = shared.pairs(only, "--where")
    with Client(url, api_key) as client:
        reply = client.search(
            query, collection=collection, top_k=top_k, where=wanted, rerank=rerank
        )
    for warning in reply.warnings:
        typer.echo(f"Warning: {printable(warning)}", err=True)
    tolerate_any_text()
    if as_json:
        typer.echo(reply.model_dump_json(ensure_ascii=True))
        return
    for hit in reply.hits:
        name = typer.style(printable(hit.name or hit.document_id), bold=True)
        typer.echo(f"{name}  (score {hit.score:.2f}, {where(hit)})\n  {printable(hit.text)}")
        if cell := hit.table_cell:
            typer.echo(f"  {printable(f'In a table: {cell}: {cell.text}')}")
    if not reply.hits:
        typer.echo("no passages" if reply.documents else "no document has that metadata")
