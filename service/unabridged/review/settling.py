"""Unsure cells that the second reader settles. No quote proves absence, so they become found."""

from unabridged.engine.consulting import (
    Doubt,
    Proof,
    Span,
    best_spans,
    consult,
    located,
    of_statement,
)
from unabridged.engine.plan import Document, Plan
from unabridged.engine.steps import Failure, Program
from unabridged.review.columns import Column, Planner
from unabridged.review.rules.chooser import FOUND_VALUE, Chooser
from unabridged.review.rules.table import CLAUSE_RULES
from unabridged.review.values.reading import FINDERS, value_in
from unabridged_client.schema.fields import Field
from unabridged_client.schema.reviews import Cell, Value

_OPENING = 3000  # characters
_OF_RULES = {  # what is wanted, where the field's own words do not say it
    "parties": "Who are all the parties to this agreement?",
    "agreement_date": "On what date was this agreement made?",
    "effective_date": "On what date does this agreement take effect?",
}
_YES_OR_NO = {"auto_renews": "The agreement renews automatically after its first term."}


def second_look(
    column: Column, cell: Cell, chooser: Chooser, document: Document, plan: Planner
) -> Program[Cell | Failure]:
    field, cutter = column.field, chooser.cutter
    if not column.second or cell.status != "unsure" or _is_of_whole_document(field):
        return cell
    spans = [(cell.start or 0, cell.end or 0)]
    if field.kind == "rule" or field.within:
        spans.append((0, field.within or _OPENING))
    if not field.within:
        own = column.options and plan(column.options)
        encoder = own.encoder if own and not isinstance(own, Plan) else None
        query = " ".join([_subject(field), *field.options, *field.examples[:2]])
        spans += yield from best_spans(encoder, document, query)
    [proof] = yield from consult([doubt := _doubt(field, spans)], cutter.body, cutter.outline)
    if not isinstance(proof, Proof):
        return proof or cell
    if field.is_plain_clause and not doubt.options:
        value: Value | Failure = cutter.folded(*proof.sentences)
        if proof.answer.strip().casefold() != "yes":
            return cell
    else:
        value = proof.answer if doubt.options else _value(field, proof, chooser)
    if isinstance(value, Failure):
        return value
    score, name = cell.score if value == cell.value else 0, column.second.model
    note = f"Settled by the second reader, {name}."
    cell = cutter.cell(field, "found", score, *proof.sentences, value, note)
    return cell.model_copy(update={"settled_by": name})


def _is_of_whole_document(field: Field) -> bool:
    """No quote proves a document's label, or that a list has all its entities."""
    return bool(field.classifier or (field.entity and field.type in ("list", "parties")))


def _subject(field: Field) -> str:
    clause = field.clause or field.label or next(iter(field.examples), None)
    parts = [
        field.statement or field.choice,
        clause and f"Find this kind of clause: {clause}",
        field.entity and f"Name an entity of the type {field.entity}.",
        field.question or _OF_RULES.get(field.rule or ""),
    ]
    return "\n".join(filter(None, parts))


def _doubt(field: Field, spans: list[Span]) -> Doubt:
    if statement := field.statement or _YES_OR_NO.get(field.rule or ""):
        return of_statement(statement, spans)
    if field.options:
        pairs = zip(field.options, field.statements, strict=True)
        lines = "".join(f'\nAnswer "{option}" if they bear out: {said}' for option, said in pairs)
        return Doubt(f"Choose one answer from the passages.{lines}", spans, field.options)
    how = 'Quote it, and answer "yes".'
    if not field.is_plain_clause:
        what = "answer" if field.type in (None, "text") else field.type
        how = f"Answer with only the words of your quote that give the {what}, copied exactly."
    return Doubt(f"{_subject(field)}\n{how}", spans)


def _value(field: Field, proof: Proof, chooser: Chooser) -> Value | Failure:
    """The answer only points at words of the quote. They are read as any other answer's are."""
    cutter, rule = chooser.cutter, CLAUSE_RULES.get(field.rule or "")
    if not (span := located(proof.answer, cutter.body, *proof.quote)):
        return Failure("its answer is not in its quote")
    found = value_in(field, cutter.body, proof.sentences, *span)
    value = None if found.doubt else found.value
    is_needed = field.type not in FINDERS or not (found.value or found.doubt)  # a place; "net 30"
    if rule and rule.read and (is_needed or field.type == "date"):  # an end may have to be counted
        read = rule.read(cutter.folded(*proof.sentences), chooser.opening)
        if read.value and chooser.chances.of_value(field.rule or "", read.way) >= FOUND_VALUE:
            return read.value
        value = None if is_needed else value
    return value or Failure(f"its quote gives no clear {field.type or 'value'}")
