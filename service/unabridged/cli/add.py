"""`unabridged add`: files into a collection. It can be repeated, to resume or to update."""

import asyncio
import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unabridged.cli import options as shared
from unabridged.cli.batch import PATIENCE, noting_faults
from unabridged.cli.inputs import STDIN, Input, gather
from unabridged.cli.report import Report
from unabridged.store.record import digest
from unabridged.terminal import printable
from unabridged_client.concurrency import each
from unabridged_client.errors import InputError
from unabridged_client.schema.common import validated
from unabridged_client.schema.documents import DocumentOptions, DocumentSummary
from unabridged_client.sources import opened
from unabridged_client.text.charsets import labelled_encoding
from unabridged_client.text.checks import BLANK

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
    """A document's checksum names where its file lay, and then what it held.

    So a changed file replaces its own earlier version, and never a namesake from another folder.
    """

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
            inputs.setdefault(_place(item), item)
        counts, results = Counter[str](), Report(len(inputs), lambda item, outcome: None)

        async def send(item: Input) -> None:
            with noting_faults(item, results), results.bar(item) as on_progress:
                data, earlier = await asyncio.to_thread(_read, item), by_place[_place(item)]
                name = self._name(item, earlier)
                content = digest(hashlib.sha256(data).hexdigest(), self.metadata, self.charset)
                same = [x for x in by_name[name] if (x.checksum or "").endswith(content)]
                kept = next((x for x in same if x.status == "complete"), None)
                document = kept or await client.upload(
                    data,
                    charset=self.charset,
                    key=name,
                    on_progress=on_progress,
                    name=name,
                    checksum=f"{_place(item)}:{content}",
                    **about,
                )
                if any(warning.startswith(BLANK) for warning in document.warnings):
                    await client.delete(document)  # it could never be indexed
                    raise InputError(f"{BLANK}.")
                outdated = [old for old in earlier if old.id != document.id]
                for old in outdated:
                    await client.delete(old)
                counts["unchanged" if kept else "updated" if outdated else "added"] += 1
                results.add(item, document)

        async with AsyncClient(url, api_key, patience=PATIENCE) as client:
            by_name: defaultdict[str | None, list[DocumentSummary]] = defaultdict(list)
            by_place: defaultdict[str, list[DocumentSummary]] = defaultdict(list)
            async for document in self._members(client):
                by_name[document.name].append(document)
                if place := (document.checksum or "").partition(":")[0]:
                    by_place[place].append(document)
            with results.bars:
                await each(send, inputs.values(), jobs)
                num_unindexed = await self._wait(client, results) if waits and counts else 0
        said = [f"{counts[kind]:,} {kind}" for kind in ("added", "updated", "unchanged")]
        typer.echo(f"{', '.join(said)}, {results.num_failed:,} failed.", err=True)
        return not (results.num_failed or num_unindexed)

    def _name(self, item: Input, earlier: Sequence[DocumentSummary]) -> str:
        """A file's path within the folder that was given, or else its earlier name or its own."""
        path = Path(item.name)
        folder = next((x for x in self.files if Path(x) in path.parents), None)
        if folder is None and earlier and earlier[0].name:
            return earlier[0].name
        return path.relative_to(folder or path.parent).as_posix().encode(errors="replace").decode()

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


def _place(item: Input) -> str:
    return digest(os.path.realpath(item.name)) if item.name != STDIN else ""


def _read(item: Input) -> bytes:
    with opened(item.source()) as file:
        return file.read()
