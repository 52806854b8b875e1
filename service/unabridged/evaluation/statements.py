"""Evaluating verdicts on statements, by an NLI model or a taught one."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unabridged.evaluation.evaluation import about, summary, with_unique_ids, writing
from unabridged.evaluation.evaluator import Choices
from unabridged.evaluation.examples import sample
from unabridged.evaluation.predictions import Prediction
from unabridged.evaluation.statistics import Figures, flat, mean
from unabridged.local.reader import Reader
from unabridged_client.errors import InputError
from unabridged_client.schema.judge import Judgement
from unabridged_model.datasets.dataset import Dataset
from unabridged_model.reading.window_reader import Progress
from unabridged_model.teaching.cells import right_spans

_AT_ONCE = 16  # statements


class StatementPrediction(Prediction):
    expected: str
    predicted: Judgement
    has_evidence: bool | None  # whether its first quote is right, if any is labelled

    @property
    def credit(self) -> float:
        return self.predicted.verdict == self.expected


def evaluate_statements(
    dataset: Dataset, reader: Reader, choices: Choices, on_progress: Progress = lambda share: None
) -> Figures:
    if replace(choices, limit=None, seed=0, predictions=None) != Choices():
        raise InputError("For statements, `evaluate` takes only --limit, --seed and --predictions.")
    dataset, predictions = with_unique_ids(sample(dataset, choices.limit, choices.seed)), []
    with writing(choices.predictions, dataset) as write:
        for count, document in enumerate(dataset.documents, 1):
            stored, statements = reader.upload(document.text), list(document.verdicts)
            for start in range(0, len(statements), _AT_ONCE):
                started = time.perf_counter()
                reply = reader.judge(stored, statements[start : start + _AT_ONCE])
                seconds = (time.perf_counter() - started) / len(reply.results)
                for result in reply.results:
                    labelled = [x for x in document.spans if x.label == result.statement]
                    first = np.array([[x.start, x.end] for x in result.evidence[:1]]).reshape(-1, 2)
                    own = StatementPrediction.of(
                        document,
                        reply,
                        "sentences",
                        seconds,
                        expected=document.verdicts[result.statement],
                        predicted=result,
                        has_evidence=bool(right_spans(first, labelled).any()) if labelled else None,
                    )
                    write(own)
                    predictions.append(own)
            reader.delete(stored)
            on_progress(count / len(dataset.documents))
    [model] = reader.models()
    warned = {"warned": sum(bool(x.warnings) for x in predictions)}
    figures = _figures(predictions, bool(reader.second_reader))
    return about(dataset, model, model.engine) | summary(predictions, figures) | warned


def _figures(predictions: Sequence[StatementPrediction], has_second_reader: bool) -> Figures:
    def accuracy(own: Sequence[float]) -> Figures:
        return {"count": len(own)} | (flat(accuracy=mean(own)) if own else {})

    statuses = {
        status: accuracy([x.credit for x in predictions if x.predicted.status == status])
        for status in ("found", "absent", "unsure")
    }
    evidence = accuracy([x.has_evidence for x in predictions if x.has_evidence is not None])
    figures = accuracy([x.credit for x in predictions])
    figures |= {"statuses": statuses, "evidence": evidence}
    if has_second_reader:
        settled = [x.credit for x in predictions if x.predicted.settled_by]
        asked = len(settled) + statuses["unsure"]["count"]
        figures["second_reader"] = {
            "asked": asked,
            "settled": len(settled),
            "right": int(sum(settled)),
        }
    return figures
