"""The endpoint of /v1/qa."""

from collections.abc import Sequence

from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.engine.endpoints.base import Endpoint, tokenise_all
from unabridged.engine.model import Model
from unabridged_client.errors import InputError
from unabridged_client.schema.common import Place, Reply
from unabridged_client.schema.qa import Answer, QAOptions, QAReply, QuestionResult
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.reading.reading import AnyReading
from unabridged_model.search.ranking import Selection
from unabridged_model.tasks.qa import QA

MAX_FOCUSED_WINDOWS = 32


class QAEndpoint(Endpoint[QAOptions]):
    """Find the answers to questions in a text or a stored document.

    With `Accept: text/event-stream`, the event `first` holds the reply from the best `max_windows`
    windows (4 unless set). Then `done` holds the reply from all of them, or `error` a problem.
    """

    name, verb = "qa", "answers questions"
    default_model = "qa", DEFAULT_MODELS["qa"]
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
        """With every span that was kept. The request's program chooses among them."""
        pairs = zip(options.questions, readings, strict=True)
        results = [unfiltered(x, _answers(model.calibration, reading)) for x, reading in pairs]
        return QAReply(**dict(common), results=results)


def _answers(calibration: Calibration, reading: AnyReading) -> list[Answer]:
    return [
        Answer(
            **dict(Place.of(answer, reading.has_pages)),
            text=answer.text,
            score=calibration.score(answer.log_odds),
            context=answer.context,
            context_start=answer.context_start,
        )
        for answer in reading.state.answers
    ]


def unfiltered(question: str, answers: list[Answer]) -> QuestionResult:
    best = max((answer.score for answer in answers), default=0)
    answers = sorted(answers, key=lambda answer: -answer.score)
    return QuestionResult(question=question, answers=answers, no_answer_score=1 - best)
