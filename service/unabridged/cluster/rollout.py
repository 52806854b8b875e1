"""Deploying, updating and removing the service on the Ray that this process has joined."""

import asyncio
import contextlib
import logging
import math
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
from unabridged.cluster.hardware import shortage
from unabridged.cluster.patches import proxy_address, room_for, unplaced
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged_client.errors import ServiceError

_APP = "unabridged"
_NO_ROOM = "No node has room for a replica. Add a node, or remove other work from the cluster."
_PATIENCE = "If nodes are on their way, raise `room_timeout`."
_SPAWN_SECONDS = 60  # a replica's node is known only once its process has started

logger = logging.getLogger(__name__)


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

    New models start beside the old, then the ingress is swapped, then the old models go. If there
    is no room for both, the new ones start last, and requests wait for them.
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
    apps = [_app(name) for name in names.values()]
    front = [serve.RunTarget(ingress, _APP, "/", quiet)]
    old = [app for app in before if app.startswith(_app("")) and app not in apps]
    # A private Ray has been checked for room, and a slow start must not pass for a lack of it.
    patience = settings.room_timeout if settings.ray_address else math.inf
    try:
        if targets:
            serve.run_many(targets, wait_for_applications_running=False)
        if _APP not in before:
            _run(front)
        if not (has_room := _start(apps, patience)):
            room = room_for([*old, *apps])  # the old models go only if that would be enough
            cause = shortage(settings, models) or shortage(settings, models, room)
            if cause or not old:
                raise ServiceError(f"{cause or _NO_ROOM} {_PATIENCE}")
            logger.warning("There is no room beside the old models. Requests wait for the new.")
        if _APP in before:
            _run(front)
    except ServiceError:
        if _APP not in before:
            _delete(_APP)
        _delete_models(keep=before)
        raise
    while sum(_ingresses().values()) > settings.ingress_replicas:
        time.sleep(0.2)  # the old ingress is finishing its requests, on the old models
    _delete_models(keep=apps)
    if not has_room and not _start(apps, settings.room_timeout + _SPAWN_SECONDS):
        raise ServiceError(f"The old models are gone, and the new still wait. {_NO_ROOM}")


def _start(apps: Collection[str], patience: float) -> bool:
    """Wait until they run. False if a replica has had no node for `patience` seconds."""
    placed_at = time.monotonic()
    while True:
        found = [x for name, x in serve.status().applications.items() if name in apps]
        if all(app.status == "RUNNING" for app in found):
            return True
        for app in found:
            if app.status == "DEPLOY_FAILED":
                raise _failure(
                    " ".join([app.message, *(x.message for x in app.deployments.values())])
                )
        if not unplaced(apps):
            placed_at = time.monotonic()
        elif time.monotonic() - placed_at > patience:
            return False
        time.sleep(0.2)


def _ingresses() -> dict[str, int]:
    """How many are in each state."""
    app = serve.status().applications.get(_APP)
    ingress = app.deployments.get("ingress") if app else None
    return dict(ingress.replica_states.items()) if ingress else {}


def _prepare_to_stop(owner: str) -> bool:
    async def ask() -> bool:
        asked = serve.get_app_handle(_APP).broadcast("prepare_to_stop", owner)
        return True in await asked.results_async(return_exceptions=True)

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


def _run(targets: Sequence[serve.RunTarget]) -> None:
    try:
        serve.run_many(targets)
    except RuntimeError as error:
        raise _failure(str(error)) from None


def _failure(message: str) -> ServiceError:
    cause = message.strip().rpartition("\n")[2]
    return ServiceError(f"A replica failed to start. {cause}")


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
