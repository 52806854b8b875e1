import threading
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.files import pdf_of
from tests.service.harness import leftovers, read_directly, until
from tests.service.page.gestures import QUESTION, ask, assert_highlights, drop
from tests.texts import prose
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged_model.bundle.calibration import Calibration

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=2</script><b>&amp;</b>'
TEXT = f"😀👩‍👩‍👧 {MARKUP}\r\n{prose(1500)}"

_HAS_MARKER = """() => {
    const canvas = document.querySelector("#picture canvas"), { width, height } = canvas;
    const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
    return new Uint32Array(data.buffer).includes(0xff66d1ff);
}"""


@pytest.fixture
def bold(models):
    """The model is random, and this one gives its answers all the same."""
    return replace(models["qa"], calibration=Calibration(threshold=0))


def visit(page, api, text=TEXT):
    page.goto(f"{api.url}/#/documents/{(id := api.store(text, name='terms.txt'))}")
    expect(page.locator(".block").first).to_be_visible()
    return id


def hold(api):
    gate = threading.Event()
    api.runners["qa"].before = lambda passes: gate.wait(60)
    return gate


def test_a_keyboard_and_a_key_lead_from_a_file_to_its_answers(page, serve, models, bold):
    api = serve([models["label"], bold], api_key=["secret"])
    page.on("filechooser", lambda _: None)  # Chromium takes a moment to start handing them over
    page.goto(api.url)
    for reason, key in (("needs a key", "wrong"), ("was refused", "secret")):
        expect(page.get_by_role("dialog")).to_contain_text(reason)
        page.keyboard.type(f"{key}\n")
    expect(page.get_by_role("button", name="Choose files")).to_be_focused()
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Enter")
    chooser.value.set_files({"name": "<i>.txt", "mimeType": "", "buffer": TEXT.encode("utf-16")})

    ask(page)
    assert page.locator("#text").text_content() == TEXT
    assert page.locator("#text :not(.block, mark), #trail i").count() == 0
    assert page.title() == "<i>.txt · Unabridged"
    [result] = read_directly(bold, TEXT, questions=[QUESTION], top_k=3)["results"]
    assert "😀" in TEXT[: result["answers"][0]["start"]]
    assert_highlights(page, TEXT, result["answers"][0])
    page.keyboard.press("Tab")  # the Ask button
    for answer in result["answers"]:
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        assert_highlights(page, TEXT, answer)

    expect(page.locator("#verdict")).to_be_empty()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")  # the first classifier
    label = read_directly(models["label"], TEXT, window_scores=True)
    expect(page.locator("#verdict")).to_have_text(f"{label['label']}by label")
    page.get_by_role("slider").press("End")
    last = label["window_scores"][-1]["scores"]
    best = max(last, key=last.get)
    expect(page.get_by_role("slider")).to_have_attribute(
        "aria-valuetext", f"100% of the way: {best} {last[best]:.2f}"
    )
    page.locator("#scroller").evaluate("(scroller) => scroller.scrollTo(0, 0)")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", "0")


def test_weak_guesses_are_set_apart_and_not_highlighted(page, serve, models):
    visit(
        page, serve([replace(models["qa"], calibration=Calibration(num_examples=20, threshold=1))])
    )
    ask(page, "Who insures lorries?")
    expect(page.get_by_text("No answer found.")).to_be_visible()
    expect(page.locator(".answer").first).to_be_hidden()
    assert page.locator("mark").count() == 0
    page.route("**/v1/qa", lambda route: route.fulfill(status=500), times=1)
    page.get_by_text("Weak guesses").click()
    expect(page.locator("details .fault")).to_be_visible()
    expect(page.locator(".result > .none")).to_have_text("absent No answer found.")
    page.get_by_role("button", name="Try again").click()
    page.locator(".answer").first.click()
    expect(page.locator("mark").first).to_be_visible()


def test_runners_up_under_the_threshold_are_left_out(page, serve, bold):
    [result] = read_directly(bold, TEXT, questions=[QUESTION], top_k=2)["results"]
    best, second = result["answers"]
    between = Calibration(num_examples=20, threshold=(best["score"] + second["score"]) / 2)
    visit(page, serve([replace(bold, calibration=between)]))
    ask(page)
    assert_highlights(page, TEXT, best)
    expect(page.locator(".answer span")).to_have_text([best["text"]])


def test_work_outlives_a_bad_file_a_reload_and_a_link_until_it_is_deleted(page, serve, bold):
    api = serve([bold])
    page.goto(api.url)
    drop(page, {"terms.pdf": pdf_of("", "The buyer shall pay the fee.").replace(b"%%EOF", b"")})
    ask(page)
    expect(page.locator(".answer").first).to_contain_text("page 2")
    expect(page.get_by_role("img", name="Page 2")).to_be_in_viewport()
    assert page.evaluate(_HAS_MARKER)
    page.get_by_role("button", name="Text only").click()
    expect(page.get_by_label("Warnings")).to_contain_text("The PDF is cut short")
    drop(page, {"blank.pdf": pdf_of("")})
    expect(page.get_by_role("alert")).to_contain_text("blank.pdf: The PDF has no text to read")
    expect(page.locator("[data-page='2'] mark")).to_be_visible()
    page.reload()
    expect(page.locator("[data-page='2'] mark")).to_be_visible()
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("/v1/classify", exact=True)).to_be_visible()  # with nothing from a CDN
    page.go_back()
    expect(page.locator("[data-page='2'] mark")).to_be_visible()
    address = page.url
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_role("button", name="Choose files")).to_be_visible()
    until(lambda: leftovers(api.ingress.settings) == [])
    page.goto(address)
    expect(page.get_by_role("alert")).to_have_text(
        "This document has expired, or has been deleted."
    )


def test_a_question_stays_in_its_box_until_the_service_takes_it(page, serve, bold):
    visit(page, serve([bold]))
    box = page.get_by_label("Question", exact=True)
    box.fill(long := " ".join(prose(200).split()))
    box.press("Enter")
    expect(page.locator(".fault")).to_contain_text("tokens")
    expect(page.locator(".fault")).not_to_contain_text("`")
    expect(box).to_have_value(long)
    page.route("**/v1/**", lambda route: route.abort())
    box.fill(QUESTION)
    box.press("Enter")
    expect(page.locator(".fault").first).to_contain_text("cannot be reached")
    page.unroute("**/v1/**")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("mark").first).to_be_visible()
    expect(box).to_have_value("")


def test_questions_and_statements_come_back_from_the_service(page, serve, bold, nli, decoder):
    api, statement = serve([decoder, bold, nli]), "The buyer shall pay the fee."
    id = visit(page, api, text := f"1. Fee\n\n1.1 {statement}")
    ask(page)
    expect(page.locator(".answer").first).to_contain_text("Fee")  # its section
    ask(page, "Does the buyer pay?")
    expect(page.locator("#advice")).to_contain_text("Put it as a statement")
    page.get_by_label("Statement", exact=True).fill(statement)
    page.keyboard.press("Enter")
    [result] = api.ask(task="judge", model="nli", text=text, statements=[statement])["results"]
    ruling = f"{result['verdict'].replace('_', ' ').capitalize()}{result['status']}"
    expect(page.locator(".ruling")).to_contain_text(ruling)
    page.get_by_role("link", name="Unabridged").click()
    page.get_by_role("link", name="terms.txt").click()
    expect(page.locator(".ruling")).to_contain_text(ruling)
    assert sorted(page.locator(".result h3").all_inner_texts()) == [statement, QUESTION]

    page.route("**/readings", lambda route: route.fulfill(status=500), times=2)
    page.goto(f"{api.url}/#/documents/{id}?q=Who+sells&q=Who+buys")
    expect(page.get_by_role("button", name="Try again")).to_have_count(2)
    page.get_by_role("button", name="Try again").first.click()
    expect(page.locator(".result").first.locator(".answer").first).to_be_visible()
    expect(page.locator(".result h3")).to_have_count(4)
    assert "q=Who+sells&q=Who+buys" in page.url


def test_a_question_that_was_asked_twice_goes_on_when_one_is_stopped(page, serve, bold):
    gate = hold(api := serve([bold]))
    id = visit(page, api)
    for _ in range(2):
        ask(page)
        expect(page.get_by_label("Question", exact=True)).to_have_value("")
    page.get_by_role("button", name="Stop").last.click()
    expect(page.get_by_text("Stopped")).to_be_visible()
    gate.set()
    expect(page.locator("mark").first).to_be_visible()
    assert [reading["status"] for reading in api.ended(id)] == ["done"]


def test_a_book_is_laid_out_only_where_it_is_seen_and_a_question_can_be_stopped(page, api):
    gate, book = hold(api), prose(200_000) + "😀" * 9000
    try:
        id = visit(page, api, book)
        ask(page)
        assert page.locator("#text").text_content() == book
        until(lambda: page.wait_for_timeout(20) or api.readings(id))
        page.get_by_role("button", name="Stop").click()
        assert api.ended(id)[0]["status"] == "cancelled"
    finally:
        gate.set()
    page.get_by_role("slider").press("End")
    expect(page.locator(".block").last).to_be_in_viewport()
    drawn = page.evaluate("[...document.querySelectorAll('.block')].map((x) => !!x.innerText)")
    assert 0 < sum(drawn) < len(drawn) / 20


def test_entities_are_marked_where_they_stand(page, serve, bundles):
    model = Model.of("names", bundles("bert", "tokens"), Settings(precision="fp32"))
    api, text = serve([model]), f"😀 {prose(60)}"
    visit(page, api, text)
    page.get_by_label("Model for entities").select_option("names")
    spans = api.ask(task="tag", text=text)["spans"]
    expect(page.locator(".tagged")).to_have_text([span["text"] for span in spans])
    page.locator("#span-labels button").first.click()
    assert_highlights(page, text, min(spans, key=lambda span: span["label"]))

    def only_the_last_label(route):
        state = route.fetch().json()
        state["result"]["spans"] = [max(spans, key=lambda span: span["label"])]
        route.fulfill(json=state)

    keys = page.locator("#span-labels button")
    assert keys.count() > 1
    colour = keys.last.get_attribute("style")
    page.route("**/readings", only_the_last_label)
    page.reload()
    expect(keys).to_have_count(1)
    expect(keys).to_have_attribute("style", colour)


def test_a_phone_takes_a_pasted_text_and_shows_the_answer(page, serve, bold):
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(serve([bold]).url)
    page.get_by_label("Text", exact=True).fill(f"שלום עולם.\n{prose(300)}")
    page.get_by_role("button", name="Open").click()
    ask(page)
    expect(page.locator("mark").first).to_be_in_viewport()
    expect(page.locator(".answer").first).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    first_letter = """() => {
        const range = new Range();
        range.setStart(document.querySelector(".block").firstChild, 0);
        range.setEnd(range.startContainer, 1);
        return range.getBoundingClientRect().x;
    }"""
    assert page.evaluate(first_letter) > 300

    page.evaluate("""() => {
        const clipboardData = new DataTransfer();
        clipboardData.setData("text/plain", "Another text.");
        document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }""")
    expect(page.locator("#text")).to_have_text("Another text.")
