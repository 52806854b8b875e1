"""Telling the user how a run is going."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from statistics import fmean

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

from unabridged_model.bundle.manifest import Manifest
from unabridged_model.training.examples import Example
from unabridged_model.training.folder import Validation
from unabridged_model.training.walk import Walk

log = logging.getLogger(__name__)

LOG_SECONDS = 30
NUM_RECENT = 20  # steps that the loss shown is the mean of


def announce(
    manifest: Manifest,
    walk: Walk,
    training: Sequence[Example],
    validation: Sequence[Example],
    *,
    has_trained_head: bool,
) -> None:
    log.info(
        f"Training {manifest.architecture} with {'its own' if has_trained_head else 'a new'} head, "
        f"on {walk.device} in {str(walk.dtype).removeprefix('torch.')}: window {manifest.window}, "
        f"overlap {manifest.overlap}, memory {manifest.memory}.\n"
        f"{len(training):,} examples of {sum(each.num_tokens for each in training):,} tokens in "
        f"all, and {len(validation):,} held out."
    )


@contextmanager
def progress(title: str, done: int, total: int) -> Iterator[Callable[[float], None]]:
    """A function to call with each step's loss. It moves a bar, or off a terminal logs a line."""
    console = Console(stderr=True)
    columns = (
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[loss]}"),
    )
    recent: deque[float] = deque(maxlen=NUM_RECENT)
    logged_at = time.monotonic()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(title, completed=done, total=total, loss="")

        def advance(loss: float) -> None:
            nonlocal done, logged_at
            done += 1
            recent.append(loss)
            bar.update(task, completed=done, loss=f"loss {fmean(recent):.3f}")
            if not console.is_terminal and time.monotonic() - logged_at >= LOG_SECONDS:
                log.info("%s: step %d of %d, loss %.3f", title, done, total, fmean(recent))
                logged_at = time.monotonic()

        yield advance


def describe(result: Validation) -> str:
    scores = ", ".join(
        f"{name.replace('_', ' ')} {value:.{3 if name.endswith('loss') else 1}f}"
        for name, value in result.scores.items()
    )
    place = f"Epoch {result.epoch:g}, step {result.step}"
    return f"{place}: held-out {scores}" if scores else f"{place}: nothing was held out"
