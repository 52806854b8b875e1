"""Options that several commands share."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from unabridged_model.errors import InputError

if TYPE_CHECKING:
    from unabridged.settings import Settings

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


def settings_from(**options: Any) -> "Settings":
    """Settings from the options that were given, then from the environment."""
    from pydantic import ValidationError

    from unabridged.settings import Settings

    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        faults = (
            f"{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}."
            for fault in error.errors()
        )
        raise InputError(f"Bad setting. {' '.join(faults)}") from None
