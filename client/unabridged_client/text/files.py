"""A data file's bytes to text."""

import logging
import re
from pathlib import Path

from unabridged_client.errors import InputError
from unabridged_client.text.charsets import guess_encoding, marked_encoding

log = logging.getLogger(__name__)

_CONTAINERS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Office file",
    b"\x1f\x8b": "compressed",
    b"PAR1": "a Parquet file",
    b"%PDF-": "a PDF",
}
_FENCED = re.compile(r"\s*```\w*(\s.*[\r\n])```\s*", re.DOTALL)  # as copied from a chat or a wiki


def read_text(path: Path) -> str:
    """The file as text, in the encoding that it declares or shows, without a code fence."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    for signature, kind in _CONTAINERS.items():
        if data.startswith(signature):
            raise InputError(f"{path} is {kind}. Save what it holds as plain UTF-8 text or CSV.")
    encoding, _ = marked_encoding(data)
    rest = data.lstrip(bytes(range(128)))
    if not encoding and rest:
        try:
            guess = guess_encoding(data[: -len(rest)], rest, is_complete=True)
        except InputError:
            raise InputError(f"{path} is binary. Save it as plain UTF-8 text or CSV.") from None
        if guess and (encoding := guess.encoding) != "utf-8":
            log.warning("%s was read as %s. If that is wrong, save it as UTF-8.", path, encoding)
    encoding = encoding or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{path}, line {line}: this is not {encoding.upper()} text ({error.reason}). "
            "Save the file as UTF-8."
        ) from None
    text = text.lstrip("\ufeff").rstrip("\x1a\x00")  # DOS tools end a file with Ctrl-Z
    return fenced[1] if (fenced := _FENCED.fullmatch(text)) else text
