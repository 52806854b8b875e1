"""The chance that a clause is the right one, and that its value is."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise

import yaml

from unabridged.review.cells import Cutter
from unabridged.review.rules.cues import CUES
from unabridged_client.schema.tag import TaggedSpan
from unabridged_model.teaching.items import Introductions
from unabridged_model.text.sentences import sentence_ends

ANY = "any"  # the fit over all kinds, which stands in where the data has no labels
CANDIDATES = 8  # the best matches of a field's wordings, of which the cues choose one

_NUMBER = re.compile(r"^[\d.]+ ")  # an item's, whose stop ends no sentence
_HEADING, _LIST = 60, 1500  # characters before a quote in which each may start


@dataclass(frozen=True)
class Chances:
    """`python -m loadtests.quality.fit_fields` fits them."""

    clauses: Mapping[str, Sequence[float]]  # by kind: the log-odds that each of `SIGNS` adds
    values: Mapping[str, Mapping[str, float]]  # by rule and way: given the right clause

    @staticmethod
    @cache
    def shipped() -> "Chances":
        return Chances(**yaml.safe_load((files(__package__) / "chances.yaml").read_text("utf-8")))

    def of_clause(self, kind: str, signs: Sequence[float]) -> float:
        weights = self.clauses.get(kind) or self.clauses[ANY]
        return 1 / (1 + math.exp(-sum(a * b for a, b in zip(weights, signs, strict=True))))

    def of_value(self, rule: str, way: str) -> float:
        """A way that the data has no case of is as likely wrong as right."""
        return self.values.get(rule, self.values[ANY]).get(way, 0.5)


def signs_of(kind: str, cutter: Cutter, spans: Sequence[TaggedSpan]) -> Iterator[list[float]]:
    """The `SIGNS` of each candidate."""
    matches = [math.log((span.score + 1e-4) / (1 - span.score + 1e-4)) for span in spans]
    for span, match in zip(spans, matches, strict=True):
        above = cutter.folded(max(span.start - _HEADING, 0), span.start)
        heading = f"{cutter.outline.section_at(span.start) or ''} {above}"
        cues = CUES[kind].signs(_introduced(cutter, span), heading)
        yield [1, match / 2, (max(matches) - match) / 2, *cues]


def _introduced(cutter: Cutter, span: TaggedSpan) -> str:
    """Its words, after those that introduce its list if it is an item."""
    above, own = (
        cutter.folded(max(span.start - _LIST, 0), span.start),
        cutter.folded(span.start, span.end),
    )
    if ":" not in above:
        return own
    text, introductions, words = f"{above} {own}", Introductions(), ""
    for start, end in pairwise([0, *sentence_ends(text), len(text)]):
        if start <= len(above) + 1:
            words = introductions.of(text[start:end].strip())
    return f"{words} {_NUMBER.sub('', own)}" if words else own
