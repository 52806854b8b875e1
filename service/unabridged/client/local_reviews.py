"""The reader's method for reviews."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from unabridged.client.methods import OnProgress
from unabridged.client.sources import Source, opened
from unabridged.config.settings import Settings
from unabridged.files.content import Content
from unabridged.review.cache import Cache
from unabridged.review.fields import FieldsSource, load_fields
from unabridged.review.plan import (
    CellRecord,
    Column,
    Step,
    advance,
    fill,
    plan_columns,
    row_of,
)
from unabridged.review.schema import Row, Table
from unabridged.review.sources import Sources, by_name
from unabridged.schema.documents import DocumentSummary
from unabridged.tasks.catalog import Catalog
from unabridged_model.errors import InputError
from unabridged_model.text.charsets import labelled_encoding
from unabridged_model.text.passages import Passage


class LocalReviews:
    _settings: Settings
    _sources: dict[str, str]
    _passages: dict[str, dict[str, Sequence[Passage]]]
    _catalog: Callable[..., Catalog]
    _plan: Callable[..., Any]
    _stored: Callable[..., Content]
    _content: Callable[..., Content]
    _hold: Callable[..., DocumentSummary]
    read: Any
    delete: Any

    def review(
        self,
        sources: Sources,
        fields: FieldsSource,
        *,
        keep: bool = False,
        charset: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> Table:
        """A row for each source. `fields` is "contracts", a YAML file's path, or a mapping.

        With `keep`, each file's text, vectors and cells stay in this machine's cache, and a later
        review of the same files computes only the cells that are new.
        """
        loaded, named = load_fields(fields), by_name(sources)
        labelled_encoding(charset or "")
        columns = plan_columns(
            loaded, self._sources, self._plan, lambda: self._catalog("embed").vectors
        )
        cache, rows = Cache() if keep else None, list[Row]()
        for name, source in named:
            if on_progress:
                on_progress("reading", len(rows) / len(named))
            try:
                rows.append(self._row(name, source, columns, charset, cache))
            except InputError as error:
                rows.append(Row(file=name, error=str(error)))
        if on_progress:
            on_progress("reading", 1)
        return Table(fields=loaded, rows=rows)

    def _row(
        self,
        name: str,
        source: Source,
        columns: Mapping[str, Column],
        charset: str | None,
        cache: Cache | None,
    ) -> Row:
        if isinstance(source, DocumentSummary):
            row = self._row_of_held(name, source, columns, cache)
            return row.model_copy(update={"document_id": source.id})
        if cache and not isinstance(source, str):
            with opened(source) as file:
                content = cache.content(file, charset, lambda: self._content(file, charset))
        else:
            content = self._content(source, charset)
        document = self._hold(content, 0)
        try:
            return self._row_of_held(name, document, columns, cache)
        finally:
            self.delete(document)

    def _row_of_held(
        self,
        name: str,
        document: DocumentSummary,
        columns: Mapping[str, Column],
        cache: Cache | None,
    ) -> Row:
        content = self._stored(document)
        if not cache:
            return row_of(name, content.warnings, self._cells(document, columns))
        kept, held = cache.cells(content, columns), self._passages.setdefault(document.id, {})
        marks = {column.vectors for column in kept.missing.values() if column.vectors}
        stored = {mark: found for mark in marks if (found := cache.passages(content, mark))}
        held |= stored
        records = kept.add(self._cells(document, kept.missing))
        for mark in marks & held.keys() - stored.keys():
            cache.put_passages(content, mark, held[mark])
        return row_of(name, content.warnings, records)

    def _cells(
        self, document: DocumentSummary, columns: Mapping[str, Column]
    ) -> dict[str, CellRecord]:
        content, reply = self._stored(document), None
        steps = fill(columns, content.text, content.warnings, self._settings.max_questions)
        while isinstance(step := advance(steps, reply), Step):
            reply = self.read(step.text or document, step.options)
        return step
