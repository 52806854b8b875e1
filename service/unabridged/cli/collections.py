"""`unabridged add` and `unabridged search`."""

import asyncio
from typing import Annotated

import typer

from unabridged.cli import options as shared
from unabridged.cli.wording import tolerate_any_text, where
from unabridged.terminal import printable

CollectionOption = Annotated[str, typer.Option(metavar="NAME", help="The collection.")]


def add(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=shared.FILES)],
    collection: CollectionOption,
    meta: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Metadata for every file. Repeat it."),
    ] = None,
    wait: Annotated[bool, typer.Option(help="Return once the files are indexed.")] = True,
    url: shared.UrlOption = None,
    api_key: shared.KeyOption = None,
    jobs: shared.JobsOption = 8,
    charset: shared.CharsetOption = None,
) -> None:
    """Put files in a running service's collection, skipping those that are there unchanged."""
    from unabridged.cli.adding import FileAdder

    adder = FileAdder(files, collection, _pairs(meta, "--meta"), charset)
    raise typer.Exit(0 if asyncio.run(adder.run(url, api_key, jobs, waits=wait)) else 1)


def search(
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    collection: CollectionOption,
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
    from unabridged.client.blocking import Client

    wanted = _pairs(only, "--where")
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
    if not reply.hits:
        typer.echo("no passages" if reply.documents else "no document has that metadata")


def _pairs(given: list[str] | None, option: str) -> dict[str, str | list[str]]:
    """A key that is repeated has a list of values."""
    values: dict[str, list[str]] = {}
    for key, equals, value in (pair.partition("=") for pair in given or ()):
        if not (key.strip() and equals):
            raise typer.BadParameter(f"Write {option} KEY=VALUE, as in year=2024.")
        values.setdefault(key.strip(), []).append(value.strip())
    return {key: each if each[1:] else each[0] for key, each in values.items()}
