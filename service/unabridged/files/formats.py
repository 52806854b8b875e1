"""A file's bytes to its format's reader, which is imported only then: each file has a process."""

import contextlib
import csv
import gzip
import io
import zlib
from dataclasses import replace
from typing import TYPE_CHECKING

from unabridged.files.budget import Budget
from unabridged.files.content import Content, decode
from unabridged.files.sniffing import sniff
from unabridged.files.tables.delimited import Records
from unabridged.files.tables.grid import grid_lines
from unabridged_client.errors import InputError

if TYPE_CHECKING:
    from unabridged.files.mail.message import Attachments

_MAX_PACKINGS = 2  # a .gz that was compressed again for the way
_MAX_CSV = 32 * 2**20  # bytes; a larger one would take too long as a table, and is read as text
_MAX_DEPTH = 4  # of attachments to attachments


def parse(data: bytes, encoding: str | None, budget: Budget) -> Content:
    return _Parser(budget, 0).parse(data, encoding)


class _Parser:
    def __init__(self, budget: Budget, depth: int) -> None:
        self._budget = budget
        self._depth = depth

    def parse(self, data: bytes, encoding: str | None) -> Content:
        if self._depth > _MAX_DEPTH:
            raise InputError("It lies too deep inside other attachments.")
        try:
            data = unpacked(data, self._budget)
            if not self._depth:
                self._budget.file_size = len(data)
            return self._read(data, encoding)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # parsers meet damage in more ways than they document
            cause = f"{type(error).__name__}: {str(error)[:200]}"
            raise InputError(f"The file is damaged ({cause}).") from error

    def _read(self, data: bytes, encoding: str | None) -> Content:
        match sniff(data, is_complete=True):
            case "pdf":
                from unabridged.files.pdf.reader import read_pdf

                is_quoted = b"%%EOF" not in data and not data.lstrip().startswith(b"%PDF-")
                if is_quoted and b"stream" not in data:  # in a text about PDF
                    return decode(data, encoding)
                return read_pdf(data, self._budget)
            case "csv" if len(data) <= _MAX_CSV:
                source = decode(data, encoding)
                with contextlib.suppress(csv.Error):  # then it is only text
                    text = "\n".join(grid_lines(Records(source.text)))
                    return replace(source, text=text, format="csv")
            case "html":
                from unabridged.files.html.reader import read_html

                if not (page := read_html(data, encoding)).text.strip():
                    raise InputError(
                        "The HTML page shows no text. If scripts fill it in, print it to a PDF."
                    )
                return page
            case "email":
                from unabridged.files.mail.mime import read_mail

                return read_mail(data, encoding, self._attachments())
            case "image":
                from unabridged.files.pictures import read_picture

                return read_picture(data, self._budget)
            case "rtf":
                from unabridged.files.office.reader import read_office
                from unabridged.files.office.rtf import mark_rtf

                data, caveats = mark_rtf(data)
                return read_office(data, "rtf", self._budget, caveats)
            case "zip":
                from unabridged.files.containers import read_zip

                return read_zip(data, self._budget)
            case "ole":
                from unabridged.files.containers import read_ole

                return read_ole(data, self._budget, self._attachments())
        return decode(data, encoding)

    def _attachments(self) -> "Attachments":
        from unabridged.files.mail.message import Attachments

        return Attachments(_Parser(self._budget, self._depth + 1).parse)


def unpacked(data: bytes, budget: Budget) -> bytes:
    for _ in range(_MAX_PACKINGS):
        if not data.startswith(b"\x1f\x8b"):
            break
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
                data = file.read(budget.limits.size + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"The gzip file is damaged or cut short ({error}).") from None
        budget.spend(len(data))
        if data[257:263] in (b"ustar\0", b"ustar "):
            raise InputError("The file is a tar archive. Unpack it, and send its files one by one.")
    if data.startswith(b"\x1f\x8b"):
        raise InputError("The file has been gzipped several times over. Unpack it first.")
    return data
