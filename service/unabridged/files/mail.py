"""An e-mail, or a mailbox of them: the headers that people read, then the body."""

import contextlib
import email.policy
import re
from dataclasses import dataclass, field
from email import errors, message_from_bytes
from email.message import EmailMessage
from typing import cast

from unabridged.files.content import Content, decode, listing
from unabridged.files.html import read_html
from unabridged_model.errors import InputError
from unabridged_model.text.charsets import labelled_encoding

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_NEXT_IN_MAILBOX = re.compile(rb"(?<=\n)(?=From \S+ [^\n]*\d{4}\s*\n[\w-]+:)")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_DAMAGE = (
    errors.CloseBoundaryNotFoundDefect,
    errors.InvalidBase64CharactersDefect,
    errors.InvalidBase64LengthDefect,
    errors.InvalidBase64PaddingDefect,
)


def read_mail(data: bytes, encoding: str | None) -> Content:
    if data.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")) or b"\0" in data[:2]:
        data, encoding = decode(data, None).text.encode(), "utf-8"  # saved again by an editor
    mail, data = _Mail(encoding), data.lstrip()
    messages = _NEXT_IN_MAILBOX.split(data) if data.startswith(b"From ") else [data]
    texts = [mail.message(message_from_bytes(m, policy=email.policy.default)) for m in messages]
    if mail.attachments:
        mail.warnings.append(f"Attachments were not read: {listing(mail.attachments)}.")
    return Content("\n\n".join(texts), "email", warnings=list(dict.fromkeys(mail.warnings)))


@dataclass
class _Mail:
    encoding: str | None  # declared from outside; it wins over each part's own
    attachments: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def message(self, message: EmailMessage) -> str:
        raw = {name.title(): value for name, value in reversed(list(message.raw_items()))}
        headers = "".join(
            f"{name}: {self._header(raw[name])}\n" for name in _HEADERS if name in raw
        )
        return f"{headers}\n{self._body(message)}"

    def _header(self, raw: str) -> str:
        """As free text. The parser for addresses drops, or chokes on, what mail programs write."""
        content = decode(raw.encode("utf-8", "surrogateescape"), self.encoding)
        self.warnings += content.warnings
        return str(email.policy.default.header_fetch_parse("Subject", content.text))

    def _body(self, part: EmailMessage) -> str:
        kind = part.get_content_type()
        if kind in _ENCRYPTED:
            if part.get_param("smime-type") == "signed-data":
                raise InputError("The e-mail is wrapped in an S/MIME signature. Save it as text.")
            raise InputError("The e-mail is encrypted. Save a decrypted copy.")
        if kind.endswith("-signature"):
            return ""
        if part.is_attachment():
            self.attachments.append(part.get_filename() or kind)
            return ""
        text = self._parts(part) if part.is_multipart() else self._leaf(part)
        if any(isinstance(defect, _DAMAGE) for defect in part.defects):
            self.warnings.append("The e-mail is damaged or cut short, so text may be missing.")
        return text

    def _parts(self, parent: EmailMessage) -> str:
        parts = cast("list[EmailMessage]", parent.get_payload())
        if parent.get_content_maintype() == "message":
            return "\n\n".join(map(self.message, parts))
        texts = [text for text in map(self._body, parts) if text.strip()]
        if parent.get_content_subtype() == "alternative" and texts:
            # The first is the plainest, unless it only says to look at the HTML.
            longest = max(texts, key=len)
            return texts[0] if len(texts[0]) > len(longest) / 2 else longest
        return "\n\n".join(texts)

    def _leaf(self, part: EmailMessage) -> str:
        kind = part.get_content_type()
        # A multipart that could not be split is one piece, and is read as it stands.
        if kind not in ("text/plain", "text/html") and not kind.startswith("multipart/"):
            self.attachments.append(part.get_filename() or kind)
            return ""
        data = cast("bytes", part.get_payload(decode=True))
        encoding = self.encoding
        with contextlib.suppress(InputError):  # such as "unknown-8bit"
            encoding = encoding or labelled_encoding(part.get_content_charset(""))
        content = read_html(data, encoding) if kind == "text/html" else decode(data, encoding)
        self.warnings += content.warnings
        if content.text.lstrip().startswith("-----BEGIN PGP MESSAGE-----"):
            raise InputError("The e-mail is encrypted. Save a decrypted copy.")
        return content.text
