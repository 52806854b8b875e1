"""Which encoding a text is in: by its mark, by its label, or by its look."""

import codecs
import re
from typing import NamedTuple

import webencodings

from unabridged_client.errors import InputError

SAMPLE = 64 * 1024  # bytes, from the first that is not ASCII
LEAD = 256  # bytes before those, which show the language

CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")  # not layout, DOS's end mark or Escape
BINARY = (
    "The file is binary, not text. Text, PDF, Office files, HTML, EPUB, e-mail and pictures can "
    "be read, plain or gzipped."
)

_MARKS = {  # UTF-32's little-endian mark starts with UTF-16's, so it comes first
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_SUPERSETS = {"gbk": "gb18030", "gb2312": "gb18030"}
_GUESSES = (
    *("utf-8", "cp1252", "gb18030", "big5hkscs", "cp932", "cp949", "euc_jis_2004"),
    *("cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8-r"),
)

# A live upload need not wait for a whole sample: legacy bytes never spell eight UTF-8 characters.
_EIGHT_WIDE = re.compile(rb"(?:[\x00-\x7f]*+[\xc2-\xf4][\x80-\xbf]{1,3}+){8}(?=[^\x80-\xbf])")


class Guess(NamedTuple):
    encoding: str
    is_doubtful: bool = False


def marked_encoding(head: bytes) -> tuple[str | None, int]:
    """The encoding that the first four bytes show, and the size of its byte order mark."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding, len(mark)
    zeros = [byte == 0 for byte in head[:4]]
    if zeros in ([False, True] * 2, [True, False] * 2):  # two Latin letters as UTF-16
        return ("utf-16-be" if zeros[0] else "utf-16-le"), 0
    return None, 0


def labelled_encoding(label: str) -> str | None:
    """The codec that a browser would use for a label. None for ASCII, which rules out nothing."""
    if label.strip().lower() in ("", "ascii", "us-ascii"):
        return None
    known = webencodings.lookup(label)
    if not known:  # Python's own names: cp932, latin-1, utf_8
        try:
            name = codecs.lookup(label).name
        except (LookupError, ValueError):
            name = ""
        if re.fullmatch(r"cp\d+|utf-(16|32)-[lb]e", name):
            return name
        known = webencodings.lookup(name.removesuffix("-sig").replace("euc_", "euc-"))
    if not known or known.name in ("replacement", "x-user-defined"):
        raise InputError(f"The charset {label[:40]!r} is not known. Leave it out, or use UTF-8.")
    return _SUPERSETS.get(known.name) or str(known.codec_info.name)


def guess_encoding(before: bytes, rest: bytes, *, is_complete: bool) -> Guess | None:
    """The encoding of a text that is ASCII until `rest`; None if more of it is needed."""
    sample = rest[:SAMPLE]
    if (start := _EIGHT_WIDE.match(sample)) and "\ufffd" not in start[0].decode(errors="replace"):
        return Guess("utf-8")
    if not is_complete and len(sample) < SAMPLE:
        return None
    if len(CONTROLS.findall(sample.decode("latin-1"))) > 1 + len(sample) / 50:
        raise InputError(BINARY)
    import chardet  # takes a while to load, and most text never needs it

    found = chardet.detect(
        before[-LEAD:] + sample,
        include_encodings=_GUESSES,
        compat_names=False,
        prefer_superset=False,
    )
    encoding = found["encoding"] or "cp1252"
    return Guess(encoding, encoding != "cp1252" and found["confidence"] < chardet.MINIMUM_THRESHOLD)
