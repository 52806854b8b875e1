"""The file of a batch's results, which a kill at any moment leaves fit to go on from.

JSON Lines on this machine grow line by line. Parquet and remote files cannot, so their new lines
go to numbered parts in a hidden folder beside them, until the file is written whole.
"""

import contextlib
import json
import secrets
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from unabridged.local.corpus import parquet
from unabridged.local.corpus.locations import Location, cause_of, is_uri
from unabridged.local.corpus.rows import is_parquet
from unabridged_client.errors import InputError, UnabridgedError
from unabridged_client.schema.common import Reply

FORMAT = 1

_PART_SECONDS = 3  # the most work that a kill can cost


class Output:
    def __init__(self, location: Location, request: str, reply: type[Reply]) -> None:
        """`request` is a digest of what is asked: a file holds the results of one request."""
        self.header = {"format": FORMAT, "request": request}
        self._location, self._reply = location, reply
        self._parts = location.sibling(f".{location.base}.parts")
        self._path = None if is_uri(location.name) else Path(location.path)
        self.is_appendable = bool(self._path) and not is_parquet(location.name)
        self._unsaved, self._saved_at = list[bytes](), time.monotonic()

    def earlier(self) -> Iterator[bytes]:
        """The lines that are there, the oldest first. Some may be cut short."""
        own, path = self._location, self._path
        is_odd = path and (path.is_symlink() or (path.exists() and not path.is_file()))
        if is_odd or own.is_folder():
            raise InputError(f"--out needs an ordinary file, and {own.name} is not one.")
        start = json.dumps(self.header).removesuffix("}").encode()
        parts = [each for each, _ in self._parts.files() if each.base.endswith(".jsonl")]
        for location in [own] * bool(own.info().size) + parts:
            with location.open() as file, location.reading():
                for line in parquet.read(file, self.header) or file:
                    if not (line.startswith(start) or start.startswith(line)):
                        raise InputError(
                            f"{(own if location is own else self._parts).name} holds something "
                            "other than this request's results. Choose another --out, or delete it."
                        )
                    yield line

    def check_writable(self) -> None:
        with self._writing():
            self._location.system.create_dir(self._parts.path, recursive=not self._path)
            with (probe := self._parts.child("probe")).create():
                pass
            probe.system.delete_file(probe.path)

    def append(self, line: bytes) -> None:
        if self._path and self.is_appendable:
            with self._writing(), self._path.open("ab") as file:
                file.write(line)
            return
        self._unsaved.append(line)
        if time.monotonic() - self._saved_at > _PART_SECONDS:
            self.save()

    def save(self) -> None:
        if self._unsaved:
            with self._writing(), self._parts.child(f"{time.time_ns()}.jsonl").create() as file:
                file.write(b"".join(self._unsaved))
        self._unsaved, self._saved_at = [], time.monotonic()

    def replace(self, lines: Iterable[bytes], has_whole_ids: bool) -> None:
        """Put these lines in the place of all earlier ones, at one stroke."""
        self.check_writable()
        draft, system = self._parts.child(f"{secrets.token_hex(4)}.new"), self._location.system
        with self._writing():
            with draft.create() as file:
                if is_parquet(self._location.name):
                    schema = parquet.schema_of(self._reply, has_whole_ids)
                    parquet.write(file, lines, schema, self.header)
                else:
                    file.writelines(lines)
            system.move(draft.path, self._location.path)
            system.delete_dir(self._parts.path)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UnabridgedError(
                f"Cannot write {self._location.name}: {cause_of(error)}."
            ) from None
