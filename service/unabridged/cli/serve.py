"""`unabridged serve`."""

import contextlib
import logging
import signal
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unabridged.cli.options import DeviceOption, PrecisionOption, settings_from
from unabridged.config import logs
from unabridged_client.errors import InputError

if TYPE_CHECKING:
    from unabridged.config.settings import Settings
    from unabridged.engine.model import Model

logger = logging.getLogger(__name__)


def serve(
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=SOURCE",
            help="A bundle, checkpoint folder or Hugging Face id to serve. Repeat it for several.",
        ),
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", envvar="UNABRIDGED_CONFIG", help="A YAML file of settings."),
    ] = None,
    redis: Annotated[
        str | None, typer.Option(metavar="URL", help="Keep documents and memory in this Redis.")
    ] = None,
    data_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the embedded store lives.")
    ] = None,
    host: Annotated[str | None, typer.Option(metavar="H", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(metavar="P", show_default="8000")] = None,
    api_key: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME:]KEY", help="Require this bearer key. Repeat it for several."),
    ] = None,
    allow_anonymous: Annotated[
        bool | None, typer.Option("--allow-anonymous", help="Serve beyond loopback with no key.")
    ] = None,
    precision: PrecisionOption = None,
    device: DeviceOption = None,
    replicas: Annotated[
        int | None, typer.Option(metavar="N", help="Replicas of each model.", show_default="1")
    ] = None,
    min_replicas: Annotated[
        int | None, typer.Option(metavar="N", help="Scale each model down to this; 0 is allowed.")
    ] = None,
    max_replicas: Annotated[
        int | None, typer.Option(metavar="N", help="Scale each model up to this under load.")
    ] = None,
    ray_address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Deploy or update on this Ray cluster.")
    ] = None,
    detach: Annotated[
        bool,
        typer.Option(
            "--detach", envvar="UNABRIDGED_DETACH", help="Leave it on the cluster, and return."
        ),
    ] = False,
) -> None:
    """Serve models over HTTP until interrupted. Each option is also an UNABRIDGED_* variable."""
    options = {name: value for name, value in locals().items() if name != "detach"}
    if not hasattr(signal, "SIGHUP"):
        raise InputError("The service needs Linux or macOS. On Windows, run it in WSL or Docker.")
    settings = settings_from(**options)
    if settings.log_format == "auto":
        chosen = "text" if sys.stderr.isatty() else "json"
        settings = settings.model_copy(update={"log_format": chosen})
    logs.configure(as_json=settings.log_format == "json", level=settings.log_level)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    normal_ends = () if detach else (KeyboardInterrupt,)
    with contextlib.suppress(*normal_ends), _serving(settings, detach):
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        logger.info("Ready at http://%s:%d (API docs at /docs).", host, settings.port)
        with contextlib.suppress(KeyboardInterrupt):
            while not detach:
                signal.pause()
        logger.info("The service stays on the cluster." if detach else "Stopping.")


def _serving(settings: "Settings", is_detached: bool) -> contextlib.AbstractContextManager[None]:
    from unabridged.cluster import existing, local
    from unabridged.cluster.exporting import export_apart
    from unabridged.cluster.loading import load_model, load_models
    from unabridged.config.loading import check_exposure, check_shared_store
    from unabridged.store.opening import open_store

    check_exposure(settings)
    if settings.ray_address:
        check_shared_store(settings)
    if is_detached and not settings.ray_address:
        raise InputError("--detach needs --ray-address: a local Ray ends with this command.")
    if not settings.ray_address:
        local.check_port(settings.host, settings.port)
    store = open_store(settings)
    for warning in store.check():
        logger.warning("Warning: %s", warning)
    if settings.ray_address:
        return existing.serving(settings, _announce, is_detached=is_detached)
    models = load_models(settings, partial(load_model, export=partial(export_apart, settings)))
    for model in models:
        _announce(model)
    logger.info("Starting Ray Serve, with the %s store.", store.name)
    return local.serving(settings, models)


def _announce(model: "Model") -> None:
    manifest = model.bundle.manifest
    logger.info("%s: %s (%s), on %s.", model.name, manifest.source, manifest.task, model.runtime)
