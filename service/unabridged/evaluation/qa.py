"""Evaluating answers: F1 and exact match, by SQuAD's rules."""

from collections.abc import Iterator, Sequence

from unabridged.engine.plan import Plan
from unabridged.engine.programs import conclude
from unabridged.evaluation.comparison import SharedPasses, Way, read
from unabridged.evaluation.evaluator import Evaluator
from unabridged.evaluation.examples import parse_renames, sample
from unabridged.evaluation.fitting import calibrate_answers
from unabridged.evaluation.predictions import AnswerPrediction
from unabridged.evaluation.statistics import Figures, flat, mean, roc_auc
from unabridged.files.content import Content
from unabridged.local.host import HeldDocument, LocalHost
from unabridged_client.errors import InputError
from unabridged_client.schema.qa import QAOptions, QAReply
from unabridged_model.datasets.dataset import Dataset, Document
from unabridged_model.datasets.scoring import answer_f1, exact_match
from unabridged_model.reading.window_reader import WindowReader

COMPARED_MAX_WINDOWS = (1, 2, 4, 8)


class QAEvaluator(Evaluator[AnswerPrediction]):
    holds = "questions"
    calibrate = staticmethod(calibrate_answers)

    def prepare(self, dataset: Dataset) -> Dataset:
        parse_renames(self.choices.renames, dataset)  # it has no labels, so any is refused
        dataset = sample(dataset, self.choices.limit, self.choices.seed)
        for question in (each for document in dataset.documents for each in document.questions):
            try:
                self.plan(QAOptions(questions=[question.text]))
            except InputError as error:
                raise InputError(f"{question.place}: {error.__cause__ or error}") from None
        return dataset

    def other_ways(self, whole: Way) -> list[Way]:
        return [whole.best(count) for count in COMPARED_MAX_WINDOWS]

    def read(
        self, way: Way, document: Document, shared: SharedPasses
    ) -> Iterator[AnswerPrediction]:
        options = QAOptions(
            questions=[question.text for question in document.questions],
            max_windows=way.max_windows,
            allow_no_answer=self.choices.allow_no_answer,
        )
        plan = self.plan(options)
        readings, seconds = read(way, plan, document.text, shared)
        host = LocalHost({plan.model.name: WindowReader(plan.model.bundle, shared)})
        source = "" if way.is_truncated else HeldDocument(Content(document.text, "text"))
        for question, task, reading in zip(document.questions, plan.tasks, readings, strict=True):
            alone = plan.options.model_copy(update={"questions": [question.text]})
            reply = host.run(conclude(Plan(alone, plan.model, (task,)), [reading], source))
            assert isinstance(reply, QAReply)
            [result] = reply.results
            answer, best = next(iter(result.answers), None), next(iter(reading.state.answers), None)
            said, expected = answer.text if answer else "", [x.text for x in question.answers]
            yield AnswerPrediction.of(
                document,
                reply,
                way.name,
                seconds / len(readings),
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

    def figures(self, predictions: Sequence[AnswerPrediction]) -> Figures:
        def scores(group: Sequence[AnswerPrediction]) -> Figures:
            f1, exact = mean([x.f1 for x in group]), mean([x.exact_match for x in group])
            return {"count": len(group)} | flat(f1=f1, exact_match=exact)

        answerable = [each for each in predictions if each.expected]
        unanswerable = [each for each in predictions if not each.expected]
        figures = scores(predictions)
        figures["answerable"] = scores(answerable) if answerable else None
        figures["unanswerable"] = scores(unanswerable) if unanswerable else None
        if answerable and unanswerable:
            groups = ([x.no_answer_score for x in group] for group in (unanswerable, answerable))
            figures |= flat(roc_auc=roc_auc(*groups))
        return figures
