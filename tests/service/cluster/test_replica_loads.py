"""Which replica the router is told to try first."""

import contextlib
from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from unabridged.cluster import replica_loads

REPLICAS = [SimpleNamespace(replica_id=number) for number in range(8)]


@pytest.fixture
def send():
    """`send()` gives a request that stays open until the test ends."""
    with contextlib.ExitStack() as stack:

        def request():
            stack.enter_context(replica_loads.awaited(work := object()))
            return SimpleNamespace(args=[work], future=Future())

        yield request


def first(request):
    return replica_loads.idlest_first(request, REPLICAS)[0].replica_id


def test_work_that_is_sent_together_goes_to_every_replica_before_any_gets_more(send):
    for _ in range(3):
        assert sorted(first(send()) for _ in REPLICAS) == list(range(8))


def test_a_replica_is_free_as_soon_as_its_work_is_no_longer_awaited(send):
    [free] = set(range(8)) - {first(send()) for _ in range(7)}
    for _ in range(5):
        with replica_loads.awaited(work := object()):
            request = SimpleNamespace(args=[work], future=Future())
            assert [first(request), first(request)] == [free, free]


def test_work_counts_where_ray_sent_it(send):
    requests = [send() for _ in range(7)]
    chosen = [first(each) for each in requests]
    [free] = set(range(8)) - set(chosen)
    requests[0].future.set_result(REPLICAS[free])
    requests[1].future.cancel()
    assert first(send()) == chosen[0]
