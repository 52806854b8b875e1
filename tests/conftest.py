"""Fixtures shared by every test: tiny models, made once."""

import functools

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    """`checkpoints(architecture, head)` is the folder of a tiny checkpoint."""
    from tests.checkpoints import tiny_encoder, tiny_xlnet

    @functools.cache
    def make(architecture, head):
        folder = tmp_path_factory.mktemp(f"{architecture}-{head}")
        if architecture == "xlnet":
            return tiny_xlnet(folder, head)
        return tiny_encoder(folder, architecture, head)

    return make


@pytest.fixture(scope="session")
def bundles(checkpoints, tmp_path_factory):
    """`bundles(architecture, head, **export_options)` is that checkpoint, exported."""
    from unabridged_export.export import export

    @functools.cache
    def make(architecture, head, **options):
        layout = {"window": 64, "overlap": 16, "memory": 48 if architecture == "xlnet" else 0}
        out = tmp_path_factory.mktemp("bundle") / f"{architecture}-{head}"
        return export(
            str(checkpoints(architecture, head)), out, **(layout | {"precision": "fp32"} | options)
        )

    return make
