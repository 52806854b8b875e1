"""The route that draws a PDF's page, against where the test itself wrote the words."""

import gzip
import io
import json

import numpy as np
import pytest
from PIL import Image
from reportlab.pdfbase.pdfmetrics import stringWidth

from tests.files import pdf_of
from tests.service.harness import assert_problem
from unabridged.files.extraction import draw_page
from unabridged.files.limits import Limits
from unabridged.files.pdf.marking import marked_page, places
from unabridged_client.errors import InputError

WIDTH, HEIGHT = 595.28, 841.89  # points
LEAD, FEE = "The seller shall refund ", "$45"


def terms(canvas):
    """The lower line is drawn first."""
    canvas.drawString(100, 400, f"{LEAD}{FEE} at the end.")
    canvas.drawString(100, 700, f"The buyer shall pay {FEE} at the start.")


def test_the_right_one_of_two_equal_quotes_is_marked_and_only_for_its_owner(serve):
    api = serve([], api_key=["one", "two"])
    api.headers["Authorization"] = "Bearer one"
    data = gzip.compress(pdf_of("A cover.", terms))
    path = f"/v1/documents/{api.ok(api.post('/v1/documents', content=data))['id']}"
    start = api.get(f"{path}/text").text.index(LEAD) + len(LEAD)
    reply = api.get(f"{path}/pages/2", params={"start": start, "end": start + len(FEE)})
    pixels = np.asarray(Image.open(io.BytesIO(reply.content)))
    rows, columns = np.nonzero((pixels == (255, 209, 102)).all(2))
    seen = np.array([columns.min(), rows.min(), columns.max(), rows.max()]) / pixels.shape[0]
    left, right = (100 + stringWidth(x, "Helvetica", 12) for x in (LEAD, LEAD + FEE))
    written = [left, HEIGHT - 409, right, HEIGHT - 400]
    assert seen * HEIGHT == pytest.approx(written, abs=4)
    said = np.array(json.loads(reply.headers["x-marked"])) * np.tile([WIDTH, HEIGHT], 2)
    assert said == pytest.approx(written, abs=4)

    assert_problem(api.get(f"{path}/pages/3"), 404, "from 1 to 2")
    assert_problem(api.get(f"{path}/pages/1?start=9&end=2"), 422, "in order")
    assert_problem(api.get(f"/v1/documents/{api.store('A text.')}/pages/1"), 422, "Only a PDF")
    other = api.get(f"{path}/pages/1", headers={"Authorization": "Bearer two"})
    assert_problem(other, 404, "no document")


def test_a_mark_turns_with_its_page():
    def turned(canvas):
        canvas.setPageRotation(90)
        canvas.drawString(100, 400, "Fee")

    _, (left, top, *_) = marked_page(pdf_of(turned), 1, "Fee", 0, 3)
    assert (left * WIDTH, top * HEIGHT) == pytest.approx((400, 100), abs=4)


@pytest.mark.parametrize(
    ("drawn", "text", "quote", "marked"),
    [
        ("the ﬁrst in-\r\nvoice.", "the first invoice.", "first invoice.", ["ﬁrst in-\r\nvoice."]),
        ("Price Name", "Name\tPrice", "Name\tPrice", ["Name", "Price"]),
        ("7 7 A B", "A\t7\nB\t7", "7", []),
        ("", "Read by OCR.", "OCR", []),
    ],
)
def test_words_are_placed_whatever_their_layout_or_not_at_all(drawn, text, quote, marked):
    start = text.index(quote)
    assert [drawn[a:b] for a, b in places(drawn, text, start, start + len(quote))] == marked


def test_a_page_is_drawn_under_the_limits_of_a_parser():
    with pytest.raises(InputError, match="Page 1 cannot be drawn"):
        draw_page(pdf_of("A cover."), Limits(seconds=0.001), 1, "A cover.", 0, 0)
