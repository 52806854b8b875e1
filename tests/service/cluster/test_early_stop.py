"""A stop that comes before `serve` has finished starting."""

import signal
import subprocess
import sys

import pytest

from tests.service.cluster.processes import family, is_gone
from tests.service.harness import Api
from unabridged.cluster import launch
from unabridged.cluster.environment import own_sigterm


def test_sigterm_at_the_first_sign_of_readiness_drains(models, tmp_path):
    arguments = ["--model", f"label={models['label'].bundle.path}", "--data-dir", str(tmp_path)]
    prefix = [sys.executable, "-m", "tests.service.cluster.slow_start"]
    with launch.service(*arguments, prefix=prefix) as service, Api(service.url) as api:
        processes, events = family(service.process), api.events(api.begin_upload())
        next(events)
        service.process.terminate()
        assert list(events) == []  # a stream that is cut would raise
        assert service.process.wait(60) == 0
    assert [process for process in processes if not is_gone(process)] == []


def test_a_ray_that_is_slow_to_start_is_tried_again_and_at_last_gives_its_cause():
    script = """
from unabridged.cluster import local
from unabridged_client.errors import ServiceError

def too_slow(home):
    tries.append(home)
    if len(tries) < needed:
        raise Exception("The current node timed out during startup.\\nA whole log follows.")

local._start, local._shut_down = too_slow, lambda spared: None
for needed in (3, 99):
    tries = []
    try:
        with local.private_ray():
            print("started at try", len(tries))
    except ServiceError as error:
        print(error)
"""
    started, failed = subprocess.check_output(
        [sys.executable, "-c", script], text=True
    ).splitlines()
    assert started == "started at try 3"
    assert failed.startswith("After 10 tries, Ray did not start.")
    assert failed.endswith("Ray says: The current node timed out during startup.")


@pytest.mark.parametrize("comes", ["during", "after"])
def test_sigterm_reaches_our_handler_although_ray_installs_its_own(comes):
    def start():
        with own_sigterm():
            signal.signal(
                signal.SIGTERM, lambda number, frame: sys.exit(number)
            )  # as ray.init does
            if comes == "during":
                signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            start()
    finally:
        signal.signal(signal.SIGTERM, before)
