"""Reading in this process, with no service."""

import io
import secrets
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache, partial
from os import PathLike, fspath
from typing import Any

from unabridged.client.local_reviews import LocalReviews
from unabridged.client.methods import Methods, OnProgress
from unabridged.client.sources import File, Source, Stored, id_of, opened
from unabridged.config.loading import load_settings
from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.errors import NoDocumentError
from unabridged.files.content import Content
from unabridged.files.extraction import read_file
from unabridged.schema.documents import DocumentSummary
from unabridged.schema.service import ModelInfo
from unabridged.tasks.catalog import AnyModel, AnyPlan, Catalog
from unabridged.tasks.focus import Focus, Found
from unabridged.tasks.model import Model, TaughtModel
from unabridged.tasks.plan import Plan, reply_to
from unabridged.tasks.rerank import RerankEndpoint, RerankReply, RerankRequest
from unabridged.tasks.schema import DocumentRead, Options, Reply, validated
from unabridged.tasks.sentences import SentencePlan
from unabridged.tasks.table import ENDPOINTS
from unabridged.tasks.tag import TagOptions
from unabridged_export.cache import resolve
from unabridged_model.errors import InputError
from unabridged_model.reading.reader import WindowReader
from unabridged_model.runtime.choice import open_runner
from unabridged_model.search.fusion import PassageTable
from unabridged_model.search.vectors import Vector
from unabridged_model.teaching.taught import Taught, is_taught
from unabridged_model.text.passages import Passage, split
from unabridged_model.text.tokens import check_text

ModelSource = str | PathLike[str]

_NUM_QUERIES = 1024  # whose vectors are kept


def load(source: str | File, charset: str | None, settings: Settings) -> tuple[Content, int]:
    """What a text or a file holds, and its size in bytes."""
    if isinstance(source, str):
        check_text(source)
        return Content(source, "text", "utf-8"), len(source.encode())
    with opened(source) as file:
        if (size := file.seek(0, io.SEEK_END)) > settings.max_document_size:
            limit = settings.max_document_size.human_readable(separator=" ")
            raise InputError(f"The document is larger than the limit of {limit}. Split it.")
        file.seek(0)
        content = read_file(file.read(), charset, settings.file_limits)
    check_text(content.text, "document")
    return content, size


class Reader(Methods, LocalReviews):
    """Reads as `Client` does, in this process. Threads can share it. Models load when first used.

    `model` is a bundle, a checkpoint folder or a Hugging Face id, or several by name; without it,
    each task's default. `settings` are the service's, such as `precision` and `threads`.
    """

    def __init__(
        self, model: ModelSource | Mapping[str, ModelSource] | None = None, **settings: Any
    ) -> None:
        named = {fspath(model): model} if isinstance(model, str | PathLike) else model or {}
        self._settings = load_settings(**settings)
        self._sources = {name: fspath(source) for name, source in named.items()} or {
            name: own.source for name, own in self._settings.model.items()
        }
        self._documents: dict[str, Content] = {}
        self._models: dict[str, AnyModel] = {}
        self._readers: dict[str, WindowReader] = {}
        self._passages: dict[str, dict[str, Sequence[Passage]]] = {}  # by document, then by model
        self._tables: dict[str, PassageTable] = {}  # of the documents that were asked with focus
        self._vector = lru_cache(_NUM_QUERIES)(self._encode_query)
        self._lock = threading.Lock()

    def read(
        self,
        source: Source,
        options: Options,
        charset: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> Reply:
        """Carry out a request of any task."""
        if isinstance(source, DocumentSummary):
            content, about = self._stored(source), DocumentRead(id=source.id, complete=True)
        else:
            content, about = load(source, charset, self._settings)[0], None
        plan = self._plan(options)
        tell = partial(on_progress, "reading") if on_progress else None
        if isinstance(plan, SentencePlan):
            passages = self._read_passages(plan.passages, content, about) if plan.passages else ()
            vectors = [self._vector(query) for query in plan.queries]
            return plan.reply(content.text, passages, vectors, about, content.warnings)
        if options.is_focused:
            return self._focus(Focus(plan), content, about)
        return reply_to(
            plan,
            self._reader(plan).read_all(content.text, plan.tasks, tell),
            about,
            content.warnings,
        )

    def rerank(self, query: str, documents: Sequence[str], **options: Any) -> RerankReply:
        """Order texts by how well they answer a query. `options` are those of /v1/rerank."""
        request = validated(RerankRequest, options | {"query": query, "documents": documents})
        plan = self._catalog(request.task, request.model).plan(request)
        readings = self._reader(plan).read_texts(documents, plan.tasks[0])
        replies: list[Any] = [reply_to(plan, [reading]) for reading in readings]
        return RerankEndpoint().combine(request, replies)

    def passages(self, text: str) -> Sequence[Passage]:
        """A text's passages as search stores them: with their vectors, if a model gives any."""
        plan, _ = self._catalog("embed").search_plans()
        return self._reader(plan).read(text, plan.tasks[0]).parts if plan else list(split([text]))

    def prepare(self, options: Options) -> None:
        """Load the model that a request needs, and check the request against it."""
        self._plan(options)

    def models(self) -> list[ModelInfo]:
        return [ModelInfo.of(self._model(*pair)) for pair in self._sources.items()]

    def upload(self, source: str | File, *, charset: str | None = None) -> DocumentSummary:
        """Keep a file's text in memory until `delete`, to ask it many times."""
        return self._hold(*load(source, charset, self._settings))

    def _content(self, source: str | File, charset: str | None) -> Content:
        return load(source, charset, self._settings)[0]

    def _hold(self, content: Content, size: int) -> DocumentSummary:
        id = secrets.token_hex(16)
        self._documents[id] = content
        return DocumentSummary(
            id=id,
            status="complete",
            size=size,
            format=content.format,
            encoding=content.encoding,
            pages=content.num_pages,
            ocr_pages=list(content.ocr_pages),
            characters=len(content.text),
            created_at=datetime.now(UTC),
            ttl=0,
            warnings=list(content.warnings),
        )

    def text(self, document: Stored) -> str:
        """The text that offsets refer to."""
        return self._stored(document).text

    def delete(self, document: Stored) -> None:
        self._stored(document)
        del self._documents[id_of(document)]
        self._tables.pop(id_of(document), None)
        self._passages.pop(id_of(document), None)

    def _stored(self, document: Stored) -> Content:
        if id_of(document) not in self._documents:
            raise NoDocumentError(id_of(document))
        return self._documents[id_of(document)]

    def _focus(self, focus: Focus, content: Content, about: DocumentRead | None) -> Reply:
        id, questions = about.id if about else "", focus.options.questions
        for_passages, _ = self._catalog("embed").search_plans()
        vectors = [self._vector(question) if for_passages else None for question in questions]
        table = self._tables.get(id) or PassageTable(
            self._read_passages(for_passages, content, about)
            if for_passages
            else list(split([content.text]))
        )
        if about:
            self._tables[id] = table
        found = Found.among({id: table}, questions, vectors, focus.num_hits)
        packs, reader = focus.packs(found.hits), self._reader(focus.plan)
        readings = [reader.read(packed.text, focus.task(n, packed)) for n, packed in packs]
        found = replace(found, warnings=[*content.warnings, *found.warnings])
        return focus.reply(found, packs, readings).model_copy(update={"document": about})

    def _read_passages(
        self, plan: Plan, content: Content, about: DocumentRead | None
    ) -> Sequence[Passage]:
        """A stored document's are encoded once."""
        kept = self._passages.setdefault(about.id, {}) if about else {}
        if (key := plan.model.fingerprint) not in kept:
            kept[key] = self._reader(plan).read(content.text, plan.tasks[0]).parts
        return kept[key]

    def _encode_query(self, query: str) -> Vector:
        _, plan = self._catalog("embed").search_plans()
        assert plan
        vector: Vector = (
            self._reader(plan).read(query, plan.tasks[0]).state.vector(plan.model.manifest)
        )
        return vector

    def _plan(self, options: Options) -> AnyPlan:
        if isinstance(options, TagOptions) and options.wordings:
            bare = Catalog([], self._settings)
            return (self._catalog("embed") if options.needs_vectors else bare).plan(options)
        return self._catalog(options.task, options.model).plan(options)

    def _reader(self, plan: Plan) -> WindowReader:
        return self._readers[plan.model.name]

    def _catalog(self, task: str, name: str | None = None) -> Catalog:
        wanted = list(self._sources.items())
        if name in self._sources:
            wanted = [(name, self._sources[name])]
        elif self._sources == DEFAULT_MODELS:  # download only the one that is needed
            wanted = [ENDPOINTS[task].default_model]
        models = [self._model(*pair) for pair in wanted]
        bases = [x.base for x in models if isinstance(x, TaughtModel) and x.base]
        return Catalog([*models, *bases], self._settings)

    def _model(self, name: str, source: str) -> AnyModel:
        with self._lock:
            if name not in self._models:
                self._models[name] = self._load(name, source)
            return self._models[name]

    def _load(self, name: str, source: str) -> AnyModel:
        if not is_taught(source):
            return self._load_bundle(name, source)
        taught = Taught.open(source)
        if base := taught.manifest.base:
            return TaughtModel(name, taught, self._load_bundle(f"{name}-base", base.source))
        return TaughtModel(name, taught)

    def _load_bundle(self, name: str, source: str) -> Model:
        own = self._settings.of_model(name)
        model = Model.of(name, resolve(source, own.precision), own)
        runner = open_runner(model.bundle, model.runtime, own.threads, is_lazy=True)
        self._readers[name] = WindowReader(model.bundle, runner)
        return model
