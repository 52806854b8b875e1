import numpy as np

from unabridged.server.search import index as search_index
from unabridged.server.search.index import SearchIndex
from unabridged.server.search.indexed import Indexed
from unabridged_model.search.vectors import encode, unit
from unabridged_model.text.passages import Passage

VECTORS = unit(np.random.default_rng(0).normal(size=(1200, 16))).astype(np.float32)


def document(number, size=100):
    first = number * size
    own = [
        Passage(n, n + 1, 1, f"word{n}", "", n, encode(VECTORS[n]))
        for n in range(first, first + size)
    ]
    return {f"{number:x}": (own, Indexed(size, is_whole=True))}


def test_a_clustered_index_finds_what_exact_search_does_as_it_grows_and_shrinks(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(search_index, "_EXACT", 300)
    monkeypatch.setattr(search_index, "_CLUSTER", 100)
    index = SearchIndex(tmp_path, 16)
    for number in range(12):
        index.add(document(number))
        index.optimise(is_busy=number < 11, is_tidying=number % 2 == 1)
    index.remove(["0"])
    assert sum(each.columns == ["vector"] for each in index._table.list_indices()) == 1
    for query in VECTORS[:200:20]:
        exact = 100 + np.argsort(-(VECTORS[100:] @ query))[:10]
        assert [hit.passage.start for hit in index.search("", query, 10)] == exact.tolist()
        assert {hit.document for hit in index.search("word5", query, 10, ["3"])} == {"3"}
    assert index.search("word777", None, 5)[0].passage.text == "word777"


def test_two_processes_that_share_a_folder_see_each_others_work_and_repeat_none(tmp_path):
    one, other = SearchIndex(tmp_path, 16), SearchIndex(tmp_path, 16)
    one.add(document(0))
    other.add(document(0) | document(1))
    assert one.contents() == other.contents() == dict.fromkeys("01", Indexed(100, True))
    assert one._table.count_rows() == 200
