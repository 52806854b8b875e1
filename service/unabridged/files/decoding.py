"""A text file's bytes to text as they arrive. How they are cut into chunks makes no difference."""

import codecs
import re
from dataclasses import dataclass, replace

from unabridged.files.caveats import Caveat, unread
from unabridged_client.errors import InputError
from unabridged_client.text.charsets import BINARY, CONTROLS, LEAD, guess_encoding, marked_encoding

_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_MAX_NOISE = 0.05  # the share of characters that may be undecodable, or controls


@dataclass(frozen=True)
class Decoding:
    """How far a text has been decoded. A plain value, so that another process can go on."""

    encoding: str | None = None  # None while nothing was declared and all has been ASCII
    lead: str = ""  # the end of that ASCII
    is_doubtful: bool = False
    is_verbatim: bool = False  # a string, not a file: U+FEFF and controls are characters of it
    shift: int = 0  # the state of a codec that has one, such as ISO-2022-JP
    num_bytes: int = 0
    num_chars: int = 0
    num_bad: int = 0  # stretches of bytes that became U+FFFD
    num_controls: int = 0

    def advance(self, rest: bytes, *, is_complete: bool) -> tuple["Decoding", str]:
        """Decode what can be of the bytes from `num_bytes` on. Offer the others again later."""
        state, prefix = self, ""
        if not self.num_bytes and not self.is_verbatim:
            if len(rest) < 4 and not is_complete:
                return self, ""
            marked, size = marked_encoding(rest)
            # A mark wins over a label, and the label "UTF-16" leaves the byte order open.
            is_open = size or self.encoding in (None, "utf-16-le")
            encoding = marked if marked and is_open else self.encoding
            state, rest = replace(self, encoding=encoding, num_bytes=size), rest[size:]
        if not state.encoding:
            first = _NOT_ASCII.search(rest)
            end = first.start() if first else len(rest)
            state, prefix = state._decode("ascii", rest[:end], is_complete=False)
            lead = (state.lead + prefix)[-LEAD:]
            state, rest = replace(state, lead=lead), rest[end:]
            if rest and (guess := guess_encoding(lead.encode(), rest, is_complete=is_complete)):
                state = replace(state, encoding=guess.encoding, is_doubtful=guess.is_doubtful)
        if not state.encoding:
            return state, prefix
        state, text = state._decode(state.encoding, rest, is_complete=is_complete)
        return state, prefix + text

    def check(self) -> None:
        """Refuse a finished text that is mostly noise."""
        allowed = 1 + self.num_chars * _MAX_NOISE
        if self.num_controls > allowed and not self.is_verbatim:
            raise InputError(BINARY)
        if self.num_bad > allowed:
            raise InputError(
                f"The file is not {self._name} text: {self.num_bad:,} of its {self.num_chars:,} "
                "characters cannot be decoded. Declare the right charset, or save it as UTF-8."
            )

    @property
    def caveats(self) -> list[Caveat]:
        lost = (
            f"Bytes that are not valid {self._name} were read as U+FFFD: {self.num_bad:,} in all."
        )
        doubt = (
            f"The text was read as {self._name}, on little evidence. If wrong, declare its charset."
        )
        return [unread(doubt)] * self.is_doubtful + [unread(lost)] * bool(self.num_bad)

    @property
    def _name(self) -> str:
        return (self.encoding or "ascii").upper()

    def _decode(self, encoding: str, data: bytes, *, is_complete: bool) -> tuple["Decoding", str]:
        def run(errors: str) -> tuple[str, bytes, int]:
            decoder = codecs.getincrementaldecoder(encoding)(errors)
            if self.shift:
                decoder.setstate((b"", self.shift))
            return decoder.decode(data, is_complete), *decoder.getstate()

        text, cut, shift = run("replace")
        num_bad = len(text) - len(run("ignore")[0]) if "\ufffd" in text else 0
        state = replace(
            self,
            shift=shift,
            num_bytes=self.num_bytes + len(data) - len(cut),
            num_chars=self.num_chars + len(text),
            num_bad=self.num_bad + num_bad,
            num_controls=self.num_controls + CONTROLS.subn("", text)[1],
        )
        return state, text


UNDECLARED = Decoding()
VERBATIM = Decoding("utf-8", is_verbatim=True)
