"""A collection: its documents, their metadata, and the commands that fill it."""

import json
import subprocess
import sys

import pytest

from tests.service.harness import (
    assert_problem,
)
from tests.service.server.api.deals import FOX, QUERY
from unabridged import Client, InputError
from unabridged_client.schema.common import validated
from unabridged_client.schema.documents import DocumentOptions


@pytest.fixture
def api(serve, models, vectors):
    return serve([models["bert"], vectors])


def test_a_document_has_a_name_a_collection_and_metadata_to_filter_by(serve, either_store):
    api, form = serve(**either_store), {"collection": "deals", "metadata": '{"year": 2024}'}
    made = api.ok(api.post("/v1/documents", files={"file": ("Vertrag ü.txt", b"fee")}, data=form))
    assert (made["name"], made["metadata"]) == ("Vertrag ü.txt", {"year": 2024})
    assert made["expires_at"] > "2100"
    brief = api.store("fee", collection="deals", ttl=60, metadata={"year": [2023, 2025]}, name="b")
    loose = api.begin_upload(filename="c.txt")
    assert api.ok(api.get(f"/v1/documents/{brief}"))["ttl"] == 60

    def listed(**query):
        return {each["id"] for each in api.ok(api.get("/v1/documents", params=query))["documents"]}

    assert listed(collection="deals") == {made["id"], brief}
    assert listed(name="c.txt") == {loose}
    assert listed(where='{"year": "2024"}') == {made["id"]}
    assert listed(where='{"year": [2025, 2026]}') == {brief}
    first = api.ok(api.get("/v1/documents?collection=deals&limit=1"))["next"]
    assert listed(collection="deals", after=first) == {max(made["id"], brief)}
    assert_problem(api.get("/v1/documents?where=year"), 422, "`where` must be a JSON object")
    assert_problem(
        api.post("/v1/documents", json={"text": "a", "metadata": {"a": {}}}), 422, "meta"
    )


def test_the_commands_add_a_folder_update_it_and_search_it(api, tmp_path):
    def run(*words):
        command = [
            sys.executable,
            "-m",
            "unabridged",
            *words,
            "--collection",
            "a/b",
            "--url",
            api.url,
        ]
        return subprocess.run(command, capture_output=True, text=True)

    for name, text in {"one/x.txt": "fee", "one/old/x.txt": "film", "two/x.txt": "law"}.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(text)
    (tmp_path / "in/one/photo.bin").write_bytes(bytes(range(256)) * 9)
    (tmp_path / "in/one/blank.txt").write_text(" ")
    add = "add", tmp_path / "in/one", "--meta", "year=2024"
    done = run(*add)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        1,
        "2 added, 0 updated, 0 unchanged, 2 failed.",
    )
    (tmp_path / "in/one/photo.bin").unlink()
    (tmp_path / "in/one/blank.txt").unlink()
    (tmp_path / "in/one/x.txt").write_text(f"{FOX}\x1b[2J")
    assert run(*add).stderr == "0 added, 1 updated, 1 unchanged, 0 failed.\n"
    (tmp_path / "in/one/old/x.txt").write_text("films")
    paths = (tmp_path / "in" / name for name in ("two", "one/../two", "one/old/x.txt"))
    assert run("add", *paths, "--meta", "year=2023").stderr.startswith("1 added, 1 updated, 0")
    with Client(api.url) as client:
        held = {(x.name, client.text(x)[:3]) for x in client.documents(collection="a/b").documents}
        assert client.ask_across(QUERY, collection="a/b").results[0].answers[0].document_id
    assert held == {("x.txt", "The"), ("old/x.txt", "fil"), ("x.txt", "law")}
    name, text, *_ = run("search", QUERY).stdout.splitlines()
    assert (name[:6], text) == ("x.txt ", f"  {FOX}\ufffd[2J")
    assert (
        len(json.loads(run("search", QUERY, "--where", "year=2023", "--json").stdout)["hits"]) == 2
    )


@pytest.mark.parametrize("value", ["x" * 1001, {"a": 1}, None, [[1]]])
def test_a_bad_value_of_metadata_gets_one_plain_complaint(value):
    with pytest.raises(InputError, match=r"^`metadata.k`: give a text of up to [^`]*$"):
        validated(DocumentOptions, {"metadata": {"k": value}})
