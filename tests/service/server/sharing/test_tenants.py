"""Tenant A takes all that it can of something, and is held there. Tenant B is still served."""

import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.harness import Api, assert_problem, read_directly, same_as, until
from tests.texts import prose
from unabridged.engine.sentences import SentencePlan
from unabridged.server import capacity
from unabridged.server.agenda import agenda
from unabridged.server.api import app
from unabridged.server.documents import events, extractions

ASK = {"questions": ["Who?"]}
PAGE = "<html><body><p>The {}.</p></body></html>"


@pytest.fixture
def gate():
    gate = threading.Event()
    yield gate
    gate.set()


@pytest.fixture
def tenants(serve):
    with contextlib.ExitStack() as stack:

        def start(*served, **settings):
            api = serve(*served, api_key="a,b", **settings)
            keys = ({"Authorization": f"Bearer {key}"} for key in "ab")
            return api, *(stack.enter_context(Api(api.url, headers=key)) for key in keys)

        yield start


def raw(api, line, body=b"", **headers):
    return api.send_raw(line, {"Authorization": api.headers["authorization"]} | headers, body)


def test_a_backlog_holds_up_no_other_model_and_nothing_expires_in_it(
    tenants, either_store, models, gate, monkeypatch
):
    monkeypatch.setattr(agenda, "LANE_WIDTH", 1)
    api, a, b = tenants(**either_store, background_slices=1)
    api.runners["qa"].before = lambda _: gate.wait(60)
    text = prose(60)
    ids = [a.store(text, readings=[ASK], ttl=2) for _ in range(6)]
    started, waiting = time.monotonic(), b.store(text, readings=[ASK], ttl=2)
    assert b.ended(b.store(text, classify="label"))[0]["status"] == "done"
    assert b.post("/v1/documents", content=PAGE.format("fee")).json()["status"] == "complete"
    for id in (ids[0], ids[-1]):  # one is in hand, and the other in line
        url = f"/v1/documents/{id}/readings/{a.start(id, model='label')}"
        until(lambda url=url: a.get(url).json()["status"] == "done")
    until(lambda: time.monotonic() > started + 2.5)
    gate.set()
    expected = same_as(read_directly(models["qa"], text, **ASK))
    assert b.ended(waiting)[0]["result"] == expected
    for id in ids:
        assert [x["result"] for x in a.ended(id) if "questions" in x["request"]] == [expected]


def test_a_reading_takes_turns_with_a_backlog_on_its_own_model(tenants, gate, models):
    api, a, b = tenants([models["bert"]], slice_windows=50)
    runner = api.runners["bert"]
    runner.before = lambda passes: gate.wait(60) and order.append(len(passes[0].ids) < 20)
    order, ids = [], [a.store(prose(200, seed), readings=[ASK]) for seed in range(12)]
    id, open_slices = b.store("fee", readings=[ASK]), api.replicas["bert"].workers[0]._scheduler
    until(lambda: len({client.tenant for client in list(open_slices._clients)}) == 2)
    gate.set()
    assert [x.ended(id)[0]["status"] for x, id in [(b, id), (a, ids[-1])]] == ["done"] * 2
    assert order.index(True) <= 1


def test_the_tenant_that_fills_a_queue_is_the_one_refused(tenants, gate):
    api, a, b = tenants(None, True, max_queue=4)
    api.runners["label"].before = lambda _: gate.wait(60)
    with ThreadPoolExecutor(8) as threads:
        asked = [threads.submit(a.ask, text="fee") for _ in range(4)]
        until(lambda: api.metric("open_requests") == 4)
        assert_problem(a.post("/v1/classify", json={"text": "fee"}), 429, "your share")
        asked += [threads.submit(b.ask, text="fee") for _ in range(2)]
        until(lambda: api.metric("open_requests") == 6)
        assert_problem(b.post("/v1/classify", json={"text": "fee"}), 429, "your share")
        gate.set()
    assert len({reply.result()["label"] for reply in asked}) == 1


def test_a_queue_is_as_long_as_the_replicas_that_run_allow(serve, gate, monkeypatch):
    monkeypatch.setattr(capacity, "FRESH_SECONDS", 0)
    api = serve(max_queue=1, max_replicas=8)
    workers, body = api.replicas["label"].workers, {"text": "fee"}
    api.runners["label"].before = lambda _: gate.wait(60)
    with ThreadPoolExecutor() as threads:
        threads.submit(api.ask, **body)
        until(lambda: api.metric("open_requests") == 1)
        assert api.post("/v1/classify", json=body).status_code == 429
        workers.append(workers[0])
        second = threads.submit(until, lambda: api.post("/v1/classify", json=body).is_success)
        until(lambda: api.metric("open_requests") == 2)
        gate.set()
    assert second.result()


def test_a_file_does_not_wait_for_another_tenants_files(tenants, gate, monkeypatch):
    keep, held = extractions.Extractions._keep, []

    def keep_slowly(self, document, content):
        if "slow" in content.text:
            held.append(document.id)
            gate.wait(60)
        return keep(self, document, content)

    monkeypatch.setattr(extractions.Extractions, "_keep", keep_slowly)
    _, a, b = tenants()
    data = PAGE.format("slow").encode()
    for _ in range(3):
        a.append_all(a.begin_upload(len(data)), [data])
    until(lambda: len(held) == 2)
    assert b.post("/v1/documents", content=PAGE.format("fee")).json()["status"] == "complete"
    assert len(held) == 2
    gate.set()


def test_indexing_does_not_wait_for_another_tenants(tenants, gate, monkeypatch):
    api, a, b = tenants()
    passages, held = api.ingress._indexer._feed, []
    following = passages.following

    async def follow_slowly(document, *rest):
        if document.collection == "slow":
            held.append(document.id)
            await agenda.to_thread(gate.wait, 60)
        return await following(document, *rest)

    monkeypatch.setattr(passages, "following", follow_slowly)
    a.store("The fee.", collection="slow")
    until(lambda: held)
    b.store("The fee.", collection="c")
    until(lambda: b.get("/v1/collections/c").json()["indexed"], 30)
    gate.set()


def test_wordings_do_not_wait_for_another_tenants(tenants, gate, monkeypatch):
    reply, held = SentencePlan.reply, []

    def reply_slowly(self, source, text, *rest):
        if "slow" in text:
            held.append(text)
            gate.wait(60)
        return (yield from reply(self, source, text, *rest))

    monkeypatch.setattr(SentencePlan, "reply", reply_slowly)
    _, a, b = tenants()
    wanted = {"task": "tag", "wordings": {"fee": {"examples": ["The fee is due."]}}}
    ids = [a.store(f"The slow fee is {number}.", readings=[wanted]) for number in range(12)]
    until(lambda: len(held) == 2)
    [reading] = b.ended(b.store("The fee is due.", readings=[wanted]))
    assert (reading["result"]["spans"][0]["text"], len(held)) == ("The fee is due.", 2)
    gate.set()
    assert {a.ended(id)[0]["status"] for id in ids} == {"done"}


def test_a_review_takes_its_tenants_turns(tenants, gate):
    api, a, b = tenants()
    api.runners["label"].before = lambda _: gate.wait(60)
    fields, open_slices = {"tone": {"classifier": "label"}}, api.replicas["label"].workers[0]
    urls = {}
    for tenant, count in [(a, 9), (b, 1)]:
        ids = [tenant.store(prose(20, seed)) for seed in range(count)]
        started = tenant.post("/v1/reviews", json={"fields": fields, "document_ids": ids})
        urls[tenant] = started.headers["location"]
    until(lambda: len({client.tenant for client in list(open_slices._scheduler._clients)}) == 2)
    gate.set()
    until(lambda: {x.get(url).json()["status"] for x, url in urls.items()} == {"done"})


@pytest.mark.parametrize("is_proxied", [False, True])
def test_stalled_bodies_keep_only_a_share(tenants, is_proxied):
    api, a, b = tenants(None, is_proxied, max_request_size=200_000, max_size_in_flight=200_000)
    with raw(a, "PUT /v1/documents", b"x" * 199_999, **{"Content-Length": 200_000}):
        until(lambda: api.metric("stored_bytes") == 199_999)
        assert_problem(a.put("/v1/documents", content=b"x" * 70_000), 429, "large requests")
        assert b.put("/v1/documents", content=b"x" * 100_000).status_code == 201


@pytest.mark.parametrize("is_proxied", [False, True])
def test_a_stalled_body_times_out_and_a_quiet_listener_does_not(tenants, is_proxied):
    _, a, _ = tenants(None, is_proxied, idle_timeout=0.5)
    listener = a.events(id := a.begin_upload(3))
    next(listener)
    with raw(a, "POST /v1/classify", b"{", **{"Content-Length": 2}) as stalled:
        reply = stalled.makefile("rb").read()
    assert reply.startswith(b"HTTP/1.1 408")
    assert b"stopped coming for 0.5 s" in reply
    a.append_all(id, [b"fee"])
    assert list(listener)[-1][2]["status"] == "complete"


def test_unread_texts_keep_only_a_share_until_they_time_out(tenants, monkeypatch):
    monkeypatch.setattr(app, "MAX_DOWNLOADS", 1)
    _, a, b = tenants(None, True, idle_timeout=3)
    text = "fée " * 4_000_000
    url, others = (f"/v1/documents/{x.store(y)}/text" for x, y in [(a, text), (b, text[:500_000])])
    with raw(a, f"GET {url}") as unread:
        assert unread.recv(12) == b"HTTP/1.1 200"
        assert_problem(a.get(url), 429, "Range")
        assert a.get(url, headers={"Range": "bytes=5-9"}).text == "fée "
        assert b.get(others).text == text[:500_000]
        until(lambda: a.get(url, headers={"Range": "bytes=-600000"}).status_code == 206)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_any_range_of_a_text_is_its_bytes(api, encoding):
    data = ("é€ fee " * 20_000).encode()
    made = api.post("/v1/documents", content=data.decode().encode(encoding))
    url, size = f"/v1/documents/{made.json()['id']}/text", len(data)
    for asked, wanted in {
        "0-0": slice(1),
        "1-70000": slice(1, 70_001),
        "65536-": slice(65_536, None),
        "-3": slice(-3, None),
        f"7-{size * 2}": slice(7, None),
    }.items():
        response, numbers = api.get(url, headers={"Range": f"bytes={asked}"}), range(size)[wanted]
        assert (response.status_code, response.content) == (206, data[wanted])
        assert response.headers["content-range"] == f"bytes {numbers[0]}-{numbers[-1]}/{size}"
    assert_problem(api.get(url, headers={"Range": f"bytes={size}-"}), 416, "200,000 bytes")
    assert api.get(url, headers={"Range": "bytes=0-1,5-6"}).content == data


def test_idle_listeners_ask_nothing_and_keep_only_a_share(tenants, either_store, monkeypatch):
    monkeypatch.setattr(events, "LOOK_SECONDS", 0.02)
    api, a, b = tenants(**either_store, max_listeners=4)
    store, calls = api.ingress.store, []
    for name in ("changes", "versions"):
        method = getattr(store, name)
        monkeypatch.setattr(store, name, lambda *x, n=name, m=method: calls.append(n) or m(*x))
    id, others = a.begin_upload(3), b.begin_upload()
    listeners = [*(a.events(id) for _ in range(4)), b.events(others)]
    assert [next(each)[1] for each in listeners] == ["document"] * 5
    assert_problem(a.get(f"/v1/documents/{id}/events"), 429, "4 event streams")
    until(lambda: calls[-20:] == ["versions"] * 20)
    a.append_all(id, [b"fee"])
    store.touch(others, 0.001)
    assert [list(each)[-1][1] for each in listeners] == ["document"] * 4 + ["deleted"]


def test_scoring_makes_way_between_slices_and_ends_when_it_is_cancelled(serve, monkeypatch):
    reply, begun, ended = SentencePlan.reply, [], []

    def reply_never(self, source, text, *rest):
        try:
            begun.append(text)
            while "slow" in text:
                time.sleep(0.01)
                yield
            return (yield from reply(self, source, text, *rest))
        finally:
            ended.append(text)

    monkeypatch.setattr(SentencePlan, "reply", reply_never)
    api = serve([], api_key="a,b,c", background_slices=1)
    wanted = {"task": "tag", "wordings": {"fee": {"examples": ["The fee is due."]}}}
    with contextlib.ExitStack() as stack:
        keys = ({"Authorization": f"Bearer {key}"} for key in "abc")
        *slow, c = (stack.enter_context(Api(api.url, headers=key)) for key in keys)
        ids = [each.store("The slow fee.", readings=[wanted]) for each in slow]
        until(lambda: len(begun) == 2)
        assert c.ended(c.store("The fee is due.", readings=[wanted]))[0]["status"] == "done"
        assert ended == ["The fee is due."]
        for each, id in zip(slow, ids, strict=True):
            each.ok(each.delete(f"/v1/documents/{id}/readings/{each.readings(id)[0]['id']}"))
        until(lambda: len(ended) == 3)
