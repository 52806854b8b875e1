"""The items of a list in running text."""

import re
from dataclasses import replace

from unabridged.review.values.mention import Mention
from unabridged.review.values.names import ASIDE, OPENING, has_company, names_in

_JOINED = re.compile(  # places whose names have an "and"
    r"(?:Antigua|Bosnia|Heard Island|Jammu|Newfoundland|Kitts|Pierre|Tom[eé]|Vincent|South Georgia|"
    r"Svalbard|Trinidad|Turks|Wallis)\s+and\s+(?:the\s+)?(?:Barbuda|Herzegovina|McDonald|Kashmir|"
    r"Labrador|Nevis|Miquelon|Pr[ií]ncipe|Grenadines|South Sandwich|Jan Mayen|Tobago|Caicos|Futuna)"
)
_AND = re.compile(r"\s(?:and|or)\s")
# Signs that an answer is only a part of its list.
_MORE_BEFORE = re.compile(r"(?:\w[,;]|\w[,;]?\s+(?:and|or|&)|\w\s+[A-Z]\w+)\s+\Z")
_MORE_AFTER = re.compile(
    r"\s+[A-Z]|(?:[,;]\s+(?:(?:and|or)\s+)?|\s+(?:and|or|&)\s+|(?<=[,;])\s+)"
    r"(?!(?:as|if|in|which|but|each|only|respectively)\b)(?:[\w-]+\s+){0,2}[\w-]+(?:[,;.]|\s+and\b|\Z)"
)
_LOOSE_END = re.compile(r"\A(?:and|or)\b|\b(?:and|or)\Z")
_LEADING = re.compile(r"^(?:and|or)\s")


def items(text: str, start: int, end: int) -> Mention:
    """Those that `text[start:end]` gives. If it is part of "between A and B", all of those."""
    opening = next(reversed(list(OPENING.finditer(text, 0, end))), None)
    stretch = text[start:end]
    names, doubt = names_in(text[opening.end() :]) if opening else ([], None)
    if names[1:] and any(word in stretch for name in names for word in name.split()[:1]):
        return Mention(start, end, names, doubt)
    if has_company([stretch]) and (own := names_in(text[start:]))[0]:
        return Mention(start, end, *own)
    found = _divided(ASIDE.sub("", stretch))
    is_cut = _MORE_BEFORE.search(text[:start][-80:]) or _MORE_AFTER.match(text, end)
    is_cut = is_cut or _LOOSE_END.search(stretch)
    doubt = "The list may have more than the answer holds." if is_cut else found[1]
    return Mention(start, end, found[0] or None, doubt)


def parties(text: str, start: int, end: int) -> Mention:
    """The items of an answer, which is often prose or a single name."""
    found = items(text, start, end)
    is_clear = isinstance(found.value, list) and found.value[1:] and has_company(found.value)
    return found if is_clear else replace(found, doubt="Two parties could not be made out.")


def _divided(text: str) -> tuple[list[str], str | None]:
    """Only the last item can be divided by an "and", and only if it does not start with one."""
    text = _JOINED.sub(lambda name: re.sub(r"\s+", "\0", name[0]), " ".join(text.split()))
    mark = r"[;•]" if re.search(r"[;•]", text.strip(";• ")) else r"[;•]|,(?!\d)"
    parts = [own for part in re.split(mark, text) if (own := part.strip(" ."))]
    doubt = None
    if parts and not (parts[1:] and _LEADING.match(parts[-1])):
        last = _AND.split(parts.pop())
        parts += last
        doubt = 'An "and" may be part of an item.' if last[2:] else None
    found = (_LEADING.sub("", part).replace("\0", " ") for part in parts)
    return list(dict.fromkeys(found)), doubt
