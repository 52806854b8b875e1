"""Texts for tests."""

import itertools
import random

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
    *["  ", "\r\n", "\n", "\t", "\f", "\u00a0", "\u200b", "\ufeff"],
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
