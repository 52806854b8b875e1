"""Two ingresses on one store."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest

from tests.service.harness import assert_problem, leftovers, until
from tests.texts import prose
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged.server import capacity
from unabridged.server.documents import events
from unabridged.server.search import indexer
from unabridged_client.errors import TemporaryError


@dataclass
class InProcess:
    """Each has an event loop of its own."""

    apis: list = field(default_factory=list)
    is_cut: bool = False

    async def count(self):
        return len(self.apis)

    async def ask(self, message):
        if self.is_cut:
            raise TemporaryError("Another ingress does not answer.")

        async def answer(api):
            return api.ingress.peers.answer(message)

        loops = [(api, api.ingress._background[0].get_loop()) for api in self.apis]
        asked = [asyncio.run_coroutine_threadsafe(answer(api), loop) for api, loop in loops]
        return [await asyncio.wrap_future(each) for each in asked]


@pytest.fixture
def two(serve):
    group = InProcess()

    def start(served=None, each=({}, {}), **settings):
        for own in each:
            group.apis.append(serve(served, False, group, ingress_replicas=2, **settings, **own))
        return group, *group.apis

    yield start
    group.is_cut = True


def test_either_shows_the_counts_of_both_and_the_store_once(two):
    group, first, second = two()
    first.store("the fee")
    for api in (first, second, second):
        api.ask(text="fee")
    for api in (first, second):
        assert api.metric("requests_total", route="/v1/classify") == 3
        assert api.metric("request_seconds_count", route="/v1/classify") == 3
        assert (api.metric("windows_total"), api.metric("open_documents")) == (3, 1)
    group.is_cut = True
    assert second.metric("requests_total", route="/v1/classify") == 2


def test_limits_add_up_and_pass_to_the_one_that_is_left(two, monkeypatch):
    monkeypatch.setattr(capacity, "FRESH_SECONDS", 0)
    sizes = {"max_request_size": 200_000, "max_size_in_flight": 400_000}
    group, first, second = two(max_queue=4, max_listeners=2, **sizes)
    gate, id, listeners = threading.Event(), first.begin_upload(), []
    with ThreadPoolExecutor(4) as threads:
        for number, api in enumerate((first, second), 1):
            api.runners["label"].before = lambda _: gate.wait(60)
            for _ in range(2):
                threads.submit(api.ask, text="fee")
            until(lambda number=number: first.metric("open_requests") == 2 * number)
            assert_problem(api.post("/v1/classify", json={"text": "fee"}), 429, "your share")
            listeners.append(api.events(id))
            next(listeners[-1])
            assert_problem(api.get(f"/v1/documents/{id}/events"), 429, "2 event streams")
        gate.set()
    with first.send_raw("PUT /v1/documents", {"Content-Length": 200_000}, b"x" * 199_999):
        until(lambda: first.metric("stored_bytes") == 199_999)
        assert_problem(first.put("/v1/documents", content=b"x" * 70_000), 429, "large requests")
        group.apis.remove(second)
        until(lambda: first.put("/v1/documents", content=b"x" * 70_000).is_success)


def test_a_listener_hears_of_a_change_made_at_the_other(two, either_store, monkeypatch):
    monkeypatch.setattr(events, "LOOK_SECONDS", 1000)
    _, first, second = two(**either_store)
    listener = first.events(id := first.begin_upload(3, classify="label"))
    next(listener)
    second.append_all(id, [b"fee"])
    assert [name for _, name, _ in listener][-1] == "done"


@pytest.mark.parametrize("folders", ["ab", "aa"])
def test_both_index_a_collection_and_its_passages_are_encoded_once(
    two, bundles, tmp_path, monkeypatch, folders
):
    monkeypatch.setattr(indexer, "LOOK_SECONDS", 1000)
    vectors = Model.of("vectors", bundles("bert", "vector"), Settings(precision="fp32"))
    _, *apis = two([vectors], [{"index_dir": tmp_path / name} for name in folders])
    texts = [prose(400, seed) for seed in range(4)]
    ids = [apis[number % 2].store(x, collection="c") for number, x in enumerate(texts)]
    for api in apis:
        until(lambda api=api: api.get("/v1/collections/c").json()["indexed"] == 4)
    num_passes = sum(api.runners["vectors"].num_passes for api in apis)
    replies = [apis[0].post("/v1/embed", json={"text": x, "by": "passage"}).json() for x in texts]
    assert sum(api.runners["vectors"].num_passes for api in apis) == 2 * num_passes
    for api in apis:
        [index] = api.ingress._collections._indexes.values()
        num_rows = sum(map(len, index._files.values()))
        assert num_rows == sum(len(reply["passages"]) for reply in replies)
    found = [
        api.post("/v1/search", json={"query": "fox", "collection": "c"}).json() for api in apis
    ]
    assert found[0]["hits"][0]["text"] == found[1]["hits"][0]["text"]
    for id in ids:
        apis[0].delete(f"/v1/documents/{id}")
    until(lambda: leftovers(apis[0].ingress.settings) == [])
