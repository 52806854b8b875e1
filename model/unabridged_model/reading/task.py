"""What a reading is for: a label, or the answer to one question."""

from dataclasses import dataclass
from itertools import islice

from unabridged_model.errors import InputError
from unabridged_model.reading.bundle import Bundle
from unabridged_model.reading.layout import Layout
from unabridged_model.reading.tokens import check_text

MAX_ANSWER_TOKENS = 64
MAX_QUESTION_TOKENS = 256


@dataclass(frozen=True)
class Task:
    """Everything, besides the model and the text, that a reading depends on."""

    question: tuple[int, ...] = ()
    max_answer_tokens: int = 0


def make_task(
    bundle: Bundle,
    question: str | None = None,
    *,
    max_answer_tokens: int = MAX_ANSWER_TOKENS,
    max_question_tokens: int = MAX_QUESTION_TOKENS,
) -> Task:
    """Tokenise a question and check that it leaves room for the document."""
    if question is None:
        return Task()
    check_text(question, "question")
    ids = tuple(islice(bundle.tokenizer.ids(question.strip()), max_question_tokens + 1))
    manifest = bundle.manifest
    if not ids:
        raise InputError("The question holds nothing that this model can read.")
    if len(ids) > max_question_tokens:
        raise InputError(
            f"The question is longer than the limit of {max_question_tokens} tokens. Shorten it."
        )
    if len(ids) > (limit := Layout(manifest).step - 1):
        raise InputError(
            f"The question has {len(ids)} tokens, but a window of {manifest.window} with an "
            f"overlap of {manifest.overlap} leaves a limit of {limit}. Shorten it, or export the "
            "model with a larger window or a smaller overlap."
        )
    return Task(ids, min(max_answer_tokens, manifest.window))
