"""Options that several commands share."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from unabridged.config.settings import Settings

PrecisionOption = Annotated[
    str | None,
    typer.Option(
        metavar="P",
        help="auto, fp32, bf16, int8 or fp16. auto is the fastest that passed its fidelity check.",
    ),
]
DeviceOption = Annotated[
    str | None, typer.Option(metavar="D", help="auto, cpu or cuda. auto takes a GPU that works.")
]
LabelOption = Annotated[
    list[str] | None,
    typer.Option(metavar="DATA=MODEL", help="Which of the model's labels one of yours means."),
]


def settings_from(**options: Any) -> "Settings":
    """Settings from the options that were given, then from the environment."""
    from unabridged.config.loading import load_settings

    return load_settings(**options)
