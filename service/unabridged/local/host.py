"""The steps of a program, carried out in this process."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, TypeVar, cast

from unabridged.chat import ChatServer
from unabridged.engine import steps
from unabridged.engine.plan import Plan, Source
from unabridged.files.caveats import Caveat
from unabridged.files.content import Content
from unabridged.local.cache import Cache
from unabridged_model.reading.task import AnyTask
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.search.fusion import PassageTable
from unabridged_model.search.structure import Structure
from unabridged_model.search.vectors import Vector
from unabridged_model.text.passages import Passage, split

T = TypeVar("T")

_NUM_QUERIES = 1024  # whose vectors are kept


@dataclass(frozen=True)
class HeldDocument:
    content: Content
    id: str = ""
    cache: Cache | None = None  # keeps its passages for later runs
    tables: dict[str, PassageTable] = field(default_factory=dict)  # by their model's fingerprint

    name = None
    is_complete = True

    @property
    def has_pages(self) -> bool:
        return "\f" in self.content.text

    @cached_property
    def structure(self) -> Structure:
        return Structure.of(self.content.text)

    @property
    def caveats(self) -> Sequence[Caveat]:
        return self.content.caveats


class LocalHost:
    def __init__(self, readers: Mapping[str, WindowReader], chat: ChatServer | None = None) -> None:
        self._readers = readers
        self._chat = chat
        self._vector = lru_cache(_NUM_QUERIES)(self._encode)

    def run(self, program: steps.Program[T], tell: Callable[[float], object] | None = None) -> T:
        """`tell` is given the share of a document that has been read."""
        result = None
        while not isinstance(step := steps.advance(program, result), steps.Done):
            result = self._carry_out(step, tell)
        return step.value

    def _carry_out(self, step: steps.Step[Any], tell: Callable[[float], object] | None) -> Any:
        match step:
            case steps.Read(Plan(model=model, tasks=[task]), sources) if len(sources) > 1:
                texts = [_held(source).content.text for source in sources]
                return [[each] for each in self._readers[model.name].read_texts(texts, task)]
            case steps.Read(plan, sources):
                reader = self._readers[plan.model.name]
                return [reader.read_all(_held(x).content.text, plan.tasks, tell) for x in sources]
            case steps.ReadWindows(model, pairs):
                return [self._readers[model.name].read(*pair) for pair in pairs]
            case steps.Pause():
                return None
            case steps.Text(source):
                return _held(source).content.text
            case steps.Structures(sources):
                return [_held(source).structure for source in sources]
            case steps.Passages(plan, sources, is_lazy):
                return [self._table(plan, _held(source), is_lazy) for source in sources]
            case steps.Encode(plan, queries):
                return [self._vector(plan.model.name, *plan.tasks, query) for query in queries]
            case steps.Consult(prompts) if self._chat:
                return [self._chat.ask_and_wait(prompt) for prompt in prompts]
        raise TypeError(f"Only a service can carry out {type(step).__name__}.")

    def _table(self, plan: Plan | None, document: HeldDocument, is_lazy: bool) -> PassageTable:
        if plan and is_lazy and not (document.cache or plan.model.fingerprint in document.tables):
            plan = None
        content, cache = document.content, plan and document.cache

        def read() -> Sequence[Passage]:
            if not plan:
                return list(split([content.text]))
            return self._readers[plan.model.name].read(content.text, *plan.tasks).parts

        if (key := plan.model.fingerprint if plan else "") not in document.tables:
            document.tables[key] = PassageTable(
                cache.passages(content, key, read) if cache else read()
            )
        return document.tables[key]

    def _encode(self, model: str, task: AnyTask, query: str) -> Vector:
        reader = self._readers[model]
        return cast("Vector", reader.read(query, task).state.vector(reader.bundle.manifest))


def _held(source: Source) -> HeldDocument:
    is_text = isinstance(source, str)
    return HeldDocument(Content(str(source), "text")) if is_text else cast("HeldDocument", source)
