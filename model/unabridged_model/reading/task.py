"""What a reading is for: a label, the answer to one question, or the truth of one hypothesis."""

from dataclasses import dataclass
from itertools import islice
from typing import Literal

from unabridged_model.bundle.bundle import Bundle
from unabridged_model.errors import InputError
from unabridged_model.runtime.layout import Layout
from unabridged_model.search.words import find_terms
from unabridged_model.text.tokens import check_text

MAX_ANSWER_TOKENS = 64
MAX_QUESTION_TOKENS = 256

Parts = Literal["windows", "paragraphs"]


@dataclass(frozen=True)
class Task:
    """Everything, besides the model and the text, that a reading depends on."""

    question: tuple[int, ...] = ()  # for a classifier, the hypothesis
    max_answer_tokens: int = 0
    parts: Parts | None = None  # what is scored one by one; paragraphs are also read apart
    max_windows: int | None = None  # read only this many: those that match `terms` best
    terms: tuple[int, ...] = ()


def make_task(
    bundle: Bundle,
    question: str | None = None,
    *,
    max_answer_tokens: int = MAX_ANSWER_TOKENS,
    max_question_tokens: int = MAX_QUESTION_TOKENS,
    max_windows: int | None = None,
    parts: Parts | None = None,
) -> Task:
    """Tokenise a question or hypothesis, and check that it leaves room for the document."""
    if question is None:
        return Task(parts=parts)
    if bundle.manifest.task == "classify":
        return Task(_tokenise(bundle, question, "hypothesis", max_question_tokens), parts=parts)
    return Task(
        _tokenise(bundle, question, "question", max_question_tokens),
        min(max_answer_tokens, bundle.manifest.window),
        max_windows=max_windows,
        terms=tuple(sorted(set(find_terms(question)[0].tolist()))) if max_windows else (),
    )


def _tokenise(bundle: Bundle, text: str, name: str, max_tokens: int) -> tuple[int, ...]:
    check_text(text, name)
    ids = tuple(islice(bundle.tokenizer.ids(text.strip()), max_tokens + 1))
    manifest = bundle.manifest
    if not ids:
        raise InputError(f"The {name} holds nothing that this model can read.")
    if len(ids) > max_tokens:
        raise InputError(f"The {name} is longer than the limit of {max_tokens} tokens. Shorten it.")
    if (step := Layout(manifest, ids).step) < 1:
        raise InputError(
            f"The {name} has {len(ids)} tokens, but a window of {manifest.window} with an overlap "
            f"of {manifest.overlap} leaves a limit of {len(ids) + step - 1}. Shorten it, or export "
            "the model with a larger window or a smaller overlap."
        )
    return ids
