"""Waiting that always ends."""

import time
from collections.abc import Callable


def happens(condition: Callable[[], object], seconds: float, pause: float = 0.2) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True


def until(
    condition: Callable[[], object], what: str, seconds: float = 180, pause: float = 0.2
) -> None:
    if not happens(condition, seconds, pause):
        raise TimeoutError(f"Waited {seconds:g} s for {what}.")
