"""One run of `unabridged evaluate`."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from unabridged.config.settings import Settings
from unabridged.evaluation import report
from unabridged.evaluation.examples import parse_renames, relabel, sample
from unabridged.evaluation.fitting import check_enough
from unabridged.evaluation.predictions import Prediction, Predictor
from unabridged.evaluation.statistics import difference
from unabridged.evaluation.ways import ways_for
from unabridged.tasks.catalog import Catalog
from unabridged.tasks.classify import HYPOTHESIS_TEMPLATE, ClassifyOptions
from unabridged.tasks.model import Model
from unabridged_model.datasets import Dataset
from unabridged_model.errors import InputError
from unabridged_model.reading.reader import Progress
from unabridged_model.runtime.passes import Runner


@dataclass(frozen=True)
class Choices:
    limit: int | None = None
    seed: int = 0
    max_windows: int | None = None
    allow_no_answer: bool | None = None
    renames: Sequence[str] = ()  # DATA=MODEL
    is_zero_shot: bool = False
    hypothesis_template: str = HYPOTHESIS_TEMPLATE
    compare: bool = False
    calibrate: bool = False
    predictions: Path | None = None


def evaluate(
    dataset: Dataset,
    model: Model,
    runner: Runner,
    settings: Settings,
    choices: Choices,
    on_progress: Progress = lambda share: None,
) -> report.Figures:
    manifest = model.bundle.manifest
    _check(dataset, model, choices)
    renames = parse_renames(choices.renames, dataset)
    labels, is_multi_label = manifest.labels, manifest.head == "multi_label"
    if choices.is_zero_shot:
        labels = tuple(dict.fromkeys(renames.get(name, name) for name in dataset.labels))
        is_multi_label = dataset.is_multi_label or len(labels) == 1
    dataset = _with_unique_ids(
        sample(relabel(dataset, renames, labels), choices.limit, choices.seed)
    )
    count = sum(len(each.questions) or 1 for each in dataset.documents)
    if choices.calibrate:
        check_enough(count, len(dataset.documents))
        if not os.access(model.bundle.path, os.W_OK):
            raise InputError(
                f"--calibrate cannot write to {model.bundle.path}. Copy it to a writable folder."
            )

    ways = ways_for(manifest, choices.max_windows, choices.compare)
    options = _label_options(choices, labels, is_multi_label)
    predictor = Predictor(
        Catalog([model], settings), runner, ways, choices.allow_no_answer, options
    )
    for document in dataset.documents:
        predictor.check(document)
    found: dict[str, list[Any]] = {way.name: [] for way in ways}
    with _writing(choices.predictions, dataset) as write:
        for document in dataset.documents:
            for prediction in predictor.predict(document):
                write(prediction)
                found[prediction.reading].append(prediction)
                on_progress(sum(map(len, found.values())) / (count * len(ways)))

    def figures(name: str) -> report.Figures:
        if dataset.task == "qa":
            return {"reading": name} | report.answer_figures(found[name])
        return {"reading": name} | report.label_figures(found[name], labels, is_multi_label)

    def compared(name: str) -> report.Figures:
        change = difference([x.credit for x in found[name]], [x.credit for x in asked])
        return figures(name) | report.flat(difference=change)

    asked = found[ways[0].name]
    about = {"format": 1, "data": str(dataset.path), "task": dataset.task, "model": model.name}
    about |= {"fingerprint": model.fingerprint, "runtime": str(model.runtime)}
    result = about | figures(ways[0].name) | {"warned": sum(bool(x.warnings) for x in asked)}
    if choices.compare:
        result["compare"] = [compared(way.name) for way in ways]
    if choices.calibrate:
        calibration, held_out = (
            report.calibrate_answers(asked)
            if dataset.task == "qa"
            else report.calibrate_labels(asked, labels, is_multi_label)
        )
        fitted = calibration.model_dump(include={"scale", "shift", "threshold"})
        file = calibration.save(model.bundle)
        result["calibration"] = fitted | {"file": str(file), "held_out": held_out}
    return result


def _check(dataset: Dataset, model: Model, choices: Choices) -> None:
    manifest, holds = model.bundle.manifest, {"qa": "questions", "classify": "labels"}
    if dataset.task != manifest.task:
        raise InputError(
            f"{dataset.path} holds {holds[dataset.task]}, and {model.name} is a model for "
            f"{holds[manifest.task]}. Choose another --model."
        )
    if manifest.head == "regression":
        raise InputError(f"{model.name} predicts a number. Only labels and answers are evaluated.")
    if dataset.task == "qa" and choices.is_zero_shot:
        raise InputError(f"--zero-shot is for labels, and {dataset.path} holds questions.")
    if dataset.task != "qa" and (choices.max_windows or choices.allow_no_answer is not None):
        raise InputError(
            f"--max-windows and --allow-no-answer are for questions, and {dataset.path} has none."
        )
    if choices.is_zero_shot and choices.calibrate:
        raise InputError("Zero-shot scores depend on the labels asked for: leave out --calibrate.")
    if dataset.is_multi_label and manifest.head == "single_label" and not choices.is_zero_shot:
        place = next(each.place for each in dataset.documents if len(each.labels) != 1)
        raise InputError(f"{place}: {model.name} gives one label, and this has none or several.")


def _label_options(
    choices: Choices, labels: Sequence[str], is_multi_label: bool
) -> ClassifyOptions:
    try:
        return ClassifyOptions(
            evidence=0,
            candidate_labels=list(labels) if choices.is_zero_shot else None,
            multi_label=choices.is_zero_shot and is_multi_label,
            hypothesis_template=choices.hypothesis_template,
        )
    except ValidationError:
        raise InputError(
            "--hypothesis-template needs --zero-shot, and a {} where each label goes."
        ) from None


def _with_unique_ids(dataset: Dataset) -> Dataset:
    """Where ids repeat, a document goes by its place in the file."""
    if len({each.id for each in dataset.documents}) == len(dataset.documents):
        return dataset
    return replace(dataset, documents=tuple(replace(x, id=x.place) for x in dataset.documents))


@contextlib.contextmanager
def _writing(file: Path | None, dataset: Dataset) -> Iterator[Callable[[Prediction], object]]:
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
