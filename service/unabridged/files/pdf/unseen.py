"""Text that a person does not see: the page looks the same without it."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from unabridged.files.layout.words import Box
from unabridged.files.pdf.boxes import area, around, hides, shared
from unabridged.files.pdf.characters import Characters
from unabridged.files.pdf.scene import Scene, Shape
from unabridged.files.pdf.suspects import Suspects

if TYPE_CHECKING:
    from unabridged.files.pdf.views import View

_MAX_ROUNDS = 4  # of texts that lie over one another
_MIN_SCAN = 0.5  # of the page, in pictures
_MAX_PATCH = 0.1  # of the page; a larger picture is a part of the scan


@dataclass
class Unseen:
    indexes: list[int] = field(default_factory=list)  # of the characters to leave out
    is_blacked_out: bool = False
    layer: list[Box] = field(default_factory=list)  # unseen text that says what a picture shows


def find_unseen(scene: Scene, characters: Characters, annotations: Sequence[Box]) -> Unseen:
    suspects = Suspects(scene, annotations)
    if not (suspects.unpainted or suspects.doubtful):
        return Unseen()
    return _Search(scene, characters, suspects).unseen()


class _Search:
    def __init__(self, scene: Scene, characters: Characters, suspects: Suspects) -> None:
        self._scene = scene
        self._characters = characters
        self._suspects = suspects
        self._chars: defaultdict[int | None, list[int]] = defaultdict(list)  # by text object
        for index, owner in characters.owners():
            self._chars[owner].append(index)
        texts = (self._boxed(text) for text in suspects.texts if text.handle in self._chars)
        self._texts = [text for text in texts if area(shared(text.box, scene.box))]

    def _boxed(self, text: Shape) -> Shape:
        """The font of a text layer may have no glyphs, which leaves its text no extent."""
        if text.handle not in self._suspects.unpainted or area(text.box) > 1:
            return text
        boxes = self._characters.boxes(self._chars[text.handle], is_loose=True)
        return text._replace(box=around(boxes))

    def unseen(self) -> Unseen:
        unpainted = [text for text in self._texts if text.handle in self._suspects.unpainted]
        covered = self._covered()
        is_scan = self._scene.picture_share > _MIN_SCAN
        # Some scanners paint the text and then the picture.
        beneath = [text for text in covered if is_scan and self._is_under_scan(text)]
        result = Unseen([n for text in covered.keys() - set(beneath) for n in covered[text]])
        num_unpainted = sum(len(self._chars[text.handle]) for text in unpainted)
        if is_scan and num_unpainted > sum(map(len, self._chars.values())) / 2:
            # A text layer may lie a little off its print, so only a patch takes words from it.
            result.layer = [text.box for text in unpainted]
            result.indexes += self._without_ink(self._patched(unpainted))[0]
        else:
            words = [word for text in unpainted for word in _words(self._chars[text.handle])]
            words += [word for text in beneath for word in _words(covered[text])]
            blank, result.layer = self._without_ink(words)
            result.indexes += blank
        # Text that is never painted was not blacked out, unless it says what a scan shows.
        painted = result.indexes if result.layer else [*itertools.chain(*covered.values())]
        if boxes := self._characters.boxes(painted, is_loose=True):
            bare = self._bare(boxes)
            result.is_blacked_out = sum(bare.is_dark(_core(box, "x")) for box in boxes) > 1
        return result

    def _covered(self) -> dict[Shape, list[int]]:
        """The characters of each text that change no pixel."""
        doubtful = [text for text in self._texts if text.handle in self._suspects.doubtful]
        if not doubtful:
            return {}
        # PDFium gives no characters for a second copy of a text, which may be the one that shows.
        copies = [text.handle for text in self._suspects.texts if text.handle not in self._chars]
        place = [text.box for text in doubtful]
        shown, covered = self._scene.view(place), {}
        for texts in _rounds(doubtful):
            rest = self._scene.view(place, [*copies, *(text.handle for text in texts)])
            differs = shown.changes(rest)
            for text in texts:
                indexes = self._chars[text.handle]
                boxes = self._characters.boxes(indexes)
                if lost := [
                    index
                    for index, box in zip(indexes, boxes, strict=True)
                    if not differs(_core(box, self._characters.chars[index]))
                ]:
                    covered[text] = self._with_punctuation(lost)
        return covered

    def _bare(self, boxes: Iterable[Box]) -> "View":
        return self._scene.view(boxes, (text.handle for text in self._suspects.texts))

    def _with_punctuation(self, lost: list[int]) -> list[int]:
        """A comma between two covered digits may show below their cover."""
        inner = [one + 1 for one, other in itertools.pairwise(lost) if other - one == 2]
        return sorted(lost + [n for n in inner if self._characters.chars[n] in (",", ".")])

    def _is_under_scan(self, text: Shape) -> bool:
        last = max(
            (x for x in self._suspects.covers if hides(x.box, text.box)),
            key=lambda x: x.turn,
            default=None,
        )
        return bool(last and last.turn > text.turn and self._is_sheet(last))

    def _is_sheet(self, shape: Shape) -> bool:
        return shape in self._scene.pictures and area(shape.box) > _MAX_PATCH * area(
            self._scene.box
        )

    def _patched(self, texts: list[Shape]) -> list[list[int]]:
        """The words on which something was painted after the scan."""
        first = min(picture.turn for picture in self._scene.pictures)
        patches = [x.box for x in self._suspects.covers if x.turn > first and not self._is_sheet(x)]
        return [
            word
            for text in texts
            if (own := [patch for patch in patches if hides(patch, text.box)])
            for word in _words(self._chars[text.handle])
            if any(hides(x, around(self._characters.boxes(word, is_loose=True))) for x in own)
        ]

    def _without_ink(self, words: list[list[int]]) -> tuple[list[int], list[Box]]:
        """The characters of the words where the page shows no print, and the other words' boxes."""
        if not words:
            return [], []
        boxes = [self._characters.boxes(word, is_loose=True) for word in words]
        bare = self._bare(itertools.chain(*boxes))
        blank, inked = [], []
        for word, own in zip(words, boxes, strict=True):
            if sum(bare.has_ink(_core(box, "x")) for box in own) >= len(own) / 2:
                inked.append(around(own))
            else:
                blank += word
        return blank, inked


def _rounds(texts: list[Shape]) -> Iterator[list[Shape]]:
    """Texts that overlap are judged apart, or one would be taken for the other."""
    for _ in range(_MAX_ROUNDS):
        own: list[Shape] = []
        later: list[Shape] = []
        near: list[Shape] = []
        for text in sorted(texts, key=lambda text: text.box[1]):
            near = [other for other in near if other.box[3] > text.box[1]]
            if any(hides(other.box, text.box) for other in near):
                later.append(text)
            else:
                own.append(text)
                near.append(text)
        yield own
        if not (texts := later):
            return


def _words(indexes: list[int]) -> Iterator[list[int]]:
    for _, run in itertools.groupby(enumerate(indexes), lambda pair: pair[1] - pair[0]):
        yield [index for _, index in run]


def _core(box: Box, char: str) -> Box:
    """A Latin letter is unreadable once its middle is covered, even if its ends show."""
    if not (char.isascii() and char.isalnum()):
        return box
    across, down = (box[2] - box[0]) / 8, (box[3] - box[1]) / 4
    return box[0] + across, box[1] + down, box[2] - across, box[3] - down
