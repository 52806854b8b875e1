"""Start the service, stream a contract to questions and to a decoder, then review a few more."""

import base64
import contextlib
import json
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
from prometheus_client.parser import text_string_to_metric_families
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from unabridged import Client
from unabridged.cluster import launch
from unabridged.config.settings import DEFAULT_MODELS
from unabridged_client.errors import ServiceError
from unabridged_client.schema.reviews import Cell

CONTRACT = Path(__file__).with_name("contract.txt")
FOLDER = Path(__file__).with_name("contracts")
QUESTIONS = [
    "What is the storage fee?",
    "How much notice is needed to terminate the agreement?",
    "Which law governs the agreement?",
]
SOURCES = {name: DEFAULT_MODELS[name] for name in ("qa", "vectors")}
SOURCES |= {"entities": "dslim/bert-base-NER", "language": "HuggingFaceTB/SmolLM2-135M"}
MODELS = [f"--model={name}={source}" for name, source in SOURCES.items()]
NUM_CHUNKS = 5
TUS = {"Tus-Resumable": "1.0.0"}


def main() -> None:
    with running_service() as url:
        stream(url)
        remember(url)
        review(url)


def stream(url: str) -> None:
    with httpx.Client(base_url=url, timeout=300, trust_env=False) as http:
        for model in http.get("/v1/models").json()["models"]:
            runtime = "{engine}, {device}, {precision}".format(**model)
            print(f"Model {model['name']}: {model['source']} ({runtime})")
        data = CONTRACT.read_bytes()
        print(f"\nStreaming {CONTRACT.name}, {len(data.split()):,} words. Its answers come last.")
        started = time.perf_counter()
        id = begin_upload(http, len(data), {"questions": QUESTIONS}, {"task": "tag"})
        size = -(-len(data) // NUM_CHUNKS)
        for offset in range(0, len(data), size):
            sent_at = time.perf_counter()
            append(http, id, offset, data[offset : offset + size])
            print(f"\n{min(offset + size, len(data)) / len(data):.0%} uploaded")
            show(http, id)
        ended = time.perf_counter()
        print(f"\nRead in {ended - started:.1f} s, {ended - sent_at:.1f} s after the last chunk.")


def remember(url: str) -> None:
    """A decoder reads each window after the keys and values of those before it."""
    data = CONTRACT.read_bytes()
    print(f"\nStreaming {CONTRACT.name} through a decoder, whose memory is in the store.")
    with httpx.Client(base_url=url, timeout=300, trust_env=False) as http:

        def ask(memory: bool) -> Any:
            request = {"document_id": id, "memory": memory}
            return http.post("/v1/perplexity", json=request).raise_for_status().json()

        id = begin_upload(http, len(data), {"task": "perplexity"})
        append(http, id, 0, data[:-1])
        while not (readings := http.get(f"/v1/documents/{id}").json()["readings"])[0]["error"]:
            if readings[0]["progress"] > 0.5:
                break
            time.sleep(0.5)
        samples = text_string_to_metric_families(http.get("/metrics").text)
        [size] = next(x for x in samples if x.name == "unabridged_memory_bytes").samples
        print(f"  Part of the way through, its memory takes {size.value / 1e6:.0f} MB.", flush=True)
        append(http, id, len(data) - 1, data[-1:])
        whole, alone = ask(memory=True), ask(memory=False)
    held = "{memory_tokens:,} of {tokens:,} tokens".format(**whole["usage"])
    print(f"  Perplexity with memory: {whole['perplexity']:.2f}. It held up to {held}.")
    print(f"  Perplexity without it: {alone['perplexity']:.2f}. Lower is better.")


def review(url: str) -> None:
    """The table is printed on its side, since it has far more fields than contracts."""
    files, started = sorted(FOLDER.iterdir()), time.perf_counter()
    print(f"\nReviewing {len(files)} contracts with the built-in fields.", flush=True)
    with Client(url) as client:
        result = client.review({file.name: file for file in files}, "contracts")
    print(f"That took {time.perf_counter() - started:.1f} s. For a spreadsheet with quotes, run")
    print("  .venv/bin/unabridged review examples/contracts --fields contracts --out review.xlsx")
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("field", no_wrap=True)
    for row in result.rows:
        if row.error:
            raise ServiceError(f"{row.file}: {row.error}")
        table.add_column(row.file, overflow="fold")
    for name in result.fields:
        table.add_row(name, *(shown(row.cells[name]) for row in result.rows))
    Console(width=None if sys.stdout.isatty() else 120).print(table)


def shown(cell: Cell) -> Text:
    if cell.status == "absent":
        return Text("absent", "dim")
    said = textwrap.shorten(cell.shown or cell.note or cell.quote or "", 64, placeholder=" ...")
    return Text(f"unsure: {said}", "yellow") if cell.status == "unsure" else Text(said)


@contextlib.contextmanager
def running_service() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        if launch.has_redis():
            store = ["--redis", stack.enter_context(launch.private_redis(Path(folder))).url]
            print("Store: a private Redis.")
        else:
            store = ["--data-dir", folder]
            print("Store: embedded, since redis-server is not on PATH.")
        print("Starting the service. The first run downloads and exports four models.", flush=True)
        quiet = {"UNABRIDGED_LOG_FORMAT": "text", "UNABRIDGED_LOG_LEVEL": "warning"}
        log = stack.enter_context(tempfile.TemporaryFile())  # shown only if something fails
        try:
            with Console(stderr=True).status("Starting"):
                service = launch.service(*store, *MODELS, environment=quiet, log=log)
                url = stack.enter_context(service).url
            yield url
        except Exception:
            log.seek(0)
            sys.stderr.buffer.write(log.read())
            raise


def begin_upload(http: httpx.Client, length: int, *asked: dict[str, Any]) -> str:
    """The readings named here start with the first bytes."""
    readings = json.dumps(asked)
    metadata = f"readings {base64.b64encode(readings.encode()).decode()}"
    headers = TUS | {"Upload-Length": str(length), "Upload-Metadata": metadata}
    response = http.post("/v1/uploads", headers=headers).raise_for_status()
    return response.headers["Location"].rpartition("/")[2]


def append(http: httpx.Client, id: str, offset: int, chunk: bytes) -> None:
    headers = {"Upload-Offset": str(offset), "Content-Type": "application/offset+octet-stream"}
    http.patch(f"/v1/uploads/{id}", content=chunk, headers=TUS | headers).raise_for_status()


def show(http: httpx.Client, id: str) -> None:
    """Ask about the text so far. This joins the readings under way, and repeats none of them."""

    def ask(route: str, **options: Any) -> Any:
        return http.post(route, json={"document_id": id, **options}).raise_for_status().json()

    tags = ask("/v1/tag", threshold=0.5)
    answers = ask("/v1/qa", questions=QUESTIONS, allow_no_answer=True)
    tokens, windows = tags["usage"]["tokens"], tags["usage"]["windows_read"]
    print(f"  Read: {tokens:,} tokens in {windows} window{'s' * (windows != 1)}")
    entities = dict.fromkeys("{text} ({label})".format(**span) for span in tags["spans"])
    print(f"  Named entities: {', '.join(entities) or 'none yet'}")
    for result in answers["results"]:
        found = ['"{text}" ({score:.2f}, at {start:,})'.format(**a) for a in result["answers"]]
        print(f"  {result['question']}  {found[0] if found else 'no answer yet'}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except ServiceError as error:
        raise SystemExit(f"Error: {error}") from None
