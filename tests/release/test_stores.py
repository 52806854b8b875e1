"""What the release stored goes on, and none of its work is done again."""

import contextlib
import itertools
from types import SimpleNamespace

import pytest

from tests.needs import need
from tests.release.replies import assert_same
from tests.service.harness import local_service
from tests.texts import prose
from unabridged.cluster import launch
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged_model.bundle.bundle import Bundle

QUESTIONS = ["Who pays?", "What is the fee?"]


def pages(num_words):
    """With runs of white space, which a released bundle must go on reading as it did."""
    return "\f".join(prose(num_words // 3, seed).replace("fee ", "fee \t  ") for seed in range(3))


def case(request, text, slices):
    """`slices` of ten windows are read for each task. The upload stops inside a character."""
    data = text.encode()
    cut = data.index("😀".encode(), len(data) * 3 // 4) + 2
    return {"request": request, "text": text, "cut": cut, "slices": slices}


# Scores are filed 64 at a time. Window 80 lies inside the long clause.
CLAUSES = [prose(size, seed) for seed, size in enumerate([3] * 70 + [300] + [12] * 16)]
CONTRACT = "\n\n".join(" ".join(clause.split()) for clause in CLAUSES)
CASES = {
    "plain": case({}, pages(450), [2]),
    "window_scores": case({"window_scores": True}, pages(1500), [7]),
    "paragraphs": case({"by": "paragraph"}, CONTRACT, [8]),
    "zero_shot": case({"candidate_labels": ["law", "film"]}, pages(330), [2, 2]),
    "qa": case({"questions": QUESTIONS, "top_k": 3}, pages(390), [2, 2]),
    "max_windows": case({"questions": QUESTIONS, "max_windows": 4}, pages(390), [1, 0]),
}
STORES = [f"{store}-{name}" for store, name in itertools.product(["embedded", "redis"], CASES)]


@pytest.fixture(scope="module")
def stores(released, released_bundles, tmp_path_factory):
    """For each case and store: its settings, its case, and what the release did there."""
    folder = tmp_path_factory.mktemp("stores")
    stores = {f"embedded-{k}": ({"data_dir": folder / k}, case) for k, case in CASES.items()}
    with contextlib.ExitStack() as stack:
        if launch.has_redis():
            url = stack.enter_context(launch.private_redis(folder, "--appendonly", "no")).url
            for database, (name, case) in enumerate(CASES.items()):
                stores[f"redis-{name}"] = {"redis": f"{url}/{database}"}, case
        written = released("write_stores", bundles=released_bundles, stores=stores)
        yield {name: (place, case | written[name]) for name, (place, case) in stores.items()}


@pytest.fixture(scope="module")
def released_models(released_bundles):
    exact = Settings(precision="fp32", device="cpu")
    return [Model.of(name, Bundle.open(path), exact) for name, path in released_bundles.items()]


@pytest.fixture(scope="module", params=STORES)
def upgraded(request, stores, released_models):
    """Today's service on the release's store, once it has taken up the half-read document."""
    need(request.param in stores, "needs redis-server on PATH")
    place, old = stores[request.param]
    with local_service(Settings(**place), released_models) as api:

        def passes():
            return sum(runner.num_passes for runner in api.runners.values())

        api.ended(old["half_read"]["id"])
        yield SimpleNamespace(api=api, passes=passes, passes_at_start=passes(), **old)


def assert_went_on(upgraded, document, passes):
    [reading] = upgraded.api.ended(document["id"])
    assert (reading["id"], reading["status"]) == (upgraded.reading, "done"), reading["error"]
    assert_same(reading["result"], upgraded.reply)
    left = upgraded.finished["passes"] - document["passes"]
    assert 0 < left <= passes <= left + upgraded.replay
    assert document["passes"] > upgraded.replay or not upgraded.replay, "a restart would not show"


def test_a_half_read_document_costs_only_the_rest(upgraded):
    assert upgraded.half_read["passes"]
    assert_went_on(upgraded, upgraded.half_read, upgraded.passes_at_start)


def test_a_half_sent_upload_is_found_by_its_key_and_costs_only_the_rest(upgraded, monkeypatch):
    api, id, data = upgraded.api, upgraded.half_sent["id"], upgraded.text.encode()
    before = upgraded.passes()
    with monkeypatch.context() as patch:
        patch.setitem(api.headers, "Idempotency-Key", "upload")
        assert api.begin_upload(len(data), readings=[upgraded.request]) == id
    assert api.offset(id) == upgraded.cut
    api.append_all(id, [data[upgraded.cut :]], upgraded.cut)
    api.ended(id)
    assert_went_on(upgraded, upgraded.half_sent, upgraded.passes() - before)
    assert api.get(f"/v1/documents/{id}/text").content == data


def test_a_finished_reading_keeps_its_id_and_costs_no_pass(upgraded):
    api, id, before = upgraded.api, upgraded.finished["id"], upgraded.passes()
    assert api.start(id, **upgraded.request) == upgraded.reading
    [reading] = api.readings(id)
    assert reading["status"] == "done"
    assert_same(reading["result"], upgraded.reply)
    assert_same(api.ask(document_id=id, **upgraded.request), upgraded.reply)
    assert upgraded.passes() == before


def test_a_released_bundle_reads_a_new_document_as_it_did(upgraded):
    assert_same(upgraded.api.ask(text=upgraded.text, **upgraded.request), upgraded.reply)
