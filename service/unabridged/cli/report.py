"""What a batch shows: results on standard output, progress and trouble on standard error."""

import contextlib
import json
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from unabridged.cli.wording import Lines
from unabridged.local.corpus.inputs import Item
from unabridged.terminal import printable
from unabridged_client.methods import OnProgress
from unabridged_client.schema.common import Reply
from unabridged_client.schema.documents import DocumentSummary

Outcome = Reply | DocumentSummary | str  # a reply, or why there is none
Show = Callable[[Item, Outcome], None]

_MAX_BARS = 8


def print_json(has_names: bool) -> Show:
    def show(item: Item, outcome: Outcome) -> None:
        if has_names or not isinstance(outcome, str):
            typer.echo(json.dumps((item.origin() if has_names else {}) | fields_of(outcome)))

    return show


def print_text(lines: Lines, has_names: bool) -> Show:
    def show(item: Item, outcome: Outcome) -> None:
        if not isinstance(outcome, str):
            typer.echo("\n".join(lines(outcome, item.title, has_names)))

    return show


def in_order(items: Iterable[Item], show: Show) -> tuple[Iterator[Item], Show]:
    """Hold back an outcome until those of all the items that were taken before it are shown."""
    turns, waiting = deque[Item](), dict[Item, Outcome]()

    def taken() -> Iterator[Item]:
        for item in items:
            turns.append(item)
            yield item

    def show_in_turn(item: Item, outcome: Outcome) -> None:
        waiting[item] = outcome
        while turns and turns[0] in waiting:
            show(turns[0], waiting.pop(turns.popleft()))

    return taken(), show_in_turn


def fields_of(outcome: Outcome) -> dict[str, Any]:
    return {"error": outcome} if isinstance(outcome, str) else outcome.model_dump(mode="json")


class Report:
    def __init__(self, count: int, show: Show, unit: str = "files") -> None:
        self.num_read = self.num_failed = 0
        self._show = show
        self.bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),  # results in a pipe must stay there
            disable=not sys.stderr.isatty(),
        )
        self._all = self.bars.add_task(f"{count:,} {unit}", total=count, visible=count > 1)

    @contextlib.contextmanager
    def bar(self, item: Item) -> Iterator[OnProgress]:
        name = printable(item.name)[-40:]
        bar = self.bars.add_task(name, total=None, visible=len(self.bars.tasks) <= _MAX_BARS)
        stages: list[str] = []

        def on_progress(stage: str, share: float) -> None:
            if stages[-1:] != [stage]:
                stages.append(stage)
                self.bars.reset(bar, total=1, description=f"{name}: {stage}")
            self.bars.update(bar, completed=share)

        try:
            yield on_progress
        finally:
            self.bars.remove_task(bar)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For what draws bars of its own, such as a download."""
        self.bars.stop()
        yield
        self.bars.start()

    def add(self, item: Item, outcome: Outcome) -> None:
        if isinstance(outcome, str):
            self.num_failed += 1
            typer.echo(printable(f"Error: {item.title}: {outcome}"), file=sys.stderr)
        else:
            self.num_read += 1
            for warning in outcome.warnings:
                typer.echo(printable(f"Warning: {item.title}: {warning}"), file=sys.stderr)
        self._show(item, outcome)
        self.bars.advance(self._all)
