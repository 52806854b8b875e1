"""A label that no window can see, through train, export, serve and Redis."""

import pytest
import redis

from examples import xor_task
from tests.needs import need
from tests.service.harness import local_service
from unabridged.cluster import launch
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged_export.export import export

TEST = xor_task.documents(100, seed=1)


def test_the_two_facts_share_no_window():
    for row in TEST:
        first, second = (
            n for n, word in enumerate(row["text"].split()) if word in xor_task.COLOURS
        )
        assert second - first >= xor_task.WINDOW


@pytest.mark.parametrize(("memory", "least", "most"), [(xor_task.MEMORY, 95, 100), (0, 0, 80)])
def test_only_memory_solves_it(tmp_path, memory, least, most):
    need(launch.has_redis(), "needs redis-server on PATH")
    bundle = export(str(xor_task.train(tmp_path, memory)), tmp_path / "bundle", precision="fp32")
    assert bundle.manifest.memory == memory
    with launch.private_redis(tmp_path, "--appendonly", "no") as server:
        # Two replicas take a window each in turn, so memory can reach the next only through Redis.
        settings = Settings(redis=server.url, slice_windows=1, replicas=2, device="cpu")
        with local_service(settings, [Model.of("xor", bundle, settings)]) as api:
            replies = [api.ask(text=row["text"]) for row in TEST]
        with redis.Redis.from_url(server.url) as client:
            assert client.info("stats")["total_commands_processed"] > 3 * len(TEST)
    assert {reply["usage"]["windows_read"] for reply in replies} == {3}
    num_right = sum(
        reply["label"] == row["label"] for reply, row in zip(replies, TEST, strict=True)
    )
    assert least <= num_right <= most
