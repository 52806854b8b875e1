"""A file's bytes to its format's reader, which is imported only then: each file has a process."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

from unabridged.files.archive import ENCRYPTED, Archive
from unabridged.files.content import Content, decode
from unabridged.files.limits import Budget, Limits
from unabridged.files.sniffing import OfficeFormat, sniff
from unabridged_model.errors import InputError

if TYPE_CHECKING:
    from unabridged.files.mail.message import Attachments
    from unabridged.files.office.overlay import Overlay

_MAX_PACKINGS = 2  # a .gz that was compressed again for the way
_MAX_DEPTH = 4  # of attachments to attachments
_OPENDOCUMENT: dict[bytes, OfficeFormat] = {
    b"text": "odt",
    b"spreadsheet": "ods",
    b"presentation": "odp",
}
_OFFICE: dict[str, OfficeFormat] = {"ppt": "pptx", "xl": "xlsx"}  # by the main part's folder
_NO_LOOKS = "The file's formatting could not be read, so exponents and symbols may be wrong."


def parse(data: bytes, encoding: str | None, limits: Limits) -> Content:
    return _Parser(Budget(limits), 0).parse(data, encoding)


class _Parser:
    def __init__(self, budget: Budget, depth: int) -> None:
        self._budget = budget
        self._depth = depth

    def parse(self, data: bytes, encoding: str | None) -> Content:
        if self._depth > _MAX_DEPTH:
            raise InputError("It lies too deep inside other attachments.")
        try:
            return self._read(self._unpacked(data), encoding)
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

                data, warnings = mark_rtf(data)
                return read_office(data, "rtf", self._budget, warnings)
            case "zip":
                try:
                    return self._zip(Archive(data, self._budget))
                except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ParseError) as error:
                    raise InputError(
                        f"The Office or zip file is damaged or cut short ({error}). Save or "
                        "download it again."
                    ) from None
            case "ole":
                return self._ole(data)
        return decode(data, encoding)

    def _zip(self, archive: Archive) -> Content:
        main = dict(archive.links("").values()).get("officeDocument", "")
        format = _OFFICE.get(main.partition("/")[0])
        if main and not format:
            from unabridged.files.docx.reader import read_docx

            return read_docx(archive, main, self._budget)
        if "META-INF/container.xml" in archive.names:
            from unabridged.files.html.epub import read_epub

            return read_epub(archive)
        if "content.xml" in archive.names:
            kind = archive.read("mimetype") if "mimetype" in archive.names else b"text"
            format = next((each for name, each in _OPENDOCUMENT.items() if name in kind), None)
        if not format:
            raise InputError("The file is a zip archive. Unpack it, and send its files one by one.")
        from unabridged.files.office.packages import mark_package
        from unabridged.files.office.reader import read_office

        data, warnings = mark_package(archive)
        return read_office(data, format, self._budget, warnings)

    def _ole(self, data: bytes) -> Content:
        from olefile import OleFileIO

        from unabridged.files.mail.outlook import read_outlook
        from unabridged.files.office import doc, ppt, xls
        from unabridged.files.office.reader import read_office

        try:
            file = OleFileIO(io.BytesIO(data))
        except (OSError, ValueError) as error:
            raise InputError(f"The Office file is damaged or cut short ({error}).") from None
        readers: dict[str, tuple[OfficeFormat, Callable[[], tuple[Overlay, list[str]]]]] = {
            "WordDocument": ("doc", lambda: doc.doc_overlay(file)),
            "PowerPoint Document": ("ppt", lambda: ppt.ppt_overlay(file)),
            "Workbook": ("xls", lambda: xls.xls_overlay(data)),
            "Book": ("xls", lambda: xls.xls_overlay(data)),
        }
        if file.exists("EncryptedPackage"):
            raise InputError(ENCRYPTED)
        for stream, (format, read_looks) in readers.items():
            if file.exists(stream):
                try:
                    overlay, warnings = read_looks()
                except Exception:  # anydoc may still read it, or will name the damage
                    overlay, warnings = None, [_NO_LOOKS]
                return read_office(data, format, self._budget, warnings, overlay)
        if any(path[0].startswith("__substg1.0_") for path in file.listdir()):
            return read_outlook(file, self._attachments())
        raise InputError("The file is in an Office format that is not read here. Save it as PDF.")

    def _attachments(self) -> "Attachments":
        from unabridged.files.mail.message import Attachments

        return Attachments(_Parser(self._budget, self._depth + 1).parse)

    def _unpacked(self, data: bytes) -> bytes:
        for _ in range(_MAX_PACKINGS):
            if not data.startswith(b"\x1f\x8b"):
                break
            try:
                with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
                    data = file.read(self._budget.limits.size + 1)
            except (OSError, EOFError, zlib.error) as error:
                raise InputError(f"The gzip file is damaged or cut short ({error}).") from None
            self._budget.spend(len(data))
            if data[257:263] in (b"ustar\0", b"ustar "):
                raise InputError(
                    "The file is a tar archive. Unpack it, and send its files one by one."
                )
        if data.startswith(b"\x1f\x8b"):
            raise InputError("The file has been gzipped several times over. Unpack it first.")
        return data
