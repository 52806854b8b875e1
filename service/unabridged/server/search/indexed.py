"""What a search index holds of a document: how much, and where each passage lies."""

from dataclasses import dataclass

from unabridged.server.state.text import StoredText
from unabridged_model.text.passages import Passage


@dataclass(frozen=True)
class Indexed:
    num_passages: int = 0
    is_whole: bool = False


@dataclass(frozen=True)
class Extent:
    """A passage without its text. The bytes include the white space that leads it."""

    start: int
    end: int
    page: int
    lead_byte: int
    end_byte: int

    @classmethod
    def of(cls, passage: Passage) -> "Extent":
        size = len((passage.lead + passage.text).encode())
        return cls(
            passage.start, passage.end, passage.page, passage.end_byte - size, passage.end_byte
        )

    def passage(self, stored: StoredText) -> Passage:
        both = stored.read(self.lead_byte, self.end_byte).decode(errors="replace")
        lead, text = both[: self.start - self.end], both[self.start - self.end :]
        return Passage(self.start, self.end, self.page, text, lead, self.end_byte)


@dataclass(frozen=True)
class Match:
    document: str
    extent: Extent
    score: float
