"""A collection's index: a folder of segments, each of a bounded size.

A change writes new segments in place of those that it touches, and unlinks the old ones. So its
cost does not grow with the collection, and nothing of a removed document stays behind.
"""

import contextlib
import errno
import fcntl
import logging
import os
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from unabridged.server.search.indexed import Extent, Indexed, Match
from unabridged.server.search.ranking import rank
from unabridged.server.search.rows import Rows
from unabridged.server.search.segment import SUFFIX, DamagedSegmentError, Segment
from unabridged_client.errors import TemporaryError
from unabridged_model.search.vectors import Vector
from unabridged_model.text.passages import Passage

SEGMENT = 8192  # passages, at the most

_LOCK = "lock"
_FULL = errno.ENOSPC, errno.EDQUOT

logger = logging.getLogger(__name__)


class UnusableIndexError(TemporaryError):
    """The folder cannot be read or written. What it holds is left alone."""


class SearchIndex:
    """Threads can share it, and so can processes that share its folder."""

    def __init__(self, folder: Path) -> None:
        self.fault: str | None = None  # why the last addition failed
        self._folder = folder
        self._files: dict[str, Segment] = {}
        self._contents: dict[str, Indexed] = {}
        self._was_searched = False
        self._entering = threading.Lock()  # so that searches cannot keep a change out for ever

    def contents(self) -> Mapping[str, Indexed]:
        with self._opened(fcntl.LOCK_SH):
            return self._contents

    def last(self, document: str) -> Extent:
        with self._opened(fcntl.LOCK_SH) as segments:
            stop = self._contents.get(document, Indexed()).num_passages
            for each in segments:
                is_it = [(run.document, run.stop) == (document, stop) for run in each.runs]
                if any(is_it):
                    return Extent(*each.tables["extents"][each.each_row(is_it)][-1].tolist())
        raise TemporaryError("The search index has changed. Try again shortly.")

    def search(
        self, query: str, vector: Vector | None, count: int, among: Collection[str] | None = None
    ) -> list[Match]:
        self._was_searched = True
        with self._opened(fcntl.LOCK_SH) as segments:
            return rank(segments, query, vector, count, among)

    def add(self, additions: Mapping[str, tuple[Sequence[Passage], Indexed]]) -> None:
        """For each document, its next passages, and how much is held with those."""
        offered = {id: Rows.of(id, *each) for id, each in additions.items() if each[0]}
        try:
            with self._opened(fcntl.LOCK_EX) as segments:
                held = {id: self._contents.get(id, Indexed()).num_passages for id in offered}
                self._remove(segments, {id for id in offered if not held[id]})  # any stray rows
                if new := [own for id, own in offered.items() if own.labels[0][1] == held[id]]:
                    rows = Rows.joined(new)
                    numbers = np.arange(len(rows)) // SEGMENT
                    for number in range(numbers[-1] + 1):
                        self._write(segments, rows.only(numbers == number), [])
            self.fault = None
        except UnusableIndexError as error:
            self.fault = str(error)
            raise

    def remove(self, documents: Collection[str]) -> None:
        with self._opened(fcntl.LOCK_EX) as segments:
            self._remove(segments, documents)

    def rest(self) -> None:
        """Free the memory that searches use, unless there was one since the last call."""
        if not self._was_searched:
            for each in self._files.values():
                each.unload()
        self._was_searched = False

    def _remove(self, segments: list[Segment], documents: Collection[str]) -> None:
        def holds_any(segment: Segment) -> bool:
            return any(run.document in documents for run in segment.runs)

        touched = list(filter(holds_any, segments))
        segments[:] = [each for each in segments if each not in touched]
        for each in touched:
            try:
                if (kept := each.each_row([x.document not in documents for x in each.runs])).any():
                    self._write(segments, each.rows().only(kept), [each])
            except (OSError, DamagedSegmentError) as error:
                if isinstance(error, OSError) and error.errno not in _FULL:
                    raise
                # A deletion must get through on a full disk, even at the cost of a refill.
                logger.warning("The other passages of %s are indexed again: %s", each.path, error)
            each.path.unlink(missing_ok=True)

    def _write(self, segments: list[Segment], rows: Rows, replaced: list[Segment]) -> None:
        """It takes in segments of about its own size or less, so that there are never many."""
        parts, taken = [rows], []
        for each in sorted(segments, key=len):
            size = sum(map(len, parts))
            if len(each) <= min(2 * size, SEGMENT - size):
                parts.insert(0, each.rows())
                taken.append(each)
        new = Segment.write(self._folder, Rows.joined(parts), replaced + taken)
        segments[:] = [*(each for each in segments if each not in taken), new]
        for each in replaced + taken:
            each.path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def _opened(self, mode: int) -> Iterator[list[Segment]]:
        """The present segments, which no other thread or process changes meanwhile."""
        try:
            with contextlib.ExitStack() as stack:
                with self._entering:
                    stack.enter_context(_locked(self._folder / _LOCK, mode))
                    segments, leftovers = self._look()
                for name in leftovers:  # their writer is dead, since it no longer has the lock
                    (self._folder / name).unlink(missing_ok=True)
                yield segments
        except DamagedSegmentError as error:
            self._discard(error)
            raise TemporaryError("The search index is being mended. Try again shortly.") from error
        except OSError as error:
            raise UnusableIndexError(
                f"The search index cannot use {self._folder}: {error.strerror}. "
                "Mend that folder, or set `index_dir` to another."
            ) from error

    def _look(self) -> tuple[list[Segment], set[str]]:
        """The segments that count, and the names of the files that do not."""
        names, files = {each.name for each in self._folder.iterdir()} - {_LOCK}, {}
        for name in sorted(x for x in names if x.endswith(SUFFIX)):
            try:
                files[name] = self._files.get(name) or Segment(self._folder / name)
            except FileNotFoundError:
                continue
            except DamagedSegmentError as error:
                self._discard(error)
        replaced = {name for each in files.values() for name in each.replaces}
        files = {name: each for name, each in files.items() if name not in replaced}
        if files.keys() != self._files.keys():
            self._files, self._contents = files, _contents(files.values())
        # NFS keeps an unlinked file under a hidden name while it is open, and then removes it.
        return list(files.values()), {x for x in names - files.keys() if not x.startswith(".")}

    def _discard(self, error: DamagedSegmentError) -> None:
        logger.warning("%s, so its passages are indexed again.", error)
        with contextlib.suppress(OSError):
            error.path.unlink()


def _contents(segments: Iterable[Segment]) -> dict[str, Indexed]:
    """A document that has lost some of its rows counts as having none, and so starts again."""
    held: dict[str, Indexed] = {}
    broken = set()
    for run in sorted(run for each in segments for run in each.runs):
        if run.first != held.get(run.document, Indexed()).num_passages:
            broken.add(run.document)
        held[run.document] = Indexed(run.stop, run.is_last)
    return held | dict.fromkeys(broken, Indexed())


@contextlib.contextmanager
def _locked(file: Path, mode: int) -> Iterator[None]:
    """NFS shares a lock on a regular file, if that is open for the same kind of access."""
    flags = os.O_CREAT | (os.O_RDWR if mode == fcntl.LOCK_EX else os.O_RDONLY)
    try:
        descriptor = os.open(file, flags, 0o600)
    except FileNotFoundError:
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        descriptor = os.open(file, flags, 0o600)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)
