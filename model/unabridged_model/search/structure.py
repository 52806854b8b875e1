"""All that is told from a text's layout. It is made once for a document, and kept for questions."""

from dataclasses import dataclass, field

from unabridged_model.search.cells import CellIndex
from unabridged_model.text.outline import Outline


@dataclass(frozen=True)
class Structure:
    outline: Outline = field(default_factory=Outline)
    cells: CellIndex = field(default_factory=CellIndex)

    @classmethod
    def of(cls, text: str) -> "Structure":
        return cls(Outline.of(text), CellIndex(text))

    @property
    def size(self) -> int:
        """In entries of about 150 bytes."""
        return 1 + self.outline.size + 3 * len(self.cells.rows)
