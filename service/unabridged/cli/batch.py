"""One request about many files or rows: in this process, on Ray's workers, or by a service."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import Annotated, Any

import typer

from unabridged.cli import report
from unabridged.cli.options import Host, JobsOption
from unabridged.cli.wording import Lines, tolerate_any_text
from unabridged.local.corpus.inputs import Input, InputRow, Item, gather_anywhere
from unabridged.local.corpus.locations import Location, is_uri
from unabridged.local.corpus.rows import Rows
from unabridged.local.corpus.worker import Job, Worker
from unabridged.store.record import digest
from unabridged_client.concurrency import each
from unabridged_client.errors import InputError, ServiceError
from unabridged_client.schema.common import Options, validated
from unabridged_client.schema.tasks import TASKS
from unabridged_client.text.charsets import labelled_encoding

PATIENCE = 600  # seconds: a batch should outlast a restart, or a spell of 429s


@dataclass(frozen=True, kw_only=True)
class Batch(Host):
    """A reading command ends with a parameter of this type, and calls its `run`."""

    model: Annotated[
        str | None,
        typer.Option(
            metavar="SOURCE",
            help="A bundle, checkpoint folder or Hugging Face id; with --url, a served model.",
        ),
    ] = None
    fingerprint: Annotated[
        str | None, typer.Option(metavar="F", help="Fail if the model has another fingerprint.")
    ] = None
    jobs: JobsOption = 32
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the HTTP reply; for several files, one a line.")
    ] = False
    out: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Write JSON Lines, or a .parquet file. Run it again to resume."
        ),
    ] = None
    text_column: Annotated[
        str | None, typer.Option(metavar="C", help="The column to read, if it is not `text`.")
    ] = None
    id_column: Annotated[
        str | None, typer.Option(metavar="C", help="The column that names a row, if not `id`.")
    ] = None
    whole_files: Annotated[
        bool, typer.Option("--whole-files", help="Read a table as one document, not as rows.")
    ] = False
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Run this many models at once, on Ray.")
    ] = None
    ray_address: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")
    ] = None
    threads: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="For each model that runs.")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.url and (self.workers or self.ray_address or self.threads):
            raise typer.BadParameter("Give either --url, or --workers, --ray-address or --threads.")
        if self.whole_files and (self.text_column or self.id_column):
            raise typer.BadParameter("--whole-files reads no columns.")
        if is_uri(self.ray_address or ""):
            raise typer.BadParameter("Run this on a node of the cluster, with HOST:PORT or auto.")

    def run(self, task: str, lines: Lines, files: list[str], **given: Any) -> None:
        """Run a task on files or their rows, and exit. Its options are among those `given`."""
        options = self.options(task, given)
        tolerate_any_text()
        out = Location.of(self.out) if self.out else None
        inputs = gather_anywhere(files, out)
        rows = Rows(self.text_column, self.id_column, self.charset)

        def items() -> Iterator[Item]:
            return iter(inputs) if self.whole_files else rows.of(inputs)

        if out:
            results, num_done = self._write(options, items, out)
        else:
            count, is_one = 0, len(files) == 1
            for count, item in enumerate(items(), 1):  # noqa: B007
                is_one = is_one and isinstance(item, Input) and item.name == files[0]
            show = (
                report.print_json(not is_one)
                if self.as_json
                else report.print_text(lines, not is_one)
            )
            results, num_done = self._read(options, count, *report.in_order(items(), show)), 0
        if out or results.num_read + results.num_failed > 1:
            earlier = f", {num_done:,} done before" if num_done else ""
            said = f"{results.num_read:,} read, {results.num_failed:,} failed{earlier}."
            typer.echo(said, err=True)
        raise typer.Exit(1 if results.num_failed else 0)

    def options(self, task: str, given: dict[str, Any]) -> Options:
        named = {"model": self.model if self.url else None, "fingerprint": self.fingerprint}
        kind, given = TASKS[task].options, given | named
        try:
            labelled_encoding(self.charset or "")
            asked = {name: given[name] for name in kind.model_fields if given.get(name) is not None}
            return validated(kind, asked)
        except InputError as error:
            raise typer.BadParameter(str(error)) from None

    def _write(
        self, options: Options, items: Callable[[], Iterator[Item]], out: Location
    ) -> tuple[report.Report, int]:
        """Returns also how many were done before."""
        from unabridged.local.corpus.journal import Journal
        from unabridged.local.corpus.output import Output

        def keep(item: Item, outcome: report.Outcome) -> None:
            journal.add(item, report.fields_of(outcome))

        request = digest(options.identity(), self.model, self.charset)
        output = Output(out, request, TASKS[options.task].reply)
        with Journal(output, options.fingerprint) as journal:
            count, num_done = journal.resume(items())
            waiting = filterfalse(journal.is_done, items())
            return self._read(options, count - num_done, waiting, keep), num_done

    def _read(
        self, options: Options, count: int, items: Iterator[Item], show: report.Show
    ) -> report.Report:
        results = report.Report(count, show, "documents")
        settings = {"precision": self.precision, "device": self.device, "threads": self.threads}
        job = Job(options, self.model, self.charset, dict(settings), Path.cwd())
        with results.bars:
            if count and self.url:
                asyncio.run(self._send(options, items, results))
            elif count and (self.workers or self.ray_address):
                from unabridged.cluster.corpus import read_on_ray

                outcomes = read_on_ray(job, items, count, self.workers, self.ray_address)
                with contextlib.closing(outcomes):
                    for item, outcome in outcomes:
                        results.add(item, outcome)
            elif count:
                worker = Worker(job, results.paused)
                for item in items:
                    source = None
                    with noting_faults(item, results):
                        source = item.source()
                    if source is not None:
                        with _bar(item, results) as on_progress:
                            outcome = worker.read(source, on_progress)
                        results.add(item, outcome)
        return results

    async def _send(self, options: Options, items: Iterator[Item], results: report.Report) -> None:
        from unabridged_client import AsyncClient

        out = self.out and (self.out if is_uri(self.out) else Path(self.out).resolve())

        async def send_in_turn(_: int) -> None:
            for item in items:
                # With a key, the service keeps what a stopped batch had sent, and goes on with it.
                key = f"{out}\n{item.title}" if out else None
                charset = None if isinstance(item, InputRow) else self.charset
                with noting_faults(item, results), _bar(item, results) as on_progress:
                    reply = await client.read(item.source(), options, charset, on_progress, key)
                    results.add(item, reply)

        async with AsyncClient(self.url, self.api_key, patience=PATIENCE) as client:
            await each(send_in_turn, range(self.jobs), self.jobs)


def _bar(item: Item, results: report.Report) -> contextlib.AbstractContextManager[Any]:
    """Rows pass too quickly for one each."""
    return contextlib.nullcontext() if isinstance(item, InputRow) else results.bar(item)


@contextlib.contextmanager
def noting_faults(item: Item, results: report.Report) -> Iterator[None]:
    try:
        yield
    except (InputError, ServiceError) as error:
        if isinstance(error, ServiceError) and not error.is_about_one_file:
            raise
        results.add(item, str(error))
