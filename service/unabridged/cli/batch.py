"""One request about many files: in this process one by one, or many at once by a service."""

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from unabridged.cli import report
from unabridged.cli.inputs import Input, gather
from unabridged.cli.journal import Journal
from unabridged.cli.options import Host, JobsOption
from unabridged.cli.wording import Lines, tolerate_any_text
from unabridged.store.record import digest
from unabridged_client.concurrency import each
from unabridged_client.errors import InputError, ServiceError
from unabridged_client.schema.common import Options, validated
from unabridged_client.schema.tasks import TASKS
from unabridged_client.text.charsets import labelled_encoding

PATIENCE = 600  # seconds: a batch should outlast a restart, or a spell of 429s


@dataclass(frozen=True, kw_only=True)
class Batch(Host):
    model: Annotated[
        str | None,
        typer.Option(
            metavar="SOURCE",
            help="A bundle, checkpoint folder or Hugging Face id; with --url, a served model.",
        ),
    ] = None
    jobs: JobsOption = 32
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the HTTP reply; for several files, one a line.")
    ] = False
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", dir_okay=False, help="Write JSON Lines here. Run it again to resume."
        ),
    ] = None

    def run(self, task: str, lines: Lines, files: list[str], **given: Any) -> None:
        """Run a task on files, and exit. Its options are among those `given`."""
        kind, given["model"] = TASKS[task].options, self.model if self.url else None
        try:
            labelled_encoding(self.charset or "")
            asked = {name: given[name] for name in kind.model_fields if given.get(name) is not None}
            options = validated(kind, asked)
        except InputError as error:
            raise typer.BadParameter(str(error)) from None
        tolerate_any_text()
        inputs = gather(files, self.out)
        if self.out:
            request = digest(options.identity(), self.model, self.charset)
            journal = Journal(self.out, request)
            waiting, show = journal.resume(inputs), report.write(journal)
        else:
            waiting, show = inputs, report.in_order(inputs, self._printer(files, inputs, lines))
        results = report.Report(len(waiting), show)
        if waiting and self.url:
            asyncio.run(self._send(options, waiting, results))
        elif waiting:
            self._read(options, waiting, results)
        if len(inputs) > 1 or self.out:
            num_skipped = len(inputs) - len(waiting)
            earlier = f", {num_skipped:,} done before" if num_skipped else ""
            num_read = len(waiting) - results.num_failed
            typer.echo(f"{num_read:,} read, {results.num_failed:,} failed{earlier}.", err=True)
        raise typer.Exit(1 if results.num_failed else 0)

    def _printer(self, files: list[str], inputs: list[Input], lines: Lines) -> report.Show:
        has_names = len(files) > 1 or [item.name for item in inputs] != files
        if self.as_json:
            return report.print_json(has_names)
        return report.print_text(lines, has_names)

    def _read(self, options: Options, inputs: list[Input], results: report.Report) -> None:
        from unabridged.local.reader import Reader

        reader = Reader(self.model, precision=self.precision, device=self.device)
        for item in inputs:
            # A file is opened first: a wrong name should not have to wait for a model's download.
            document = None
            with noting_faults(item, results), results.bars, results.bar(item) as on_progress:
                source = item.source()
                document = reader.upload(source, charset=self.charset, on_progress=on_progress)
            if document:
                reader.prepare(options)
                with noting_faults(item, results), results.bars, results.bar(item) as on_progress:
                    reply = reader.read(document, options, on_progress=on_progress)
                    results.add(item, reply.model_copy(update={"document": None}))
                reader.delete(document)

    async def _send(self, options: Options, inputs: list[Input], results: report.Report) -> None:
        from unabridged_client import AsyncClient

        async def send(item: Input) -> None:
            # With a key, the service keeps what a stopped batch had sent, and goes on reading it.
            key = f"{self.out.resolve()}\n{item.name}" if self.out else None
            with noting_faults(item, results), results.bar(item) as on_progress:
                reply = await client.read(item.source(), options, self.charset, on_progress, key)
                results.add(item, reply)

        async with AsyncClient(self.url, self.api_key, patience=PATIENCE) as client:
            with results.bars:
                await each(send, inputs, self.jobs)


@contextlib.contextmanager
def noting_faults(item: Input, results: report.Report) -> Iterator[None]:
    try:
        yield
    except (InputError, ServiceError) as error:
        if isinstance(error, ServiceError) and not error.is_about_one_file:
            raise
        results.add(item, str(error))
