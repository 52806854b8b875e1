"""The Serve application: an ingress, and one deployment for each model."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI
from ray import serve
from ray.exceptions import RayTaskError
from ray.serve.handle import DeploymentHandle

from unabridged.api.app import build_app
from unabridged.catalog import Model
from unabridged.cluster.patches import listen_on_loopback
from unabridged.engine.engine import Engine
from unabridged.engine.work import MAX_OPEN_SLICES, Outcome, Work
from unabridged.engine.worker import Worker
from unabridged.settings import Settings
from unabridged.store import open_store
from unabridged_model.reading.runtime import open_runner

_MAX_CONNECTIONS = 10_000  # uploads and event streams stay open, and cost next to nothing
_LIFE_CYCLE: dict[str, Any] = {
    "health_check_period_s": 1,
    "graceful_shutdown_wait_loop_s": 0.1,
    "graceful_shutdown_timeout_s": 10,
}


class ModelReplica(Worker):
    def __init__(self, model: Model, settings: Settings) -> None:
        listen_on_loopback()
        threads = settings.threads or max(_num_cpus() // settings.replicas, 1)
        runner = open_runner(model.bundle, model.runtime, threads)
        super().__init__(model, runner, open_store(settings), settings)


@dataclass(frozen=True)
class RayReplicas:
    handle: DeploymentHandle[Any]

    async def do(self, work: Work) -> Outcome:
        try:
            outcome: Outcome = await self.handle.do.remote(work)
        except RayTaskError as error:
            raise error.cause from None
        return outcome

    async def ping(self) -> None:
        await self.handle.ping.remote()


class Ingress:
    def __init__(
        self,
        settings: Settings,
        models: Sequence[Model],
        handles: Mapping[str, DeploymentHandle[Any]],
    ) -> None:
        listen_on_loopback()
        replicas = {name: RayReplicas(handle) for name, handle in handles.items()}
        self._engine = Engine(settings, models, replicas, open_store(settings))

    def __serve_build_asgi_app__(self) -> FastAPI:
        return build_app(self._engine)


def application(settings: Settings, models: Sequence[Model]) -> serve.Application:
    on_gpu = sum(model.runtime.device == "cuda" for model in models) * settings.replicas
    handles = {
        model.name: serve.deployment(
            ModelReplica,
            name=f"model-{model.name}",
            num_replicas=settings.replicas,
            max_ongoing_requests=MAX_OPEN_SLICES,
            # Models share the cores, so that an idle one costs a busy one nothing.
            ray_actor_options={
                "num_cpus": 0,
                "num_gpus": 100 // on_gpu / 100 if model.runtime.device == "cuda" else 0,
            },
            **_LIFE_CYCLE,
        ).bind(model, settings)
        for model in models
    }
    ingress = serve.deployment(
        serve.ingress()(Ingress),
        name="ingress",
        max_ongoing_requests=_MAX_CONNECTIONS,
        ray_actor_options={"num_cpus": 0},
        **_LIFE_CYCLE,
    )
    bound: serve.Application = ingress.bind(settings, models, handles)
    return bound


def _num_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
