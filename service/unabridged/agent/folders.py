"""The only local files that an agent may read: those under the folders that its user gave."""

import contextlib
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from unabridged_client.errors import InputError

_NO_WAIT = getattr(os, "O_NONBLOCK", 0)  # or opening a pipe would wait for its writer


class Folders:
    def __init__(self, roots: Sequence[Path]) -> None:
        self.roots = [root.expanduser().resolve() for root in roots]
        for root in self.roots:
            if not root.is_dir():
                raise InputError(f"There is no folder {root}.")

    def files(self, name: str) -> Iterator[Path]:
        """A file, or a folder's files in order, less hidden ones. A name may be relative."""
        places = [root / os.path.expanduser(name) for root in self.roots]  # noqa: PTH111 (no error)
        inside = [real for real in map(self._inside, places) if real]
        if not inside:
            raise self._refusal()
        path = next((each for each in inside if os.path.lexists(each)), inside[0])
        if not os.path.isdir(path):  # noqa: PTH112 (no error for a name that is too long)
            yield path
            return
        unlisted: list[OSError] = []
        for folder, folders, files in os.walk(path, onerror=unlisted.append):
            links = [each for each in folders if Path(folder, each).is_symlink()]
            folders[:] = sorted(each for each in folders if not each.startswith("."))
            # `opened` refuses a link to a folder, so that it is not passed over in silence.
            yield from (Path(folder, x) for x in sorted(files + links) if not x.startswith("."))
        yield from (Path(error.filename) for error in unlisted)

    def name_of(self, path: Path) -> str:
        root = next(root for root in self.roots if path.is_relative_to(root))
        return path.relative_to(root).as_posix().encode(errors="replace").decode()

    @contextlib.contextmanager
    def opened(self, path: Path) -> Iterator[BinaryIO]:
        if not (real := self._inside(path)):
            raise self._refusal()
        with contextlib.ExitStack() as stack:
            try:
                file = stack.enter_context(open(real, "rb", opener=_without_waiting))
                facts = os.fstat(file.fileno())
                # A part of the path may have become a link since it was checked.
                is_same = self._inside(real) == real and os.path.samestat(facts, real.lstat())
            except OSError as error:
                raise InputError(f"Cannot read it: {error.strerror}.") from None
            if not (is_same and stat.S_ISREG(facts.st_mode)):
                raise InputError("It is not a plain file.")
            yield file

    def _inside(self, path: Path) -> Path | None:
        """Where a path leads, through any links, if that is under one of the folders."""
        try:
            real = Path(os.path.realpath(path))
        except (OSError, ValueError):  # such as a NUL in it
            return None
        is_under = any(real.is_relative_to(root) for root in self.roots)
        # After a link that loops, `realpath` follows no others.
        return real if is_under and os.path.realpath(real) == str(real) else None

    def _refusal(self) -> InputError:
        """The same whether or not the file exists."""
        given = ", ".join(map(str, self.roots)) or "none"
        return InputError(f"It lies outside the folders that were given with --folder: {given}.")


def _without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | _NO_WAIT)
