"""Fixtures shared by every test: tiny models, made once."""

import functools
import os
import shutil
import signal
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from unabridged_model.bundle.bundle import Bundle

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, which commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that start Ray go first, on one worker and so one service. Others go file by file."""

    def starts_ray(item):
        return item.path.parent.name in ("cluster", "load") or item.path.stem == "test_demo"

    items.sort(key=lambda item: not starts_ray(item))
    for item in items:
        item.add_marker(pytest.mark.xdist_group("ray" if starts_ray(item) else str(item.path)))


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    """`checkpoints(architecture, head)` is the folder of a tiny checkpoint."""

    @functools.cache
    def make(architecture, head):
        from tests.checkpoints import tiny_encoder, tiny_spanbert, tiny_xlnet

        folder = tmp_path_factory.mktemp(f"{architecture}-{head}")
        if architecture == "xlnet":
            return tiny_xlnet(folder, head)
        if architecture == "spanbert":
            return tiny_spanbert(folder, head)
        return tiny_encoder(folder, architecture, head)

    return make


@pytest.fixture(scope="session")
def bundles(checkpoints, tmp_path_factory):
    """`bundles(architecture, head, **export_options)` is that checkpoint, exported.

    Exports take most of a short run's time. TEST_BUNDLES names a folder that keeps them.
    """
    own = tmp_path_factory.getbasetemp()
    run = own.parent if os.environ.get("PYTEST_XDIST_WORKER") else own
    kept = Path(os.environ.get("TEST_BUNDLES") or run / "exported")

    @functools.cache
    def make(architecture, head, **options):
        name = "-".join([architecture, head, *(f"{k}{v}" for k, v in sorted(options.items()))])
        layout = {"window": 64, "overlap": 16, "memory": 48 if architecture == "xlnet" else 0}
        with FileLock(kept / f"{name}.wanted"):
            if not (kept / name).exists():
                from unabridged_export.export import export

                source = str(checkpoints(architecture, head))
                export(source, kept / name, **layout | {"precision": "fp32"} | options)
        copy = tmp_path_factory.mktemp("bundle") / f"{architecture}-{head}"
        return Bundle.open(shutil.copytree(kept / name, copy))

    return make
