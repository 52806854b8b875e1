"""A run's folder: the best checkpoint so far, a record of the run, and what resumes it.

Each file appears whole or not at all, so a run can be killed at any moment.
"""

import hashlib
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from filelock import FileLock, Timeout
from pydantic import BaseModel, JsonValue, ValidationError

from unabridged_client.errors import InputError
from unabridged_model.datasets.dataset import Document

RECORD_FILE, STATE_FILE, DRAFT, LOCK = "training.json", "resume.pt", ".draft", ".lock"
STATE_FORMAT = 1


class Validation(BaseModel):
    step: int
    epoch: float
    scores: dict[str, float]


class RunRecord(BaseModel):
    """The contents of `training.json`."""

    format: Literal[1, 2] = 2  # a run of format 1 does not fold its text
    settings: dict[str, JsonValue]
    history: list[Validation] = []
    best: Validation | None = None  # of the checkpoint that is kept
    is_finished: bool = False


@dataclass
class RunFolder:
    path: Path
    record: RunRecord

    def resumed(self, layout: dict[str, Any]) -> dict[str, Any]:
        """The layout that was asked for, as this run reads it."""
        return layout | {"keep_layout": True} if self.record.format == 1 else layout

    def save_record(self) -> None:
        with self._drafting() as draft:
            (draft / RECORD_FILE).write_text(self.record.model_dump_json(indent=2), "utf-8")

    def save_checkpoint(self, model: Any, tokenizer: Any) -> None:
        with self._drafting() as draft:
            model.save_pretrained(draft)
            tokenizer.save_pretrained(draft)

    def save_state(self, state: Mapping[str, Any]) -> None:
        with self._drafting() as draft, (draft / STATE_FILE).open("wb") as file:
            torch.save({"format": STATE_FORMAT, **state}, file)

    def load_state(self) -> dict[str, Any] | None:
        file = self.path / STATE_FILE
        if not file.exists():
            return None
        cure = "Delete it to start the run again."
        try:
            state: dict[str, Any] = torch.load(file, "cpu", weights_only=True)
        except Exception as error:  # damage can raise nearly anything
            raise InputError(f"{file} is damaged. {cure}") from error
        if state.get("format") != STATE_FORMAT:
            raise InputError(f"{file} was written by another release. {cure}")
        return state

    def finish(self) -> None:
        self.record.is_finished = True
        self.save_record()
        (self.path / STATE_FILE).unlink(missing_ok=True)

    @contextmanager
    def _drafting(self) -> Iterator[Path]:
        draft = self.path / DRAFT
        shutil.rmtree(draft, ignore_errors=True)
        try:
            draft.mkdir()
            yield draft
            for file in draft.iterdir():
                file.replace(self.path / file.name)
        except OSError as error:
            raise InputError(f"Cannot write to {self.path}: {error}.") from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def run_folder(path: Path, settings: dict[str, Any]) -> Iterator[RunFolder]:
    """A new folder, or the one that a run with these very settings left."""
    path = path.expanduser()
    try:
        path.mkdir(parents=True, exist_ok=True)
        names = {file.name for file in path.iterdir()} - {DRAFT, LOCK}
        if names and RECORD_FILE not in names:
            raise InputError(f"{path} holds other files. Give a new or empty folder.")
        lock = FileLock(path / LOCK, timeout=0).acquire()
    except Timeout:
        raise InputError(f"Another run is writing to {path}. Give another folder.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}.") from error
    with lock:
        record = _record(path) if names else None
        # A record alone is of a run that failed before it saved anything.
        if record is None or names == {RECORD_FILE}:
            record = RunRecord(settings=settings)
        if changed := [name for name in settings if record.settings.get(name) != settings[name]]:
            raise InputError(
                f"{path} holds a run that differs from this one in: {', '.join(changed)}. Repeat "
                "its command to resume it, or give a new folder."
            )
        yield RunFolder(path, record)


def digest(documents: Sequence[Document]) -> str:
    """Of what the documents say, wherever their file lies."""
    checksum = hashlib.sha256()
    for each in documents:
        asked = [(question.text, question.answers) for question in each.questions]
        checksum.update(ascii((each.text, each.labels, asked, *map(tuple, each.spans))).encode())
    return checksum.hexdigest()


def _record(path: Path) -> RunRecord:
    try:
        return RunRecord.model_validate_json((path / RECORD_FILE).read_bytes())
    except ValidationError:
        raise InputError(
            f"{path / RECORD_FILE} is not the record of a run that this release can read. Give a "
            "new folder."
        ) from None
