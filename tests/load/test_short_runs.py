"""Short forms of the load tests, on real Ray and Redis under real locust."""

import shutil

import pytest

from loadtests import cases
from loadtests.models import SENTIMENT, bundle_of
from loadtests.rig import Rig
from loadtests.trials import autoscaling, monitoring, overload
from loadtests.workload import Workload, difference
from tests.needs import need
from unabridged.cluster import launch


@pytest.fixture(scope="module")
def bundle():
    """A real model: a tiny one would never have a queue."""
    return bundle_of(SENTIMENT)


@pytest.fixture(scope="module")
def rig(bundle, tmp_path_factory):
    need(launch.has_redis(), "needs redis-server on PATH")
    models = {
        "scaled": {"source": bundle} | autoscaling.SETTINGS | {"downscale_delay": 2},
        "label": {"source": bundle} | overload.SETTINGS,
    }
    with Rig(tmp_path_factory.mktemp("rig"), {"models": models, "threads": 1}) as rig:
        yield rig


@pytest.fixture
def workload(bundle, monkeypatch):
    monkeypatch.setattr(cases, "SHORT_WORDS", 150)
    monkeypatch.setattr(cases, "LONG_WORDS", 450)

    def make(kinds, model):
        return Workload(cases=cases.make_cases(kinds, cases.in_process({model: bundle}), model))

    return make


def test_replicas_go_up_and_down_with_uploads_in_flight(rig, workload):
    assert autoscaling.run(rig, "scaled", workload(["uploads"], "scaled"), hold=1).failures == []


def test_overload_gives_only_200_and_429_and_passes(rig, workload):
    assert overload.run(rig, workload(["short"], "label"), 3, 1, judges_speed=False).failures == []


def test_prometheus_counts_what_locust_did(rig, workload, tmp_path):
    need(shutil.which("prometheus"), "needs prometheus on PATH")
    report = monitoring.run(rig, workload(["short", "uploads"], "label"), users=3, seconds=4)
    assert report.conclude(tmp_path) == 0
    assert (tmp_path / "plots.png").stat().st_size > 10_000


def test_a_wrong_reply_is_noticed():
    right = {"label": "good", "scores": [0.5, 0.25], "document": None}
    assert not difference(right | {"document": "any", "scores": [0.50001, 0.25]}, right, 1e-4)
    for change in ({"label": "bad"}, {"scores": [0.5, 0.26]}, {"scores": [0.5]}):
        assert difference(right | change, right, 1e-4)
