"""The items of a list in running text, such as the parties in a contract's first sentence."""

import re

from unabridged.review.values import Mention

_FORM = (
    r"(?i:inc(?:orporated)?|corp(?:oration)?|co|company|l\.?l\.?[cp]|l\.?p|ltda?|limited|p\.?l\.?c|"
    r"gmbh|kg|a\.?g|a\.?b|a/s|oy|[bn]\.?v|s\.?a(?:\.?s|\.?r\.?l)?|s\.?[pr]\.?[al]|n\.a|pt[ey]|k\.k)"
    r"(?![\w-])\.?"
)
_STOP = r"(?!(?:AND|And|An?\s+[A-Z]+\s+CORP|WHEREAS|RECITALS?|WITNESSETH|[Dd]ated|DATED)\b)"
_WORD = (
    rf"{_STOP}(?:[a-z]{{0,3}}[A-ZÀ-ÖØ-Þ]|\d+[A-Z]|\d+(?=,?\s+{_FORM})|\d{{5,}}(?=\s[A-Z])|"
    r"[a-z]+\.com)[\w&'’./+!-]*"
)
_SPACE = r"(?:[^\S\n]*\n[^\S\n]*|[^\S\n]+)"  # a blank line ends a name
_LINK = r"(?:(?:&|of(?: the)?|for|de|du|van|von|-|\([A-Z]\w+\)|\d+)\s+)?"
_NAME = re.compile(
    rf"(?:(?:(?<=[\s,]){_FORM}|{_WORD})(?:\s*,\s*(?={_FORM})|{_SPACE}(?<!\.\s){_LINK}|{_SPACE})){{0,12}}"
    rf"(?:(?<=[\s,]){_FORM}|{_WORD})"
)
_HAS_FORM = re.compile(rf"[\s,]{_FORM}(?:[\s,]+{_FORM})*")
_OPENING = re.compile(r"\b(?:between|among(?:st)?)\b[\s:,]*", re.IGNORECASE)
_CLOSING = re.compile(r"\b(?:WHEREAS|Whereas|RECITALS?|Recitals|WITNESSETH|BACKGROUND)\b")
_ASIDE = re.compile(r"\((?![A-Z][a-z]+\)\s+[A-Z])[^()]*\)")
_BORDER = re.compile(
    r"(?:^|(?P<mark>[,;)]|\n\s*\n)[\s,;.]*|\b(?=and\b))(?:(?P<and>and)\b[\s:,]*)?"
    r"(?:\(\)\s*|\d\.\s+)?(?P<the>(?-i:the)\s+)?(?=\w)(?!and\b)",
    re.IGNORECASE,
)
_DESCRIBED = re.compile(r"\s*(?:\(|,?\s*an?\s)")
_COMMA = re.compile(r"\s*(?:[;•]|,(?!\d)|\s(?=(?:and|or)\s))\s*(?:(?:and|or)\s+)?")


def items(text: str, start: int, end: int) -> Mention:
    """Those that `text[start:end]` gives. If it is part of "between A and B", all of those."""
    opening = next(reversed(list(_OPENING.finditer(text, 0, end))), None)
    if opening and (names := _names(text[opening.end() :])):
        doubt = None if names[1:] else "Only one name could be made out."
        return Mention(start, end, names, doubt)
    stretch = text[start:end]
    if _HAS_FORM.search(stretch) and (names := _names(text[start:])):
        return Mention(start, end, names)
    parts = (" ".join(part.split()).strip(" .") for part in _COMMA.split(_ASIDE.sub("", stretch)))
    return Mention(start, end, list(dict.fromkeys(filter(None, parts))) or None)


def _names(text: str) -> list[str]:
    """Each name opens a stretch that goes on to describe it: its kind, address and short name."""
    text = _CLOSING.split(text, maxsplit=1)[0]
    while (shorter := _ASIDE.sub("\0", text)) != text:
        text = shorter
    text = text.replace("\0", "()")
    names: dict[str, str] = {}
    end = 0
    for border in _BORDER.finditer(text):
        if border.end() < end or not (match := _NAME.match(text, border.end())):
            continue
        form = _HAS_FORM.search(match[0])
        name = match[0][: form.end()] if form and not _goes_on(match[0], form.end()) else match[0]
        is_next = not text[end : border.start()].strip(" \n,.")
        is_described = bool(_DESCRIBED.match(text, border.end() + len(name)))
        if border["the"] and not (form or is_described):  # "and the Parties agree"
            is_party = False
        elif not names:
            is_party = is_next or bool(border["and"])
        elif border["and"]:
            is_party = bool(border["mark"] or form or is_next or is_described) and name != "Wales"
        elif border["mark"] == ",":
            is_party = bool(form) and (is_next or is_described)
        else:
            is_party = bool(border["mark"] and (form or is_described))
        if is_party:
            end = border.end() + len(name)
            name = " ".join(name.split())
            is_cut_short = form or "." in name[:-1].rpartition(" ")[2]
            names.setdefault(
                re.sub(r"\W", "", name.casefold()), name if is_cut_short else name.rstrip(".")
            )
    return list(names.values())


def _goes_on(name: str, end: int) -> bool:
    """As "Example Company Holdings" does, where "Example Ltd of Example Street" does not."""
    is_a_word = name[:end].lower().endswith(("company", "corporation"))
    return is_a_word and bool(re.match(r"\s+(?:[A-Z&]|of America)", name[end:]))
