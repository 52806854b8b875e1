import random
import textwrap
from collections import Counter

import pytest
from reportlab.pdfbase.pdfdoc import PDFArray, PDFDictionary, PDFName, PDFString
from reportlab.pdfbase.pdfmetrics import stringWidth

from tests.files import parsed, pdf_of, sample
from unabridged.files.layout.order import arrange
from unabridged.files.layout.words import Word

LEFT = (
    "The Supplier shall deliver the goods to the north warehouse within twenty days of each order, "
    "and shall bear the risk of loss until the goods have been unloaded and counted."
)
RIGHT = (
    "The Buyer shall pay each invoice by bank transfer within sixty days of the date on which it "
    "arrives, and may hold back any amount that it disputes in good faith."
)


def width(text):
    return stringWidth(text, "Helvetica", 12)


def placed(*items):
    """Each item is x, y, a text, and perhaps a size and a font; or a function that draws."""

    def draw(canvas):
        for item in items:
            if callable(item):
                item(canvas)
            else:
                x, y, text, size, font = *item, *(12, "Helvetica")[len(item) - 3 :]
                canvas.setFont(font, size)
                canvas.drawString(x, y, text)

    return draw


def read(*items):
    return parsed(pdf_of(placed(*items))).text.rstrip("\n\f")


def column(x, text, top=700, length=28):
    return [(x, top - 14 * n, line) for n, line in enumerate(textwrap.wrap(text, length))]


def line(*points):
    return lambda canvas: canvas.line(*points)


def raw(code):
    return lambda canvas: canvas.addLiteral(f"BT /F1 12 Tf 72 700 Td {code} ET")


def annotation(kind, box, **entries):
    def draw(canvas):
        strings = {key: PDFString(value) for key, value in entries.items()}
        canvas._addAnnotation(
            PDFDictionary({"Subtype": PDFName(kind), "Rect": PDFArray(box), **strings})
        )

    return draw


AFTER_10, AFTER_IN = 72 + width("10"), 72 + width("in ")
PAGES = {
    "10⁶ cycles": [(72, 700, "10"), (AFTER_10, 705, "6", 8), (AFTER_10 + 8, 700, "cycles")],
    "10⁷ cycles": [
        (72, 700, "10"),
        (AFTER_10 + 8, 700, "cycles"),
        (72, 680, ""),
        (AFTER_10, 705, "7", 8),
    ],
    "10⁸": [raw("(10) Tj 5 Ts (8) Tj")],
    "10₂": [(72, 700, "10"), (AFTER_10, 698, "2", 8)],
    "²10 days": [(67, 705, "2", 8), (72, 700, "10 days")],
    "10 µg": [(72, 700, "10"), (AFTER_10 + 3, 700, "µ", 12, "Symbol"), (AFTER_10 + 9.9, 700, "g")],
    "10 1/3 of": [
        (72, 700, "10"),
        (86, 705, "1", 8),
        (86, 695, "3", 8),
        line(85.5, 703, 91, 703),
        (95, 700, "of"),
    ],
    "400\n900": [(72, 700, "400"), line(72, 697, 93, 697), (72, 686, "900")],
    "10 3": [(72, 700, "10"), (AFTER_10 + 1.2, 700, "3")],
    "400.01 3": [raw("[(400.01) -120 (3)] TJ")],
    "10\t3": [raw("[(10) -60 (3)] TJ"), line(AFTER_10 + 0.3, 695, AFTER_10 + 0.3, 712)],
    "103": [(72, 700, "10"), (AFTER_10, 700, "3", 12, "Helvetica-Bold")],
    "in 30 days": [
        (72, 700, "in 9030 days"),
        lambda c: c.rect(AFTER_IN, 703, width("90"), 0.6, 0, 1),
    ],
    "in 45 days": [
        (72, 700, "in 9045 days"),
        annotation("StrikeOut", [AFTER_IN, 697, AFTER_IN + width("90"), 711]),
    ],
    "in 90 days": [(72, 700, "in 90 days"), line(72, 698.5, 130, 698.5)],
    "Müller à": [raw("[(M\\250) 444 (uller a) 444 (`)] TJ")],
    "it`s ^ 5": [(72, 700, "it`s ^ 5")],
    "Rent:\t1,850\nDeposit:\t3,700": [
        (200, 700, "1,850"),
        (200, 680, "3,700"),
        (72, 700, "Rent:"),
        (72, 680, "Deposit:"),
    ],
    "Pump\t400\t3\nValve\t86\t12": [
        (x, 700 - 14 * n, text)
        for x, texts in {72: ["Pump", "Valve"], 200: ["400", "86"], 300: ["3", "12"]}.items()
        for n, text in enumerate(texts)
    ],
    "Pay ________ 95 by May\nor never": [
        (72, 700, "Pay ________ by May"),
        (72, 686, "or never"),
        (105, 701, "95"),
    ],
    "Acme Ltd\nNorth Road\nBeta Inc\nSouth Street": [
        *column(72, "Acme Ltd North Road", length=11),
        *column(300, "Beta Inc South Street", length=12),
    ],
    "Date:\t14 May\nEnd": [
        (72, 700, "Date:"),
        (72, 660, "End"),
        annotation("FreeText", [150, 694, 250, 712], Contents="14 May"),
    ],
    "Fee\n[Comment: Too low]": [
        (72, 700, "Fee"),
        annotation("Text", [9, 9, 29, 29], Contents="Too low"),
    ],
    "on": [(72, 700, "on"), (900, 700, "off")],
}


@pytest.mark.parametrize("text", PAGES)
def test_a_page_says_what_it_shows(text):
    assert read(*PAGES[text]) == text


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_turning_a_page_or_its_text_changes_nothing(rotation, angle):
    def turn(canvas):
        canvas.setPageRotation(rotation)
        canvas.translate(300, 300)
        canvas.rotate(angle)

    lines = [(0, 0, "Owed 400.01"), (0, -14, "3 are 10"), (width("3 are 10"), -9, "6", 8)]
    assert read(turn, *lines) == "Owed 400.01\n3 are 10⁶"


@pytest.mark.parametrize("offset", [0, 6])
@pytest.mark.parametrize("is_across", [False, True])
def test_columns_are_read_one_after_another(offset, is_across):
    lines = [*column(30, LEFT), *column(210, RIGHT, 700 - offset), *column(390, LEFT)]
    lines.sort(key=lambda item: -item[1] * is_across)
    title = "An agreement between the two parties who are named below, on these terms"
    assert read((30, 730, title), *lines).split() == f"{title} {LEFT} {RIGHT} {LEFT}".split()


def test_a_table_of_phrases_is_read_by_rows():
    rows = [
        ("Late delivery of goods", "Two percent a week"),
        ("Loss of the goods", "Their full cost price"),
    ] * 3
    items = [
        (72 + 200 * m, 700 - 14 * n, cell)
        for n, row in enumerate(rows)
        for m, cell in enumerate(row)
    ]
    assert read(*items) == "\n".join(map("\t".join, rows))


def test_typewritten_spaces_that_line_up_are_no_gutter():
    lines = [
        "this deed binds the heirs  and the assigns of",
        "each party and may not be  changed but in ink",
        "unless both of them agree  to do so in a form",
    ]
    items = [(72, 700 - 14 * n, text, 12, "Courier") for n, text in enumerate(lines)]
    assert read(*items).split() == " ".join(lines).split()


def test_form_fields_stand_beside_their_labels():
    def fields(canvas):
        form = canvas.acroForm
        form.choice(
            value="Ontario", options=["Delaware", "Ontario"], x=120, y=694, width=80, height=18
        )
        form.checkbox(checked=False, x=120, y=668, size=12)
        form.checkbox(checked=True, x=180, y=668, size=12)
        form.textfield(value="Acme AG", x=72, y=615, width=99, height=18)

    labels = [
        (72, 700, "Law:"),
        (72, 670, "Renew:"),
        (136, 670, "Yes"),
        (196, 670, "No"),
        (72, 640, "Buyer"),
        (72, 590, "End"),
    ]
    assert (
        " ".join(read(*labels, fields).split())
        == "Law: Ontario Renew: ☐ Yes ☒ No Buyer Acme AG End"
    )


def test_a_stamp_is_read_from_its_drawing():
    data = sample("hard/free_text.pdf").replace(b"/Subtype /FreeText", b"/Subtype /Stamp   ")
    assert "Completion is on 14 May 2031." in parsed(data).text


def test_doubts_are_warnings_that_name_the_page():
    crossed = placed((72, 700, "The fee is five dollars"), line(20, 704, 500, 704))
    boxes = placed(
        (90, 700, "Yes"), (150, 700, "No"), lambda c: [c.rect(x, 699, 9, 9) for x in (76, 136)]
    )
    content = parsed(pdf_of("one", crossed, boxes))
    assert "five dollars" in content.text
    assert [(text[:11], text[-7:]) for text in content.warnings] == [
        ("A line runs", "page 2."),
        ("Tick boxes ", "page 3."),
    ]


def test_running_lines_go_and_values_at_a_margin_stay():
    def page(n):
        body = [
            (72, 770, f"goes on {n}"),
            (72, 756, "and"),
            (72, 742, "on"),
            (72, 60, f"Total {n + 100}"),
        ]
        return placed((72, 810, "Lease"), *body, (300, 30, f"- {n} -"))

    pages = parsed(pdf_of(*map(page, (1, 2, 3)))).text.split("\f")[:3]
    assert pages == [
        "Lease\n" * (n == 1) + f"goes on {n}\nand\non\nTotal {n + 100}\n" for n in (1, 2, 3)
    ]


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["a third-", "party claim"], "a third-party claim"),
        (["the indem-", "nity, an indemnity"], "the indemnity, an indemnity"),
        (["on termina-", "tion"], "on termination"),
        (["in 10-", "20 days"], "in 10-20 days"),
        (["pre-", "and post-closing"], "pre-\nand post-closing"),
    ],
)
def test_a_hyphen_at_a_line_end_stays_only_if_it_was_typed(lines, text):
    assert read(*((72, 700 - 14 * n, each) for n, each in enumerate(lines))) == text


@pytest.mark.parametrize("junk", [b"\0\xff" * 400, b"Saved by a script\n", b"<b>Notice</b>" * 200])
def test_junk_before_a_pdf_is_passed_over(junk):
    assert parsed(junk + pdf_of("fee")).text == "fee\n\f"


def test_a_text_that_quotes_a_pdf_header_is_text():
    text = "It starts:\n%PDF-1.4\n1 0 obj\nand so on."
    assert parsed(text.encode()).text == text


@pytest.mark.parametrize("seed", range(4))
def test_no_layout_loses_or_repeats_a_word(seed):
    rng = random.Random(seed)
    for _ in range(100):
        words = []
        for _ in range(40):
            left, text = rng.uniform(0, 200), rng.choice(["fee", "Rent:", "12", "____"])
            place = left, left + rng.uniform(3, 60), rng.uniform(0, 40), rng.choice([7, 10, 10])
            words.append(Word(text, *place, is_added=rng.random() < 0.1))
        rows, _ = arrange(words, 0)
        assert Counter(word for row in rows for word in row.words) == Counter(words)


@pytest.mark.parametrize(
    ("head", "first", "is_doubted"),
    [("Invoice - ", 1001, True), ("", 2020, True), ("Page ", 2020, False), ("", 1, False)],
)
def test_a_dropped_number_that_may_not_count_pages_is_a_warning(head, first, is_doubted):
    pages = [placed((72, 760, f"{head}{first + n}"), *column(72, LEFT, 600)) for n in range(3)]
    warnings = parsed(pdf_of(*pages)).warnings
    assert [each.endswith("a value: pages 1-3.") for each in warnings] == [True] * is_doubted
