"""What requests, documents and open uploads cost outside the model: CPU time and Redis memory."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from loadtests.cases import contract
from loadtests.report import Report
from loadtests.rig import Rig
from loadtests.waiting import happens
from loadtests.watch import watching

NUM_MEMORIES = 37  # as many as the default budget holds of XLNet-base's
_ROLES = ("proxy", "ingress", "redis", "rest of Ray")
_BYTES = {"Tus-Resumable": "1.0.0", "Content-Type": "application/offset+octet-stream"}
_CHUNK_SIZE = 3000  # about a page
_NUM_SAMPLES = 200
_IDLE_SECONDS = 10
_MAX_IDLE_SHARE = 0.2  # of a core


def run(rig: Rig, num_uploads: int) -> Report:
    """CPU time is asked of each process, so other work on the machine matters little."""
    report, rows, api = Report("Sizing"), [], rig.gauges
    page, uploads = contract(1000, 0).encode()[:_CHUNK_SIZE].decode(errors="ignore"), []
    size = len(page.encode())

    def classify(_: int) -> None:
        api.post("/v1/classify", json={"text": page}).raise_for_status()

    def store(_: int) -> None:
        api.post("/v1/documents", json={"text": page * 10, "classify": ""}).raise_for_status()

    def open_upload(_: int) -> None:
        headers = _BYTES | {"Upload-Length": str(2 * size)}
        response = api.post("/v1/uploads?classify=", content=page, headers=headers)
        uploads.append(response.raise_for_status().headers["location"])

    def finish_upload(number: int) -> None:
        headers = _BYTES | {"Upload-Offset": str(size)}
        api.patch(uploads[-1 - number], content=page, headers=headers).raise_for_status()

    def measure(name: str, action: Callable[[int], object], count: int, width: int = 4) -> float:
        before = rig.cpu_seconds()
        with ThreadPoolExecutor(width) as threads:
            list(threads.map(action, range(count)))
        happens(lambda: api.read("backlog_documents") == 0, 60, pause=2)
        used = {role: seconds - before[role] for role, seconds in rig.cpu_seconds().items()}
        rows.append([name, *(f"{1000 * used[role] / count:.1f}" for role in _ROLES)])
        return used["ingress"] / count

    def rest(_: int) -> None:
        time.sleep(1)

    with watching(rig.resources) as report.series:
        classify(0)
        measure("a second of rest", rest, _IDLE_SECONDS, 1)
        measure("one page in one request", classify, _NUM_SAMPLES)
        measure("ten pages, stored and read in the background", store, _NUM_SAMPLES)
        before = rig.redis_state()
        measure("an upload opened with one page and a reading", open_upload, num_uploads)
        after = rig.redis_state()
        share = measure(f"a second with {num_uploads:,} uploads open", rest, _IDLE_SECONDS, 1)
        memory = api.read("memory_bytes")
        measure("an upload's last page, and its reading", finish_upload, count := num_uploads // 50)

        def is_read(location: str) -> bool:
            status = api.get(location.replace("uploads", "documents")).raise_for_status().json()
            return bool(status["readings"][0]["status"] == "done")

        num_read = sum(map(is_read, uploads[-count:]))

    report.check(
        share < _MAX_IDLE_SHARE,
        f"Open uploads that send nothing cost little: {share:.0%} of a core in the ingress.",
    )
    report.check(num_read == count, f"Those that finish are read: {num_read} of {count}.")
    report.table(["CPU time, ms", *_ROLES], rows)
    each = (after["bytes"] - before["bytes"] - memory) / num_uploads
    report.note(
        f"An open upload of {size:,} bytes takes {each:,.0f} bytes and "
        f"{(after['keys'] - before['keys']) / num_uploads:.1f} keys in Redis, segment memory aside."
    )
    return report
