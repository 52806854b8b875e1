"""RTF, OpenDocument, slides, and older Word and Excel files, as anydoc finds their structure.

anydoc drops exponents, symbol fonts and hiding, so those are marked in the file before it reads
it, or, in the binary formats, laid over its paragraphs afterwards.
"""

import re
from collections.abc import Mapping, Sequence

import anydoc

from unabridged.files.archive import ENCRYPTED
from unabridged.files.budget import Budget
from unabridged.files.caveats import Caveat
from unabridged.files.content import Content
from unabridged.files.embedded import EmbeddedPictures
from unabridged.files.lettering import Size
from unabridged.files.numerals import numeral
from unabridged.files.office.overlay import Overlay
from unabridged.files.sniffing import OfficeFormat
from unabridged.files.symbols import TICKED, UNTICKED, without_private
from unabridged.files.tables.cells import Cell
from unabridged.files.tables.writing import table_text
from unabridged.files.typography import (
    APART,
    LINE_END,
    TAB,
    Look,
    fraction,
    marked,
    resolve,
    struck_caveats,
    trimmed,
)
from unabridged_client.errors import InputError

_FRACTION = re.compile(r"\\frac\{([^{}]*)}\{([^{}]*)}")
_SCRIPT = re.compile(r"([_^])\{([^{}]*)}")
_PLACEHOLDERS = ("*", "<number>")  # of a slide's number, in its notes


def read_office(
    data: bytes,
    format: OfficeFormat,
    budget: Budget,
    caveats: Sequence[Caveat] = (),
    overlay: Overlay | None = None,
    sizes: Mapping[bytes, Size | None] | None = None,
) -> Content:
    """`sizes` are those of the pictures that it shows, if they are known."""
    document, overlay = convert(data, format), overlay or Overlay()
    source, pictures = _Writer(document, overlay, format).text(), EmbeddedPictures(budget)
    images = [asset.data for asset in document.assets if asset.media_type.startswith("image/")]
    if text := spelt(source):
        shown = dict.fromkeys(images) if sizes is None else sizes
        text += "".join(pictures.beside_text(*each) for each in shown.items()).replace(
            "\n", "\n\n", 1
        )
    else:
        text = "".join(map(pictures.read, images))
    text = trimmed(text)
    caveats = [*caveats, *overlay.caveats, *struck_caveats(source), *pictures.caveats]
    return content_of(text, format, caveats)


def convert(data: bytes, format: OfficeFormat) -> anydoc.Document:
    name = format.upper()
    try:
        return anydoc.to_document(data, "xlsx" if format == "xls" else format)  # never hosted
    except anydoc.EncryptedError:
        raise InputError(ENCRYPTED) from None
    except anydoc.ResourceLimitError as error:
        raise InputError(
            f"The {name} file is over its parser's fixed limit `{error.limit}` ({error}). "
            "Split it, or save it as XLSX, DOCX or PDF."
        ) from None
    except anydoc.ConvertError as error:
        raise InputError(
            f"The {name} file is damaged, or of a version that cannot be read ({error})."
        ) from None


def spelt(source: str) -> str:
    """A marked text as a person sees it."""
    source = source.replace(TAB, "\t").replace(LINE_END, "\n")
    return trimmed(without_private(resolve(source)).replace("\f", "\n"))


def content_of(text: str, format: OfficeFormat, caveats: Sequence[Caveat]) -> Content:
    if not text:
        refusal = f"The {format.upper()} file holds no text."
        raise InputError(" ".join([refusal, *(each.text for each in caveats)]))
    return Content(text, format, caveats=list(dict.fromkeys(caveats)))


class _Writer:
    def __init__(self, document: anydoc.Document, overlay: Overlay, format: OfficeFormat) -> None:
        self._is_workbook = format in ("xls", "xlsx", "ods")
        self._document = document
        self._overlay = overlay
        self._marks: dict[str | None, str] = {}

    def text(self) -> str:
        body = self._blocks(self._document.blocks)
        notes = [
            f"{self._mark(note.id)} {self._blocks(note.blocks).lstrip()}"
            for note in self._document.notes
        ]
        return "\n\n".join(filter(None, [body, "\n".join(notes), self._overlay.unplaced()]))

    def _blocks(self, blocks: Sequence[anydoc.Block]) -> str:
        return "\n".join(filter(None, map(self._block, blocks)))

    def _block(self, block: anydoc.Block) -> str:
        if items := block.list:
            lines = []
            for number, item in enumerate(items.items, items.start):
                style = items.marker.replace("alpha", "letter")
                label = "•" if style == "bullet" else f"{numeral(number, style)}."
                text = self._blocks(item.blocks)
                lines.append(
                    f"{item.marker_label or label} {text}" if resolve(text).strip() else text
                )
            return "\n".join(lines)
        if table := block.table:
            rows = (
                [
                    Cell(self._blocks(cell.blocks), n, n + cell.col_span, cell.row_span)
                    for n, slot in enumerate(row)
                    if (cell := slot.cell)
                ]
                for row in table.grid
            )
            return table_text(rows, is_sheet=self._is_workbook)
        if block.blocks:
            return "\n".join(t for t in map(self._block, block.blocks) if t not in _PLACEHOLDERS)
        if block.kind == "math":
            return _formula(block.text or "")
        inlines = _flat(block.content or [])
        texts = self._overlay.apply([(each.kind == "text" and each.text) or "" for each in inlines])
        text = "".join(map(self._inline, inlines, texts)) or block.text or ""
        return f"\n{text}" if block.kind == "heading" else text

    def _inline(self, inline: anydoc.Inline, text: str) -> str:
        match inline.kind:
            case "line_break":
                return "\n"
            case "note_ref":
                return self._mark(inline.note_id)
            case "checkbox":
                return TICKED if inline.checked else UNTICKED
            case "math":
                return _formula(inline.text or "")
            case "image":
                return APART
        is_struck = inline.style and inline.style.strike and resolve(text) == text
        return marked(text, Look.STRUCK) if is_struck else text

    def _mark(self, id: str | None) -> str:
        return self._marks.setdefault(id, f"[{len(self._marks) + 1}]")


def _flat(inlines: Sequence[anydoc.Inline]) -> list[anydoc.Inline]:
    return [part for each in inlines for part in (_flat(each.content) if each.content else [each])]


def _formula(latex: str) -> str:
    """Fractions and exponents are spelt as elsewhere. Anything harder stays LaTeX."""
    looks = {"^": Look.RAISED, "_": Look.LOWERED}
    latex = _SCRIPT.sub(lambda script: marked(script[2], looks[script[1]]), latex)
    return APART + _FRACTION.sub(lambda parts: fraction(parts[1], parts[2]), latex) + APART
