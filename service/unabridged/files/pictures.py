"""Picture files, which are read by OCR."""

import io
from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING

from unabridged.files import ocr
from unabridged.files.budget import Budget, Fields, Lost
from unabridged.files.caveats import unread
from unabridged.files.content import Content, page_ranges, unread_pages
from unabridged.files.layout.lines import page_text, with_tables
from unabridged.files.layout.order import arrange
from unabridged.files.layout.words import WRAP
from unabridged_client.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "WEBP", "BMP")  # for others, Pillow may run a program


def read_picture(data: bytes, budget: Budget) -> Content:
    """A TIFF may have many pages."""
    if not ocr.is_installed():
        raise InputError(f"The file is a picture, and pictures need OCR. {ocr.MISSING}")
    from PIL import Image, UnidentifiedImageError

    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as file:
            count = getattr(file, "n_frames", 1) if file.format == "TIFF" else 1
            pages = list(budget.pages(data, count, partial(_read_page, file)))
    except (OSError, Image.DecompressionBombError) as error:
        cause = "" if isinstance(error, UnidentifiedImageError) else f" ({error})"
        raise InputError(f"The picture is damaged or too large{cause}.") from None

    texts, unclear = [""] * count, []
    faulty: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for number, page in enumerate(pages, 1):
        if isinstance(page, Lost):
            faulty[page.value].append(number)
        elif "fault" in page:
            faulty[page["fault"], page["obstacle"]].append(number)
        else:
            texts[number - 1] = page["text"]
            unclear += [number] * (page["is_unclear"] or not page["text"])
    if not any(texts):
        causes = [f"The picture is {fault}. {obstacle}".strip() for fault, obstacle in faulty]
        raise InputError(" ".join(causes) or "No text was found in the picture.")
    scanned = [number for number, text in enumerate(texts, 1) if text]
    caveats = [ocr.caveat(page_ranges(scanned)), *unread_pages(faulty, count)]
    if unclear:
        caveats.append(
            unread(f"OCR found no text, or only unclear text, in parts of {page_ranges(unclear)}.")
        )
    text = "".join((text or "\n") + "\f" for text in texts)
    text = text.removeprefix("\n") if texts[0] else text  # before a table
    return Content(text, "image", None, count, caveats, scanned)


def _read_page(file: "Image", index: int) -> Fields:
    from PIL import Image, ImageOps

    try:
        file.seek(index)
        file.draft("RGB", (ocr.SIDE, ocr.SIDE))
        scan = ocr.recognise(on_paper(ImageOps.exif_transpose(file)))
    except (OSError, Image.DecompressionBombError) as error:
        return {"fault": f"damaged or too large ({error})", "obstacle": ""}
    except InputError as error:
        return {"fault": "more than OCR could read", "obstacle": str(error)}
    items = with_tables(arrange(scan.words, 0)[0])
    text = page_text([x if isinstance(x, str) else x.spell() for x in items]).replace(WRAP, "")
    return {"text": text, "is_unclear": scan.is_unclear}


def on_paper(image: "Image") -> "Image":
    """What is transparent in it is white."""
    from PIL import Image

    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
