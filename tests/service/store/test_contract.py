"""What both stores promise."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.harness import leftovers, until
from unabridged.config.settings import Settings
from unabridged.store.base import RECORD, Addition, Census, Row, RowChange
from unabridged.store.opening import open_store
from unabridged_client.errors import NoDocumentError, TooManyBytesError, TooManyDocumentsError

HOUR = 3600


@pytest.fixture
def settings(either_store):
    return Settings(**either_store, max_tenant_documents=3, max_tenant_size=300)


@pytest.fixture
def store(settings):
    store = open_store(settings)
    store.create("a", b"record", HOUR, tenant="t")
    return store


def reserve(store, reading, rank=1, size=10, ttl=HOUR, document="a", **own):
    own = {"budget": 30} | own
    return store.reserve_memory(document, reading, size=size, rank=rank, ttl=ttl, **own)


def fill(store, document, ttl):
    store.create(document, b"record", HOUR, tenant="t", alias=f"key-{document}")
    store.put(document, "readings", "r", b"x", 0)
    store.put(document, "status", "job", b"x", 0, wake=True)
    reserve(store, "r", document=document)
    store.put_memory(document, "r", {"block": b"tensor"})
    store.append(
        document, b"longer", 1, [Addition("bytes", 0, b"bytes"), Addition("text", 0, b"text")], ttl
    )


def test_bytes_come_back_from_any_range(store):
    data, version = bytes(range(256)), 1
    for start, end in [(0, 1), (1, 1), (1, 100), (100, 256)]:
        version = store.append(
            "a", b"record", version, [Addition("bytes", start, data[start:end])], HOUR
        )
    for start, end in [(0, 0), (0, 1), (0, 256), (1, 100), (99, 101), (150, 160), (250, 999)]:
        assert store.read("a", start, end) == data[start:end]


def test_of_concurrent_appends_one_wins(store, settings):
    def append(letter):
        return open_store(settings).append("a", letter, 1, [Addition("bytes", 0, letter)], HOUR)

    with ThreadPoolExecutor(8) as threads:
        versions = list(threads.map(append, [bytes([letter]) for letter in b"abcdefgh"]))
    assert sorted(versions, key=bool) == [None] * 7 + [2]
    assert store.get("a", "status", [RECORD]) == [Row(2, store.read("a", 0, 99))]


def test_a_row_is_written_only_over_the_version_expected(store):
    assert store.put("a", "readings", "r", b"1:one", 0) == 2
    assert store.put("a", "readings", "r", b"stale", 0) is None
    assert store.put("a", "readings", "r", b"2:two", 2) == 3
    assert store.get("a", "readings", ["r", "other"]) == [Row(3, b"2:two"), None]


def test_changes_are_the_status_rows_after_a_version(store):
    store.put("a", "status", "job", b"x", 0)
    store.put("a", "readings", "r", b"y", 0)
    assert store.changes("a", 0) == {RECORD: Row(1, b"record"), "job": Row(2, b"x")}
    assert store.changes("a", 1) == {"job": Row(2, b"x")}
    assert store.changes("a", 2) == {}


def test_an_alias_names_one_document_while_it_lives(store):
    assert store.create("b", b"first", HOUR, tenant="t", alias="key") == "b"
    assert store.create("c", b"second", HOUR, tenant="t", alias="key") == "b"
    store.delete("b")
    assert store.create("c", b"second", HOUR, tenant="t", alias="key") == "c"


def test_listing_pages_through_listed_documents(store):
    for document in "edcb":
        store.create(document, b"", HOUR, tenant={"c": None, "e": "other"}.get(document, "t"))
    assert store.documents("t", "", 2) == ["a", "b"]
    assert store.documents("t", "b", 2) == ["d"]


def test_deleting_leaves_nothing_and_late_writes_bring_nothing_back(store, settings):
    store.delete("a")
    fill(store, "b", HOUR)
    [claim] = store.claim(9, HOUR)
    assert store.delete("b")
    assert not store.delete("b")
    assert not store.put_memory("b", "r", {"block": b"late"})
    store.postpone("b", 0)
    store.settle(claim)
    for late in (
        lambda: store.put("b", "readings", "r", b"late", 0),
        lambda: store.append("b", b"late", 0, [Addition("bytes", 0, b"late")], HOUR),
        lambda: store.touch("b", HOUR),
        lambda: store.read("b", 0, 1),
        lambda: reserve(store, "r", document="b"),
    ):
        with pytest.raises(NoDocumentError, match="'b'"):
            late()
    assert leftovers(settings) == []


def test_an_expired_document_is_gone_and_swept_whole(store, settings):
    store.delete("a")
    fill(store, "b", 0.05)
    until(lambda: store.sweep() or not leftovers(settings))
    with pytest.raises(NoDocumentError):
        store.changes("b", 0)


def test_touching_moves_the_expiry(store):
    before = store.expiry("a")
    store.touch("a", 2 * HOUR)
    assert store.expiry("a") >= before + HOUR - 1


def test_a_claimed_document_comes_due_again_when_its_lease_ends(store):
    assert store.claim(9, HOUR) == []
    store.put("a", "status", "job", b"", 0, wake=True)
    [claim] = store.claim(9, 0.01)
    assert until(lambda: store.claim(9, HOUR)) == [claim]
    assert store.claim(9, HOUR) == []
    store.postpone("a", 0)
    assert store.claim(9, HOUR) == [claim]


def test_a_wake_during_a_turn_is_not_lost(store):
    store.append("a", b"", 1, [Addition("bytes", 0, b"x")], HOUR)
    [claim] = store.claim(9, HOUR)
    store.append("a", b"", 2, [Addition("bytes", 1, b"y")], HOUR)
    assert store.claim(9, HOUR) == []
    store.settle(claim)
    [claim] = store.claim(9, 0)
    store.settle(claim)
    assert store.claim(9, HOUR) == []


def test_memory_needs_a_reservation_and_equals_wait_their_turn(store):
    blocks = {"one": b"0123", "two": b"456789"}
    assert not store.put_memory("a", "r1", blocks)
    assert [reserve(store, name) for name in ("r1", "r2", "r3", "r4", "r1")] == [1, 1, 1, 0, 1]
    assert store.get_memory("a", "r1") == {}
    assert store.put_memory("a", "r1", blocks)
    assert (store.get_memory("a", "r1"), store.memory_bytes()) == (blocks, 10)
    assert store.put_memory("a", "r1", {"two": b"is held already", "three": b"0"})
    assert store.get_memory("a", "r1") == {"two": b"456789", "three": b"0"}
    store.release_memory("a", "r1")
    assert (store.get_memory("a", "r1"), store.memory_bytes()) == ({}, 0)
    assert reserve(store, "r4")


def test_a_higher_rank_evicts_the_lowest_and_no_more_than_it_needs(store):
    for name, rank in (("job", 1), ("idle", 0), ("request", 2)):
        reserve(store, name, rank)
        store.put_memory("a", name, {"x": b"x"})
    assert not reserve(store, "huge", 2, size=30)
    assert store.memory_bytes() == 3
    assert reserve(store, "new", 2)
    assert [len(store.get_memory("a", name)) for name in ("job", "idle", "request")] == [1, 0, 1]


def test_expired_memory_makes_room(store):
    reserve(store, "old", size=30, ttl=0.05)
    store.put_memory("a", "old", {"x": b"x"})
    until(lambda: reserve(store, "new"))
    assert store.get_memory("a", "old") == {}


def test_the_two_streams_grow_apart(store):
    store.append("a", b"", 1, [Addition("bytes", 0, b"raw"), Addition("text", 0, b"te")], HOUR)
    store.append("a", b"", 2, [Addition("text", 2, b"xt")], HOUR)
    assert (store.read("a", 0, 9), store.read("a", 1, 9, "text")) == (b"raw", b"ext")
    assert store.census() == Census(num_documents=1, num_bytes=7, num_on_agenda=1)


def test_a_tenant_holds_only_so_many_documents(store):
    for document, tenant in [("b", "t"), ("c", "t"), ("d", "other"), ("e", None)]:
        store.create(document, b"", HOUR, tenant=tenant, alias=document)
    with pytest.raises(TooManyDocumentsError, match="3 documents"):
        store.create("f", b"", HOUR, tenant="t")
    assert store.create("f", b"", HOUR, tenant="t", alias="c") == "c"
    store.delete("b")
    assert store.create("f", b"", HOUR, tenant="t") == "f"


def test_a_tenant_holds_only_so_many_bytes_until_some_expire(store):
    def add(document, size, stream="bytes", ttl=HOUR, expected=1):
        return store.append(document, b"new", expected, [Addition(stream, 0, b"x" * size)], ttl)

    for document, tenant in [("b", "t"), ("c", "other"), ("d", None)]:
        store.create(document, b"old", HOUR, tenant=tenant)
    assert all([add("a", 200), add("c", 300), add("d", 999)])
    with pytest.raises(TooManyBytesError, match="300 bytes"):
        add("b", 101)
    assert (store.get("b", "status", [RECORD]), store.read("b", 0, 9)) == ([Row(1, b"old")], b"")
    with pytest.raises(TooManyBytesError):
        add("a", 101, "text", expected=2)
    add("a", 100, "text", ttl=0.01, expected=2)
    until(lambda: store.sweep() or store.census().num_bytes == 300)
    assert add("b", 300)


def test_a_tenant_gets_its_share_of_memory_whatever_the_ranks_and_no_more(store):
    def taken(tenant, rank):
        return [reserve(store, f"{tenant}{n}", rank, tenant=tenant, budget=40) for n in range(4)]

    assert taken("A", 2) == [True] * 4
    assert taken("B", 0) == [False] * 4
    assert taken("B", 1) == [True, True, False, False]
    assert sorted(taken("A", 2)) == [False, False, True, True]


def test_versions_count_writes_and_are_zero_for_what_is_gone(store):
    store.put("a", "status", "job", b"x", 0)
    store.create("b", b"", HOUR, tenant="t")
    assert store.versions(["b", "gone", "a"]) == [1, 0, 2]


def test_rows_change_and_go_with_the_record_and_count_toward_the_quota(store):
    def change(expected, **rows):
        return store.append("a", b"record", expected, [RowChange(*x) for x in rows.items()], HOUR)

    def values():
        return [row and row.value for row in store.get("a", "readings", ["x", "y"])]

    version = change(change(1, x=b"old", y=bytes(200)), x=b"1:new")
    assert change(1, x=None, y=b"stale") is None
    with pytest.raises(TooManyBytesError):
        change(version, x=None, z=bytes(101))
    assert (values(), store.census().num_bytes) == ([b"1:new", bytes(200)], 205)
    assert change(version, x=None, y=None, **{f"absent:{n}": None for n in range(9000)})
    assert (values(), store.census().num_bytes) == ([None, None], 0)
