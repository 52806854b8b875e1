"""Verdicts on ContractNLI: taught, by cross-validation and beside TF-IDF, or by the NLI model.

Usage: python -m loadtests.quality.statements DATA [--untaught | --fit]

`--fit` fits the NLI model's weights on every fourth document and on statements.yaml, which counts
three times. `--untaught` judges another quarter of the documents.
"""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import typer
import yaml
from scipy import optimize, sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from unabridged import Reader
from unabridged.engine import judging
from unabridged.evaluation.tables import table
from unabridged_client.schema.judge import JudgeOptions
from unabridged_model.datasets.dataset import Dataset, Document
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.teaching.cells import right_spans
from unabridged_model.teaching.sentences import Sentences
from unabridged_model.teaching.teach import teach

FOLDS, VERDICTS = 5, ("yes", "no", "not_stated")
EXAMPLE = Path(__file__).parents[2] / "examples" / "contract.txt"
BORDERS = np.arange(-1, 0.5, 0.1)  # TF-IDF is given whichever turns out best


def judged(reader: Reader, documents: Sequence[Document]) -> Iterator[tuple[str, bool]]:
    for document in documents:
        for each in reader.judge(document.text, list(document.verdicts)).results:
            yield each.status, each.verdict == document.verdicts[each.statement]


def tf_idf(known: Sequence[Document], new: Sequence[Document]) -> Iterator[Any]:
    """A linear SVM for the evidence, and one for yes or no. Whether each border gets it right."""
    spans = {x.id: Sentences.of(x.text).spans for x in (*known, *new)}
    texts = {x.id: [x.text[start:end] for start, end in spans[x.id]] for x in (*known, *new)}
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
    matrix = sparse.csr_array(words.fit_transform([each for x in known for each in texts[x.id]]))
    for statement in known[0].verdicts:
        own = ((x, (span for span in x.spans if span.label == statement)) for x in known)
        is_evidence = np.concatenate([right_spans(spans[x.id], labelled) for x, labelled in own])
        said = np.array([x.verdicts[statement] for x in known for _ in texts[x.id]])[is_evidence]
        finder = LinearSVC(class_weight="balanced").fit(matrix, is_evidence)
        chooser = LinearSVC().fit(matrix[is_evidence], said) if len(set(said)) > 1 else None
        for document in new:
            scores = finder.decision_function(rows := words.transform(texts[document.id]))
            verdict = chooser.predict(rows[scores.argmax()])[0] if chooser else said[0]
            verdicts = np.where(scores.max() >= BORDERS, verdict, "not_stated")
            yield verdicts == document.verdicts[statement]


def cross_validate(dataset: Dataset) -> list[tuple[str, bool]]:
    results, baseline = list[tuple[str, bool]](), list[Any]()
    for fold in range(FOLDS):
        new = dataset.documents[fold::FOLDS]
        known = tuple(each for each in dataset.documents if each not in new)
        with tempfile.TemporaryDirectory() as folder:
            texts = [Sentences.of(each.text) for each in known]
            teach(replace(dataset, documents=known), texts).save(Path(folder))
            results += judged(Reader(folder), new)
        baseline += tf_idf(known, new)
    print(f"TF-IDF: {np.mean(baseline, axis=0).max():.1%}")
    return results


def fit_weights(documents: Sequence[Document]) -> None:
    reader, examples = Reader(), list[tuple[judging.Offer, int]]()
    for each in documents:
        plan = reader._models.plan(JudgeOptions(statements=list(each.verdicts)))
        _, offers, _ = reader._host.run(judging.offers(cast("judging.Judging", plan), each.text))
        examples += zip(offers, map(VERDICTS.index, each.verdicts.values()), strict=True)

    def loss(weights: Any) -> float:
        odds = ([*x.odds(weights.reshape(2, -1)).max(axis=1, initial=1e-9), 1] for x, _ in examples)
        losses = (np.log(sum(x) / x[right]) for x, (_, right) in zip(odds, examples, strict=True))
        return float(sum(losses) + 0.05 * weights @ weights)

    print(optimize.minimize(loss, np.zeros(judging.WEIGHTS.size)).x.reshape(2, -1).round(2))


def main(data: Path, untaught: bool = False, fit: bool = False) -> None:
    dataset = load_dataset(data)
    if fit:
        by_verdict = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))
        verdicts = {each: verdict for verdict, own in by_verdict.items() for each in own}
        plain = Document("", EXAMPLE.read_text("utf-8"), "", verdicts=verdicts)
        fit_weights([*dataset.documents[::4], *[plain] * 3])
        return
    others = dataset.documents[1::4]
    results = list(judged(Reader(), others)) if untaught else cross_validate(dataset)
    groups = {"all": [is_right for _, is_right in results]} | {
        status: [is_right for own, is_right in results if own == status]
        for status in ("found", "absent", "unsure")
    }
    print(table([name, f"{sum(x)} of {len(x)}"] for name, x in groups.items()))


if __name__ == "__main__":
    typer.run(main)
