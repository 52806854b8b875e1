"""An Outlook .msg file: a compound file with a stream for each property, as in [MS-OXMSG]."""

import contextlib
import email.utils
import struct
from datetime import UTC, datetime, timedelta

import compressed_rtf
from olefile import OleFileIO

from unabridged.files.caveats import unread
from unabridged.files.content import Content, decode
from unabridged.files.html.reader import read_html
from unabridged.files.mail.message import Attachments, choose_body, is_logo
from unabridged_client.errors import InputError
from unabridged_client.text.charsets import labelled_encoding

_SUBJECT, _SENDER, _TO, _CC, _SENT = 0x0037, 0x0C1A, 0x0E04, 0x0E03, 0x0039
_ADDRESSES = (0x5D01, 0x0C1F)  # the sender's, in SMTP and in any form
_PLAIN, _RTF, _HTML = 0x1000, 0x1009, 0x1013
_NAMES, _DATA, _CONTENT_ID = (0x3707, 0x3704, 0x3001), 0x3701, 0x3712
_TEXT_PAGE, _HTML_PAGE = 0x3FFD, 0x3FDE  # code pages
_CODE_PAGES = {65001: "utf-8", 20127: "", 20866: "koi8-r", 50220: "iso-2022-jp", 51932: "euc-jp"}
_CODE_PAGES |= {28590 + n: f"iso-8859-{n}" for n in range(1, 16)}
_NESTED = "__substg1.0_3701000D"


def read_outlook(file: OleFileIO, attachments: Attachments) -> Content:
    text = _Message(file, "", attachments).text()
    return Content(text, "msg", caveats=attachments.all_caveats())


class _Message:
    def __init__(self, file: OleFileIO, folder: str, attachments: Attachments) -> None:
        self._file, self._folder, self._attachments = file, folder, attachments
        table = self._stream("__properties_version1.0")[24 if folder else 32 :]
        entries = struct.iter_unpack("<2xH4xQ", table[: len(table) // 16 * 16])
        self._numbers: dict[int, int] = dict(entries)

    def text(self) -> str:
        address = next((text for text in map(self._string, _ADDRESSES) if "@" in text), "")
        headers = {
            "From": f"{self._string(_SENDER)} {f'<{address}>' * bool(address)}".strip(),
            "To": self._string(_TO),
            "Cc": self._string(_CC),
            "Date": self._date(),
            "Subject": self._string(_SUBJECT),
        }
        head = "".join(f"{name}: {value}\n" for name, value in headers.items() if value)
        prefix = f"{self._folder}__attach_version1.0_"
        paths = ("/".join(path) for path in self._file.listdir(streams=False, storages=True))
        folders = [path[len(self._folder) :] for path in paths if path.startswith(prefix)]
        attached = [self._attachment(f"{each}/") for each in folders if "/" not in each]
        return head + "\n" + "\n\n".join(filter(None, [self._body(), *attached]))

    def _body(self) -> str:
        rich = Content("", "text")
        if html := self._binary(_HTML):
            rich = read_html(html, self._encoding(_HTML_PAGE))
        elif html_text := self._string(_HTML):
            rich = read_html(html_text.encode(), "utf-8")
        elif packed := self._binary(_RTF):
            try:
                rich = self._attachments.parse(compressed_rtf.decompress(packed), None)
            except Exception:  # compressed_rtf raises no narrower kind
                if not self._string(_PLAIN):
                    self._attachments.caveats.append(
                        unread("The message's body is empty or damaged.")
                    )
        self._attachments.caveats += rich.caveats
        return choose_body([self._string(_PLAIN).replace("\r\n", "\n"), rich.text])

    def _attachment(self, folder: str) -> str:
        if self._file.exists(nested := f"{self._folder}{folder}{_NESTED}/__properties_version1.0"):
            return _Message(self._file, nested.rpartition("/")[0] + "/", self._attachments).text()
        name = next(filter(None, (self._string(id, folder) for id in _NAMES)), "without a name")
        data = self._binary(_DATA, folder)
        if self._string(_CONTENT_ID, folder) and is_logo(data):
            return ""
        if not data:
            self._attachments.skipped.append(name)
            return ""
        return self._attachments.read(name, data)

    def _date(self) -> str:
        if not 0 < (ticks := self._numbers.get(_SENT, 0)) < 2**61:
            return ""
        sent = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(seconds=ticks // 10**7)
        return email.utils.format_datetime(sent)

    def _encoding(self, id: int) -> str | None:
        page = self._numbers.get(id, 0) & 0xFFFF
        with contextlib.suppress(InputError):
            return labelled_encoding(_CODE_PAGES.get(page, f"cp{page}"))
        return None

    def _string(self, id: int, folder: str = "") -> str:
        name = f"{folder}__substg1.0_{id:04X}"
        if wide := self._stream(f"{name}001F"):
            return wide.decode("utf-16-le", "replace").rstrip("\0")
        return decode(self._stream(f"{name}001E").rstrip(b"\0"), self._encoding(_TEXT_PAGE)).text

    def _binary(self, id: int, folder: str = "") -> bytes:
        return self._stream(f"{folder}__substg1.0_{id:04X}0102")

    def _stream(self, name: str) -> bytes:
        path = self._folder + name
        return bytes(self._file.openstream(path).read()) if self._file.exists(path) else b""
