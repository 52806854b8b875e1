"""`python -m unabridged.cluster.janitor HOME` clears up after a private Ray whose owner was killed.

Its standard input is a pipe from the owner, which closes however the owner ends. Ray's agents do
not end with it, and they are known by the private home that they were given.
"""

import contextlib
import shutil
import sys
import time
from collections.abc import Collection
from pathlib import Path

import psutil


def kill(processes: Collection[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    deadline = time.monotonic() + 5
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)


def _is_alive(process: psutil.Process) -> bool:
    """An orphan stays a zombie in a container whose first process reaps none."""
    with contextlib.suppress(psutil.NoSuchProcess):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def _living_in(home: str) -> set[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if _is_worker_of(process, home) or process.environ().get("HOME") == home:
                found.add(process)
                found.update(process.children(recursive=True))
    return found


def _is_worker_of(process: psutil.Process, home: str) -> bool:
    """Its title takes the place of its environment, and its parent may be gone. Its logs tell."""
    inside = f"{Path(home).resolve()}/"
    is_titled = "".join(process.cmdline()).startswith("ray::")
    return is_titled and any(file.path.startswith(inside) for file in process.open_files())


if __name__ == "__main__":
    sys.stdin.read()
    kill(_living_in(sys.argv[1]))
    shutil.rmtree(sys.argv[1], ignore_errors=True)
