"""What a person does on the page."""

import base64

from playwright.sync_api import expect

QUESTION = "Who shall pay?"

_BEFORE_MARK = """() => {
    const range = new Range();
    range.setStart(document.getElementById("text"), 0);
    range.setEndBefore(document.querySelector("mark"));
    return range.toString();
}"""
_DROP = """(files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, encoded] of files) {
        const bytes = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
        dataTransfer.items.add(new File([bytes], name, { lastModified: 1 }));
    }
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def drop(page, files):
    page.evaluate(_DROP, [[name, base64.b64encode(data).decode()] for name, data in files.items()])


def ask(page, question=QUESTION):
    expect(page.get_by_label("Question", exact=True)).to_be_focused()
    page.keyboard.type(f"{question}\n")


def assert_highlights(page, text, answer):
    marks = page.locator("mark")
    expect(marks.first).to_be_in_viewport()
    assert "".join(marks.all_text_contents()) == answer["text"]
    assert page.evaluate(_BEFORE_MARK) == text[: answer["start"]]
