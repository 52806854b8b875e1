"""What `teach` writes: a folder with a manifest in JSON and arrays in safetensors."""

import hashlib
import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors.numpy
from pydantic import BaseModel

from unabridged_client.errors import ModelError
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.teaching.clauses import ClauseHead
from unabridged_model.teaching.labels import LabelHead
from unabridged_model.teaching.statements import StatementHead
from unabridged_model.teaching.vocabulary import Vocabulary

FORMAT = 2  # It also stands for how words become terms. Format 1 had no lessons.
FILES = MANIFEST_FILE, ARRAYS_FILE = "taught.json", "taught.safetensors"

_HEADS: dict[str, type[ClauseHead | LabelHead]] = {
    "tag": ClauseHead,
    "judge": StatementHead,
    "classify": LabelHead,
}


class Base(BaseModel, frozen=True):
    """The model whose passage vectors a taught model reads."""

    source: str  # to load it from
    origin: str  # the checkpoint that its bundle names
    dimensions: int

    def is_of(self, manifest: Manifest) -> bool:
        return (manifest.source, manifest.dimensions) == (self.origin, self.dimensions)


class Quality(BaseModel, frozen=True):
    """How a label did in cross-validation. Shares are in per cent."""

    documents: int  # that have it
    found: float  # of those, with no threshold
    precision: float
    recall: float
    f1: float


class Lesson(BaseModel, frozen=True):
    """Further wordings for a review's clause field."""

    definition: str  # a digest of the field that they were tried with
    examples: tuple[str, ...] = ()
    counterexamples: tuple[str, ...] = ()


class TaughtManifest(BaseModel, frozen=True):
    format: int = FORMAT
    head: Literal["sentences", "statements", "single_label", "multi_label"]
    labels: tuple[str, ...]
    base: Base | None = None
    num_documents: int
    overall: Quality
    quality: dict[str, Quality]
    lessons: dict[str, Lesson] = {}  # by field; empty for one that is best left as it is
    content_hash: str = ""  # of the arrays and the labels

    @property
    def task(self) -> Literal["tag", "judge", "classify"]:
        if self.head == "statements":
            return "judge"
        return "tag" if self.head == "sentences" else "classify"


def is_taught(source: str | Path) -> bool:
    return bool(source) and (Path(source).expanduser() / MANIFEST_FILE).is_file()


@dataclass(frozen=True)
class Taught:
    manifest: TaughtManifest
    head: ClauseHead | LabelHead

    @classmethod
    def open(cls, source: str | Path) -> "Taught":
        path = Path(source).expanduser()
        try:
            given = json.loads((path / MANIFEST_FILE).read_bytes())
            if given["format"] > FORMAT:
                raise ModelError(
                    f"{path} is a taught model of format {given['format']}, and this release "
                    f"reads up to format {FORMAT}. Upgrade Unabridged, or teach it again."
                )
            manifest = TaughtManifest.model_validate(given)
            data = (path / ARRAYS_FILE).read_bytes()
            if _hash(data, manifest) != manifest.content_hash:
                raise ValueError(f"{ARRAYS_FILE} does not go with {MANIFEST_FILE}")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ModelError(f"Cannot read the model in {path}: {error}. Teach it again.") from None
        arrays = safetensors.numpy.load(data)
        vocabulary = Vocabulary(*(arrays.pop(each.name) for each in fields(Vocabulary)))
        return cls(manifest, _HEADS[manifest.task](vocabulary, **arrays))

    def save(self, folder: Path) -> None:
        arrays = vars(self.head.vocabulary) | vars(self.head)
        del arrays["vocabulary"]
        data = safetensors.numpy.save({name: np.ascontiguousarray(x) for name, x in arrays.items()})
        manifest = self.manifest.model_copy(update={"content_hash": _hash(data, self.manifest)})
        (folder / ARRAYS_FILE).write_bytes(data)
        (folder / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2), "utf-8")


def _hash(data: bytes, manifest: TaughtManifest) -> str:
    return hashlib.sha256(json.dumps([manifest.head, manifest.labels]).encode() + data).hexdigest()
