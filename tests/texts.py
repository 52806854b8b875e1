"""Texts for tests."""

import itertools
import random
import re
import unicodedata

from hypothesis import strategies as st

_WORDS = [
    "the",
    "supplier",
    "buyer",
    "shall",
    "deliver",
    "pay",
    "goods",
    "fee",
    "invoice",
    "within",
    "days",
    "of",
    "each",
    "order",
    "notice",
    "agreement",
    "signed",
    "by",
    "Acme",
    "law",
    "contract",
    "film",
    "music",
    "long",
    "dull",
    "good",
    "window",
    "document",
]

_AWKWARD = [
    *_WORDS[:8],
    *[" "] * 6,
    *["  ", "\r\n", "\n", "\t", "\f", "\u00a0", "\u200b", "\ufeff", "\u00ad"],
    *["é", "e\u0301", "\u0301", "ﬁnal", "？……", "😀", "👩‍👩‍👧", "$5."],
    *["供应商", "买方应在四十五天内付款。", "こんにちは", "<cls>", "[SEP]", "</s>"],
]

# Long enough for several pieces and windows; one in a few has a run that forces a cut.
awkward_texts = st.builds(
    lambda parts, repeats, run: "fee " + "".join(parts) * repeats + run + " end",
    st.lists(st.sampled_from(_AWKWARD), min_size=5, max_size=60),
    st.integers(1, 8),
    st.sampled_from(["", "", "", "供应商交货" * 830]),
)


def prose(num_words, seed=0):
    rng = random.Random(seed)
    endings = [" "] * 8 + [". ", ".\r\n", " café ", " 😀 "]
    return "".join(rng.choice(_WORDS) + rng.choice(endings) for _ in range(num_words)).strip()


def cut_at(data, cuts):
    borders = sorted({0, len(data), *(cut % len(data) for cut in cuts)})
    return [data[start:end] for start, end in itertools.pairwise(borders)]


def folded(text):
    """The rule of docs/models.md, a gap at a time, for the characters that tests use."""

    def named(char, *words):
        return any(word in unicodedata.name(char, "") for word in words)

    def is_gap(number):
        char, before = text[number], text[number - 1 : number] or "a"
        if char in "\u200c\u200d" and named(before, "ARABIC L", "DEVANAGARI", "WOMAN", "FACE"):
            return False
        return char.isspace() or unicodedata.category(char) in ("Cc", "Cf")

    def has_space(before, gap, after):
        hyphen, pair = re.match(r"\S*\u00ad", gap), before + after
        if "\u00ad" in gap and re.fullmatch("[0-9]{2}", pair):
            return True
        if not re.search(r"\s", gap) or (hyphen and len(f"a{gap}a".splitlines()) > 1):
            return False
        unspaced = [named(char, "CJK", "HIRAGANA", "KATAKANA") for char in pair]
        signs = [unicodedata.category(char)[0] in "NP" or char in "$<>" for char in pair]
        return not (set(pair) & set("。，？") or all(unspaced) or (any(unspaced) and any(signs)))

    runs = itertools.groupby(range(len(text)), is_gap)
    parts = [(gap, "".join(text[n] for n in run)) for gap, run in runs]
    return "".join(
        " " * (0 < n < len(parts) - 1 and has_space(parts[n - 1][1][-1], part, parts[n + 1][1][0]))
        if gap
        else part
        for n, (gap, part) in enumerate(parts)
    )


def laid_out(text, seed):
    """The same words in another layout, with invisible characters among them."""
    rng = random.Random(seed)
    spaces = [" ", "\u00a0", "\t", "\n", "\r\n      ", "\f", "\u2003 ", " \u200b", "\u200e\n\n"]
    marks = ["\u00ad", "\u00ad\n  ", "\u00ad \r\n", "\u200b", "\ufeff", "\u2060", "\u202a"]
    text = re.sub(" ", lambda _: rng.choice(spaces), folded(text))
    text = re.sub("[a-z](?=[a-z])", lambda x: x[0] + rng.choice(marks + [""] * 30), text)
    text = re.sub("[一-龥](?=[一-龥。])", lambda x: x[0] + rng.choice(spaces + [""] * 60), text)
    return rng.choice(["", "\ufeff", *spaces]) + text + rng.choice(["", *spaces])
