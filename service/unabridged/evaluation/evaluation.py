"""One run of `unabridged evaluate`."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from unabridged.config.settings import Settings
from unabridged.engine.endpoints.table import ENDPOINTS
from unabridged.engine.model import Model
from unabridged.evaluation.classify import ClassifyEvaluator
from unabridged.evaluation.comparison import Way
from unabridged.evaluation.evaluator import Choices, Evaluator
from unabridged.evaluation.fitting import check_enough
from unabridged.evaluation.predictions import Prediction
from unabridged.evaluation.qa import QAEvaluator
from unabridged.evaluation.statistics import Figures, flat
from unabridged.evaluation.tag import TagEvaluator
from unabridged_client.errors import InputError
from unabridged_client.schema.service import ModelInfo
from unabridged_model.datasets.dataset import Dataset
from unabridged_model.reading.window_reader import Progress
from unabridged_model.runtime.passes import Runner

EVALUATORS: dict[str, type[Evaluator[Any]]] = {
    "classify": ClassifyEvaluator,
    "qa": QAEvaluator,
    "tag": TagEvaluator,
}


def evaluate(
    dataset: Dataset,
    model: Model,
    runner: Runner,
    settings: Settings,
    choices: Choices,
    on_progress: Progress = lambda share: None,
) -> Figures:
    check(dataset, model.name, model.manifest.task, choices)
    task = EVALUATORS[dataset.task](model, settings, choices)
    dataset = with_unique_ids(task.prepare(dataset))
    count = sum(len(each.questions) or 1 for each in dataset.documents)
    if choices.calibrate:
        check_enough(count, len(dataset.documents))
        if not os.access(model.bundle.path, os.W_OK):
            raise InputError(
                f"--calibrate cannot write to {model.bundle.path}. Copy it to a writable folder."
            )

    whole = Way("memory", has_memory=True) if task.manifest.memory else Way("windows")
    ways = [whole.best(choices.max_windows) if choices.max_windows else whole]
    if choices.compare:
        others = whole, Way("windows"), Way("truncation", is_truncated=True)
        resized = whole.in_other_windows(task.manifest)
        ways = list(dict.fromkeys([*ways, *others, *task.other_ways(whole), *resized]))
    found: dict[str, list[Prediction]] = {way.name: [] for way in ways}
    with writing(choices.predictions, dataset) as write:
        for document in dataset.documents:
            for prediction in task.predict(document, ways, runner):
                write(prediction)
                found[prediction.reading].append(prediction)
                on_progress(sum(map(len, found.values())) / (count * len(ways)))

    asked = found[ways[0].name]
    result = about(dataset, model, str(model.runtime)) | summary(asked, task.figures(asked))
    result["warned"] = sum(bool(x.warnings) for x in asked)
    if choices.compare:
        result["compare"] = [
            summary(each, task.figures(each)) | flat(difference=task.change(each, asked))
            for each in found.values()
        ]
    if choices.calibrate:
        calibration, held_out = task.calibrate(asked)
        fitted = calibration.model_dump(include={"scale", "shift", "threshold"})
        file = calibration.save(model.bundle)
        result["calibration"] = fitted | {"file": str(file), "held_out": held_out}
    return result


def about(dataset: Dataset, model: Model | ModelInfo, runtime: str) -> Figures:
    run = {"format": 1, "data": str(dataset.path), "task": dataset.task, "model": model.name}
    return run | {"fingerprint": model.fingerprint, "runtime": runtime}


def summary(predictions: Sequence[Prediction], own: Figures) -> Figures:
    """Of one way of reading, around the task's own figures."""
    return {
        "reading": predictions[0].reading,
        "count": len(predictions),
        **own,
        "windows_per_example": fmean(x.windows_read for x in predictions),
        "seconds_per_example": fmean(x.seconds for x in predictions),
    }


def check(dataset: Dataset, name: str, task: str, choices: Choices) -> None:
    """That the data and the choices suit the model of this name and task."""
    if task == "judge":
        raise InputError(f"{name} was taught statements, and {dataset.path} holds none.")
    if task == "perplexity" and choices.is_zero_shot:
        task = "classify"
    if task not in EVALUATORS:
        verb = ENDPOINTS[task].verb
        raise InputError(f"{name} {verb}. Only labels, answers and spans are evaluated.")
    holds, wanted = (EVALUATORS[x].holds for x in (dataset.task, task))
    if holds != wanted:
        hint = ", or if the file has spans too, add --task tag" if wanted == "spans" else ""
        raise InputError(
            f"{dataset.path} holds {holds}, and {name} is a model for {wanted}. Choose "
            f"another --model{hint}."
        )
    if dataset.task != "classify" and choices.is_zero_shot:
        raise InputError(f"--zero-shot is for labels, and {dataset.path} holds {holds}.")
    if dataset.task != "qa" and (choices.max_windows or choices.allow_no_answer is not None):
        raise InputError(
            f"--max-windows and --allow-no-answer are for questions, and {dataset.path} has none."
        )


@contextlib.contextmanager
def writing(file: Path | None, dataset: Dataset) -> Iterator[Callable[[Prediction], object]]:
    if not file:
        yield lambda prediction: None
        return
    if file.exists() and file.samefile(dataset.path):
        raise InputError(f"--predictions would overwrite the data, {file}. Name another file.")
    try:
        with file.open("w", encoding="utf-8", buffering=1) as lines:
            yield lambda prediction: lines.write(prediction.model_dump_json() + "\n")
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from None


def with_unique_ids(dataset: Dataset) -> Dataset:
    """Where ids repeat, a document goes by its place in the file."""
    if len({each.id for each in dataset.documents}) == len(dataset.documents):
        return dataset
    return replace(dataset, documents=tuple(replace(x, id=x.place) for x in dataset.documents))
