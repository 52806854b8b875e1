"""Judging statements. A search finds a few sentences for each, and an NLI model reads each alone.

A language model reads the whole document instead, and those sentences are only its evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import numpy as np
from numpy.typing import NDArray

from unabridged.engine.consulting import SecondReader
from unabridged.engine.model import Model
from unabridged.engine.plan import Encoder, Plan, Source, about, common_to, warnings_of
from unabridged.engine.search import Chosen, find
from unabridged.engine.steps import Found, Program, Read, ReadWindows, Structures
from unabridged_client.schema.common import FocusUsage, Status
from unabridged_client.schema.judge import Judgement, JudgeOptions, JudgeReply, Quote, Ruling
from unabridged_model.bundle.scores import to_scores
from unabridged_model.reading.reading import AnyReading
from unabridged_model.search.fusion import Hit
from unabridged_model.search.words import content_terms
from unabridged_model.tasks.judge import JudgeState
from unabridged_model.text.outline import Outline
from unabridged_model.text.sentences import sentence_ends

SURE = 0.85  # the least chance of a verdict that is found or absent

_PASSAGES, _SENTENCES, _EVIDENCE = 4, 4, 2
_BY_RANK = 0.05  # what a sentence's share of the words loses for each passage that ranks higher
_NEAR = 0.3  # a sentence whose share is this far behind the best one's is not read
# For the log-odds of each verdict against `not_stated`: a constant, and the weights of a sentence's
# log-odds for it, of those for the other verdict, and of its share of the statement's words.
# `python -m loadtests.quality.statements DATA --fit` fits them.
WEIGHTS = np.array([[-2.12, 0.3, -0.09, 4.75], [-4.46, 0.23, 0.03, 6.49]])


@dataclass(frozen=True)
class Judging:
    plan: Plan
    encoder: Encoder | None
    second: SecondReader | None = None

    @property
    def model(self) -> Model:
        return self.plan.model

    @property
    def options(self) -> JudgeOptions:
        return cast("JudgeOptions", self.plan.options)

    @property
    def reads_all(self) -> bool:
        """As a language model does."""
        return bool(self.model.manifest.frames)


@dataclass(frozen=True)
class Offer:
    """A statement's sentences, as the model has read them."""

    quotes: Sequence[Quote]
    signals: NDArray[np.float64]  # [2, 4, sentences]: for yes and for no, what `WEIGHTS` weigh

    @classmethod
    def of(cls, chosen: Sequence[tuple[Quote, float]], states: Sequence[JudgeState]) -> "Offer":
        yes, no = np.clip([[x.yes for x in states], [x.no for x in states]], -8, 8)
        ones, shares = np.ones(len(chosen)), [share for _, share in chosen]
        signals = np.array([[ones, yes, no, shares], [ones, no, yes, shares]])
        return cls([quote for quote, _ in chosen], signals)

    def odds(self, weights: NDArray[np.float64] = WEIGHTS) -> NDArray[np.float64]:
        """[2, sentences]: of yes and of no, against `not_stated`."""
        return np.asarray(np.exp(np.einsum("vw,vws->vs", weights, self.signals)))


def _candidates(
    judging: Judging, source: Source
) -> Program[tuple[Found, list[list[tuple[Quote, float]]]]]:
    statements = judging.options.statements
    found = yield from find(judging.encoder, Chosen([source]), statements, _PASSAGES)
    [structure] = yield from Structures([source])
    return found, [
        _sentences(statement, hits, found, structure.outline)
        for statement, hits in zip(statements, found.hits, strict=True)
    ]


def offers(
    judging: Judging, source: Source
) -> Program[tuple[Found, list[Offer], list[AnyReading]]]:
    plan = judging.plan
    found, chosen = yield from _candidates(judging, source)
    asked = [(x.text, task) for task, own in zip(plan.tasks, chosen, strict=True) for x, _ in own]
    readings = yield from ReadWindows(plan.model, asked)
    states = (reading.state for reading in readings)
    return found, [Offer.of(own, [next(states) for _ in own]) for own in chosen], readings


def judged(judging: Judging, source: Source) -> Program[JudgeReply]:
    if judging.reads_all:
        return (yield from _asked(judging, source))
    found, read, readings = yield from offers(judging, source)
    plan, tokens = judging.plan, sum(reading.num_tokens for reading in readings)
    return JudgeReply(
        model=plan.model.name,
        fingerprint=plan.model.fingerprint,
        usage=FocusUsage(
            tokens=tokens,
            windows=None,
            windows_read=sum(reading.num_windows for reading in readings),
            tokens_read=tokens,
            passages=found.num_passages,
            passages_read=sum(map(len, found.hits)),
        ),
        warnings=[*found.warnings, *warnings_of(plan, readings)],
        document=about(source),
        results=[
            _weighed(statement, offer, found.is_all)
            for statement, offer in zip(judging.options.statements, read, strict=True)
        ],
    )


def _asked(judging: Judging, source: Source) -> Program[JudgeReply]:
    """A language model's scores are not fitted chances, so none of its verdicts is sure."""
    statements = judging.options.statements
    [[reading]] = yield from Read(judging.plan, [source])
    chosen: list[list[tuple[Quote, float]]] = [[] for _ in statements]
    if reading.is_finished:
        _, chosen = yield from _candidates(judging, source)
    results = []
    for statement, state, own in zip(statements, reading.state.each, chosen, strict=True):
        yes, no, neither = to_scores(np.array([state.yes, state.no, 0]), "single_label")
        chances: dict[Ruling, float] = {"yes": yes, "no": no, "not_stated": neither}
        evidence = [quote for quote, share in own[:_EVIDENCE] if share]
        result = judgement(statement, chances, evidence, is_whole=False)
        results.append(result.model_copy(update={"status": "unsure"}))
    return JudgeReply(**dict(common_to(judging.plan, [reading], source)), results=results)


def judgement(
    statement: str, chances: dict[Ruling, float], evidence: list[Quote], is_whole: bool
) -> Judgement:
    """Unless the document `is_whole`, what it does not state may be in the rest."""
    verdict = max(chances, key=chances.__getitem__)
    status: Status = "found" if verdict != "not_stated" else "absent" if is_whole else "unsure"
    status = status if chances[verdict] >= SURE else "unsure"
    return Judgement(
        statement=statement,
        verdict=verdict,
        status=status,
        score=chances[verdict],
        evidence=[] if status == "absent" else evidence,
    )


def _sentences(
    statement: str, hits: Sequence[Hit], found: Found, outline: Outline
) -> list[tuple[Quote, float]]:
    """Those with most of its words, each with its share of them."""
    words, ranked = content_terms(statement), []
    for rank, hit in enumerate(hits):
        text, origin = hit.passage.text, hit.passage.start
        for first, last in pairwise(sorted({0, *sentence_ends(text), len(text)})):
            first = last - len(text[first:last].lstrip())
            start, end = outline.past_heading(origin + first), origin + last
            if start < end and (span := outline.without_furniture(start, end)):
                own = text[span[0] - origin : span[1] - origin].rstrip()
                page = hit.passage.page + text.count("\f", 0, span[0] - origin)
                quote = Quote(
                    text=own,
                    start=span[0],
                    end=span[0] + len(own),
                    page=page if found.has_pages(hit.document) else None,
                    section=outline.section_at(span[0]),
                )
                share = len(words & content_terms(own)) / max(len(words), 1)
                ranked += [(share - _BY_RANK * rank, quote, share)] * bool(own)
    ranked.sort(key=lambda each: -each[0])
    return [(x, share) for key, x, share in ranked[:_SENTENCES] if key >= ranked[0][0] - _NEAR]


def _weighed(statement: str, offer: Offer, is_all: bool) -> Judgement:
    yes, no = (odds := offer.odds()).max(axis=1, initial=0).tolist()
    chances: dict[Ruling, float] = {"yes": yes, "no": no, "not_stated": 1}
    chances = {verdict: own / (1 + yes + no) for verdict, own in chances.items()}
    own = odds[int(no > yes)]
    order = np.argsort(-own, kind="stable")[:_EVIDENCE]
    evidence = [offer.quotes[n] for n in order if own[n] > 1 or n == order[0]]
    return judgement(statement, chances, evidence, is_all)
