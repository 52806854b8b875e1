import pytest

from tests.files import parsed, zip_of
from unabridged_client.errors import InputError

STYLE = """<style>/* old */ .old {text-decoration: line-through} p .no, #gone {display: none}
    p .no.yes {display: inline} .up {vertical-align: super} @media print {.web {display: none}}
    ol.roman {list-style-type: lower-roman} a:unknown {display: none}</style>"""
PAGES = {
    "50 µg ≤ 4": '50 <font face="Symbol">m</font>g <span style="font:9pt Symbol">£</span> 4',
    "10⁻⁶ m²": '10<sup>&minus;<b>6</b></sup> m<span class="up">2</span>',
    "$5,000²": '$5,000<span style="position: relative; top: -4pt">2</span>',
    "$5,000[2] or 6[3]": '$5,000<a href="#n"><sup>2</sup></a> or 6<sup>[3]</sup>',
    "in 30 days": 'in <span class="old"><b>90</b></span>30 <s>long</s> days',
    "a c d": '<p>a <i class="no">b</i> <i class="no yes">c</i> <i class="web">d</i><i id="gone">e',
    "1 3": '1<span style="visibility: hidden">2</span>3',
    "120 45": '<div style="display: flex"><span>120</span><span>45</span></div>',
    "400.01 3": '<span style="padding-right: 2em">400.01</span><span>3</span>',
    "$1,250": "<b>$1</b><span>,2</span><span>50</span>",
    "2 1/3 x²": "<math><mn>2</mn><mfrac><mn>1</mn><mn>3</mn></mfrac></math> "
    "<math><semantics><msup><mi>x</mi><mn>2</mn></msup><annotation>x^2</annotation></math>",
    "12. A\n\nb. B\n\n13. C": '<ol start="12"><li><p>A<ol type="a"><li value="2">B</ol><li>C</ol>',
    "i. A\nii. B": '<ol class="roman"><li>A<li hidden>X<li>B</ol>',
    "Law: Ontario": "Law: <select><option>Delaware<option selected>Ontario</select>",
    "☐ Yes ☒ No 1,850": "<input type=radio>Yes<input type=radio checked>No<input value=1,850>",
    "wide layer found": "<style>i {display: none} @layer a {.l {display: inline}} @media only "
    "screen and (min-width: 48em) {.w {display: inline}} @media (max-width: 9em) {.n {display: "
    "inline}} s {display: none !important}</style><i class=w>wide</i> <i class=n>narrow</i> "
    '<i class=l>layer</i> <s style="display: inline">x</s><dialog>x</dialog>'
    "<b hidden=until-found>found</b>",
    "10⁶ 10⁷ 108": '10<span style="vertical-align: top; font-size: 60%">6</span> 10<u class=up>7'
    '</u> 10<span style="vertical-align: top">8</span>',
    "400 3": '<span>400</span><span style="position: absolute; left: 9em">3</span>',
    "kept": '<script src="a/b.js"/><title/><textarea/><p>kept',
}


@pytest.mark.parametrize("text", PAGES)
def test_a_page_says_what_a_browser_shows(text):
    assert parsed(f"<html>{STYLE}{PAGES[text]}".encode()).text == text


def test_xhtml_closes_any_tag_and_has_cdata():
    page = '<?xml version="1.0"?><html><p>10<sup/>6<del/> <![CDATA[a < b]]><br/>end</p></html>'
    assert parsed(page.encode()).text == "106 a < b\nend"


def test_numbers_made_by_counters_are_a_warning():
    page = b"<html><style>h2::before {content: counter(part)}</style><h2>Fees"
    assert "CSS counters" in parsed(page).warnings[0]


BOOK = {
    "META-INF/container.xml": '<c><rootfile full-path="book/index.opf"/></c>',
    "book/index.opf": '<p><item id="a" href="a%20b.html"/><item id="z" href="z.html"/>'
    '<itemref idref="z"/><itemref idref="a"/></p>',
    "book/a b.html": '<html><link href="../main.css"/><p>10<span class="up">6</span></p></html>',
    "book/z.html": "<html><head><title>Page</title></head><p>First</p></html>",
    "main.css": ".up {vertical-align: super}",
}


def test_a_book_is_read_in_its_own_order_with_its_styles():
    assert parsed(zip_of(BOOK)).text == "First\n\n10⁶"


def test_a_locked_book_is_refused():
    lock = {"META-INF/encryption.xml": '<e><CipherReference URI="book/z.html"/></e>'}
    with pytest.raises(InputError, match="DRM"):
        parsed(zip_of(BOOK | lock))
