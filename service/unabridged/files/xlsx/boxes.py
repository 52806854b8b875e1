"""The tick boxes that float over a sheet."""

from collections.abc import Iterator

from lxml import etree

from unabridged.files.archive import Archive
from unabridged.files.office.packages import XML_OPTIONS
from unabridged.files.symbols import TICKED, UNTICKED
from unabridged.files.xlsx.grid import Place

_SIGNS = {"0": UNTICKED, "1": TICKED}  # 2 is neither


def tick_boxes(archive: Archive, sheet: str) -> Iterator[tuple[Place, str]]:
    """Each with its caption, at the cell of its top left corner."""
    drawings = {name for kind, name in archive.links(sheet).values() if kind == "vmlDrawing"}
    parser = etree.XMLParser(recover=True, **XML_OPTIONS)  # Excel leaves a <br> open in these
    for name in sorted(drawings & archive.names):
        root = etree.fromstring(archive.read(name) or b"<none/>", parser)
        for shape in () if root is None else root.iter("{*}shape"):
            box = shape.find("{*}ClientData[@ObjectType='Checkbox']")
            if box is None or "visibility:hidden" in shape.get("style", "").replace(" ", ""):
                continue
            corner = [each.strip() for each in box.findtext("{*}Anchor", "").split(",")[:3:2]]
            sign = _SIGNS.get(box.findtext("{*}Checked", "0").strip())
            if sign and len(corner) == 2 and all(map(str.isdecimal, corner)):
                caption = "".join(x for own in shape.iterfind("{*}textbox") for x in own.itertext())
                yield (int(corner[1]), int(corner[0])), " ".join([sign, *caption.split()])
