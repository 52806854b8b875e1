"""A data file's bytes to text."""

import logging
import re
from pathlib import Path

from unabridged_model.errors import InputError
from unabridged_model.text.charsets import guess_encoding, marked_encoding

log = logging.getLogger(__name__)

_CONTAINERS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Office file",
    b"\x1f\x8b": "compressed",
    b"PAR1": "a Parquet file",
    b"%PDF-": "a PDF",
}


def read_text(path: Path) -> str:
    """The file as text, in the encoding that it declares or shows."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    for signature, kind in _CONTAINERS.items():
        if data.startswith(signature):
            raise InputError(f"{path} is {kind}. Save what it holds as plain UTF-8 text or CSV.")
    declared, _ = marked_encoding(data)
    try:
        text = data.decode(declared or "utf-8")
    except UnicodeDecodeError as error:
        guess = None if declared else _legacy_encoding(data)
        if guess is None:
            line = data[: error.start].decode(declared or "utf-8", "replace").count("\n") + 1
            raise InputError(
                f"{path}, line {line}: this is not {error.encoding.upper()} text ({error.reason}). "
                "Save the file as UTF-8."
            ) from None
        log.warning("%s is not UTF-8, and was read as %s. If wrong, save it as UTF-8.", path, guess)
        text = data.decode(guess)
    return text.lstrip("\ufeff").rstrip("\x1a\x00")  # DOS tools end a file with Ctrl-Z


def _legacy_encoding(data: bytes) -> str | None:
    """The code page of a file that is not UTF-8, unless it is UTF-8 with a few bad bytes."""
    try:
        guess = guess_encoding(re.sub(rb"^[\x00-\x7f]*", b"", data), is_complete=True)
        assert guess
        data.decode(guess.encoding)
    except (InputError, UnicodeDecodeError):
        return None
    return None if guess.is_doubtful else guess.encoding
