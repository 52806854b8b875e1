"""Models on a cluster, whose head may have other hardware than its workers."""

from pathlib import Path
from typing import Any

import ray
from ray import serve
from ray.exceptions import RayTaskError

from unabridged.cluster.applications import ingress_application, model_application
from unabridged.cluster.loading import load_model, load_models
from unabridged.config.loading import check_exposure, check_shared_store, load_settings
from unabridged.config.settings import Settings
from unabridged.tasks.model import Model


def load_on_a_worker(name: str, settings: Settings) -> Model:
    """Export a model, and choose its runtime, on a node like those that will run it."""
    own = settings.of_model(name)
    needs_gpu = own.gpus or own.device == "cuda"
    # A sliver picks the kind of node. A head that runs no models is started with no CPUs.
    cpus, gpus = 0.001 if own.cpus else 0, 0.001 if needs_gpu else 0
    load = ray.remote(max_calls=1, num_cpus=cpus, num_gpus=gpus)(load_model)
    try:
        model: Model = ray.get(load.remote(name, settings))
    except RayTaskError as error:
        raise error.cause from None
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
    models = load_models(settings, load_on_a_worker)
    handles = {model.name: model_application(model, models, settings) for model in models}
    return ingress_application(models, handles, settings)
