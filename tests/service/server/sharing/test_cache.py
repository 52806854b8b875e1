"""One tenant cannot empty a cache for the others."""

from contextvars import copy_context

from tests.service.harness import Api, until
from unabridged.server import host
from unabridged.server.sharing.cache import FairCache
from unabridged.server.sharing.tenant import current_tenant


def as_tenant(name, function, *arguments):
    context = copy_context()
    context.run(current_tenant.set, name)
    return context.run(function, *arguments)


def test_the_tenant_that_holds_most_makes_room_with_what_it_used_last_longest_ago():
    cache = FairCache(10)
    as_tenant("a", cache.put, "x", "small", 2)
    for key in "xy":
        as_tenant("b", cache.put, key, key, 4)
    as_tenant("b", cache.get, "x")
    as_tenant("b", cache.put, "z", "z", 4)
    assert [as_tenant("b", cache.get, key) for key in "xyz"] == ["x", None, "z"]
    assert [as_tenant(name, cache.get, "x") for name in "ac"] == ["small", None]


def test_a_document_with_too_many_passages_leaves_the_others_tables(serve, models, monkeypatch):
    built, table = [], host.PassageTable
    monkeypatch.setattr(host, "NUM_PASSAGES", 5)
    monkeypatch.setattr(host, "PassageTable", lambda x: built.append(len(x)) or table(x))
    url = serve([models["bert"]], api_key=["a", "b"]).url
    a, b = (Api(url, headers={"Authorization": f"Bearer {key}"}) for key in "ab")
    with a, b:
        ids = {
            a: a.store("The fee."),
            b: b.store("".join(f"{n}.1 The fee.\n\n" for n in range(1, 9))),
        }
        for api in (a, b, a):
            api.ask(document_id=ids[api], questions=["Who?"], focus=True)
    assert built == [1, 8]


def test_a_deleted_documents_passages_are_dropped(serve, models, monkeypatch):
    monkeypatch.setattr(host, "FORGET_SECONDS", 0.05)
    api = serve([models["bert"]])
    kept, deleted = api.store("The fee."), api.store("The film.")
    api.ask(document_ids=[kept, deleted], questions=["Who?"])
    api.ask(document_id=deleted, questions=["Who?"])
    tables = api.ingress._host._tables
    assert len(tables.all_keys()) == 2
    api.ingress.store.delete(deleted)  # as another ingress would
    until(lambda: [id for id, *_ in tables.all_keys()] == [kept])
    until(lambda: deleted not in dict(api.ingress._host._structures.all_keys()))
