"""Short texts a second from 32 clients to MiniLM, against other servers.

Usage: python -m loadtests.speed.clients BOOK [--rival 'COMMAND WITH {port}']
"""

import asyncio
import contextlib
import shlex
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Annotated

import aiohttp
import numpy as np
import psutil
import typer

from loadtests.models import bundle_of
from loadtests.rig import Rig
from loadtests.speed.timing import machine, ratio
from loadtests.waiting import until
from unabridged.cluster.launch import free_port
from unabridged.evaluation.tables import table

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
NUM_CLIENTS = 32
_NUM_TEXTS = 640  # in a round
_OUT = Path("build/loadtests/clients")


def main(
    book: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="UTF-8 text.")],
    rival: Annotated[
        str | None, typer.Option(help="Starts a server of /v1/embeddings on 127.0.0.1:{port}.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1)] = 5,
) -> None:
    typer.echo(machine())
    words, bundle = book.read_text(encoding="utf-8").split(), bundle_of(MODEL)
    plain = shlex.join([sys.executable, "-m", "loadtests.speed.plain_server", str(bundle)])
    commands = {"FastAPI": plain + " {port}"} | ({"rival": rival} if rival else {})
    wall, busy = defaultdict(list), defaultdict(list)
    with contextlib.ExitStack() as stack:
        rig = stack.enter_context(Rig(_OUT, {"models": {"minilm": bundle}, "precision": "auto"}))
        servers = {"ours": (rig.url, [x for own in rig.processes().values() for x in own])}
        servers |= {name: stack.enter_context(_server(x)) for name, x in commands.items()}
        for number in range(rounds + 1):  # the first warms up
            starts = range(20 * _NUM_TEXTS * number, len(words), 20)[:_NUM_TEXTS]
            texts = [" ".join(words[start : start + 4 + start // 20 % 13]) for start in starts]
            vectors = {}
            for name in list(servers)[:: -1 if number % 2 else 1]:
                url, processes = servers[name]
                started, before = time.perf_counter(), _cpu_seconds(processes)
                vectors[name] = asyncio.run(_embed(url, texts))
                if number:
                    wall[name].append((time.perf_counter() - started) / len(texts))
                    busy[name].append((_cpu_seconds(processes) - before) / len(texts))
            cosines = {name: (x * vectors["ours"]).sum(1).min() for name, x in vectors.items()}
            assert min(cosines.values()) > 0.99, f"The servers' vectors differ: {cosines}"
    rows = [["Server", "Texts a second", "Ours over it", "Processor ms a text", "It over ours"]]
    for name in servers:
        rate, cost = f"{1 / median(wall[name]):.0f}", f"{1000 * median(busy[name]):.1f}"
        rows.append(
            [name, rate, ratio(wall[name], wall["ours"]), cost, ratio(busy[name], busy["ours"])]
        )
    typer.echo(table(rows))


async def _embed(url: str, texts: Sequence[str]) -> np.ndarray:
    waiting, vectors = iter(texts), {}

    async def client(session: aiohttp.ClientSession) -> None:
        for text in waiting:
            body = {"input": text, "model": "minilm"}
            async with session.post("/v1/embeddings", json=body) as reply:
                vectors[text] = (await reply.json())["data"][0]["embedding"]

    async with aiohttp.ClientSession(url, raise_for_status=True) as session:
        await asyncio.gather(*(client(session) for _ in range(NUM_CLIENTS)))
    return np.array([vectors[text] for text in texts])


@contextlib.contextmanager
def _server(command: str) -> Iterator[tuple[str, list[psutil.Process]]]:
    url = f"http://127.0.0.1:{(port := free_port())}"

    def answers() -> bool:
        assert process.poll() is None, f"`{command}` has ended."
        with contextlib.suppress(aiohttp.ClientConnectionError):
            return asyncio.run(_embed(url, ["Ready?"])).size > 0
        return False

    with subprocess.Popen(shlex.split(command.format(port=port))) as process:
        try:
            until(answers, "a rival to start")
            own = psutil.Process(process.pid)
            yield url, [own, *own.children(recursive=True)]
        finally:
            process.terminate()


def _cpu_seconds(processes: Sequence[psutil.Process]) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in processes)


if __name__ == "__main__":
    typer.run(main)
