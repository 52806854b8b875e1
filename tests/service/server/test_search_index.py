"""A collection's index, by itself."""

import errno
import fcntl
import os
import random
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.texts import prose
from unabridged.server.search import index as search_index
from unabridged.server.search import ranking
from unabridged.server.search.index import SearchIndex, UnusableIndexError
from unabridged.server.search.indexed import Indexed
from unabridged.server.search.segment import Segment
from unabridged_client.errors import TemporaryError
from unabridged_model.search.fusion import PassageTable, rank
from unabridged_model.search.vectors import encode, unit
from unabridged_model.search.words import search_terms
from unabridged_model.text.passages import Passage

VECTORS = unit(np.random.default_rng(0).normal(size=(4000, 64))).astype(np.float32)


@pytest.fixture(autouse=True)
def small_segments(monkeypatch):
    monkeypatch.setattr(search_index, "SEGMENT", 128)


def passages(rows):
    return [Passage(n, n + 1, 1, f"the w{n} v{n % 7}", "", 99, encode(VECTORS[n])) for n in rows]


def document(number, size=50):
    return {f"{number}": (passages(range(number * 50, number * 50 + size)), Indexed(size, True))}


def filled(folder, count):
    index = SearchIndex(folder)
    for number in range(count):
        index.add(document(number))
    return index


def files(folder):
    return {file.name: file.read_bytes() for file in folder.glob("*.segment")}


def starts(matches):
    return [each.extent.start for each in matches]


def test_sketches_find_what_exact_search_does(tmp_path, monkeypatch):
    monkeypatch.setattr(ranking, "_COMPARED", 400)
    index = filled(tmp_path, 24)
    index.remove(["0"])
    for query in VECTORS[:200:20]:
        exact = 50 + np.argsort(-(VECTORS[50:1200] @ query))[:5]
        assert starts(index.search("", query, 5)) == exact.tolist()
        assert {hit.document for hit in index.search("w5", query, 10, ["3"])} == {"3"}
    assert starts(index.search("w777", None, 1)) == [777]


@pytest.mark.parametrize("among", [None, ["1", "2", "6"]])
def test_words_score_as_they_do_without_an_index(tmp_path, among):
    index, held = SearchIndex(tmp_path), {}
    for number in range(8):
        texts = (f"the {prose(9, 40 * number + n)} PO-{n}" for n in range(40))
        own = [replace(x, text=text) for x, text in zip(passages(range(40)), texts, strict=True)]
        index.add({f"{number}": (own, Indexed(40, True))})
        held[f"{number}"] = PassageTable(own)
    query, tables = "the fees of PO7", {id: held[id] for id in among or held}
    found = {(x.document, x.extent.start): x.score for x in index.search(query, None, 999, among)}
    exact = {(x.document, x.passage.start): x.score for x in rank(tables, query, None, 999)}
    assert found == pytest.approx(exact)


def test_two_that_share_a_folder_hold_what_was_added_in_parts_and_not_removed(tmp_path):
    chance, both, held = random.Random(0), [SearchIndex(tmp_path), SearchIndex(tmp_path)], {}
    for _ in range(120):
        number = chance.randrange(12)
        own = held.get(f"{number}", Indexed())
        if own.is_whole or chance.random() < 0.2:
            chance.choice(both).remove([f"{number}"])
            held.pop(f"{number}", None)
        else:
            stop = min(own.num_passages + chance.choice([1, 5, 60, 200]), 300)
            held[f"{number}"] = after = Indexed(stop, stop == 300)
            new = passages(range(300 * number + own.num_passages, 300 * number + stop))
            for index in chance.choices(both, k=2):  # the second changes nothing
                index.add({f"{number}": (new, after)})
            assert both[0].last(f"{number}").start == new[-1].start
        assert both[0].contents() == both[1].contents() == held
    rows = [300 * int(id) + n for id, own in held.items() for n in range(own.num_passages)]
    assert sorted(starts(SearchIndex(tmp_path).search("the", None, 9999))) == sorted(rows)


def test_the_bytes_written_for_a_change_do_not_grow_with_the_collection(tmp_path):
    def most_written(count):
        index, sizes = filled(folder := tmp_path / f"{count}", count), []
        changes = [(index.add, document(70 + n, 2)) for n in range(5)]
        for change, what in [*changes, *((index.remove, [f"{n}"]) for n in range(3))]:
            before = files(folder)
            change(what)
            sizes.append(sum(len(x) for name, x in files(folder).items() if before.get(name) != x))
        return max(sizes[:5]), max(sizes[5:])

    (small_added, small_removed), (added, removed) = most_written(6), most_written(60)
    assert 0 < added <= 1.1 * small_added < removed <= 1.1 * small_removed


def test_a_removed_documents_words_and_vectors_leave_the_disk(tmp_path):
    def traces(row):
        data = b"".join(file.read_bytes() for file in tmp_path.iterdir())
        vector = np.rint(32767 * VECTORS[row]).astype("<i2")
        pieces = (vector[n : n + 4].tobytes() for n in range(60))  # one number may round otherwise
        return search_terms(f"w{row}")[:1].tobytes() in data, any(x in data for x in pieces)

    index = filled(tmp_path, 5)
    index.add(document(5, 1))
    assert traces(60) == traces(250) == (True, True)
    index.remove(["1", "5"])
    assert traces(60) == traces(250) == (False, False)
    assert traces(10) == traces(110) == (True, True)


@pytest.mark.parametrize("code", [errno.EIO, errno.EMFILE, errno.ESTALE])
@pytest.mark.parametrize("call", ["open", "iterdir", "rename"])
def test_a_passing_error_is_named_and_costs_nothing(tmp_path, monkeypatch, code, call):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    index, before = filled(tmp_path, 4), files(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(Path, call, fail)
        for change, what in [(index.add, document(9)), (index.remove, ["0"])]:
            with pytest.raises(UnusableIndexError, match=f"{tmp_path}: {os.strerror(code)}"):
                change(what)
    assert files(tmp_path) == before
    index.add(document(9))
    assert (index.contents().keys(), index.fault) == (set("01239"), None)


def test_a_document_is_removed_from_a_full_disk(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    index = filled(tmp_path, 4)
    monkeypatch.setattr(Segment, "write", fail)
    index.remove(["0"])
    assert index.contents().keys() == set("23")  # its neighbour is to be indexed again


def test_what_a_crash_leaves_is_neither_searched_nor_kept(tmp_path):
    index, before = filled(tmp_path, 2), files(tmp_path)
    index.remove(["0"])
    after = files(tmp_path)
    for name, data in (before | {"draft": b"half"}).items():
        (tmp_path / name).write_bytes(data)
    assert SearchIndex(tmp_path).contents().keys() == {"1"}
    assert {file.name for file in tmp_path.iterdir()} == {*after, "lock"}


@pytest.mark.parametrize("place", [0, 20, 1000, -1])
def test_a_damaged_byte_costs_only_its_segment(tmp_path, place):
    filled(tmp_path, 2)
    [(name, data)] = files(tmp_path).items()
    SearchIndex(tmp_path).add(document(2))
    (damaged := bytearray(data))[place] ^= 1
    (tmp_path / name).write_bytes(damaged)
    index = SearchIndex(tmp_path)
    if place not in (0, 20):  # past the header, so a search is the first to read it
        with pytest.raises(TemporaryError, match="being mended"):
            index.search("the", VECTORS[0], 1)
    assert index.contents().keys() == {"2"}


def test_a_change_waits_for_the_lock_on_a_file(tmp_path):
    index = filled(tmp_path, 1)
    adding = threading.Thread(target=index.add, args=[document(1)])
    with (tmp_path / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        adding.start()
        adding.join(0.2)
        assert SearchIndex(tmp_path).contents().keys() == {"0"}
    adding.join()
    assert index.contents().keys() == {"0", "1"}
