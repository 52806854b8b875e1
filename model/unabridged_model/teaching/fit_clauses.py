"""Teaching clauses: a linear SVM for each label, then one mix of signals for all of them.

The mix, each label's bias and the threshold are fitted on scores that were held out, over folds of
documents. So a signal weighs only as much as it helps on documents that the SVMs have not seen.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from unabridged_model.datasets.dataset import Document
from unabridged_model.teaching.cells import Cells, Flags, best_threshold, right_spans
from unabridged_model.teaching.clauses import NUM_PARTS, SIGNALS, ClauseHead, Scores, parts_of
from unabridged_model.teaching.sentences import Sentences
from unabridged_model.teaching.vocabulary import Vocabulary

NUM_FOLDS = 5

_NUM_CANDIDATES = 10  # sentences of a cell, from which the mix learns to choose
_MOST_PRESENT = 2 / 3  # of the cells; with more, there are too few that lack their clause
# What a few documents are drawn toward, in the order of `SIGNALS`. They suit contracts.
_USUAL_MIX, _USUAL_BIAS = np.array([6.0, 0.8, 0.8, 0.25, 0.45, 5.0, 0.4, 0.0]), -3.0


class _Examples:
    def __init__(
        self, documents: Sequence[Document], texts: Sequence[Sentences], labels: Sequence[str]
    ) -> None:
        self.texts = texts
        rows = [terms for text in texts for terms in text.terms]
        self.vocabulary = Vocabulary.of(rows)
        self.names = self.vocabulary.names(labels)
        self.matrix = self.vocabulary.matrix(rows).astype(np.float64)
        self.owners = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
        self.parts = np.concatenate([parts_of(text) for text in texts])
        self.vectors = np.concatenate([text.vectors - text.vectors.mean(axis=0) for text in texts])
        self.is_present = np.array([[x in each.labels for x in labels] for each in documents])
        is_unknown = np.array([[x in each.unknown for x in labels] for each in documents])
        self.is_known = self.is_present | ~is_unknown  # [documents, labels]
        self.is_right = [  # for each document, [sentences, labels]
            np.stack(
                [right_spans(text.spans, (x for x in each.spans if x.label == y)) for y in labels],
                1,
            )
            for each, text in zip(documents, texts, strict=True)
        ]

    def fit(self, is_taken: Flags, on_label: Callable[[], object]) -> ClauseHead:
        """On these documents. The mix is yet to be fitted."""
        taken = is_taken[self.owners]
        matrix, wanted = self.matrix[taken], np.concatenate(self.is_right)[taken]
        is_known = self.is_known[self.owners[taken]]
        weights = np.zeros_like(self.names)
        floor = np.zeros(wanted.shape[1], np.float32)
        for label, own in enumerate(is_known.T):
            if len(np.unique(wanted[own, label])) == 2:
                rows = matrix if own.all() else matrix[own]
                weights[:, label], floor[label] = _svm(rows, wanted[own, label])
            on_label()
        places = _places(self.parts[taken], self.owners[taken], wanted)
        directions = _directions(self.vectors[taken], wanted)
        return ClauseHead(
            self.vocabulary, weights, floor, self.names, places, directions, _USUAL_MIX, floor
        )


def fit_clauses(
    documents: Sequence[Document],
    texts: Sequence[Sentences],
    labels: Sequence[str],
    on_progress: Callable[[float], object] = lambda share: None,
) -> tuple[ClauseHead, Cells]:
    """The head, and how it did on held-out documents. It reads vectors only if they helped."""
    examples = _Examples(documents, texts, labels)
    folds = _folds(examples.is_present)
    shares = iter(np.linspace(0, 1, 1 + (folds.max() + 2) * len(labels))[1:].tolist())

    def on_label() -> None:
        on_progress(next(shares))

    shape = len(texts), len(labels), _NUM_CANDIDATES
    signals = np.zeros((*shape, len(SIGNALS)))
    is_real, is_right = np.zeros(shape, bool), np.zeros(shape, bool)
    for fold in range(folds.max() + 1):
        head = examples.fit(folds != fold, on_label)
        for number in np.flatnonzero(folds == fold).tolist():
            own = np.stack(np.broadcast_arrays(*head.signals(texts[number])), axis=-1)
            rows = np.argsort(-own @ _USUAL_MIX, axis=0, kind="stable")[:_NUM_CANDIDATES].T
            columns, count = np.arange(len(labels))[:, None], rows.shape[1]
            signals[number, :, :count] = own[rows, columns]
            is_real[number, :, :count] = examples.is_known[number, :, None]
            is_right[number, :, :count] = examples.is_right[number][rows, columns]

    if examples.is_present.sum() > _MOST_PRESENT * examples.is_known.sum():
        # Nothing would teach it to say "absent". So each document counts again, less its clauses.
        is_real = np.concatenate([is_real, is_real & ~is_right & examples.is_present[..., None]])
        signals = np.concatenate([signals] * 2)
        is_right = np.concatenate([is_right, is_right & False])

    def attempt(signals: Scores) -> tuple[Scores, Scores, Cells]:
        mix, bias = _mix(signals, is_real, is_right)
        log_odds = np.where(is_real, signals @ mix + bias[:, None], -np.inf)
        best = np.take_along_axis(is_right, log_odds.argmax(axis=-1, keepdims=True), -1)[..., 0]
        scores = log_odds.max(axis=-1)
        threshold = best_threshold(scores, best, int(examples.is_present.sum()))
        cells = Cells(examples.is_present, best[: len(texts)], scores[: len(texts)] >= threshold)
        return mix, bias - threshold, cells

    head = examples.fit(np.ones(len(texts), bool), on_label)
    mix, bias, cells = attempt(signals * (np.array(SIGNALS) != "vector"))
    richer = attempt(signals) if len(head.directions) else None
    if richer and richer[2].quality().f1 > cells.quality().f1:
        mix, bias, cells = richer
    else:
        head = replace(head, directions=head.directions[:0])
    return replace(head, mix=mix.astype(np.float32), bias=bias.astype(np.float32)), cells


def _folds(is_present: Flags) -> NDArray[np.int64]:
    """Each document's fold. The documents that have the rarest labels are dealt out first."""
    rarest = np.where(is_present, is_present.sum(axis=0), len(is_present) + 1)
    order = np.lexsort([rarest.argmin(axis=1), rarest.min(axis=1)])
    return np.argsort(order) % NUM_FOLDS


def _svm(matrix: sparse.csr_array, wanted: Flags) -> tuple[Scores, float]:
    svm = LinearSVC(class_weight={0: 1, 1: 3}, dual=True, tol=0.1, max_iter=30, random_state=0)
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        svm.fit(matrix, wanted.astype(int))  # stopping early ranks as well, and far sooner
    return svm.coef_[0], svm.intercept_[0] + 1


def _places(parts: NDArray[np.int64], owners: NDArray[np.int64], wanted: Flags) -> Scores:
    """How much likelier each label is in each part than anywhere. Each document has one vote."""
    per_document = np.zeros((owners.max() + 1, wanted.shape[1]))
    np.add.at(per_document, owners, wanted)
    votes = np.zeros((NUM_PARTS, wanted.shape[1]))
    np.add.at(votes, parts, wanted / np.maximum(per_document[owners], 1))
    near = np.eye(NUM_PARTS) + 0.5 * (np.eye(NUM_PARTS, k=1) + np.eye(NUM_PARTS, k=-1))
    votes = 1 + 2 * (near / near.sum(axis=1, keepdims=True)) @ votes
    return np.asarray(np.log(votes / votes.mean(axis=0)), np.float32)


def _directions(vectors: Scores, wanted: Flags) -> Scores:
    """Fisher's discriminant for each label, scaled so that its scores deviate by 1."""
    spread = vectors.T @ vectors / len(vectors)
    damped = spread + (np.trace(spread) / max(len(spread), 1) + 1e-9) * np.eye(len(spread))
    found = np.linalg.solve(damped, vectors.T @ wanted)
    deviations = np.sqrt((found * (spread @ found)).sum(axis=0))
    return np.asarray(found / np.maximum(deviations, 1e-9), np.float32)


def _mix(signals: Scores, is_real: Flags, is_right: Flags) -> tuple[Scores, Scores]:
    """A softmax over each cell's candidates and "absent", fitted to choose a right one."""
    size, is_absent = len(SIGNALS), ~is_right.any(axis=-1)

    def loss(change: Scores) -> tuple[float, Any]:
        mix, bias = _USUAL_MIX + change[:size], _USUAL_BIAS + change[size] + change[size + 1 :]
        odds = np.exp((signals @ mix + bias[:, None]).clip(-40, 40)) * is_real
        total, good = 1 + odds.sum(axis=-1), (odds * is_right).sum(axis=-1) + is_absent
        slope = odds / total[..., None] - odds * is_right / good[..., None]
        by_label = slope.sum(axis=(0, 2))
        gradient = np.r_[np.tensordot(slope, signals, 3), by_label.sum(), by_label]
        return np.log(total / good).sum() + change @ change, gradient + 2 * change

    change = optimize.minimize(loss, np.zeros(size + 1 + signals.shape[1]), jac=True).x
    return _USUAL_MIX + change[:size], _USUAL_BIAS + change[size] + change[size + 1 :]
