"""Teaching document labels, by ridge regression.

Leaving one document out at a time chooses which part of a document to weigh, how far to trust the
labels' own names, and whether to read vectors. It also scales the scores and fits the threshold.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse, special
from sklearn.linear_model import Ridge

from unabridged_model.datasets.dataset import Document
from unabridged_model.teaching.cells import Cells, Flags, best_threshold
from unabridged_model.teaching.clauses import Scores
from unabridged_model.teaching.labels import LabelHead, pool
from unabridged_model.teaching.sentences import Sentences, terms_of, whole
from unabridged_model.teaching.vocabulary import Vocabulary

EVERYWHERE = 1e9

_NEAR = 30, 100, 300, 1000  # words
_FROM_START = [(EVERYWHERE, 0), *((x, 0) for x in _NEAR)]
_REACHES = [*_FROM_START, *((0, x) for x in _NEAR), (100, 100)]
_NAME_WEIGHTS = 0, 2, 4
_VECTOR_WEIGHTS = 0, 1, 3
_RIDGE = 0.3
_MAX_COMPARED = 1500  # documents; the choices take cubic time, so they are made on a sample


@dataclass(frozen=True)
class _Attempt:
    loss: float
    scale: float
    shift: float
    logits: Scores  # [documents, labels], each with its document left out
    reach: Scores
    name_weight: float
    vector_weight: float


def fit_labels(
    documents: Sequence[Document],
    texts: Sequence[Sentences],
    labels: Sequence[str],
    on_progress: Callable[[float], object] = lambda share: None,
    *,
    is_multi_label: bool,
    reaches: Sequence[tuple[float, float]] = _REACHES,
) -> tuple[LabelHead, Cells]:
    """The head, and how it did on held-out documents. It reads vectors only if they helped."""
    joined = [np.concatenate([terms_of(""), *text.terms]) for text in texts]
    vocabulary = Vocabulary.of([*joined, *2 * [terms_of(label) for label in labels]])
    names = vocabulary.names(labels)
    wanted = np.array([[label in each.labels for label in labels] for each in documents])
    sample = np.sort(np.random.default_rng(0).permutation(len(texts))[:_MAX_COMPARED])

    def features(reach: Scores, texts: Sequence[Sentences]) -> tuple[sparse.csr_array, Scores]:
        pooled = (whole(pool(vocabulary, reach, text))[1:] for text in texts)
        rows, vectors = zip(*((sparse.csr_array(x[None]), y) for x, y in pooled), strict=True)
        return sparse.vstack(rows), np.array(vectors)

    attempts = []
    for number, reach in enumerate(np.array(reaches, np.float32), 1):
        matrix, vectors = features(reach, [texts[n] for n in sample])
        kernel, named = (matrix @ matrix.T).toarray(), matrix @ names
        for vector_weight in _VECTOR_WEIGHTS if vectors.size else (0,):
            smoother = _smoother(kernel + vector_weight**2 * vectors @ vectors.T)
            for name_weight in _NAME_WEIGHTS:
                left = smoother @ (wanted[sample] - name_weight * named) + name_weight * named
                loss, scale, shift = _scaled(left, wanted[sample], is_multi_label)
                choices = reach, name_weight, vector_weight
                attempts.append(_Attempt(loss, scale, shift, scale * left + shift, *choices))
        on_progress(number / (len(reaches) + 1))
    best = min(attempts, key=lambda attempt: round(attempt.loss, 3))

    matrix, vectors = features(best.reach, texts)
    vectors = best.vector_weight * vectors[:, : None if best.vector_weight else 0]
    ridge = Ridge(_RIDGE, solver="sparse_cg").fit(
        sparse.hstack([matrix, vectors], format="csr"), wanted - best.name_weight * matrix @ names
    )
    found, size = ridge.coef_.reshape(len(labels), -1).T, len(vocabulary.terms)
    is_present = wanted[sample]
    if is_multi_label:
        threshold = best_threshold(best.logits, is_present, int(is_present.sum()))
        is_given = best.logits >= threshold
    else:
        threshold, is_given = 0, np.arange(len(labels)) == best.logits.argmax(axis=1)[:, None]
    arrays = (
        best.scale * (found[:size] + best.name_weight * names),
        best.scale * best.vector_weight * found[size:],
        best.scale * np.ravel(ridge.intercept_) + best.shift - threshold,
    )
    on_progress(1)
    head = LabelHead(vocabulary, best.reach, *(each.astype(np.float32) for each in arrays))
    return head, Cells(is_present, is_present & is_given, is_given)


def best_reach(
    documents: Sequence[Document], labels: Sequence[str], *, is_multi_label: bool
) -> int:
    """In words from the start, or 0 if all should count alike. A stream does not know its end."""
    texts = [Sentences.of(each.text) for each in documents]
    head, _ = fit_labels(
        documents, texts, labels, is_multi_label=is_multi_label, reaches=_FROM_START
    )
    return int(head.reach[0]) if head.reach[0] < EVERYWHERE else 0


def _smoother(kernel: Scores) -> Scores:
    """It turns all documents' targets into each one's prediction from the others alone."""
    inverse = np.linalg.inv(kernel.astype(np.float64) + _RIDGE * np.eye(len(kernel)))
    sums = inverse.sum(axis=0)
    inverse -= np.outer(sums, sums) / sums.sum()  # for the intercept
    return np.asarray(np.eye(len(kernel)) - inverse / np.diag(inverse)[:, None])


def _scaled(scores: Scores, wanted: Flags, is_multi_label: bool) -> tuple[float, float, float]:
    """The mean loss, and the scale and shift that make the scores logits."""

    def loss(given: Scores) -> float:
        logits = given[0] * (scores - 0.5) + given[1]
        if is_multi_label:
            total = np.logaddexp(0, np.where(wanted, -logits, logits)).sum()
        else:
            total = -special.log_softmax(logits, axis=1)[wanted].sum()
        # A few documents that are all right must not make for certainty.
        return float(total + 0.005 * (given[0] - 8) ** 2 + 0.1 * given[1] ** 2) / len(scores)

    found = optimize.minimize(loss, np.array([8.0, 0]), bounds=[(1, None), (None, None)])
    return found.fun, found.x[0], found.x[1] - found.x[0] / 2
