"""The text that a browser would show of a page, running no scripts and fetching nothing."""

import contextlib
import html
import re
from dataclasses import replace

from selectolax.lexbor import LexborHTMLParser

from unabridged.files.caveats import notice
from unabridged.files.content import Content, decode
from unabridged.files.html.images import Linked, image_caveats
from unabridged.files.html.styles import StyleSheets
from unabridged.files.html.walk import text_of
from unabridged.files.typography import resolve, struck_caveats
from unabridged_client.errors import InputError
from unabridged_client.text.charsets import labelled_encoding

_XHTML = re.compile(r"<\?xml\s|www\.w3\.org/1999/xhtml|DTD XHTML")
_SELF_CLOSED = re.compile(r"""<(?!br\b)([A-Za-z][\w:-]*+)((?:[^<>"'/]|"[^"<]*"|'[^'<]*')*+)/>""")
# In HTML too, or one of these would swallow the rest of the page.
_RAW_TEXT = ("script", "style", "title", "textarea", "iframe", "noscript", "template", "select")
_CDATA = re.compile(r"<!\[CDATA\[((?:(?!<!\[CDATA\[).)*?)]]>", re.DOTALL)
_COUNTERS = notice("The page numbers its parts with CSS counters. Those numbers were not read.")
_DECLARATION = re.compile(
    rb"""<(?:meta\s[^>]{0,200}?charset|\?xml\s[^>]{0,200}?encoding)\s*=\s*["']?([\w.:-]+)""",
    re.IGNORECASE,
)


def read_html(
    data: bytes, encoding: str | None, style_sheet: str = "", linked: Linked | None = None
) -> Content:
    source = decode(data, encoding or _declared_encoding(data))
    page = LexborHTMLParser(_as_html(source.text))
    sheets = StyleSheets(page, style_sheet)
    text = text_of(page.root, sheets) if page.root else ""
    caveats = [*source.caveats, *struck_caveats(text), *[_COUNTERS] * sheets.has_counters]
    caveats += image_caveats(page.css("img"), linked)
    return replace(source, text=resolve(text), format="html", caveats=caveats)


def _as_html(source: str) -> str:
    """HTML takes XHTML's <script/> for a start tag, and its CDATA for a comment."""
    is_xhtml = bool(_XHTML.search(source, 0, 4096))

    def closed(tag: re.Match[str]) -> str:
        is_wanted = is_xhtml or tag[1].lower() in _RAW_TEXT
        return f"<{tag[1]}{tag[2]}></{tag[1]}>" if is_wanted else tag[0]

    if is_xhtml:
        source = _CDATA.sub(lambda data: html.escape(data[1], quote=False), source)
    return _SELF_CLOSED.sub(closed, source)


def _declared_encoding(data: bytes) -> str | None:
    if declaration := _DECLARATION.search(data, 0, 8192):
        with contextlib.suppress(InputError):  # browsers pass over a label that they do not know
            encoding = labelled_encoding(declaration[1].decode())
            # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
            return None if (encoding or "").startswith(("utf-16", "utf-32")) else encoding
    return None
