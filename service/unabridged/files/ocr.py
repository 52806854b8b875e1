"""The words in a picture, by RapidOCR, which comes with the `ocr` extra."""

import functools
import importlib.util
import math
import os
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unabridged.files.caveats import Caveat, notice
from unabridged.files.layout.words import Word
from unabridged.files.limits import processor_time
from unabridged_client.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

SIDE = 1600  # pixels along a page's longer side

MISSING = "OCR is not installed. In a clone of Unabridged, run `pip install '.[ocr]'`."
_SURE = 0.85  # RapidOCR's score for a line
_LEGIBLE = 0.5

_has_worked = False  # in this process


@dataclass(frozen=True)
class Scan:
    words: list[Word]  # whole lines, row by row; the top of the picture is at height 0
    height: int
    is_unclear: bool


@dataclass(frozen=True)
class _Found:
    text: str
    score: float
    corners: list[complex]  # clockwise from the top left


def is_installed() -> bool:
    return importlib.util.find_spec("rapidocr") is not None


def caveat(what: str) -> Caveat:
    return notice(
        f"Text was read by OCR, which can mistake characters, exponents and strike-outs: {what}."
    )


def recognise(image: "Image") -> Scan:
    """Whichever way up it lies."""
    image = image.convert("RGB")
    found = _find(image)
    tall = sum(
        abs(f.corners[3] - f.corners[0]) > 1.5 * abs(f.corners[1] - f.corners[0]) for f in found
    )
    if tall > len(found) / 2:
        image = image.rotate(90, expand=True)
        found = _find(image)
    if found and _certainty(found) < _SURE:
        found = max(found, _find(image.rotate(180)), key=_certainty)
    is_unclear = any(each.score < _SURE and len(each.text) > 3 for each in found)
    legible = [each for each in found if each.score >= _LEGIBLE]
    return Scan(_rows(legible) if legible else [], image.height, is_unclear)


def _find(image: "Image") -> list[_Found]:
    global _has_worked
    try:
        with processor_time(None):  # loading it is no page's fault
            engine = _engine()
        result = engine(image)
    except Exception as error:  # its libraries each have their own way to run out of memory
        if _has_worked:  # so the page gets another try, in a fresh process
            raise MemoryError from error
        cause = f"{type(error).__name__}: {str(error).strip()[-100:]}"
        raise InputError(f"OCR failed ({cause}). It may need more `extraction_memory`.") from None
    _has_worked = True
    if not getattr(result, "txts", None):
        return []
    return [
        _Found(text.strip(), score, [complex(x, y) for x, y in box])
        for text, score, box in zip(result.txts, result.scores, result.boxes, strict=True)
        if text.strip()
    ]


def _certainty(found: list[_Found]) -> float:
    return statistics.fmean([each.score for each in found] or [0])


def _rows(found: list[_Found]) -> list[Word]:
    """Straightened, since a page that lay askew would mix its rows."""
    direction = sum(each.corners[1] - each.corners[0] for each in found)
    turn = direction.conjugate() / (abs(direction) or math.inf)
    size = statistics.median(abs(each.corners[3] - each.corners[0]) for each in found) * 0.8
    words = []
    for each in found:
        corners = [corner * turn for corner in each.corners]
        middle = sum(corners).imag / 4
        left, right = corners[0].real + size / 5, corners[2].real - size / 5  # boxes are padded
        words.append(Word(each.text, left, right, -middle, size))
    level = math.inf
    for word in sorted(words, key=lambda word: -word.base):
        word.base = level = level if level - word.base < size / 2 else word.base
    return sorted(words, key=lambda word: (-word.base, word.left))


@functools.cache
def _engine() -> Any:
    """Each model is named by its file in the package, so that RapidOCR never downloads one."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    import rapidocr

    onnxruntime.disable_telemetry_events()
    models = Path(rapidocr.__file__).parent / "models"
    return rapidocr.RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.use_cls": False,
            "Global.max_side_len": SIDE,
            "Det.limit_side_len": 320,
            "Rec.rec_batch_num": 1,  # a batch is padded to its longest line
            "Global.text_score": 0.0,
            "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
            "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        }
    )
