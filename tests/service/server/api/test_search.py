"""Collections, search and focused questions."""

import contextlib
import json
import math
import re
import shutil
import subprocess
import sys
import time

import pytest

from tests.service.harness import (
    Api,
    assert_problem,
    local_service,
    read_directly,
    same_as,
    until,
)
from tests.texts import prose
from unabridged import Client, InputError, Reader
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged.engine.search import NO_MATCH, ONLY_NEAR
from unabridged.server.search import indexer
from unabridged.store.opening import open_store
from unabridged_client.schema.common import validated
from unabridged_client.schema.documents import DocumentOptions
from unabridged_model.search.words import search_terms
from unabridged_model.text.passages import split

FOX = "The fox watches the warehouse."
QUERY = "Who watches the fox?"


def contract(count, seed=0, fox_at=None):
    """Of clauses that are one passage each, and so short that a window holds several."""
    clauses = (
        FOX if n == fox_at else f"The {prose(3, 999 * seed + n).strip()}." for n in range(count)
    )
    return "".join(
        f"{n + 1}.1 {text}\n{chr(12) * (n % 9 == 8)}\n" for n, text in enumerate(clauses)
    )


@pytest.fixture(scope="module")
def vectors(bundles):
    return Model.of("vectors", bundles("bert", "vector"), Settings(precision="fp32"))


@pytest.fixture
def api(serve, models, vectors):
    return serve([models["bert"], vectors])


def indexed(api, name="deals"):
    def status():
        found = api.ok(api.get(f"/v1/collections/{name}"))
        return found["indexed"] + found["failed"] == found["documents"] and found

    return until(status)


def search(api, query=QUERY, **options):
    where = {} if "document_ids" in options else {"collection": "deals"}
    return api.ok(api.post("/v1/search", json={"query": query} | where | options))


def found_in(api, **options):
    return {hit["document_id"] for hit in search(api, top_k=100, **options)["hits"]}


def test_a_document_has_a_name_a_collection_and_metadata_to_filter_by(serve, either_store):
    api, form = serve(**either_store), {"collection": "deals", "metadata": '{"year": 2024}'}
    made = api.ok(api.post("/v1/documents", files={"file": ("Vertrag ü.txt", b"fee")}, data=form))
    assert (made["name"], made["metadata"]) == ("Vertrag ü.txt", {"year": 2024})
    assert made["expires_at"] > "2100"
    brief = api.store("fee", collection="deals", ttl=60, metadata={"year": [2023, 2025]}, name="b")
    loose = api.begin_upload(filename="c.txt")
    assert api.ok(api.get(f"/v1/documents/{brief}"))["ttl"] == 60

    def listed(**query):
        return {each["id"] for each in api.ok(api.get("/v1/documents", params=query))["documents"]}

    assert listed(collection="deals") == {made["id"], brief}
    assert listed(name="c.txt") == {loose}
    assert listed(where='{"year": "2024"}') == {made["id"]}
    assert listed(where='{"year": [2025, 2026]}') == {brief}
    first = api.ok(api.get("/v1/documents?collection=deals&limit=1"))["next"]
    assert listed(collection="deals", after=first) == {max(made["id"], brief)}
    assert_problem(api.get("/v1/documents?where=year"), 422, "`where` must be a JSON object")
    assert_problem(
        api.post("/v1/documents", json={"text": "a", "metadata": {"a": {}}}), 422, "meta"
    )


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


@pytest.mark.parametrize("has_vectors", [True, False])
def test_an_upload_is_indexed_as_it_arrives_and_each_passage_once(
    serve, models, vectors, has_vectors
):
    api, data = serve([models["bert"], *[vectors] * has_vectors]), contract(150, fox_at=3).encode()
    id = api.begin_upload(len(data), collection="deals", charset="utf-8")
    api.append_all(id, [data[:3000]])
    until(lambda: api.ok(api.get("/v1/collections/deals"))["passages"] > 30)
    early = search(api)
    assert FOX in early["hits"][0]["text"]
    assert "1 of 1 documents are not yet indexed" in early["warnings"][0]
    api.append_all(id, [data[3000:]], 3000)
    assert indexed(api)["passages"] == 150
    assert not has_vectors or api.runners["vectors"].num_passes == 150 + 1


@pytest.mark.parametrize("fault", ["lost", "damaged", "new model"])
def test_the_index_is_rebuilt_from_the_store(serve, vectors, bundles, tmp_path, fault):
    with local_service(Settings(data_dir=tmp_path), [vectors]) as first:
        first.store(contract(80, fox_at=70), collection="deals")
        indexed(first)
        expected = search(first)
    if fault == "lost":
        shutil.rmtree(tmp_path / "index")
    for file in (tmp_path / "index").rglob("*") if fault == "damaged" else ():
        if file.is_file():
            file.write_bytes(b"junk")
    if fault == "new model":
        vectors = Model.of("vectors", bundles("modernbert", "vector"), Settings(precision="fp32"))
    api = serve([vectors])
    assert indexed(api)["passages"] == 80
    assert api.runners["vectors"].num_passes == (80 if fault == "new model" else 0)
    assert FOX in search(api)["hits"][0]["text"]
    assert fault == "new model" or search(api) == same_as(expected)


def test_an_index_that_is_lost_under_a_running_service_comes_back(api, tmp_path):
    id = api.store(contract(10), collection="deals")
    indexed(api)
    shutil.rmtree(tmp_path / "index")
    assert search(api)["documents"] == 1
    indexed(api)
    assert found_in(api) == {id}


def test_deleted_expired_and_others_documents_never_appear(
    serve, either_store, vectors, tmp_path, monkeypatch
):
    monkeypatch.setattr(indexer, "TIDY_SECONDS", 0.2)
    url = serve([vectors], api_key=["a", "b"], **either_store).url
    with Api(url, headers={"Authorization": "Bearer a"}) as api:
        kept, deleted, expired = (api.store(contract(5, n), collection="deals") for n in range(3))
        indexed(api)
        with Api(url, headers={"Authorization": "Bearer b"}) as other:
            assert_problem(other.get("/v1/collections/deals"), 404, "no collection")
            body = {"query": QUERY, "document_ids": [kept]}
            assert_problem(other.post("/v1/search", json=body), 404, "no document")
            theirs = other.store(contract(5), collection="deals")
            indexed(other)
            assert found_in(other) == {theirs}
        assert found_in(api) == {kept, deleted, expired}
        open_store(Settings(**{"data_dir": tmp_path} | either_store)).touch(expired, 0.001)
        api.delete(f"/v1/documents/{deleted}")
        time.sleep(0.01)
        assert found_in(api) == {kept}
        api.delete(f"/v1/documents/{kept}")
        until(lambda: len(list((tmp_path / "index").glob("*/*"))) == 1)


def test_a_deleted_document_leaves_every_file(serve, vectors, tmp_path, monkeypatch):
    def traces(word):
        """In the store as text, and in the index as a hash."""
        with contextlib.suppress(FileNotFoundError):
            store = b"".join(x.read_bytes() for x in tmp_path.glob("store.sqlite3*"))
            index = b"".join(x.read_bytes() for x in tmp_path.rglob("*.segment"))
            assert word.encode() not in index
            return word.encode() in store, search_terms(word)[:1].tobytes() in index

    monkeypatch.setattr(indexer, "TIDY_SECONDS", 0.05)
    api = serve([vectors])
    api.store(f"{contract(40)}41.1 The marmoset stays.", collection="deals")
    id = api.store("The quokka goes.", collection="deals")
    indexed(api)
    assert traces("quokka") == (True, True)
    api.delete(f"/v1/documents/{id}")
    api.ingress.store.sweep()
    until(lambda: traces("quokka") == (False, False))
    assert traces("marmoset") == (True, True)


def test_an_unusable_folder_is_named_and_indexing_goes_on_once_it_is_mended(serve, tmp_path):
    (folder := tmp_path / "elsewhere").write_text("a file")
    api = serve(index_dir=folder)
    id = api.store(contract(5, fox_at=2), collection="deals")
    assert indexed(api)["failed"] == 1
    assert re.search(f"cannot use {folder}.*: Not a directory", search(api)["warnings"][0])
    folder.unlink()
    until(lambda: indexed(api)["indexed"])
    assert found_in(api) == {id}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_hits_text_is_that_of_its_document(serve, encoding):
    text = f"  {contract(9)}{' ' * 300}10.1 Thé fox 😀 watches.\u00a0\n\n11.1 北京 fox"
    api = serve()
    api.ok(api.put("/v1/documents?collection=deals", content=text.encode(encoding)))
    indexed(api)
    hits = search(api, "the fox", top_k=99)["hits"]
    assert len(hits) == 11
    assert all(text[each["start"] : each["end"]] == each["text"] for each in hits)


def test_vectors_count_toward_the_quota(serve, either_store, vectors):
    text = contract(200)
    api = serve([vectors], max_tenant_size=3 * len(text.encode()), **either_store)
    id = api.store(text, collection="deals", name="big")
    status = indexed(api)
    assert status["failed"] == 1
    assert "big is not indexed. Your documents would take over the limit" in status["warnings"][0]
    api.delete(f"/v1/documents/{id}")
    assert api.ingress.store.census().num_bytes == 0


def test_a_focused_question_reads_one_window_by_every_route(api, models, vectors):
    text, asked = contract(60, fox_at=40), {"questions": [QUERY], "focus": True, "top_k": 20}
    reply, whole = (
        api.ask(text=text, **asked),
        read_directly(models["bert"], text, questions=[QUERY]),
    )
    usage, answers = reply["usage"], reply["results"][0]["answers"]
    assert usage["windows_read"] == api.runners["bert"].num_passes == 1
    assert (usage["tokens"], usage["windows"]) == (
        whole["usage"]["tokens"],
        whole["usage"]["windows"],
    )
    assert 1 < usage["passages_read"] < usage["passages"] == 60
    assert any(FOX in answer["context"] for answer in answers)
    for answer in answers:
        assert text[answer["start"] : answer["end"]] == answer["text"] in answer["context"]
        assert text.startswith(answer["context"], answer["context_start"])
        assert answer["page"] == 1 + text.count("\f", 0, answer["start"])

    id = api.store(text, readings=[asked])
    assert api.ended(id)[0]["result"] == api.ask(document_id=id, **asked) == same_as(reply)
    assert [reading["request"]["focus"] for reading in api.readings(id)] == [True]
    reader = Reader({"bert": models["bert"].bundle.path, "vectors": vectors.bundle.path})
    assert reader.ask(text, **asked).model_dump(mode="json") == same_as(reply)

    before = api.runners["vectors"].num_passes
    further = api.ask(document_id=id, questions=["What is the fee?"], focus=True, max_windows=3)
    assert (further["usage"]["windows_read"], api.runners["vectors"].num_passes) == (3, before + 1)


def test_an_answer_scores_less_by_as_much_as_its_passage_does(api):
    text = f"1.1 The buyer shall pay.\n\n2.1 {FOX}"
    id, asked = api.store(text), {"questions": [QUERY], "top_k": 20}
    hits = search(api, document_ids=[id])["hits"]
    plain, focused = (
        {(x["start"], x["end"]): math.log(x["score"] / (1 - x["score"])) for x in result["answers"]}
        for focus in (False, True)
        for result in api.ask(document_id=id, focus=focus, **asked)["results"]
    )
    assert focused.keys() == plain.keys()
    for (start, end), log_odds in focused.items():
        own = max(hit["score"] for hit in hits if hit["start"] < end and start < hit["end"])
        assert log_odds == pytest.approx(plain[start, end] - (hits[0]["score"] - own), abs=1e-3)
    assert focused != same_as(plain)


def test_a_text_of_one_passage_is_read_as_without_focus(api):
    asked = {"text": contract(1).strip(), "questions": [QUERY], "top_k": 5}
    [focused], [whole] = api.ask(**asked, focus=True)["results"], api.ask(**asked)["results"]
    places = [[[x["start"], x["end"], x["score"]] for x in y["answers"]] for y in (focused, whole)]
    assert places[0] == same_as(places[1])


def test_a_question_across_documents_names_each_answers_own(serve, models):
    api, texts = serve([models["bert"]]), [contract(20, n, fox_at=n) for n in range(3)]
    by_id = {api.store(x, collection="deals", metadata={"n": n}): x for n, x in enumerate(texts)}
    indexed(api)
    for scope in ({"collection": "deals"}, {"document_ids": list(by_id)}):
        reply = api.ask(questions=[QUERY], top_k=20, where={"n": [0, 1]}, **scope)
        answers = reply["results"][0]["answers"]
        assert {answer["document_id"] for answer in answers} == set(list(by_id)[:2])
        assert all(by_id[x["document_id"]][x["start"] : x["end"]] == x["text"] for x in answers)
        assert "words alone" in reply["warnings"][0]
    assert (
        api.ask(questions=[QUERY], collection="deals", where={"n": 9})["results"][0]["answers"]
        == []
    )
    body = {"text": "a", "questions": ["a"], "where": {}}
    assert_problem(api.post("/v1/qa", json=body), 422, "`where` needs")


def test_the_commands_add_a_folder_update_it_and_search_it(api, tmp_path):
    def run(*words):
        command = [
            sys.executable,
            "-m",
            "unabridged",
            *words,
            "--collection",
            "a/b",
            "--url",
            api.url,
        ]
        return subprocess.run(command, capture_output=True, text=True)

    for name, text in {"one/x.txt": "fee", "one/old/x.txt": "film", "two/x.txt": "law"}.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(text)
    (tmp_path / "in/one/photo.bin").write_bytes(bytes(range(256)) * 9)
    (tmp_path / "in/one/blank.txt").write_text(" ")
    add = "add", tmp_path / "in/one", "--meta", "year=2024"
    done = run(*add)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        1,
        "2 added, 0 updated, 0 unchanged, 2 failed.",
    )
    (tmp_path / "in/one/photo.bin").unlink()
    (tmp_path / "in/one/blank.txt").unlink()
    (tmp_path / "in/one/x.txt").write_text(f"{FOX}\x1b[2J")
    assert run(*add).stderr == "0 added, 1 updated, 1 unchanged, 0 failed.\n"
    (tmp_path / "in/one/old/x.txt").write_text("films")
    paths = (tmp_path / "in" / name for name in ("two", "one/../two", "one/old/x.txt"))
    assert run("add", *paths, "--meta", "year=2023").stderr.startswith("1 added, 1 updated, 0")
    with Client(api.url) as client:
        held = {(x.name, client.text(x)[:3]) for x in client.documents(collection="a/b").documents}
        assert client.ask_across(QUERY, collection="a/b").results[0].answers[0].document_id
    assert held == {("x.txt", "The"), ("old/x.txt", "fil"), ("x.txt", "law")}
    name, text, *_ = run("search", QUERY).stdout.splitlines()
    assert (name[:6], text) == ("x.txt ", f"  {FOX}\ufffd[2J")
    assert (
        len(json.loads(run("search", QUERY, "--where", "year=2023", "--json").stdout)["hits"]) == 2
    )


@pytest.mark.parametrize("value", ["x" * 1001, {"a": 1}, None, [[1]]])
def test_a_bad_value_of_metadata_gets_one_plain_complaint(value):
    with pytest.raises(InputError, match=r"^`metadata.k`: give a text of up to [^`]*$"):
        validated(DocumentOptions, {"metadata": {"k": value}})
