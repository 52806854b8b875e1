"""An ingress' background work ends when it is told to."""

import asyncio

import pytest

from unabridged.config.settings import Settings
from unabridged.server import ingress
from unabridged.server.notifier import AGENDA, COLLECTIONS, Notifier
from unabridged.store.opening import open_store


@pytest.mark.parametrize("topic", [AGENDA, COLLECTIONS])
@pytest.mark.parametrize("num_turns", range(3))
def test_a_notice_just_before_the_stop_does_not_undo_it(tmp_path, monkeypatch, topic, num_turns):
    notifier, settings = Notifier(), Settings(data_dir=tmp_path)
    monkeypatch.setattr(ingress, "Notifier", lambda: notifier)
    service = ingress.Ingress(settings, [], {}, open_store(settings))

    async def count_what_outlives_it():
        async with asyncio.timeout(30), service.running():
            await asyncio.sleep(0.1)  # until each part waits for a notice
            notifier.notify(topic)
            for _ in range(num_turns):
                await asyncio.sleep(0)
        return len(asyncio.all_tasks() - {asyncio.current_task()})

    assert asyncio.run(count_what_outlives_it()) == 0
