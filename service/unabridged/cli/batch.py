"""One request about many files: in this process one by one, or many at once by a service."""

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import typer

from unabridged.cli import report
from unabridged.cli.inputs import Input, gather
from unabridged.cli.journal import Journal
from unabridged.cli.wording import Lines, tolerate_any_text
from unabridged.client.connection import ABOUT_ONE_FILE
from unabridged.errors import ServiceError
from unabridged.ingress.concurrency import each
from unabridged.state.records import digest
from unabridged.tasks.schema import Options
from unabridged_model.errors import InputError

PATIENCE = 600  # seconds: a batch should outlast a restart, or a spell of 429s


@dataclass(frozen=True)
class FileBatch:
    options: Options
    lines: Lines
    model: str | None
    files: list[str]
    url: str | None
    api_key: str | None
    jobs: int
    as_json: bool
    out: Path | None
    charset: str | None
    precision: str | None
    device: str | None

    def run(self) -> bool:
        """Whether every file was read."""
        tolerate_any_text()
        inputs = gather(self.files, self.out)
        if self.out:
            request = digest(self.options.identity(), self.model, self.charset)
            journal = Journal(self.out, request)
            waiting, show = journal.resume(inputs), report.write(journal)
        else:
            waiting, show = inputs, report.in_order(inputs, self._printer(inputs))
        results = report.Report(len(waiting), show)
        if waiting and self.url:
            asyncio.run(self._send(waiting, results))
        elif waiting:
            self._read(waiting, results)
        if len(inputs) > 1 or self.out:
            num_skipped = len(inputs) - len(waiting)
            earlier = f", {num_skipped:,} done before" if num_skipped else ""
            num_read = len(waiting) - results.num_failed
            typer.echo(f"{num_read:,} read, {results.num_failed:,} failed{earlier}.", err=True)
        return not results.num_failed

    def _printer(self, inputs: list[Input]) -> report.Show:
        has_names = len(self.files) > 1 or [item.name for item in inputs] != self.files
        if self.as_json:
            return report.print_json(has_names)
        return report.print_text(self.lines, has_names)

    def _read(self, inputs: list[Input], results: report.Report) -> None:
        from unabridged.client.reader import Reader

        reader = Reader(self.model, precision=self.precision, device=self.device)
        for item in inputs:
            # A file is opened first: a wrong name should not have to wait for a model's download.
            document = None
            with noting_faults(item, results), results.bars, results.bar(item):
                document = reader.upload(item.source(), charset=self.charset)
            if document:
                reader.prepare(self.options)
                with noting_faults(item, results), results.bars, results.bar(item) as on_progress:
                    reply = reader.read(document, self.options, on_progress=on_progress)
                    results.add(item, reply.model_copy(update={"document": None}))
                reader.delete(document)

    async def _send(self, inputs: list[Input], results: report.Report) -> None:
        from unabridged.client.asynchronous import AsyncClient

        async def send(item: Input) -> None:
            # With a key, the service keeps what a stopped batch had sent, and goes on reading it.
            key = f"{self.out.resolve()}\n{item.name}" if self.out else None
            with noting_faults(item, results), results.bar(item) as on_progress:
                reply = await client.read(
                    item.source(), self.options, self.charset, on_progress, key
                )
                results.add(item, reply)

        async with AsyncClient(self.url, self.api_key, patience=PATIENCE) as client:
            with results.bars:
                await each(send, inputs, self.jobs)


@contextlib.contextmanager
def noting_faults(item: Input, results: report.Report) -> Iterator[None]:
    try:
        yield
    except (InputError, ServiceError) as error:
        if isinstance(error, ServiceError) and error.status not in ABOUT_ONE_FILE:
            raise
        results.add(item, str(error))
