"""A batch on Ray Data: the command feeds parcels to a pool of model actors, and keeps the results.

Only the command touches the inputs and the results, so the cluster needs no shared disk. If a
worker is lost, a new pipeline takes the parcels that were out.
"""

import contextlib
import logging
import math
import os
import pickle
import warnings
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from unabridged.cluster import environment
from unabridged.cluster.local import private_ray
from unabridged.config.loading import load_settings
from unabridged.config.settings import Settings
from unabridged.local.corpus.inputs import Item
from unabridged.local.corpus.parcels import MAX_ITEMS, Dispatch, packed
from unabridged.local.corpus.worker import Job, Worker
from unabridged_client.errors import InputError, ServiceError, UnabridgedError
from unabridged_client.schema.common import Reply

log = logging.getLogger(__name__)

_QUIET = {
    "RAY_DATA_USAGE_DISABLED": "1",  # it would also query whatever listens on port 9090
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
}
_PARCELS_EACH = 4  # out at once, so that no worker waits for the command
_MAX_BARREN = 6  # pipelines in a row that give nothing; finding a deadly item takes five


@dataclass(frozen=True)
class Pool:
    size: int
    threads: int
    cpus: float  # that each worker reserves
    gpus: float


def read_on_ray(
    job: Job, items: Iterable[Item], num_items: int, workers: int | None, address: str | None
) -> Generator[tuple[Item, Reply | str]]:
    """On the cluster at `address`, or else on a private Ray."""
    settings = load_settings(None, **job.settings)
    # A cluster's nodes have their own homes and caches.
    own = ("UNABRIDGED_API_KEY", "UNABRIDGED_CACHE_DIR")
    variables = {
        k: v for k, v in os.environ.items() if k.startswith("UNABRIDGED_") and k not in own
    }
    variables |= {} if address else {"HOME": str(Path.home())}
    with _joined(address) if address else _private():
        from ray.exceptions import RayError

        pool = _pool(settings, workers, num_items, is_private=not address)
        job = replace(job, settings=job.settings | {"threads": pool.threads})
        window = _PARCELS_EACH * pool.size
        most = min(MAX_ITEMS, math.ceil(num_items / window))
        dispatch, num_barren = Dispatch(packed(items, most, settings.file_limits), window), 0
        while dispatch.has_more():
            try:
                for ticket, outcomes in _pipeline(dispatch, pool, job, variables):
                    num_barren = 0
                    yield from dispatch.received(ticket, outcomes)
            except RayError as error:
                cause = environment.gist(getattr(error, "cause", None) or error)
                if (num_barren := num_barren + 1) > _MAX_BARREN:
                    raise ServiceError(f"Ray's workers keep failing. Ray says: {cause}") from None
                log.warning("A worker was lost, and its work is done again. Ray says: %s", cause)
            yield from dispatch.lost()


@contextlib.contextmanager
def _private() -> Iterator[None]:
    home = str(Path.home())
    os.environ.update(_QUIET)
    with private_ray():
        os.environ["HOME"] = home  # Ray's processes have theirs, and keys for S3 lie in ours
        yield


@contextlib.contextmanager
def _joined(address: str) -> Iterator[None]:
    environment.prepare(**environment.LOOPBACK, **_QUIET)
    import ray

    try:
        with environment.own_sigterm():
            ray.init(address=address, runtime_env={"env_vars": _QUIET}, logging_level=logging.ERROR)
    except Exception as error:  # some of Ray's are plain Exceptions
        raise ServiceError(f"Cannot join Ray at {address}: {environment.gist(error)}") from None
    try:
        yield
    finally:
        ray.shutdown()


def _pool(settings: Settings, workers: int | None, num_items: int, *, is_private: bool) -> Pool:
    import ray

    resources = ray.cluster_resources()
    cpus, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
    gpus *= settings.device != "cpu"
    size = workers or int(gpus / (settings.gpus or 1)) or cpus // (settings.threads or 1)
    size = max(min(size, num_items), 1)
    threads = settings.threads or (max(cpus // size, 1) if is_private else 1)
    share = settings.gpus or (gpus and math.floor(100 / math.ceil(size / gpus)) / 100)
    if is_private:  # it has nothing else to run, and all the workers that were asked for must fit
        return Pool(size, threads, min(math.floor(100 * cpus / size) / 100, 1), share)
    if not any(node["Resources"].get("CPU", 0) >= threads for node in ray.nodes()):
        log.warning("No node has the %d CPUs that a worker needs. Waiting for one.", threads)
    return Pool(size, threads, threads, share)


def _pipeline(
    dispatch: Dispatch, pool: Pool, job: Job, variables: dict[str, str]
) -> Iterator[tuple[int, list[Reply | str]]]:
    import ray
    from ray.util.queue import Queue

    context = ray.data.DataContext.get_current()
    context.target_max_block_size = 1  # so a block is one parcel, and none waits for the next
    context.execution_no_progress_timeout_s = -1  # a book, or a model's export, takes its time
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "`ray_remote_args`")  # `max_retries` has no other spelling
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    queue = Queue(actor_options={"num_cpus": 0, "label_selector": here})
    has_ended = False

    def feed() -> None:
        nonlocal has_ended
        for ticket, parcel in dispatch.to_send():
            queue.put(pickle.dumps((ticket, parcel.sources)))
        if not (has_ended or dispatch.has_more()):
            queue.put(None)
            has_ended = True

    def parcels(_: object) -> Iterator[Any]:
        yield from map(_block, iter(queue.get, None))

    replies: Any = (
        ray.data.from_arrow(_block(b""))
        .map_batches(parcels, batch_size=None, num_cpus=0, max_retries=0, label_selector=here)
        .map_batches(
            _Actor,
            fn_constructor_args=(job, variables),
            batch_size=None,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(size=pool.size, max_tasks_in_flight_per_actor=2),
            num_cpus=pool.cpus,
            num_gpus=pool.gpus,
            max_restarts=0,  # its parcels would wait for a node that may never come back
        )
    )
    try:
        feed()
        for block in replies.iter_batches(
            batch_size=None, batch_format="pyarrow", prefetch_batches=0
        ):
            for packet in block["packet"].to_pylist():
                if isinstance(answer := pickle.loads(packet), UnabridgedError):
                    raise answer
                yield answer
            feed()
    finally:
        queue.shutdown(force=True)


def _block(packet: bytes) -> Any:
    import pyarrow as pa

    return pa.table({"packet": pa.array([packet], pa.large_binary())})


class _Actor:
    def __init__(self, job: Job, variables: dict[str, str]) -> None:
        os.environ.update(variables)
        self._job = job
        self._worker: Worker | None = None

    def __call__(self, block: Any) -> Iterator[Any]:
        for ticket, sources in map(pickle.loads, block["packet"].to_pylist()):
            try:
                worker = self._worker = self._worker or Worker(self._job)
                outcomes = [
                    str(x) if isinstance(x, InputError) else worker.read(x) for x in sources
                ]
                yield _block(pickle.dumps((ticket, outcomes)))
            except UnabridgedError as error:  # of the model or the request, so it ends the run
                yield _block(pickle.dumps(UnabridgedError(str(error))))
