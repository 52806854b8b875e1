"""Extractive question answering."""

import operator
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.tasks.endpoint import Endpoint, tokenise_all
from unabridged.tasks.model import Model
from unabridged.tasks.schema import Among, Items, Options, Place, Reply, Request, readable
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.errors import InputError
from unabridged_model.reading.reading import AnyReading
from unabridged_model.search.ranking import Selection
from unabridged_model.tasks.qa import MAX_ANSWER_TOKENS, MAX_ANSWERS, QA

MAX_FOCUSED_WINDOWS = 32


class QAOptions(Options):
    task: Literal["qa"] = Field(default="qa", exclude=True)
    questions: Items[Annotated[str, readable("question")]] = Field(min_length=1)
    top_k: int = Field(default=1, ge=1, le=MAX_ANSWERS, description="Answers for each question.")
    max_answer_tokens: int = Field(default=MAX_ANSWER_TOKENS, ge=1)
    max_windows: int | None = Field(
        default=None,
        ge=1,
        description="For each question, read only this many windows: those that match it best.",
    )
    allow_no_answer: bool | None = Field(
        default=None,
        description="Leave out answers that score under the model's threshold. Unset, it is on if "
        "a threshold has been fitted.",
    )
    focus: bool = Field(
        default=False,
        exclude_if=operator.not_,
        description="Read only the best passages, packed into one window or `max_windows`.",
    )

    @property
    def is_focused(self) -> bool:
        return self.focus


class QARequest(QAOptions, Request, Among):
    sources = "text", "document_id", "collection", "document_ids"

    @property
    def is_focused(self) -> bool:
        return self.focus or (self.text is None and self.document_id is None)

    @model_validator(mode="after")
    def _has_documents_to_filter(self) -> Self:
        if self.where is not None and not (self.collection or self.document_ids):
            raise ValueError("`where` needs `collection` or `document_ids`")
        return self


class Answer(Place):
    text: str
    score: float = Field(description="From 0 to 1, on one scale for all windows and documents.")
    context: str = Field(default="", description="The answer and some text around it.")
    context_start: int = 0
    document_id: str | None = Field(
        default=None, exclude_if=operator.not_, description="In a search of several documents."
    )


class QuestionResult(BaseModel):
    question: str
    answers: list[Answer]
    no_answer_score: float = Field(description="1 less the score of the best span.")


class QAReply(Reply):
    results: list[QuestionResult]


class QAEndpoint(Endpoint[QAOptions]):
    """Find the answers to questions in a text or a stored document.

    With `Accept: text/event-stream`, the event `first` holds the reply from the best `max_windows`
    windows (4 unless set). Then `done` holds the reply from all of them, or `error` a problem.
    """

    name, verb = "qa", "answers questions"
    default_model = "qa", DEFAULT_MODELS["qa"]
    options_type, request_type, reply_type = QAOptions, QARequest, QAReply
    first_windows = 4

    def plan(self, options: QAOptions, model: Model, settings: Settings) -> list[QA]:
        if options.is_focused and (options.max_windows or 1) > MAX_FOCUSED_WINDOWS:
            raise InputError(f"With `focus`, `max_windows` can be {MAX_FOCUSED_WINDOWS} at most.")
        asked = tokenise_all(options.questions, "question", "question", model, settings)
        count, fold = options.max_windows, model.bundle.tokenizer.fold
        return [
            QA(
                tokens,
                selection=Selection.of(fold(text), count) if count else None,
                max_answer_tokens=min(options.max_answer_tokens, model.bundle.manifest.window),
                margin=None if count or options.is_focused else model.margin,
            )
            for text, tokens in zip(options.questions, asked, strict=True)
        ]

    def reply(
        self, options: QAOptions, model: Model, readings: Sequence[AnyReading], common: Reply
    ) -> QAReply:
        pairs = zip(options.questions, readings, strict=True)
        results = [_answers(options, model.calibration, *pair) for pair in pairs]
        return QAReply(**dict(common), results=results)


def _answers(
    options: QAOptions, calibration: Calibration, question: str, reading: AnyReading
) -> QuestionResult:
    answers = [
        Answer(
            **dict(Place.of(answer, reading.has_pages)),
            text=answer.text,
            score=calibration.score(answer.log_odds),
            context=answer.context,
            context_start=answer.context_start,
        )
        for answer in reading.state.answers[: options.top_k]
    ]
    return question_result(options, calibration, question, answers)


def question_result(
    options: QAOptions, calibration: Calibration, question: str, answers: list[Answer]
) -> QuestionResult:
    """From answers that are the best first."""
    answers = answers[: options.top_k]
    best = answers[0].score if answers else 0
    if calibration.is_fitted if options.allow_no_answer is None else options.allow_no_answer:
        answers = [answer for answer in answers if answer.score >= calibration.threshold]
    return QuestionResult(question=question, answers=answers, no_answer_score=1 - best)
