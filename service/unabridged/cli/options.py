"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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

ModelOption = Annotated[
    str | None,
    typer.Option(
        metavar="SOURCE",
        help="A bundle, checkpoint folder or Hugging Face id; with --url, a served model's name.",
    ),
]
UrlOption = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="Use the service at this address.")
]
KeyOption = Annotated[
    str | None, typer.Option(metavar="KEY", help="For --url; or set UNABRIDGED_API_KEY.")
]
JobsOption = Annotated[
    int, typer.Option(min=1, metavar="N", help="With --url, files in flight at once.")
]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print the HTTP reply; for several files, one a line.")
]
OutOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", dir_okay=False, help="Write JSON Lines here. Run it again to resume."
    ),
]
CharsetOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The files' encoding, instead of detecting it.")
]


def settings_from(**options: Any) -> "Settings":
    """Settings from the options that were given, then from the environment."""
    from unabridged.config.loading import load_settings

    return load_settings(**options)
