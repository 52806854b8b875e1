"""The pictures inside a document. Scanned pages are read, and others with text are warned of."""

import contextlib
import importlib.util
import io

from unabridged.files import lettering, ocr
from unabridged.files.budget import Budget
from unabridged.files.caveats import Caveat, unread
from unabridged.files.lettering import Size
from unabridged.files.pictures import FORMATS, on_paper, read_picture
from unabridged_client.errors import InputError

_MAX_SIDE = 1400  # pixels
_MIN_UNKNOWN = 4000  # bytes, of a picture that cannot be looked into and may be no logo


class EmbeddedPictures:
    """Keeps count for its caveats."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._num_read = 0
        self._skipped: set[int] = set()  # hashes of those that seem to hold text
        self._causes: list[str] = []
        self._gaps: list[str] = []  # in those that were read

    def beside_text(self, data: bytes, size: Size | None) -> str:
        """What is read of a picture in a document that has text of its own."""
        if hash(data) in self._skipped or not holds_text(data, size):
            return ""
        if size and size[0] * size[1] > lettering.PAGE_SIZED:
            return self.read(data)
        self._skipped.add(hash(data))
        return ""

    def read(self, data: bytes) -> str:
        try:
            content = read_picture(data, self._budget)
        except InputError as error:
            self._causes.append(str(error) if ocr.is_installed() else ocr.MISSING)
            return ""
        self._num_read += 1
        self._gaps += [each.text for each in content.caveats if each.kind == "unread"]
        return "\n" + content.text.replace("\f", "")

    @property
    def caveats(self) -> list[Caveat]:
        causes = " ".join(dict.fromkeys(self._causes))
        failed = unread(f"Some page-sized pictures ({len(self._causes)}) were not read. {causes}")
        read = ocr.caveat(f"page-sized pictures ({self._num_read})")
        gaps = [unread(f"In a page-sized picture: {gap}") for gap in dict.fromkeys(self._gaps)]
        skipped = skipped_pictures(len(self._skipped))
        return [read] * bool(self._num_read) + [failed] * bool(causes) + gaps + skipped


def skipped_pictures(count: int) -> list[Caveat]:
    return [unread(f"Pictures that seem to hold text were not read ({count:,}).")] * bool(count)


def holds_text(data: bytes, size: Size | None) -> bool:
    """Of a drawing such as EMF or SVG, and without Pillow, only its size can tell."""
    if size and lettering.is_icon(size):
        return False
    if importlib.util.find_spec("PIL"):
        import numpy as np
        from PIL import Image

        with (
            contextlib.suppress(OSError, ValueError, Image.DecompressionBombError),
            Image.open(io.BytesIO(data), formats=FORMATS) as file,
        ):
            file.thumbnail((_MAX_SIDE, _MAX_SIDE))
            return lettering.has_text(np.asarray(on_paper(file).convert("L"), np.int16), size)
    return not lettering.may_be_logo(size) if size else len(data) > _MIN_UNKNOWN
