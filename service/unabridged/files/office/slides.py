"""A PPTX slide with its looks marked, and its shapes in the order in which they are read."""

from collections.abc import Iterator, Sequence
from typing import Any

from unabridged.files.archive import attribute, local_name
from unabridged.files.layout.frames import Frame, reading_order
from unabridged.files.lettering import Size
from unabridged.files.symbols import shown
from unabridged.files.typography import Look, marked

_SHAPES = ("sp", "grpSp", "graphicFrame", "pic", "cxnSp", "AlternateContent")
_TITLES = ("title", "ctrTitle")
_POINT = 12_700  # in the file's units


def mark_slide(root: Any) -> None:
    for name in root.xpath("//*[local-name()='cNvPr'][@hidden='1' or @hidden='true']"):
        shape = name.getparent().getparent()
        shape.getparent().remove(shape)
    for run in root.iterfind(".//{*}r"):
        options, text = run.find("{*}rPr"), run.find("{*}t")
        if options is None or text is None or not text.text:
            continue
        shift = float(options.get("baseline", "0").rstrip("%"))
        look = Look.RAISED if shift > 0 else Look.LOWERED if shift else Look.PLAIN
        look = look if options.get("strike", "noStrike") == "noStrike" else Look.STRUCK
        # The symbol font is for private codes only.
        is_private = any("\uf000" <= char <= "\uf0ff" for char in text.text)
        letters = shown(text.text, attribute(options.find("{*}latin"), "typeface"))
        if is_private:
            font = attribute(options.find("{*}sym"), "typeface")
            letters = "".join(shown(c, font) if c >= "\uf000" else c for c in letters)
        text.text = marked(letters, look)


def order_shapes(root: Any, templates: Sequence[Any]) -> None:
    """`templates` are the slide's layout and its master, which place its placeholders."""
    for group in list(root.iter("{*}spTree", "{*}grpSp")):
        shapes = [each for each in group if local_name(each) in _SHAPES]
        frames = [_frame(shape, templates) for shape in shapes]
        group.extend([shapes[n] for n in reading_order(frames)])


def shown_pictures(root: Any) -> Iterator[tuple[str, Size | None]]:
    """The id of each one's link."""
    for blip in root.iter("{*}blip"):
        shape = next((x for x in blip.iterancestors() if local_name(x) in _SHAPES), None)
        box = None if shape is None else _box(shape)
        size = box and ((box[2] - box[0]) / _POINT, (box[3] - box[1]) / _POINT)
        yield attribute(blip, "embed") or "", size


def _frame(shape: Any, templates: Sequence[Any]) -> Frame | None:
    text = " ".join(each.text or "" for each in shape.iter("{*}t"))
    own, box = shape.find("*/{*}nvPr/{*}ph"), _box(shape)
    if own is None:
        return box and Frame(*box, text)
    kind = own.get("type", "body")
    for template in templates:
        holders = list(template.iter("{*}ph"))
        alike = [x for x in holders if template is templates[0] and x.get("idx") == own.get("idx")]
        alike += [x for x in holders if x.get("type", "body") == kind]
        box = box or (_box(alike[0].getparent().getparent().getparent()) if alike else None)
    return Frame(*box or (0, 0, 0, 0), text, kind in _TITLES)


def _box(shape: Any) -> tuple[int, int, int, int] | None:
    for path in ("{*}xfrm", "*/{*}xfrm", "{*}Choice/*/*/{*}xfrm"):
        corner, size = shape.find(f"{path}/{{*}}off"), shape.find(f"{path}/{{*}}ext")
        if corner is not None and size is not None:
            x, y = (int(float(corner.get(name, 0))) for name in ("x", "y"))
            width, height = (int(float(size.get(name, 0))) for name in ("cx", "cy"))
            return x, y, x + width, y + height
    return None
