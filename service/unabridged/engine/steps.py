"""The steps that a program yields, and that a host carries out."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

from unabridged.engine.model import Model
from unabridged.engine.plan import Document, Plan, Source
from unabridged_client.schema.common import Where
from unabridged_model.reading.reading import AnyReading
from unabridged_model.reading.task import AnyTask
from unabridged_model.search.fusion import Hit, PassageTable
from unabridged_model.search.structure import Structure
from unabridged_model.search.vectors import Vector

T = TypeVar("T")

Program = Generator["Step[Any]", Any, T]


class Step(Generic[T]):
    """`result = yield from step`. Any step can be repeated, and what was done is not done again."""

    def __iter__(self) -> Program[T]:
        result: T = yield self
        return result


@dataclass(frozen=True)
class Read(Step[list[list[AnyReading]]]):
    """For each source, a reading for each of the plan's tasks."""

    plan: Plan
    sources: Sequence[Source]


@dataclass(frozen=True)
class ReadWindows(Step[list[AnyReading]]):
    """A reading of each text, which fits one window, for a task of its own."""

    model: Model
    texts: Sequence[tuple[str, AnyTask]]


@dataclass(frozen=True)
class Text(Step[str]):
    source: Source


@dataclass(frozen=True)
class Structures(Step[list[Structure]]):
    sources: Sequence[Source]


def structures_of(sources: Mapping[str, Source]) -> Program[dict[str, Structure]]:
    return dict(zip(sources, (yield from Structures(list(sources.values()))), strict=True))


@dataclass(frozen=True)
class Passages(Step[list[PassageTable]]):
    """Each source's, with their vectors if there is a plan for those."""

    plan: Plan | None
    sources: Sequence[Source]
    is_lazy: bool = False  # a host may leave out vectors that it would have to make


@dataclass(frozen=True)
class Encode(Step[list[Vector]]):
    plan: Plan
    queries: Sequence[str]


@dataclass(frozen=True)
class Found:
    """The best passages for each query, and what they were chosen from."""

    hits: list[list[Hit]]
    num_documents: int
    num_indexed: int
    num_passages: int
    warnings: Sequence[str] = ()
    documents: Mapping[str, Document] = field(default_factory=dict)  # at least those with a hit
    tables: Mapping[str, PassageTable] = field(default_factory=dict)  # unless an index was searched
    is_all: bool = True  # whether every document was read to its end, and searched whole

    def has_pages(self, id: str) -> bool:
        if id in self.documents:
            return self.documents[id].has_pages
        return any(last.following.page for last in self.tables[id].passages[-1:])


@dataclass(frozen=True)
class Collection:
    name: str
    where: Where | None
    ids: frozenset[str] | None = None  # only these of its documents


@dataclass(frozen=True)
class Members(Step[dict[str, str | None]]):
    """The names of a collection's documents, by id."""

    collection: Collection


@dataclass(frozen=True)
class LookUp(Step[Found]):
    """Search a collection's index. Only the service has any."""

    collection: Collection
    queries: Sequence[tuple[str, Vector | None]]
    count: int


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str


@dataclass(frozen=True)
class Failure:
    cause: str  # the end of a warning


@dataclass(frozen=True)
class Consult(Step[list[str | Failure]]):
    """What the second reader says to each. Only a host knows how to reach it."""

    prompts: Sequence[Prompt]


class Pause(Step[None]):
    """Between two slices of a program's own work: a host may end it here, or let others go on."""


def pausing(work: Generator[None, None, T]) -> Program[T]:
    while True:
        try:
            next(work)
        except StopIteration as end:
            return cast("T", end.value)
        yield Pause()


@dataclass(frozen=True)
class Done(Generic[T]):
    value: T


def advance(program: Program[T], result: object) -> Step[Any] | Done[T]:
    """Give a program the result of its last step, and run it to its next one or its end."""
    try:
        return program.send(result)
    except StopIteration as end:
        return Done(end.value)
