"""The commands and snippets of the README and docs/, with tiny models in place of the real."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from tests.service.harness import local_service
from tests.texts import prose
from unabridged.cli import app
from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.tasks.model import Model

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(*languages):
    return [
        pytest.param(language, code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, (language, code) in enumerate(
            re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
        )
        if language in languages
    ]


@pytest.fixture(scope="module")
def tiny(bundles):
    return {
        "qa": bundles("roberta", "span"),
        "sentiment": bundles("bert", "single_label"),
        "entities": bundles("bert", "tokens"),
        "vectors": bundles("bert", "vector"),
        "reranker": bundles("bert", "one_logit"),
    }


@pytest.fixture(scope="module")
def url(tiny, tmp_path_factory):
    settings = Settings(data_dir=tmp_path_factory.mktemp("store"))
    with local_service(settings, [Model.of(*each, settings) for each in tiny.items()]) as api:
        api.store("The buyer pays.", collection="deals")
        yield api.url


@pytest.mark.parametrize(("language", "code"), blocks("bash", "python"))
def test_a_snippet_runs(language, code, tiny, url, checkpoints, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("_*"))
    rows = [{"text": prose(60, n), "label": ("negative", "positive")[n % 2]} for n in range(8)]
    (tmp_path / "reviews.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    stand_ins = {
        "http://127.0.0.1:8000": url,
        f"--model {DEFAULT_MODELS['sentiment']}": f"--model {tiny['sentiment'].path}",
        DEFAULT_MODELS["sentiment"]: checkpoints("bert", "single_label"),
        DEFAULT_MODELS["vectors"]: checkpoints("bert", "vector"),
        "answerdotai/ModernBERT-base": checkpoints("modernbert", None),
    }
    for real, stand_in in stand_ins.items():
        code = code.replace(real, str(stand_in))
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "UNABRIDGED_MODEL": ",".join(f"{name}={each.path}" for name, each in tiny.items()),
        "no_proxy": "*",
    }
    environment.pop("HF_HUB_OFFLINE", None)  # InferenceClient would refuse even loopback
    program = ["bash", "-euo", "pipefail"] if language == "bash" else [sys.executable]
    done = subprocess.run(
        [*program, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr + done.stdout


@pytest.mark.parametrize(("language", "code"), blocks("sh"))
def test_a_long_command_has_its_target_or_options(language, code):
    commands = typer.main.get_command(app).commands
    for line in code.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["make"]:
            subprocess.run(["make", "--dry-run", *words[1:]], cwd=ROOT, check=True)
        elif words[:1] == ["unabridged"]:
            commands[words[1]].make_context(words[1], words[2:])
        elif words[:2] == ["python", "-m"]:
            assert (ROOT / words[2].replace(".", "/")).with_suffix(".py").exists()
        else:
            assert words[0] in ("pip", "docker", "kubectl", "ray")


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            file = page.parent / target if target else page
            assert file.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
                assert anchor in [each.lower().replace(" ", "-") for each in headings]


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "configuration.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []
