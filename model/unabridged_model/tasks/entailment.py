"""Zero-shot labels: an NLI model judges whether the document entails a hypothesis about each."""

import numpy as np
from numpy.typing import NDArray

from unabridged_model.bundle.manifest import Manifest

# What a window's NLI logits are reduced to, before they are pooled.
ENTAILMENT = 0  # the logit, which ranks hypotheses against one another
LOG_ODDS = 1  # of entailment against contradiction, which judges a hypothesis alone


def is_nli(manifest: Manifest) -> bool:
    return (
        manifest.head == "single_label"
        and len(manifest.labels) > 1
        and bool(manifest.pair_template)
        and _find(manifest, "entail") is not None
    )


def takes_hypotheses(manifest: Manifest) -> bool:
    """An NLI model does, and so does a language model that follows instructions."""
    return is_nli(manifest) or "chat" in manifest.frames


def reduce(logits: NDArray[np.float32], manifest: Manifest) -> NDArray[np.float32]:
    entailment, contradiction = _find(manifest, "entail"), _find(manifest, "contradict")
    assert entailment is not None
    against = np.delete(logits, entailment) if contradiction is None else logits[[contradiction]]
    return np.array([logits[entailment], logits[entailment] - np.logaddexp.reduce(against)])


def for_and_against(logits: NDArray[np.float32], manifest: Manifest) -> tuple[float, float]:
    """The log-odds of entailment and of contradiction, which a model of two labels never sees."""

    def log_odds(number: int | None) -> float:
        if number is None:
            return -99
        return float(logits[number] - np.logaddexp.reduce(np.delete(logits, number)))

    return log_odds(_find(manifest, "entail")), log_odds(_find(manifest, "contradict"))


def _find(manifest: Manifest, prefix: str) -> int | None:
    return next((n for n, x in enumerate(manifest.labels) if x.lower().startswith(prefix)), None)
