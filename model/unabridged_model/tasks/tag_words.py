"""A window's words, and what a token classifier says of each. A word goes by its first token."""

import re
import string
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from unabridged_model.bundle.scores import sigmoid
from unabridged_model.reading.task import Step
from unabridged_model.text.windows import Window

OUTSIDE = "O"

_PREFIXED = re.compile(r"([BIMELSU])[-_](.+)", re.DOTALL)
# Thai, Lao, Myanmar, Khmer, kana and ideographs: with no spaces, each token is a word.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U0003134f]"
)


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
        found = np.array(find_words(step.window), int).reshape(-1, 3)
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


def find_words(window: Window) -> list[list[int]]:
    """Each word's first token, start and end. One that began before the window starts early."""
    folded = window.folded()
    text, places = folded.text, folded.places.tolist()
    words: list[list[int]] = []
    space = None  # a token of white space alone, which a tokenizer counts as a word's first
    for number, (start, end) in enumerate(folded.locate(window.offsets).tolist()):
        token = text[start:end]
        if not token.strip():
            space = number
            continue
        first = space if space == number - 1 and not token[0].isspace() else number
        start, end = end - len(token.lstrip()), start + len(token.rstrip())
        while end < len(text) and unicodedata.category(text[end])[0] == "M":  # a dropped accent
            end += 1
        goes_on = start > 0 and not ends_word(text[start - 1]) and not ends_word(text[start])
        stop = places[end - 1] + 1
        if words and (goes_on or places[start] < words[-1][2]):
            words[-1][2] = max(words[-1][2], stop)
        else:
            words.append([first or 0, places[start - (goes_on and window.index > 0)], stop])
    return words


@cache
def ends_word(char: str) -> bool:
    """Whether a word ends at this character, as BERT's tokenizer has it."""
    is_punctuation = char in string.punctuation or unicodedata.category(char)[0] == "P"
    return char.isspace() or is_punctuation or bool(_UNSPACED.match(char))
