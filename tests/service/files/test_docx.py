import pytest

from tests.files import parsed, zip_of

NAMES = (
    'xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)


def read(body, **parts):
    def links(targets):
        each = (f'<R Id="{kind}" Type="x/{kind}" Target="{name}"/>' for kind, name in targets)
        return f"<Rs>{''.join(each)}</Rs>"

    files = {f"word/{kind}.xml": f"<{kind} {NAMES}>{xml}</{kind}>" for kind, xml in parts.items()}
    files["_rels/.rels"] = links([("officeDocument", "word/document.xml")])
    files["word/_rels/document.xml.rels"] = links((kind, f"{kind}.xml") for kind in parts)
    files["word/document.xml"] = f"<document {NAMES}><body>{body}</body></document>"
    return parsed(zip_of(files)).text


def run(text, properties=""):
    return f"<r><rPr>{properties}</rPr><t>{text}</t></r>"


def item(depth, id=1, text="x", mark=""):
    number = f'<numPr><ilvl val="{depth}"/><numId val="{id}"/></numPr>'
    return f"<p><pPr>{number}<rPr>{mark}</rPr></pPr>{run(text) if text else ''}</p>"


def level(depth, style, pattern, more=""):
    rules = f'<start val="1"/><numFmt val="{style}"/><lvlText val="{pattern}"/>{more}'
    return f'<lvl ilvl="{depth}">{rules}</lvl>'


def field(instruction, data=""):
    begin, end = f'<fldChar fldCharType="begin">{data}</fldChar>', '<fldChar fldCharType="end"/>'
    return f"<r>{begin}</r><r><instrText>{instruction}</instrText></r><r>{end}</r>"


UP, DOWN = '<vertAlign val="superscript"/>', '<vertAlign val="subscript"/>'
STYLES = (
    f'<style styleId="Up"><rPr>{UP}</rPr></style><style styleId="Mark"><basedOn val="Up"/></style>'
    '<style styleId="Note"><rPr><vanish/></rPr></style>'
    '<style styleId="Clause"><pPr><numPr><numId val="1"/></numPr></pPr></style>'
)
NUMBERING = (
    '<abstractNum abstractNumId="0">'
    + level(0, "upperRoman", "Article %1")
    + level(1, "decimalZero", "%1.%2", '<isLgl/><pStyle val="Clause"/>')
    + level(2, "lowerLetter", "(%3)")
    + '</abstractNum><num numId="1"><abstractNumId val="0"/></num>'
    '<num numId="2"><abstractNumId val="0"/>'
    '<lvlOverride ilvl="2"><startOverride val="27"/></lvlOverride></num>'
)
HALF = "<m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>n+2</m:t></m:r></m:den></m:f>"
POWER = "<m:sSup><m:e><m:r><m:t>10</m:t></m:r></m:e><m:sup><m:r><m:t>6</m:t></m:r></m:sup></m:sSup>"
PARAGRAPHS = {
    "10⁻¹² g": run("10") + run("-1", UP) + run("2", UP) + run(" g"),
    "10⁶": run("10") + run("6", '<rStyle val="Mark"/>'),
    "10⁷": run("10") + run("7", '<position val="8"/>'),
    "2^(1.5)": run("2") + run("1.5", UP),
    "$40^a, 1st": run("$40") + run("a", UP) + run(", 1") + run("st", UP),
    "CO₂": run("CO") + run("2", DOWN),
    "50 µg ≥ 4": run("50 ")
    + run("m", '<rFonts ascii="Symbol"/>')
    + run("g ")
    + field('SYMBOL 179 \\f "Symbol"')
    + run(" 4"),
    "mg": run("mg", '<rFonts ascii="Segoe UI Symbol"/>'),
    "☑ Yes": '<r><sym font="Wingdings" char="F0FE"/></r>' + run(" Yes"),
    "in 30 days": run("in ") + run("90", "<dstrike/>") + run(" 30 days", '<strike val="0"/>'),
    "10 30": run("10") + run(" or 20 ", "<strike/>") + run("30"),
    "seen": run("draft", '<rStyle val="Note"/>')
    + run("seen", '<rStyle val="Note"/><vanish val="0"/>'),
    "2 1/(n+2)": run("2") + f"<m:oMath>{HALF}</m:oMath>",
    "10⁶ cycles": f"<m:oMath>{POWER}</m:oMath>" + run(" cycles"),
    "1 3/4": run("1") + field("EQ \\f(3,4)"),
    "☐": field("", '<ffData><checkBox><default val="1"/><checked val="0"/></checkBox></ffData>'),
    "A": field("", '<ffData><ddList><listEntry val="A"/><listEntry val="B"/></ddList></ffData>'),
}


@pytest.mark.parametrize("text", PARAGRAPHS)
def test_a_paragraph_says_what_word_shows(text):
    assert read(f"<p>{PARAGRAPHS[text]}</p>", styles=STYLES) == text


def test_clauses_are_numbered_by_levels_styles_and_restarts():
    styled = f'<p><pPr><pStyle val="Clause"/></pPr>{run("x")}</p>'
    deleted = item(2, text="", mark="<del/>")
    body = [
        item(0),
        styled,
        item(2),
        deleted,
        item(2),
        item(0),
        item(1),
        item(2),
        item(2, 2),
        item(0, 0),
    ]
    labels = ["Article I", "1.01", "(a)", "(b)", "Article II", "2.01", "(a)", "(aa)", ""]
    text = read("".join(body), styles=STYLES, numbering=NUMBERING)
    assert text.split("\n") == [f"{label} x".strip() for label in labels]


def test_notes_are_numbered_in_the_order_of_their_marks():
    marks = [f'<r><rPr>{UP}</rPr><footnoteReference id="{id}"/></r>' for id in (7, 3)]
    notes = "".join(f'<footnote id="{id}"><p>{run(f"Note {id}")}</p></footnote>' for id in (3, 7))
    body = f"<p>{run('$5,000')}{marks[0]}{run(' or 6')}{marks[1]}</p>"
    assert read(body, footnotes=notes) == "$5,000[1] or 6[2]\n\n[2] Note 3\n[1] Note 7"


def test_a_symbol_keeps_its_meaning_when_its_font_is_not_named():
    assert read("<p>" + run("50 \uf06dg") + "</p>") == "50 µg"
