"""The page's main paths in Chromium, on `unabridged serve` with the real default models.

It asks a PDF, searches, asks and reviews a collection, corrects cells, restarts the service and
teaches from the corrections. It leaves a picture of each step, at two widths.
"""

import argparse
import contextlib
import socket
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright
from reportlab.pdfgen.canvas import Canvas

from tests.install_check import wait_for
from tests.service.page.gestures import CHROMIUM, OFFLINE, ask, select
from unabridged.config.settings import DEFAULT_MODELS
from unabridged.engine.endpoints.judge import JudgeEndpoint

EXAMPLES = Path(__file__).parents[1] / "examples"
CONTRACTS = sorted((EXAMPLES / "contracts").iterdir())
DESK, PHONE = {"width": 1280, "height": 760}, {"width": 390, "height": 780}
LAW = "This Agreement is governed by the laws of New South Wales."

_PATIENCE = 300_000  # milliseconds
_LINES = 48  # on a page


@contextlib.contextmanager
def serving(port: int, data: Path) -> Iterator[None]:
    models = [*((x, DEFAULT_MODELS[x]) for x in ("qa", "vectors")), JudgeEndpoint.default_model]
    command = [sys.executable, "-m", "unabridged", "serve", f"--port={port}", f"--data-dir={data}"]
    with subprocess.Popen([*command, *(f"--model={k}={v}" for k, v in models)]) as service:
        try:
            wait_for(f"http://127.0.0.1:{port}/readyz", service)
            yield
        finally:
            service.terminate()


def printed(text: str, path: Path) -> Path:
    lines = [part for line in text.splitlines() for part in textwrap.wrap(line, 92) or [""]]
    canvas = Canvas(str(path))
    for first in range(0, len(lines), _LINES):
        block = canvas.beginText(72, 770)
        block.setFont("Times-Roman", 11, 14.5)
        block.textLines(lines[first : first + _LINES])
        canvas.drawText(block)
        canvas.showPage()
    canvas.save()
    return path


class Visit:
    def __init__(self, page: Page, url: str, out: Path) -> None:
        self.page, self.url, self.out = page, url, out

    def picture(self, name: str) -> None:
        self.page.screenshot(path=self.out / f"{name}.png")
        self.page.set_viewport_size(PHONE)
        self.page.screenshot(path=self.out / f"{name}-phone.png")
        assert self.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        self.page.set_viewport_size(DESK)
        print(f"ok: {name}", flush=True)

    def press(self, name: str) -> None:
        self.page.get_by_role("button", name=name, exact=True).click()

    def follow(self, name: str) -> None:
        self.page.get_by_role("link", name=name).first.click()

    def document(self, pdf: Path) -> None:
        page, card = self.page, self.page.locator(".result").first
        page.goto(self.url)
        page.get_by_label("File", exact=True).set_input_files(pdf)
        ask(page, "May the Customer audit the records?")
        expect(page.locator("#advice")).to_contain_text("Put it as a statement")
        page.get_by_label("Statement", exact=True).fill("The Customer may audit the records.")
        self.press("Check")
        expect(card.locator(".ruling strong")).to_have_text("Yes")
        page.get_by_role("radio", name="A question").check()
        page.get_by_label("Question", exact=True).fill("When must invoices be paid?")
        self.press("Ask")
        expect(card.locator("[aria-current]")).to_contain_text("45")
        expect(page.locator("#picture canvas")).to_be_visible()
        expect(page.locator("#picture-note")).to_be_empty()
        self.picture("page")

    def collection(self) -> None:
        page = self.page
        self.follow("Unabridged")
        page.get_by_label("Collection", exact=True).fill("Contracts")
        page.get_by_label("File", exact=True).set_input_files(CONTRACTS)
        expect(page.locator("#indexed")).to_have_text("3 documents, 3 ready to search")
        page.get_by_label("Words or a question").fill("xylophone")
        self.press("Search")
        expect(page.locator("#hits .warning")).to_contain_text("No hit matches a word")
        page.get_by_label("Words or a question").fill("terminating the agreement")
        self.press("Search")
        expect(page.locator(".hits mark", has_text="terminate").first).to_be_visible()
        self.picture("search")
        page.get_by_label("Words or a question").fill("Which law governs the agreement?")
        self.press("Ask")
        self.follow("Ask each document")
        expect(page.locator(".account")).to_contain_text("3 of 3 documents")
        expect(page.locator(".hits")).to_contain_text("New South Wales")
        self.picture("answers")

    def review(self) -> None:
        page = self.page
        self.press("Start a review")
        expect(page.locator("#review-facts")).to_contain_text("3 of 3 documents reviewed")
        page.locator("a[href$='field=governing_law']").first.click()
        expect(page.get_by_label("Value")).to_have_value("New South Wales")
        select(page, LAW)
        page.get_by_label("Value").fill("NSW, Australia")
        self.picture("cell")
        self.follow("Save, and back")
        page.locator("a[href$='field=termination_for_convenience']").nth(1).click()
        self.press("Not in this document")
        expect(page.locator("#cell-status")).to_contain_text("checked")
        self.follow("Back to the table")
        expect(page.locator("#review-facts")).to_contain_text("2 checked")
        page.locator("#grid").evaluate("(grid) => grid.scrollTo(0, 0)")
        self.picture("review")

    def after_a_restart(self) -> None:
        page = self.page
        page.goto(self.url)
        expect(page.locator("#all-reviews")).to_contain_text("2 checked")
        self.picture("home")
        self.follow("contract.pdf")
        expect(page.locator(".result")).to_have_count(2)
        expect(page.locator("#results")).to_contain_text("45")
        self.follow("Unabridged")
        page.locator("#all-reviews a").click()
        expect(page.locator("#rows")).to_contain_text("NSW, Australia")
        self.press("Teach from corrections")
        expect(page.get_by_role("dialog")).to_contain_text("termination for convenience")
        self.picture("lessons")
        self.press("Close")
        self.follow("Contracts")
        page.get_by_label("Fields").select_option("questions")
        page.get_by_label("Your statements").fill(LAW)
        self.picture("columns")
        self.press("Start a review")
        expect(page.locator("#review-facts")).to_contain_text("3 of 3 documents reviewed")
        expect(page.locator("td span").first).to_have_text("yes")
        self.picture("statements")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("build/page"), help="for the pictures")
    out = parser.parse_args().out
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    expect.set_options(timeout=_PATIENCE)
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder, faults = Path(name), []
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport=DESK)
        page.set_default_timeout(_PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        visit = Visit(page, f"http://127.0.0.1:{port}", out)
        with serving(port, folder / "data"):
            text = (EXAMPLES / "contract.txt").read_text("utf-8")
            visit.document(printed(text, folder / "contract.pdf"))
            visit.collection()
            visit.review()
        with serving(port, folder / "data"):
            visit.after_a_restart()
    if faults:
        sys.exit(f"The page's scripts failed: {faults}")
    print(f"The page works. Its pictures are in {out}.")


if __name__ == "__main__":
    main()
