"""The warnings about a page's pictures, few of which are in the file itself."""

import base64
import contextlib
import re
from collections.abc import Callable, Iterable
from urllib.parse import unquote_to_bytes

from selectolax.lexbor import LexborNode

from unabridged.files import lettering
from unabridged.files.caveats import Caveat, notice, unread
from unabridged.files.embedded import holds_text, skipped_pictures

Linked = Callable[[str], bytes | None]  # a picture's bytes, by its address

_EMBLEM = re.compile(r"logo|icon|avatar|badge|banner|spacer|emoji", re.IGNORECASE)
_POINTS = 0.75  # to a pixel
_LARGE = 12 * 72**2  # square points


def image_caveats(images: Iterable[LexborNode], linked: Linked | None) -> list[Caveat]:
    lettered, missing = set[str](), dict[str, bool]()  # and whether each is known to be large
    for image in images:
        address, size = image.attributes.get("src") or "", _size(image)
        names = [image.attributes.get(name) or "" for name in ("alt", "class", "id")]
        is_emblem = _EMBLEM.search(" ".join([*names, address * (len(address) < 300)]))
        if is_emblem or not address or address.startswith("cid:"):  # a mail reads those itself
            continue
        if data := _inline(address) or (linked and linked(address)):
            lettered.update([address] * (address not in lettered and holds_text(data, size)))
        elif not (size and (lettering.is_icon(size) or lettering.may_be_logo(size))):
            missing[address] = bool(size and size[0] * size[1] > _LARGE)
    kind = unread if any(missing.values()) else notice
    text = (
        f"Pictures that the page links to were not fetched, and may hold text ({len(missing):,})."
    )
    return skipped_pictures(len(lettered)) + [kind(text)] * bool(missing)


def _inline(address: str) -> bytes | None:
    head, _, body = address.partition(",")
    if head.startswith("data:"):
        with contextlib.suppress(ValueError):
            data = unquote_to_bytes(body)
            return base64.b64decode(data) if head.endswith(";base64") else data
    return None


def _size(image: LexborNode) -> lettering.Size | None:
    """Where only one side is given, the picture is taken for a square."""
    sides = []
    for name in ("width", "height"):
        given = f"{image.attributes.get('style') or ''};{name}:{image.attributes.get(name)}"
        if found := re.search(rf"(?<![\w-]){name}\s*:\s*(\d{{1,5}})(?:\.\d*)?(px|pt|;|$)", given):
            sides.append(int(found[1]) * (1 if found[2] == "pt" else _POINTS))
    return (sides[0], sides[-1]) if sides else None
