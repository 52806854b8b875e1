"""What a file's text depends on, besides its bytes."""

import hashlib
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

from unabridged_client.text import charsets


@cache
def readers_digest() -> str:
    """It changes with the readers' code, and with any installed library, OCR included."""
    sources = [*sorted(Path(__file__).parent.rglob("*.py")), Path(charsets.__file__)]
    libraries = sorted(f"{each.name} {each.version}" for each in distributions())
    return hashlib.sha256(repr([libraries, *map(Path.read_bytes, sources)]).encode()).hexdigest()
