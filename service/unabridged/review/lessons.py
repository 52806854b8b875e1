"""What corrections teach a clause field: further wordings, kept only where they help.

A clause that the field missed becomes an example, and a quote that it should not have given a
counterexample. Each document is then reviewed with what the other documents taught.

Further examples raise the score of every sentence that is a little like one of them, and so few
documents seldom show it. So a lesson changes what is `found` only where it is nearly certain.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from unabridged.engine.model import Matcher
from unabridged.engine.sentences import SentencePlan
from unabridged.review.cells import Cutter
from unabridged.review.rules.chances import CANDIDATES, Chances
from unabridged.review.rules.chooser import Chooser
from unabridged.store.record import digest
from unabridged_client.schema.fields import Field
from unabridged_client.schema.lessons import LessonsReport, Tally, Trial, Unused
from unabridged_client.schema.reviews import Cell
from unabridged_client.schema.tag import MAX_WORDINGS, WORDINGS, TaggedSpan, TagOptions, TagReply
from unabridged_model.datasets.dataset import Annotation, Document
from unabridged_model.teaching.cells import right_spans
from unabridged_model.teaching.clauses import MAX_SPAN
from unabridged_model.teaching.sentences import Sliced
from unabridged_model.teaching.taught import Lesson

MIN_GAIN = 3  # further cells that a lesson must settle. On CUAD's training part, 2 was luck.
NEARLY_CERTAIN = 0.9  # a score. There, 0.8 still let some lessons lower a field's precision.

UNTEACHABLE = "Only a clause field that has `examples` can be taught."
_ONLY_TAUGHT = "It is like a corrected clause, but not enough so to be sure."
_NO_GAIN = "They did not make the field better on the other documents."
_NO_ROOM = f"A field holds {MAX_WORDINGS} examples and {MAX_WORDINGS} counterexamples."


class TaughtField(Field):
    """With a lesson's wordings among its own."""

    untaught: Field


@dataclass(frozen=True)
class Learnt:
    lessons: list[dict[str, Lesson]]  # of each document, by field; only those that are kept
    report: LessonsReport


def is_teachable(field: Field) -> bool:
    return bool(field.examples)


def definition_of(field: Field) -> str:
    """A lesson holds only for the wordings and the rule that it was tried with."""
    return digest(field.clause, field.examples, field.counterexamples, field.rule)[:12]


def joined(field: Field, lessons: Iterable[Lesson | None]) -> Lesson:
    """Those that are for this field, as far as it has room."""
    key = definition_of(field)
    own = [each for each in lessons if each and each.definition == key]

    def fitting(held: Sequence[str], more: Iterable[str]) -> tuple[str, ...]:
        return tuple(x for x in dict.fromkeys(more) if x not in held)[: MAX_WORDINGS - len(held)]

    return Lesson(
        definition=key,
        examples=fitting(field.examples, (x for each in own for x in each.examples)),
        counterexamples=fitting(
            field.counterexamples, (x for each in own for x in each.counterexamples)
        ),
    )


def with_lessons(field: Field, lessons: Iterable[Lesson | None]) -> Field:
    more = joined(field, lessons)
    if not (more.examples or more.counterexamples):
        return field
    wordings = {
        "examples": [*field.examples, *more.examples],
        "counterexamples": [*field.counterexamples, *more.counterexamples],
    }
    return TaughtField.model_validate(dict(field) | wordings | {"untaught": field})


def is_decisive(taught: Cell) -> bool:
    return taught.status == "absent" or taught.score >= NEARLY_CERTAIN


def weighed(taught: Cell, untaught: Cell) -> Cell:
    """Unless a lesson is decisive, the field by itself says what is `found`."""
    if is_decisive(taught):
        return taught
    if untaught.status == "found":
        return untaught
    doubted = taught.model_copy(update={"status": "unsure", "note": _ONLY_TAUGHT})
    return doubted if taught.status == "found" else taught


def learn(fields: Mapping[str, Field], documents: Sequence[Document]) -> Sliced[Learnt]:
    """The fields are teachable, and the documents' labels are their names."""
    before, after = (defaultdict[str, Counter[str]](Counter) for _ in range(2))
    lessons, untaught = list[dict[str, Lesson]](), list[dict[str, Cell]]()
    for document in documents:
        known = {x: fields[x] for x in fields if x in document.labels or x not in document.unknown}
        cutter, own = Cutter(document.text), dict[str, Lesson]()
        untaught.append({})
        for name, (cell, spans) in (yield from _cells(known, cutter)).items():
            clauses = _clauses(document, name)
            untaught[-1][name], outcome = cell, _outcome(cell, clauses)
            before[name].update(["cells", outcome])
            if not outcome.endswith("right"):
                own[name] = _lesson(fields[name], cutter, cell, spans, clauses)
        lessons.append(own)
    for number, document in enumerate(documents):
        others, cells = lessons[:number] + lessons[number + 1 :], untaught[number]
        taught = {x: with_lessons(fields[x], (y.get(x) for y in others)) for x in cells}
        changed = {name: field for name, field in taught.items() if field != fields[name]}
        for name, (cell, _) in (yield from _cells(changed, Cutter(document.text))).items():
            cells[name] = weighed(cell, cells[name])
        for name, cell in cells.items():
            after[name].update(["cells", _outcome(cell, _clauses(document, name))])
    trials = {x: _trial(Tally(**before[x]), Tally(**after[x])) for x in fields if x in before}
    kept = [{name: x for name, x in own.items() if trials[name].kept} for own in lessons]
    unused = [
        each
        for name, trial in trials.items()
        for each in _unused(name, fields[name], trial, documents, lessons)
    ]
    return Learnt(kept, LessonsReport(fields=trials, unused=unused))


def _cells(
    fields: Mapping[str, Field], cutter: Cutter
) -> Sliced[dict[str, tuple[Cell, list[TaggedSpan]]]]:
    """As a review fills them before it asks any question, each with its candidates."""
    if not fields:
        return {}
    wordings = {name: field.wording for name, field in fields.items()}
    options = TagOptions(wordings=wordings, threshold=0, top_k=CANDIDATES)
    plan = SentencePlan(options, Matcher(WORDINGS, ""), None)
    reply = yield from plan.reply(cutter.text, cutter.text, [], [])
    assert isinstance(reply, TagReply)
    spans = [x for x in reply.spans if cutter.outline.without_furniture(x.start, x.end)]
    chooser, cells = Chooser(cutter, Chances.shipped()), {}
    for name, field in fields.items():
        own = [span for span in spans if span.label == name]
        cells[name] = (chooser if field.rule else cutter).of_clause(field, own), own
    yield
    return cells


def _clauses(document: Document, name: str) -> list[Annotation]:
    return [span for span in document.spans if span.label == name]


def _is_right(span: Cell | TaggedSpan, clauses: Sequence[Annotation]) -> bool:
    return bool(right_spans(np.array([[span.start or 0, span.end or 0]]), clauses)[0])


def _outcome(cell: Cell, clauses: Sequence[Annotation]) -> str:
    """A key of `Tally`, or else "unsure"."""
    is_right = _is_right(cell, clauses) if cell.status == "found" else not clauses
    return "unsure" if cell.status == "unsure" else f"{cell.status}_{('wrong', 'right')[is_right]}"


def _lesson(
    field: Field,
    cutter: Cutter,
    cell: Cell,
    candidates: Sequence[TaggedSpan],
    clauses: Sequence[Annotation],
) -> Lesson:
    """Of several right clauses, the example is the one most like the field's wordings."""
    right = (each for each in candidates if _is_right(each, clauses))
    best = max(right, key=lambda span: span.score, default=None)
    example = best or max(clauses, key=lambda span: span.end - span.start, default=None)
    wrong = cell if cell.quote and not _is_right(cell, clauses) else None

    def words(span: Cell | TaggedSpan | Annotation | None) -> tuple[str, ...]:
        text = cutter.folded(span.start or 0, span.end or 0)[:MAX_SPAN] if span else ""
        return (text,) if text else ()

    return Lesson(
        definition=definition_of(field), examples=words(example), counterexamples=words(wrong)
    )


def _trial(untaught: Tally, taught: Tally) -> Trial:
    """Where nothing is ever found, the documents cannot show that a lesson hides a clause."""
    kept = (
        taught.settled >= untaught.settled + MIN_GAIN
        and taught.found_right >= max(untaught.found_right, 1)
        and taught.found_wrong <= untaught.found_wrong
        and taught.absent_wrong <= untaught.absent_wrong
    )
    return Trial(untaught=untaught, taught=taught, kept=kept)


def _unused(
    name: str,
    field: Field,
    trial: Trial,
    documents: Sequence[Document],
    lessons: Sequence[Mapping[str, Lesson]],
) -> list[Unused]:
    """Of the cells that the field did not settle by itself."""
    whole = with_lessons(field, (own.get(name) for own in lessons))
    held = {*whole.examples, *whole.counterexamples}
    idle = [
        document.id
        for document, own in zip(documents, lessons, strict=True)
        if (x := own.get(name)) and not (trial.kept and held & {*x.examples, *x.counterexamples})
    ]
    reason = _NO_ROOM if trial.kept else _NO_GAIN
    return [Unused(field=name, documents=idle, reason=reason)] if idle else []
