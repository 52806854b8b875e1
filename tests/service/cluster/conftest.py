import pytest

from tests.needs import need
from tests.service.cluster.processes import Cluster
from unabridged.cluster import launch


@pytest.fixture(scope="package")
def cluster(models, decoder, tmp_path_factory):
    """One real service for most tests here: Ray, an append-only Redis, two replicas of `label`."""
    need(launch.has_redis(), "needs redis-server on PATH")
    with Cluster(models | {"lm": decoder}, tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def api(cluster):
    cluster.settle()
    return cluster.api
