"""Flow control, over a channel that buffers without limit as Ray's does."""

import asyncio

from unabridged.server.api.middleware.flow import WINDOW, IngressFlow, ProxyFlow

CHUNK, COUNT = b"x" * 50_000, 100
SCOPE = {"type": "http", "path": "/"}


def through_ray(app):
    async def ray(scope, receive, send):
        down, up = asyncio.Queue(), asyncio.Queue()

        async def pull():
            while True:
                down.put_nowait(await receive())
                await asyncio.sleep(0)

        tasks = [pull(), IngressFlow(app)(scope, down.get, up.put)]
        tasks = list(map(asyncio.create_task, tasks))
        while (message := await up.get()) != {"type": "http.response.body"}:
            await send(message)
        for task in tasks:
            task.cancel()

    return ProxyFlow(ray, ("/",), 600)


async def settle():
    for _ in range(2000):
        await asyncio.sleep(0)


def test_neither_side_runs_ahead_of_the_other_and_every_byte_arrives():
    async def run():
        may_store, may_read = asyncio.Event(), asyncio.Event()
        sizes = dict.fromkeys(["sent", "stored", "written", "read"], 0)

        async def app(scope, receive, send):
            await may_store.wait()
            for _ in range(COUNT):
                sizes["stored"] += len((await receive())["body"])
            for _ in range(COUNT // 2):
                await send({"type": "http.response.body", "body": CHUNK * 2, "more_body": True})
                sizes["written"] += 2 * len(CHUNK)
            await send({"type": "http.response.body"})

        async def receive():
            if sizes["sent"] == COUNT * len(CHUNK):
                await asyncio.Future()
            sizes["sent"] += len(CHUNK)
            has_more = sizes["sent"] < COUNT * len(CHUNK)
            return {"type": "http.request", "body": CHUNK, "more_body": has_more}

        async def send(message):
            await may_read.wait()
            sizes["read"] += len(message["body"])

        request = asyncio.create_task(through_ray(app)(dict(SCOPE), receive, send))
        await settle()
        assert WINDOW <= sizes["sent"] <= WINDOW + len(CHUNK)
        may_store.set()
        await settle()
        assert WINDOW / 2 <= sizes["written"] <= WINDOW + 2 * len(CHUNK)
        may_read.set()
        async with asyncio.timeout(60):
            await request
        assert set(sizes.values()) == {COUNT * len(CHUNK)}

    asyncio.run(run())
