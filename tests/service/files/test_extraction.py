import gzip
import io
import os
import sys
import tarfile

import docx
import psutil
import pypdfium2
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches

from tests.files import (
    EASTERN,
    SAVERS,
    SCAN,
    WESTERN,
    compound_file,
    docx_of,
    draw_scan,
    mail_of,
    parsed,
    pdf_of,
    picture,
    public_file,
    saved,
    zip_of,
)
from unabridged.files.child import Child
from unabridged.files.extraction import read_file
from unabridged.files.limits import Limits
from unabridged_client.errors import InputError


def tar_gz():
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"))
    return out.getvalue()


def docx_of_a_scan(text=""):
    document = docx.Document()
    document.add_paragraph(text)
    document.add_picture(io.BytesIO(picture()), Inches(7), Inches(9))
    return saved(document)


@pytest.mark.parametrize("kind", SAVERS)
def test_one_text_comes_back_from_every_container(kind):
    content = read_file(SAVERS[kind](WESTERN))
    assert content.text.removeprefix("From: sales@example.com\nSubject: Terms").strip() == WESTERN
    assert content.warnings == []


@pytest.mark.parametrize(
    ("name", "words", "num_pages"),
    [
        ("annotation_handbook.pdf", "What is the DeepAnnotation Tool?", 13),
        ("geotopo_de.pdf", "Flächenberechnung im Dreieck", 117),
        ("galaxy_gaming_10k.html", "The Company considers the matter closed.", None),
        ("trustee_handbook.docx", "authority to employ a private security guard", None),
        ("moby_dick.txt", "the largest sized Sperm Whale’s tail", None),
        ("udhr_gbk.txt", "世界人权宣言", None),
    ],
)
def test_public_files_are_read(name, words, num_pages):
    content = read_file(public_file(name).read_bytes())
    assert words in content.text
    screenshots = ["Pictures that seem to hold text were not read: pages 4-12."]
    warnings = screenshots * (name == "annotation_handbook.pdf")
    assert (content.num_pages, content.warnings) == (num_pages, warnings)
    assert content.text.count("\f") == (num_pages or 0)


def test_without_ocr_scanned_pages_are_named_and_keep_their_place(without_ocr):
    def stamped(canvas):
        draw_scan(canvas)
        canvas.drawString(20, 20, "Page 6")

    content = parsed(pdf_of("one", SCAN, "", "four", SCAN, stamped))
    assert [page.strip() for page in content.text.split("\f")[:4]] == ["one", "", "", "four"]
    assert content.warnings == [
        "3 of 6 pages could not be read, being scanned, or pictures without text: pages 2, 5-6. "
        "OCR is not installed. In a clone of Unabridged, run `pip install '.[ocr]'`."
    ]


def test_a_filled_in_form_is_read_and_an_attachment_is_named():
    def form(canvas):
        canvas.drawString(20, 800, "Buyer:")
        canvas.acroForm.textfield(value="Acme AG", x=80, y=790)

    out = io.BytesIO()
    with pypdfium2.PdfDocument(pdf_of(form)) as pdf:
        pdf.new_attachment("prices.xlsx").set_data(b"1")
        pdf.save(out)
    content = parsed(out.getvalue())
    assert content.text.split() == ["Buyer:", "Acme", "AG"]
    assert content.warnings == ["Files attached to the PDF were not read: prices.xlsx."]


def test_a_docx_is_read_in_order_with_tables_changes_and_margins():
    document = docx.Document()
    document.sections[0].footer.paragraphs[0].text = "Confidential"
    paragraph = document.add_paragraph("Pay in ")
    paragraph.paragraph_format.tab_stops.add_tab_stop(Inches(1))
    for change in (
        "del><w:r><w:delText>30</w:delText></w:r></w:del",
        "ins><w:r><w:t>45</w:t></w:r></w:ins",
    ):
        paragraph._p.append(parse_xml(f"<w:{change[:3]} {nsdecls('w')}{change[3:]}>"))
    document.add_comment(paragraph.add_run(" days."), "Too long?")
    table = document.add_table(2, 2)
    for number, text in enumerate(["Item", "Fee", "Audit", "€ 5\nnet"]):
        table.cell(*divmod(number, 2)).text = text
    document.add_paragraph("End")
    assert parsed(saved(document)).text == (
        "Pay in 45 days.\n\nItem\tFee\nAudit\t€ 5 net\n\nEnd\n\nToo long?\n\nConfidential"
    )


def test_a_page_sized_picture_in_a_docx_is_a_warning(without_ocr):
    assert "page-sized pictures (1)" in parsed(docx_of_a_scan("Annex")).warnings[0]


def test_html_is_read_as_it_is_shown():
    page = """<html><title>Terms</title><script>let a = "<p>no"</script>
        <p>Fe<b>es</b>  are&nbsp;due<br>now &amp; <span style="display: none">never</span>here
        <table><tr><td><p>Audit<td><p>5<tr><td>Tax<td>6</table><!-- note --><pre>a\n  b</pre>"""
    assert parsed(page.encode()).text == (
        "Terms\n\nFees are due\nnow & here\n\nAudit\t5\nTax\t6\n\na\n  b"
    )
    assert parsed(b"<html>" + b"<font>" * 5000 + b"deep").text == "deep"


def test_a_page_is_read_in_the_charset_that_it_declares():
    page = '<html><meta charset="iso-8859-2"><p>Łódź'
    assert parsed(page.encode("iso8859_2")).text == "Łódź"
    assert parsed(page.encode(), "utf-8").text == "Łódź"


def test_an_email_is_read_once_and_its_attachments_follow():
    message = mail_of(EASTERN["gbk"], charset="gb2312", cte="base64")
    message.replace_header("Subject", "Für Müller")
    message.add_alternative(f"<p>{EASTERN['gbk']}</p>", subtype="html")
    message.add_attachment(pdf_of("x"), "application", "pdf", filename="Annex ü.pdf")
    content = parsed(message.as_bytes())
    head = "From: sales@example.com\nSubject: Für Müller"
    assert content.text == f"{head}\n\n{EASTERN['gbk']}\n\nAttachment: Annex ü.pdf\n\nx"
    assert content.warnings == []


def test_html_is_preferred_to_a_plain_part_that_only_points_at_it():
    message = mail_of("See the HTML.")
    message.add_alternative(f"<p>{'Pay the fee. ' * 5}", subtype="html")
    assert parsed(message.as_bytes()).text.count("Pay the fee.") == 5


def test_every_message_of_a_mailbox_is_read():
    messages = [mail_of("first"), mail_of("second")]
    messages[0].add_alternative("<p>first", subtype="html")
    box = b"".join(b"From a@example.com Mon Jan  5 09:00:00 2026\n" + bytes(m) for m in messages)
    assert [parsed(box).text.count(word) for word in ("first", "second")] == [1, 1]


def test_an_email_that_is_cut_short_says_so():
    message = mail_of("Pay the fee.")
    message.add_alternative("<p>Pay the fee.", subtype="html")
    assert "cut short" in parsed(message.as_bytes()[:-50]).warnings[0]


UNREADABLE = {
    "scanned, or pictures without text. OCR is not installed": lambda: pdf_of(SCAN, SCAN),
    "pages are blank": lambda: pdf_of(""),
    "PDF is encrypted": lambda: pdf_of("fee", encrypt="secret"),
    "PDF is damaged": lambda: pdf_of("fee")[:400],
    "zip file is damaged": lambda: docx_of("fee")[:4000],
    "DOCX holds no text": lambda: docx_of(""),
    "pictures need OCR.*pip install ...ocr": picture,
    "no text. Some page-sized pictures": docx_of_a_scan,
    "file is encrypted": lambda: compound_file({"EncryptedPackage": b"x"}),
    "Office format that is not read": lambda: compound_file({"VisioDocument": b"x"}),
    "Office file is damaged": lambda: b"\xd0\xcf\x11\xe0" + bytes(512),
    "zip archive": lambda: zip_of({"a.txt": ""}),
    "tar archive": tar_gz,
    "gzip file is damaged": lambda: gzip.compress(WESTERN.encode())[:-12],
    "several times over": lambda: gzip.compress(gzip.compress(gzip.compress(b"fee"))),
    "shows no text": lambda: b"<html><script>fill()</script>",
    "e-mail is encrypted": lambda: bytes(
        mail_of(b"x", maintype="application", subtype="pkcs7-mime")
    ),
}


@pytest.mark.parametrize("words", UNREADABLE)
def test_an_unreadable_file_is_refused_with_the_cause(words, without_ocr):
    with pytest.raises(InputError, match=words):
        parsed(UNREADABLE[words]())


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: docx_of(data.decode())])
def test_a_small_file_cannot_expand_without_limit(pack):
    data = pack(b"fee " * 100_000)
    assert len(data) < 50_000
    with pytest.raises(InputError, match="expands to more than the limit of 50,000 bytes"):
        read_file(data, limits=Limits(size=50_000))


def test_extraction_is_stopped_at_the_time_limit():
    before = psutil.Process().children()
    with pytest.raises(InputError, match="took over the limit"):
        read_file(pdf_of("fee"), limits=Limits(seconds=0.001))
    assert psutil.Process().children() == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits address space")
def test_extraction_is_stopped_at_the_memory_limit():
    data = gzip.compress(b"fee " * 2**18) * 200
    with pytest.raises(InputError, match="more memory than the limit"):
        read_file(data, limits=Limits(memory=128 * 2**20))


def test_a_parser_that_crashes_is_an_error_about_the_file(monkeypatch):
    before, messages = psutil.Process().children(), Child.messages

    def killed(self):
        [child] = set(psutil.Process().children()) - set(before)
        child.kill()
        return messages(self)

    monkeypatch.setattr(Child, "messages", killed)
    with pytest.raises(InputError, match="made its parser stop"):
        read_file(pdf_of("fee"))


def test_a_parser_is_out_of_reach_of_ctrl_c_but_shares_its_callers_processor_time():
    before = psutil.Process().children()
    with Child(b"", None, Limits(), {}):
        [child] = set(psutil.Process().children()) - set(before)
        assert os.getpgid(child.pid) != os.getpgid(0)
        assert os.getsid(child.pid) == os.getsid(0)  # Linux divides the cores among sessions
