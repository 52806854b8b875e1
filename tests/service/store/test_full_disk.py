"""The embedded store on a small file system of its own."""

import contextlib
import subprocess

import pytest

from tests.needs import need
from tests.service.harness import assert_problem

BLOCK = b"the fee " * 2**16


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]
    need(not subprocess.run(command, capture_output=True).returncode, "needs to mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("filler", ["the store", "another program"])
def test_a_full_disk_fails_readiness_and_deleting_frees_it(serve, disk, filler):
    api = serve(data_dir=disk)
    large = api.ok(api.put("/v1/documents", content=BLOCK * 28))["id"]  # 14 MiB
    kept, upload = api.store("the film"), api.begin_upload()
    if filler == "another program":
        with contextlib.suppress(OSError), (disk / "other").open("wb", buffering=0) as file:
            while True:
                file.write(BLOCK)
    for size in (len(BLOCK), 4096):
        while (refused := api.append(upload, api.offset(upload), BLOCK[:size])).is_success:
            pass
    assert_problem(refused, 507, "disk is full")
    assert_problem(api.get("/readyz"), 503, "store is full")
    assert api.delete(f"/v1/documents/{large}").status_code == 204
    assert api.get("/readyz").is_success
    assert api.ok(api.put("/v1/documents", content=BLOCK * 4))["size"] == len(BLOCK) * 4
    assert api.get(f"/v1/documents/{kept}/text").text == "the film"
