"""Reading in this process, with no service."""

import io
import secrets
import threading
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from os import PathLike, fspath
from typing import Any

from unabridged.client.methods import Blocking, Methods, OnProgress, blocking
from unabridged.client.sources import File, Source, Stored, id_of, opened
from unabridged.config.loading import load_settings
from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.errors import NoDocumentError
from unabridged.files.content import Content
from unabridged.files.extraction import read_file
from unabridged.replies import ClassifyReply, DocumentRead, DocumentSummary, ModelInfo, QAReply
from unabridged.requests import Options, QAOptions
from unabridged.tasks.catalog import Catalog, Model, Plan
from unabridged.tasks.results import read_and_reply
from unabridged_export.cache import resolve
from unabridged_model.errors import InputError
from unabridged_model.reading.reader import WindowReader
from unabridged_model.runtime.choice import open_runner
from unabridged_model.text.tokens import check_text

ModelSource = str | PathLike[str]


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


class _InProcess(Methods):
    def __init__(self, sources: Mapping[str, str] | None, settings: Settings) -> None:
        self.settings = settings
        self.sources = sources or {name: own.source for name, own in settings.model.items()}
        self.documents: dict[str, Content] = {}
        self._loaded: dict[str, tuple[Model, WindowReader]] = {}
        self._lock = threading.Lock()

    def model(self, name: str) -> Model:
        with self._lock:
            if name not in self._loaded:
                own = self.settings.of_model(name)
                model = Model.of(name, resolve(self.sources[name], own.precision), own)
                runner = open_runner(model.bundle, model.runtime, own.threads)
                self._loaded[name] = model, WindowReader(model.bundle, runner)
            return self._loaded[name][0]

    def plan(self, options: Options) -> Plan:
        names = list(self.sources)
        if options.model and options.model in self.sources:
            names = [options.model]
        elif self.sources == DEFAULT_MODELS:  # download only the one that is needed
            names = ["qa" if isinstance(options, QAOptions) else "sentiment"]
        return Catalog(map(self.model, names), self.settings).plan(options)

    def stored(self, document: Stored) -> Content:
        if id_of(document) not in self.documents:
            raise NoDocumentError(id_of(document))
        return self.documents[id_of(document)]

    async def read(
        self,
        source: Source,
        options: Options,
        charset: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> ClassifyReply | QAReply:
        """Carry out a request of either kind."""
        if isinstance(source, DocumentSummary):
            content, about = self.stored(source), DocumentRead(id=source.id, complete=True)
        else:
            content, about = load(source, charset, self.settings)[0], None
        plan = self.plan(options)
        tell = partial(on_progress, "reading") if on_progress else None
        reply = read_and_reply(plan, self._loaded[plan.model.name][1], content.text, tell)
        warnings = [*content.warnings, *reply.warnings]
        return reply.model_copy(update={"warnings": warnings, "document": about})


class Reader(Blocking[_InProcess]):
    """Classifies and answers as `Client` does, in this process. Models load when first used.

    `model` is a bundle, a checkpoint folder or a Hugging Face id, or several by name; without it,
    the service's defaults. `settings` are the service's, such as `precision` and `threads`.
    """

    def __init__(
        self, model: ModelSource | Mapping[str, ModelSource] | None = None, **settings: Any
    ) -> None:
        named = {fspath(model): model} if isinstance(model, str | PathLike) else model or {}
        sources = {name: fspath(source) for name, source in named.items()}
        super().__init__(_InProcess(sources, load_settings(**settings)))

    classify = blocking(_InProcess.classify)
    ask = blocking(_InProcess.ask)
    read = blocking(_InProcess.read)

    def prepare(self, options: Options) -> None:
        """Load the model that a request needs, and check the request against it."""
        self._inner.plan(options)

    def models(self) -> list[ModelInfo]:
        return [self._inner.model(name).info() for name in self._inner.sources]

    def upload(self, source: str | File, *, charset: str | None = None) -> DocumentSummary:
        """Keep a file's text in memory until `delete`, to ask it many times."""
        content, size = load(source, charset, self._inner.settings)
        id = secrets.token_hex(16)
        self._inner.documents[id] = content
        return DocumentSummary(
            id=id,
            status="complete",
            size=size,
            format=content.format,
            encoding=content.encoding,
            pages=content.num_pages,
            characters=len(content.text),
            created_at=datetime.now(UTC),
            ttl=0,
            warnings=list(content.warnings),
        )

    def text(self, document: Stored) -> str:
        """The text that offsets refer to."""
        return self._inner.stored(document).text

    def delete(self, document: Stored) -> None:
        self._inner.stored(document)
        del self._inner.documents[id_of(document)]
