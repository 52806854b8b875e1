"""Whether a picture holds text, told from its pixels at a hundredth of the cost of OCR."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Size = tuple[float, float]  # as it is shown, in points

PAGE_SIZED = 40 * 72**2  # square points; such a picture may be a scanned page, and gets OCR

_MIN_SIZE = 30, 7  # points; anything smaller is an icon or a line
_MAX_LOGO = 220, 110  # points
_MAX_LINE = 26  # points; a picture that is no taller, and long, is a line of text
# The least letters that count as text, by `_count_letters`, which finds two in three.
_IN_PRINT, _IN_PHOTO, _IN_UNKNOWN, _IN_LOGO = 4, 9, 12, 15
# In pixels, and in shades out of 255.
_STRIP = 160
_LINE_HEIGHTS = range(4, 60)
_EDGE, _FLAT = 48, 16


def is_icon(size: Size) -> bool:
    return size[0] < _MIN_SIZE[0] or size[1] < _MIN_SIZE[1]


def may_be_logo(size: Size) -> bool:
    width, height = size
    is_line = height <= _MAX_LINE and width > 4 * height
    return width <= _MAX_LOGO[0] and height <= _MAX_LOGO[1] and not is_line


def has_text(grey: "NDArray[np.int16]", size: Size | None) -> bool:
    """More of it than a logo has, if it may be one. It may lie on its side."""
    least = _IN_LOGO if size else _IN_UNKNOWN
    if size and not may_be_logo(size):
        is_plain = (abs(grey - grey[:1, :1]) < _FLAT).sum() > grey.size / 2
        least = _IN_PRINT if is_plain else _IN_PHOTO
    for _ in range(3):  # large or blurred print is sharp at a half or a quarter of its size
        if _count_letters(grey) >= least or _count_letters(grey.T) >= 2 * least:
            return True
        grey = (grey[:-1:2, :-1:2] + grey[1::2, :-1:2] + grey[:-1:2, 1::2] + grey[1::2, 1::2]) // 4
    return False


def _count_letters(grey: "NDArray[np.int16]") -> float:
    """Roughly. Print is bands of sharp edges on a flat ground, with clear rows between them."""
    import numpy as np

    change = abs(grey[:, 2:] - grey[:, :-2])
    is_edge = change > _EDGE
    starts = is_edge[:, 1:] & ~is_edge[:, :-1]
    count = 0.0
    for left in range(0, starts.shape[1], _STRIP):
        strip = slice(left, left + _STRIP)
        edges = starts[:, strip].sum(1)
        least = edges.min(initial=_STRIP)  # a table's borders cross every row
        is_busy = edges >= least + 6
        bounds = np.flatnonzero(np.diff(is_busy, prepend=False, append=False))
        for top, bottom in bounds.reshape(-1, 2):
            if bottom - top not in _LINE_HEIGHTS:
                continue
            band = edges[top:bottom]
            is_flat = (change[top:bottom, strip] < _FLAT).mean() > 0.3
            is_varied = (starts[top + 1, strip] != starts[bottom - 2, strip]).any()  # unlike bars
            is_clear = all(
                rows.min(initial=0 if len(rows) < reach else _STRIP) <= least + band.mean() / 8
                for reach in [(bottom - top) // 2 + 1]
                for rows in (edges[max(top - reach, 0) : top], edges[bottom : bottom + reach])
            )
            if is_flat and is_varied and is_clear and band.max() >= 10:
                count += band.mean() / 2.5
    return count
