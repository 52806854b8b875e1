"""Models on a cluster, whose head may have other hardware than its workers."""

from functools import partial
from pathlib import Path
from typing import Any

import ray
from ray import serve
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from unabridged.cluster.applications import ingress_application, model_application
from unabridged.cluster.environment import gist
from unabridged.cluster.hardware import nodes
from unabridged.cluster.loading import load_model, load_models
from unabridged.config.loading import check_exposure, check_shared_store, load_settings
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged_client.errors import ServiceError


def load_on_a_worker(name: str, settings: Settings, *, waits: bool = False) -> Model:
    """Export a model, and choose its runtime, on a node like those that will run it.

    If it `waits`, there is no limit to how long such a node may take to come.
    """
    own = settings.of_model(name)
    needs_gpu = own.gpus or own.device == "cuda"
    # A head that runs no models is started with no CPUs.
    kinds = ["CPU"] * bool(own.cpus) + ["GPU"] * bool(needs_gpu)
    fitting = [id for id, resources in nodes().items() if all(map(resources.get, kinds))]
    options: dict[str, Any] = {"num_cpus": 0}
    if kinds and fitting:  # it reserves nothing, since replicas may hold all there is
        options["scheduling_strategy"] = NodeAffinitySchedulingStrategy(fitting[0], soft=False)
    else:  # a sliver makes an autoscaler add such a node
        options |= {f"num_{kind.lower()}s": 0.001 for kind in kinds}
    loading = ray.remote(max_calls=1, **options)(load_model).remote(name, settings)
    while not ray.wait([loading], timeout=settings.room_timeout)[0]:
        is_placed = any(all(map(resources.get, kinds)) for resources in nodes().values())
        if not (is_placed or waits):
            ray.cancel(loading)
            raise ServiceError(
                f"The model {name!r} needs a node with a {' and a '.join(kinds)}, and there is "
                "none. If one is on its way, raise `room_timeout`."
            )
    try:
        model: Model = ray.get(loading)
    except RayTaskError as error:
        raise error.cause from None
    except RayError as error:  # as when its node is lost, or runs out of memory
        raise ServiceError(f"The model {name!r} could not be loaded. {gist(error)}") from None
    return model


def application(arguments: dict[str, Any]) -> serve.Application:
    """The whole service as one application, for a Serve config file and so for KubeRay.

    `config` among the arguments is a config file's path, and the others are settings.
    """
    options = {"host": "0.0.0.0"} | arguments  # where such a file's proxies listen
    config = options.pop("config", None)
    settings = load_settings(Path(config) if config else None, **options)
    check_exposure(settings)
    check_shared_store(settings)
    models = load_models(settings, partial(load_on_a_worker, waits=True))
    handles = {model.name: model_application(model, models, settings) for model in models}
    return ingress_application(models, handles, settings)
