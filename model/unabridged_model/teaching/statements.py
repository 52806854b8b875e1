"""A taught model of statements: it finds the evidence as a clause, and sees which way it leans."""

from dataclasses import dataclass

import numpy as np

from unabridged_model.bundle.scores import sigmoid
from unabridged_model.teaching.clauses import ClauseHead, Scores
from unabridged_model.teaching.sentences import Sentences

_WEIGHED = 3  # sentences


@dataclass(frozen=True)
class StatementHead(ClauseHead):
    leanings: Scores  # [terms, statements]: log-odds of yes against no
    usual: Scores  # [statements]: the same, with no terms

    def chances(self, sentences: Sentences, number: int, log_odds: Scores) -> tuple[float, float]:
        """Of yes and of no for a statement, from each sentence's log-odds of being its evidence."""
        if not len(rows := np.argsort(-log_odds, kind="stable")[:_WEIGHED]):
            return 0, 0
        terms = [sentences[row : row + 1].terms[0] for row in rows]
        own = self.vocabulary.matrix(terms) @ self.leanings[:, number] + self.usual[number]
        yes = sigmoid(np.average(own, weights=np.exp(log_odds[rows] - log_odds[rows[0]])))
        stated = sigmoid(log_odds[rows[0]])
        return float(stated * yes), float(stated * (1 - yes))
