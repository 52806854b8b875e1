"""PDF text that a person does not see, and its look-alikes that they do."""

import random

import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfdoc import PDFArray, PDFDictionary, PDFName

from tests.files import parsed, pdf_of, photograph, sample
from unabridged_client.errors import InputError

OLD, BOX = "BT 200 700 Td (EUR 3,100) Tj ET", "198 696 70 16 re"
NEW = OLD.replace("3,100", "4,650")


def page(*steps):
    """Each step is PDF's own code, or a function that draws."""

    def draw(canvas):
        canvas.drawString(72, 740, "The monthly rent is payable in advance")
        for step in steps:
            canvas.saveState()
            step(canvas) if callable(step) else canvas.addLiteral(step)
            canvas.restoreState()

    return draw


def patch(colour, box=(198, 696, 70, 16)):
    return lambda canvas: canvas.drawImage(ImageReader(Image.new("L", (9, 9), colour)), *box)


def with_alpha(alpha, code):
    return lambda canvas: (canvas.setFillAlpha(alpha), canvas.addLiteral(code))


def in_form(code, **box):
    def draw(canvas):
        canvas.beginForm("form", **box)
        canvas.addLiteral(f"BT /F1 12 Tf ET {code}")
        canvas.endForm()
        canvas.doForm("form")

    return draw


def annotation(kind, **colours):
    entries = {"Subtype": PDFName(kind), "Rect": PDFArray([196, 694, 270, 714])}
    entries |= {"QuadPoints": PDFArray([196, 714, 270, 714, 196, 694, 270, 694])}
    entries |= {key: PDFArray(value) for key, value in colours.items()}
    return lambda canvas: canvas._addAnnotation(PDFDictionary(entries))


INVISIBLE = {
    "render mode": [f"3 Tr {OLD}"],
    "white": [f"1 g {OLD}"],
    "nearly white, in CMYK": [f"0 0 0 0.01 k {OLD}"],
    "transparent": [with_alpha(0, OLD)],
    "in the colour of its ground": [f"1 0.9 0.5 rg {BOX} f {OLD}"],
    "clipped": [f"0 0 100 100 re W n {OLD}"],
    "outside its form": [in_form(OLD, upperx=100, uppery=100)],
    "off the page": [f"1 0 0 1 900 0 cm {OLD}"],
    "tiny": ["BT /F1 0.3 Tf 200 700 Td (EUR 3,100) Tj ET"],
    "under a white box": [OLD, f"1 g {BOX} f"],
    "under a box in a form": [OLD, in_form(f"1 g {BOX} f")],
    "under a white picture": [OLD, patch(255)],
    "under a white annotation": [OLD, annotation("Square", IC=[1, 1, 1], C=[1, 1, 1])],
    "on a page's background picture": [patch(240, (0, 0, 595, 730)), f"3 Tr {OLD}"],
}
BLACKED_OUT = {
    "by a box": [OLD, f"{BOX} f"],
    "by a box behind it": [f"{BOX} f", OLD],
    "by a thick line, with the tops showing": [OLD, "7 w 198 703.5 m 268 703.5 l S"],
    "by a picture": [OLD, patch(0)],
    "by an annotation": [OLD, annotation("Square", IC=[0, 0, 0])],
    "by a highlight": [OLD, annotation("Highlight", C=[0, 0, 0])],
}
VISIBLE = {
    "white on a dark fill": [f"0 0 0.4 rg {BOX} f 1 g {OLD}"],
    "white on a dark picture": [patch(30), f"1 g {OLD}"],
    "pale": [f"0.88 g {OLD}"],
    "outlined": [f"1 g 1 Tr {OLD}"],
    "under a transparent box": [OLD, with_alpha(0.4, f"1 1 0 rg {BOX} f")],
    "highlighted": [OLD, annotation("Highlight", C=[1, 1, 0])],
    "in a frame": [OLD, f"190 690 90 28 re {BOX} f*"],
    "in a form": [in_form(OLD)],
    "painted again over its cover": [OLD, f"1 g {BOX} f", OLD],
    "in a round clip": [f"150 650 m 150 800 350 800 350 650 c W n {OLD}"],
}


@pytest.fixture(autouse=True)
def _no_ocr(without_ocr):
    pass


def caveats(content):
    return [(x.kind, x.text) for x in content.caveats if "could not be read" not in x.text]


@pytest.mark.parametrize("way", INVISIBLE)
@pytest.mark.parametrize("new", ["", NEW])
def test_invisible_text_is_left_out_with_a_notice(way, new):
    is_covered = "annotation" in way
    content = parsed(pdf_of(page(*INVISIBLE[way], new or "q Q")))
    assert content.text.split()[7:] == ["EUR", "4,650"] * bool(new and not is_covered)
    assert caveats(content) == [
        ("notice", "Text that is invisible, covered or off the page was left out: page 1.")
    ]


@pytest.mark.parametrize("way", BLACKED_OUT)
def test_blacked_out_text_is_left_out_and_nothing_can_be_called_absent(way):
    content = parsed(pdf_of(page(*BLACKED_OUT[way])))
    assert content.text.split()[7:] == []
    assert caveats(content) == [("unread", "Text that is blacked out was left out: page 1.")]


@pytest.mark.parametrize("way", VISIBLE)
def test_text_that_shows_is_kept(way):
    content = parsed(pdf_of(page(*VISIBLE[way])))
    assert (content.text.split()[7:], content.warnings) == (["EUR", "3,100"], [])


@pytest.mark.parametrize("angle", [0, 90])
@pytest.mark.parametrize("rotation", [0, 270])
def test_only_the_covered_part_of_a_line_goes(angle, rotation):
    def draw(canvas):
        canvas.setPageRotation(rotation)
        canvas.setCropBox((50, 40, 550, 560))
        canvas.translate(200, 200)
        canvas.rotate(angle)
        canvas.drawString(0, 0, "Paid to Ann Lee, today")
        canvas.rect(canvas.stringWidth("Paid to "), -3, canvas.stringWidth("Ann Lee"), 13, 0, 1)

    assert parsed(pdf_of(draw)).text.split() == ["Paid", "to", ",", "today"]


def test_text_is_kept_in_a_font_that_this_machine_lacks():
    def draw(canvas):
        pdfmetrics.registerFont(UnicodeCIDFont("HeiseiMin-W3"))
        canvas.setFont("HeiseiMin-W3", 12)
        canvas.drawString(200, 700, "買主は支払う")

    assert (
        "買主は支払う"
        in parsed(pdf_of(page(f"{BOX} f", lambda c: (c.setFillGray(1), draw(c))))).text
    )


@pytest.mark.parametrize("seed", range(3))
def test_no_painting_costs_a_page_or_the_text_that_is_on_top(seed):
    chance = random.Random(seed)

    def step():
        x, y = chance.choice([-30, 200, 560]) + chance.uniform(-40, 40), chance.uniform(-20, 60)
        box = x, y, chance.choice([0, 2, 30, 900]), chance.choice([1, 14, 600])
        path, text = "{:f} {:f} {} {} re".format(*box), f"BT {x:f} {y:f} Td (EUR 3,100 net) Tj ET"
        paint = chance.choice(["0 g", "1 g", "3 Tr", "1 Tr", f"{path} W n", "0 1 -1 0 300 0 cm"])
        return chance.choice([f"{paint} {text}"] * 4 + [f"{paint} {path} f", patch(0, box)])

    top = "1 0 0 rg BT 200 200 Td (On top) Tj ET"
    pages = [page(*(step() for _ in range(8)), top) for _ in range(10)]
    content = parsed(pdf_of(*pages))
    assert content.text.count("On top") == 10


def scan(mode, *steps):
    def draw(canvas):
        def picture():
            canvas.drawImage(ImageReader(photograph("Paid to Ann Lee today")), 0, 0, 400, 120)

        canvas.setPageSize((400, 120))
        picture() if mode else None
        for x, word in {15: "Paid", 49: "to", 67: "Ann", 100: "Lee", 129: "today"}.items():
            canvas.addLiteral(f"BT /F1 16 Tf {mode} Tr {x} 89.5 Td ({word} ) Tj ET")
        None if mode else picture()
        canvas.addLiteral(" ".join(steps))

    return parsed(pdf_of(draw))


@pytest.mark.parametrize("mode", [3, 0], ids=["unpainted", "under the picture"])
def test_a_scan_keeps_its_text_layer_but_for_what_is_blacked_out(mode):
    assert (scan(mode).text, scan(mode).warnings) == ("Paid to Ann Lee today\n\f", [])
    content = scan(mode, "65 84 62 22 re f")
    assert content.text.split() == ["Paid", "to", "today"]
    assert ("unread", "Text that is blacked out was left out: page 1.") in caveats(content)


def test_a_layer_that_is_switched_off_is_left_out():
    data = sample("hard/ligature.pdf").replace(b"(Any pro) Tj", b"/OC/L BDC (Secret) Tj EMC")
    data = data.replace(b"/Resources<<", b"/Resources<</Properties<</L 8 0 R>>")
    data = data.replace(b"/Catalog", b"/Catalog/OCProperties<</OCGs[8 0 R]/D<</OFF[8 0 R]>>>>")
    data = data.replace(b"xref\n0", b"8 0 obj\n<</Type/OCG/Name(L)>>\nendobj\nxref\n0")
    assert "Secret" not in parsed(data).text
    assert "Secret" in parsed(data.replace(b"/OFF", b"/ON")).text


def test_a_file_with_only_invisible_text_is_refused():
    with pytest.raises(InputError, match="invisible or covered"):
        parsed(pdf_of(lambda canvas: canvas.addLiteral(f"3 Tr {OLD}")))


@pytest.mark.parametrize("code", [b"0000", b"0002", b"001F", b"E001", b"FFFD"])
@pytest.mark.parametrize(
    ("head", "tail", "word", "kind"),
    [
        ("con", "dential", "confidential", "notice"),
        ("con", "ict", "conflict", "notice"),
        ("sta", "", "staff", "notice"),
        ("", "xed", "fixed", "notice"),
        ("O", "ce", "Office", "notice"),
        ("Pflicht P", "icht", "Pflicht", "notice"),
        ("P", "icht", "P\ufffdicht", "unread"),
    ],
)
def test_a_ligature_without_a_character_is_restored_or_warned_of(code, head, tail, word, kind):
    data = sample("hard/ligature.pdf").replace(b"<0000>", b"<%s>" % code)
    data = data.replace(b"list con", f"list {head}".encode()).replace(b"dential", tail.encode())
    content = parsed(data)
    assert f" {word} during" in content.text
    assert any(each.kind == kind and word in each.text for each in content.caveats)
