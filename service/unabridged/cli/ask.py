"""`unabridged ask`."""

import os
from collections.abc import Iterator
from typing import Annotated

import typer

from unabridged.cli import options as shared
from unabridged.cli.batch import Batch
from unabridged.cli.wording import where
from unabridged.terminal import printable
from unabridged_client.schema.qa import Answer, QAReply

_CONTEXT = 80  # characters on each side of an answer


def ask(
    files: Annotated[list[str], typer.Argument(metavar="FILE... QUESTION...", help=shared.FILES)],
    top_k: Annotated[
        int | None, typer.Option(metavar="N", help="Answers for each question.")
    ] = None,
    max_windows: Annotated[
        int | None, typer.Option(metavar="N", help="Read only the windows that match best.")
    ] = None,
    max_answer_tokens: Annotated[
        int | None, typer.Option(metavar="N", help="The longest answer.")
    ] = None,
    allow_no_answer: Annotated[
        bool | None, typer.Option(help="Leave out weak answers, or give a guess even if absent.")
    ] = None,
    focus: Annotated[
        bool, typer.Option("--focus", help="Read only the passages that match best.")
    ] = False,
    *,
    batch: Batch,
) -> None:
    """Answer questions about each file, reading all of it."""
    given = dict(locals())
    # The questions start at the first word, after the first, that names nothing on disk.
    count = next((n for n in range(1, len(files)) if not os.path.lexists(files[n])), None)
    if count is None:
        raise typer.BadParameter('Put a question after the files: ask FILE "Who pays?"')
    given.update(files=files[:count], questions=files[count:])
    batch.run("qa", _lines, **given)


def _lines(reply: QAReply, name: str, has_names: bool) -> Iterator[str]:
    if has_names:
        yield f"== {printable(name)}"
    for result in reply.results:
        yield printable(result.question)
        for answer in result.answers:
            place = f"({answer.status}, score {answer.score:.3f}, {where(answer)})"
            yield f"  {typer.style(printable(answer.text), bold=True)}  {place}"
            cell = answer.table_cell
            yield f"    {printable(f'In a table: {cell}') if cell else _in_context(answer)}"
        if not result.answers:
            yield f"  no answer ({result.status})"
    if reply.usage.windows and reply.usage.windows_read < reply.usage.windows:
        yield f"Read {reply.usage.windows_read:,} of {reply.usage.windows:,} windows."


def _in_context(answer: Answer) -> str:
    before = printable(answer.context[: answer.start - answer.context_start]).lstrip()
    after = printable(answer.context[answer.end - answer.context_start :]).rstrip()
    if len(before) > _CONTEXT:
        before = "…" + before[-_CONTEXT:].split(" ", 1)[-1]
    if len(after) > _CONTEXT:
        after = after[:_CONTEXT].rsplit(" ", 1)[0] + "…"
    return (
        f"{typer.style(before, dim=True)}«{printable(answer.text)}»{typer.style(after, dim=True)}"
    )
