"""What runs in Ray's replicas: thin shells round the worker and the ingress."""

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import ray
from fastapi import FastAPI
from ray import serve
from ray.exceptions import RayError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle
from ray.serve.schema import ReplicaState, ServeStatus

from unabridged.cluster import lines, replica_loads, shortcut
from unabridged.cluster.patches import listen_on_node_address
from unabridged.config import logs
from unabridged.config.settings import ReplicaSettings, Settings
from unabridged.engine.model import Model
from unabridged.server.peers import Notices, Scrape
from unabridged.server.replica.worker import Worker
from unabridged.server.state.work import Outcome, Work
from unabridged.store.opening import open_store
from unabridged.store.record import digest
from unabridged_client.errors import ModelError, TemporaryError
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.runtime.choice import num_cpus, open_runner

Handle = DeploymentHandle[Any]

_STATUS_SECONDS = 5
_PEER_SECONDS = 2


class ModelReplica(Worker):
    async def __init__(self, model: Model, settings: Settings) -> None:  # type: ignore[misc]
        _prepare_process(settings)
        self._listener = lines.Listener(self.try_to_do)
        if Bundle.open(model.bundle.path).manifest != model.bundle.manifest:
            raise ModelError(f"{model.bundle.path} changed after it was deployed. Deploy again.")
        own = settings.of_model(model.name)
        share = math.ceil(own.cpus) or max(_num_cpus() // own.most_replicas, 1)
        runner = open_runner(model.bundle, model.runtime, own.threads or share)
        super().__init__(model, runner, open_store(settings), settings)
        if path := _line_to(serve.get_replica_context().deployment, own):
            await self._listener.open(path)

    async def __del__(self) -> None:
        """Ray Serve awaits this, once its own calls have ended."""
        await self._listener.drain()

    async def try_to_do(self, work: Work) -> Outcome | Exception:
        """Ray would log an error that is raised, and its message may quote a document."""
        try:
            return await self.do(work)
        except Exception as error:
            return error


class _Status:
    """One call at a time, in a thread of its own: it blocks for as long as the head is down."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "status")
        self._call: Future[ServeStatus] | None = None

    async def get(self) -> ServeStatus:
        if not self._call or self._call.done():
            self._call = self._thread.submit(serve.status)
        return await asyncio.shield(asyncio.wrap_future(self._call))


_STATUS = _Status()


@dataclass(frozen=True)
class RayReplicas:
    handle: Handle
    line: lines.Line

    async def do(self, work: Work) -> Outcome:
        is_up = await self.line.is_up()
        with replica_loads.awaited(work):
            call = self.line.call if is_up else self.handle.try_to_do.remote
            outcome: Outcome | Exception = await call(work)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def count(self) -> int:
        return await _count(self.handle.app_name, self.handle.deployment_name)


class RayIngresses:
    def __init__(self) -> None:
        context = serve.get_replica_context()
        self._handle = serve.get_deployment_handle(
            context.deployment, context.app_name, _check_exists=False
        )

    async def count(self) -> int:
        return await _count(self._handle.app_name, self._handle.deployment_name)

    async def ask(self, message: Notices | Scrape) -> list[Any]:
        try:
            asked = self._handle.broadcast("answer_peer", message)
            answers = await asked.results_async(timeout_s=_PEER_SECONDS, return_exceptions=True)
        except (RayError, RayServeException, TimeoutError):
            raise TemporaryError("Another ingress does not answer.") from None
        return [answer for answer in answers if not isinstance(answer, BaseException)]


async def _count(app_name: str, deployment_name: str) -> int:
    try:
        async with asyncio.timeout(_STATUS_SECONDS):
            status = await _STATUS.get()
    except (RayError, RayServeException, TimeoutError):
        raise TemporaryError("Ray Serve's controller does not answer.") from None
    application = status.applications.get(app_name)
    deployment = application and application.deployments.get(deployment_name)
    return deployment.replica_states.get(ReplicaState.RUNNING, 0) if deployment else 0


class IngressReplica:
    def __init__(
        self, settings: Settings, models: Sequence[Model], handles: Mapping[str, Handle], owner: str
    ) -> None:
        from unabridged.server.ingress import Ingress  # here, so that no other process loads it

        _prepare_process(settings)
        replicas = {
            name: RayReplicas(x, lines.Line(_line_to(x.deployment_name, settings.of_model(name))))
            for name, x in handles.items()
        }
        ingresses = RayIngresses() if settings.ingress_replicas > 1 else None
        self._ingress = Ingress(settings, models, replicas, open_store(settings), ingresses)
        self._owner = owner

    def __serve_build_asgi_app__(self) -> FastAPI:
        from unabridged.server.api.app import build_app

        return build_app(self._ingress, self._listening)

    @contextlib.asynccontextmanager
    async def _listening(self, app: FastAPI) -> AsyncIterator[None]:
        self._listener = lines.Listener(partial(shortcut.answer, app))
        if self._ingress.settings.ingress_replicas == 1 and (path := lines.path_of(lines.INGRESS)):
            await self._listener.open(path)
        yield
        await self._listener.drain()

    async def check_health(self) -> None:
        """Ray Serve replaces a replica that fails this."""
        self._ingress.check_alive()

    async def answer_peer(self, message: Notices | Scrape) -> object:
        return self._ingress.peers.answer(message)

    async def prepare_to_stop(self, owner: str) -> bool:
        """Say whether this is `owner`'s deployment, not a later one, and if so end its streams."""
        if owner == self._owner:
            self._ingress.events.close()
            self._listener.hang_up()
        return owner == self._owner


def _line_to(deployment: str, own: ReplicaSettings) -> Path | None:
    """Ray must see the work of a model that it scales, or whose replicas it chooses among.

    Each version of a model is a deployment of its own, so an update never crosses their lines.
    """
    is_alone = own.fewest_replicas == own.most_replicas == 1
    return lines.path_of(digest(deployment)[:12]) if is_alone else None


def _prepare_process(settings: Settings) -> None:
    listen_on_node_address()
    logs.configure(as_json=settings.log_format != "text", level=settings.log_level)


def _num_cpus() -> int:
    """The cores that this process may use. Ray's count heeds a container's limit."""
    here = ray.get_runtime_context().get_node_id()
    node = next(node for node in ray.nodes() if node["NodeID"] == here)
    return int(min(node["Resources"].get("CPU", 1), num_cpus()))
