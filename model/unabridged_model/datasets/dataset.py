"""What a data file holds, whatever its format."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from unabridged_model.bundle.manifest import TaskName


@dataclass(frozen=True)
class Span:
    """A right answer: `document.text[start:end] == text`, in code points."""

    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Annotation(NamedTuple):
    """A stretch of a document that has a label, in code points."""

    start: int
    end: int
    label: str


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    answers: tuple[Span, ...]  # any one is right; none means that the document doesn't say
    place: str  # for messages: "train.csv, line 7"


@dataclass(frozen=True)
class Document:
    id: str
    text: str
    place: str
    labels: tuple[str, ...] = ()  # exactly one, unless the dataset is multi-label or of spans
    questions: tuple[Question, ...] = ()
    spans: tuple[Annotation, ...] = ()
    unknown: frozenset[str] = frozenset()  # labels that nobody has looked for in it
    verdicts: Mapping[str, str] = field(default_factory=dict)  # by statement

    def with_spans(self, spans: Iterable[Annotation]) -> "Document":
        """In order, and each once. The document's labels are then those of its spans."""
        ordered = tuple(sorted(set(spans)))
        return replace(self, spans=ordered, labels=tuple(sorted({x.label for x in ordered})))


@dataclass(frozen=True)
class Dataset:
    path: Path
    task: TaskName | Literal["judge"]
    documents: tuple[Document, ...]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({label for each in self.documents for label in each.labels}))

    @property
    def is_multi_label(self) -> bool:
        return self.task == "classify" and any(len(each.labels) != 1 for each in self.documents)
