"""A data file's bytes to text."""

import codecs
import logging
from pathlib import Path

import charset_normalizer

from unabridged_model.errors import InputError

log = logging.getLogger(__name__)

_MARKS = {  # UTF-32's little-endian mark starts with UTF-16's, so it comes first
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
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
    declared = _declared_encoding(data)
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


def _declared_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    # UTF-16 without a mark: every other byte of an ASCII header is zero.
    for encoding, zeros in (("utf-16-le", data[1:8:2]), ("utf-16-be", data[0:8:2])):
        if zeros == bytes(4):
            return encoding
    return None


def _legacy_encoding(data: bytes) -> str | None:
    """The code page of a file that is not UTF-8, unless it is UTF-8 with a few bad bytes."""
    attempt = data.decode("utf-8", "replace")
    num_bad = attempt.count("\ufffd")
    if len(attempt) - len(attempt.encode("ascii", "ignore")) > 2 * num_bad or b"\0" in data:
        return None
    # Western text has its accents one here and one there, and too few for a detector to judge.
    if attempt.count("\ufffd\ufffd") <= num_bad / 5 and not set(data) & set(
        b"\x81\x8d\x8f\x90\x9d"
    ):
        return "cp1252"
    best = charset_normalizer.from_bytes(data).best()
    return best.encoding if best else None
