"""The results of a batch as JSON Lines, from which a stopped batch resumes."""

import json
from pathlib import Path
from typing import Any

from unabridged.cli.inputs import Input
from unabridged_client.errors import InputError, UnabridgedError

FORMAT = 1


class Journal:
    def __init__(self, path: Path, request: str) -> None:
        """`request` is a digest of what is asked: a file holds the results of one request."""
        self._path = path
        self._header = {"format": FORMAT, "request": request}
        self._stamps: dict[str, str | None] = {}

    def resume(self, inputs: list[Input]) -> list[Input]:
        """The files that are new, have changed or failed. Their old lines are dropped."""
        self._stamps = {item.name: item.stamp() for item in inputs}
        kept = {
            fields["file"]: line
            for line, fields in self._lines()
            if fields["file"] not in self._stamps
            or ("error" not in fields and (fields["stamp"] or "") == self._stamps[fields["file"]])
        }
        draft = self._path.with_name(f".{self._path.name}.new")
        try:
            draft.write_bytes(b"".join(kept.values()))
            draft.replace(self._path)
        except OSError as error:
            raise self._unwritable(error) from None
        return [item for item in inputs if item.name not in kept]

    def add(self, name: str, fields: dict[str, Any]) -> None:
        line = self._header | {"file": name, "stamp": self._stamps[name]} | fields
        try:
            with self._path.open("a", encoding="ascii") as file:
                file.write(json.dumps(line) + "\n")
        except OSError as error:
            raise self._unwritable(error) from None

    def _lines(self) -> list[tuple[bytes, dict[str, Any]]]:
        if not self._path.exists():
            return []
        if not self._path.is_file() or self._path.is_symlink():
            raise InputError(f"--out needs an ordinary file, and {self._path} is not one.")
        lines = self._path.read_bytes().splitlines(keepends=True)
        start = json.dumps(self._header).removesuffix("}").encode()
        if not all(line.startswith(start) or start.startswith(line) for line in lines):
            raise InputError(
                f"{self._path} holds something other than this request's results. Choose another "
                "--out, or delete it."
            )
        parsed = []
        for line in lines:
            try:
                parsed.append((line.rstrip() + b"\n", json.loads(line)))
            except ValueError:  # cut short when the batch was stopped
                continue
        return parsed

    def _unwritable(self, error: OSError) -> UnabridgedError:
        return UnabridgedError(f"Cannot write {self._path}: {error.strerror}.")
