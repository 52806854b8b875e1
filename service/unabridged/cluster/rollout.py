"""Deploying, updating and removing the service on the Ray that this process has joined."""

import asyncio
import contextlib
import logging
import secrets
import threading
import time
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence

from ray import serve
from ray.exceptions import RayActorError
from ray.serve.exceptions import RayServeException
from ray.serve.schema import ApplicationStatusOverview as Status

from unabridged.cluster import proxy
from unabridged.cluster.applications import deployment_name, ingress_application, model_application
from unabridged.cluster.patches import proxy_address
from unabridged.config.settings import Settings
from unabridged.errors import ServiceError
from unabridged.tasks.model import Model

_APP = "unabridged"


@contextlib.contextmanager
def deployed(
    settings: Settings, models: Sequence[Model], *, is_detached: bool = False
) -> Iterator[None]:
    """Serve for the block. Its end drains and removes the service, unless detached or replaced."""
    _start_serve(settings)
    before, owner = serve.status().applications, secrets.token_hex(8)
    own = [_app(deployment_name(model, settings)) for model in models]

    def remove() -> None:
        _delete(_APP)  # this drains, so the models must outlive it
        if settings.ray_address:  # a private Ray takes them with it, and sooner
            _delete(*own)

    try:
        _deploy(settings, models, before, owner)
    except KeyboardInterrupt:
        if _APP in before:
            raise ServiceError(
                "The update was interrupted. The service stays up, with the old models or the "
                "new. Run the command again."
            ) from None
        # The ingress takes requests a moment before `_deploy` returns.
        if "RUNNING" in _ingresses():
            if _prepare_to_stop(owner):
                remove()
        elif settings.ray_address:
            remove()
        raise
    try:
        yield
    finally:
        if not is_detached and _APP in serve.status().applications and _prepare_to_stop(owner):
            remove()


def _deploy(
    settings: Settings, models: Sequence[Model], before: Mapping[str, Status], owner: str
) -> None:
    """Start the service, or replace a running one with no gap.

    New models start beside the old, then the ingress is swapped, then the old models go.
    """
    quiet = _logging_config(settings)
    names = {model.name: deployment_name(model, settings) for model in models}
    targets = [
        serve.RunTarget(model_application(model, models, settings), app, None, quiet)
        for model in models
        if (app := _app(names[model.name])) not in before or before[app].status != "RUNNING"
    ]
    handles = {
        model: serve.get_deployment_handle(name, _app(name), _check_exists=False)
        for model, name in names.items()
    }
    ingress = ingress_application(models, handles, settings, owner)
    if _APP in before:
        _run(targets, keep=before)
        targets = []
    _run([*targets, serve.RunTarget(ingress, _APP, "/", quiet)], keep=before)
    while sum(_ingresses().values()) > 1:
        time.sleep(0.2)  # the old ingress is finishing its requests, on the old models
    _delete_models(keep=[_app(name) for name in names.values()])


def _ingresses() -> dict[str, int]:
    """How many are in each state."""
    app = serve.status().applications.get(_APP)
    ingress = app.deployments.get("ingress") if app else None
    return dict(ingress.replica_states.items()) if ingress else {}


def _prepare_to_stop(owner: str) -> bool:
    async def ask() -> bool:
        return bool(await serve.get_app_handle(_APP).prepare_to_stop.remote(owner))

    loop = asyncio.new_event_loop()  # never closed: Ray's handle would log errors from then on
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return asyncio.run_coroutine_threadsafe(ask(), loop).result()


def _logging_config(settings: Settings) -> dict[str, object]:
    encoding = "TEXT" if settings.log_format == "text" else "JSON"
    return {"log_level": "WARNING", "enable_access_log": False, "encoding": encoding}


def _start_serve(settings: Settings) -> None:
    logging.getLogger("ray.serve").addFilter(lambda record: record.levelno > logging.INFO)
    warnings.filterwarnings("ignore", "The `metrics_interval_s`")  # its successor is not there yet
    proxy_environment = {
        "RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH": "unabridged.cluster.proxy.middleware",
        **proxy.environment(settings),
    }
    try:
        serve.start(
            http_options={"host": settings.host, "port": settings.port},
            logging_config=_logging_config(settings),
            controller_options={"runtime_env": {"env_vars": proxy_environment}},
        )
    except (RayServeException, RayActorError, TimeoutError) as error:
        raise ServiceError(f"Cannot start Ray Serve: {error}") from None
    host, port = proxy_address()
    if (host, port) != (settings.host, settings.port):
        raise ServiceError(
            f"Ray Serve runs on this cluster already, and listens on {host}:{port}. Give that "
            "--host and --port, or shut it down first."
        )


def _run(targets: Sequence[serve.RunTarget], keep: Collection[str]) -> None:
    try:
        if targets:
            serve.run_many(targets)
    except RuntimeError as error:
        _delete_models(keep)
        cause = str(error).strip().splitlines()[-1]
        raise ServiceError(f"A replica failed to start. {cause}") from None


def _delete_models(keep: Collection[str]) -> None:
    for app in serve.status().applications:
        if app.startswith(_app("")) and app not in keep:
            _delete(app)


def _delete(*apps: str) -> None:
    for app in apps:
        with contextlib.suppress(TimeoutError):  # Ray waits 60 s, and `drain_seconds` may be more
            serve.delete(app)
        while (left := serve.status().applications.get(app)) and left.status == "DELETING":
            time.sleep(0.2)


def _app(deployment: str) -> str:
    return f"{_APP}-model-{deployment}"
