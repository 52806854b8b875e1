"""The names of the parties in a phrase such as "between A and B"."""

import re
from collections.abc import Iterable, Iterator

from unabridged.review.values.mention import Mention
from unabridged_model.text.sentences import sentence_ends

_FRONT, _REACH = 5000, 1500  # characters in which "between" is looked for, and then the parties

_FORM = (
    r"(?i:inc(?:orporated)?|corp(?:oration)?|co|company|l\.?l\.?[cp]|l\.?p|ltda?|limited|p\.?l\.?c|"
    r"s\.?à\.? ?r\.?l|s\. de r\.l|sp\. z o\.o|sdn|bhd|pvt|kgaa|ohg|(?-i:SE|UG)|"
    r"gmbh|kg|a\.?g|a\.?b|a/s|oy|[bn]\.?v|s\.?a(?:\.?s|\.?r\.?l)?|s\.?[pr]\.?[al]|n\.a|pt[ey]|k\.k)"
    r"(?![\w-])\.?"
)
_STOP = r"(?!(?:AND|And|An?\s+[A-Z]+\s+CORP|WHEREAS|RECITALS?|WITNESSETH|[Dd]ated|DATED|By)\b)"
_WORD = (
    rf"{_STOP}(?:[a-z]{{0,3}}[A-ZÀ-ÖØ-Þ]|\d+[A-Z]|\d+(?=,?\s+{_FORM})|\d{{5,}}(?=\s[A-Z])|"
    r"[a-z]+\.com)[\w&'’./+!-]*"
)
_SPACE = r"(?:[^\S\n]*\n[^\S\n]*|[^\S\n]+)"  # a blank line ends a name
_LINK = r"(?:(?:&|of(?: the)?|for|de|du|van|von|-|\([A-Z]\w+\)|\d+)\s+)?"
_NAME = re.compile(
    rf"(?:(?:(?<=[\s,]){_FORM}|{_WORD})(?:\s*,\s*(?={_FORM})|{_SPACE}(?<!\.\s){_LINK}"
    rf"|{_SPACE})){{0,12}}"
    rf"(?:(?<=[\s,]){_FORM}|{_WORD})"
)
# A name without a capital is known by what follows it: e-tarn, Inc. or tarn, a Utah corporation
_PLAIN_NAME = re.compile(
    r"(?!(?:the|an?|its|each|any|you|such|all|with|for|of)\s)[a-z][\w.-]*(?:\s[a-z][\w.-]*)?"
    r"(?:,\s+(?:Inc|LLC|Ltd)\b\.?|(?=,\s+an?\s+(?:[A-Z]\w+\s+){1,2}(?:corporation|company)\b))"
)
_FORM_PART = r"\((?:publ|haftungsbeschränkt)\)|(?i:de\s+C\.?V\b\.?|(?<=limited\s)partnership\b)"
_HAS_FORM = re.compile(rf"[\s,]{_FORM}(?:(?:[\s,]+|\s*&\s*(?=(?i:co)\b))(?:{_FORM}|{_FORM_PART}))*")
# More of a name, between a legal form and the short name: Example S.A. & Cie ("Example")
_TAIL = re.compile(
    r"(?:[A-Z]\.)*(?: (?:&|u\.|de|and(?= Sons)|of(?= America)|\([A-Z]+\)|"
    r"(?!AND|(?i:this|the)\b)[A-Z][a-zA-Z.]*+)){1,4}(?= ?\(\))"
)
_IN_FULL = re.compile(r"(?i)\b(?:gmbh|ll[cp]|plc|ag|kg|limited|company|corporation)\.$")
OPENING = re.compile(r"\b(?:between|among(?:st)?)\b[\s:,]*", re.IGNORECASE)
_CLOSING = re.compile(r"\b(?:WHEREAS|Whereas|RECITALS?|Recitals|WITNESSETH|BACKGROUND)\b")
ASIDE = re.compile(r"\((?![A-Z][a-z]+\)\s+[A-Z]|[A-Z]+\) (?:Ltd|Limited)|publ\)|haftungs)[^()]*\)")
_LINE_START = re.compile(r"(?:\A|\n)[^\S\n]*(?=[A-Z])")
_MADE = re.compile(
    r"(?i)\b(?:made|entered|dated|this (?:\w+ ){0,3}(?:agreement|contract) is)\b"
    r"(?:(?!\. (?-i:[A-Z]))[\s\S])*\Z"
)
# A title or a role, which a cover page or a sentence puts where a name might be.
_NO_NAME = re.compile(
    r"(?i)(?:.* )?(?:agreement|contract|amendment|addendum|exchange commission)"
    r"|(?:the )?(?:part(?:y|ies)"
    r"(?: [a-z])?|you|seller|buyer|customer|company|distributor|reseller|supplier|licens(?:or|ee))"
    r"|(?:exhibit|schedule|article|section|table of) .*"
    r"|.*\b(?:shall|that|this|is|has|including)\b.*"
)
_BORDER = re.compile(
    r"(?:^|(?P<mark>[,;)]|\n\s*\n)[\s,;.]*|\b(?=and\b))(?:(?P<and>and)\b[\s:,-]*)?"
    r"(?:\(\)\s*|\d\.\s+)?(?P<the>(?-i:the)\s+)?(?=\w)(?!and\b)",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"\s*and\b", re.IGNORECASE)
_DESCRIBED = re.compile(r"\s*(?:\(|,?\s*an?\s)")
_JOINT = re.compile(r"(?i:\b(?:together|collectively|jointly|each)\b)|[a-z]s[\"”’']\)")
_OF_SEVERAL = "(())"  # stands for an aside such as (the "Sellers"), and "()" for any other
_INNER_AND = re.compile(r"(?:,\s+[A-Z]\w+)*\s+(?i:and)\s+")
_DESCRIPTION = re.compile(r"(?:\s*|,?\s*an?\s[^(]*?)(\(\(\)\)|\(\)|,\s+and\b)")


def introductions(text: str) -> Iterator[Mention]:
    """Each "between A and B" near the start, however many sentences its two names take."""
    for opening in OPENING.finditer(text, 0, _FRONT):
        rest = _CLOSING.split(text[opening.end() : opening.end() + _REACH], maxsplit=1)[0]
        ends = [*sentence_ends(rest), *(x.start() for x in re.finditer(r"\n\s*\n", rest))]
        for end in sorted({*ends, len(rest)}):
            goes_on = _GOES_ON.match(rest, end) or rest[:end].rstrip().lower().endswith(
                (";", " and")
            )
            if (end == len(rest) or not goes_on) and (found := names_in(rest[:end]))[0][1:]:
                if _introduces(text, opening, rest[:end], found[0]):
                    yield Mention(opening.start(), opening.end() + len(rest[:end].rstrip()), *found)
                break


def unintroduced(text: str) -> Iterator[Mention]:
    """Two companies that open a sentence, as in `A Ltd ("A") and B Inc. ("B") agree`."""
    for start in _LINE_START.finditer(text, 0, _FRONT):
        rest = _CLOSING.split(text[start.end() : start.end() + _REACH], maxsplit=1)[0]
        rest = rest[: next(iter(sentence_ends(rest)), None)].rstrip()
        if (first := _NAME.match(rest)) and has_company([first[0]]) and "(" in rest:
            names, doubt = names_in(rest)
            if len(names) == 2 and all(has_company([name]) for name in names):
                yield Mention(start.end(), start.end() + len(rest), names, doubt)


def _introduces(text: str, opening: re.Match[str], rest: str, names: list[str]) -> bool:
    """Not if it runs on into the next such phrase, or is like "trade between France and Spain"."""
    if (following := OPENING.search(rest)) and not names_in(rest[: following.start()])[0][1:]:
        return False
    return (
        has_company(names)
        or "(" in rest
        or bool(_MADE.search(text, max(opening.start() - 200, 0), opening.start()))
    )


def has_company(names: Iterable[str]) -> bool:
    return any(map(_HAS_FORM.search, names))


def names_in(text: str) -> tuple[list[str], str | None]:
    """The parties of a list, and a doubt if an "and" may or may not be part of a name."""
    text = _CLOSING.split(text, maxsplit=1)[0]
    while (shorter := ASIDE.sub(lambda x: "\1" if _JOINT.search(x[0]) else "\0", text)) != text:
        text = shorter
    text = text.replace("\0", "()").replace("\1", _OF_SEVERAL)
    spans, doubt = list(_parties(text)), None
    for number in reversed(range(1, len(spans))):
        (start, end), (following, last) = spans[number - 1 : number + 1]
        is_bare = _INNER_AND.fullmatch(text, end, following) and not has_company([text[start:end]])
        others = text[spans[0][0] : end], text[last : spans[-1][0]]
        # The list's own "and" is another one, as in "Gas and Light Limited (...) and ...".
        if is_bare and any(re.search(r"(?i)\band\b", each) for each in others):
            described = _DESCRIPTION.match(text, last)
            if not described or "," in text[end:following]:
                doubt = 'An "and" may be part of a name.'
            elif described[1] != _OF_SEVERAL:
                spans[number - 1 : number + 1] = [(start, last)]
    names: dict[str, str] = {}
    for start, end in spans:
        name = " ".join(text[start:end].split())
        is_cut_short = has_company([name]) or "." in name[:-1].rpartition(" ")[2]
        if not is_cut_short or (end == len(text.rstrip()) and _IN_FULL.search(name)):
            name = name.rstrip(".")
        if not _NO_NAME.fullmatch(name):
            names.setdefault(re.sub(r"\W", "", name.casefold()), name)
    return list(names.values()), doubt


def _parties(text: str) -> Iterator[tuple[int, int]]:
    """Each name opens a stretch that goes on to describe it: its kind, address and short name."""
    end = 0
    for border in _BORDER.finditer(text):
        match = _NAME.match(text, border.end())
        if not match and (border["and"] or not border.start()):
            match = _PLAIN_NAME.match(text, border.end())
        if border.end() < end or not match:
            continue
        form = _HAS_FORM.search(match[0])
        name = match[0][: form.end()] if form and not _goes_on(match[0], form.end()) else match[0]
        if form and (whole := _HAS_FORM.match(text, border.end() + form.start())):
            whole = _TAIL.match(text, whole.end()) or whole
            name = max(name, text[border.end() : whole.end()], key=len)
        is_next = not text[end : border.start()].strip(" \n,.")
        is_described = bool(_DESCRIBED.match(text, border.end() + len(name)))
        if border["the"] and not (form or is_described):  # "and the Parties agree"
            is_party = False
        elif not end:
            is_party = is_next or bool(border["and"])
        elif border["and"]:
            is_party = bool(border["mark"] or form or is_next or is_described) and name != "Wales"
        elif border["mark"] == ",":
            is_party = bool(form) and (is_next or is_described)
        else:
            is_party = bool(border["mark"] and (form or is_described))
        if is_party:
            yield border.end(), (end := border.end() + len(name))


def _goes_on(name: str, end: int) -> bool:
    """As "Example Company Holdings" does, where "Example Ltd of Example Street" does not."""
    is_a_word = name[:end].lower().endswith(("company", "corporation"))
    return is_a_word and bool(re.match(r"\s+(?:[A-Z&]|of America)", name[end:]))
