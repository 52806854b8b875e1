"""The formatting of a binary file's paragraphs, laid over them as anydoc reads them."""

import itertools
import re
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from unabridged.files.caveats import Caveat, unread
from unabridged.files.content import listing
from unabridged.files.typography import APART, Look, marked

HIDDEN_CELLS = unread("Hidden sheets, rows or columns were left out.")

_LOOSE = re.compile(r"[\s\x00-\x1f\xad\u2011\u200b]")  # readers differ over these


class Run(NamedTuple):
    stored: str
    shown: str  # as long as `stored`, unless that is empty: a form field stores no text
    look: Look


class Overlay:
    def __init__(self) -> None:
        self._paragraphs: defaultdict[str, deque[list[Run]]] = defaultdict(deque)
        self._extra: list[list[Run]] = []

    def add(self, runs: Iterable[Run], *, is_extra: bool = False) -> None:
        """Text of any number of paragraphs. Extra ones are read even if anydoc passes them over."""
        paragraphs: list[list[Run]] = [[]]
        for stored, shown, look in runs:
            if not stored:
                paragraphs[-1].append(Run(stored, shown, look))
                continue
            start = 0
            for n, part in enumerate(re.split("[\r\x07\f]", stored)):
                if n:
                    paragraphs.append([])
                paragraphs[-1].append(Run(part, shown[start : start + len(part)], look))
                start += len(part) + 1
        for paragraph in paragraphs:
            key = _LOOSE.sub("", "".join(run.stored for run in paragraph))
            if key or _is_telling(paragraph):
                self._paragraphs[key].append(paragraph)
                self._extra += [paragraph] * is_extra

    def apply(self, texts: list[str]) -> list[str]:
        """The pieces of one paragraph, with their looks marked."""
        key = self._paragraphs and _LOOSE.sub("", "".join(texts))
        waiting = self._paragraphs.get(key) if key else None
        if not waiting or not _is_telling(runs := waiting.popleft()):
            return texts
        chars: deque[tuple[str, Look]] = deque()
        value = ""
        for stored, shown, look in runs:
            value += f"{shown} " if shown and not stored else ""
            for code, char in zip(stored, shown, strict=False):
                if not _LOOSE.match(code):
                    chars.append((value + char, look))
                    value = ""
        look, results = Look.PLAIN, []
        for text in texts:
            looked = []
            for char in text:
                if not _LOOSE.match(char):
                    char, look = chars.popleft()
                elif not chars or chars[0][1] != look:
                    look = Look.PLAIN
                looked.append((char, look))
            groups = itertools.groupby(looked, lambda pair: pair[1])
            results.append(
                "".join(marked("".join(c for c, _ in group), key) for key, group in groups)
            )
        results[-1] += f"{APART}{value.rstrip()}" if value else ""
        return results

    def unplaced(self) -> str:
        """The extra paragraphs that anydoc did not come to."""
        waiting = {id(runs) for queue in self._paragraphs.values() for runs in queue}
        texts = ["".join(run.stored for run in runs) for runs in self._extra if id(runs) in waiting]
        return "\n".join(
            re.sub("[\x00-\x08\x0b-\x1f]", " ", self.apply([text])[0]) for text in texts
        )

    @property
    def caveats(self) -> list[Caveat]:
        missed = [
            runs for queue in self._paragraphs.values() for runs in queue if _is_telling(runs)
        ]
        starts = [
            repr(_LOOSE.sub(" ", "".join(run.shown for run in runs)).strip()[:30])
            for runs in missed
        ]
        message = (
            "Exponents, symbols, form values or hidden text may be misread where the file says"
        )
        return [unread(f"{message} {listing(starts)}.")] * bool(missed)


def _is_telling(runs: list[Run]) -> bool:
    return any((look or stored != shown) and _LOOSE.sub("", shown) for stored, shown, look in runs)
