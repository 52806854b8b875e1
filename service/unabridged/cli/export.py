"""`unabridged export`."""

from pathlib import Path
from typing import Annotated

import typer

from unabridged.cli.options import KeepLayoutOption, PrecisionOption, settings_from
from unabridged_export.installed import need_torch


def export(
    source: Annotated[str, typer.Argument(help="A checkpoint folder or a Hugging Face id.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the bundle.")],
    window: Annotated[
        int | None, typer.Option(min=1, help="Tokens in one pass, question included.")
    ] = None,
    overlap: Annotated[
        int | None, typer.Option(min=0, help="Tokens that two neighbouring windows share.")
    ] = None,
    memory: Annotated[
        int | None, typer.Option(min=0, help="Earlier tokens that a window sees; 0 for none.")
    ] = None,
    precision: PrecisionOption = None,
    question_first: Annotated[
        bool, typer.Option("--question-first", help="For an XLNet tuned that way round.")
    ] = False,
    keep_layout: KeepLayoutOption = None,
    sample: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", exists=True, dir_okay=False, help="Text to check fidelity on."
        ),
    ] = None,
    prompt: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=TEXT", help="A prompt for vectors or reranking; repeatable."),
    ] = None,
) -> None:
    """Turn a checkpoint into a verified ONNX bundle."""
    need_torch(f"export {source}")
    chosen = settings_from(precision=precision).precision
    prompts = [each.partition("=") for each in prompt or ()]  # a text's last space counts
    if not all(name.strip() and equals for name, equals, _ in prompts):
        raise typer.BadParameter('Write --prompt NAME=TEXT, as in --prompt "query=query: ".')

    from unabridged_export.describe import describe
    from unabridged_export.export import export as export_bundle

    bundle = export_bundle(
        source,
        out,
        window=window,
        overlap=overlap,
        memory=memory,
        question_first=question_first,
        keep_layout=keep_layout,
        precision=chosen,
        sample=sample,
        prompts={name.strip(): text for name, _, text in prompts},
    )
    typer.echo(describe(bundle))
