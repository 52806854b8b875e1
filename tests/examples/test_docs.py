"""Today's manual. An example that the release's has too is run by tests/release."""

import re

import httpx
import pytest

from tests import manual
from tests.manual import ROOT
from unabridged.config.settings import Settings

PAGES, RELEASED = manual.pages_of_today(), manual.pages_of_the_release().values()


@pytest.mark.parametrize(
    ("language", "code"), manual.blocks(PAGES, "bash", "python", but_for=RELEASED)
)
@pytest.mark.timeout(1800)  # on a new machine the first waits for the default models
def test_a_snippet_runs(language, code, run):
    run(code, language)


def test_every_route_has_an_example_whose_reply_is_as_shown(run, url):
    for code, shown, real in manual.replies(PAGES["routes"], run):
        assert list(manual.differences(shown, real)) == [], code
    headings = re.findall(r"^### (.*) (/.*)", PAGES["routes"], re.MULTILINE)
    paths = httpx.get(f"{url}/openapi.json", trust_env=False).json()["paths"]
    assert {(method, path) for methods, path in headings for method in methods.split(", ")} == {
        (method.upper(), path.replace("_id}", "}")) for path in paths for method in paths[path]
    }


@pytest.mark.parametrize(("language", "code"), manual.blocks(PAGES, "sh"))
def test_a_long_command_has_its_target_or_options(language, code):
    manual.check_long_commands(code)


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            file = page.parent / target if target else page
            assert file.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
                ]


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "configuration.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []
