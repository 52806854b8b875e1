"""The best passages packed into a window, and the way back from there to their documents."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from unabridged_model.search.fusion import Hit
from unabridged_model.text.tokens import TextTokenizer

_BETWEEN = "\n\n"
_PATIENCE = 4  # passages that may be passed over as too long, before a window counts as full


@dataclass(frozen=True)
class Pack:
    runs: Sequence[Hit]  # of neighbouring passages, each joined into one, in the documents' order
    hits: Sequence[Hit]

    @classmethod
    def of(cls, hits: Sequence[Hit]) -> "Pack":
        runs: list[Hit] = []
        ranks = {hit.document: -number for number, hit in enumerate(reversed(hits))}
        for hit in sorted(hits, key=lambda hit: (ranks[hit.document], hit.passage.start)):
            new, last = hit.passage, runs[-1].passage if runs else hit.passage
            if runs and runs[-1].document == hit.document and last.end + len(new.lead) == new.start:
                joined = replace(last, end=new.end, text=last.text + new.lead + new.text)
                runs[-1] = replace(hit, passage=joined)
            else:
                runs.append(hit)
        return cls(runs, hits)

    @property
    def text(self) -> str:
        return _BETWEEN.join(run.passage.text for run in self.runs)

    @property
    def borders(self) -> tuple[int, ...]:
        """Where each run but the first starts in the text."""
        return tuple(accumulate(len(run.passage.text) + len(_BETWEEN) for run in self.runs[:-1]))

    def locate(self, char: int) -> tuple[Hit, int]:
        """The run that a character of the text is in, and where that run starts."""
        number = bisect_right(self.borders, char)
        return self.runs[number], (0, *self.borders)[number]

    def score_of(self, document: str, start: int, end: int) -> float:
        """Of the best passage that a span of a document touches."""
        own = (hit for hit in self.hits if hit.document == document)
        return max(hit.score for hit in own if hit.passage.start < end and start < hit.passage.end)


def pack(hits: Sequence[Hit], tokenizer: TextTokenizer, room: int, count: int) -> list[Pack]:
    """Up to `count` windows of `room` tokens, or of one hit. The first has the best hits."""

    def size(chosen: Sequence[Hit]) -> int:
        return sum(1 for _ in tokenizer.ids(Pack.of(chosen).text))

    packs, waiting = list[Pack](), list(hits)
    while waiting and len(packs) < count:
        chosen, number = [waiting.pop(0)], 0
        used = size(chosen)
        while number < min(len(waiting), _PATIENCE):
            if used + (more := size(waiting[number : number + 1])) <= room:
                chosen.append(waiting.pop(number))
                used += more
            else:
                number += 1
        while len(chosen) > 1 and size(chosen) > room:  # what lies between them takes tokens too
            waiting.insert(0, chosen.pop())
        packs.append(Pack.of(chosen))
    return packs
