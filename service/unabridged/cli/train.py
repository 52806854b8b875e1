"""`unabridged finetune` and `unabridged pretrain`."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unabridged.cli.options import DeviceOption, KeepLayoutOption, LabelOption, TaskOption
from unabridged_model.errors import InputError

if TYPE_CHECKING:
    from unabridged_model.training.folder import RunRecord


class Architecture(StrEnum):
    XLNET = "xlnet"


class Pooling(StrEnum):
    MEAN = "mean"
    MAX = "max"
    LEARNED = "learned"


def _option(panel: str, help: str, *names: str, **checks: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **checks)


BaseOption = Annotated[
    str, typer.Option(metavar="SOURCE", help="A checkpoint folder or a Hugging Face id.")
]
Out = Annotated[
    Path, typer.Option(metavar="DIR", help="Where to write. Repeat the command to resume.")
]
Window = Annotated[int | None, _option("Reading", "Tokens in one pass, question included.", min=1)]
Overlap = Annotated[
    int | None, _option("Reading", "Tokens that neighbouring windows share.", min=0)
]
Memory = Annotated[int | None, _option("Reading", "Earlier tokens that a window sees.", min=0)]
PoolingOption = Annotated[Pooling | None, _option("Reading", "How windows' logits make a label.")]
Epochs = Annotated[int | None, _option("Recipe", "Passes over the data; 3 unless set.")]
MaxSteps = Annotated[int | None, _option("Recipe", "Take this many steps, in place of --epochs.")]
BatchSize = Annotated[int | None, _option("Recipe", "Examples in one step; 8 unless set.")]
Rate = Annotated[float | None, _option("Recipe", "AdamW's peak; 5e-5, or 1e-3 with --head-only.")]
Warmup = Annotated[
    float | None, _option("Recipe", "Share of steps up to the peak; 0.1 unless set.")
]
Decay = Annotated[float | None, _option("Recipe", "AdamW's weight decay; 0.01 unless set.")]
Freeze = Annotated[int | None, _option("Recipe", "Freeze the embeddings and this many layers.")]
HeadOnly = Annotated[bool, _option("Recipe", "Freeze all but the head.", "--head-only")]
Seed = Annotated[int | None, _option("Recipe", "For the split, the order and new weights.")]
Share = Annotated[float | None, _option("Validation", "Share to hold out; 0.1 unless set.")]
Every = Annotated[
    int | None, _option("Validation", "Also validate after each run of this many steps.")
]
Bf16 = Annotated[bool | None, _option("Resources", "Unless set, where the device has it.")]
SliceTokens = Annotated[
    int | None, _option("Resources", "Tokens whose activations are held at once; 4096 unless set.")
]
Recompute = Annotated[
    bool, _option("Resources", "Less memory, for a third more time.", "--checkpoint-activations")
]
SaveSeconds = Annotated[
    float | None, _option("Resources", "How often to save what resumes a run; 120 unless set.")
]


def finetune(
    data: Annotated[Path, typer.Argument(help="JSON Lines, CSV, TSV, SQuAD JSON or CoNLL.")],
    base: BaseOption,
    out: Out,
    architecture: Annotated[
        Architecture | None, typer.Option(help="First turn a BERT-family base into an XLNet.")
    ] = None,
    warm_start_steps: Annotated[
        int, typer.Option(min=0, help="Steps of distillation for --architecture.")
    ] = 200,
    task: TaskOption = None,
    label: LabelOption = None,
    window: Window = None,
    overlap: Overlap = None,
    memory: Memory = None,
    pooling: PoolingOption = None,
    keep_layout: KeepLayoutOption = None,
    epochs: Epochs = None,
    max_steps: MaxSteps = None,
    batch_size: BatchSize = None,
    learning_rate: Rate = None,
    warmup: Warmup = None,
    weight_decay: Decay = None,
    freeze: Freeze = None,
    head_only: HeadOnly = False,
    seed: Seed = None,
    validation: Annotated[
        Path | None, _option("Validation", "Validate on this file, and hold nothing out.")
    ] = None,
    validation_share: Share = None,
    validate_every: Every = None,
    permutation_loss: Annotated[
        bool, _option("Validation", "Report XLNet's pretraining loss too.", "--permutation-loss")
    ] = False,
    device: DeviceOption = None,
    bf16: Bf16 = None,
    slice_tokens: SliceTokens = None,
    checkpoint_activations: Recompute = False,
    save_seconds: SaveSeconds = None,
) -> None:
    """Train a model on your labels, answers or spans, reading as it will when served."""
    settings = _settings(locals())

    from unabridged_model.datasets import load_dataset

    dataset = load_dataset(data, task)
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
        start = open_base(base)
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
    base: BaseOption,
    out: Out,
    window: Window = None,
    memory: Memory = None,
    keep_layout: KeepLayoutOption = None,
    epochs: Epochs = None,
    max_steps: MaxSteps = None,
    batch_size: BatchSize = None,
    learning_rate: Rate = None,
    warmup: Warmup = None,
    weight_decay: Decay = None,
    freeze: Freeze = None,
    seed: Seed = None,
    validation_share: Share = None,
    validate_every: Every = None,
    device: DeviceOption = None,
    bf16: Bf16 = None,
    slice_tokens: SliceTokens = None,
    checkpoint_activations: Recompute = False,
    save_seconds: SaveSeconds = None,
) -> None:
    """Adapt an XLNet, an MPNet or a ModernBERT to your unlabelled text."""
    settings = _settings(locals())

    from unabridged.cli.corpus import read_corpus

    documents = read_corpus(text)

    from unabridged_export.base import open_base
    from unabridged_export.quiet import quiet
    from unabridged_model.training.allocator import keep_freed_memory
    from unabridged_model.training.pretrain import pretrain as run

    keep_freed_memory()
    with quiet():
        record = run(documents, open_base(base), out, **settings)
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
