"""What is deleted leaves the stores' files. Each test first finds the text there."""

import contextlib
import itertools
import random
import re
import sqlite3
from pathlib import Path
from types import SimpleNamespace

import pytest
import redis

from tests.needs import need
from tests.service.harness import until
from unabridged.cluster import launch
from unabridged.config.settings import Settings
from unabridged.store import redis_log, sqlite_rebuild
from unabridged.store.base import Addition, Row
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
                store.put_memory(id, "r", {str(step): value})
            case _:
                [row] = store.get(id, "readings", [name])
                store.put(id, "readings", name, value, row.version if row else 0)


class Churn:
    """Rows that are written again and again, in all sizes, so that they move between pages."""

    def __init__(self, folder):
        self.store, self.chance = open_store(Settings(data_dir=folder)), random.Random(0)
        self.ids, self.rows = [f"d{number}" for number in range(40)], {}
        for id in self.ids:
            self.store.create(id, b"", HOUR, tenant="t")
        self.write(1500)
        for id in self.ids:
            self.store.append(id, b"", 1, [Addition("bytes", 0, text(id, 999))], HOUR)

    def write(self, count):
        for _ in range(count):
            key = id, name = self.chance.choice(self.ids), str(self.chance.randrange(9))
            value = text(id, self.chance.choice([1, 3, 9, 30, 60, 99]))
            known = self.rows[key].version if key in self.rows else 0
            self.rows[key] = Row(self.store.put(id, "readings", name, value, known), value)

    def delete(self, count):
        for _ in range(count):
            self.store.delete(self.ids.pop(0))

    def assert_whole(self):
        for (id, name), row in self.rows.items():
            assert id not in self.ids or self.store.get(id, "readings", [name]) == [row]
        assert all(self.store.read(id, 0, 99_999) == text(id, 999) for id in self.ids)


def rebuild_at_once(monkeypatch):
    monkeypatch.setattr(sqlite_rebuild, "REST_SECONDS", 0)
    monkeypatch.setattr(sqlite_rebuild, "RATE", 2**60)


def is_rebuilding(folder):
    with contextlib.closing(sqlite3.connect(folder / "store.sqlite3")) as db:
        return bool(sqlite_rebuild._unfinished(db))


def test_the_embedded_store_is_rebuilt_without_the_scraps_of_rows_that_moved(tmp_path, monkeypatch):
    churn = Churn(tmp_path)
    churn.delete(10)
    churn.store.sweep()
    assert traces(tmp_path) > set(churn.ids)
    rebuild_at_once(monkeypatch)
    until(lambda: churn.store.sweep() or not is_rebuilding(tmp_path))
    assert traces(tmp_path) == set(churn.ids)
    churn.assert_whole()


def test_a_rebuild_in_many_turns_loses_no_write_and_any_process_can_end_it(tmp_path, monkeypatch):
    churn, ticks = Churn(tmp_path), itertools.count()
    rebuild_at_once(monkeypatch)
    clock = SimpleNamespace(monotonic=lambda: next(ticks) / 1000, sleep=lambda seconds: None)
    monkeypatch.setattr(sqlite_rebuild, "time", clock)
    monkeypatch.setattr(sqlite_rebuild, "_TURN_SECONDS", 0)
    for turn in range(80):
        if turn % 20 == 0:
            churn.store = open_store(Settings(data_dir=tmp_path))
        churn.store.sweep()
        assert turn > 20 or is_rebuilding(tmp_path)
        churn.write(9)
        churn.delete(turn % 8 == 0)
    churn.assert_whole()
    for _ in range(2):  # the one under way, and one for what was deleted meanwhile
        until(lambda: churn.store.sweep() or not is_rebuilding(tmp_path))
    assert traces(tmp_path) == set(churn.ids)
    churn.assert_whole()


def test_a_rebuild_gives_way_when_the_disk_fills(tmp_path, monkeypatch):
    churn, answers = Churn(tmp_path), iter([True] * 200)
    rebuild_at_once(monkeypatch)
    with monkeypatch.context() as patch:
        patch.setattr(churn.store._file, "has_room", lambda size=0: next(answers, False))
        until(lambda: churn.store.sweep() or not is_rebuilding(tmp_path))
    assert next(answers, None) is None
    assert churn.store._rebuild.is_wanted
    churn.assert_whole()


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
