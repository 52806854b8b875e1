"""Every request as a program: the one place that chooses between windows, focus and sentences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from unabridged.engine.catalog import AnyPlan
from unabridged.engine.endpoints.table import ENDPOINTS
from unabridged.engine.focus import Focus
from unabridged.engine.plan import Encoder, Plan, Source, about, reply_to, warnings_about
from unabridged.engine.sections import placed, with_all_answers
from unabridged.engine.sentences import SentencePlan
from unabridged.engine.steps import (
    Collection,
    Encode,
    Found,
    LookUp,
    Outlines,
    Passages,
    Program,
    Read,
    ReadWindows,
    Text,
    pausing,
)
from unabridged_client.schema.common import Place, Reply
from unabridged_client.schema.qa import QAOptions, QAReply
from unabridged_client.schema.search import SearchHit, SearchReply, SearchRequest
from unabridged_model.bundle.scores import sigmoid
from unabridged_model.search.fusion import Hit, rank
from unabridged_model.search.vectors import Vector
from unabridged_model.search.words import has_word_of, search_terms, weights_of
from unabridged_model.text.outline import Outline

NO_VECTORS = "No vector model is served, so passages were ranked by their words alone."
NO_MATCH = "Nothing matches: no passage has a word of the query."
ONLY_NEAR = "No hit matches a word of the query. These passages are only the nearest."

_RERANKED = 30  # passages, or `top_k` if that is more


@dataclass(frozen=True)
class Chosen:
    sources: Sequence[Source]
    warnings: Sequence[str] = ()  # about their choice


Scope = Collection | Chosen


def answer(plan: AnyPlan, source: Source) -> Program[Reply]:
    [reply] = yield from answer_each(plan, [source])
    return reply


def answer_each(plan: AnyPlan, sources: Sequence[Source]) -> Program[list[Reply]]:
    if isinstance(plan, Plan):
        read = yield from Read(plan, sources)
        if not isinstance(plan.options, QAOptions):
            return [reply_to(plan, *pair) for pair in zip(read, sources, strict=True)]
        whole, outlines = with_all_answers(plan), (yield from Outlines(sources))
        return [
            placed(plan, reply_to(whole, readings, source), {"": outline})
            for readings, source, outline in zip(read, sources, outlines, strict=True)
        ]
    replies = []
    for source in sources:
        own = _by_focus(plan, source) if isinstance(plan, Focus) else _by_sentences(plan, source)
        replies.append((yield from own))
    return replies


def answer_together(plan: AnyPlan, texts: Sequence[str]) -> Program[Reply]:
    """One reply about several texts, such as their order."""
    replies = yield from answer_each(plan, texts)
    return ENDPOINTS[plan.options.task].combine(plan.options, replies)


def answer_across(focus: Focus, scope: Scope) -> Program[QAReply]:
    """From the best passages of several documents."""
    found = yield from find(focus.encoder, scope, focus.options.questions, focus.num_hits)
    packs = focus.packs(found.hits)
    texts = [(packed.text, focus.task(number, packed)) for number, packed in packs]
    readings = yield from ReadWindows(focus.model, texts)
    reply = replace(focus, plan=with_all_answers(focus.plan)).reply(found, packs, readings)
    ids = (answer.document_id or "" for result in reply.results for answer in result.answers)
    return placed(focus.plan, reply, (yield from _outlines(scope, found, ids)))


def search(
    request: SearchRequest, encoder: Encoder | None, reranker: Plan | None, scope: Scope
) -> Program[SearchReply]:
    count = max(request.top_k, _RERANKED if reranker else 0)
    found = yield from find(encoder, scope, [request.query], count)
    hits, warnings = _matching(request.query, found, by_meaning=bool(encoder))
    if reranker and hits:
        read = yield from Read(reranker, [hit.passage.text for hit in hits])
        scores = sigmoid([reading.state.logit for [reading] in read]).tolist()
        hits = [replace(hit, score=x) for hit, x in zip(hits, scores, strict=True)]
    hits = sorted(hits, key=lambda hit: -hit.score)[: request.top_k]
    outlines = yield from _outlines(scope, found, (hit.document for hit in hits))
    return SearchReply(
        hits=[
            SearchHit(
                **dict(Place.of(hit.passage, found.has_pages(hit.document))),
                section=outlines[hit.document].section_at(hit.passage.start),
                document_id=hit.document,
                name=found.documents[hit.document].name,
                text=hit.passage.text,
                score=hit.score,
            )
            for hit in hits
            if not outlines[hit.document].is_furniture(hit.passage.start, hit.passage.end)
        ],
        documents=found.num_documents,
        indexed=found.num_indexed,
        passages=found.num_passages,
        warnings=[*found.warnings, *warnings],
    )


def _matching(query: str, found: Found, *, by_meaning: bool) -> tuple[list[Hit], list[str]]:
    """The hits that have something in common with the query, and a warning if that is no word."""
    [hits], wanted = found.hits, weights_of(query).keys()
    terms = [set(search_terms(hit.passage.text).tolist()) for hit in hits]
    hits = [hit for hit, own in zip(hits, terms, strict=True) if by_meaning or wanted & own]
    if not found.num_passages or any(has_word_of(query, own) for own in terms):
        return hits, []
    return hits, [ONLY_NEAR if hits else NO_MATCH]


def find(
    encoder: Encoder | None, scope: Scope, queries: Sequence[str], count: int
) -> Program[Found]:
    """The best passages for each query. Only a collection needs an index for that."""
    vectors: Sequence[Vector | None] = [None] * len(queries)
    if encoder:
        vectors = yield from Encode(encoder.query, queries)
    pairs = list(zip(queries, vectors, strict=True))
    if isinstance(scope, Collection):
        found = yield from LookUp(scope, pairs, count)
    else:
        own = yield from Passages(encoder.passages if encoder else None, scope.sources)
        tables = dict(
            zip(("" if isinstance(x, str) else x.id for x in scope.sources), own, strict=True)
        )
        found = Found(
            [rank(tables, *pair, count) for pair in pairs],
            num_documents=len(own),
            num_indexed=len(own),
            num_passages=sum(len(table.passages) for table in own),
            documents={x.id: x for x in scope.sources if not isinstance(x, str)},
            tables=tables,
            warnings=scope.warnings,
        )
    is_named = isinstance(scope, Collection) or len(scope.sources) > 1
    warnings = [*found.warnings, *[NO_VECTORS] * (not encoder)]
    for document in found.documents.values():
        warnings += [
            f"{document.name or document.id}: " * is_named + x for x in warnings_about(document)
        ]
    return replace(found, warnings=warnings)


def _outlines(scope: Scope, found: Found, ids: Iterable[str]) -> Program[dict[str, Outline]]:
    sources: dict[str, Source] = dict(found.documents)
    if isinstance(scope, Chosen):
        sources.update(("", x) for x in scope.sources if isinstance(x, str))
    wanted = list(dict.fromkeys(ids))
    return dict(zip(wanted, (yield from Outlines([sources[id] for id in wanted])), strict=True))


def _by_focus(focus: Focus, source: Source) -> Program[Reply]:
    reply = yield from answer_across(focus, Chosen([source]))
    for found in (each for result in reply.results for each in result.answers):
        found.document_id = None  # the reply names its one document
    return reply.model_copy(update={"document": about(source)})


def _by_sentences(plan: SentencePlan, source: Source) -> Program[Reply]:
    text = yield from Text(source)
    if not plan.encoder:
        return (yield from pausing(plan.reply(source, text, (), ())))
    [table] = yield from Passages(plan.encoder.passages, [source])
    vectors = yield from Encode(plan.encoder.query, plan.queries)
    return (yield from pausing(plan.reply(source, text, table.passages, vectors)))
