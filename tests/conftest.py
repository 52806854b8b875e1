"""Fixtures shared by every test: tiny models, made once."""

import functools
import json
import os
import runpy
import shutil
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests import exports
from unabridged_model.bundle.bundle import Bundle

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, which commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

TESTS = Path(__file__).parent
STARTUP = TESTS / "startup"
SLOW = (
    "cluster",
    "export/test_families",
    "real-models-on-ray",
    "examples/test_docs",
    "service/server/test_budget",
)


def pytest_configure(config):
    """What is put in the environment here reaches xdist's workers and every test's processes."""
    runpy.run_path(str(STARTUP / "sitecustomize.py"))
    if os.environ.get("PYTEST_XDIST_WORKER"):
        return
    paths = filter(None, [os.environ.get("PYTHONPATH"), str(STARTUP)])
    os.environ["PYTHONPATH"] = os.pathsep.join(paths)
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # or each process reads every package's metadata
    os.environ["RAY_prestart_worker_first_driver"] = "0"  # noqa: SIM112 (Serve uses none of them)
    if not os.environ.get("TEST_BUNDLES"):
        os.environ["TEST_BUNDLES"] = str(folder := exports.current_folder())
        config.add_cleanup(lambda: exports.discard_if_outdated(folder))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A worker takes a file at a time, the slow ones first. At most two Rays run at once."""

    def group(item):
        if item.path.parent.name == "cluster":  # most of them share one service
            return "cluster"
        if item.path.stem in ("test_demo", "test_short_runs"):
            return "real-models-on-ray"
        return item.path.relative_to(TESTS).with_suffix("").as_posix()

    items.sort(key=lambda item: SLOW.index(group(item)) if group(item) in SLOW else len(SLOW))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))


@pytest.fixture(scope="session", autouse=True)
def _quick_traces():
    if "unabridged_export.graphs.trace" in sys.modules:  # so some test of this run may export
        exports.keep_onnx_functions()


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    """`checkpoints(architecture, head)` is the folder of a tiny checkpoint."""

    @functools.cache
    def make(architecture, head):
        from tests.checkpoints import tiny_encoder, tiny_spanbert, tiny_xlnet
        from tests.decoders import DECODERS, tiny_decoder

        folder = tmp_path_factory.mktemp(f"{architecture}-{head}")
        if architecture in DECODERS:
            return tiny_decoder(folder, architecture, head)
        if architecture == "xlnet":
            return tiny_xlnet(folder, head)
        if architecture == "spanbert":
            return tiny_spanbert(folder, head)
        return tiny_encoder(folder, architecture, head)

    return make


@pytest.fixture(scope="session")
def kept_exports():
    """A folder in build/test-bundles, or TEST_BUNDLES, whose contents are taken however old."""
    return Path(os.environ["TEST_BUNDLES"])


@pytest.fixture(scope="session")
def bundles(checkpoints, kept_exports, tmp_path_factory):
    """`bundles(architecture, head, **export_options)` is that checkpoint, exported."""

    @functools.cache
    def make(architecture, head, **options):
        own = "single_label" if head == "nli" else head  # they differ only in the labels' names
        folder = exports.exported(kept_exports, checkpoints, architecture, own, **options)
        copy = shutil.copytree(folder, tmp_path_factory.mktemp("bundle") / f"{architecture}-{head}")
        if head == "nli":
            manifest = json.loads((copy / "manifest.json").read_text())
            manifest["labels"] = ["contradiction", "neutral", "entailment"]
            (copy / "manifest.json").write_text(json.dumps(manifest))
        return Bundle.open(copy)

    return make
