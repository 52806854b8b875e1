"""What a contract says of itself: its parties, its date and the day on which it starts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from unabridged.review.rules.reading import Reading
from unabridged.review.values.dates import dates
from unabridged.review.values.mention import Mention, after, before, pattern
from unabridged.review.values.names import OPENING, has_company, introductions, unintroduced

_FRONT, _BACK = 5000, 200  # characters: of the opening, and round a phrase that leads to a date
_TITLE = 1000  # characters in which a date needs no such phrase
_MAX_PHRASES = 20

_RECITALS = r"\bwhereas\b|(?-i:\bRECITALS?\b|\bW ?I ?T ?N ?E ?S ?S ?E ?T ?H)(?![\s.]*\d+\s*\n)"
_ON = r"(?:(?:as|of|on|upon|at|from|this|the|and|into|in|effective|is)\b[\s,:]*)*"
_MADE = rf"\b(?:made|entered|dated?|executed|signed|concluded)\b[\s,:]*{_ON}"
_EFFECTIVE = rf"\b(?:effective(?: date)?|with effect)\b[\s,:]*{_ON}"
_ANOTHER = (
    r"\b(?:that certain|(?:to|under|of|amends|into) (?:the|an?)) [^.;()]{0,80}\b(?:agreement"
    r"|contract)\b[^.;]{0,40}"
)
_NAMED = r"\b{name} date ?[,.]?[\"“”']?"
_CALLED = r"\((?:\w+,? ){0,6}?[\"“”']? ?" + _NAMED
_MEANS = _NAMED + r"(?: of this \w+)?(?: ?:| (?:shall |will )?(?:means?|be|is)) ?" + _ON
_COMMENCES = (
    r"\b(?:this (?:\w+ )?(?:agreement|contract)|the (?:initial )?term)\b[^.;]{0,60}?"
    r"\b(?:commenc\w+|begins?|starts?|(?:be|become|becomes|is) effective|takes? effect"
    r"|into (?:force|effect)) " + _ON
)
_DESCRIBED = r", an? (?:[\w-]+ ){0,4}(?:corporation|company|partnership)\b"
_SHORT_NAMED = r"\.?(?: ?\(|,| (?-i:of) )[^\"“]*[\"“]"
_STANDS_IN = r"\Aamong|\b(?:(?:director|officer|division|unit) of|(?:agent|trustee) for)\b"
ITS_DATE = (
    r"date (?:hereof|of this (?:agreement|contract)|(?:first )?(?:above|written|set forth above))"
    r"|\bits date|agreement date"
)


@dataclass(frozen=True)
class Opening:
    """Each is None if there is no sign of it."""

    text: str

    @cached_property
    def parties(self) -> Reading | None:
        """Of several introductions, such as a cover's and the first sentence's, the clearest."""
        found = list(introductions(self.text)) or list(unintroduced(self.text))
        first = next((_first_words(each) for each in found if has_company(_names(each))), None)
        found = [each for each in found if not first or first & _first_words(each)]
        ways = [self._way_of(each) for each in found]
        for way in (
            "described",
            "companies",
            "named",
            "several",
            "mixed",
            "unintroduced",
            "too few",
            "bare",
        ):
            if way in ways:
                best = found[ways.index(way)]
                own = "doubted" if best.doubt else way
                return Reading(best.value, own, best.doubt, (best.start, best.end))
        return None

    @cached_property
    def made(self) -> Reading | None:
        for way, phrase in (("made", _MADE), ("effective", _EFFECTIVE), ("bare", "")):
            for found in self._front:
                if before(phrase, self.text, found.start) and (phrase or found.start < _TITLE):
                    return _reading(found, way)
        return None

    @cached_property
    def effective(self) -> Reading | None:
        if defined := self.defined("effective"):
            return defined
        for found in self._front:
            if before(_EFFECTIVE, self.text, found.start):
                return _reading(found, "effective")
        if stated := self._following(_COMMENCES, "commences"):
            return stated
        if pattern(r"[\"“](?:the )?effective date|effective date (?:shall )?mean").search(
            self.text
        ):
            return Reading(None, note="It defines an Effective Date, but not as a day.")
        if self.made and self.made.value:
            note = "No other start is stated, so this is the agreement's date."
            return replace(self.made, way="assumed", note=note)
        return None

    def defined(self, name: str) -> Reading | None:
        """The day of a term such as "Commencement Date"."""
        phrases = pattern(called := _CALLED.replace("{name}", name)).finditer(self.text)
        for phrase in islice(phrases, _MAX_PHRASES):
            for found in self._dates(phrase.start() - _BACK, phrase.start()):
                if after(rf"[\s,]*(?:the )?{called}", self.text, found.end):
                    return _reading(found, "defined")
            if self.made and before(rf"(?:{ITS_DATE})[\w\s]{{0,20}}", self.text, phrase.start()):
                return replace(self.made, way="its date")
        return self._following(_MEANS.replace("{name}", name), "defined")

    def words_round(self, start: int, end: int) -> str:
        """A date's sentence, or as much of it as is near."""
        left = re.split(r"[.:]\s+(?=[A-Z])|\n\s*\n", self.text[max(start - _BACK, 0) : start])[-1]
        right = after(r"[^.(\n]{0,40}\([^()]{0,60}\)", self.text, end)
        words = (left + self.text[start : right.end() if right else end]).split()
        return " ".join(words[len(left) == _BACK :])

    def _following(self, source: str, way: str) -> Reading | None:
        for phrase in islice(pattern(source).finditer(self.text), _MAX_PHRASES):
            for found in self._dates(phrase.end(), phrase.end() + _BACK):
                if found.start - phrase.end() < 2:
                    return _reading(found, way)
            if self.made and after(ITS_DATE, self.text, phrase.end()):
                return replace(self.made, way="its date")
        return None

    @cached_property
    def _front(self) -> list[Mention]:
        """The dates before the recitals, other than those of other agreements."""
        recitals = pattern(_RECITALS).search(self.text, 0, _FRONT)
        found = self._dates(0, recitals.start() if recitals else _FRONT)
        return [each for each in found if not before(_ANOTHER, self.text, each.start)]

    def _dates(self, start: int, end: int) -> Iterator[Mention]:
        start = max(start, 0)
        for found in dates(self.text[start:end]):
            yield replace(found, start=start + found.start, end=start + found.end)

    def _way_of(self, found: Mention) -> str:
        names, words = _names(found), self.text[found.start : found.end]
        companies = sum(has_company([name]) for name in names)
        short_names = len(re.findall(r"\([^()]*[\"“]", words))
        if not OPENING.match(words):
            return "unintroduced"
        if len(names) < len(pattern(_DESCRIBED).findall(words)):
            return "too few"
        if names[2:]:
            return "several" if companies == len(names) else "bare"
        if companies == 2:
            return "described" if short_names > 1 else "companies"
        if _are_named(names, words):
            return "named"
        return "mixed" if short_names > 1 else "bare"


def _names(found: Mention) -> list[str]:
    assert isinstance(found.value, list)
    return found.value


def _are_named(names: list[str], words: str) -> bool:
    """Two that need no legal form: each is given a short name, and acts for nobody else."""
    words = " ".join(words.split())
    first, _, second = words.partition(names[0])[2].partition(names[1])
    return not pattern(_STANDS_IN).search(words) and all(
        after(_SHORT_NAMED, rest, 0) for rest in (first, second)
    )


def _first_words(found: Mention) -> set[str]:
    """A later "between" may be about another agreement, with other parties."""
    return {name.split()[0].casefold().strip(",") for name in _names(found)}


def _reading(found: Mention, way: str) -> Reading:
    return Reading(found.value, way, found.doubt, (found.start, found.end))
