"""Every example in the release's manual, against today's code."""

import re

import pytest

from tests import manual
from tests.manual import ROOT
from tests.needs import need

PAGES = manual.pages_of_the_release()


@pytest.fixture
def pages():
    need(PAGES, f"needs commit {manual.RELEASE}: use a clone with its whole history")
    return PAGES


@pytest.mark.parametrize(("language", "code"), manual.blocks(PAGES, "bash", "python"))
@pytest.mark.timeout(1800)  # on a new machine the first waits for the default models
def test_a_snippet_runs(language, code, run):
    run(code, language)


def test_a_reply_has_lost_only_what_the_changelog_names(pages, run):
    named = re.findall(r"`(\w+)`", (ROOT / "CHANGELOG.md").read_text().partition("### Removed")[2])
    found = {
        (how, key)
        for _, shown, real in manual.replies(pages["routes"], run)
        for how, key in manual.differences(shown, real)
        if how != "new"
    }
    assert found == {("lost", "other_models"), ("lost", "other_readings")}
    assert {key for _, key in found} <= set(named)


def test_its_tutorial_and_todays_lead_to_a_taught_clause(pages, run):
    for steps in {tuple(manual.session(x["tutorial"])) for x in (pages, manual.pages_of_today())}:
        assert re.match(r"payment .*invoice", run("".join(x for x, _ in steps)).splitlines()[-1])


@pytest.mark.parametrize(("language", "code"), manual.blocks(PAGES, "sh"))
def test_a_long_command_has_its_target_or_options(language, code):
    manual.check_long_commands(code)
