"""The windows that a decoder has in view at once, which it judges as one."""

from dataclasses import dataclass, replace

import numpy as np

from unabridged_model.text.tokens import Mark
from unabridged_model.text.windows import Window


@dataclass(frozen=True)
class Stretch:
    start: Mark  # where `text` starts
    text: str
    first: int  # the code point of its first token
    num_tokens: int = 0
    num_windows: int = 0

    @classmethod
    def at(cls, window: Window) -> "Stretch":
        return cls(window.start, "", int(window.offsets[0, 0]))

    def through(self, window: Window) -> "Stretch":
        return replace(
            self,
            text=window.appended_to(self.text, self.start.char),
            num_tokens=self.num_tokens + window.num_new,
            num_windows=self.num_windows + 1,
        )

    def as_window(self, last: Window) -> Window:
        """It has the text, the extent and the weight of them all, but not their tokens."""
        offsets = np.array([[self.first, self.first], last.offsets[-1]])
        return replace(
            last, start=self.start, text=self.text, offsets=offsets, num_new=self.num_tokens
        )
