"""`unabridged serve`."""

import contextlib
import logging
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unabridged.cli.options import DeviceOption, PrecisionOption, settings_from
from unabridged_model.errors import InputError

if TYPE_CHECKING:
    from unabridged.catalog import Model
    from unabridged.settings import Settings

logger = logging.getLogger(__name__)

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def serve(
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=SOURCE",
            help="A bundle, checkpoint folder or Hugging Face id to serve. Repeat it for several.",
        ),
    ] = None,
    redis: Annotated[
        str | None, typer.Option(metavar="URL", help="Keep documents and memory in this Redis.")
    ] = None,
    data_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the embedded store lives.")
    ] = None,
    host: Annotated[str | None, typer.Option(metavar="H", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(metavar="P", show_default="8000")] = None,
    precision: PrecisionOption = None,
    device: DeviceOption = None,
    replicas: Annotated[
        int | None, typer.Option(metavar="N", help="Replicas of each model.", show_default="1")
    ] = None,
) -> None:
    """Serve models over HTTP until interrupted. Each option is also an UNABRIDGED_* variable."""
    settings = settings_from(**locals())

    from unabridged.cluster.local import check_port, serving
    from unabridged.store import open_store

    check_port(settings.host, settings.port)
    store = open_store(settings)
    for warning in store.check():
        logger.warning("Warning: %s", warning)
    models = [_load(name, source, settings) for name, source in settings.model.items()]

    logger.info("Starting Ray Serve, with the %s store.", store.name)
    _on_stop(signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), serving(settings, models):
        _on_stop(signal.default_int_handler)  # again, since Ray installs its own
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        logger.info("Ready at http://%s:%d (API docs at /docs).", host, settings.port)
        try:
            while True:
                signal.pause()
        finally:
            logger.info("Stopping.")


def _load(name: str, source: str, settings: "Settings") -> "Model":
    from unabridged.catalog import Model
    from unabridged_export.cache import resolve
    from unabridged_model.reading.memory import stored_size

    model = Model.of(name, resolve(source, settings.precision), settings)
    manifest = model.bundle.manifest
    if manifest.memory and stored_size(manifest) > settings.memory_budget:
        raise InputError(
            f"One memory of {name!r} takes {stored_size(manifest):,} bytes, more than the whole "
            "budget. Raise UNABRIDGED_MEMORY_BUDGET."
        )
    logger.info("%s: %s (%s), on %s.", name, source, manifest.task, model.runtime)
    return model


def _on_stop(handler: "signal._HANDLER") -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, handler)
