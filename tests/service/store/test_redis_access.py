"""Passwords, TLS and key layout, on a real Redis."""

import shutil
import subprocess

import pytest
import redis
from redis.crc import key_slot

from tests.needs import need
from tests.service.harness import read_directly, same_as, until
from tests.texts import prose
from unabridged.cluster import launch
from unabridged.config.settings import Settings
from unabridged.store.opening import open_store
from unabridged_client.errors import ServiceError


def test_a_password_and_tls_work_and_no_error_shows_the_password(serve, models, tmp_path):
    need(launch.has_redis() and shutil.which("openssl"), "needs redis-server and openssl")
    cert, key, port = str(tmp_path / "cert"), str(tmp_path / "key"), launch.free_port()
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    request += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run(request, check=True, capture_output=True)
    tls = ["--tls-port", str(port), "--tls-cert-file", cert, "--tls-key-file", key]
    with launch.private_redis(tmp_path, *tls, "--tls-auth-clients", "no") as server:
        with redis.Redis.from_url(server.url) as client:
            client.config_set("requirepass", "hunter2/@")
        url = f"rediss://:hunter2%2F%40@127.0.0.1:{port}?ssl_ca_certs={cert}"
        reply = serve(redis=url).ask(text=prose(500))
        assert reply == same_as(read_directly(models["label"], prose(500)))
        for wrong, words in [
            (url.replace("%40", ""), "password"),
            (url.partition("?")[0], "certificate"),
            (url.replace("%2F", "/"), "percent-encode"),
        ]:
            with pytest.raises(ServiceError, match=words) as raised:
                open_store(Settings(redis=wrong)).check()
            assert "hunter2" not in str(raised.value)


def test_a_documents_keys_share_one_hash_slot(serve, redis_url):
    api = serve(redis=redis_url)
    id = api.begin_upload(classify="label")
    api.append_all(id, [prose(500).encode()])
    until(api.ingress.store.memory_bytes)
    with redis.Redis.from_url(redis_url) as client:
        keys = client.keys(f"*{id}*")
    assert len(keys) >= 4
    assert len(set(map(key_slot, keys))) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("size", [9000, 140_000, 1_100_000])
def test_a_finished_upload_keeps_no_room_for_appends(serve, redis_url, size, encoding):
    api, data = serve(redis=redis_url), ("fee " * (size // 4)).encode(encoding)
    id = api.begin_upload(len(data), ttl=500)
    api.append_all(id, [data[:-1000], data[-1000:]])
    with redis.Redis.from_url(redis_url) as client:
        keys = client.keys(f"*{id}*:bytes") + client.keys(f"*{id}*:text")
        assert len(keys) == 1 + (encoding != "utf-8")
        for key in keys:  # the allocator rounds up by a quarter at most
            assert client.memory_usage(key) < 1.25 * client.strlen(key) + 200
            assert 0 < client.ttl(key) <= 500
    assert api.get(f"/v1/documents/{id}/text").text == data.decode(encoding)
