"""What kind of file some bytes begin. Once given, the answer holds whatever bytes follow.

The one exception is a PDF with junk before it: text is read as it arrives, so it cannot wait to see
whether a PDF starts within its first `PDF_REACH` bytes.
"""

import re
from typing import Literal

from unabridged.files.tables.delimited import is_csv
from unabridged_client.errors import InputError
from unabridged_client.text.charsets import marked_encoding

OfficeFormat = Literal["rtf", "odt", "ods", "odp", "doc", "ppt", "pptx", "xls", "xlsx"]
# What is inside "zip" and "ole" is known only once all of the file has arrived.
Format = Literal[
    "text",
    "csv",
    "pdf",
    "docx",
    "html",
    "epub",
    "email",
    "msg",
    "image",
    "gzip",
    "zip",
    "ole",
    OfficeFormat,
]

HEAD = 64 * 1024  # bytes; no verdict waits for more
PDF_REACH = 1024 + 64  # bytes: the junk that PDF viewers allow, and the header

_MARKUP_HEAD = 4096  # characters
_MAX_HEADER_LINE = 4096  # e-mail allows 998, and some programs write more

_SIGNATURES: dict[bytes, Format] = {
    b"PK\x03\x04": "zip",
    b"\xd0\xcf\x11\xe0": "ole",
    b"\x1f\x8b": "gzip",
    b"{\\rtf": "rtf",
    **dict.fromkeys(
        [b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*"], "image"
    ),
}
_PICTURES = re.compile(rb"RIFF....WEBP|BM....\0\0\0\0", re.DOTALL)
_ARCHIVE = "compressed in a way that is not read here. Unpack it first"
_REFUSED = {
    b"\xfd7zXZ": _ARCHIVE,
    b"\x28\xb5\x2f\xfd": _ARCHIVE,
    b"7z\xbc\xaf": _ARCHIVE,
    b"Rar!\x1a": _ARCHIVE,
    b"BZh91AY": _ARCHIVE,
    b"%!PS": "PostScript. Convert it to PDF",
}

_PDF = "%PDF-"
_LATE_PDF = re.compile(rb"%PDF-\d\.\d\s*?[\r\n]\s*+(%[^\r\n]*+\s++)*+\d+ \d+ obj")
_APPLE_LENGTH = re.compile(r"\d{1,10} *(\r?\n|\r?\Z)")  # the first line of an .emlx file
_PAGE = re.compile(r"<(!doctype\s+html|html|head|body)[\s>]", re.IGNORECASE)
_FRAGMENT = re.compile(
    r"(<!--.*?-->\s*)?<"
    r"(article|b|div|h[1-6]|link|main|meta|ol|p|script|section|span|style|table|title|ul)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_MARKDOWN = re.compile(r"^(#{1,6} |```)|\]\(", re.MULTILINE)
_SCRIPT = re.compile(r"^\s*<script[\s>].*?(</script>|\Z)", re.IGNORECASE | re.DOTALL | re.MULTILINE)
_BARE_PARAGRAPH = re.compile(r"\n[ \t\r]*\n[^<\s]")
_HEADER = re.compile(r"[A-Za-z][\w-]{0,75}(?=:)", re.ASCII)
_CUT_HEADER = re.compile(r"[\w-]{0,76}", re.ASCII)
# A typed memo has From, To and Subject too. Only programs write these.
_MAIL_HEADERS = {
    "mime-version",
    "message-id",
    "received",
    "return-path",
    "content-type",
    "content-transfer-encoding",
}


def sniff(head: bytes, *, is_complete: bool) -> Format | None:
    """The format of the file that starts so, or None if that depends on bytes still to come."""
    is_all = is_complete or len(head) >= HEAD
    head = head[:HEAD]
    is_cut = any(_is_cut(head, signature) for signature in (*_SIGNATURES, *_REFUSED))
    if not is_all and (is_cut or len(head) < (12 if head.startswith((b"RIFF", b"BM")) else 4)):
        return None
    if _PICTURES.match(head):
        return "image"
    for signature, format in _SIGNATURES.items():
        if head.startswith(signature):
            return format
    for signature, kind in _REFUSED.items():
        if head.startswith(signature):
            raise InputError(f"The file is {kind}.")

    encoding, mark = marked_encoding(head)
    text = head[mark:].decode(encoding or "latin-1", "ignore")
    start = text.lstrip(" \t\r\n")
    if start.startswith(_PDF):
        return "pdf"
    if _PDF.startswith(start):
        return "text" if is_all else None
    if start.startswith("<"):
        if not is_all and len(start) < _MARKUP_HEAD:
            return None
        return "pdf" if _LATE_PDF.search(head, 0, _MARKUP_HEAD) else _markup(start[:_MARKUP_HEAD])
    length = _APPLE_LENGTH.match(start)
    found = _mail(start[length.end() if length else 0 :], is_all)
    if found != "text":
        return found
    if has_late_pdf(head):
        return "pdf"
    verdict = is_csv(start, is_all)
    return None if verdict is None else "csv" if verdict else "text"


def has_late_pdf(head: bytes) -> bool:
    """As when a download was saved with its HTTP headers, or after a script's warning."""
    return bool(_LATE_PDF.search(head, 0, PDF_REACH))


def _is_cut(head: bytes, signature: bytes) -> bool:
    return len(head) < len(signature) and signature.startswith(head)


def _markup(start: str) -> Format:
    """Markdown may open with tags, and quote a whole page further down."""
    shown = _SCRIPT.sub("<script>", start)
    markdown = _MARKDOWN.search(shown)
    if _PAGE.search(shown, 0, markdown.start() if markdown else len(shown)):
        return "html"
    # In doubt it is text: tags that are kept do less harm than words that are dropped.
    is_prose = markdown or _BARE_PARAGRAPH.search(shown)
    return "html" if _FRAGMENT.match(shown) and not is_prose else "text"


def _mail(text: str, is_all: bool) -> Format | None:
    names: set[str] = set()
    lines = re.split(r"\r\n?|\n", text)
    for number, line in enumerate(lines, 1):
        is_cut = number == len(lines) and not is_all
        if len(line) > _MAX_HEADER_LINE:
            break
        if header := _HEADER.match(line):
            names.add(header.group().lower())
            if names & _MAIL_HEADERS and names & {"from", "subject"}:
                return "email"
        elif is_cut and _CUT_HEADER.fullmatch(line):
            return None
        elif not line.startswith((" ", "\t") if names else "From "):  # folded, or a mailbox's
            break
        if is_cut:
            return None
    return "text"
