"""The files that a command's arguments name, and a row of one."""

import hashlib
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from unabridged.local.corpus.locations import Location, is_uri
from unabridged_client.errors import InputError
from unabridged_client.sources import File

STDIN = "-"

_MARKERS = "_SUCCESS", "_metadata", "_common_metadata"  # Spark and Dask leave them among shards

RowId = str | int | None


@dataclass(frozen=True)
class Input:
    name: str
    fault: str | None = None  # why it cannot be read, if that is known already

    def source(self) -> File:
        if self.fault:
            raise InputError(self.fault)
        return sys.stdin.buffer if self.name == STDIN else Path(self.name)

    def stamp(self) -> str | None:
        """What changes when the file does. None for a pipe, which is new each time."""
        path = Path(self.name)
        if self.name == STDIN or not os.path.isfile(path):  # noqa: PTH113 - Path's can raise
            return None
        status = path.stat()
        return f"{status.st_size}:{status.st_mtime_ns}"

    @property
    def title(self) -> str:
        return self.name

    def origin(self) -> dict[str, object]:
        """What its result says besides the reply or the error."""
        return {"file": self.name}


@dataclass(frozen=True, kw_only=True)
class RemoteInput(Input):
    location: Location
    version: str

    def source(self) -> File:
        return self.location.open()

    def stamp(self) -> str:
        return self.version


@dataclass(frozen=True)
class InputRow:
    name: str  # its file's
    number: int  # from 1
    id: RowId
    text: str = ""
    fault: str | None = None

    def source(self) -> str:
        if self.fault:
            raise InputError(self.fault)
        return self.text

    def stamp(self) -> str | None:
        """The same wherever the row moves to. It is stored, so this rule never changes."""
        said = json.dumps([self.id, self.text]).encode()
        return None if self.fault else hashlib.sha256(said).hexdigest()[:32]

    @property
    def title(self) -> str:
        has_own = self.id not in (None, self.number)
        return f"{self.name}, row {self.number}" + f" (id {self.id!s:.80})" * has_own

    def origin(self) -> dict[str, object]:
        return {"id": self.id, "error": None, "file": self.name, "row": self.number}


Item = Input | InputRow


def gather(names: list[str], out: Path | None) -> list[Input]:
    """Each file once. Folders are walked in order, without hidden files or the results."""
    inputs = []
    for name in names:
        if name != STDIN and os.path.isdir(name):  # noqa: PTH112 - Path's can raise
            inputs += list(_walk(Path(name))) or [Input(name, "The folder holds no files.")]
        else:
            inputs.append(Input(name))
    results = out and os.path.realpath(out)
    return [item for item in dict.fromkeys(inputs) if os.path.realpath(item.name) != results]


def gather_anywhere(names: list[str], out: Location | None) -> list[Input]:
    """As `gather`, and a name may be a URI. A file counts once, however its path is spelt."""
    inputs: dict[str, Input] = {}
    results = out and place_of(out.name)
    for name in names:
        for item in _remote(Location.of(name)) if is_uri(name) else gather([name], None):
            is_marker = item.name != name and Path(item.name).name in _MARKERS
            if place_of(item.name) != results and not is_marker:
                inputs.setdefault(place_of(item.name), item)
    if out and not inputs:
        raise InputError(f"There is nothing to read but {out.name}. Choose another --out.")
    return list(inputs.values())


def place_of(name: str) -> str:
    """Where a file lies. A link is a file of its own, as it has a name of its own."""
    path = Path(name.removeprefix("file://"))
    if is_uri(name) and not name.startswith("file://"):
        return name
    return str(Path(os.path.realpath(path.parent), path.name))


def _remote(top: Location) -> list[Input]:
    is_folder = top.is_folder()
    found = top.files() if is_folder else [(top, top.info())]
    inputs: list[Input] = [
        RemoteInput(each.name, location=each, version=f"{info.size}:{info.mtime_ns}")
        for each, info in found
        if info.is_file and "/." not in each.path[len(top.path) :]
    ]
    return inputs or [
        Input(top.name, "The folder holds no files." if is_folder else "No such file.")
    ]


def _walk(folder: Path) -> Iterator[Input]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        yield Input(str(folder), f"Cannot read the folder: {error.strerror}.")
        return
    for entry in entries:
        if entry.name.startswith((".", "~$")):  # Word keeps a ~$ file beside an open document
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(Path(entry))
        elif entry.is_symlink() or entry.is_file():
            yield Input(entry.path)
