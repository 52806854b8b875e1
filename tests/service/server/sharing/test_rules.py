import asyncio
import threading

from unabridged.server.sharing.room import Room
from unabridged.server.sharing.tenant import current_tenant
from unabridged.server.sharing.threads import FairThreads
from unabridged.server.sharing.turns import Turns


def test_one_tenant_may_fill_a_room_and_others_still_get_a_share_up_to_twice_the_limit():
    room, held = Room(12), dict.fromkeys("ABCDE", 0)
    for tenant in held:
        while room.fits(tenant, 1):
            room.add(tenant, 1)
            held[tenant] += 1
    assert held == {"A": 12, "B": 6, "C": 4, "D": 2, "E": 0}
    room.add("A", -7)
    assert (room.fits("A", 1), room.fits("E", 2)) == (False, True)


def test_turns_go_round_and_a_cancelled_wait_takes_none():
    async def run():
        turns, order = Turns(lambda: 1), []

        async def take(tenant):
            current_tenant.set(tenant)
            async with turns.taken():
                order.append(tenant)
                await asyncio.sleep(0)

        tasks = [asyncio.create_task(take(tenant)) for tenant in "AAAAABBCC"]
        await asyncio.sleep(0)
        tasks[1].cancel()
        await asyncio.wait(tasks)
        async with asyncio.timeout(60):
            await take("A")
        return "".join(order)

    order = asyncio.run(run())
    assert (order[:2], sorted(order), order[-2:]) == ("AB", sorted("AAAAABBCC"), "AA")


def test_a_tenant_that_blocks_every_thread_leaves_one_for_another():
    gate = threading.Event()
    with FairThreads(2, 1, "test") as threads:
        before = current_tenant.set("A")
        blocked = [threads.submit(gate.wait, 60) for _ in range(9)]
        current_tenant.reset(before)
        assert threads.submit(lambda: 7).result(60) == 7
        assert sum(future.running() for future in blocked) <= 2
        gate.set()
        assert all(future.result() for future in blocked)
