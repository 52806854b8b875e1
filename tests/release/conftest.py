"""Each release's own code, taken from git history and run in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from tests.manual import run, tiny, url
from tests.needs import need

FORMAT_1, FORMAT_2 = "3babd83", "05d2525"
__all__ = ["run", "tiny", "url"]
HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """`released(script, **arguments)` is what `main` of that file in scripts/ returns."""
    return _code_of(FORMAT_1, tmp_path_factory)


@pytest.fixture(scope="session")
def released_2(tmp_path_factory):
    return _code_of(FORMAT_2, tmp_path_factory)


def _code_of(commit, tmp_path_factory):
    need(shutil.which("git"), "needs git on PATH")
    packages = ["model", "export", "service"]
    command = ["git", "archive", commit, *packages, "tests"]
    archive = subprocess.run(command, cwd=HERE.parents[1], capture_output=True)
    need(archive.returncode == 0, f"needs commit {commit}: use a clone with its whole history")
    root = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x"], cwd=root, input=archive.stdout, check=True)
    paths = os.pathsep.join(str(root / folder) for folder in [*packages, "."])

    def call(script, **arguments):
        done = subprocess.run(
            [sys.executable, HERE / "scripts" / "run.py", script],
            cwd=root,
            env=os.environ | {"PYTHONPATH": paths},
            input=json.dumps(arguments, default=str),
            capture_output=True,
            text=True,
            timeout=280,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return call


@pytest.fixture(scope="session")
def released_bundles(released, tmp_path_factory):
    """Folders that the release exported: `label`, which also does zero-shot, and `qa`."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if os.environ.get("PYTEST_XDIST_WORKER") else own
    kept = Path(os.environ.get("TEST_BUNDLES") or shared / "exported").resolve()
    folders = {name: kept / f"{FORMAT_1}-{name}" for name in ("label", "qa")}
    with FileLock(kept / f"{FORMAT_1}.wanted"):
        if not all(folder.exists() for folder in folders.values()):
            released("export_bundles", scratch=tmp_path_factory.mktemp("checkpoints"), **folders)
    return folders
