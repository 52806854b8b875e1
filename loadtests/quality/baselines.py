"""The rules of transformers 4, whose question-answering pipeline version 5 no longer has."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from unabridged_model.bundle.bundle import TOKENIZER_FILE, Bundle
from unabridged_model.reading.reading import Reading
from unabridged_model.reading.task import tokenise_question
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Runner
from unabridged_model.tasks.qa import QA
from unabridged_model.text.source import PlainText

OLD_WINDOW, OLD_OVERLAP, OLD_ANSWER = 384, 128, 15
_CANDIDATES = 12  # from each window, in the last releases


@dataclass(frozen=True)
class Logits:
    """Of one window: [start and end, the null position and then the document's tokens]."""

    values: NDArray[np.float64]
    offsets: NDArray[np.int64]

    @property
    def probabilities(self) -> NDArray[np.float64]:
        return np.exp(self.values - np.logaddexp.reduce(self.values, axis=1, keepdims=True))


def with_old_windows(bundle: Bundle) -> Bundle:
    layout = {"window": OLD_WINDOW, "overlap": OLD_OVERLAP}
    return replace(bundle, manifest=bundle.manifest.model_copy(update=layout))


def window_logits(bundle: Bundle, runner: Runner, text: str, question: str) -> Iterator[Logits]:
    task = QA(tokenise_question(bundle, question))
    for window in WindowReader(bundle, runner).windows(
        PlainText(text), task, Reading(task.start())
    ):
        framed = Layout(bundle.manifest, task.question).frame(window.ids)
        [output] = runner.run([framed])
        kept = np.r_[np.argmax(framed.ids == bundle.manifest.cls_id), framed.document]
        values = [output.heads[name][kept] for name in ("start_logits", "end_logits")]
        yield Logits(np.array(values, np.float64), window.offsets)


def word_borders(bundle: Bundle, text: str) -> NDArray[np.int64]:
    """[words, 2]: the pipeline widens an answer to the tokenizer's words."""
    splitter = Tokenizer.from_file(str(bundle.path / TOKENIZER_FILE)).pre_tokenizer
    return np.array([offsets for _, offsets in splitter.pre_tokenize_str(text)])


def pipeline_answer(
    windows: list[Logits], text: str, words: NDArray[np.int64], max_tokens: int
) -> str:
    """The span whose start and end have the highest product of softmaxes, each in its window."""
    return max(_candidates(windows, text, words, max_tokens), key=lambda each: each[1])[0]


def summed_answer(
    windows: list[Logits], text: str, words: NDArray[np.int64], max_tokens: int
) -> str:
    """As in transformers 4.57, where candidates with the same text add up their chances."""
    totals: dict[str, float] = defaultdict(float)
    for answer, chance in _candidates(windows, text, words, max_tokens):
        totals[answer.strip(" ").lower()] += chance
    return max(totals, key=totals.__getitem__)


def minimum_null(windows: list[Logits]) -> float:
    """The pipeline's score for "no answer": its least probability in any window."""
    return float(min(window.probabilities[:, 0].prod() for window in windows))


def null_against_span(windows: list[Logits]) -> float:
    """The pipeline gives no answer when this is over 1."""
    best = max(float(_chances(each, OLD_ANSWER).max()) for each in windows)
    return minimum_null(windows) / best


def _candidates(
    windows: list[Logits], text: str, words: NDArray[np.int64], max_tokens: int
) -> Iterator[tuple[str, float]]:
    for window in windows:
        chances = _chances(window, max_tokens)
        spans = np.argwhere(chances)
        for first, last in spans[np.argsort(-chances[chances > 0], kind="stable")[:_CANDIDATES]]:
            start, end = window.offsets[first, 0], window.offsets[last, 1]
            touched = words[(words[:, 1] > start) & (words[:, 0] < end)]
            yield text[touched[0, 0] : touched[-1, 1]] if len(touched) else "", chances[first, last]


def _chances(window: Logits, max_tokens: int) -> NDArray[np.float64]:
    """[first token, last token]: the probability of each span."""
    return np.tril(np.triu(np.outer(*window.probabilities[:, 1:])), max_tokens - 1)
