"""What a batch shows: results on standard output, progress and trouble on standard error."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from unabridged.cli.inputs import Input
from unabridged.cli.journal import Journal
from unabridged.cli.wording import Lines
from unabridged.terminal import printable
from unabridged_client.methods import OnProgress
from unabridged_client.schema.common import Reply
from unabridged_client.schema.documents import DocumentSummary

Outcome = Reply | DocumentSummary | str  # a reply, or why there is none
Show = Callable[[Input, Outcome], None]

_MAX_BARS = 8


def write(journal: Journal) -> Show:
    return lambda item, outcome: journal.add(item.name, _fields(outcome))


def print_json(has_names: bool) -> Show:
    def show(item: Input, outcome: Outcome) -> None:
        if has_names or not isinstance(outcome, str):
            typer.echo(json.dumps(({"file": item.name} if has_names else {}) | _fields(outcome)))

    return show


def print_text(lines: Lines, has_names: bool) -> Show:
    def show(item: Input, outcome: Outcome) -> None:
        if not isinstance(outcome, str):
            typer.echo("\n".join(lines(outcome, item.name, has_names)))

    return show


def in_order(inputs: list[Input], show: Show) -> Show:
    """Hold back an outcome until those of all earlier files have been shown."""
    waiting: dict[Input, Outcome] = {}
    turns = inputs[::-1]

    def show_in_turn(item: Input, outcome: Outcome) -> None:
        waiting[item] = outcome
        while turns and turns[-1] in waiting:
            show(turns[-1], waiting.pop(turns.pop()))

    return show_in_turn


def _fields(outcome: Outcome) -> dict[str, Any]:
    return {"error": outcome} if isinstance(outcome, str) else outcome.model_dump(mode="json")


class Report:
    def __init__(self, num_files: int, show: Show) -> None:
        self.num_failed = 0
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
        self._all = self.bars.add_task(
            f"{num_files:,} files", total=num_files, visible=num_files > 1
        )

    @contextlib.contextmanager
    def bar(self, item: Input) -> Iterator[OnProgress]:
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

    def add(self, item: Input, outcome: Outcome) -> None:
        if isinstance(outcome, str):
            self.num_failed += 1
            typer.echo(printable(f"Error: {item.name}: {outcome}"), file=sys.stderr)
        else:
            for warning in outcome.warnings:
                typer.echo(printable(f"Warning: {item.name}: {warning}"), file=sys.stderr)
        self._show(item, outcome)
        self.bars.advance(self._all)
