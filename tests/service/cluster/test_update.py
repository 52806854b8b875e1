"""Joining a cluster, and changing a model under traffic."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.cluster.processes import titled
from tests.service.harness import Api, eventually, read_directly, same_as
from tests.texts import prose
from unabridged.cluster import launch
from unabridged.config.settings import Settings
from unabridged.engine.model import Model

TEXT = prose(700)
DATA = TEXT.encode()


def variables(**settings):
    return {f"UNABRIDGED_{name.upper()}": str(value) for name, value in settings.items()}


@pytest.fixture
def ray():
    command = [sys.executable, "-m", "tests.service.cluster.bare_ray"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.environment = json.loads(process.stdout.readline())
        process.num_cpus = float(process.stdout.readline())
        yield process


@contextlib.contextmanager
def other_work(ray, num_cpus):
    os.write(ray.stdin.fileno(), f"{num_cpus}\n".encode())
    assert ray.stdout.readline().strip() == b"True"
    yield
    os.write(ray.stdin.fileno(), b"\n")


def test_an_update_and_a_rollback_lose_nothing_and_mix_nothing(ray, redis_url, models, bundles):
    """The update has room beside the old model. The rollback has none, and adds an ingress."""
    old = models["label"]
    new = Model.of("label", bundles("xlnet", "multi_label"), Settings(precision="fp32"))
    expected = {model.fingerprint: read_directly(model, TEXT) for model in (old, new)}
    environment = ray.environment | variables(slice_windows=3, threads=1, cpus=ray.num_cpus / 2)
    crowded = {"cpus": ray.num_cpus, "room_timeout": 0.5, "ingress_replicas": 2}
    doomed = crowded | {"drain_seconds": 0.1}  # Ray drains even a replica that never had a node
    port, replies, is_over = launch.free_port(), [], threading.Event()

    def arguments(model):
        return "--model", f"label={model.bundle.path}", "--redis", redis_url, "--precision", "fp32"

    def deploy(model, *more, **settings):
        command = [sys.executable, "-m", "unabridged", "serve", "--detach", *arguments(model)]
        run = {"env": os.environ | environment | variables(**settings), "text": True}
        return subprocess.run([*command, "--port", str(port), *more], capture_output=True, **run)

    def keep_asking():
        while not is_over.wait(0.2):
            replies.append(api.ask(text=TEXT))

    with (
        launch.service(*arguments(old), port=port, environment=environment) as first,
        Api(first.url) as api,
        ThreadPoolExecutor() as threads,
    ):
        id = api.begin_upload(len(DATA), classify="label")
        traffic = threads.submit(keep_asking)
        try:
            with other_work(ray, ray.num_cpus / 4):
                assert "other work on the cluster leaves" in deploy(new, **doomed).stderr
            for model, offset, settings in [(new, 0, {}), (old, 1500, crowded)]:
                api.append_all(id, [DATA[offset : offset + 1500]], offset)
                assert (done := deploy(model, **settings)).returncode == 0, done.stderr
                assert ("no room beside the old" in done.stderr) == bool(settings)
                assert api.ask(text=TEXT)["fingerprint"] == model.fingerprint
            first.process.send_signal(signal.SIGINT)  # it was replaced, so it removes nothing
            assert first.process.wait(60) == 0
        finally:
            is_over.set()
        traffic.result()
        api.append_all(id, [DATA[3000:]], 3000)
        assert api.ended(id)[0]["result"] == same_as(expected[old.fingerprint])
        assert "machine has" in deploy(new, **doomed | {"cpus": ray.num_cpus + 1}).stderr
        eventually(lambda: len(titled(ray, "ServeReplica")) == 3)
        before = api.metric("requests_total", route="/v1/classify")
        assert {api.ask(text="fee")["fingerprint"] for _ in range(20)} == {old.fingerprint}
        assert api.metric("requests_total", route="/v1/classify") == before + 20
        assert len(set(re.findall(r'ingress="(\w+)"', api.get("/metrics").text))) == 2
        assert f"listens on 127.0.0.1:{port}" in deploy(old, "--port", str(port + 1)).stderr

    assert {reply["fingerprint"] for reply in replies} == expected.keys()
    assert replies == [same_as(expected[reply["fingerprint"]]) for reply in replies]


def test_an_interrupt_removes_a_first_deployment_but_not_an_updated_one(ray, redis_url, models):
    port = launch.free_port()
    command = [sys.executable, "-m", "unabridged", "serve", "--detach", "--port", str(port)]
    command += ["--model", f"label={models['label'].bundle.path}", "--redis", redis_url]
    run = {"env": os.environ | ray.environment, "text": True}

    def interrupted():
        slow = [sys.executable, "-m", "tests.service.cluster.slow_start", *command]
        with subprocess.Popen(slow, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **run) as it:
            assert "lingering\n" in it.stdout
            it.terminate()
            return it.stdout.read(), it.wait()

    assert interrupted()[1] == 130
    eventually(lambda: titled(ray, "ServeReplica") == [])
    subprocess.run(command, check=True, **run)
    said, status = interrupted()
    assert (status, "The update was interrupted" in said) == (1, True), said
    with Api(f"http://127.0.0.1:{port}") as api:
        assert api.ask(text=TEXT)["usage"]["windows_read"] > 1
