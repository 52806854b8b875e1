"""An e-mail, or a mailbox of them: the headers that people read, the body, then attachments."""

import contextlib
import email.policy
import re
from dataclasses import dataclass
from email import errors, message_from_bytes
from email.message import EmailMessage
from typing import Any, cast

from unabridged.files.caveats import unread
from unabridged.files.content import Content, decode
from unabridged.files.html.reader import read_html
from unabridged.files.mail.message import Attachments, choose_body, is_logo
from unabridged_client.errors import InputError
from unabridged_client.text.charsets import labelled_encoding

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_NEXT_IN_MAILBOX = re.compile(rb"(?<=\n)(?=From \S+ [^\n]*\d{4}\s*\n[\w-]+:)")
_APPLE_LENGTH = re.compile(rb"(\d{1,10}) *\r?\n")
_PADDING = re.compile(r"=[ \t]+(?=\r?\n|\r)")  # that relays add to a wrapped line
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_TRANSFER = "content-transfer-encoding"
_ENCODED_MAIL = "application/x-message"  # so that it is decoded before it is parsed
_BODIES = ("text/plain", "text/html")
_NOT_PROSE = ("text/css", "text/javascript", "image/svg+xml", "application/pgp-keys")
_DAMAGE = (
    errors.CloseBoundaryNotFoundDefect,
    errors.InvalidBase64CharactersDefect,
    errors.InvalidBase64LengthDefect,
    errors.InvalidBase64PaddingDefect,
)


def read_mail(data: bytes, encoding: str | None, attachments: Attachments) -> Content:
    if data.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")) or b"\0" in data[:2]:
        data, encoding = decode(data, None).text.encode(), "utf-8"  # saved again by an editor
    mail, data = _Mail(encoding, attachments), data.lstrip()
    if length := _APPLE_LENGTH.match(data):  # .emlx: the message's size, it, and a property list
        end = data.rfind(b"<?xml") if data.rstrip().endswith(b"</plist>") else len(data)
        data = data[length.end() : end]
    messages = _NEXT_IN_MAILBOX.split(data) if data.startswith(b"From ") else [data]
    texts = [mail.message(_Part.of(each)) for each in messages]
    return Content("\n\n".join(texts), "email", caveats=attachments.all_caveats())


class _Part(EmailMessage):
    """Transfer encodings as mail programs read them, where Python would leave them undecoded."""

    @classmethod
    def of(cls, data: bytes) -> EmailMessage:
        return message_from_bytes(data, cls, policy=email.policy.default)

    def set_raw(self, name: str, value: str) -> None:
        super().set_raw(name, value.strip().lower() if name.lower() == _TRANSFER else value)

    def get_content_type(self) -> str:
        kind = super().get_content_type()
        is_encoded = self.get(_TRANSFER) in ("base64", "quoted-printable")
        return _ENCODED_MAIL if is_encoded and kind.startswith("message/") else kind

    def set_payload(self, payload: Any, charset: Any = None) -> None:
        if isinstance(payload, str) and self.get(_TRANSFER) == "quoted-printable":
            payload = _PADDING.sub("=", payload)
        super().set_payload(payload, charset)


@dataclass
class _Mail:
    encoding: str | None  # declared from outside; it wins over each part's own
    attachments: Attachments

    def message(self, message: EmailMessage) -> str:
        raw = {name.title(): value for name, value in reversed(list(message.raw_items()))}
        headers = "".join(
            f"{name}: {self._header(raw[name])}\n" for name in _HEADERS if name in raw
        )
        return f"{headers}\n{self._body(message)}"

    def _header(self, raw: str) -> str:
        """As free text. The parser for addresses drops, or chokes on, what mail programs write."""
        content = decode(raw.encode("utf-8", "surrogateescape"), self.encoding)
        self.attachments.caveats += content.caveats
        return str(email.policy.default.header_fetch_parse("Subject", content.text))

    def _body(self, part: EmailMessage) -> str:
        kind = part.get_content_type()
        if kind in _ENCRYPTED:
            if part.get_param("smime-type") == "signed-data":
                raise InputError("The e-mail is wrapped in an S/MIME signature. Save it as text.")
            raise InputError("The e-mail is encrypted. Save a decrypted copy.")
        text = self._parts(part) if part.is_multipart() else self._leaf(part)
        if any(isinstance(defect, _DAMAGE) for defect in part.defects):
            self.attachments.caveats.append(
                unread("The e-mail is damaged or cut short, so text may be missing.")
            )
        return text

    def _parts(self, parent: EmailMessage) -> str:
        parts = cast("list[EmailMessage]", parent.get_payload())
        if parent.get_content_type() == "message/delivery-status":  # its headers are all it says
            return "\n".join(f"{name}: {value}" for part in parts for name, value in part.items())
        if parent.get_content_maintype() == "message":
            return "\n\n".join(map(self._forwarded, parts))
        if parent.get_content_subtype() != "alternative":
            return "\n\n".join(text for part in parts if (text := self._inner(part)).strip())
        versions = [
            part for part in parts if part.get_content_type() in _BODIES or part.is_multipart()
        ]
        others = [self._inner(part) for part in parts if part not in versions]  # an invitation, say
        return "\n\n".join(filter(None, [choose_body(list(map(self._body, versions))), *others]))

    def _inner(self, part: EmailMessage) -> str:
        is_file = part.is_attachment() and not part.is_multipart()
        return self._leaf(part) if is_file else self._body(part)

    def _forwarded(self, message: EmailMessage) -> str:
        try:
            return self.message(message)
        except InputError as error:
            self.attachments.caveats.append(unread(f"An attached message was not read. {error}"))
            return ""

    def _leaf(self, part: EmailMessage) -> str:
        kind, data = part.get_content_type(), cast("bytes", part.get_payload(decode=True))
        encoding = self.encoding
        with contextlib.suppress(InputError):  # such as "unknown-8bit"
            encoding = encoding or labelled_encoding(part.get_content_charset(""))
        if kind == _ENCODED_MAIL:
            return self._forwarded(_Part.of(data))
        if kind.endswith("-signature"):
            return ""
        # A multipart that could not be split is one piece, and is read as it stands.
        if part.is_attachment() or not (kind in _BODIES or kind.startswith("multipart/")):
            name = part.get_filename() or kind
            if not part.is_attachment() and is_logo(data):
                return ""
            if kind in _NOT_PROSE or not data:
                self.attachments.skipped.append(name)
                return ""
            return self.attachments.read(name, data, encoding)
        content = read_html(data, encoding) if kind == "text/html" else decode(data, encoding)
        self.attachments.caveats += content.caveats
        if content.text.lstrip().startswith("-----BEGIN PGP MESSAGE-----"):
            raise InputError("The e-mail is encrypted. Save a decrypted copy.")
        if str(part.get_param("format")).lower() == "flowed" and kind == "text/plain":
            return _unflowed(content.text, str(part.get_param("delsp")).lower() == "yes")
        return content.text


def _unflowed(text: str, is_space_added: bool) -> str:
    """RFC 3676: a line that ends with a space goes on in the next, if that is quoted as deeply."""
    pieces: list[str] = []
    open_quote = None
    for line in re.split(r"\r?\n", text):
        rest = line.lstrip(">")
        quote, rest = line[: len(line) - len(rest)], rest.removeprefix(" ")
        if quote != open_quote or rest == "-- ":
            pieces.append("\n" * bool(pieces) + quote + " " * bool(quote))
        is_open = rest.endswith(" ") and rest != "-- "
        pieces.append(rest[:-1] if is_open and is_space_added else rest)
        open_quote = quote if is_open else None
    return "".join(pieces)
