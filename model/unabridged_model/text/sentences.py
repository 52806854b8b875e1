"""Where sentences end. That depends on no text further than `REACH` from the stop."""

import re

REACH = 64  # code points

_MARK = (  # of a footnote
    r"(?:\[(?:\d{1,3}(?:[,–-] ?\d{1,3}){0,3}|[a-z])\](?:, ?(?=\[))?){1,4}"
    r"|[¹²³⁰⁴-⁹*†‡](?:[,˒]?[¹²³⁰⁴-⁹*†‡]){0,3}|⁽[¹²³⁰⁴-⁹]{1,2}⁾|\^[a-z]"
    r"|(?<=[a-z]{3}\.)\(\d\d?\)"
)
_END = re.compile(
    r"(?<![.!?…؟।])(?P<stop>[.!?…؟।]++)[\"'”’»)\]]*+"
    rf"(?:(?:{_MARK}|(?<=[a-z]{{3}}\.)\d\d?(?=\s{{1,4}}[A-Z]))?(?=\s+(?P<next>\S))"
    r"|(?:(?<=[a-z)]{2}[.!?])|(?<=[A-Z\d]{2}\.)|(?<=\d%\.)|(?<=[a-z]\.[\"”]))"
    r"(?P<tight>)(?=(?!Com|Net|Org)(?:[A-Z][a-z]{1,20},?|A)\s\w))"
    r"|(?<![。！？])[。！？]++[”’」』）]*+(?=\s*[^\s。！？”’」』）])"
)
_MARKED = re.compile(rf"(?<=[.!?\"”)])(?:{_MARK}|(?<=[a-z]{{3}}\.)\d\d?)\Z")
_WORD = re.compile(r"[^\W\d_]*\Z")
_ADDRESS = re.compile(r"[./@_]\w*\Z")
_ITEM = re.compile(r"(?:[a-z]|[ivx]{2,4})[.)]\s+[A-Z“\"]")  # "b. The buyer" starts a sentence
_LABEL = re.compile(r"(?:(?:^|[\n\r\f])\s*(?:\d+(?:\.\d+)*|[A-Za-z])|[.:;]\s+[A-Za-z])\Z")
_NAMED_PART = re.compile(
    r"(?i:annex|appendix|attachment|class|exhibit|part|party|schedule|series)\s+[A-Z]\Z"
)
_CLAUSE = re.compile(r"(?:\d{1,3}(?:\.\d{1,3})+\.?|\d{1,3}\.)\s+[A-Z“\"(]")
_OPENER = re.compile(
    r"(?:\(\w{1,4}\)\s+)?[“\"]?(?:A|An|After|All|Any|As|At|Before|Both|But|By|During|Each|Either|"
    r"Every|Except|For|He|However|If|In|It|Its|Neither|No|Nothing|Notwithstanding|On|Our|She|"
    r"Subject|Such|That|The|Their|There|These|They|This|Those|To|Under|Unless|Upon|We|When|Where|"
    r"While|With|Within|Without|You)[\s,]"
)
_SUBJECT = re.compile(r"(?:[A-Z][a-z]+\s+){1,2}(?:shall|will|must|may|agrees|hereby|is|are)\s")
_NO_VOWEL = re.compile(r"\b[B-DF-HJ-NP-TV-XZb-df-hj-np-tv-xz][b-df-hj-np-tv-xz]{1,4}\Z")  # Mfg.
_CLIPPED = re.compile(r"[A-Z][a-z]{1,3}\.\s+(?:[A-Z&§]|\d)")
_AFTER_CLIPPED = re.compile(r"\b[A-Z][a-z]{1,3}\.\s+[A-Z][a-z]{1,3}\Z")


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_NEVER_LAST = _words("approx ca cf dr messrs mme mr mrs ms prof pte pty pvt sdn v viz vs")
_BEFORE_FIGURES = _words(
    "app apr art arts aug ch chap cl dec eq ex exh ext feb fig figs jan jul jun mar max min no nos "
    "nov oct para paras pp pt ref reg regs sch sched sec secs sect sep sept subsec tel vol"
)
_FORMS = _words("bhd co corp inc ltd")
_DOTTED_FORM = re.compile(r"\b(?:S\.A|S\.p\.A|[NB]\.V|L\.L\.[CP]|L\.P)\Z")
_SELDOM_LAST = _words(
    "al ann assn assoc ave bros bus cal capt cir civ col dept del div esq excl fed fla gen gov hon "
    "incl ins intl natl oblig para proc ref rev sen stat ste subcl subpara supp tex univ"
)


def sentence_ends(text: str) -> list[int]:
    """The end of each sentence that another follows."""
    return [match.end() for match in _END.finditer(text) if _is_end(text, match)]


def whole_sentences(text: str, start: int, end: int) -> tuple[int, int]:
    """A span, widened to the sentences that it touches."""
    borders = [0, *sentence_ends(text), *(x.start() for x in re.finditer(r"\n\s*\n", text))]
    first = max(border for border in borders if border <= start)
    last = min((border for border in borders if border >= end), default=len(text))
    return last - len(text[first:last].lstrip()), max(without_mark(text, last), end)


def without_mark(text: str, end: int) -> int:
    """A sentence's end, before any footnote mark that it has."""
    mark = _MARKED.search(text, max(end - 20, 0), end)
    return mark.start() if mark else end


def _is_end(text: str, match: re.Match[str]) -> bool:
    if not match["stop"]:
        return True
    at = match.start("next") if match["next"] else match.end()
    behind, ahead = text[max(match.start() - 24, 0) : match.start()], text[at : at + 48]
    if ahead[0].islower() and not _ITEM.match(ahead):
        return False
    if match["tight"] is not None and _ADDRESS.search(behind):
        return False
    return match[0] != "." or _is_full_stop(behind, ahead)


def _is_full_stop(behind: str, ahead: str) -> bool:
    """After an abbreviation, it takes words that look like the start of a sentence."""
    word = next(_WORD.finditer(behind))[0]
    plain, opens = word.lower(), bool(_OPENER.match(ahead))
    if _LABEL.search(behind) or behind.endswith(("e.g", "i.e")):
        return False
    if _NAMED_PART.search(behind):
        return bool(ahead[0].isalpha() or opens or _CLAUSE.match(ahead))
    if plain in _NEVER_LAST or (plain == "cent" and ahead[0] == "("):
        return False
    if plain in _BEFORE_FIGURES and not ahead[1:2].islower():  # No. 5, Art. IV
        return opens
    if (plain in _FORMS or _DOTTED_FORM.search(behind)) and _SUBJECT.match(ahead):
        return True
    is_short = word.istitle() and len(word) <= 4
    if (
        (len(word) == 1 and not behind[-2:-1].isdigit() and behind[-2:-1] not in ("'", "’"))
        or plain in _FORMS | _SELDOM_LAST
        or _NO_VOWEL.search(behind)
        or (
            is_short and (ahead[0] == "§" or _CLIPPED.match(ahead) or _AFTER_CLIPPED.search(behind))
        )
        or (is_short and re.match(r"\d+(?:[.,]\d+)*[,;]?\s+[a-z]", ahead))
    ):
        return bool(opens or (len(word) > 1 and _CLAUSE.match(ahead)))
    return True
