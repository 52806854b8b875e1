"""Install the last commit as a user would, and do the main job with it.

    python tests/install_check.py [--only wheel|git] [--model SOURCE] [--under COMMAND]

Each install gets a new virtual environment and an empty bundle cache outside the checkout, so this
takes minutes and is not part of the test suite.
"""

import argparse
import asyncio
import importlib.util
import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import venv
from pathlib import Path

QUESTION = "Within how many days shall the buyer pay?"
CLAUSE = "The buyer shall pay each invoice within 45 days."
TEXT = "The café’s goods are delivered to Zürich in sealed crates. " * 80 + CLAUSE
FILES = {  # one for each library that reads files
    "terms.txt": TEXT.encode("cp1252"),
    "terms.html": f"<html><p>{TEXT}".encode(),
    "terms.pdf": (
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        "2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        "3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R>>endobj\n"
        f"4 0 obj<<>>stream\nBT /Helvetica 12 Tf 20 800 Td ({CLAUSE}) Tj ET\nendstream endobj\n"
        "trailer<</Root 1 0 R>>\n%%EOF"
    ).encode(),
}
_START_SECONDS = 600
_CLIENT_MB = 30


def install(way: str, folder: Path, part: str = "") -> Path:
    """Install the project, or its `client`, into a new environment, and return its Python."""
    venv.create(folder, with_pip=True)
    python = folder / "bin" / "python"
    pip = [python, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    source = f"git+{Path(__file__).resolve().parents[1].as_uri()}" + f"#subdirectory={part}" * bool(
        part
    )
    if way == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, source], check=True)
        [source] = folder.glob("*.whl")
    before = _size(folder / "lib")
    subprocess.run([*pip, "install", *["--no-compile"] * (not part), source], check=True)
    print(
        f"{part or 'unabridged'}, from {way}: {(added := _size(folder / 'lib') - before):,.1f} MB"
    )
    if part and added >= _CLIENT_MB:
        sys.exit(f"The client may take {_CLIENT_MB} MB.")
    return python


def _size(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def use_client(url: str) -> None:
    """Runs in the Python that has only the client."""
    from unabridged_client import AsyncClient, Client

    async def ask() -> str:
        async with AsyncClient(url) as client:
            return (await client.ask(TEXT, QUESTION)).results[0].answers[0].text

    if any(map(importlib.util.find_spec, ["numpy", "unabridged"])):
        sys.exit("The client came with more than it needs.")
    with Client(url) as client:
        table = client.review([Path("terms.pdf")], "contracts")
    table.save("review.xlsx")
    if "45" not in asyncio.run(ask()) or table.rows[0].error:
        sys.exit(f"Wrong results: {table.rows[0]}")


def use(model: str | None, client: str) -> None:
    """Runs in the new environment's Python, in an empty folder."""
    from unabridged import Client  # noqa: F401

    command = Path(sys.executable).with_name("unabridged")
    for name, data in FILES.items():
        Path(name).write_bytes(data)

    def ask(*options: str) -> None:
        output = subprocess.check_output([command, "ask", *FILES, QUESTION, "--json", *options])
        answers = [json.loads(line)["results"][0]["answers"][0] for line in output.splitlines()]
        if ["45" in answer["text"] for answer in answers] != [True] * len(FILES):
            sys.exit(f"Wrong answers: {answers}")

    ask(*(["--model", model] if model else []))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    url = f"http://127.0.0.1:{port}"
    models = ["--model", f"qa={model}"] if model else []
    serve = [command, "serve", "--port", port, "--data-dir", "data", *models]
    with subprocess.Popen(serve) as service:
        try:
            wait_for(f"{url}/readyz", service)
            ask("--url", url)
            subprocess.run([client, __file__, "--use-client", url], check=True)
            for path in ("", "page/main.js", "page/frame.css", "page/icon.svg"):
                _get(f"{url}/{path}")
        finally:
            service.send_signal(signal.SIGTERM)
    if service.returncode:
        sys.exit(f"The service ended with status {service.returncode}.")


def _get(url: str) -> None:
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30).close()


def wait_for(url: str, service: subprocess.Popen) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while service.poll() is None and time.monotonic() < deadline:
        try:
            return _get(url)
        except OSError:
            time.sleep(1)
    sys.exit("The service did not start.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=["wheel", "git"])
    parser.add_argument("--model", help="a QA model's Hugging Face id, instead of the defaults")
    parser.add_argument("--under", default="", help="a sandbox command to run the product under")
    parser.add_argument("--use", metavar="CLIENT", help=argparse.SUPPRESS)
    parser.add_argument("--use-client", metavar="URL", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.use:
        return use(arguments.model, arguments.use)
    if arguments.use_client:
        return use_client(arguments.use_client)
    for way in [arguments.only] if arguments.only else ["wheel", "git"]:
        with tempfile.TemporaryDirectory() as folder:
            client = install(way, Path(folder, "client"), "client")
            python = install(way, Path(folder, "whole"))
            script = shutil.copy(__file__, folder)
            environment = {
                name: value
                for name, value in os.environ.items()
                if not name.startswith(("UNABRIDGED_", "PYTHONPATH"))
            } | {"UNABRIDGED_CACHE_DIR": f"{folder}/cache"}
            command = [
                *shlex.split(arguments.under),
                python,
                script,
                "--use",
                client,
                *sys.argv[1:],
            ]
            subprocess.run(command, check=True, cwd=folder, env=environment)
        print(f"Installed from {way}: `unabridged ask`, `unabridged serve` and the client work.")
    return None


if __name__ == "__main__":
    main()
