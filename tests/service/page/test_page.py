import base64
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.files import SCAN, pdf_of
from tests.needs import need
from tests.service.harness import leftovers, read_directly, until
from tests.texts import prose

QUESTION = "Who shall pay?"
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=2</script><b>&amp;</b>'
TEXT = f"😀👩‍👩‍👧 {MARKUP}\r\n{prose(1500)}"

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_BEFORE_MARK = """() => {
    const range = new Range();
    range.setStart(document.getElementById("text"), 0);
    range.setEndBefore(document.querySelector("mark"));
    return range.toString();
}"""
_DROP = """([name, encoded]) => {
    const dataTransfer = new DataTransfer();
    const bytes = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
    dataTransfer.items.add(new File([bytes], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""

expect.set_options(timeout=60_000)  # only ends a test that hangs


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    need(chromium, "needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_OFFLINE)


@pytest.fixture
def page(browser):
    """A tab in which any script error, or any request to another site, fails the test."""
    faults, sites = [], set()
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: sites.add(request.url.split("/")[2]))
        yield page
    assert (faults, len(sites)) == ([], 1)


def drop(page, name, data):
    page.evaluate(_DROP, [name, base64.b64encode(data).decode()])


def ask(page):
    expect(page.get_by_label("Question", exact=True)).to_be_focused()
    page.keyboard.type(f"{QUESTION}\n")


def assert_highlights(page, text, answer):
    marks = page.locator("mark")
    expect(marks.first).to_be_in_viewport()
    assert "".join(marks.all_text_contents()) == answer["text"]
    assert page.evaluate(_BEFORE_MARK) == text[: answer["start"]]


def test_a_keyboard_and_a_key_lead_from_a_file_to_its_highlighted_answers(page, serve, models):
    api = serve(api_key=["secret"])
    page.on("filechooser", lambda _: None)  # Chromium takes a moment to start handing them over
    page.goto(api.url)
    for reason, key in (("needs a key", "wrong"), ("was refused", "secret")):
        expect(page.get_by_role("dialog")).to_contain_text(reason)
        page.keyboard.type(f"{key}\n")
    expect(page.get_by_role("button", name="Choose a file")).to_be_focused()
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Enter")
    chooser.value.set_files({"name": "<i>.txt", "mimeType": "", "buffer": TEXT.encode("utf-16")})

    label = read_directly(models["label"], TEXT)
    expect(page.locator("#verdict")).to_have_text(label["label"])
    expect(page.locator("#label-usage")).to_have_text(
        f"Read all: {label['usage']['windows']} windows"
    )
    assert page.locator("#text").text_content() == TEXT
    assert page.locator("#text :not(.block), #file-name *").count() == 0
    assert page.title() == "Unabridged"

    ask(page)
    answers = read_directly(models["qa"], TEXT, questions=[QUESTION], top_k=3)["results"][0][
        "answers"
    ]
    assert "😀" in TEXT[: answers[0]["start"]]
    assert_highlights(page, TEXT, answers[0])
    page.keyboard.press("Tab")  # the Ask button
    for answer in answers:
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        assert_highlights(page, TEXT, answer)

    page.keyboard.press("Tab")
    page.keyboard.press("End")
    last = read_directly(models["label"], TEXT, window_scores=True)["window_scores"][-1]["scores"]
    best = max(last, key=last.get)
    expect(page.get_by_role("slider")).to_have_attribute(
        "aria-valuetext", f"100% of the way: {best} {last[best]:.2f}"
    )
    expect(page.locator(".block").last).to_be_in_viewport()


def test_a_dropped_pdf_shows_pages_and_warnings_and_a_scan_its_cause(page, api):
    page.goto(api.url)
    drop(page, "scan.pdf", pdf_of(SCAN))
    expect(page.get_by_role("alert")).to_contain_text("scan.pdf: The PDF has no text to read")
    drop(page, "terms.pdf", pdf_of(SCAN, "The buyer shall pay the fee."))
    ask(page)
    expect(page.locator(".answer").first).to_contain_text("page 2")
    expect(page.locator("[data-page='2'] mark")).to_be_visible()
    expect(page.get_by_label("Warnings")).to_contain_text("1 of 2 pages could not be read")
    expect(page.get_by_role("alert")).to_be_hidden()
    page.reload()
    until(lambda: leftovers(api.ingress.settings) == [])


def test_a_book_is_laid_out_only_where_it_is_seen_and_a_question_can_be_stopped(
    page, serve, models
):
    api, gate = serve([models["qa"]]), threading.Event()
    api.runners["qa"].before = lambda passes: gate.wait(60)
    book = prose(200_000) + "😀" * 9000
    page.goto(api.url)
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "book.txt", "mimeType": "", "buffer": book.encode()}
    )
    try:
        ask(page)
        assert page.locator("#text").text_content() == book
        [document] = api.get("/v1/documents").json()["documents"]
        until(lambda: page.wait_for_timeout(20) or api.readings(document["id"]))
        page.get_by_role("button", name="Stop").click()
        assert api.ended(document["id"])[0]["status"] == "cancelled"
    finally:
        gate.set()
    page.get_by_role("slider").press("End")
    expect(page.locator(".block").last).to_be_in_viewport()
    drawn = page.evaluate(
        "[...document.querySelectorAll('.block')].map((block) => !!block.innerText)"
    )
    assert 0 < sum(drawn) < len(drawn) / 20


def test_a_page_on_an_allowed_origin_can_upload_and_another_cannot(browser, serve):
    upload = """async (url) => {
        const tus = { "Tus-Resumable": "1.0.0", Authorization: "Bearer key" };
        const length = { ...tus, "Upload-Length": "3" };
        const made = await fetch(url, { method: "POST", headers: length });
        const bytes = { "Upload-Offset": "0", "Content-Type": "application/offset+octet-stream" };
        const place = new URL(made.headers.get("Location"), url);
        const patch = { method: "PATCH", headers: { ...tus, ...bytes }, body: "fee" };
        const sent = await fetch(place, patch);
        return sent.headers.get("Upload-Offset");
    }"""
    site, other = serve(), serve()
    api = serve(api_key="key", allowed_origins=site.url)
    with browser.new_page() as page:
        page.goto(f"{site.url}/healthz")
        assert page.evaluate(upload, f"{api.url}/v1/uploads") == "3"
        page.goto(f"{other.url}/healthz")
        with pytest.raises(Exception, match="Failed to fetch"):
            page.evaluate(upload, f"{api.url}/v1/uploads")
