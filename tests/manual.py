"""The commands and snippets of the README and docs/, with tiny models in place of the real."""

import functools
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
from unabridged.engine.model import Model

ROOT = Path(__file__).parents[1]
RELEASE = "05d2525"


def pages_of_today():
    return {
        page.stem: page.read_text()
        for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    }


@functools.cache
def pages_of_the_release():
    """Empty in a copy that has no history."""

    def git(*words):
        return subprocess.run(["git", *words], cwd=ROOT, capture_output=True, text=True).stdout

    listed = shutil.which("git") and git(
        "ls-tree", "-r", "--name-only", RELEASE, "README.md", "docs"
    )
    names = [name for name in (listed or "").split() if name.endswith(".md")]
    return {Path(name).stem: git("show", f"{RELEASE}:{name}") for name in names}


def blocks(pages, *languages, but_for=()):
    """Each block in one of these languages, unless one of the pages `but_for` has it too."""
    return [
        pytest.param(language, code, id=f"{name}-{number}")
        for name, page in pages.items()
        for number, (language, code) in enumerate(
            re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
        )
        if language in languages and not any(f"```{language}\n{code}```" in x for x in but_for)
    ]


def session(page):
    """A page's `shell` blocks, each with the JSON that follows it, if any."""
    pattern = r"^```shell\n(.*?)^```\n(?:\n```json\n(.*?)^```)?"
    return re.findall(pattern, page, re.MULTILINE | re.DOTALL)


def replies(page, run):
    """For each command of a session that shows its reply: the command, that reply, and the real."""
    steps, border = session(page), "-- next --"
    script = f"echo {border}\n".join(code for code, _ in steps)
    outputs = run(f'curl() {{ command curl --fail-with-body "$@"; }}\n{script}').split(border)
    pairs = zip(steps, outputs, strict=True)
    return [(code, json.loads(shown), json.loads(real)) for (code, shown), real in pairs if shown]


def differences(shown, real, place=""):
    """In keys, and in kinds of value. What a model finds, or has yet to find, can differ."""
    if isinstance(shown, dict) and isinstance(real, dict):
        if not place.endswith((".scores", ".logits")):
            yield from (("lost", key) for key in shown.keys() - real.keys())
            yield from (("new", key) for key in real.keys() - shown.keys())
        for key in shown.keys() & real.keys():
            yield from differences(shown[key], real[key], f"{place}.{key}")
    elif isinstance(shown, list) and isinstance(real, list):
        for one, other in zip(shown[:1], real, strict=False):
            yield from differences(one, other, place)
    elif None not in (shown, real) and {type(shown), type(real)} not in (
        {type(real)},
        {int, float},
    ):
        yield "changed", place


def check_long_commands(code):
    """They take minutes or need other programs, so only their targets and options are checked."""
    commands = typer.main.get_command(app).commands
    for line in code.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["make"]:
            subprocess.run(["make", "--dry-run", *words[1:]], cwd=ROOT, check=True)
        elif words[:1] == ["unabridged"]:
            commands[words[1]].make_context(words[1], words[2:])
        elif words[:2] == ["python", "-m"]:
            assert (ROOT / words[2].replace(".", "/")).with_suffix(".py").exists()
        elif words[0] == "python":
            assert (ROOT / words[1]).exists()
        else:
            assert words[0] in ("python3", ".", "pip", "docker", "kubectl", "ray")


@pytest.fixture(scope="module")
def tiny(bundles):
    return {
        "qa": bundles("roberta", "span"),
        "sentiment": bundles("bert", "single_label"),
        "entities": bundles("bert", "tokens"),
        "vectors": bundles("bert", "vector"),
        "reranker": bundles("bert", "one_logit"),
        "judge": bundles("bert", "nli"),
        "language": bundles("llama", "language", window=32, overlap=0, memory=512),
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
