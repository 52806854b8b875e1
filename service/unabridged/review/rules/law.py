"""The place whose law a clause chooses."""

import re

from unabridged.review.rules.cues import cue
from unabridged.review.rules.reading import Reading

_FEDERATIONS = "United States", "Canada", "Australia", "United Kingdom", "China"
_PLACES = (
    "Alabama, Alaska, Arizona, Arkansas, California, Colorado, Connecticut, Delaware, District of "
    "Columbia, Florida, Georgia, Hawaii, Idaho, Illinois, Indiana, Iowa, Kansas, Kentucky, "
    "Louisiana, Maine, Maryland, Massachusetts, Michigan, Minnesota, Mississippi, Missouri, "
    "Montana, Nebraska, Nevada, New Hampshire, New Jersey, New Mexico, New York, North Carolina, "
    "North Dakota, Ohio, Oklahoma, Oregon, Pennsylvania, Puerto Rico, Rhode Island, South "
    "Carolina, South Dakota, Tennessee, Texas, Utah, Vermont, Virginia, Washington, West Virginia, "
    "Wisconsin, Wyoming, Alberta, British Columbia, Manitoba, New Brunswick, Nova Scotia, Ontario, "
    "Quebec, Saskatchewan, New South Wales, Queensland, South Australia, Tasmania, Victoria, "
    "Western Australia, England and Wales, England, Northern Ireland, Scotland, Argentina, "
    "Austria, Belgium, Bermuda, Brazil, British Virgin Islands, Cayman Islands, Chile, Colombia, "
    "Cyprus, Denmark, Finland, France, Germany, Greece, Hong Kong, India, Indonesia, Ireland, "
    "Israel, Italy, Japan, Kazakhstan, Kenya, Korea, Luxembourg, Malaysia, Mexico, Netherlands, "
    "New Zealand, Nigeria, Norway, Philippines, Poland, Portugal, Russia, Saudi Arabia, Singapore, "
    "South Africa, Spain, Sweden, Switzerland, Taiwan, Thailand, Turkey, United Arab Emirates"
)
_OTHER_NAMES = (
    "English: England, Scots: Scotland, Scottish: Scotland, Irish: Ireland, German: Germany, "
    "French: France, Swiss: Switzerland, Dutch: Netherlands, Belgian: Belgium, Italian: Italy, "
    "Spanish: Spain, Swedish: Sweden, Danish: Denmark, Norwegian: Norway, Finnish: Finland, "
    "Austrian: Austria, Israeli: Israel, Indian: India, Japanese: Japan, Korean: Korea, "
    "Chinese: China, PRC: China, Québec: Quebec, England & Wales: England and Wales, "
    "Republic of China: Taiwan, People's Republic of China: China, Peoples Republic of China: China"
)
_NAMES = {name.lower(): name for name in (*_PLACES.split(", "), *_FEDERATIONS)} | {
    name.lower(): place for name, place in (each.split(": ") for each in _OTHER_NAMES.split(", "))
}
_PLACE = "|".join(sorted(_NAMES, key=len, reverse=True))
_KIND = (
    r"(?:the )?(?:(?:\w+ )?(?:state|commonwealth|province|republic|kingdom|duchy) of (?:the )?)?"
)
_LAW_OF = (
    r"\b(?:laws?|legislation)\b(?: \([^)]*\)|,[^,]{0,80},)?(?: (?!court)[\w,]+){0,6}? (?:of|in) "
)
_KNOWN = (
    rf"(?:{_LAW_OF}|(?<=\band )(?:of )?(?=the (?:state"
    rf"|commonwealth) of))(?:the )??{_KIND}?({_PLACE})\b"
    rf"|\b({_PLACE})(?: (?:state|substantive|internal))? laws?\b"
)
_UNKNOWN = re.compile(rf"(?i:\blaws? of {_KIND})((?:[A-Z][a-zà-ÿ]+\b ?){{1,3}})")
_EXCLUDED = (
    rf"\b(?:excluding|other than|and not(?: by)?) (?:(?:{_PLACE}) laws?\b"
    rf"|the laws? of {_KIND}(?:{_PLACE})\b)"
)
_THEREOF = r"\blaws (?:thereof|of (?:that|such|said) state)"
_OF_A_PARTY = r"\b(?:organi[sz]ed|incorporated|existing|formed) (?:\w+ ){0,3}under the laws?"
_NO_PLACE = r"state|country|jurisdiction|territory|party|agreement|province|commonwealth|conflict"


def place_of_law(clause: str) -> Reading:
    """A federation gives way to its member, as in "Ontario and the laws of Canada"."""
    clause = cue(_OF_A_PARTY).sub("", clause.replace("’", "'"))
    clause = cue(r"\bWashington,? D\.? ?C\b").sub("District of Columbia", clause)
    clause = cue(_EXCLUDED).sub("", clause)
    named = (_NAMES.get((x[1] or x[2]).lower()) for x in cue(_KNOWN).finditer(clause))
    if cue(_THEREOF).search(clause):
        named = (
            _NAMES.get(x[1].lower()) for x in cue(rf"\bstate of ({_PLACE})\b").finditer(clause)
        )
    places = list(dict.fromkeys(filter(None, named)))
    places = [place for place in places if place not in _FEDERATIONS] or places
    if places[1:]:
        return Reading(None, note=f"It names several laws: {'; '.join(places)}.")
    if places:
        return Reading(places[0], "federation" if places == ["United States"] else "known")
    if (other := _UNKNOWN.search(clause)) and not cue(_NO_PLACE).search(other[1]):
        return Reading(other[1].strip(), "unknown")
    return Reading(None, note="The quote names no place.")
