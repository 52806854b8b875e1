"""One glyph for several letters, such as fi, whose font does not say which they are."""

import re

from unabridged.files.caveats import Caveat, notice, unread
from unabridged.files.content import listing

_LOST = "[\x01-\x08\x0e-\x1f\ue000-\uefff\uf100-\uf8e4\ufffd]"
_LETTER = r"[^\W\d_]"
_BROKEN = re.compile(rf"(?<!{_LETTER}){_LETTER}*+(?:{_LOST}{_LETTER}*+)++")
_LIGATURES = ("fi", "fl", "ff", "ffi", "ffl", "ti", "tt", "ft", "tti", "Th")
_MAX_WORD = 40
# English words and stems. One that starts a word has < before it, and one that ends a word >.
_STEMS = """
    <fiber <fibre <fiction <fictit <fidel fiduc field <fierce <fifteen <fifth <fift figur <fight
    <file filed filing <fill <film <filt <final <financ <find <fine <finger <finish finit <fire
    <firm <first <fiscal <fish <fit> <fits> <fitt <fitness <five <fix prefix suffix benefi profi
    confid confin confirm confisc defin defici ificat ific> ifical ificant ificial ificer ifice
    ified ifies ifier ifiab isfie unfit outfit retrofit refin refill fulfil unfin infin <fide>
    <flag <flam <flash <flat <flaw <flee <flex <flight <float <flood <floor <flour <flow <fluct
    <fluid <fly <flyer <flew <flip <flush conflict reflect influ inflat inflam inflict deflat inflex
    outflow inflow overflow workflow cashflow briefly chiefly leaflet superflu <rifle
    <off> <offs offer offen offset offline <effect ineffect effort affect afford affair differ
    suffer staff tariff plaintiff sheriff bailiff buffer coffee cutoff payoff layoff stuff stiff
    cliff diffus scaffold giraffe offshore offspring takeoff
    offic effic suffic diffic traffic affil affirm affid affix affin staffing coffin
    afflict affluen effluen baffl shuffl raffl
    ation ition ction ntion ption otion ution rtion stion etion ative itive ctive ntive tial ating
    cting nting sting rting iting uting eting <time <title entit ities rties nties uties notice
    notif articl partic practic until contin identi activ multi estim investi terminati quanti
    matter letter written better attach attend attorn attempt attribut settl little committe
    permitted submitted omitted admitted setting getting permitting
    after <left> draft theft software often shift <gift aircraft
    <The> <This> <That> <There <These> <Those> <They> <Their <Then> <Thus> <Third <Three <Through
"""


def restore_ligatures(text: str) -> tuple[str, list[Caveat]]:
    """The rest of the document decides, or else English. If neither does, there is a warning."""
    found = dict.fromkeys(_BROKEN.findall(text)) if re.search(_LOST, text) else {}
    # One letter beside a symbol is more often a formula, and a symbol before a capital a bullet.
    broken = [word for word in found if _count_letters(word) > 1]
    if not broken:
        return text, []
    known = set(re.findall(f"{_LETTER}+", _BROKEN.sub(" ", text).lower()))
    whole = {word: own for word in broken if (own := _restored(word, known))}
    codes = set(re.findall(_LOST, "".join(whole)))
    short = [word for word in found if _count_letters(word) == 1 and codes & set(word)]
    whole |= {word: own for word in short if (own := _restored(word, known))}
    lost = {word: re.sub(_LOST, "\ufffd", word) for word in broken if word not in whole}
    guessed = "Letters that the PDF's fonts do not name were restored from their words"
    missed = "Some words lack letters that the PDF's fonts do not name"
    caveats = [notice(f"{guessed}: {listing(list(whole.values()))}.")] * bool(whole)
    caveats += [unread(f"{missed}: {listing(list(lost.values()))}.")] * bool(lost)
    spelt = whole | lost
    return _BROKEN.sub(lambda word: spelt.get(word[0], word[0]), text), caveats


def _count_letters(word: str) -> int:
    """The Latin ones, in a word that may have lost a ligature or two."""
    if re.match(f"{_LOST}[A-Z]", word) or len(word) > _MAX_WORD or re.findall(_LOST, word)[2:]:
        return 0
    return len(re.findall("[A-Za-z]", word))


def _restored(word: str, known: set[str]) -> str | None:
    first, *rest = re.split(_LOST, word)
    versions = [(first, list[range]())]  # each with the places of its ligatures
    for part in rest:
        versions = [
            (head + each + part, [*places, range(len(head), len(head + each))])
            for head, places in versions
            for each in _LIGATURES
        ]
    found = [version for version, _ in versions if version.lower() in known]
    found = found or [x for x, places in versions if all(_is_english(x, at) for at in places)]
    return found[0] if len(found) == 1 else None


def _is_english(word: str, ligature: range) -> bool:
    """Whether a stem takes in the ligature."""
    marked = f"<{word.lower()}>"
    return any(
        stem in marked[max(ligature.stop + 1 - len(stem), 0) : ligature.start + 1 + len(stem)]
        for stem in _STEMS.lower().split()
    )
