import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.service.harness import until
from unabridged.server.replica import scheduler
from unabridged.server.state.cost import Cost
from unabridged.server.state.work import BACKGROUND


class Bench:
    """A scheduler over a runner that notes each batch, and starts only when told to."""

    def __init__(self, batch_tokens=0):
        self.batch_tokens, self.batches = batch_tokens, []
        self.began, self.gate = threading.Event(), threading.Event()
        self.scheduler, self.threads = scheduler.Scheduler(self), ThreadPoolExecutor(8)

    def run(self, passes):
        self.began.set()
        self.gate.wait()
        names = "".join(item.ids[0] for item in passes)
        if "!" in names:
            raise RuntimeError("poison")
        self.batches.append(names)
        return list(names)

    def open(self, name, num_windows, urgency, abandoned=None, tenant="", is_short=False, size=10):
        def read():
            gone = abandoned or threading.Event()
            with self.scheduler.runner(tenant, urgency, gone, Cost(), is_short) as lane:
                return [lane.run([SimpleNamespace(ids=name * size)])[0] for _ in range(num_windows)]

        num_clients = len(self.scheduler._clients)
        future = self.threads.submit(read)
        until(lambda: self.began.is_set() and len(self.scheduler._clients) > num_clients)
        return future


@pytest.fixture(autouse=True)
def _no_hurry(monkeypatch):
    monkeypatch.setattr(scheduler, "_PATIENCE", 60)


def test_a_short_request_overtakes_a_book_and_both_overtake_a_job():
    bench = Bench()
    slices = [bench.open("j", 3, BACKGROUND), bench.open("b", 4, 1000), bench.open("s", 2, 10)]
    bench.gate.set()
    assert ["".join(future.result()) for future in slices] == ["jjj", "bbbb", "ss"]
    assert "".join(bench.batches) == "jssbbbbjj"


def test_a_job_is_not_starved():
    bench = Bench()
    slices = [bench.open("j", 2, BACKGROUND), bench.open("b", 40, 1000)]
    bench.gate.set()
    assert [len(future.result()) for future in slices] == [2, 40]
    assert "".join(bench.batches).rindex("j") == 15


def test_batches_fill_the_token_budget_and_a_lone_window_does_not_wait():
    bench = Bench(batch_tokens=25)
    slices = [bench.open(name, 2, 1) for name in "abc"]
    bench.gate.set()
    assert ["".join(future.result()) for future in slices] == ["aa", "bb", "cc"]
    assert bench.batches == ["a", "ab", "bc", "c"]


def test_on_a_cpu_short_texts_share_a_batch_and_nothing_else_does():
    bench = Bench()
    slices = [bench.open("j", 2, BACKGROUND), bench.open("w", 1, 2, is_short=True, size=200)]
    slices += [bench.open(name, 1, 1, is_short=True, size=128) for name in "abcde"]
    bench.gate.set()
    assert ["".join(future.result()) for future in slices] == ["jj", *"wabcde"]
    assert bench.batches == ["j", "abcd", "e", "w", "j"]


def test_a_device_with_a_full_batch_does_not_wait_for_a_slice_that_is_folding():
    bench = Bench(batch_tokens=20)
    with bench.scheduler.runner("", 0, threading.Event(), Cost()) as folding:
        first = bench.threads.submit(folding.run, [SimpleNamespace(ids="f")])
        bench.began.wait()
        slices = [bench.open(name, 1, 1) for name in "ab"]
        bench.gate.set()
        assert [each.result(30) for each in (first, *slices)] == [["f"], ["a"], ["b"]]


def test_only_the_pass_at_fault_fails():
    bench = Bench(batch_tokens=99)
    innocent, guilty = bench.open("a", 2, 1), bench.open("!", 1, 1)
    bench.gate.set()
    assert innocent.result() == ["a", "a"]
    assert str(guilty.exception()) == "poison"


def test_abandoned_work_stops():
    bench, abandoned = Bench(), threading.Event()
    future = bench.open("a", 9, 1, abandoned)
    abandoned.set()
    bench.gate.set()
    assert isinstance(future.exception(), scheduler.AbandonedError)
    assert bench.batches == ["a"]


def test_tenants_take_turns_however_many_slices_each_has():
    bench = Bench()
    slices = [bench.open(name, 2, 1, tenant="A") for name in "abc"]
    slices.append(bench.open("j", 3, BACKGROUND, tenant="B"))
    bench.gate.set()
    assert [len(future.result()) for future in slices] == [2, 2, 2, 3]
    assert "".join(bench.batches) == "ajajbjbcc"
