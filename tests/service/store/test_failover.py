"""A real primary, replica and Sentinel."""

import contextlib
import signal
import subprocess
from dataclasses import dataclass

import pytest
import redis

from tests.needs import need
from tests.service.cluster.processes import patiently
from tests.service.harness import TUS, assert_problem, read_directly, same_as, until
from tests.service.store.test_erasing import keep, traces
from tests.texts import prose
from unabridged.cluster import launch
from unabridged.config.settings import Settings
from unabridged.store import redis as redis_store
from unabridged.store import redis_connection, redis_log
from unabridged.store.opening import open_store
from unabridged_client.errors import ServiceError, StoreDownError


@dataclass
class Pair:
    primary: launch.Server
    replica: launch.Server


def port_of(server):
    return server.url.rpartition(":")[2]


def command(url, *words):
    with redis.Redis.from_url(url) as client:
        return client.execute_command(*words)


@pytest.fixture
def pair(tmp_path):
    need(launch.has_redis(), "needs redis-server on PATH")
    quick = "--repl-diskless-sync", "no", "--appendonly", "no"
    (tmp_path / "replica").mkdir()
    with launch.private_redis(tmp_path, *quick) as primary:
        following = "--replicaof", "127.0.0.1", port_of(primary)
        with launch.private_redis(tmp_path / "replica", *quick, *following) as replica:
            until(lambda: command(replica.url, "INFO")["master_link_status"] == "up")
            yield Pair(primary, replica)


@pytest.fixture
def sentinel(pair, tmp_path):
    """Its own URL, and the service's, whose first address has no Sentinel."""
    port, config = launch.free_port(), tmp_path / "sentinel.conf"
    config.write_text(f"""
        bind 127.0.0.1
        port {port}
        requirepass watch/@
        logfile {tmp_path}/sentinel.log
        sentinel monitor main 127.0.0.1 {port_of(pair.primary)} 1
        sentinel down-after-milliseconds main 1000
        sentinel failover-timeout main 5000
    """)
    own = f"redis://:watch%2F%40@127.0.0.1:{port}"

    def knows_the_replica():
        with contextlib.suppress(redis.ConnectionError), redis.Redis.from_url(own) as client:
            return [x for x in client.sentinel_slaves("main") if x["master-link-status"] == "ok"]

    with subprocess.Popen(["redis-server", config, "--sentinel"]) as process:
        try:
            until(knows_the_replica)
            hosts = f"127.0.0.1:{launch.free_port()},127.0.0.1:{port}"
            yield own, f"redis+sentinel://{hosts}/main/2?sentinel_password=watch%2F%40"
        finally:
            process.kill()


def test_an_upload_and_its_reading_outlive_the_primary(serve, models, pair, sentinel):
    api, data = serve(redis=sentinel[1], redis_replicas=1), (text := prose(600)).encode()
    id = api.begin_upload(len(data), classify="label")
    api.append_all(id, [data[:1000], data[1000:2000]])
    pair.primary.process.kill()
    assert patiently(lambda: api.get(f"/v1/documents/{id}/text")).content == data[:2000]
    assert_problem(api.get("/readyz"), 503, "0 of its replicas")

    command(pair.replica.url, "CONFIG", "SET", "repl-diskless-sync", "no")
    following = "--replicaof", "127.0.0.1", port_of(pair.replica), "--appendonly", "no"
    with launch.private_redis(api.ingress.settings.data_dir, *following):
        patiently(lambda: api.get("/readyz"))
        assert api.offset(id) == 2000
        api.append_all(id, [data[2000:]], 2000)
        assert api.ended(id)[0]["result"] == same_as(read_directly(models["label"], text))
    assert command(f"{pair.replica.url}/2", "KEYS", f"*{id}*")


def test_a_replaced_primary_is_left_before_it_knows(pair, sentinel, monkeypatch):
    monkeypatch.setattr(redis_connection, "LOOK_SECONDS", 0.02)
    store = open_store(Settings(redis=sentinel[1]))
    assert "Set redis_replicas" in store.check()[0]
    command(pair.primary.url, "ACL", "SETUSER", "default", "-slaveof", "-replicaof")
    command(sentinel[0], "SENTINEL", "FAILOVER", "main")
    until(lambda: str(store._redis.info()["tcp_port"]) == port_of(pair.replica))
    assert command(pair.primary.url, "INFO")["role"] == "master"
    store.create("a", b"{}", 60, tenant="t")
    assert command(f"{pair.replica.url}/2", "KEYS", "*{a}*")


def test_no_reply_counts_bytes_that_no_replica_has(serve, pair, monkeypatch):
    api = serve(redis=pair.primary.url, redis_replicas=1)
    id = api.begin_upload(6)
    api.append_all(id, [b"the"])
    again = {"content": b"fee", "headers": {"Idempotency-Key": "k"}}
    api.put("/v1/documents", **again).raise_for_status()
    pair.replica.process.send_signal(signal.SIGSTOP)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(redis_store, "REPLICATION_SECONDS", 0.05)
            assert_problem(api.append(id, 3, b"fee"), 503, "redis_replicas is 1")
            assert api.get(f"/v1/documents/{id}/text").text == "thefee"  # the primary has them
            assert api.head(f"/v1/uploads/{id}", headers=TUS).status_code == 503
            assert api.append(id, 6, b"").status_code == 503
            assert api.put("/v1/documents", **again).status_code == 503
            assert api.post(f"/v1/documents/{id}/readings", json={}).status_code == 503
    finally:
        pair.replica.process.send_signal(signal.SIGCONT)
    assert api.offset(id) == 6
    assert command(pair.replica.url, "GET", f"unabridged:1:{{{id}}}:bytes") == b"thefee"


def test_a_demoted_primary_gives_no_stale_answer(serve, pair):
    api = serve(redis=pair.primary.url)
    id = api.store("the fee")
    command(pair.primary.url, "REPLICAOF", "127.0.0.1", launch.free_port())
    for path in (f"/v1/documents/{id}", f"/v1/documents/{'0' * 32}", "/v1/documents", "/readyz"):
        assert_problem(api.get(path), 503, "replica")
    command(pair.primary.url, "REPLICAOF", "NO", "ONE")
    assert api.get(f"/v1/documents/{id}/text").text == "the fee"


@pytest.mark.parametrize("rest", ["h", "h/", "/main", "h:x/main", "h/main/x", "h,/main", "x/y@h/m"])
def test_a_wrong_sentinel_url_is_explained_without_its_password(rest):
    with pytest.raises(ServiceError, match=r"redis\+sentinel://") as raised:
        open_store(Settings(redis=f"redis+sentinel://:hunter2{'@' * ('@' not in rest)}{rest}"))
    assert "hunter2" not in str(raised.value)


def test_a_dead_sentinel_is_tried_once_whatever_redis_py_would_do(monkeypatch):
    made = []
    monkeypatch.setattr(redis_connection, "_follow", lambda pool: None)
    monkeypatch.setattr(
        redis_connection,
        "Sentinel",
        lambda hosts, sentinel_kwargs: made.append(sentinel_kwargs) or redis.Sentinel(hosts),
    )
    redis_connection.connect(f"redis+sentinel://127.0.0.1:{launch.free_port()}/main")
    assert made[0]["retry"].get_retries() == 0  # left to itself, 8.0.0 retries for seconds


def test_a_wrong_name_or_scheme_for_a_sentinel_is_explained(sentinel):
    with pytest.raises(StoreDownError, match="No master found for 'other'") as raised:
        open_store(Settings(redis=sentinel[1].replace("/main", "/other"))).check()
    assert len(str(raised.value)) < 200
    with pytest.raises(StoreDownError, match="AuthenticationError"):
        open_store(Settings(redis=sentinel[1].replace("watch", "wrong"))).check()
    with pytest.raises(ServiceError, match="This is a Sentinel"):
        open_store(Settings(redis=sentinel[0])).check()


def test_a_deleted_document_leaves_the_file_of_a_replica(pair, sentinel, tmp_path, monkeypatch):
    monkeypatch.setattr(redis_log, "REWRITE_SECONDS", 0)
    # On a busy machine, the primary may stall for the second after which it counts as lost.
    command(sentinel[0], "SENTINEL SET", "main", "down-after-milliseconds", 60_000)
    command(pair.replica.url, "CONFIG", "SET", "rdbcompression", "no", "appendonly", "yes")
    store, folder = open_store(Settings(redis=sentinel[1])), tmp_path / "replica/appendonlydir"
    for id in ("kept", "deleted"):
        keep(store, id)
    until(lambda: traces(folder) == {"kept", "deleted"})
    store.delete("deleted")
    until(lambda: store.sweep() or traces(folder) == {"kept"})
