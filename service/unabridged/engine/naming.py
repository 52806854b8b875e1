"""Which documents a question names, as in "the Quaker Chemical agreement" or "north.pdf"."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from unabridged.engine.search import Scope, find
from unabridged.engine.steps import Program
from unabridged_model.search.spelling import COMMON

_HITS, _OPENING = 64, 3000  # passages; code points in which a document says whose it is
_KIND = (
    r"(?:agreement|contract|lease|licen[cs]e|nda|msa|deal|report|filing|10-k|paper|document|file|"
    r"policy|invoice)s?\b"
)
_WORD = rf"(?!(?i:{'|'.join(sorted(COMMON))}|{_KIND})\s)[^\W_][\w&.'’-]*"
_PROPER = rf"(?=[^\W_a-z]){_WORD}(?:(?: &| and| of)? (?=[^\W_a-z]){_WORD}){{0,4}}"
_ITS_KIND = rf"(?P<kind>(?i:{_KIND}))"
# Each finds the words to leave out of the question, and the name among them.
_WAYS = [
    re.compile(rf"(?i:\bthe )(?P<out>(?P<name>{_WORD}(?: {_WORD}){{0,4}}?) ){_ITS_KIND}"),
    re.compile(rf"\b{_ITS_KIND}(?P<out> (?:with|of|for|from) (?P<name>{_PROPER}))"),
    re.compile(rf"(?P<out>(?P<name>{_PROPER})['’]s? )(?:\w+ )?{_ITS_KIND}"),
]
_FILE = re.compile(r"(?:\b(?:in|of|from|per|according to) )?(?P<name>\w[\w./-]*\.[a-z]{2,4})\b")
_ANY_NAME = re.compile(rf"(?<= ){_PROPER}")
_ENDING = re.compile(r"\.(?:csv|docx?|eml|epub|html?|md|msg|odt|pdf|pptx|rtf|txt|xlsx)$")
_SUBJECTS = "policy", "invoice"  # "the payment policy" is more often in a document than one itself
_TITLED = "agreement", "contract", "lease"  # "the hosting agreement" is one, whatever its file is
# Roles and the like, which any contract may write with a capital letter.
_PLAIN = frozenset(
    "agent annual borrower buyer client company consultant contractor current customer "  # noqa: SIM905
    "distributor employee employer entire final first initial landlord last lender lessee lessor "
    "licensee licensor new operator original other parties party provider purchaser reseller same "
    "seller supplier tenant total vendor whole".split()
)


@dataclass(frozen=True)
class Named:
    question: str  # without the name, which its answer's passage seldom has
    ids: frozenset[str] | None = None  # None for all
    name: str = ""  # the words that chose them
    unknown: str | None = None  # a proper name that no document has


def named(question: str, scope: Scope, names: Mapping[str, str | None]) -> Program[Named]:
    """By the documents' names, or else by their text. `names` are by id."""
    if len(names) < 2:
        return Named(question)
    unknown = None
    if file := _FILE.search(question):
        if ids := _files(file["name"], names) or _called(file["name"], names):
            rest = " ".join(question.replace(file[0], "").split())
            return Named(rest if _words(rest) else question, ids, file["name"])
        if _ENDING.search(file["name"]) and not (yield from _holding(file["name"], scope)):
            unknown = file["name"]
    for way in (way for pattern in _WAYS for way in pattern.finditer(question)):
        name = re.sub(r"['’]s?$", "", way["name"]).rstrip(".")
        is_plain = _is_plain(name) or (name.islower() and way["kind"].lower().startswith(_SUBJECTS))
        is_proper = not (is_plain or name.islower())
        ids = _called(f"{name} {way['kind']}" if is_plain else name, names)
        is_title = not (is_plain or is_proper) and way["kind"].lower() in _TITLED
        name = f"{name} {way['kind']}" if is_title else name
        if (is_proper or is_title) and not ids:
            ids = yield from _holding(name, scope)
        if ids:
            rest = question[: way.start("out")] + "the " * (way.re is _WAYS[2])
            return Named(rest + question[way.end("out") :], ids, name)
        unknown = unknown or (name if is_proper or is_title else None)
    for name in _ANY_NAME.findall(question):
        own = re.sub(r"['’]s?$", "", name)
        if not _is_plain(own) and re.search(r"[^\W\d_]", own) and (ids := _called(own, names)):
            return Named(question, ids, own)
    return Named(question, unknown=unknown)


def _is_plain(name: str) -> bool:
    """In "the Customer pay invoices", only the word with a capital letter could be a name."""
    proper = " ".join(word for word in name.split() if not word.islower())
    return set(_words(proper or name)) <= _PLAIN


def _files(name: str, names: Mapping[str, str | None]) -> frozenset[str]:
    """Those with just this name, in any folder."""
    wanted = f"/{name}".casefold()
    return frozenset(id for id, own in names.items() if f"/{own}".casefold().endswith(wanted))


def _called(name: str, names: Mapping[str, str | None]) -> frozenset[str]:
    """File names run words together, so a long name may be anywhere, and a short one only whole."""
    words = _words(name)

    def has(own: list[str]) -> bool:
        glued = "".join(words)
        return set(words) <= set(own) or (
            len(glued) > 5 and glued.isalpha() and glued in "".join(own)
        )

    return frozenset(id for id, own in names.items() if words and has(_words(own or "")))


def _holding(name: str, scope: Scope) -> Program[frozenset[str]]:
    """Those that have the name at their start, or else anywhere. Its first words may do."""
    [hits], words = (yield from find(None, scope, [name], _HITS)).hits, _words(name)
    for count in range(len(words), min(len(words), 2) - 1, -1):
        wanted = f" {' '.join(words[:count])} "
        own = [hit for hit in hits if wanted in f" {' '.join(_words(hit.passage.text))} "]
        if own := [hit for hit in own if hit.passage.start < _OPENING] or own:
            return frozenset(hit.document for hit in own)
    return frozenset()


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
