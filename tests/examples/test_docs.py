"""The commands and snippets of the README and docs/, with tiny models in place of the real."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import typer

from tests.service.harness import local_service
from tests.texts import prose
from unabridged.cli import app
from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.engine.model import Model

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


@pytest.fixture
def run(tiny, url, checkpoints, tmp_path):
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
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "UNABRIDGED_MODEL": ",".join(f"{name}={each.path}" for name, each in tiny.items()),
        "no_proxy": "*",
    }
    environment.pop("HF_HUB_OFFLINE", None)  # InferenceClient would refuse even loopback

    def output_of(code, language="bash"):
        for real, stand_in in stand_ins.items():
            code = code.replace(real, str(stand_in))
        program = ["bash", "-euo", "pipefail"] if language == "bash" else [sys.executable]
        done = subprocess.run(
            [*program, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr + done.stdout
        return done.stdout

    return output_of


@pytest.mark.parametrize(("language", "code"), blocks("bash", "python"))
@pytest.mark.timeout(1800)  # on a new machine the first waits for the default models
def test_a_snippet_runs(language, code, run):
    run(code, language)


def session(name):
    """A page's `shell` blocks, each with the JSON that follows it, if any."""
    pattern = r"^```shell\n(.*?)^```\n(?:\n```json\n(.*?)^```)?"
    return re.findall(pattern, (ROOT / "docs" / name).read_text(), re.MULTILINE | re.DOTALL)


def assert_same_shape(shown, real, place):
    """The same keys and kinds of value. What a model finds, or has yet to find, can differ."""
    if isinstance(shown, dict) and isinstance(real, dict):
        if not place.endswith((".scores", ".logits")):
            assert shown.keys() == real.keys(), place
        for key in shown.keys() & real.keys():
            assert_same_shape(shown[key], real[key], f"{place}.{key}")
    elif isinstance(shown, list) and isinstance(real, list):
        for one, other in zip(shown[:1], real, strict=False):
            assert_same_shape(one, other, place)
    elif None not in (shown, real):
        assert type(shown) is type(real) or {type(shown), type(real)} == {int, float}, place


def test_every_route_has_an_example_whose_reply_is_as_shown(run, url):
    steps, border = session("routes.md"), "-- next --"
    script = f"echo {border}\n".join(code for code, _ in steps)
    outputs = run(f'curl() {{ command curl --fail-with-body "$@"; }}\n{script}').split(border)
    for (code, shown), output in zip(steps, outputs, strict=True):
        if shown:
            assert_same_shape(json.loads(shown), json.loads(output), code)
    headings = re.findall(r"^### (.*) (/.*)", (ROOT / "docs/routes.md").read_text(), re.MULTILINE)
    paths = httpx.get(f"{url}/openapi.json", trust_env=False).json()["paths"]
    assert {(method, path) for methods, path in headings for method in methods.split(", ")} == {
        (method.upper(), path.replace("_id}", "}")) for path in paths for method in paths[path]
    }


def test_the_tutorial_leads_to_a_taught_clause(run):
    last = run("".join(code for code, _ in session("tutorial.md"))).splitlines()[-1]
    assert re.match(r"payment .*invoice", last)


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
            assert words[0] in ("python3", ".", "pip", "docker", "kubectl", "ray")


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
