"""Reading in this process, with no service."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from os import PathLike, fspath
from typing import Any, cast

from unabridged.chat import ChatServer
from unabridged.config.loading import load_settings
from unabridged.engine.answers import refuse_yes_or_no
from unabridged.engine.consulting import SecondReader
from unabridged.engine.programs import answer, answer_together
from unabridged.engine.steps import Passages
from unabridged.files.content import Content
from unabridged.files.loading import load
from unabridged.local.cache import Cache
from unabridged.local.host import HeldDocument, LocalHost
from unabridged.local.models import Models
from unabridged.review.columns import Column, plan_columns
from unabridged.review.row import fill, row_of
from unabridged_client.errors import InputError, NoDocumentError
from unabridged_client.methods import Methods, OnProgress
from unabridged_client.schema.common import Options, Reply, validated
from unabridged_client.schema.documents import DocumentSummary
from unabridged_client.schema.fields import FieldsSource, load_fields
from unabridged_client.schema.rerank import RerankReply, RerankRequest
from unabridged_client.schema.reviews import Row
from unabridged_client.schema.service import ModelInfo
from unabridged_client.sources import File, Source, Sources, Stored, by_name, id_of, opened
from unabridged_client.table.table import Table
from unabridged_client.text.charsets import labelled_encoding
from unabridged_model.text.passages import Passage

ModelSource = str | PathLike[str]


class Reader(Methods):
    """Reads as `Client` does, in this process. Threads can share it. Models load when first used.

    `model` is a bundle, a checkpoint folder or a Hugging Face id, or several by name; without it,
    each task's default. `settings` are the service's, such as `precision` and `threads`.
    """

    def __init__(
        self, model: ModelSource | Mapping[str, ModelSource] | None = None, **settings: Any
    ) -> None:
        named = {fspath(model): model} if isinstance(model, str | PathLike) else model or {}
        self._settings = load_settings(**settings)
        sources = {name: fspath(source) for name, source in named.items()} or {
            name: own.source for name, own in self._settings.model.items()
        }
        self._models = Models(sources, self._settings)
        self._host = LocalHost(self._models.readers, ChatServer(self._settings))
        self.second_reader = SecondReader.of(self._settings)
        self._documents: dict[str, HeldDocument] = {}

    def read(
        self,
        source: Source,
        options: Options,
        charset: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> Reply:
        """Carry out a request of any task."""
        refuse_yes_or_no(options)
        document = self._document(source, charset, on_progress)
        tell = partial(on_progress, "reading") if on_progress else None
        return self._host.run(answer(self._models.plan(options), document), tell)

    def rerank(self, query: str, documents: Sequence[str], **options: Any) -> RerankReply:
        """Order texts by how well they answer a query. `options` are those of /v1/rerank."""
        request = validated(RerankRequest, options | {"query": query, "documents": documents})
        program = answer_together(self._models.plan(request), request.texts or ())
        return cast("RerankReply", self._host.run(program))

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
        columns = plan_columns(loaded, self._models.sources, self._models.plan, self.second_reader)
        cache, rows = Cache() if keep else None, list[Row]()
        for name, source in named:
            if on_progress:
                on_progress("reading", len(rows) / len(named))
            try:
                document = self._document(source, charset, on_progress, cache)
                rows.append(self._row(name, document, columns))
            except InputError as error:
                rows.append(Row(file=name, error=str(error)))
        if on_progress:
            on_progress("reading", 1)
        return Table(fields=loaded, rows=rows)

    def passages(self, text: str) -> Sequence[Passage]:
        """A text's passages as search stores them: with their vectors, if a model gives any."""
        encoder = self._models.catalog(self._models.wanted("embed")).encoder
        [table] = self._host.run(iter(Passages(encoder.passages if encoder else None, [text])))
        return table.passages

    def prepare(self, options: Options) -> None:
        """Load the model that a request needs, and check the request against it."""
        refuse_yes_or_no(options)
        self._models.plan(options)

    def models(self) -> list[ModelInfo]:
        return [self._models.get(*pair).info() for pair in self._models.sources.items()]

    def upload(
        self,
        source: str | File,
        *,
        charset: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> DocumentSummary:
        """Keep a file's text in memory until `delete`, to ask it many times."""
        id, (content, size) = secrets.token_hex(16), self._load(source, charset, on_progress)
        self._documents[id] = HeldDocument(content, id)
        return DocumentSummary(
            id=id,
            status="complete",
            progress=1,
            size=size,
            format=content.format,
            encoding=content.encoding,
            pages=content.num_pages,
            ocr_pages=list(content.ocr_pages),
            characters=len(content.text),
            created_at=datetime.now(UTC),
            ttl=0,
            warnings=content.warnings,
        )

    def text(self, document: Stored) -> str:
        """The text that offsets refer to."""
        return self._stored(document).content.text

    def delete(self, document: Stored) -> None:
        del self._documents[self._stored(document).id]

    def _stored(self, document: Stored) -> HeldDocument:
        if id_of(document) not in self._documents:
            raise NoDocumentError(id_of(document))
        return self._documents[id_of(document)]

    def _load(
        self, source: str | File, charset: str | None, on_progress: OnProgress | None
    ) -> tuple[Content, int]:
        tell = partial(on_progress, "extracting") if on_progress else None
        return load(source, charset, self._settings.file_limits, tell)

    def _document(
        self,
        source: Source,
        charset: str | None,
        on_progress: OnProgress | None,
        cache: Cache | None = None,
    ) -> HeldDocument:
        def read(source: str | File) -> Content:
            return self._load(source, charset, on_progress)[0]

        if isinstance(source, DocumentSummary):
            return replace(self._stored(source), cache=cache) if cache else self._stored(source)
        if not cache or isinstance(source, str):
            return HeldDocument(read(source), cache=cache)
        with opened(source) as file:
            return HeldDocument(cache.content(file, charset, partial(read, file)), cache=cache)

    def _row(self, name: str, document: HeldDocument, columns: Mapping[str, Column]) -> Row:
        kept = document.cache and document.cache.cells(document.content, columns)
        missing = kept.missing if kept else columns
        mark, fresh = self._host.run(
            fill(missing, document, self._models.plan, self._settings.max_questions)
        )
        return row_of(name, document, mark, kept.add(fresh) if kept else fresh)
