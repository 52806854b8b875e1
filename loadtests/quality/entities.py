"""Span F1 beside that of transformers' strided pipeline, in its usual windows of 512 tokens.

It fails if ours at fp32 is the lower.

Usage: python -m loadtests.quality.entities DATA... [--model SOURCE]
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import transformers
import typer

from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged.evaluation.comparison import Way
from unabridged.evaluation.evaluator import Choices
from unabridged.evaluation.statistics import bootstrap, flat
from unabridged.evaluation.tables import estimate, table
from unabridged.evaluation.tag import TagEvaluator, f1, f1_change
from unabridged_export.cache import resolve
from unabridged_export.plan import OVERLAP
from unabridged_export.quiet import quiet
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.datasets.dataset import Annotation, Dataset
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.datasets.scoring import Counts, span_counts
from unabridged_model.runtime.choice import open_runner

Row = tuple[str, list[Counts]]  # a reader's name, and its counts on each document


def main(
    data: Annotated[list[Path], typer.Argument(help="CoNLL, or JSON Lines of spans.")],
    model: str = "dslim/bert-base-NER",
) -> None:
    bundle, is_lower = resolve(model), False
    for file in data:
        dataset = load_dataset(file, "tag")
        ours, theirs = dict(_ours(dataset, bundle)), dict(_theirs(dataset, model, bundle))
        reference = ours["ours, fp32"]
        rows = [[file.name, "hits", "extra", "missed", "span F1", "ours at fp32, less this"]]
        for name, counts in (ours | theirs).items():
            figures = flat(f1=bootstrap(np.array(counts), f1), gain=f1_change(reference, counts))
            totals = map(str, np.sum(counts, axis=0))
            rows.append([name, *totals, estimate(figures, "f1"), estimate(figures, "gain", "+")])
            is_lower |= name in theirs and figures["gain"] < 0
        typer.echo(f"{table(rows)}\n")
    if is_lower:
        raise SystemExit("Our span F1 is lower than the pipeline's.")


def _ours(dataset: Dataset, bundle: Bundle) -> Iterator[Row]:
    settings = Settings(precision="fp32"), Settings()
    models = [Model.of("entities", bundle, each) for each in settings]
    for precision, model in {each.runtime.precision: each for each in models}.items():
        task, runner = (
            TagEvaluator(model, Settings(), Choices()),
            open_runner(bundle, model.runtime),
        )
        ways = [Way("all", has_memory=bundle.manifest.memory > 0)]
        found = (
            x for each in task.prepare(dataset).documents for x in task.predict(each, ways, runner)
        )
        yield f"ours, {precision}", [each.counts(None) for each in found]


def _theirs(dataset: Dataset, source: str, bundle: Bundle) -> Iterator[Row]:
    with quiet():
        pipeline: Any = transformers.pipeline(
            "token-classification", source, device="cpu", dtype="float32"
        )
    pipeline.tokenizer.model_max_length = bundle.manifest.widest or bundle.manifest.window
    forward, known = pipeline.model.forward, dict[bytes, Any]()

    def once(**inputs: Any) -> Any:
        """The strategies differ only after the model, so they share its passes."""
        if (key := inputs["input_ids"].numpy().tobytes()) not in known:
            known[key] = forward(**inputs)
        return known[key]

    pipeline.model.forward = once
    for strategy in ("first", "simple"):
        counts = []
        for document in dataset.documents:
            found = pipeline(document.text, stride=OVERLAP, aggregation_strategy=strategy)
            spans = [Annotation(x["start"], x["end"], x["entity_group"]) for x in found]
            counts.append(span_counts(spans, document.spans))
        yield f"pipeline, {strategy}", counts


if __name__ == "__main__":
    typer.run(main)
