"""`unabridged review`: files into a table, here or by a service. It can be repeated."""

import contextlib
import hashlib
import itertools
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unabridged.cli import options as shared
from unabridged.cli.batch import PATIENCE
from unabridged.cli.options import settings_from
from unabridged.cli.report import Report
from unabridged.files.content import Content
from unabridged.local.corpus.inputs import Input, gather
from unabridged.review.edited import EditedRow, is_table, read_table
from unabridged.terminal import printable
from unabridged_client.errors import InputError
from unabridged_client.schema.fields import Field, join_fields
from unabridged_client.schema.reviews import Row
from unabridged_client.schema.service import ModelInfo
from unabridged_client.sources import opened
from unabridged_client.table.formats import format_of
from unabridged_client.table.table import Table

if TYPE_CHECKING:
    from unabridged import Client, Reader


def review(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=shared.FILES)],
    fields: Annotated[
        list[str],
        typer.Option(
            metavar="FILE|contracts",
            help="A YAML file of fields, or `contracts` for the built-in ones. Repeat it to join.",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="TABLE", dir_okay=False, help="An .xlsx, .csv or .jsonl file.")
    ],
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=SOURCE",
            help="A model for the fields to use; with --url, only a served one's NAME. A taught "
            "model serves the clause fields that it was taught. Repeat it for several.",
        ),
    ] = None,
    keep: Annotated[
        bool, typer.Option(help="Keep texts and cells, so that the next run does only what is new.")
    ] = True,
    *,
    host: shared.Host,
) -> None:
    """Make a table with a row for each file and a column for each field."""
    if host.url and any("=" in each for each in model or ()):
        raise typer.BadParameter("With --url, --model takes the name of a model that is served.")
    raise typer.Exit(0 if FileReview(files, fields, out, model or [], keep).run(host) else 1)


@dataclass(frozen=True)
class FileReview:
    files: list[str]
    fields: list[str]
    out: Path
    models: list[str]
    keep: bool

    def run(self, host: shared.Host) -> bool:
        """Whether every file was reviewed."""
        from unabridged.review.edits import with_edits

        format, fields = format_of(self.out), join_fields(self.fields)
        with self._writing(), tempfile.TemporaryFile(dir=self.out.parent):  # find out first
            pass
        inputs, edited = self._inputs(), self._edited()
        sources = {item.name: item.source() for item in inputs if not item.fault}
        with contextlib.ExitStack() as stack:
            if host.url:
                from unabridged import Client

                client = stack.enter_context(Client(host.url, host.api_key, patience=PATIENCE))
                engine: Client | Reader = client
                fields = self._served(client, fields)
            else:
                engine, fields = self._local(fields, precision=host.precision, device=host.device)
            results = Report(1, lambda item, outcome: None)
            with results.bars, results.bar(Input(_count(len(inputs), "file"))) as on_progress:
                options = {"keep": self.keep, "charset": host.charset, "on_progress": on_progress}
                done = iter(engine.review(sources, fields, **options).rows)  # type: ignore[arg-type]
            rows = [
                Row(file=printable(x.name), error=x.fault) if x.fault else next(done)
                for x in inputs
            ]

            def text_of(row: Row) -> str:
                return engine.text(row.document_id) if row.document_id else self._text(row, host)

            table, num_left = with_edits(
                Table(fields=fields, rows=rows), edited, self.out.parent, text_of
            )
        for line in _trouble(table):
            typer.echo(printable(line), err=True)
        self._save(table.render(format), num_left)
        typer.echo(_summary(table, self.out), err=True)
        return not any(row.error for row in rows)

    def _inputs(self) -> list[Input]:
        """Without the fields or old tables. A wrong name should not wait for a model's download."""
        aside = re.compile(rf"{re.escape(self.out.stem)}\.\d+{re.escape(self.out.suffix)}")
        tables = (x for x in self.out.parent.glob("*") if aside.fullmatch(x.name) and is_table(x))
        own = set(map(os.path.realpath, [*self.fields, *map(str, tables)]))
        inputs = [x for x in gather(self.files, self.out) if os.path.realpath(x.name) not in own]
        if not any(not x.fault and (x.name == "-" or os.path.lexists(x.name)) for x in inputs):
            first = inputs[0] if inputs else Input(self.files[0], "It holds nothing to review.")
            raise InputError(printable(f"{first.name}: {first.fault or 'There is no such file.'}"))
        return inputs

    def _edited(self) -> list[EditedRow]:
        """A table of version 0.1 has no seals, but its receipt shows if nobody has changed it."""
        rows = read_table(self.out) if is_table(self.out) else []
        is_untouched = rows and _receipt(self.out.read_bytes()).exists()
        return [row for row in rows if row.seal or not is_untouched]

    def _served(self, client: "Client", fields: dict[str, Field]) -> dict[str, Field]:
        served = {model.name: model for model in client.models()}
        if unknown := [name for name in self.models if name not in served]:
            raise InputError(f"There is no model {unknown[0]!r}. Served: {', '.join(served)}.")
        return _with_models(fields, [served[name] for name in self.models])

    def _local(self, fields: dict[str, Field], **runtime: Any) -> tuple["Reader", dict[str, Field]]:
        from unabridged import Reader
        from unabridged.review.models import sources_for

        named = settings_from(model=self.models).model if self.models else {}
        given = {name: own.source for name, own in named.items()}
        infos = Reader(given, **runtime).models() if given else []
        fields = _with_models(fields, infos)
        return Reader(sources_for(fields, infos, settings_from()) | given, **runtime), fields

    def _text(self, row: Row, host: shared.Host) -> str:
        from unabridged.files.loading import load
        from unabridged.local.cache import Cache

        with opened(Input(row.file).source()) as file:

            def read() -> Content:
                return load(file, host.charset, settings_from().file_limits)[0]

            return (Cache().content(file, host.charset, read) if self.keep else read()).text

    def _save(self, data: bytes, num_left: int) -> None:
        """The old table is moved aside if it may hold anything that the new one lacks."""
        draft = self.out.with_name(f".{self.out.name}.new")
        with self._writing():
            draft.write_bytes(data)
            if self.out.exists():
                draft.chmod(self.out.stat().st_mode)
                old = self.out.read_bytes()
                if num_left or not (old in (b"", data) or _receipt(old).exists()):
                    names = (self.out.with_stem(f"{self.out.stem}.{n}") for n in itertools.count(1))
                    aside = self.out.rename(next(x for x in names if not x.exists()))
                    left = (
                        f"It has {_count(num_left, 'correction')} that the new one does not show."
                    )
                    typer.echo(
                        f"The old table is kept as {aside}. {left * bool(num_left)}".strip(),
                        err=True,
                    )
            draft.replace(self.out)
        with contextlib.suppress(OSError):
            if self.keep:
                _receipt(data).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                _receipt(data).touch()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot write {self.out}: {error.strerror}.") from None


def _receipt(table: bytes) -> Path:
    from unabridged.local.cache import cache_folder

    return cache_folder() / f"{hashlib.sha256(table).hexdigest()}.written"


def _with_models(before: Mapping[str, Field], models: list[ModelInfo]) -> dict[str, Field]:
    from unabridged.review.models import passed_over, with_taught

    after = with_taught(before, models)
    for info in models:
        if names := ", ".join(passed_over(after, info)):
            said = (
                f"The model {info.name} is not used for {names}, since it was not tried against "
                "them. Teach it again with these --fields."
            )
            typer.echo(printable(said), err=True)
    taken = Counter(after[name].model for name in after if after[name] != before[name])
    for model, count in taken.items():
        typer.echo(f"The model {model} answers {_count(count, 'field')}.", err=True)
    return after


def _trouble(table: Table) -> Iterator[str]:
    for row in table.rows:
        yield from (f"Warning: {row.file}: {warning}" for warning in row.warnings)
        if row.error:
            yield f"Error: {row.file}: {row.error}"


def _summary(table: Table, out: Path) -> str:
    cells = Counter(cell.status for row in table.rows for cell in row.cells.values())
    num_failed = sum(bool(row.error) for row in table.rows)
    said = ", ".join(f"{cells[status]:,} {status}" for status in ("found", "unsure", "absent"))
    if num_checked := sum(cell.checked for row in table.rows for cell in row.cells.values()):
        said += f"; {num_checked:,} checked by a person"
    return (
        f"{len(table.rows) - num_failed:,} reviewed, {num_failed:,} failed. Cells: {said}. "
        f"The table is {out}."
    )


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
