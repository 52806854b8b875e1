"""Whether layout changes tokens or answers, and what folding it costs in F1 and in time.

Usage: python -m loadtests.quality.layouts COVIDQA.jsonl [FILE]... --cache DIR

One graph reads each text twice: folded, and with its layout kept. Each FILE's tokens are counted.
"""

import re
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from loadtests.quality.answers import WAYS, Row, Size, Study, f1, show, show_pair
from loadtests.quality.saved_passes import SavedPasses
from loadtests.quality.sets import reported_part
from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.engine.model import Model
from unabridged.evaluation.predictions import AnswerPrediction
from unabridged.evaluation.statistics import mean
from unabridged.evaluation.tables import table
from unabridged.files.extraction import read_file
from unabridged_export.cache import resolve
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.datasets.dataset import Dataset
from unabridged_model.text.tokens import TextTokenizer

VARIANTS: dict[str, Callable[[str], str]] = {
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "a word on each line": lambda text: text.replace(" ", "\n"),
    "wrapped and indented": lambda text: "\r\n        ".join(
        textwrap.wrap(text, 64, break_long_words=False, break_on_hyphens=False)
    ),
    "soft hyphens": lambda text: re.sub(r"([a-z]{5})(?=[a-z]{3})", "\\1\u00ad", text),
    "soft hyphens at wraps": lambda text: re.sub(r"([a-z]{7})(?=[a-z]{3})", "\\1\u00ad\n", text),
    "zero-width marks": lambda text: "\ufeff" + text.replace(" ", "\u200e \u200b"),
}


def with_layout(model: Model, keep_layout: bool) -> Model:
    manifest = model.bundle.manifest.model_copy(update={"keep_layout": keep_layout})
    bundle = replace(model.bundle, manifest=manifest)
    return replace(model, bundle=bundle, calibration=Calibration())


def compare(dataset: Dataset, folded: Study, kept: Study) -> Iterator[Row]:
    [ours], [theirs] = folded.predict(dataset, WAYS[:1]), kept.predict(dataset, WAYS[:1])
    yield f"F1 on {len(ours)}, layout kept", show(mean(f1(theirs)))
    yield "F1, folded", show_pair(f1(ours), f1(theirs))
    tokenizer, plain = folded.model.bundle.tokenizer, kept.model.bundle.tokenizer
    texts = [document.text for document in dataset.documents]
    clean = [list(tokenizer.ids(text)) for text in texts]
    yield "tokens, kept and folded", f"{count(plain, texts):,}, {count(tokenizer, texts):,}"
    yield "time to tokenise, folded over kept", f"{slowdown(tokenizer, plain, texts):.2f}"

    def said(answer: AnswerPrediction) -> tuple[str, float | None]:
        return tokenizer.fold(answer.predicted.text if answer.predicted else ""), answer.log_odds

    for name, vary in VARIANTS.items():
        varied = [vary(text) for text in texts]
        documents = (replace(x, text=t) for x, t in zip(dataset.documents, varied, strict=True))
        [others] = folded.predict(replace(dataset, documents=tuple(documents)), WAYS[:1])
        tokens = sum(list(tokenizer.ids(t)) == ids for t, ids in zip(varied, clean, strict=True))
        answers = sum(said(a) == said(b) for a, b in zip(ours, others, strict=True))
        growth = count(plain, varied) / count(plain, texts)
        same = f"same tokens {tokens}/{len(texts)}, same answer and score {answers}/{len(ours)}"
        yield name, f"{same}; {growth:.2f} times the tokens if kept"


def count(tokenizer: TextTokenizer, texts: Sequence[str]) -> int:
    return sum(len(piece.ids) for text in texts for piece in tokenizer.pieces([text]))


def slowdown(one: TextTokenizer, other: TextTokenizer, texts: Sequence[str]) -> float:
    """By processor time, the least of three runs on each text, taken in turns."""

    def seconds(tokenizer: TextTokenizer, text: str) -> float:
        started = time.process_time()
        count(tokenizer, [text])
        return time.process_time() - started

    runs = [[(seconds(one, text), seconds(other, text)) for _ in range(3)] for text in texts]
    ours, theirs = (sum(min(run[side] for run in each) for each in runs) for side in (0, 1))
    return ours / theirs


def main(
    data: Path,
    cache: Annotated[Path, typer.Option(help="Each window's logits are kept here.")],
    files: Annotated[list[Path] | None, typer.Argument()] = None,
    model: str = DEFAULT_MODELS["qa"],
    questions: Size = 100,
) -> None:
    served = Model.of(model, resolve(model), Settings())
    runner = SavedPasses(served, cache)
    folded, kept = (Study(with_layout(served, keep), runner) for keep in (False, True))
    typer.echo(f"{served.bundle.manifest.source}, {served.runtime}")
    rows = [("file", "tokens, kept", "folded")]
    for file in files or ():
        text = read_file(file.read_bytes()).text
        counts = (f"{count(each.model.bundle.tokenizer, [text]):,}" for each in (kept, folded))
        rows.append((file.name, next(counts), next(counts)))
    if files:
        typer.echo(f"\n{table(rows)}")
    if questions:
        dataset = reported_part(data, questions)
        heading = data.stem, f"{len(dataset.documents)} documents"
        typer.echo(f"\n{table([heading, *compare(dataset, folded, kept)])}")


if __name__ == "__main__":
    typer.run(main)
