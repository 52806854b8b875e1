"""The public tus clients, over a line that keeps breaking."""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest
from tusclient.client import TusClient

from tests.needs import need
from tests.service.harness import read_directly, same_as
from tests.service.tus_clients.bad_line import BadLine
from tests.texts import prose

HERE = Path(__file__).parent
TEXT = prose(1500)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "text").write_bytes(TEXT.encode())
    return tmp_path / "text"


@pytest.fixture
def line(api, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with contextlib.closing(BadLine(api.base_url.port, every=4500)) as line:
        yield line


def assert_whole(api, models, url):
    id = url.rpartition("/")[2]
    assert api.get(f"/v1/documents/{id}/text").content == TEXT.encode()
    assert api.ended(id)[0]["result"] == same_as(read_directly(models["label"], TEXT))


@pytest.mark.parametrize("has_checksum", [False, True])
def test_tuspy_is_interrupted_and_resumes(api, models, line, file, has_checksum):
    client = TusClient(f"{line.url}/v1/uploads")
    options = {"chunk_size": 1000, "upload_checksum": has_checksum, "retries": 5, "retry_delay": 0}
    with file.open("rb") as stream:
        first = client.uploader(file_stream=stream, metadata={"classify": "label"}, **options)
        first.upload(stop_at=2000)
        second = client.uploader(file_stream=stream, url=first.url, **options)
        assert second.offset == 2000
        second.upload()
    assert line.num_cuts >= 2
    assert_whole(api, models, second.url)


def test_tus_js_client_is_interrupted_and_resumes(api, models, line, file):
    need((HERE / "node_modules").exists(), "needs Node.js, and then `make test`")
    command = ["node", HERE / "upload.js", f"{line.url}/v1/uploads", file]
    urls = json.loads(subprocess.check_output(command))
    assert line.num_cuts >= 6
    assert_whole(api, models, urls["resumed"])
    assert_whole(api, models, urls["deferred"])
    assert api.get(f"/v1/documents/{urls['deleted'].rpartition('/')[2]}").status_code == 404
