"""Focused questions: each reads only its best passages, packed into a window or a few."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

from unabridged.engine.endpoints.qa import unfiltered
from unabridged.engine.model import Model
from unabridged.engine.plan import Encoder, Plan, warnings_of
from unabridged.engine.steps import Found
from unabridged_client.schema.common import FocusUsage
from unabridged_client.schema.qa import Answer, QAOptions, QAReply
from unabridged_model.reading.reading import AnyReading
from unabridged_model.reading.task import tokenise_question
from unabridged_model.search.fusion import Hit, PassageTable
from unabridged_model.search.packing import Pack, pack
from unabridged_model.tasks.qa import QA, Candidate
from unabridged_model.text.sentences import whole_sentences

_HITS = 32  # offered for each window


@dataclass(frozen=True)
class Focus:
    plan: Plan  # of the QA request, as if it read every window
    encoder: Encoder | None

    @property
    def model(self) -> Model:
        return self.plan.model

    @property
    def options(self) -> QAOptions:
        return cast("QAOptions", self.plan.options)

    @property
    def num_hits(self) -> int:
        """How many passages to offer for each question."""
        return _HITS * (self.options.max_windows or 1)

    def asking(self, question: str, top_k: int | None) -> "Focus":
        """For this one question, which is no longer than one that has been checked."""
        changes = {"questions": [question], "top_k": top_k or self.options.top_k}
        tokens = tokenise_question(
            self.model.bundle, question, max_tokens=self.model.manifest.window
        )
        task = replace(self.plan.tasks[0], question=tokens)
        return replace(
            self, plan=Plan(self.options.model_copy(update=changes), self.model, (task,))
        )

    def packs(self, hits: Sequence[Sequence[Hit]]) -> list[tuple[int, Pack]]:
        """From each question's hits: what to read, with the number of its question."""
        bundle, count = self.model.bundle, self.options.max_windows or 1
        return [
            (number, each)
            for number, (task, own) in enumerate(zip(self.plan.tasks, hits, strict=True))
            for each in pack(own, bundle.tokenizer, task.layout(bundle.manifest).room, count)
        ]

    def task(self, number: int, packed: Pack) -> QA:
        return replace(cast("QA", self.plan.tasks[number]), selection=None, borders=packed.borders)

    def reply(
        self, scope: Found, packs: Sequence[tuple[int, Pack]], readings: Sequence[AnyReading]
    ) -> QAReply:
        """Each answer names its document."""
        model, found = self.model, [list[Answer]() for _ in self.plan.tasks]
        for (number, packed), reading in zip(packs, readings, strict=True):
            best = scope.hits[number][0].score
            found[number] += [self._answer(x, packed, best, scope) for x in reading.state.answers]
        results = list(map(unfiltered, self.options.questions, found))
        layouts = [task.layout(model.bundle.manifest) for task in self.plan.tasks]
        tokens_read = sum(reading.num_tokens for reading in readings)
        sizes = [self._num_tokens(table) for table in scope.tables.values()]
        usage = FocusUsage(
            tokens=sum(sizes) or tokens_read,
            windows=sum(x.count_windows(n) for x in layouts for n in sizes) or None,
            windows_read=sum(reading.num_windows for reading in readings),
            tokens_read=tokens_read,
            passages=scope.num_passages,
            passages_read=sum(len(packed.hits) for _, packed in packs),
        )
        warnings = [*scope.warnings, *warnings_of(self.plan, readings)]
        return QAReply(
            model=model.name,
            fingerprint=model.fingerprint,
            usage=usage,
            warnings=warnings,
            results=results,
        )

    def _num_tokens(self, table: PassageTable) -> int:
        model = self.model
        if model.fingerprint not in table.num_tokens:
            pieces = model.bundle.tokenizer.pieces(x.lead + x.text for x in table.passages)
            table.num_tokens[model.fingerprint] = sum(len(piece.ids) for piece in pieces)
        return table.num_tokens[model.fingerprint]

    def _answer(self, found: Candidate, packed: Pack, best: float, scope: Found) -> Answer:
        """Its log-odds fall by as much as its passage's score is below the `best` one's."""
        hit, origin = packed.locate(found.start)
        run, start, end = hit.passage, found.start - origin, found.end - origin
        first, last = whole_sentences(run.text, start, end)
        behind = best - packed.score_of(hit.document, run.start + start, run.start + end)
        return Answer(
            document_id=hit.document,
            text=found.text,
            start=run.start + start,
            end=run.start + end,
            page=run.page + run.text.count("\f", 0, start)
            if scope.has_pages(hit.document)
            else None,
            score=self.model.calibration.score(found.log_odds - behind),
            context=run.text[first:last],
            context_start=run.start + first,
        )
