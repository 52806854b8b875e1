"""The commands that need no service, without the names that Windows lacks."""

import os
import subprocess
import sys

from tests.files import pdf_of

# It reaches the parsers' processes too.
WITHOUT_POSIX = """
import asyncio, os, signal, subprocess, sys  # these choose their own ways by the platform
for name in ("SIGHUP", "SIGALRM", "SIGQUIT", "SIGPROF", "SIGUSR1", "pause", "alarm", "setitimer"):
    delattr(signal, name)
for name in ("killpg", "setsid", "getpgid", "set_blocking"):
    delattr(os, name)
sys.modules.update(dict.fromkeys(["fcntl", "resource", "termios", "pty"]))
"""


def test_they_run_and_serve_says_what_it_needs(bundles, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WITHOUT_POSIX)
    (tmp_path / "a.pdf").write_bytes(pdf_of(["The fox pays the fee."]))
    (tmp_path / "f.yaml").write_text("payer: Who pays?")
    paths = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    environment = os.environ | {
        "PYTHONPATH": paths,
        "UNABRIDGED_CACHE_DIR": str(tmp_path / "cache"),
    }
    qa, vectors = (bundles("bert", head).path for head in ("span", "vector"))

    def run(*words):
        command = [sys.executable, "-m", "unabridged", *words]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    review = ["--fields=f.yaml", "--out=t.xlsx", f"--model=qa={qa}", f"--model=vectors={vectors}"]
    for words, status, said in [
        (["--help"], 0, "Usage"),
        (["text", "a.pdf"], 0, "The fox pays the fee."),
        (["ask", "a.pdf", "Who pays?", f"--model={qa}"], 0, "score"),
        (["review", "a.pdf", *review], 0, "1 reviewed"),
        (["serve"], 1, "WSL or Docker"),
    ]:
        code, output = run(*words)
        assert (code, said in output) == (status, True), output
