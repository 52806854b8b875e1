import pytest
from playwright.sync_api import expect, sync_playwright

from tests.needs import need
from tests.service.page.gestures import CHROMIUM, OFFLINE
from unabridged.config.settings import Settings
from unabridged.engine.model import Model

expect.set_options(timeout=60_000)  # only ends a test that hangs


@pytest.fixture(scope="module")
def browser():
    need(CHROMIUM, "needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture(scope="session")
def nli(bundles):
    return Model.of("nli", bundles("bert", "nli"), Settings(precision="fp32"))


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
