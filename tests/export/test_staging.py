import signal
import subprocess
import sys

import pytest

from unabridged_client.errors import ModelError
from unabridged_export.staging import check_replaceable, staged

KILLED = """
import os, pathlib, signal, sys
from unabridged_export.staging import staged
with staged(pathlib.Path(sys.argv[1])) as folder:
    (folder / "manifest.json").write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
"""


def kill_while_writing(out):
    assert subprocess.run([sys.executable, "-c", KILLED, out]).returncode == -signal.SIGKILL


def test_a_killed_export_leaves_no_half_bundle_and_spares_the_old_one(tmp_path):
    out = tmp_path / "bundle"
    kill_while_writing(out)
    assert not out.exists()

    with staged(out) as folder:
        assert not any(folder.iterdir())
        (folder / "manifest.json").write_text("whole")
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == [out]

    kill_while_writing(out)
    assert (out / "manifest.json").read_text() == "whole"


def test_a_folder_of_other_things_is_never_replaced(tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    check_replaceable(tmp_path)
    (tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(ModelError, match="something other than a bundle"):
        check_replaceable(tmp_path)
