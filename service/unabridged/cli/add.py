"""`unabridged add`: files into a collection. It can be repeated, to resume or to update."""

import asyncio
import hashlib
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unabridged.cli import options as shared
from unabridged.cli.batch import PATIENCE, noting_faults
from unabridged.cli.report import Report
from unabridged.local.corpus.inputs import Input, gather
from unabridged.terminal import printable
from unabridged_client.concurrency import each
from unabridged_client.errors import InputError
from unabridged_client.schema.common import validated
from unabridged_client.schema.documents import DocumentOptions, DocumentSummary
from unabridged_client.sources import File, opened, place_of
from unabridged_client.text.charsets import labelled_encoding

if TYPE_CHECKING:
    from unabridged_client import AsyncClient

_POLL_SECONDS = 0.5


def add(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=shared.FILES)],
    collection: shared.CollectionOption,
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
    adder = FileAdder(files, collection, shared.pairs(meta, "--meta"), charset)
    raise typer.Exit(0 if asyncio.run(adder.run(url, api_key, jobs, waits=wait)) else 1)


@dataclass(frozen=True)
class FileAdder:
    """The service decides what is new. A file's place is its path, so no namesake replaces it."""

    files: list[str]
    collection: str
    metadata: Mapping[str, object]
    charset: str | None

    async def run(self, url: str | None, api_key: str | None, jobs: int, *, waits: bool) -> bool:
        """Whether every file was added."""
        from unabridged_client import AsyncClient

        labelled_encoding(self.charset or "")
        about: dict[str, Any] = {"collection": self.collection, "metadata": self.metadata}
        if not self.collection.strip():
            raise InputError("Give --collection a name.")
        validated(DocumentOptions, about)
        inputs: dict[str, Input] = {}  # each file once, however its path is spelt
        for item in gather(self.files, None):
            inputs.setdefault(place_of(item.name), item)
        counts, results = Counter[str](), Report(len(inputs), lambda item, outcome: None)

        async def send(item: Input) -> None:
            with noting_faults(item, results), results.bar(item) as on_progress:
                source, place = await asyncio.to_thread(_placed, item)
                document = await client.upload(
                    source,
                    charset=self.charset,
                    key="add",
                    on_progress=on_progress,
                    name=self._name(item),
                    place=place,
                    **about,
                )
                counts[document.outcome or "added"] += 1
                results.add(item, document)

        async with AsyncClient(url, api_key, patience=PATIENCE) as client:
            with results.bars:
                await each(send, inputs.values(), jobs)
                num_unindexed = await self._wait(client, results) if waits and counts else 0
        counts["updated"] += counts["replaced"]
        said = [f"{counts[kind]:,} {kind}" for kind in ("added", "updated", "unchanged")]
        typer.echo(f"{', '.join(said)}, {results.num_failed:,} failed.", err=True)
        return not (results.num_failed or num_unindexed)

    def _name(self, item: Input) -> str:
        """A file's path within the folder that was given, or else its own name."""
        path = Path(item.name)
        folder = next((x for x in self.files if Path(x) in path.parents), path.parent)
        return path.relative_to(folder).as_posix().encode(errors="replace").decode()

    async def _members(self, client: "AsyncClient") -> AsyncIterator[DocumentSummary]:
        after: str | None = ""
        while after is not None:
            page = await client.documents(after, 1000, collection=self.collection)
            for document in page.documents:
                yield document
            after = page.next

    async def _wait(self, client: "AsyncClient", results: Report) -> int:
        """Until all is indexed that can be. Returns how many documents could not."""
        bar = results.bars.add_task("indexing", total=None)
        num_unsent = sum([x.status == "uploading" async for x in self._members(client)])
        while True:
            status = await client.collection(self.collection)
            results.bars.update(bar, total=status.documents, completed=status.indexed)
            if status.indexed + status.failed + num_unsent >= status.documents:
                for warning in status.warnings:
                    typer.echo(f"Warning: {printable(warning)}", err=True)
                return status.failed
            await asyncio.sleep(_POLL_SECONDS)


def _placed(item: Input) -> tuple[File, str]:
    """What comes through a pipe lies nowhere, so only the same bytes are the same file."""
    if item.stamp():
        return item.source(), place_of(item.name)
    with opened(item.source()) as file:
        return (data := file.read()), hashlib.sha256(data).hexdigest()
