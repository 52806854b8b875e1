"""Serving on a Ray cluster that is already there."""

import contextlib
import logging
from collections.abc import Callable, Iterator

from unabridged.cluster import environment
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged_client.errors import ServiceError


@contextlib.contextmanager
def serving(
    settings: Settings, announce: Callable[[Model], None], *, is_detached: bool
) -> Iterator[None]:
    """Deploy or update the service. The block's end removes it, unless it has been replaced."""
    address = settings.ray_address or ""
    environment.prepare(**environment.LOOPBACK)  # a driver takes the address of the node it is on

    import ray

    from unabridged.cluster.loading import load_models
    from unabridged.cluster.placing import load_on_a_worker
    from unabridged.cluster.rollout import deployed

    try:
        runtime_env = {"env_vars": environment.WORKERS}
        with environment.own_sigterm():
            ray.init(address=address, runtime_env=runtime_env, logging_level=logging.ERROR)
    except Exception as error:  # some of Ray's are plain Exceptions
        raise ServiceError(f"Cannot join Ray at {address}: {error}") from None
    try:
        models = load_models(settings, load_on_a_worker)
        for model in models:
            announce(model)
        with deployed(settings, models, is_detached=is_detached):
            yield
    finally:
        ray.shutdown()
