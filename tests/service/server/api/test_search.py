"""Search, by words and by vectors."""

import pytest

from tests.service.harness import (
    assert_problem,
    same_as,
)
from tests.service.server.api.deals import FOX, QUERY, contract, found_in, indexed, search
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged.engine.search import NO_MATCH, ONLY_NEAR
from unabridged_model.text.passages import split


@pytest.fixture
def api(serve, models, vectors):
    return serve([models["bert"], vectors])


@pytest.mark.parametrize("has_vectors", [True, False])
def test_search_finds_a_passage_by_the_index_as_without_it(serve, models, vectors, has_vectors):
    api = serve([models["bert"], *[vectors] * has_vectors])
    texts = contract(20, 1), contract(30, 2, fox_at=12)
    ids = [
        api.store(x, collection="deals", name=f"{n}", metadata={"n": n})
        for n, x in enumerate(texts)
    ]
    assert indexed(api)["passages"] == 50
    reply, exact = search(api), search(api, document_ids=ids)
    start = texts[1].index("13.1")
    best = {"document_id": ids[1], "name": "1", "start": start, "page": 2, "text": f"13.1 {FOX}"}
    assert best.items() <= reply["hits"][0].items()
    assert best.items() <= exact["hits"][0].items()
    assert all(texts[int(x["name"])][x["start"] : x["end"]] == x["text"] for x in reply["hits"])
    assert ["words alone" in each for each in reply["warnings"]] == [True] * (not has_vectors)
    assert (
        found_in(api, where={"n": 0}) == found_in(api, where={"n": 0}, document_ids=ids) == {ids[0]}
    )
    assert not found_in(api, where={"n": 7})
    assert_problem(
        api.post("/v1/search", json={"query": "a", "collection": "x"}), 404, "collection"
    )


def test_vectors_find_what_words_do_not(api):
    """No word of this query is in the text, so the order is that of the cosines."""
    id = api.store(contract(30), collection="deals")
    indexed(api)
    query = api.ask(task="embed", text="北京")["vector"]
    passages = api.ask(task="embed", document_id=id, by="passage")["passages"]

    def cosine(passage):
        length = sum(x * x for x in passage["vector"]) ** 0.5
        return sum(x * y for x, y in zip(passage["vector"], query, strict=True)) / length

    nearest = [each["start"] for each in sorted(passages, key=cosine, reverse=True)[:3]]
    for scope in ({}, {"document_ids": [id]}):
        assert [hit["start"] for hit in search(api, "北京", top_k=3, **scope)["hits"]] == nearest


@pytest.mark.parametrize("has_vectors", [True, False])
def test_a_search_that_matches_nothing_says_so(serve, models, vectors, has_vectors):
    api = serve([models["bert"], *[vectors] * has_vectors])
    id = api.store(contract(9, fox_at=2), collection="deals")
    indexed(api)
    for scope in ({}, {"document_ids": [id]}):
        reply = search(api, "zebra", **scope)
        assert len(reply["hits"]) == 9 * has_vectors
        assert reply["warnings"][-1] == (ONLY_NEAR if has_vectors else NO_MATCH)
        assert search(api, "the zebra", **scope)["warnings"][-1] == ONLY_NEAR
        assert not {ONLY_NEAR, NO_MATCH} & {*search(api, "zebra foxes", **scope)["warnings"]}


def test_search_can_rerank(serve, bundles, vectors):
    reranker = Model.of("reranker", bundles("bert", "one_logit"), Settings(precision="fp32"))
    api, text = serve([vectors, reranker]), contract(20)
    hits = search(api, document_ids=[api.store(text)], rerank=True, top_k=3)["hits"]
    texts = [passage.text for passage in split([text])]
    best = api.ok(api.post("/v1/rerank", json={"query": QUERY, "documents": texts, "top_n": 3}))
    expected = [[texts[x["index"]], x["relevance_score"]] for x in best["results"]]
    assert [[hit["text"], hit["score"]] for hit in hits] == same_as(expected)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_hits_text_is_that_of_its_document(serve, encoding):
    text = f"  {contract(9)}{' ' * 300}10.1 Thé fox 😀 watches.\u00a0\n\n11.1 北京 fox"
    api = serve()
    api.ok(api.put("/v1/documents?collection=deals", content=text.encode(encoding)))
    indexed(api)
    hits = search(api, "the fox", top_k=99)["hits"]
    assert len(hits) == 11
    assert all(text[each["start"] : each["end"]] == each["text"] for each in hits)
