"""What format 2 stored of collections and reviews."""

import contextlib
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from tests.needs import need
from tests.release.replies import assert_same
from tests.service.harness import local_service, until
from unabridged.cli import app
from unabridged.cluster import launch
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged_model.bundle.bundle import Bundle

FILES = {
    "plain.txt": "The fox pays the fee. The dog is paid.",
    "struck.html": "<html><body><p>The fee is <s>five</s> six.</p></body></html>",
    "cut.rtf": r"{\rtf1 The film is good. {\b The fee",
}
FIELDS = {"tone": {"classifier": "label"}, "audit": {"examples": ["Quaggas inspect ledgers."]}}


@pytest.fixture(scope="module")
def served(released_bundles):
    bundle = Bundle.open(released_bundles["label"])
    return [Model.of("label", bundle, Settings(precision="fp32"))]


@pytest.fixture(scope="module")
def stores(released_2, served, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores")
    places = {"embedded": {"data_dir": folder}}
    with contextlib.ExitStack() as stack:
        if launch.has_redis():
            url = stack.enter_context(launch.private_redis(folder, "--appendonly", "no")).url
            places["redis"] = {"redis": url, "data_dir": folder / "indexes"}
        paths = {model.name: model.bundle.path for model in served}
        given = {"bundles": paths, "places": places, "files": FILES, "fields": FIELDS}
        given["folder"] = (added := tmp_path_factory.mktemp("added"))
        (added / "terms.txt").write_text("The fee.")
        yield {
            name: (places[name], x | {"added": added})
            for name, x in released_2("write_reviews", **given).items()
        }


@pytest.fixture(scope="module", params=["embedded", "redis"])
def upgraded(request, stores, served):
    need(request.param in stores, "needs redis-server on PATH")
    place, old = stores[request.param]
    with local_service(Settings(**place), served) as api:
        yield SimpleNamespace(api=api, **old)


def table_of(api, path):
    until(lambda: api.ok(api.get(path))["status"] != "running")
    return api.ok(api.get(path, params={"format": "json"}))


def test_a_finished_table_is_as_it_was(upgraded):
    assert_same(table_of(upgraded.api, upgraded.done), upgraded.table)


def test_a_running_review_goes_on_and_stored_warnings_keep_their_weight(upgraded):
    table = table_of(upgraded.api, upgraded.running)
    assert (table["status"], table["reviewed"]) == ("done", 3)
    assert [len(row["warnings"]) for row in table["rows"]] == [0, 1, 1]
    assert [x["cells"]["audit"]["status"] for x in table["rows"]] == ["found", "absent", "unsure"]


def test_a_correction_now_belongs_to_its_document(upgraded):
    api, [row] = upgraded.api, upgraded.table["rows"]
    started = api.post("/v1/reviews", json={"fields": FIELDS, "document_ids": upgraded.ids[:1]})
    [again] = table_of(api, started.headers["location"])["rows"]
    assert again["cells"]["audit"] == row["cells"]["audit"] | {"checked": True, "quote": "The fox"}


def test_files_keep_their_places_and_an_abandoned_upload_will_expire(upgraded):
    api = upgraded.api
    words = ["add", str(upgraded.added), "--collection=added", f"--url={api.url}", "--no-wait"]
    assert "0 added, 0 updated, 1 unchanged" in CliRunner().invoke(app, words).stderr
    query = {"name": "plain.txt", "collection": "deals"}
    reply = api.ok(api.post("/v1/documents", params=query, content=FILES["plain.txt"]))
    assert (reply["id"], reply["outcome"]) == (upgraded.ids[0], "unchanged")
    until(lambda: api.ok(api.get(f"/v1/documents/{upgraded.abandoned}"))["ttl"] == 24 * 3600)


def test_a_collection_is_searched_whole(upgraded):
    api = upgraded.api
    until(lambda: api.ok(api.get("/v1/collections/deals"))["indexed"] == 3)
    found = api.ok(api.post("/v1/search", json={"collection": "deals", "query": "film"}))
    assert (found["hits"][0]["name"], found["indexed"]) == ("cut.rtf", 3)
