import gzip
import random

import pptx
import pytest

from tests.files import parsed, sample, saved, zip_of

# In the order in which they are read: the left, top, width and height of each, in centimetres.
SLIDES = {
    "columns": {
        "Plans": (1, 0, 20, 2),
        "Basic": (1, 3, 9, 1),
        "Costs 12 euros a month": (1, 6, 9, 4),
        "Premium": (11, 3, 9, 1),
        "Costs 48 euros a month": (11, 6, 9, 4),
        "Tax is not included": (1, 12, 20, 1),
    },
    "labels": {
        "Rent": (1, 3, 5, 1),
        "1,850": (8, 3, 5, 1),
        "Deposit": (1, 5, 5, 1),
        "3,700": (8, 5, 5, 1),
    },
    "overlapping": {"One": (1, 1, 9, 5), "Two": (1, 3, 9, 5), "Three": (1, 5, 9, 5)},
}


def as_pptx(boxes):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for text, box in boxes:
        shapes.add_textbox(*map(pptx.util.Cm, box)).text = text
    return saved(deck)


def as_odp(boxes):
    frame = '<d:frame s:x="{}cm" s:y="{}cm" s:width="{}cm" s:height="{}cm"><d:text-box><x:p>{}'
    frames = "".join(
        f"{frame.format(*box, text)}</x:p></d:text-box></d:frame>" for text, box in boxes
    )
    spaces = {"o": "office", "d": "drawing", "x": "text", "s": "svg-compatible"}
    names = " ".join(
        f'xmlns:{short}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for short, name in spaces.items()
    )
    body = f"<o:body><o:presentation><d:page>{frames}</d:page></o:presentation></o:body>"
    content = f"<o:document-content {names}>{body}</o:document-content>"
    return zip_of({"mimetype": "opendocument.presentation", "content.xml": content})


@pytest.mark.parametrize("name", SLIDES)
@pytest.mark.parametrize("save", [as_pptx, as_odp])
def test_shapes_are_read_by_their_places(name, save):
    boxes = list(SLIDES[name].items())
    random.Random(1).shuffle(boxes)
    assert parsed(save(boxes)).text.split("\n") == list(SLIDES[name])


def test_a_placeholder_stands_where_its_layout_puts_it():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[4])  # two columns, each with a heading
    texts = ["Plans", "Basic", "Cheap", "Premium", "Dear"]
    for shape, text in reversed(list(zip(slide.placeholders, texts, strict=True))):
        shape.text = text
        slide.shapes._spTree.append(shape._element)
    assert parsed(saved(deck)).text.replace("•", "").split() == texts


def test_an_old_file_s_shapes_are_read_by_their_places():
    data = gzip.decompress(sample("slides.ppt.gz"))
    title = b"\xad\x00 \x01`\x15}\x03"  # its top, left, right and bottom
    role = b"\x9f\x0f\4\0\0\0%c\0\0\0"
    moved = data.replace(title, b"\0\x10 \x01`\x15\0\x11").replace(role % 0, role % 4)
    before, after = parsed(data).text, parsed(moved).text
    assert before.index("Terms") < before.index("It lasts")
    assert after.index("It lasts") < after.index("Terms")
