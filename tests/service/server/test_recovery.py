"""Faults within one process. tests/service/cluster has those that kill real ones."""

import asyncio
import threading
from collections import Counter
from types import SimpleNamespace

import pytest
import redis

from tests.service.harness import assert_problem, local_service, read_directly, same_as, until
from tests.tasks import make_task
from tests.texts import prose
from unabridged.config.settings import Settings
from unabridged.engine import programs
from unabridged.engine.model import Model
from unabridged.server.agenda import agenda
from unabridged.server.documents import extractions
from unabridged.server.metrics import Metrics
from unabridged.server.readings import dispatcher
from unabridged.server.state import text
from unabridged.server.state.cost import Cost
from unabridged.server.state.work import BACKGROUND, Outcome, ShortTexts
from unabridged.store.opening import open_store
from unabridged_client.errors import StoreDownError

TEXT = prose(600)
DATA = TEXT.encode()


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(dispatcher, "RETRY_DELAYS", (0.01,) * 3)


@pytest.fixture
def client(redis_url):
    with redis.Redis.from_url(redis_url) as client:
        yield client


def half_read(api):
    id = api.begin_upload(len(DATA))
    api.append_all(id, [DATA[:2500]])
    api.ask(document_id=id)
    return id


@pytest.mark.parametrize("fault", ["lost", "damaged", "stale"])
def test_bad_memory_is_rebuilt_by_a_bounded_replay(serve, redis_url, client, models, fault):
    first = serve(redis=redis_url)
    id = half_read(first)
    [key] = client.keys("*:memory:*")
    old = client.hgetall(key)
    first.append_all(id, [DATA[2500:3200]], 2500)
    first.ask(document_id=id)
    if fault == "lost":
        client.delete(key)
    elif fault == "stale":
        client.hdel(key, *client.hkeys(key))
        client.hset(key, mapping=old)
    else:
        name, block = max(client.hgetall(key).items(), key=lambda pair: len(pair[1]))
        client.hset(key, name, block[:-4] + b"junk")

    other = serve(redis=redis_url)
    other.append_all(id, [DATA[3200:]], 3200)
    reply = other.ask(document_id=id)
    assert reply == same_as(read_directly(models["label"], TEXT))
    assert other.metric("memory_rebuilds_total") == 1
    assert other.runners["label"].num_passes < reply["usage"]["windows"] / 2


@pytest.mark.parametrize(
    ("key", "status"),
    [("readings", 200), ("ledger", 200), ("expiry", 200), ("bytes", 410), ("status", 404)],
)
def test_a_deleted_key_is_rebuilt_or_reported(serve, redis_url, client, models, key, status):
    api = serve(redis=redis_url)
    id = half_read(api)
    client.delete(*client.keys(f"*:{key}"))
    appended = api.append(id, 2500, DATA[2500:])
    asked = api.post("/v1/classify", json={"document_id": id})
    if status == 200:
        assert asked.json() == same_as(read_directly(models["label"], TEXT))
    else:
        for response in (appended, asked, api.get(f"/v1/documents/{id}/text")):
            assert_problem(response, status, "document")


def test_a_full_redis_sheds_memory_then_refuses_and_harms_nothing(serve, redis_url, client, models):
    api = serve(redis=redis_url)
    finished, id = api.store(TEXT), half_read(api)
    expected = api.ask(document_id=finished)
    client.config_set("maxmemory", 1)
    assert_problem(api.append(id, 2500, DATA[2500:]), 507, "Redis is full")
    assert client.keys("*:memory:*") == []
    assert_problem(api.post("/v1/documents", content="fee"), 507, "Redis is full")
    assert_problem(api.get("/readyz"), 503, "store is full")
    assert api.offset(id) == 2500
    assert api.ask(document_id=finished) == expected
    assert api.get(f"/v1/documents/{finished}/text").text == TEXT
    assert api.delete(f"/v1/documents/{finished}").status_code == 204
    client.config_set("maxmemory", 0)
    api.append_all(id, [DATA[2500:]], 2500)
    assert api.ask(document_id=id) == same_as(expected)


def test_a_redis_that_may_lose_documents_is_warned_of(redis_url, client):
    client.config_set("maxmemory", 2**30, "maxmemory-policy", "volatile-lru")
    warnings = " ".join(open_store(Settings(redis=redis_url)).check())
    client.config_set("maxmemory-policy", "noeviction")
    assert "noeviction" in warnings
    assert "appendonly" in warnings


def test_a_slice_that_fails_now_and_then_is_tried_again(api, models):
    calls = iter(range(1, 9999))

    def flaky(_):
        if next(calls) % 10 == 0:
            raise RuntimeError("hiccup")

    api.runners["label"].before = flaky
    assert api.ask(text=TEXT) == same_as(read_directly(models["label"], TEXT))
    assert api.metric("retries_total") > 3


def test_a_slice_that_keeps_failing_fails_its_reading_alone(api, models):
    poison = make_task(models["qa"].bundle, "Zug?").question

    def fail_on_poison(passes):
        if tuple(passes[0].ids[-len(poison) - 2 : -2]) == poison:
            raise RuntimeError("the graph broke")

    api.runners["qa"].before = fail_on_poison
    id = api.store(TEXT, readings=[{"questions": ["Zug?"]}, {"questions": ["Who?"]}])
    ended = {reading["request"]["questions"][0]: reading for reading in api.ended(id)}
    assert (ended["Zug?"]["status"], ended["Who?"]["status"]) == ("failed", "done")
    assert "4 times" in ended["Zug?"]["error"]
    assert "the graph broke" in ended["Zug?"]["error"]
    assert {"failed", "done"} <= {name for _, name, _ in api.events(id)}
    assert_problem(api.post("/v1/qa", json={"text": "a", "questions": ["Zug?"]}), 500, "broke")


def test_two_versions_of_a_model_never_share_a_reading(serve, models, bundles):
    newer = Model.of("label", bundles("xlnet", "multi_label"), Settings(precision="fp32"))
    old, new = serve([models["label"]]), serve([newer])
    id = half_read(old)
    new.append_all(id, [DATA[2500:]], 2500)
    assert new.ask(document_id=id) == same_as(read_directly(newer, TEXT))
    assert old.ask(document_id=id) == same_as(read_directly(models["label"], TEXT))


def test_a_slice_fetches_only_the_text_that_it_reads(api, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 256)
    store, fetched = api.replicas["label"].workers[0]._store, []
    read = store.read
    monkeypatch.setattr(store, "read", lambda *span: fetched.append(data := read(*span)) or data)
    api.ended(api.store(TEXT * 5, classify="label"))
    until(lambda: fetched)
    num_slices = api.runners["label"].num_passes / 3
    assert sum(map(len, fetched)) / num_slices < 1500 < len(DATA)


def test_a_job_waits_for_an_ingress_that_serves_its_model(serve, models, tmp_path, monkeypatch):
    monkeypatch.setattr(agenda, "RETRY_SECONDS", 0.05)
    with local_service(Settings(data_dir=tmp_path), [models["qa"]]) as first:
        id = first.begin_upload(len(DATA), readings=[{"questions": ["Who?"]}])
    other = serve([models["label"]])
    other.append_all(id, [DATA])
    assert "'qa'" in until(lambda: other.readings(id)[0]["error"])
    [reading] = serve([models["qa"]]).ended(id)
    assert reading["result"] == same_as(read_directly(models["qa"], TEXT, questions=["Who?"]))
    assert reading["error"] is None


def test_a_reading_under_way_keeps_its_document(api):
    gate, runner = threading.Event(), api.runners["label"]
    runner.before = lambda _: gate.wait(60)
    id = api.store(TEXT, classify="label", ttl=1000)
    api.ingress.store.touch(id, 100)
    before = api.ingress.store.expiry(id)
    gate.set()
    api.ended(id)
    assert api.ingress.store.expiry(id) > before + 800


def test_a_damaged_document_is_listed_so_that_it_can_be_deleted(api):
    good, bad = api.store("the fee"), api.store("the film")
    [row] = api.ingress.store.get(bad, "status", ["document"])
    api.ingress.store.put(bad, "status", "document", b"{", row.version)
    listed = {each["id"]: each["status"] for each in api.get("/v1/documents").json()["documents"]}
    assert listed == {good: "complete", bad: "failed"}


def test_a_short_retry_does_not_wait_for_long_ones_and_those_go_one_at_a_time():
    async def run():
        gate, tries, retrying = asyncio.Event(), Counter(), []

        async def do(work):
            tries[work.texts] += 1
            if tries[work.texts] == 1:
                raise RuntimeError("the replica died")
            retrying.append(work.texts)
            if work.texts != "short":
                await gate.wait()
            return Outcome(work.texts, Cost())

        sender = dispatcher.Dispatcher(
            {"m": SimpleNamespace(do=do)}, SimpleNamespace(of=lambda *_: 9), Metrics()
        )
        books = asyncio.gather(*(sender.do("m", ShortTexts(x, None, BACKGROUND)) for x in "ab"))
        while not retrying:
            await asyncio.sleep(0.01)
        async with asyncio.timeout(60):
            short = await sender.do("m", ShortTexts("short", None, 5))
        assert short.records == "short"
        assert retrying == ["a", "short"]
        gate.set()
        assert [each.records for each in await books] == ["a", "b"]

    asyncio.run(run())


def broken(*_, **__):
    raise KeyError("a secret")


def test_an_unexpected_error_fails_a_reading_which_can_be_started_again(api, models, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(programs, "reply_to", broken)
        id = api.store(TEXT, classify="label")
        [reading] = api.ended(id)
    assert (reading["status"], reading["error"][:23]) == ("failed", "An unexpected KeyError.")
    assert "secret" not in reading["error"]
    api.start(id, model="label")
    assert api.ended(id)[0]["result"] == same_as(read_directly(models["label"], TEXT))


def test_a_reading_that_a_failover_breaks_does_not_wait_out_its_lease(serve, monkeypatch):
    faults = [StoreDownError("Redis is not available.")]

    def reply_to(*arguments, own=programs.reply_to):
        if faults:
            raise faults.pop()
        return own(*arguments)

    monkeypatch.setattr(agenda, "LEASE_SECONDS", 3600)
    monkeypatch.setattr(agenda, "RETRY_SECONDS", 0.01)
    monkeypatch.setattr(programs, "reply_to", reply_to)
    api = serve()
    assert api.ended(api.store("the fee", classify="label"))[0]["status"] == "done"
    assert not faults


def test_an_unexpected_error_fails_an_extraction(api, monkeypatch):
    monkeypatch.setattr(extractions, "extract", broken)
    page = "<html><body><p>The fee.</p></body></html>"
    assert_problem(api.post("/v1/documents", content=page), 422, "An unexpected KeyError")


def test_readiness_fails_while_background_work_does_and_recovers_with_it(api, monkeypatch):
    monkeypatch.setattr(agenda, "RETRY_SECONDS", 0.01)
    with monkeypatch.context() as patch:
        patch.setattr(api.ingress.store, "claim", broken)
        until(lambda: not api.get("/readyz").is_success)
        assert_problem(api.get("/readyz"), 503, "An unexpected KeyError")
    until(lambda: api.get("/readyz").is_success)
    assert api.ended(api.store("the fee", classify="label"))[0]["status"] == "done"


def test_readiness_notices_an_agenda_that_has_ended(api, monkeypatch):
    monkeypatch.setattr(api.ingress._agenda._notifier, "listen", broken)
    until(lambda: not api.get("/readyz").is_success)
    assert_problem(api.get("/readyz"), 503, "Background work has stopped")
