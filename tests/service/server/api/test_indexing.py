"""A collection's index, as documents come and go and as its files fail."""

import contextlib
import re
import shutil
import time

import pytest

from tests.service.harness import (
    Api,
    assert_problem,
    local_service,
    same_as,
    until,
)
from tests.service.server.api.deals import FOX, QUERY, contract, found_in, indexed, search
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged.server.search import indexer
from unabridged.store.opening import open_store
from unabridged_model.search.words import search_terms


@pytest.fixture
def api(serve, models, vectors):
    return serve([models["bert"], vectors])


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


def test_vectors_count_toward_the_quota(serve, either_store, vectors):
    text = contract(200)
    api = serve([vectors], max_tenant_size=3 * len(text.encode()), **either_store)
    id = api.store(text, collection="deals", name="big")
    status = indexed(api)
    assert status["failed"] == 1
    assert "big is not indexed. Your documents would take over the limit" in status["warnings"][0]
    api.delete(f"/v1/documents/{id}")
    assert api.ingress.store.census().num_bytes == 0
