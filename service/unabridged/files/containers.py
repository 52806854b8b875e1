"""Zip and OLE files, whose format shows only from the parts that they hold."""

import contextlib
import io
import struct
import zipfile
import zlib
from collections.abc import Callable
from xml.etree.ElementTree import ParseError

from unabridged.files.archive import ENCRYPTED, Archive
from unabridged.files.budget import Budget
from unabridged.files.caveats import Caveat, unread
from unabridged.files.content import Content
from unabridged.files.mail.message import Attachments
from unabridged.files.office.overlay import Overlay
from unabridged.files.sniffing import OfficeFormat
from unabridged_client.errors import InputError

_OPENDOCUMENT: dict[bytes, OfficeFormat] = {
    b"text": "odt",
    b"spreadsheet": "ods",
    b"presentation": "odp",
}
_OFFICE: dict[str, OfficeFormat] = {"ppt": "pptx", "xl": "xlsx"}  # by the main part's folder
_NO_LOOKS = unread(
    "The file's formatting could not be read, so exponents and symbols may be wrong."
)


def read_zip(data: bytes, budget: Budget) -> Content:
    try:
        return _read_package(Archive(data, budget), budget)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ParseError) as error:
        raise InputError(
            f"The Office or zip file is damaged or cut short ({error}). Save or download it again."
        ) from None


def _read_package(archive: Archive, budget: Budget) -> Content:
    main = dict(archive.links("").values()).get("officeDocument", "")
    format = _OFFICE.get(main.partition("/")[0])
    if main and not format:
        from unabridged.files.docx.reader import read_docx

        return read_docx(archive, main, budget)
    if format == "xlsx" and main.endswith(".xml"):  # and not the binary kind
        from unabridged.files.xlsx.reader import read_xlsx

        return read_xlsx(archive, main, budget)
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

    data, caveats, pictures = mark_package(archive)
    return read_office(data, format, budget, caveats, sizes=pictures)


def read_ole(data: bytes, budget: Budget, attachments: Attachments) -> Content:
    from olefile import OleFileIO

    from unabridged.files.mail.outlook import read_outlook
    from unabridged.files.office import doc, ppt, ppt_shapes, xls
    from unabridged.files.office.reader import read_office

    try:
        if (file := OleFileIO(io.BytesIO(data))).exists(ppt.STREAM):
            with contextlib.suppress(OSError, ValueError, struct.error):  # anydoc names the damage
                file = OleFileIO(io.BytesIO(data := ppt_shapes.arranged(data)))
    except (OSError, ValueError) as error:
        raise InputError(f"The Office file is damaged or cut short ({error}).") from None
    readers: dict[str, tuple[OfficeFormat, Callable[[], tuple[Overlay, list[Caveat]]]]] = {
        "WordDocument": ("doc", lambda: doc.doc_overlay(file)),
        ppt.STREAM: ("ppt", lambda: ppt.ppt_overlay(file)),
        "Workbook": ("xls", lambda: xls.xls_overlay(data, file.openstream("Workbook").read())),
        "Book": ("xls", lambda: xls.xls_overlay(data)),
    }
    if file.exists("EncryptedPackage"):
        raise InputError(ENCRYPTED)
    for stream, (format, read_looks) in readers.items():
        if file.exists(stream):
            try:
                overlay, caveats = read_looks()
            except Exception:  # anydoc may still read it, or will name the damage
                overlay, caveats = None, [_NO_LOOKS]
            return read_office(data, format, budget, caveats, overlay)
    if any(path[0].startswith("__substg1.0_") for path in file.listdir()):
        return read_outlook(file, attachments)
    raise InputError("The file is in an Office format that is not read here. Save it as PDF.")
