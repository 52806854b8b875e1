"""Settings as Ray Serve applications: one for each model, and the ingress."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from ray import serve
from ray.serve.config import RequestRouterConfig

from unabridged.cluster.deployments import Handle, IngressReplica, ModelReplica
from unabridged.cluster.router import IdlestFirst
from unabridged.config.settings import ReplicaSettings, Settings
from unabridged.engine.model import Model
from unabridged.server.state.work import MAX_OPEN_SLICES
from unabridged.store.record import digest

_REPLICA_FIELDS = {
    *ReplicaSettings.model_fields,
    "slice_windows",
    "slice_seconds",
    "data_dir",
    "traces_url",
}
_ON_THE_HEAD: dict[str, Any] = {"resources": {"node:__internal_head__": 0.001}}
# Ray gives an actor that reserves nothing a node at random, so all of them might get the same one.
_SPREAD: dict[str, Any] = {"memory": 2**20}


def deployment_name(model: Model, settings: Settings) -> str:
    """It changes with anything that a replica depends on, so versions never share replicas."""
    own = settings.of_model(model.name).model_dump(mode="json", include=_REPLICA_FIELDS)
    redis = settings.redis and settings.redis.get_secret_value()
    parts = version("unabridged"), model.fingerprint, str(model.bundle.path), own, redis
    return f"{model.name}-{digest(*parts)[:8]}"


def model_application(
    model: Model, models: Sequence[Model], settings: Settings
) -> serve.Application:
    own = settings.of_model(model.name)
    router = RequestRouterConfig(request_router_class=IdlestFirst)  # type: ignore[arg-type]
    deployment = serve.deployment(
        ModelReplica,
        name=deployment_name(model, settings),
        max_ongoing_requests=MAX_OPEN_SLICES,
        request_router_config=router,
        ray_actor_options={"num_cpus": own.cpus, "num_gpus": gpu_share(model, models, settings)},
        **_scaling(own),
        **_life_cycle(settings),
    )
    bound: serve.Application = deployment.bind(model, settings)
    return bound


def ingress_application(
    models: Sequence[Model],
    handles: Mapping[str, Handle | serve.Application],
    settings: Settings,
    owner: str = "",
) -> serve.Application:
    """Ray spreads several over the nodes. A single one is safest on the head."""
    place = _ON_THE_HEAD if settings.ingress_replicas == 1 else _SPREAD
    deployment = serve.deployment(
        serve.ingress()(IngressReplica),
        name="ingress",
        num_replicas=settings.ingress_replicas,
        max_ongoing_requests=3 * settings.max_open_requests,  # it refuses before Ray would queue
        max_surge_percent=100,  # in an update, the old one serves until the new one can
        ray_actor_options={"num_cpus": 0, **place},
        **_life_cycle(settings),
    )
    bound: serve.Application = deployment.bind(settings, models, handles, owner)
    return bound


def gpu_share(model: Model, models: Sequence[Model], settings: Settings) -> float:
    """Unless told otherwise, all replicas that need a GPU share one."""
    if model.runtime.device != "cuda":
        return 0
    on_gpu = (other.name for other in models if other.runtime.device == "cuda")
    count = sum(settings.of_model(name).most_replicas for name in on_gpu)
    return settings.of_model(model.name).gpus or 1000 // count / 1000


def _scaling(own: ReplicaSettings) -> dict[str, Any]:
    if own.fewest_replicas == own.most_replicas:
        return {"num_replicas": own.most_replicas}
    return {
        "autoscaling_config": {
            "min_replicas": own.fewest_replicas,
            "initial_replicas": max(own.fewest_replicas, 1),  # so that a broken model shows now
            "max_replicas": own.most_replicas,
            "target_ongoing_requests": own.target_slices,
            "upscale_delay_s": own.upscale_delay,
            "downscale_delay_s": own.downscale_delay,
            "metrics_interval_s": 1,
            "look_back_period_s": 3,
        }
    }


def _life_cycle(settings: Settings) -> dict[str, Any]:
    return {
        "health_check_period_s": 1,
        "graceful_shutdown_wait_loop_s": 0.1,
        "graceful_shutdown_timeout_s": settings.drain_seconds,
    }
