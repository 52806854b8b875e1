"""A table's cells, ranked by how well their headings match a question."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from unabridged_model.search.words import common_terms, terms_of
from unabridged_model.text.tables import MAX_CELL, Cell, Row, Table, cells_of, is_figure, tables

_OPENING = 2000  # code points at the start of a document, which say what it is about
_ROWS = 60  # that share most words with a question, and whose cells are weighed
_KEYS = 12  # cells that may name their row
# What a question's word counts for, by where it is found.
_OWN, _SECTION, _SUBJECT, _CAPTION = 1.0, 0.85, 0.85, 0.6
# What a heading costs if the question has none of its words, and what their order adds.
_SPARE_ROW, _SPARE_COLUMN, _SPARE_SECTION, _ORDER = 0.35, 0.12, 0.03, 0.06
_OTHER = 0.25  # the cost of a column that the question does not name, or of a qualified label
_NEAR = 0.05
_SLIGHT = 0.2  # the weight of a word that questions and headings use whatever they are about

# Unlike in prose, these common words may be a heading's, and these others say nothing.
_EMPTY = common_terms() - set(terms_of("i may no not").tolist())
_EMPTY |= set(terms_of("company company's during had").tolist())
_USUAL = frozenset(
    terms_of(
        "amount balance between end ended ending figure fiscal fy number period reported "
        "respectively total value year years january february march april may june july august "
        "september october november december 30 31"
    ).tolist()
)
# A label with one of these is another thing than the same label without it.
_QUALIFIERS = frozenset(
    terms_of(
        "accrued accumulated adjusted comprehensive cost current deferred diluted intangible "
        "noncurrent other per prepaid restricted"
    ).tolist()
)
_CHANGE, _PERCENT = terms_of("change percent").tolist()
_MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
_ORDINALS = "first|1st", "second|2nd", "third|3rd", "fourth|4th"
_REWRITES = [
    (re.compile(r"(?i)\bnon[-\s]"), "non"),
    *((re.compile(rf"(?i)\b(?:{x})[-\s]quarter\b"), f"Q{n}") for n, x in enumerate(_ORDINALS, 1)),
    (re.compile(r"(?i)\bhow old\b"), "age"),
    (re.compile(r"(?i)\b(?:fy|cy|f)\s?'?(?:20)?(\d\d)\b"), r" 20\1 "),
    (re.compile(r"(?i)%|\bpercentage|\bper cent\b"), " percent "),
    (
        re.compile(r"(?i)\b(?:increase|decrease|variance|growth|difference|over(?= \d{4}))\b"),
        "change",
    ),
    (re.compile(r"\(\w(?:,\s?\w)*\)|(?<=[a-z]{3})\d\b"), " "),  # a footnote's mark
    (re.compile(r"(?<=\d{4})\s?[-–/]\s?(?=\d)"), " to "),
]
_ASIDE = re.compile(r"\([^()]*\)")
_WANTS_WORDS = re.compile(
    r"(?i)^\W*(?:why|who|where|when|how (?:is|are|was|were|do|does|did)\b)"
    r"|\b(?:defined|consists? of|reasons?|caused|drove)\b"
    r"|^\W*what do(?:es)?\b.*\b(?:include|comprise|mean|represent|relate)\b"
)
_LABELLED = re.compile(r"/s/|[A-Z][A-Za-z -]{1,15}:")  # a signature, or a form's next field
_MONEY = re.compile("[$€£¥₹]")
_NUMBER = re.compile(r"\d{4,}")
_MONTH = re.compile(rf"(?i)\b({_MONTHS})(?=,? \d)")
_NUMBERED = re.compile(r"\b([A-Za-z]+)(?: ?(\d{1,3})| ([A-Z]|[IVX]{2,4}))\b(?![.,]\d|%)")


@dataclass(frozen=True)
class Match:
    document: str  # its id; empty for a text that is not stored
    cell: Cell
    score: float  # about 1 where the headings say all that the question does, and no more


class CellIndex:
    """One document's tables, ready for any question."""

    def __init__(self, text: str = "") -> None:
        self.rows = [(table, row) for table in tables(text) for row in table.rows]
        opening = text[: _OPENING * bool(self.rows)].splitlines()
        title = [line for line in opening if not re.search(r"[\t|]|,\S", line)]
        self.subject = set(_terms(" ".join(title)))  # such as whose tables they are
        terms = [
            np.unique(terms_of(_plain(" | ".join([row.section, *_keys(cells_of(table, row))]))))
            for table, row in self.rows
        ]
        flat = np.concatenate([np.empty(0, np.uint32), *terms])
        owners = np.repeat(np.arange(len(terms), dtype=np.int32), [len(x) for x in terms])
        order = np.argsort(flat)
        self._terms, self._owners = flat[order], owners[order]
        self._starts = np.array([row.line.start for _, row in self.rows], int)

    def likely(self, terms: Iterable[int]) -> list[tuple[Table, Row]]:
        scores = np.zeros(len(self.rows))
        for term in terms:
            low, high = np.searchsorted(self._terms, [term, term + 1])
            scores[self._owners[low:high]] += _weight(term) / np.log(2 + high - low)
        if len(self.rows) > _ROWS:  # of equals, the shorter label has less to spare
            best = np.argsort(-scores, kind="stable")[: 20 * _ROWS]
            sizes = np.array([len(cells_of(*self.rows[number])[0].label) for number in best])
            return [self.rows[n] for n in np.sort(best[np.lexsort((sizes, -scores[best]))[:_ROWS]])]
        return self.rows

    def is_heading(self, start: int) -> bool:
        """Whether a place is in a row of columns' headings."""
        number = int(np.searchsorted(self._starts, start))
        above = (line for _, row in self.rows[number : number + 1] for line in row.headers)
        return any(line.start <= start < line.start + len(line.text) for line in above)

    def within(self, start: int, end: int) -> list[Cell]:
        """The cells that a span touches."""
        first, last = np.searchsorted(self._starts, [start, end - 1], side="right")
        rows = self.rows[max(first - 1, 0) : last]
        cells = (cell for row in rows for cell in cells_of(*row))
        return [x for x in cells if x.value.text and x.value.start < end and start < x.end]


def match(indexes: dict[str, CellIndex], question: str) -> list[Match]:
    """The best first. Where an empty cell matches best, those that match less are no answer."""
    asked = _Question(question)
    found = [
        Match(id, cell, score)
        for id, index in indexes.items()
        for row in index.likely(asked.wanted)
        for cell, score in asked.weigh(cells_of(*row), index.subject)
    ]
    least = max((x.score - _NEAR for x in found if not x.cell.value.text), default=0)
    found = [each for each in found if each.cell.value.text and each.score >= least]
    return sorted(found, key=lambda each: -each.score)


class _Question:
    """Weighs cells for one question. A year or a code that it names must be in their headings."""

    def __init__(self, question: str) -> None:
        self._terms = cache(_terms)
        self._asked = asked = _terms(question)
        self.wanted = set(asked)
        self._names = set(_terms(" ".join(x for x in question.split()[1:] if x[0].isupper())))
        self._wants_words = bool(_WANTS_WORDS.search(question))
        self._wants_name = bool(re.match(r"(?i)\W*(?:who|which)\b", question))
        self._is_who = question.lstrip().lower().startswith("who")
        self._needed = set(_terms(" ".join(_NUMBER.findall(_plain(question)))))
        self._numbered = cache(_numbered)
        self._kinds = _numbered(question)

    def weigh(self, cells: Sequence[Cell], subject: set[int]) -> Iterator[tuple[Cell, float]]:
        keys, section = _keys(cells), self._set(cells[0].row.section)
        named = [key for key in keys if self.wanted & self._set(key)][:_KEYS]
        columns = cells[0].row.columns
        beside = self._set(*(words for column in columns[1:] for words in column)) & self.wanted
        caption = self._set(cells[0].table.caption, *columns[0]) & self.wanted
        for cell in cells:
            value = cell.value.text
            if not self._may_be(value) or (value in named and not is_figure(value)):
                continue
            others = [key for key in named if key is not value]
            is_column = self._is_column(cell)
            if not (others or self.wanted & section) or not (cell.number or is_column):
                continue
            if self._is_sibling(cell, others):
                continue
            if score := self._covered(cell, others, subject, beside, caption):
                score -= _SPARE_ROW * min(map(self._spare, others or keys[:1]))
                score -= _SPARE_COLUMN * self._spare(cell.column_name)
                score -= _OTHER * (not is_column and len(cells) > 2)
                score -= _OTHER * bool(others and all(map(self._is_qualified, others)))
                yield cell, score - _SPARE_SECTION * self._spare(cell.row.section)

    def _may_be(self, value: str) -> bool:
        """Whether it is of the kind that the question asks for."""
        if len(value) > MAX_CELL or _LABELLED.match(value):
            return False
        if is_figure(value):
            return not (self._wants_words or (_PERCENT in self.wanted and _MONEY.search(value)))
        return not (self._is_who and value[:1].isdigit())

    def _is_column(self, cell: Cell) -> bool:
        """Whether the question may mean it. One that is only a year needs no naming."""
        own = self._set(cell.column_name)
        if self._wants_name and not cell.number:
            return True
        is_period = cell.number > 0 and (not own or _NUMBER.search(cell.column_name))
        return bool(self.wanted & own or is_period or (cell.number and own <= _USUAL))

    def _is_sibling(self, cell: Cell, keys: Sequence[str]) -> bool:
        """Whether it is under "Tier 1" or in March, where the question has "Tier 3" or June."""
        if not self._kinds or "change" in _plain(cell.column_name).lower():
            return False
        headings = [cell.label, *keys, cell.column_name, cell.row.section]
        own = {pair for words in headings for pair in self._numbered(words)}
        shared = {kind for kind, _ in own} & {kind for kind, _ in self._kinds}
        return bool(shared - {kind for kind, _ in own & self._kinds})

    def _covered(
        self,
        cell: Cell,
        keys: Sequence[str],
        subject: set[int],
        beside: set[int],
        caption: set[int],
    ) -> float:
        """How much of the question its headings hold. `beside` has every column's words."""
        row, headings = cell.row, [*keys, cell.column_name]
        own = self._set(*headings, "percent" * ("%" in cell.value.text))
        is_change = _CHANGE in self._set(cell.column_name) & self.wanted  # between the others
        above = caption | beside if is_change else caption - beside
        places = [(own, _OWN), (self._set(row.section), _SECTION)]
        places += [((subject & self._names) - beside, _SUBJECT), (above, _CAPTION)]
        shares = {x: next((share for at, share in places if x in at), 0) for x in self.wanted}
        if not all(shares[term] for term in self._needed):
            return 0
        pairs = {pair for x in (*headings, row.section) for pair in pairwise(self._terms(x))}
        order = len(pairs & set(pairwise(self._asked))) / max(len(self._asked) - 1, 1)
        return sum(_weight(x) * y for x, y in shares.items()) / _size(self.wanted) + _ORDER * order

    def _is_qualified(self, label: str) -> bool:
        return bool(self._set(label.partition("(")[0]) & _QUALIFIERS - self.wanted)

    def _spare(self, heading: str) -> float:
        """The share of its words that the question lacks. Those in brackets count for little."""
        terms, main = self._set(heading), self._set(_ASIDE.sub(" ", heading))
        spare = _size(main - self.wanted) + _SLIGHT * _size(terms - main - self.wanted)
        return spare / (spare + _size(terms & self.wanted)) if spare else 0

    def _set(self, *texts: str) -> set[int]:
        return {term for text in texts for term in self._terms(text)}


def _keys(cells: Sequence[Cell]) -> list[str]:
    """What may name a row. One without a label is the total of those above it."""
    rest = (cell.value.text for cell in cells[1:])
    return [cells[0].label[: 3 * MAX_CELL] or "total", *(x for x in rest if len(x) <= MAX_CELL)]


def _numbered(text: str) -> set[tuple[str, str]]:
    """Each one of a kind that it names, such as ("tier", "3")."""
    months = {("month", name.lower()) for name in _MONTH.findall(text)}
    found = _NUMBERED.findall(_MONTH.sub("", _plain(text)))
    pairs = {(x.lower(), digits or mark) for x, digits, mark in found if _terms(x)}
    return months | {("part", x + n) if x in ("q", "h") else (x, n) for x, n in pairs}


def _size(terms: Iterable[int]) -> float:
    return sum(map(_weight, terms))


def _weight(term: int) -> float:
    return _SLIGHT if term in _USUAL else 1


def _terms(text: str) -> list[int]:
    return [term for term in terms_of(_plain(text)).tolist() if term not in _EMPTY]


def _plain(text: str) -> str:
    for pattern, words in _REWRITES:
        text = pattern.sub(words, text)
    return text
