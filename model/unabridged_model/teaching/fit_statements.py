"""Teaching statements: their evidence as clauses, then yes against no among that evidence."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from unabridged_model.datasets.dataset import Document
from unabridged_model.teaching.cells import Cells, right_spans
from unabridged_model.teaching.fit_clauses import fit_clauses
from unabridged_model.teaching.sentences import Sentences
from unabridged_model.teaching.statements import StatementHead


def fit_statements(
    documents: Sequence[Document],
    texts: Sequence[Sentences],
    statements: Sequence[str],
    on_progress: Callable[[float], object],
) -> tuple[StatementHead, Cells]:
    """The head, and how well it found the evidence in held-out documents."""
    head, cells = fit_clauses(documents, texts, statements, on_progress)
    leanings, usual = np.zeros_like(head.weights), np.zeros_like(head.bias)
    for number, statement in enumerate(statements):
        rows, is_yes = [], []
        for document, text in zip(documents, texts, strict=True):
            evidence = (span for span in document.spans if span.label == statement)
            for row in np.flatnonzero(right_spans(text.spans, evidence)).tolist():
                rows.append(text.terms[row])
                is_yes.append(document.verdicts[statement] == "yes")
        if len(set(is_yes)) == 2:
            fitted = LogisticRegression(C=10).fit(head.vocabulary.matrix(rows), is_yes)
            leanings[:, number], usual[number] = fitted.coef_[0], fitted.intercept_[0]
        else:  # the other verdict has not been seen, and is as likely as one more document
            said = [each.verdicts.get(statement) for each in documents]
            usual[number] = np.log((1 + said.count("yes")) / (1 + said.count("no")))
    return StatementHead(**vars(head), leanings=leanings, usual=usual), cells
