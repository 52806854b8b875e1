"""Which encoding a text is in: by its mark, by its label, or by its look."""

import codecs
import re
from typing import NamedTuple

import webencodings

from unabridged_model.errors import InputError

SAMPLE = 64 * 1024  # bytes, from the first that is not ASCII

CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")  # not layout, DOS's end mark or Escape
BINARY = (
    "The file is binary, not text. Text, Markdown, PDF, DOCX, HTML and e-mail can be read, plain "
    "or gzipped."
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
    *("cp1252", "gb18030", "big5hkscs", "cp932", "cp949", "euc_jis_2004"),
    *("cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8-r"),
)
_UNSPACED = ("gb18030", "cp950", "cp932", "cp949", "euc_jis_2004", "cp874")

# Legacy bytes spell one UTF-8 character by chance, but not eight in a row.
_EIGHT_WIDE = re.compile(rb"(?:[\x00-\x7f]*+[\xc2-\xf4][\x80-\xbf]{1,3}+){8}(?=[^\x80-\xbf])")
_WIDE_WORDS = re.compile(rb"[\x21-\x7e]{0,12}(?:[\x80-\xff][\x21-\x7e]{0,12})+")
_WIDE_RUN = re.compile(rb"[\x80-\xff]{3}")
_LONE_PAIR = re.compile(
    rb"(?<![A-Za-z])[\xc0-\xff]{2}(?![A-Za-z])"
)  # perhaps one Chinese character
_FEW = 16  # bytes beyond ASCII; a detector needs more to judge by
_WESTERN = frozenset("€…‘’“”•–—™œ\xa0£§©«®°±·»½".encode("cp1252")) | frozenset(range(0xC0, 0x100))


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


def guess_encoding(rest: bytes, *, is_complete: bool) -> Guess | None:
    """The encoding of the text from its first byte that is not ASCII; None if more is needed."""
    sample = rest[:SAMPLE]
    if (start := _EIGHT_WIDE.match(sample)) and "\ufffd" not in start[0].decode(errors="replace"):
        return Guess("utf-8")
    if not is_complete and len(sample) < SAMPLE:
        return None
    if len(CONTROLS.findall(sample.decode("latin-1"))) > 1 + len(sample) / 50:
        raise InputError(BINARY)
    is_whole = len(sample) < SAMPLE
    num_wide = sum(char > "\x7f" for char in sample.decode(errors="ignore"))
    lenient = codecs.utf_8_decode(sample, "replace", is_whole)[0]
    num_bad = lenient.count("\ufffd") - sample.count("\ufffd".encode())
    if num_wide >= 2 * num_bad:
        return Guess("utf-8")
    wide = [byte for byte in sample if byte > 0x7F]
    if len(wide) < _FEW and _WESTERN.issuperset(wide) and not _WIDE_RUN.search(sample):
        return Guess("cp1252", is_doubtful=bool(_LONE_PAIR.search(sample)))
    return Guess(_legacy_encoding(sample), is_doubtful=len(wide) < _FEW)


def _legacy_encoding(sample: bytes) -> str:
    import chardet  # takes a while to load, and most text never needs it

    def best(data: bytes) -> str:
        found = chardet.detect(data, include_encodings=_GUESSES, compat_names=False)["encoding"]
        name = codecs.lookup(found or "cp1252").name
        return "cp950" if name == "big5hkscs" else name  # Big5 as Windows saves it

    # Much English drowns a little Chinese, so the words in question are judged alone first.
    words = b" ".join(_WIDE_WORDS.findall(sample))
    if _WIDE_RUN.search(words):
        found = best(words)
        if found in _UNSPACED or len(words) < len(sample) / 2:
            return found
    found = best(sample)
    # Accents that come one at a time are no evidence of another alphabet.
    is_latin = found in ("cp1250", "cp1254")
    return found if is_latin or found in _UNSPACED or _WIDE_RUN.search(words) else "cp1252"
