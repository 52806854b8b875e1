"""The programs that find the best passages of a document, of several, or of a collection."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import cast

from unabridged.engine.likely import likely_hits
from unabridged.engine.plan import Encoder, Plan, Source, is_read_whole, warnings_about
from unabridged.engine.steps import (
    Collection,
    Encode,
    Found,
    LookUp,
    Passages,
    Program,
    Read,
    structures_of,
)
from unabridged.engine.table_cells import best_rows
from unabridged_client.schema.common import Place
from unabridged_client.schema.search import SearchHit, SearchReply, SearchRequest
from unabridged_model.bundle.scores import sigmoid
from unabridged_model.search.fusion import Hit, rank
from unabridged_model.search.vectors import Vector
from unabridged_model.search.words import has_word_of, matching_words, search_terms, weights_of

NO_VECTORS = "No vector model is served, so passages were ranked by their words alone."
NO_MATCH = "Nothing matches: no passage has a word of the query."
ONLY_NEAR = "No hit matches a word of the query. These passages are only the nearest."

_RERANKED = 30  # passages, or `top_k` if that is more
_LEAST_HITS = 8  # whose documents' tables are looked in


@dataclass(frozen=True)
class Chosen:
    sources: Sequence[Source]
    warnings: Sequence[str] = ()  # about their choice


Scope = Collection | Chosen


def search(
    request: SearchRequest, encoder: Encoder | None, reranker: Plan | None, scope: Scope
) -> Program[SearchReply]:
    count = max(request.top_k, _RERANKED if reranker else _LEAST_HITS)
    found = yield from find(encoder, scope, [request.query], count)
    hits, warnings = _matching(request.query, found, by_meaning=bool(encoder))
    if reranker and hits:
        read = yield from Read(reranker, [hit.passage.text for hit in hits])
        scores = sigmoid([reading.state.logit for [reading] in read]).tolist()
        hits = [replace(hit, score=x) for hit, x in zip(hits, scores, strict=True)]
    hits = sorted(hits, key=lambda hit: -hit.score)[: max(request.top_k, _LEAST_HITS)]
    sources = sources_of(scope, found, hits)
    structures = yield from structures_of(sources)
    rows = best_rows(request.query, sources, structures, hits[0].score) if hits else []
    passages = [
        SearchHit(
            **dict(Place.of(hit.passage, found.has_pages(hit.document))),
            section=outline.section_at(hit.passage.start),
            document_id=hit.document,
            name=found.documents[hit.document].name,
            text=hit.passage.text,
            score=hit.score,
        )
        for hit in hits
        for outline in [structures[hit.document].outline]
        if not outline.is_furniture(hit.passage.start, hit.passage.end)
    ]
    best = [*rows, *passages][: request.top_k]
    if request.matches:
        best = [
            x.model_copy(update={"matches": matching_words(request.query, x.text)}) for x in best
        ]
    return SearchReply(
        hits=best,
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
    encoder: Encoder | None,
    scope: Scope,
    queries: Sequence[str],
    count: int,
    *,
    is_quick: bool = False,
) -> Program[Found]:
    """The best passages for each query. Only a collection needs an index for that.

    If it `is_quick`, one document's passages are first narrowed down by their words.
    """
    vectors: Sequence[Vector | None] = [None] * len(queries)
    if encoder:
        vectors = yield from Encode(encoder.query, queries)
    pairs = list(zip(queries, vectors, strict=True))
    if isinstance(scope, Collection):
        found = yield from LookUp(scope, pairs, count)
    else:
        ids = ["" if isinstance(x, str) else x.id for x in scope.sources]
        if is_quick and encoder and len(ids) == 1:
            encoded = cast("list[tuple[str, Vector]]", pairs)
            table, hits = yield from likely_hits(encoder, scope.sources[0], ids[0], encoded, count)
            tables = {ids[0]: table}
        else:
            own = yield from Passages(encoder.passages if encoder else None, scope.sources)
            tables = dict(zip(ids, own, strict=True))
            hits = [rank(tables, *pair, count) for pair in pairs]
        found = Found(
            hits,
            num_documents=len(ids),
            num_indexed=len(ids),
            num_passages=sum(len(table.passages) for table in tables.values()),
            documents={x.id: x for x in scope.sources if not isinstance(x, str)},
            tables=tables,
            warnings=scope.warnings,
            is_all=all(map(is_read_whole, scope.sources)),
        )
    is_named = isinstance(scope, Collection) or len(scope.sources) > 1
    warnings = [*found.warnings, *[NO_VECTORS] * (not encoder)]
    for document in found.documents.values():
        warnings += [
            f"{document.name or document.id}: " * is_named + x for x in warnings_about(document)
        ]
    return replace(found, warnings=warnings)


def sources_of(scope: Scope, found: Found, hits: Iterable[Hit]) -> dict[str, Source]:
    """The documents of these hits, by id."""
    sources: dict[str, Source] = dict(found.documents)
    if isinstance(scope, Chosen):
        sources.update(("", x) for x in scope.sources if isinstance(x, str))
    return {hit.document: sources[hit.document] for hit in hits}
