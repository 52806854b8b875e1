"""What Internet mail and Outlook's files share: attachments, and the choice among bodies."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from unabridged.files.caveats import Caveat, is_whole, notice, unread
from unabridged.files.content import Content, listing
from unabridged.files.embedded import holds_text
from unabridged.files.typography import trimmed
from unabridged_client.errors import InputError

_LINK = re.compile(r"(https?|mailto|cid):\S+")
_STUB = re.compile(
    r"html|browser|(mail|e-mail) (client|program|reader)|online version", re.IGNORECASE
)
_MAX_STUB = 500  # characters
_MAX_WARNINGS = 20


@dataclass
class Attachments:
    parse: Callable[[bytes, str | None], Content]
    caveats: list[Caveat] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def read(self, name: str, data: bytes, encoding: str | None = None) -> str:
        """An attachment's text under its name. One that cannot be read is a warning."""
        name = " ".join(name.split())[:100]
        try:
            content = self.parse(data, encoding)
        except InputError as error:
            self.caveats.append(unread(f"The attachment {name} was not read. {error}"))
            return ""
        self.caveats += [
            replace(x, text=f"In the attachment {name}: {x.text}") for x in content.caveats
        ]
        return f"Attachment: {name}\n\n" + trimmed(content.text.replace("\f", "\n"))

    def all_caveats(self) -> list[Caveat]:
        caveats = list(dict.fromkeys(self.caveats))
        if more := caveats[_MAX_WARNINGS:]:
            kind = notice if is_whole(more) else unread
            rest = kind(f"There are {len(more):,} more warnings about this mail.")
            caveats[_MAX_WARNINGS:] = [rest]
        skipped = unread(f"Attachments were not read: {listing(self.skipped)}.")
        return caveats + [skipped] * bool(self.skipped)


def is_logo(data: bytes) -> bool:
    """Whether a part that the body shows is a picture with too little text to be worth OCR."""
    return data.startswith((b"\x89PNG", b"\xff\xd8\xff", b"GIF8")) and not holds_text(data, None)


def choose_body(versions: list[str]) -> str:
    """Mail programs show the last, richest version. A plainer one that says more is kept too."""
    *others, shown = [text for text in versions if text.strip()] or [""]
    known = set(_words(shown))
    for text in others:
        words = _words(text)
        is_stub = len(" ".join(words)) < _MAX_STUB and _STUB.search(_LINK.sub("", text))
        new = [word for word in words if word not in known]
        if len(new) > max(len(words) / 2, 2) and (not is_stub or any(map(str.isdecimal, new))):
            shown = f"{shown}\n\n{text}"
    return shown


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", _LINK.sub("", text).lower())
