"""The files that a command's arguments name."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from unabridged_client.errors import InputError
from unabridged_client.sources import File

STDIN = "-"


@dataclass(frozen=True)
class Input:
    name: str
    fault: str | None = None  # of a folder that gave no files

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
