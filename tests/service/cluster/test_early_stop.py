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


def test_a_ray_that_does_not_start_gives_its_cause_and_no_traceback():
    script = """
import contextlib
from unabridged.cluster import environment, local
from unabridged.errors import ServiceError

@contextlib.contextmanager
def too_slow():
    raise Exception("The current node timed out during startup.\\nA whole log follows.")
    yield

environment.own_sigterm = too_slow  # it wraps `ray.init`
try:
    local.private_ray().__enter__()
except ServiceError as error:
    print(error)
"""
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said.startswith("Ray did not start.")
    assert said.endswith("Ray says: The current node timed out during startup.\n")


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
