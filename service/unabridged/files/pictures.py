"""Picture files, and the pictures inside other files that may be scanned pages."""

import io

from unabridged.files import ocr
from unabridged.files.caveats import Caveat, unread
from unabridged.files.content import Content, page_ranges
from unabridged.files.layout.order import arrange
from unabridged.files.limits import Budget
from unabridged_client.errors import InputError

_FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "WEBP", "BMP")  # for others, Pillow may run a program


def read_picture(data: bytes, budget: Budget) -> Content:
    """A TIFF may have many pages."""
    if not ocr.is_installed():
        raise InputError(f"The file is a picture, and pictures need OCR. {ocr.obstacle(budget)}")
    from PIL import Image, ImageOps, UnidentifiedImageError

    texts, skipped, unclear, obstacle = [], [], [], ""
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as file:
            for index in range(getattr(file, "n_frames", 1) if file.format == "TIFF" else 1):
                texts.append("")
                if obstacle := ocr.obstacle(budget):
                    skipped.append(index + 1)
                    continue
                file.seek(index)
                file.draft("RGB", (ocr.SIDE, ocr.SIDE))
                image = ImageOps.exif_transpose(file).convert("RGBA")
                paper = Image.new("RGBA", image.size, "white")
                scan = ocr.recognise(Image.alpha_composite(paper, image))
                texts[-1] = "\n".join(row.spell() for row in arrange(scan.words, 0)[0])
                unclear += [index + 1] * (scan.is_unclear or not texts[-1])
    except (OSError, Image.DecompressionBombError) as error:
        cause = "" if isinstance(error, UnidentifiedImageError) else f" ({error})"
        raise InputError(f"The picture is damaged or too large{cause}.") from None
    if not any(texts):
        raise InputError(f"No text was found in the picture. {obstacle}".strip())
    scanned = [number for number, text in enumerate(texts, 1) if text]
    caveats = [ocr.caveat(page_ranges(scanned))]
    if unclear:
        caveats.append(
            unread(f"OCR found no text, or only unclear text, in parts of {page_ranges(unclear)}.")
        )
    if skipped:
        caveats.append(unread(f"Some pages were not read: {page_ranges(skipped)}. {obstacle}"))
    return Content(
        "".join(f"{text}\n\f" for text in texts), "image", None, len(texts), caveats, scanned
    )


class EmbeddedPictures:
    """Reads a document's large pictures, and keeps count for its caveats."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._num_read = 0
        self._causes: list[str] = []

    def read(self, data: bytes) -> str:
        try:
            text = read_picture(data, self._budget).text
        except InputError as error:
            self._causes.append(ocr.obstacle(self._budget) or str(error))
            return ""
        self._num_read += 1
        return "\n" + text.replace("\f", "")

    @property
    def caveats(self) -> list[Caveat]:
        causes = " ".join(dict.fromkeys(self._causes))
        skipped = unread(f"Some page-sized pictures ({len(self._causes)}) were not read. {causes}")
        read = ocr.caveat(f"page-sized pictures ({self._num_read})")
        return [read] * bool(self._num_read) + [skipped] * bool(causes)
