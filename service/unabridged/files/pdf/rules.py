"""What a page's straight lines do to the words that they touch."""

import bisect
from collections.abc import Iterator

from unabridged.files.layout.rows import TextRow
from unabridged.files.layout.words import BLANK, Rule, Word
from unabridged.files.pdf.characters import Characters
from unabridged.files.pdf.drawings import Drawings
from unabridged.files.typography import fraction

_MAX_BOXES = 200
_MAX_BAR = 200  # points


def part_cells(words: list[Word], drawings: Drawings, characters: Characters) -> list[Word]:
    """Put a tab wherever a table's border runs between two characters, however close they are."""
    rules, parted = sorted(drawings.down), list[Word]()
    places = [rule.at for rule in rules]
    low, high = min(rule.start for rule in rules), max(rule.end for rule in rules)
    for word in words:
        middle = word.base + word.size / 3
        borders = low < middle < high and [
            at
            for at, start, end in rules[
                bisect.bisect(places, word.left - word.size) : bisect.bisect(places, word.right)
            ]
            if start < word.base and middle + word.size / 3 < end
        ]
        if not borders or word.angle != drawings.angle:
            parted.append(word)
            continue
        if parted and any(parted[-1].right - 1 <= at <= word.left + 1 for at in borders):
            word.before = "\t"
        extents = characters.extents(word.span, word.angle)
        cuts = [
            index
            for index, (_, end), (start, _) in zip(
                word.span[1:], extents, extents[1:], strict=False
            )
            if start - end > 0.3 and any(end - 0.5 <= at <= start + 0.5 for at in borders)
        ]
        parted += characters.split(word, cuts, "\t") if cuts else [word]
    return parted


def strike_out(words: list[Word], drawings: Drawings, characters: Characters) -> tuple[bool, bool]:
    """Remove what lines strike out. Says if any did, and if a line crosses text that was kept."""
    upright = sorted((word for word in words if word.angle == drawings.angle), key=lambda w: w.base)
    bases, tallest = [word.base for word in upright], max((w.size for w in upright), default=0)
    is_struck = is_crossed = False
    for at, start, end in _joined(drawings.across):
        crossed = [
            word
            for word in upright[bisect.bisect(bases, at - tallest) : bisect.bisect(bases, at)]
            if 0.14 < (at - word.base) / word.size < 0.5
            and word.left + 0.2 * word.size < end
            and start < word.right - 0.2 * word.size
            and word.span
            and not BLANK.match(word.text)
        ]
        if not any(char.isalnum() for word in crossed for char in word.text):
            continue
        slack = 1.2 * max(word.size for word in crossed)
        left, right = min(word.left for word in crossed), max(word.right for word in crossed)
        share = sum(word.right - word.left for word in crossed) / (end - start)
        if left - start > slack or end - right > slack or share < 0.6:
            is_crossed |= share > 0.5 or sum(word.text.isalpha() for word in crossed) > 3
            continue  # it may belong to a chart or a table
        for word in crossed:
            for index, extent in zip(
                word.span, characters.extents(word.span, word.angle), strict=True
            ):
                if start <= sum(extent) / 2 <= end:
                    characters.chars[index], is_struck = "", True
            word.text = characters.text_of(word.span)
    return is_struck, is_crossed


def join_fractions(words: list[Word], drawings: Drawings) -> list[Word]:
    """Make one word of what stands above and below a short bar in a line of text."""
    order = {word: index for index, word in enumerate(words)}
    upright = sorted((word for word in words if word.angle == drawings.angle), key=lambda w: w.base)
    bases, used = [word.base for word in upright], set()
    for at, start, end in drawings.across:
        if end - start > _MAX_BAR:
            continue
        near = upright[bisect.bisect(bases, at - 20) : bisect.bisect(bases, at + 12)]
        inside = [w for w in near if start - 1 < w.left and w.right < end + 1 and w not in used]
        above = sorted((w for w in inside if 0 < w.base - at < 0.8 * w.size), key=order.__getitem__)
        below = sorted(
            (w for w in inside if 0.5 < (at - w.base) / w.size < 1.3), key=order.__getitem__
        )
        if not above or not below or not 0 < order[below[0]] - order[above[-1]] <= 2:
            continue
        beside = [
            word
            for word in near
            if 0.15 < (at - word.base) / word.size < 0.42
            and -1 < max(start - word.right, word.left - end) < word.size
        ]
        if beside:  # or it is a column of figures and their sum
            first = above[0]
            first.text = fraction(TextRow.of(above).spell(), TextRow.of(below).spell())
            first.span = range(0)
            first.left, first.right, first.base, first.size = (
                start,
                end,
                beside[0].base,
                beside[0].size,
            )
            used |= {*above[1:], *below}
    return [word for word in words if word not in used]


def has_drawn_boxes(words: list[Word], drawings: Drawings) -> bool:
    """Whether two or more small, empty squares each stand just before a word."""
    if not 2 <= len(drawings.squares) <= _MAX_BOXES:
        return False
    labels = set()
    for left, bottom, right, top in drawings.squares:
        level = [
            word
            for word in words
            if bottom - 2 < word.base < (bottom + top) / 2 and word.right > left
        ]
        first = min(level, key=lambda word: word.left, default=None)
        if first and first.text[1:2].isalpha() and right - 1 < first.left < right + first.size:
            labels.add(first)
    return len(labels) >= 2


def _joined(rules: list[Rule]) -> Iterator[Rule]:
    """One line may be drawn in pieces."""
    last = None
    for rule in sorted(rules, key=lambda rule: (round(rule.at, 1), rule.start)):
        if last and abs(rule.at - last.at) < 0.2 and last.start <= rule.start < last.end + 1:
            last = last._replace(end=max(last.end, rule.end))
            continue
        if last:
            yield last
        last = rule
    if last:
        yield last
