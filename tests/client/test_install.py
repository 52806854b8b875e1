"""The client needs only what its own project declares. `make check-install` really installs it."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]
OWN, WHOLE = (
    tomllib.loads((ROOT / x / "pyproject.toml").read_text())["project"] for x in ("client", "")
)


def test_both_wheels_have_one_version_and_the_same_needs():
    assert OWN["version"] == WHOLE["version"]
    assert set(OWN["dependencies"]) < set(WHOLE["dependencies"])
    assert f"## {OWN['version']}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_it_imports_only_what_it_declares():
    source = "".join(file.read_text() for file in ROOT.glob("client/unabridged_client/**/*.py"))
    imported = set(re.findall(r"^ *(?:from|import) (\w+)", source, re.MULTILINE))
    outside, owners = (
        imported - sys.stdlib_module_names - {"unabridged_client"},
        packages_distributions(),
    )
    declared = {each.partition(">")[0] for each in OWN["dependencies"]}
    assert {owners[name][0].lower() for name in outside} == declared


def test_the_main_package_gives_the_same_client_and_loads_no_model_code():
    script = """
import sys, unabridged_client
from unabridged import Client
assert Client is unabridged_client.Client
assert not {"numpy", "unabridged_model"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
