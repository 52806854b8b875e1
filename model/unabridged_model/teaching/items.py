"""The words that introduce a list, without which its items say little."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

_MAX_INTRODUCTION = 240  # code points
_PATIENCE = 4  # sentences in a row that are no items, after which a list is over
_DEPTH = 3

_MARKER = re.compile(
    r"(?:^|(?<=[:;.,] )|(?<= and )|(?<= or ))"
    r"(?:\(?(?P<name>[a-zA-Z]|[ivx]{2,5}|\d{1,2})[.)]|(?P<dotted>\d+(?:\.\d+)+)\.?|[-–•·*▪●])"
    r"(?= |$)"
)
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx".split()  # noqa: SIM905
_NEXT_ROMAN = dict(pairwise(_ROMAN))


@dataclass
class _List:
    introduction: str
    expected: set[str]  # the markers that may come next


@dataclass
class Introductions:
    """It is shown a document's sentences in order, with their white space folded."""

    _open: list[_List] = field(default_factory=list)  # the outermost first
    _num_idle: int = 0
    _goes_on: bool = False  # the last one was an item that has not ended, or only its marker

    def of(self, sentence: str) -> str:
        """What introduces it, if it is an item. Else nothing."""
        found = self._words if self._goes_on else ""
        self._num_idle += 1
        for marker in _MARKER.finditer(sentence) if self._open or ":" in sentence else ():
            name, start = marker["name"] or marker["dotted"] or marker[0], marker.start()
            depth = next((n for n, x in enumerate(self._open) if name in x.expected), None)
            if sentence.endswith(": ", 0, start) and _is_first(name):
                words = sentence[:start][-_MAX_INTRODUCTION:]
                self._open = [*self._open[1 - _DEPTH :], _List(words, _following(name))]
            elif depth is not None:
                del self._open[depth + 1 :]
                self._open[depth].expected = _following(name)
                found = found if start else self._words
            else:
                continue
            self._num_idle = 0
        if sentence.endswith(":"):  # its items start the next
            self._open = [_List(sentence[-_MAX_INTRODUCTION:], {"a", "A", "i", "1"})]
            self._num_idle = 0
        if self._num_idle > _PATIENCE:
            self._open = []
        ends_in_a_marker = re.search(r"(?:^|[:;] )\d{1,2}(?:\.\d+)*\.\Z", sentence[-16:])
        is_cut = sentence.endswith((";", ","))
        self._goes_on = bool(self._open and (is_cut or (ends_in_a_marker and not self._num_idle)))
        return found

    @property
    def _words(self) -> str:
        return " ".join(each.introduction for each in self._open)[-_MAX_INTRODUCTION:]


def _is_first(name: str) -> bool:
    return name in ("a", "A", "i", "I", "1") or name.endswith(".1") or not name[0].isalnum()


def _following(name: str) -> set[str]:
    stem, dot, last = name.rpartition(".")
    if last.isdecimal():
        return {f"{stem}{dot}{int(last) + 1}"}
    if not name.isalpha():
        return {name}
    return {chr(ord(name) + 1) if len(name) == 1 else "", _NEXT_ROMAN.get(name, "")}
