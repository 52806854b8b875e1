"""Joining a cluster, and changing a model under traffic."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tests.service.cluster.processes import titled
from tests.service.harness import Api, read_directly, same_as, until
from tests.texts import prose
from unabridged.cluster import launch
from unabridged.config.settings import Settings
from unabridged.tasks.model import Model

TEXT = prose(700)
DATA = TEXT.encode()


@pytest.fixture
def ray():
    command = [sys.executable, "-m", "tests.service.cluster.bare_ray"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.environment = json.loads(process.stdout.readline())
        process.num_cpus = float(process.stdout.readline())
        yield process


def test_an_update_and_a_rollback_lose_nothing_and_mix_nothing(ray, redis_url, models, bundles):
    old = models["label"]
    new = Model.of("label", bundles("xlnet", "multi_label"), Settings(precision="fp32"))
    expected = {model.fingerprint: read_directly(model, TEXT) for model in (old, new)}
    environment = ray.environment | {"UNABRIDGED_SLICE_WINDOWS": "3"}
    port, replies, is_over = launch.free_port(), [], threading.Event()

    def arguments(model):
        return "--model", f"label={model.bundle.path}", "--redis", redis_url, "--precision", "fp32"

    def deploy(model, *more):
        command = [sys.executable, "-m", "unabridged", "serve", "--detach", *arguments(model)]
        run = {"env": os.environ | environment, "capture_output": True, "text": True}
        return subprocess.run([*command, "--port", str(port), *more], **run)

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
            for model, offset in [(new, 0), (old, 1500)]:
                api.append_all(id, [DATA[offset : offset + 1500]], offset)
                assert (done := deploy(model)).returncode == 0, done.stderr
                assert api.ask(text=TEXT)["fingerprint"] == model.fingerprint
            first.process.send_signal(signal.SIGINT)  # it was replaced, so it removes nothing
            assert first.process.wait(60) == 0
        finally:
            is_over.set()
        traffic.result()
        api.append_all(id, [DATA[3000:]], 3000)
        assert api.ended(id)[0]["result"] == same_as(expected[old.fingerprint])
        until(lambda: len(titled(ray, "ServeReplica")) == 2)
        assert f"listens on 127.0.0.1:{port}" in deploy(old, "--port", str(port + 1)).stderr

    assert {reply["fingerprint"] for reply in replies} == expected.keys()
    assert replies == [same_as(expected[reply["fingerprint"]]) for reply in replies]


def test_two_ingresses_are_updated_where_there_is_no_spare_room(ray, redis_url, models, bundles):
    old, port = models["label"], launch.free_port()
    new = Model.of("label", bundles("xlnet", "multi_label"), Settings(precision="fp32"))

    def deploy(model, patience, cpus=ray.num_cpus):
        command = [sys.executable, "-m", "unabridged", "serve", "--detach", "--port", str(port)]
        command += ["--model", f"label={model.bundle.path}", "--redis", redis_url]
        own = {"CPUS": cpus, "ROOM_TIMEOUT": patience, "INGRESS_REPLICAS": 2, "PRECISION": "fp32"}
        variables = ray.environment | {f"UNABRIDGED_{k}": str(v) for k, v in own.items()}
        return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)

    def ask():
        return api.ask(text="the fee")["fingerprint"]

    assert (done := deploy(old, 120)).returncode == 0, done.stderr
    with Api(f"http://127.0.0.1:{port}") as api, ThreadPoolExecutor() as threads:
        assert "Lower `cpus`" in deploy(new, 0.1, ray.num_cpus + 1).stderr
        assert [ask() for _ in range(20)] == [old.fingerprint] * 20
        counts = re.findall(
            r'requests_total.*ingress="(\w+)".*/v1/classify.* (\d+)', api.get("/metrics").text
        )
        assert (len(dict(counts)), sum(int(count) for _, count in counts)) == (2, 20)
        update = threads.submit(deploy, new, 0.1)
        while not wait([update], timeout=0.5).done:
            assert ask() in (old.fingerprint, new.fingerprint)
        assert update.result().returncode == 0, update.result().stderr
        assert "no room beside the old" in update.result().stderr
        assert ask() == new.fingerprint
    until(lambda: len(titled(ray, "ServeReplica")) == 3)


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
    until(lambda: titled(ray, "ServeReplica") == [])
    subprocess.run(command, check=True, **run)
    said, status = interrupted()
    assert (status, "The update was interrupted" in said) == (1, True), said
    with Api(f"http://127.0.0.1:{port}") as api:
        assert api.ask(text=TEXT)["usage"]["windows_read"] > 1
