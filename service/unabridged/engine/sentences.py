"""Requests that taught models and wordings answer. They score sentences, and read no window."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from unabridged.engine.consulting import SecondReader
from unabridged.engine.judging import judgement
from unabridged.engine.model import Matcher, TaughtModel
from unabridged.engine.plan import Encoder, Source, about, is_read_whole, warnings_about
from unabridged_client.errors import InputError
from unabridged_client.schema.classify import ClassifyOptions, ClassifyReply, Evidence, Verdict
from unabridged_client.schema.common import Reply, Usage
from unabridged_client.schema.judge import Judgement, JudgeOptions, JudgeReply, Quote, Ruling
from unabridged_client.schema.tag import TaggedSpan, TagOptions, TagReply
from unabridged_model.bundle.scores import sigmoid, to_scores
from unabridged_model.search.vectors import Vector
from unabridged_model.teaching.clauses import THRESHOLD, ClauseHead, Scores, best_spans
from unabridged_model.teaching.labels import LabelHead
from unabridged_model.teaching.sentences import SLICE, Sentences, Sliced, whole
from unabridged_model.teaching.statements import StatementHead
from unabridged_model.teaching.wordings import Matching, Wording
from unabridged_model.text.passages import Passage

NO_VECTORS = "No vector model is served, so descriptions were matched by their words alone."

_FOR_WINDOWS = "pooling", "window_scores", "by", "candidate_labels"
_EVIDENCE = 3  # spans


def plain(statement: str) -> str:
    """Two statements are the same, however they are spaced and whatever their case."""
    return " ".join(statement.casefold().replace("’", "'").split()).rstrip(".")


@dataclass(frozen=True)
class _Text:
    text: str
    sentences: Sentences

    @cached_property
    def _breaks(self) -> list[int]:
        return [each.start() for each in re.finditer("\f", self.text)]

    def quote(self, start: int, end: int) -> dict[str, Any]:
        page = 1 + bisect_left(self._breaks, start) if self._breaks else None
        return {"text": self.text[start:end], "start": start, "end": end, "page": page}


@dataclass(frozen=True)
class SentencePlan:
    options: TagOptions | ClassifyOptions | JudgeOptions
    model: TaughtModel | Matcher
    encoder: Encoder | None  # if it needs the document's vectors, and a model gives any
    second: SecondReader | None = None  # for statements

    def __post_init__(self) -> None:
        if isinstance(self.options, TagOptions):
            self.options.check_labels(self._labels)
        elif isinstance(self.options, JudgeOptions):
            known = set(map(plain, self._labels))
            for other in (x for x in self.options.statements if plain(x) not in known):
                raise InputError(
                    f"The model {self.model.name!r} was not taught the statement {other!r:.200}. "
                    f"Use one of its own, such as {self._labels[0]!r}, or an NLI model."
                )
        elif unfit := self.options.model_dump(include={*_FOR_WINDOWS}, exclude_defaults=True):
            raise InputError(
                f"The model {self.model.name!r} was taught, and weighs a whole document's "
                f"sentences in its own way. Leave out `{min(unfit)}`."
            )

    @property
    def queries(self) -> list[str]:
        """The descriptions whose vectors `reply` needs."""
        given = getattr(self.options, "wordings", None) or {}
        return [each.description for each in given.values() if self.encoder and not each.examples]

    def reply(
        self, source: Source, text: str, passages: Sequence[Passage], vectors: Sequence[Vector]
    ) -> Sliced[Reply]:
        """From the text, its passages, and a vector for each of `queries`."""
        read = _Text(text, (yield from Sentences.cut(text, passages)))
        count = len(passages)
        common = Reply(
            model=self.model.name,
            fingerprint=self.model.fingerprint,
            usage=Usage(tokens=read.sentences.num_words, windows=count, windows_read=count),
            warnings=warnings_about(source),
            document=about(source),
        )
        if isinstance(self.options, ClassifyOptions):
            return (yield from self._classify(self.options, read, common))
        if isinstance(self.options, JudgeOptions):
            results = yield from self._judge(self.options, read, is_read_whole(source))
            return JudgeReply(**dict(common), results=results)
        if self.options.needs_vectors and not self.encoder:
            common.warnings.append(NO_VECTORS)
        return (yield from self._tag(self.options, read, vectors, common))

    @property
    def _labels(self) -> Sequence[str]:
        if isinstance(self.model, TaughtModel):
            return self.model.manifest.labels
        return list(getattr(self.options, "wordings", ()))

    def _classify(
        self, options: ClassifyOptions, read: _Text, common: Reply
    ) -> Sliced[ClassifyReply]:
        assert isinstance(self.model, TaughtModel)
        head, kind = self.model.taught.head, self.model.manifest.head
        assert isinstance(head, LabelHead)
        assert kind in ("single_label", "multi_label")

        def named(values: Sequence[float]) -> dict[str, float]:
            return dict(zip(self._labels, values, strict=True))

        def evidence(label: str) -> Iterator[Evidence]:
            own = shares[:, self._labels.index(label)]
            for row in np.argsort(-own, kind="stable")[: options.evidence]:
                alone = named(to_scores(whole(head.weigh(read.sentences[row : row + 1]))[0], kind))
                quote = read.quote(*read.sentences.spans[row].tolist())
                yield Evidence(**quote, label=label, score=alone[label])

        logits, shares = yield from head.weigh(read.sentences)
        verdict = Verdict.by_scores(named(to_scores(logits, kind)), kind, THRESHOLD)
        return ClassifyReply(
            **dict(common),
            **dict(verdict),
            logits=named(logits.tolist()),
            evidence=[each for label in verdict.given for each in evidence(label)],
        )

    def _judge(self, options: JudgeOptions, read: _Text, is_all: bool) -> Sliced[list[Judgement]]:
        assert isinstance(self.model, TaughtModel)
        head, known = self.model.taught.head, list(map(plain, self._labels))
        assert isinstance(head, StatementHead)
        table, outline = (yield from head.log_odds(read.sentences)), read.sentences.outline
        results = []
        for statement in options.statements:
            own = table[:, (number := known.index(plain(statement)))]
            yes, no = head.chances(read.sentences, number, own)
            spans = enumerate(best_spans(read.sentences, sigmoid(own), 0, _EVIDENCE))
            evidence = [
                Quote(**read.quote(start, end), section=outline.section_at(start))
                for rank, (start, end, score) in spans
                if score >= THRESHOLD or not rank
            ]
            chances: dict[Ruling, float] = {"yes": yes, "no": no, "not_stated": 1 - yes - no}
            results.append(judgement(statement, chances, evidence, is_all))
            yield
        return results

    def _tag(
        self, options: TagOptions, read: _Text, vectors: Sequence[Vector], common: Reply
    ) -> Sliced[TagReply]:
        least = THRESHOLD if options.threshold is None else options.threshold
        log_odds, found = (yield from self._scorer(options, read.sentences, vectors)), []
        for number, label in enumerate(self._labels):
            if options.labels is None or label in options.labels:
                best = best_spans(read.sentences, sigmoid(log_odds(number)), least, options.top_k)
                for count, (start, end, score) in enumerate(best, 1):
                    found.append((start, end, label, score))
                    if not count % SLICE:
                        yield
                if len(read.sentences) > SLICE:
                    yield
        found.sort()
        page, following = options.page(found)
        spans = [
            TaggedSpan(**read.quote(start, end), label=label, score=score)
            for start, end, label, score in page
        ]
        return TagReply(**dict(common), spans=spans, next=following)

    def _scorer(
        self, options: TagOptions, sentences: Sentences, vectors: Sequence[Vector]
    ) -> Sliced[Callable[[int], Scores]]:
        """What gives each sentence's log-odds for a label's number."""
        if isinstance(self.model, TaughtModel):
            head = self.model.taught.head
            assert isinstance(head, ClauseHead)
            table = yield from head.log_odds(sentences)
            return lambda number: table[:, number]
        known, wordings = dict(zip(self.queries, vectors, strict=True)), []
        for each in (options.wordings or {}).values():
            vector = None if each.examples else known.get(each.description or "")
            wordings.append(Wording(each.description, each.examples, each.counterexamples, vector))
        return (yield from Matching.of(sentences, wordings)).log_odds
