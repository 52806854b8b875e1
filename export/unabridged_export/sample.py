"""The text that export tries a model on."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unabridged_client.errors import InputError
from unabridged_client.text.checks import check_text
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Memory, Output, Pass, Runner
from unabridged_model.text.tokens import Ids

_OWN_TEXT = Path(__file__).with_name("sample.txt")
_MAX_CHARS = 200_000
_QUESTIONS = ("Who is named?", "When did it happen?", "What is this about?", "How much was it?")
_NUM_WINDOWS = 3  # full ones in a row, so that memory fills
_NUM_PASSAGES, _PASSAGE_TOKENS = 21, 128
_FEWEST_TOKENS = 400


def read_sample(file: Path | None) -> str:
    try:
        with (file or _OWN_TEXT).open(encoding="utf-8-sig") as stream:
            text = stream.read(_MAX_CHARS)
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read the sample {file} as UTF-8 text: {error}") from error
    check_text(text, "sample")
    return text


@dataclass(frozen=True)
class SampleText:
    layout: Layout
    windows: Sequence[Ids]


def documents(bundle: Bundle, text: str) -> list[SampleText]:
    """One long document, and short ones from all over the text, which cost little each."""
    passages = list(_passages(bundle, text))
    ids = np.concatenate([np.empty(0, np.int64), *(tokens for tokens, _ in passages)])
    if len(ids) < _FEWEST_TOKENS:
        raise InputError(
            f"The sample has {len(ids)} tokens, too few to judge a precision by. Give at least "
            f"{_FEWEST_TOKENS}, about a page."
        )

    def layout(question: str) -> Layout:
        bare = Layout(bundle.manifest)
        if bundle.manifest.task != "qa":
            return bare
        return Layout(bundle.manifest, tuple(bundle.tokenizer.ids(question))[: bare.step - 1])

    first = layout(passages[0][1])
    looped = np.resize(ids, _NUM_WINDOWS * first.room)
    made = [
        SampleText(first, [looped[n * first.step :][: first.room] for n in range(_NUM_WINDOWS)])
    ]
    for number in np.unique(np.linspace(0, len(passages) - 1, _NUM_PASSAGES, dtype=int)):
        tokens, question = passages[number]
        made.append(SampleText(short := layout(question), [tokens[: short.room]]))
    return made


def _passages(bundle: Bundle, text: str) -> Iterator[tuple[Ids, str]]:
    """A paragraph's last line is its question, if it has more lines and that one asks something."""
    stock = itertools.cycle(_QUESTIONS)
    for paragraph in re.split(r"\n\s*\n", text):
        body, _, question = paragraph.strip().rpartition("\n")
        if not (body and question.endswith(("?", "？"))):
            body, question = paragraph, ""
        ids = np.fromiter(bundle.tokenizer.ids(body.strip()), np.int64)
        if len(ids):
            for tokens in np.array_split(ids, math.ceil(len(ids) / _PASSAGE_TOKENS)):
                yield tokens, question or next(stock)


def read(runner: Runner, documents: Sequence[SampleText]) -> Iterator[tuple[Pass, Output]]:
    for document in documents:
        memory: Memory = ()
        for tokens in document.windows:
            window = document.layout.frame(tokens, memory)
            [output] = runner.run([window])
            memory = output.memory
            yield window, output
