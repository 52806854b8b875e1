"""Fixtures shared by every test: tiny models, made once."""

import functools
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from unabridged_model.reading.bundle import Bundle

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    """`checkpoints(architecture, head)` is the folder of a tiny checkpoint."""

    @functools.cache
    def make(architecture, head):
        from tests.checkpoints import tiny_encoder, tiny_xlnet

        folder = tmp_path_factory.mktemp(f"{architecture}-{head}")
        if architecture == "xlnet":
            return tiny_xlnet(folder, head)
        return tiny_encoder(folder, architecture, head)

    return make


@pytest.fixture(scope="session")
def bundles(checkpoints, tmp_path_factory):
    """`bundles(architecture, head, **export_options)` is that checkpoint, exported.

    Exports take most of a short run's time. TEST_BUNDLES names a folder that keeps them.
    """
    kept = Path(os.environ.get("TEST_BUNDLES") or tmp_path_factory.mktemp("exported"))

    @functools.cache
    def make(architecture, head, **options):
        name = "-".join([architecture, head, *(f"{k}{v}" for k, v in sorted(options.items()))])
        layout = {"window": 64, "overlap": 16, "memory": 48 if architecture == "xlnet" else 0}
        if not (kept / name).exists():
            from unabridged_export.export import export

            source = str(checkpoints(architecture, head))
            export(source, kept / name, **layout | {"precision": "fp32"} | options)
        copy = tmp_path_factory.mktemp("bundle") / f"{architecture}-{head}"
        return Bundle.open(shutil.copytree(kept / name, copy))

    return make
