"""`unabridged finetune` and `unabridged pretrain`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from unabridged.cli.options import DeviceOption, KeepLayoutOption, LabelOption, TaskOption
from unabridged_client.errors import InputError
from unabridged_export.installed import need_torch

if TYPE_CHECKING:
    from unabridged_model.training.folder import RunRecord


def _option(panel: str, help: str, *names: str, **checks: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **checks)


_reading, _recipe, _validation, _resources = (
    partial(_option, panel) for panel in ("Reading", "Recipe", "Validation", "Resources")
)


@dataclass(frozen=True, kw_only=True)
class Run:
    base: Annotated[str, typer.Option(metavar="SOURCE", help="A checkpoint folder or a hub id.")]
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write. Run again to resume.")]
    window: Annotated[int | None, _reading("Tokens in one pass, question included.", min=1)] = None
    memory: Annotated[int | None, _reading("Earlier tokens that a window sees.", min=0)] = None
    keep_layout: KeepLayoutOption = None
    epochs: Annotated[int | None, _recipe("Passes over the data; 3 unless set.")] = None
    max_steps: Annotated[int | None, _recipe("Take this many steps, in place of --epochs.")] = None
    batch_size: Annotated[int | None, _recipe("Examples in one step; 8 unless set.")] = None
    learning_rate: Annotated[
        float | None, _recipe("AdamW's peak; 5e-5, 3e-4 with --lora, 1e-3 with --head-only.")
    ] = None
    warmup: Annotated[float | None, _recipe("Share of steps up to the peak; 0.1 unless set.")] = (
        None
    )
    weight_decay: Annotated[float | None, _recipe("AdamW's weight decay; 0.01 unless set.")] = None
    lora: Annotated[int | None, _recipe("Learn changes of this rank, such as 8: less RAM.")] = None
    freeze: Annotated[int | None, _recipe("Freeze the embeddings and this many layers.")] = None
    seed: Annotated[int | None, _recipe("For the split, the order and new weights.")] = None
    validation_share: Annotated[float | None, _validation("To hold out; 0.1 unless set.")] = None
    validate_every: Annotated[int | None, _validation("Also validate every so many steps.")] = None
    device: DeviceOption = None
    bf16: Annotated[bool | None, _resources("Unless set, where the device has it.")] = None
    slice_tokens: Annotated[
        int | None, _resources("Tokens whose activations are held at once; 4096 unless set.")
    ] = None
    checkpoint_activations: Annotated[
        bool, _resources("Less memory, for a third more time.", "--checkpoint-activations")
    ] = False
    save_seconds: Annotated[
        float | None, _resources("How often to save what resumes a run; 120 unless set.")
    ] = None


def finetune(
    data: Annotated[Path, typer.Argument(help="JSON Lines, CSV, TSV, SQuAD JSON or CoNLL.")],
    architecture: Annotated[
        Literal["xlnet"] | None, typer.Option(help="First turn a BERT-family base into an XLNet.")
    ] = None,
    warm_start_steps: Annotated[
        int, typer.Option(min=0, help="Steps of distillation for --architecture.")
    ] = 200,
    task: TaskOption = None,
    label: LabelOption = None,
    overlap: Annotated[
        int | None, _reading("Tokens that neighbouring windows share.", min=0)
    ] = None,
    pooling: Annotated[
        Literal["mean", "max", "learned"] | None, _reading("How windows' logits make a label.")
    ] = None,
    head_only: Annotated[bool, _recipe("Freeze all but the head.", "--head-only")] = False,
    validation: Annotated[
        Path | None, _validation("Validate on this file, and hold nothing out.")
    ] = None,
    permutation_loss: Annotated[
        bool, _validation("Report XLNet's pretraining loss too.", "--permutation-loss")
    ] = False,
    *,
    common: Run,
) -> None:
    """Train a model on your labels, answers or spans, reading as it will when served."""
    need_torch("train")
    settings, out = _settings(locals() | vars(common)), common.out

    from unabridged_model.datasets.loading import load_dataset

    dataset = load_dataset(data, task)
    if dataset.task == "judge":
        raise typer.BadParameter(f"{data} holds statements. Use `unabridged teach` for those.")
    held_out = (
        load_dataset(validation, "tag" if dataset.task == "tag" else task) if validation else None
    )

    from unabridged.evaluation.examples import parse_renames, relabel
    from unabridged_export.base import open_base
    from unabridged_export.quiet import quiet
    from unabridged_model.training.allocator import keep_freed_memory
    from unabridged_model.training.finetune import finetune as run

    renames = parse_renames(label or (), dataset)
    keep_freed_memory()
    with quiet():
        start = open_base(common.base)
        if renames:
            dataset = relabel(dataset, renames, start.labels)
            held_out = held_out and relabel(held_out, renames, start.labels)
        record = run(
            dataset,
            start,
            out,
            validation=held_out,
            warm_start_steps=warm_start_steps if architecture else None,
            reports_permutation_loss=permutation_loss,
            **settings,
        )
    _report(record, out, f"unabridged serve --model mine={out}")


def pretrain(
    text: Annotated[list[str], typer.Argument(help="Documents, folders of them, or data files.")],
    *,
    common: Run,
) -> None:
    """Adapt an XLNet, an MPNet or a ModernBERT to your unlabelled text."""
    need_torch("train")
    settings, out = _settings(locals() | vars(common)), common.out

    from unabridged.cli.corpus import read_corpus

    documents = read_corpus(text)

    from unabridged_export.base import open_base
    from unabridged_export.quiet import quiet
    from unabridged_model.training.allocator import keep_freed_memory
    from unabridged_model.training.pretrain import pretrain as run

    keep_freed_memory()
    with quiet():
        record = run(documents, open_base(common.base), out, **settings)
    _report(record, out, f"unabridged finetune DATA --base {out} --out DIR")


def _settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """The layout, recipe and resources among a command's options."""
    from pydantic import ValidationError

    from unabridged_model.training.recipe import Recipe, Resources

    def given(*names: str) -> dict[str, Any]:
        return {name: options[name] for name in names if options.get(name) is not None}

    try:
        return {
            "layout": given("window", "overlap", "memory", "pooling", "keep_layout"),
            "recipe": Recipe(**given(*Recipe.model_fields)),
            "resources": Resources(**given(*Resources.model_fields)),
        }
    except ValidationError as error:
        faults = (f"--{str(e['loc'][0]).replace('_', '-')}: {e['msg']}." for e in error.errors())
        raise InputError(" ".join(faults)) from None


def _report(record: "RunRecord", out: Path, next_command: str) -> None:
    from unabridged_model.training.progress import describe

    assert record.best is not None
    typer.echo(f"Saved to {out}. {describe(record.best)}.\nNext: {next_command}")
