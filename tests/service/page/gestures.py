"""What a person does on the page."""

import base64
import shutil

from playwright.sync_api import expect

QUESTION = "Who shall pay?"
# The headless shell comes first, since it opens a tab with a third of the work.
_BROWSERS = "chromium-headless-shell", "chromium", "google-chrome"
CHROMIUM = next(filter(None, map(shutil.which, _BROWSERS)), None)
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

_SELECT = """(words) => {
    const nodes = [], walker = document.createTreeWalker(document.getElementById("text"), 4);
    while (walker.nextNode()) nodes.push(walker.currentNode);
    const placeOf = (offset) => {
        for (const node of nodes)
            if ((offset -= node.length) <= 0) return [node, offset + node.length];
    };
    const start = nodes.map(({ data }) => data).join("").indexOf(words);
    getSelection().setBaseAndExtent(...placeOf(start), ...placeOf(start + words.length));
}"""
_BEFORE_MARK = """() => {
    const range = new Range();
    range.setStart(document.getElementById("text"), 0);
    range.setEndBefore(document.querySelector("#text mark"));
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


def drop_from_disk(page, *paths):
    """As a file manager does. A script cannot make a drop that holds a folder."""
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 200, "y": 200, "data": data})


def paste(page, text):
    """Through the clipboard, into whatever has the focus."""
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("ControlOrMeta+V")


def select(page, words):
    """In the document, for the cell that is open."""
    page.evaluate(_SELECT, words)
    expect(page.get_by_label("Quote")).to_have_value(words)


def ask(page, question=QUESTION):
    expect(page.get_by_label("Question", exact=True)).to_be_focused()
    page.keyboard.type(f"{question}\n")


def assert_highlights(page, text, answer):
    marks = page.locator("#text mark")
    expect(marks.first).to_be_in_viewport()
    assert "".join(marks.all_text_contents()) == answer["text"]
    assert page.evaluate(_BEFORE_MARK) == text[: answer["start"]]
