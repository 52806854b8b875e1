"""A window's words, and what a token classifier says of each. A word goes by its first token."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from unabridged_model.bundle.scores import sigmoid
from unabridged_model.reading.task import Step
from unabridged_model.text.characters import Characters
from unabridged_model.text.windows import Window

OUTSIDE = "O"

_PREFIXED = re.compile(r"([BIMELSU])[-_](.+)", re.DOTALL)


def split_label(name: str) -> tuple[str, str]:
    """A model's label as its prefix, of any scheme, and its name. No prefix means "inside"."""
    match = _PREFIXED.fullmatch(name)
    return (match[1], match[2]) if match else ("I", name)


@cache
def span_labels(names: tuple[str, ...]) -> dict[str, list[int]]:
    """The labels that spans can have, each with the model's outputs that stand for it."""
    columns: dict[str, list[int]] = {}
    for number, name in enumerate(names):
        if name != OUTSIDE:
            columns.setdefault(split_label(name)[1], []).append(number)
    return columns


@dataclass(frozen=True)
class Words:
    tokens: Sequence[int]  # each word's first, in the window
    starts: Sequence[int]  # in code points from the start of the document
    ends: Sequence[int]
    labels: Sequence[str]
    scores: NDArray[np.float64]  # [words, labels]
    is_inside: NDArray[np.bool_]  # [words, labels]: whether the model gives the word that label
    prefixes: NDArray[np.str_]  # [words, labels]: the likeliest, if it does

    @classmethod
    def of(cls, step: Step) -> "Words":
        manifest = step.layout.manifest
        found = find_words(step.window)
        logits = step.heads["token_logits"][step.framed.document][found[:, 0]].astype(np.float64)
        columns = span_labels(manifest.labels)
        best = np.zeros((len(found), len(columns)), int)
        scores = np.zeros(best.shape)
        for number, own in enumerate(columns.values()):
            best[:, number] = np.take(own, logits[:, own].argmax(1))
            if manifest.head == "multi_label_tokens":
                scores[:, number] = sigmoid(logits[:, own]).sum(1).clip(max=1)
        is_inside = scores >= 0.5
        if manifest.head == "tokens":
            chances = np.exp(logits - np.logaddexp.reduce(logits, 1, keepdims=True))
            scores = np.take_along_axis(chances, best, 1)
            is_inside = best == logits.argmax(1)[:, None]
        prefixes = np.array([split_label(name)[0] for name in manifest.labels])[best]
        tokens, starts, ends = found.T.tolist()
        return cls(tokens, starts, ends, list(columns), scores, is_inside, prefixes)


def find_words(window: Window) -> NDArray[np.int64]:
    """[words, 3]: first token, start and end. One that began before the window starts early."""
    folded = window.folded()
    characters, offsets = Characters(folded.text), folded.locate(window.offsets)
    starts = characters.skip_spaces(offsets[:, 0])
    is_blank = starts >= offsets[:, 1]
    # A tokenizer counts a token of white space alone as the first of the word after it.
    takes_blank = np.append(False, is_blank[:-1]) & (starts == offsets[:, 0])
    tokens = np.flatnonzero(~is_blank)
    starts = starts[tokens]
    ends = characters.skip_accents(characters.back_over_spaces(offsets[tokens, 1]))
    goes_on = (starts > 0) & ~(characters.ends_word[starts - 1] | characters.ends_word[starts])
    reached = np.maximum.accumulate(folded.places[ends - 1] + 1)
    is_first = np.ones(len(tokens), bool)
    is_first[1:] = ~goes_on[1:] & (folded.places[starts[1:]] >= reached[:-1])
    starts = folded.places[starts - (goes_on & (window.index > 0))]
    firsts = (tokens - takes_blank[tokens])[is_first]
    return np.stack([firsts, starts[is_first], reached[np.roll(is_first, -1)]], 1)
