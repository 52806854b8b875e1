"""`unabridged mcp`."""

import asyncio
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from unabridged.cli import options as shared
from unabridged_client.errors import InputError


def mcp(
    url: shared.UrlOption = None,
    folder: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="The agent may add the files under this; repeatable."),
    ] = None,
    api_key: shared.KeyOption = None,
) -> None:
    """Give an agent a running service's tools, by the Model Context Protocol on standard input."""
    if not find_spec("mcp"):
        raise InputError("This needs the `mcp` extra. In the repository: pip install '.[mcp]'")

    from unabridged.agent.folders import Folders
    from unabridged.agent.server import serve

    asyncio.run(serve(url, api_key, Folders(folder or [])))
