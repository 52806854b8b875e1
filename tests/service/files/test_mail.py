import base64
import gzip
import struct

import compressed_rtf
import pytest

from tests.files import compound_file, docx_of, mail_of, parsed, pdf_of, picture

HEAD = "From: sales@example.com\nSubject: Terms\n\n"


def attach(message, name, data):
    message.add_attachment(data, "application", "octet-stream", filename=name)
    return message


@pytest.mark.parametrize(
    ("plain", "html", "text"),
    [
        ("Your mail client cannot show this. " * 5, "Pay $5.", "Pay $5."),
        (
            "Pay in 9030 days, 106 times",
            "Pay in <s>90</s>30 days, 10<sup>6</sup> times",
            "Pay in 30 days, 10⁶ times",
        ),
        (
            "The fee is five dollars a month.",
            "<img src=a>Unsubscribe",
            "Unsubscribe\n\nThe fee is five dollars a month.\n",
        ),
        ("Pay $5 in a browser.", "Unsubscribe", "Unsubscribe\n\nPay $5 in a browser.\n"),
        ("Pay $5.", "<img src=a>", "Pay $5.\n"),
    ],
)
def test_the_version_that_is_shown_is_read_and_no_fact_is_lost(plain, html, text):
    message = mail_of(plain)
    message.add_alternative(html, subtype="html")
    assert parsed(bytes(message)).text == HEAD + text


@pytest.mark.parametrize(("delsp", "text"), [("yes", "$1,250"), ("no", "$1,2 50")])
def test_flowed_lines_are_joined_within_their_quote(delsp, text):
    body = "$1,2 \r\n50\r\n> a  \r\n> b \r\n>> c\r\n From me\r\n-- \r\nAnn"
    head = f"From: a\nContent-Type: text/plain; format=Flowed; delsp={delsp}\n\n"
    lines = parsed((head + body).encode()).text.split("\n")[2:]
    assert [" ".join(line.split()) for line in lines] == [
        text,
        "> a b",
        ">> c",
        "From me",
        "--",
        "Ann",
    ]


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_a_message_may_have_any_line_ends(line_end):
    data = bytes(mail_of("Pay €5.", cte="quoted-printable")).replace(b"\n", line_end)
    assert parsed(data).text.strip() == f"{HEAD}Pay €5."


def test_attachments_are_read_and_a_bad_one_is_a_warning():
    inner = attach(mail_of("Inner"), "a.pdf", pdf_of("Page one", "Page two"))
    message = attach(attach(mail_of("Outer"), "b.docx", docx_of("Fee")), "c.pdf", b"%PDF-1.4 no")
    message.add_attachment(inner)
    message.add_attachment(picture(), "image", "png", filename="logo.png", disposition="inline")
    content = parsed(bytes(message))
    for words in ("Outer", "Attachment: b.docx\n\nFee", "Inner", "Page one\n\nPage two"):
        assert words in content.text
    assert content.warnings == [
        "The attachment c.pdf was not read. The PDF is damaged or cut short. "
        "Save or download it again.",
    ]


def test_attachments_share_one_limit():
    message = mail_of("Outer")
    for name in ("a", "b"):
        attach(message, name, gzip.compress(b"fee " * 1500))
    content = parsed(bytes(message), size=10_000)
    assert content.text.count("fee") == 1500
    assert "attachment b was not read. The file expands" in content.warnings[0]


def test_attachments_do_not_nest_without_end():
    data = b"secret"
    for _ in range(6):
        data = bytes(attach(mail_of("Outer"), "a.eml", data))
    content = parsed(data)
    assert "secret" not in content.text
    assert "too deep" in content.warnings[0]


def outlook(strings, binaries=(), **storages):
    streams = {f"__substg1.0_{id}001F": text.encode("utf-16-le") for id, text in strings.items()}
    streams |= {f"__substg1.0_{id}0102": data for id, data in binaries}
    return {"__properties_version1.0": bytes(32), **streams, **storages}


def test_an_outlook_message_is_read_with_what_is_attached_to_it():
    rtf = compressed_rtf.compress(rb"{\rtf1 It lasts 10{\super 6} cycles\par}")
    inner = outlook({"0037": "Old"}, [("1009", rtf)])
    attached = {
        "__attach_version1.0_#00000000": outlook({"3707": "a.pdf"}, [("3701", pdf_of("Fee"))]),
        "__attach_version1.0_#00000001": outlook({}, **{"__substg1.0_3701000D": inner}),
    }
    message = outlook(
        {"0037": "Für", "1000": "9030"}, [("1013", "<s>90</s>30 Łódź".encode("cp1250"))], **attached
    )
    ticks = (1_700_000_000 + 11_644_473_600) * 10**7
    message["__properties_version1.0"] += struct.pack(
        "<HHIQHHIQ", 64, 0x39, 0, ticks, 3, 0x3FDE, 0, 1250
    )
    assert parsed(compound_file(message)).text == (
        "Date: Tue, 14 Nov 2023 22:13:20 +0000\nSubject: Für\n\n30 Łódź\n\n"
        "Attachment: a.pdf\n\nFee\n\nSubject: Old\n\nIt lasts 10⁶ cycles"
    )


INNER = f"{HEAD}Pay $5,000."


@pytest.mark.parametrize(
    ("kind", "transfer", "body", "text"),
    [
        ("text/plain", "quoted-printable", "$5,0= \n0=\t\r\n0", "$5,000"),
        ("text/plain", "Base64 ", "JDUsMDAw", "$5,000"),
        ("message/rfc822", "base64", base64.b64encode(INNER.encode()).decode(), INNER),
        ("message/rfc822", "quoted-printable", INNER.replace(",0", "=2C=\n0"), INNER),
        ("message/delivery-status", "7bit", "A: b\n\nStatus: 5.1.1", "A: b\nStatus: 5.1.1"),
    ],
)
def test_a_part_is_decoded_as_mail_programs_do(kind, transfer, body, text):
    head = f"From: a\nContent-Type: {kind}\nContent-Transfer-Encoding: {transfer}\n\n"
    assert parsed((head + body).encode()).text == f"From: a\n\n{text}"
