import asyncio
import tempfile
from functools import partial
from pathlib import Path

import httpx
import pytest
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from unabridged.cluster import shortcut
from unabridged.cluster.lines import Line, Listener
from unabridged.cluster.shedding import Shedding


@pytest.fixture
def path():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        yield Path(folder, "line")


def run(steps):
    async def unless_it_hangs():
        async with asyncio.timeout(30):
            await steps()

    asyncio.run(unless_it_hangs())


async def connected(path, answer):
    listener, line = Listener(answer), Line(path)
    assert not await line.is_up()
    await listener.open(path)
    assert await line.is_up()
    return listener, line


def test_each_call_gets_its_own_reply_and_only_a_failed_one_fails(path):
    async def double(value):
        await asyncio.sleep(0.01 * (value == "a"))
        return value + value

    async def steps():
        _, line = await connected(path, double)
        values = ["a", b"x" * 2**21, {}, 3]
        calls = await asyncio.gather(*map(line.call, values), return_exceptions=True)
        assert isinstance(calls.pop(2), ConnectionError)
        assert calls == ["aa", b"x" * 2**22, 6]

    run(steps)


def test_a_replica_that_stops_answers_what_was_sent_and_its_successor_is_found(path):
    async def steps():
        listener, line = await connected(path, partial(asyncio.sleep, 0.01))
        assert await line.call("first") == "first"
        listener.hang_up()
        crossing = line.call("sent before the caller knew")
        await listener.drain()
        assert crossing.result() == "sent before the caller knew"
        assert not await line.is_up()
        await Listener(partial(asyncio.sleep, 0)).open(path)
        assert await line.is_up()
        assert await line.call("again") == "again"

    run(steps)


def test_a_whole_request_takes_the_line_and_stops_when_its_client_leaves(path):
    began, stopped = asyncio.Event(), asyncio.Event()

    async def ingress(scope, receive, send):
        request = Request(scope, receive)
        if (body := await request.body()) == b"slow":
            began.set()
            try:
                await asyncio.Future()
            finally:
                stopped.set()
        text = f"{body.decode()} {request.headers['x-request-id']}"
        await PlainTextResponse(text)(scope, receive, send)

    async def steps():
        _, line = await connected(path, partial(shortcut.answer, ingress))
        proxy = Shedding(shortcut.Shortcut(PlainTextResponse("by Ray"), line))
        client = httpx.AsyncClient(transport=httpx.ASGITransport(proxy), base_url="http://here")
        reply = await client.post("/v1/qa", content="fee")
        assert reply.text == f"fee {reply.headers['x-request-id']}"
        streamed = await client.post("/v1/qa", content="a", headers={"accept": "text/event-stream"})
        assert streamed.text == (await client.post("/v1/documents", content="a")).text == "by Ray"

        messages = [{"type": "http.request", "body": b"slow"}]

        async def receive():
            return (
                messages.pop() if messages else await began.wait() and {"type": "http.disconnect"}
            )

        scope = {"type": "http", "method": "POST", "path": "/v1/qa", "query_string": b""}
        await proxy(scope | {"headers": [(b"content-length", b"4")]}, receive, None)
        await stopped.wait()

    run(steps)
