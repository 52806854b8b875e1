"""What is deleted leaves the stores' files. Each test first finds the text there."""

import random
import re
from pathlib import Path

import pytest
import redis

from tests.needs import need
from tests.service.harness import until
from unabridged.cluster import launch
from unabridged.config.settings import Settings
from unabridged.store import redis_log, sqlite_file
from unabridged.store.base import Addition
from unabridged.store.opening import open_store

HOUR = 3600
UNCOMPRESSED = "--rdbcompression", "no"  # or a search of the bytes would miss what is there


def traces(folder):
    """The documents of which any file there has a part."""
    try:
        data = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
    except FileNotFoundError:  # Redis has just replaced one
        return traces(folder)
    return {id.decode() for id in re.findall(rb"<secret (\w+)>", data)}


def text(id, size):
    return f"<secret {id}>".encode() * size


def keep(store, id):
    store.create(id, text(id, 1), HOUR, tenant="t")
    store.append(id, text(id, 2), 1, [Addition("bytes", 0, text(id, 999))], HOUR)


def test_the_embedded_store_and_its_log_keep_nothing_of_what_is_deleted_or_expired(tmp_path):
    store, chance, living = open_store(Settings(data_dir=tmp_path)), random.Random(0), set()
    for step in range(250):
        if len(living) < 12:
            keep(store, id := f"d{step}")
            living.add(id)
        id, name = chance.choice(sorted(living)), str(chance.randrange(9))
        value = text(id, chance.choice([1, 3, 9, 30, 99, 999, 5000]))
        match chance.randrange(12):
            case 0:
                assert id in traces(tmp_path)
                store.delete(id) if step % 2 else store.touch(id, 0)
                living.remove(id)
                store.sweep()
                assert traces(tmp_path) == living
            case 1:
                store.reserve_memory(id, "r", size=1, rank=1, ttl=HOUR, budget=99)
                store.put_memory(id, "r", value)
            case _:
                [row] = store.get(id, "readings", [name])
                store.put(id, "readings", name, value, row.version if row else 0)


def test_the_embedded_store_is_rebuilt_without_the_scraps_of_rows_that_moved(tmp_path, monkeypatch):
    store, chance = open_store(Settings(data_dir=tmp_path)), random.Random(0)
    ids, versions = [f"d{number}" for number in range(40)], {}
    for id in ids:
        store.create(id, b"", HOUR, tenant="t")
    for _ in range(1500):
        id, name = chance.choice(ids), str(chance.randrange(9))
        value, known = text(id, chance.choice([1, 3, 9, 30, 60, 99])), versions.get((id, name), 0)
        versions[id, name] = store.put(id, "readings", name, value, known)
    for id in ids[:10]:
        store.delete(id)
    store.sweep()
    assert traces(tmp_path) > set(ids[10:])
    monkeypatch.setattr(sqlite_file, "REBUILD_SECONDS", 0)
    monkeypatch.setattr(sqlite_file, "_REBUILT_RATE", 2**40)
    store.sweep()
    assert traces(tmp_path) == set(ids[10:])
    assert store.get(ids[10], "readings", ["0"])[0].version == versions[ids[10], "0"]


@pytest.fixture
def at_once(monkeypatch):
    need(launch.has_redis(), "needs redis-server on PATH")
    monkeypatch.setattr(redis_log, "REWRITE_SECONDS", 0)
    monkeypatch.setattr(redis_log, "_REST", 0)


def test_redis_rewrites_its_file_after_a_deletion_or_an_expiry_and_only_then(at_once, tmp_path):
    with launch.private_redis(tmp_path, *UNCOMPRESSED) as server:
        store = open_store(Settings(redis=server.url))
        for id in ("kept", "deleted", "expired"):
            keep(store, id)
        with redis.Redis.from_url(server.url) as client:
            for _ in range(3):  # the first is for what an earlier process may have deleted
                store.sweep()
                until(lambda: not client.info()["aof_rewrite_in_progress"])
            assert client.info()["aof_rewrites"] == 1
        assert traces(tmp_path) == {"kept", "deleted", "expired"}
        store.delete("deleted")
        until(lambda: store.sweep() or traces(tmp_path) == {"kept", "expired"})
        store.touch("expired", 0.001)
        until(lambda: store.sweep() or traces(tmp_path) == {"kept"})


def test_a_replica_of_the_manifests_keeps_no_snapshot(at_once, tmp_path):
    (own := tmp_path / "replica").mkdir()
    conf = "--include", str(Path(__file__).parents[3] / "deploy/redis.conf"), *UNCOMPRESSED
    with launch.private_redis(tmp_path, *conf, "--repl-diskless-sync-delay", "0") as primary:
        keep(open_store(Settings(redis=primary.url)), "a")
        following = "--replicaof", "127.0.0.1", primary.url.rpartition(":")[2]
        with launch.private_redis(own, *conf, *following):
            until(lambda: traces(own / "appendonlydir"))
    assert not list(tmp_path.rglob("dump.rdb"))
