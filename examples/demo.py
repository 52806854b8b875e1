"""Start the service, stream a contract to it in chunks, and watch the results form."""

import base64
import contextlib
import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx

from unabridged import launch
from unabridged.errors import ServiceError
from unabridged.settings import DEFAULT_MODELS

CONTRACT = Path(__file__).with_name("contract.txt")
QUESTIONS = [
    "What is the storage fee?",
    "How much notice is needed to terminate the agreement?",
    "Which law governs the agreement?",
]
SOURCES = {name: DEFAULT_MODELS[name] for name in ("qa", "sentiment")}
SOURCES["entities"] = "dslim/bert-base-NER"
MODELS = [f"--model={name}={source}" for name, source in SOURCES.items()]
NUM_CHUNKS = 5
TUS = {"Tus-Resumable": "1.0.0"}


def main() -> None:
    with running_service() as url, httpx.Client(base_url=url, timeout=300, trust_env=False) as http:
        listed = http.get("/v1/models").json()
        for model in listed["models"] + listed["other_models"]:
            runtime = "{engine}, {device}, {precision}".format(**model)
            print(f"Model {model['name']}: {model['source']} ({runtime})")
        data = CONTRACT.read_bytes()
        print(f"\nStreaming {CONTRACT.name}, {len(data.split()):,} words. Its answers come last.")
        started = time.perf_counter()
        id = begin_upload(http, len(data))
        size = -(-len(data) // NUM_CHUNKS)
        for offset in range(0, len(data), size):
            sent_at = time.perf_counter()
            append(http, id, offset, data[offset : offset + size])
            print(f"\n{min(offset + size, len(data)) / len(data):.0%} uploaded")
            show(http, id)
        ended = time.perf_counter()
        print(f"\nRead in {ended - started:.1f} s, {ended - sent_at:.1f} s after the last chunk.")


@contextlib.contextmanager
def running_service() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        if launch.has_redis():
            store = ["--redis", stack.enter_context(launch.private_redis(Path(folder))).url]
            print("Store: a private Redis.")
        else:
            store = ["--data-dir", folder]
            print("Store: embedded, since redis-server is not on PATH.")
        print("Starting the service. The first run downloads and exports three models.", flush=True)
        quiet = {"UNABRIDGED_LOG_FORMAT": "text", "UNABRIDGED_LOG_LEVEL": "warning"}
        yield stack.enter_context(launch.service(*store, *MODELS, environment=quiet)).url


def begin_upload(http: httpx.Client, length: int) -> str:
    """The readings named here start with the first bytes."""
    readings = json.dumps([{"model": "sentiment"}, {"questions": QUESTIONS}, {"task": "tag"}])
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

    tone, answers = ask("/v1/classify"), ask("/v1/qa", questions=QUESTIONS, allow_no_answer=True)
    usage = "{tokens:,} tokens in {windows_read} windows".format(**tone["usage"])
    print(f"  Tone: {tone['label']} ({tone['scores'][tone['label']]:.2f}), from {usage}")
    spans = ask("/v1/tag", threshold=0.5)["spans"]
    entities = dict.fromkeys("{text} ({label})".format(**span) for span in spans)
    print(f"  Named entities: {', '.join(entities) or 'none yet'}")
    for result in answers["results"]:
        found = ['"{text}" ({score:.2f}, at {start:,})'.format(**a) for a in result["answers"]]
        print(f"  {result['question']}  {found[0] if found else 'no answer yet'}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except ServiceError as error:
        raise SystemExit(f"Error: {error}") from None
