"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from unabridged_model.bundle.manifest import TaskName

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
KeepLayoutOption = Annotated[
    bool | None,
    typer.Option(
        "--keep-layout/--fold-layout",
        help="Give the model white space as it is, or folded. Unset, it is folded unless the "
        "checkpoint records otherwise.",
    ),
]
LabelOption = Annotated[
    list[str] | None,
    typer.Option(metavar="DATA=MODEL", help="Which of the model's labels one of yours means."),
]
TaskOption = Annotated[
    TaskName | None, typer.Option(help="What to take from data that has labels and spans too.")
]

FILES = "Text, PDF, Office, HTML, EPUB, e-mail or picture files; folders; - for standard input."
DOCUMENTS = f"{FILES} JSON Lines, CSV and Parquet are read as rows. A name can be an s3:// URI."

UrlOption = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="Use the service at this address.")
]
KeyOption = Annotated[
    str | None, typer.Option(metavar="KEY", help="For --url; or set UNABRIDGED_API_KEY.")
]
JobsOption = Annotated[
    int, typer.Option(min=1, metavar="N", help="With --url, files in flight at once.")
]
CharsetOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The files' encoding, instead of detecting it.")
]
CollectionOption = Annotated[str, typer.Option(metavar="NAME", help="The collection.")]


@dataclass(frozen=True, kw_only=True)
class Host:
    """Where files are read: by a service, or else in this process."""

    url: UrlOption = None
    api_key: KeyOption = None
    charset: CharsetOption = None
    precision: PrecisionOption = None
    device: DeviceOption = None

    def __post_init__(self) -> None:
        if self.url and (self.precision or self.device):
            raise typer.BadParameter(
                "With --url, --precision and --device are the service's to choose."
            )


def spread(command: Callable[..., None]) -> Callable[..., None]:
    """If a command's last parameter is a dataclass, each of its fields becomes an option."""
    *own, last = inspect.signature(command).parameters.values()
    if not is_dataclass(last.annotation):
        return command
    group = inspect.signature(kind := cast("type", last.annotation)).parameters

    @functools.wraps(command)
    def call(**given: Any) -> None:
        together = kind(**{name: given.pop(name) for name in group})
        command(**given, **{last.name: together})

    vars(call)["__signature__"] = inspect.Signature(every := [*own, *group.values()])
    call.__annotations__ = {each.name: each.annotation for each in every}
    return call


def pairs(given: list[str] | None, option: str) -> dict[str, str | list[str]]:
    """A key that is repeated has a list of values."""
    values: dict[str, list[str]] = {}
    for key, equals, value in (pair.partition("=") for pair in given or ()):
        if not (key.strip() and equals):
            raise typer.BadParameter(f"Write {option} KEY=VALUE, as in year=2024.")
        values.setdefault(key.strip(), []).append(value.strip())
    return {key: each if each[1:] else each[0] for key, each in values.items()}


def settings_from(**options: Any) -> "Settings":
    """Settings from the options that were given, then from the environment."""
    from unabridged.config.loading import load_settings

    return load_settings(**options)
