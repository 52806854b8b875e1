"""F1, no-answer and calibration figures on public data, beside the rules of transformers 4.

Usage: python -m loadtests.quality.answers DATA --cache DIR

DATA holds covidqa, squad2_articles, xquad_en and cuad_sample, each as `.jsonl`. A size of 0 leaves
a set out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from loadtests.quality import baselines
from loadtests.quality.saved_passes import SavedPasses
from loadtests.quality.sets import reported_part, tuning_part
from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.engine.model import Model
from unabridged.evaluation.comparison import Way
from unabridged.evaluation.evaluator import Choices
from unabridged.evaluation.fitting import fit_answers, is_right
from unabridged.evaluation.predictions import AnswerPrediction
from unabridged.evaluation.qa import QAEvaluator
from unabridged.evaluation.statistics import Estimate, calibration_error, difference, mean, roc_auc
from unabridged.evaluation.tables import table
from unabridged_export.cache import resolve
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.datasets.dataset import Dataset
from unabridged_model.datasets.scoring import answer_f1

WAYS = (
    Way("all windows"),
    Way("max_windows 4", max_windows=4),
    Way("first window", is_truncated=True),
)

Row = tuple[str, str]
Size = Annotated[int, typer.Option(min=0, help="Questions.")]


@dataclass(frozen=True)
class Study:
    model: Model
    runner: SavedPasses

    def predict(self, dataset: Dataset, ways: Sequence[Way]) -> list[list[AnswerPrediction]]:
        """For each way, in the data's order. A span is always given."""
        task = QAEvaluator(self.model, Settings(), Choices(allow_no_answer=False))
        answers = [x for each in dataset.documents for x in task.predict(each, ways, self.runner)]
        return [[each for each in answers if each.reading == way.name] for way in ways]

    def spans(self, by_way: list[list[AnswerPrediction]]) -> Iterator[Row]:
        whole, *others = ([x for x in each if x.expected] for each in by_way)
        windows = sum(x.windows_read for x in whole) / len(whole)
        yield f"F1 on {len(whole)} answerable, all {windows:.1f} windows", show(mean(f1(whole)))
        yield "exact match", show(mean([x.exact_match for x in whole]))
        for each in others:
            yield f"F1, {each[0].reading}", show_pair(f1(each), f1(whole))

    def old_rule(self, dataset: Dataset, ours: list[AnswerPrediction]) -> Iterator[Row]:
        bundle = baselines.with_old_windows(self.model.bundle)
        rules = {"old rule": baselines.pipeline_answer, "summed rule": baselines.summed_answer}
        scores: dict[tuple[str, int], list[float]] = {
            (name, max_tokens): [] for name in rules for max_tokens in (baselines.OLD_ANSWER, 64)
        }
        for document in dataset.documents:
            text, words = document.text, baselines.word_borders(bundle, document.text)
            for question in document.questions:
                windows = list(baselines.window_logits(bundle, self.runner, text, question.text))
                for (name, max_tokens), each in scores.items():
                    answer = rules[name](windows, text, words, max_tokens)
                    each.append(answer_f1(answer, [span.text for span in question.answers]))
        for (name, max_tokens), each in scores.items():
            yield f"F1, {name}, {max_tokens} tokens", show(mean(each))
            yield "our gain over it, paired", show(difference(f1(ours), each), "+")

    def no_answer(self, dataset: Dataset, ours: list[AnswerPrediction]) -> Iterator[Row]:
        bundle = self.model.bundle
        logits = [
            list(baselines.window_logits(bundle, self.runner, x.text, question.text))
            for x in dataset.documents
            for question in x.questions
        ]
        rules = {
            "no_answer_score": [x.no_answer_score for x in ours],
            "minimum null": list(map(baselines.minimum_null, logits)),
            "minimum null over best span": list(map(baselines.null_against_span, logits)),
        }
        for name, scores in rules.items():
            pairs = list(zip(scores, ours, strict=True))
            sides = ([v for v, x in pairs if bool(x.expected) == side] for side in (False, True))
            yield f"ROC AUC in points on {len(ours)}, {name}", show(roc_auc(*sides))

    def threshold(self, tuning: Dataset, ours: list[AnswerPrediction]) -> Iterator[Row]:
        [others] = self.predict(tuning, WAYS[:1])
        always, never = f1(ours), [float(not x.expected) for x in ours]
        yield "overall F1, always answering", show(mean(always))
        yield "overall F1, never answering", show(mean(never))
        fits = {"unfitted": Calibration(), f"fitted on {len(others)} others": fit_answers(others)}
        for name, fit in fits.items():
            scores = [0 if x.log_odds is None else fit.score(x.log_odds) for x in ours]
            rows = zip(scores, always, never, strict=True)
            kept = [said if score >= fit.threshold else silent for score, said, silent in rows]
            yield f"overall F1, threshold {name}", show_pair(kept, always, never)
            error = calibration_error(scores, [is_right(x) for x in ours])
            yield f"calibration error, {name}", f"{error:.1f}"


def f1(predictions: Sequence[AnswerPrediction]) -> list[float]:
    return [each.f1 for each in predictions]


def show(estimate: Estimate, sign: str = "") -> str:
    return f"{estimate.value:{sign}.1f} ± {estimate.error or 0:.1f}"


def show_pair(values: Sequence[float], *baselines: Sequence[float]) -> str:
    changes = ", ".join(show(difference(values, each), "+") for each in baselines)
    return f"{show(mean(values))} (paired: {changes})"


def main(
    data: Path,
    cache: Annotated[Path, typer.Option(help="Each window's logits are kept here.")],
    model: str = DEFAULT_MODELS["qa"],
    covidqa: Size = 300,
    squad: Size = 300,
    xquad: Size = 200,
    cuad: Size = 100,
    fit_on: Annotated[int, typer.Option(min=20, help="SQuAD questions to fit on.")] = 100,
) -> None:
    served = replace(Model.of(model, resolve(model), Settings()), calibration=Calibration())
    study = Study(served, SavedPasses(served, cache))
    typer.echo(f"{served.bundle.manifest.source}, {served.runtime}")
    sizes = {"covidqa": covidqa, "squad2_articles": squad, "xquad_en": xquad, "cuad_sample": cuad}
    for name in filter(sizes.get, sizes):
        file = data / f"{name}.jsonl"
        dataset = reported_part(file, sizes[name])
        by_way = study.predict(dataset, WAYS)
        rows = list(study.spans(by_way))
        if name == "covidqa":
            rows += study.old_rule(dataset, by_way[0])
        if not all(each.expected for each in by_way[0]):
            rows += study.no_answer(dataset, by_way[0])
        if name == "squad2_articles":
            rows += study.threshold(tuning_part(file, fit_on), by_way[0])
        typer.echo(f"\n{table([(name, f'{len(dataset.documents)} documents'), *rows])}")


if __name__ == "__main__":
    typer.run(main)
