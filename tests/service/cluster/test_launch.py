from pathlib import Path

from tests.needs import need
from unabridged.cluster import launch


def test_a_private_redis_takes_a_relative_folder(tmp_path, monkeypatch):
    need(launch.has_redis(), "Install redis-server.")
    monkeypatch.chdir(tmp_path)
    (folder := Path("data")).mkdir()
    with launch.private_redis(folder):
        assert "Ready to accept connections" in (folder / "redis.log").read_text()
