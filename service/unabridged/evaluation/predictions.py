"""What the model says of each example, in each way of reading."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel, Field

from unabridged.evaluation.ways import SharedPasses, Way, read
from unabridged.tasks.catalog import Catalog
from unabridged.tasks.classify import ClassifyOptions, ClassifyReply
from unabridged.tasks.plan import Plan, reply_to
from unabridged.tasks.qa import Answer, QAOptions, QAReply
from unabridged_model.datasets import Document, Question
from unabridged_model.datasets.scoring import answer_f1, exact_match
from unabridged_model.errors import InputError
from unabridged_model.reading.reading import AnyReading
from unabridged_model.runtime.passes import Runner

_GROUP = 8  # questions that share one index of their document, between two reports of progress


class Prediction(BaseModel):
    """A line of the predictions file."""

    format: Literal[1] = 1
    reading: str
    document: str
    windows_read: int
    seconds: float
    warnings: list[str]


class LabelPrediction(Prediction):
    expected: list[str]
    predicted: list[str]
    scores: dict[str, float]
    logits: list[float] = Field(exclude=True)  # pooled, before any calibration

    @property
    def credit(self) -> float:
        return float(set(self.expected) == set(self.predicted))


class AnswerPrediction(Prediction):
    id: str
    question: str
    expected: list[str]
    predicted: Answer | None
    no_answer_score: float
    f1: float
    exact_match: bool
    # Of the best span, even if it was withheld, and before any calibration.
    log_odds: float | None = Field(exclude=True)
    span_f1: float = Field(exclude=True)

    @property
    def credit(self) -> float:
        return self.f1


@dataclass(frozen=True)
class Predictor:
    catalog: Catalog
    runner: Runner
    ways: Sequence[Way]
    allow_no_answer: bool | None
    label_options: ClassifyOptions

    def check(self, document: Document) -> None:
        """Refuse a question that the model cannot take, before any time is spent."""
        for question in document.questions:
            try:
                self.catalog.plan(QAOptions(questions=[question.text]))
            except InputError as error:
                cause = str(error).removeprefix("Question 1: ")
                raise InputError(f"{question.place}: {cause}") from None

    def predict(self, document: Document) -> Iterator[LabelPrediction | AnswerPrediction]:
        try:
            for start in range(0, len(document.questions) or 1, _GROUP):
                shared, asked = SharedPasses(self.runner), document.questions[start:][:_GROUP]
                for way in self.ways:
                    if asked:
                        yield from self._answer(way, document, asked, shared)
                    else:
                        yield self._label(way, document, shared)
        except InputError as error:
            raise InputError(f"{document.place}: {error}") from None

    def _label(self, way: Way, document: Document, shared: SharedPasses) -> LabelPrediction:
        plan = self.catalog.plan(self.label_options.model_copy(update={"pooling": way.pooling}))
        readings, seconds = read(way, plan, document.text, shared)
        reply = reply_to(plan, readings)
        assert isinstance(reply, ClassifyReply)
        return LabelPrediction(
            reading=way.name,
            document=document.id,
            windows_read=reply.usage.windows_read,
            seconds=seconds,
            warnings=reply.warnings,
            expected=list(document.labels),
            predicted=[str(reply.label)] if reply.labels is None else reply.labels,
            scores=reply.scores,
            logits=list(
                readings[0].state.votes.logits(way.pooling or plan.model.bundle.manifest.pooling)
            ),
        )

    def _answer(
        self, way: Way, document: Document, questions: Sequence[Question], shared: SharedPasses
    ) -> Iterator[AnswerPrediction]:
        options = QAOptions(
            questions=[question.text for question in questions],
            max_windows=way.max_windows,
            allow_no_answer=self.allow_no_answer,
        )
        plan = self.catalog.plan(options)
        readings, seconds = read(way, plan, document.text, shared)
        for question, reading in zip(questions, readings, strict=True):
            reply = _reply(plan, question, reading)
            [result] = reply.results
            answer, best = next(iter(result.answers), None), next(iter(reading.state.answers), None)
            said, expected = answer.text if answer else "", [x.text for x in question.answers]
            yield AnswerPrediction(
                reading=way.name,
                document=document.id,
                windows_read=reply.usage.windows_read,
                seconds=seconds / len(questions),
                warnings=reply.warnings,
                id=question.id,
                question=question.text,
                expected=expected,
                predicted=answer,
                no_answer_score=result.no_answer_score,
                f1=answer_f1(said, expected),
                exact_match=exact_match(said, expected),
                log_odds=best.log_odds if best else None,
                span_f1=answer_f1(best.text if best else "", expected),
            )


def _reply(plan: Plan, question: Question, reading: AnyReading) -> QAReply:
    """The reply if this question had been asked alone."""
    alone = plan.options.model_copy(update={"questions": [question.text]})
    reply = reply_to(replace(plan, options=alone), [reading])
    assert isinstance(reply, QAReply)
    return reply
