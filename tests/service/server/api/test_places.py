"""One rule for "the same file", whichever way it comes."""

import asyncio
import hashlib
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from typer.testing import CliRunner

from tests.service.harness import assert_problem, leftovers, until
from unabridged import Client, InputError
from unabridged.cli import app
from unabridged.server import places

PAGE = "<html><body><p>The fee is {}.</p></body></html>"


@pytest.fixture
def api(serve, either_store):
    return serve([], **either_store)


def post(api, data, **about):
    return api.post("/v1/documents", params={"collection": "c", "name": "a"} | about, content=data)


def by_post(api, data):
    return api.ok(post(api, data))


def by_tus(api, data):
    api.append_all(id := api.begin_upload(len(data), collection="c", filename="a"), [data])
    until(lambda: api.ok(api.get(f"/v1/documents/{id}"))["status"] != "extracting")
    assert api.offset(id) == len(data)
    return api.ok(api.get(f"/v1/documents/{id}"))


def by_client(api, data):
    with Client(api.url) as client:
        return client.upload(data, collection="c", name="a", key="always").model_dump()


def held(api):
    documents = api.ok(api.get("/v1/documents"))["documents"]
    return sorted(api.get(f"/v1/documents/{x['id']}/text").text.strip() for x in documents)


@pytest.mark.parametrize("form", ["The fee is {}.", PAGE])
@pytest.mark.parametrize("send", [by_post, by_tus, by_client])
def test_the_same_bytes_are_skipped_and_others_replace_them(serve, send, form):
    api = serve([])
    replies = [send(api, form.format(fee).encode()) for fee in (1, 1, 2, 2, 1)]
    assert [x["outcome"] for x in replies] == ["added", *["unchanged", "replaced"] * 2]
    a, again, b, same, c = (reply["id"] for reply in replies)
    assert (again, same, len({a, b, c})) == (a, b, 3)
    assert held(api) == ["The fee is 1."]
    assert replies[-1]["ttl"] == places.KEPT


def test_a_file_that_is_there_need_not_be_sent_and_its_upload_cannot_delete_it(api):
    kept = by_post(api, data := b"The fee.")["id"]
    sha256 = hashlib.sha256(data).hexdigest()
    id = api.begin_upload(len(data), collection="c", name="a", sha256=sha256)
    assert (api.offset(id), api.ok(api.get(f"/v1/documents/{id}"))["id"]) == (len(data), kept)
    assert api.delete(f"/v1/documents/{id}").status_code == 204
    assert held(api) == ["The fee."]
    api.delete(f"/v1/documents/{kept}")
    until(lambda: leftovers(api.ingress.settings) == [])


@pytest.mark.parametrize(("data", "cause"), [(b" \n\t", "blank"), (b"%PDF-1.7 ", "PDF")])
def test_a_file_without_text_is_refused_and_replaces_nothing(api, data, cause):
    by_post(api, b"The fee.")
    assert_problem(post(api, data), 422, cause)
    api.append(id := api.begin_upload(len(data), collection="c", name="a"), 0, data)
    assert cause in until(lambda: api.ok(api.get(f"/v1/documents/{id}"))["error"])
    assert api.ok(api.get(f"/v1/documents/{id}"))["ttl"] == 24 * 3600
    api.delete(f"/v1/documents/{id}")
    assert held(api) == ["The fee."]


def test_an_empty_file_is_refused_at_once(serve):
    api = serve([], deadline=2)
    by_post(api, b"The fee.")
    assert_problem(post(api, b""), 422, "empty")
    with Client(api.url) as client, pytest.raises(InputError, match="empty"):
        client.upload(b"", collection="c", name="a")
    assert held(api) == ["The fee."]


@pytest.mark.parametrize("send", [by_post, by_tus])
def test_the_twins_of_version_0_1_end_when_their_file_comes_again(api, send):
    with mock.patch.object(places.Places, "new", return_value={}):
        _, id = (by_post(api, f"The fee is {fee}.".encode())["id"] for fee in (1, 2))
    assert len(held(api)) == 2
    assert send(api, b"The fee is 2.")["id"] == id
    assert held(api) == ["The fee is 2."]


def test_an_upload_that_gives_way_while_its_status_is_read_leads_to_the_document(serve):
    api = serve([])
    kept, id = by_post(api, b"The fee.")["id"], api.begin_upload(8, collection="c", name="a")
    jobs = type(api.ingress.jobs).all

    async def after_giving_way(self, document):
        if document.id == id:
            await api.ingress.documents.forward(
                id, await api.ingress.documents.get(kept), "unchanged"
            )
        return await jobs(self, document)

    with mock.patch.object(type(api.ingress.jobs), "all", after_giving_way):
        assert api.ok(api.get(f"/v1/documents/{id}"))["id"] == kept


def test_metadata_stays_unless_it_is_given_anew(api):
    def years():
        found = (api.get("/v1/documents", params={"where": f'{{"year": {x}}}'}) for x in (1, 2))
        return [len(api.ok(each)["documents"]) for each in found]

    api.ok(post(api, b"One.", metadata='{"year": 1}'))
    assert [by_post(api, x)["metadata"] for x in (b"One.", b"Two.")] == [{"year": 1}] * 2
    assert years() == [1, 0]
    assert api.ok(post(api, b"Two.", metadata='{"year": 2}'))["outcome"] == "updated"
    assert years() == [0, 1]


def test_an_abandoned_upload_expires_and_a_finished_one_does_not(serve, either_store):
    api = serve([], document_ttl=1, **either_store)
    by_post(api, b"The fee.")
    api.append_all(api.begin_upload(99, collection="c", name="b"), [b"The film"])
    until(lambda: api.ok(api.get("/v1/collections/c"))["documents"] == 1)
    until(lambda: not api.ok(api.get("/v1/collections/c"))["warnings"])
    assert held(api) == ["The fee."]


def test_of_many_uploads_at_once_one_stays(api):
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda n: by_post(api, PAGE.format(n % 3).encode()), range(6)))
    assert len(held(api)) == 1


def test_twins_that_settle_at_once_do_not_give_way_to_each_other(serve):
    api, settle, seen = serve([], deadline=5), places.Places._settle, set()

    async def side_by_side(self, document, _):
        """Each looks at the place before the other has acted."""
        for stage in ("has its bytes", "has looked"):
            if stage == "has looked":
                now = await self.at(document.collection, document.place)
            seen.add((stage, document.id))
            while sum(own == stage for own, _ in seen) < 2:
                await asyncio.sleep(0.01)
        await settle(self, document, now)

    with (
        mock.patch.object(places.Places, "_settle", side_by_side),
        ThreadPoolExecutor(2) as threads,
    ):
        first, second = threads.map(lambda _: by_post(api, b"The fee."), range(2))
    assert (first["id"], first["status"]) == (second["id"], "complete")
    assert held(api) == ["The fee."]


def test_a_file_with_unread_parts_is_warned_of_and_read_again_once_more_can_be(serve, monkeypatch):
    api, data = serve([]), rb"{\rtf1 The film. {\b Cut"
    by_post(api, data)
    api.ok(post(api, b"The fee.", name="b"))
    until(lambda: api.ok(api.get("/v1/collections/c"))["indexed"] == 2)
    found = api.ok(api.post("/v1/search", json={"collection": "c", "query": "fee", "top_k": 1}))
    assert "Parts of 1 of 2 documents were not read: a." in found["warnings"]
    assert by_post(api, data)["outcome"] == "unchanged"
    generous = serve([], extraction_seconds=999)
    assert [by_post(generous, data)["outcome"] for _ in range(2)] == ["replaced", "unchanged"]
    assert generous.ok(post(generous, b"The fee.", name="b"))["outcome"] == "unchanged"


def test_add_tells_namesakes_apart_and_keeps_their_metadata(serve, tmp_path):
    api = serve([])

    def add(folder, *more):
        words = ["add", str(tmp_path / folder), "--collection=c", f"--url={api.url}", *more]
        return CliRunner().invoke(app, words, catch_exceptions=False).stderr

    for folder in ("north", "south"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "terms.txt").write_text("The fee.")
        assert add(folder, f"--meta=side={folder}").startswith("1 added")
    (tmp_path / "north/terms.txt").write_text("The film.")
    assert (add("north"), add("south")) == (
        "0 added, 1 updated, 0 unchanged, 0 failed.\n",
        "0 added, 0 updated, 1 unchanged, 0 failed.\n",
    )
    with Client(api.url) as client:
        assert client.upload(tmp_path / "south/terms.txt", collection="c").outcome == "unchanged"
        sides = {x.metadata["side"]: client.text(x) for x in client.documents().documents}
    assert sides == {"north": "The film.", "south": "The fee."}


@pytest.mark.parametrize(
    ("own", "wanted", "count"),
    [
        ({"year": 2024.0}, {"year": 2024}, 1),
        ({"year": 2024}, {"year": ["1999", "2024.0"]}, 1),
        ({"cafe\u0301": "cafe\u0301"}, {"café": "café"}, 1),
        ({"version": "1.10"}, {"version": "1.1"}, 0),
        ({"signed": True}, {"signed": 1}, 0),
        ({"year": 2024}, {"yaer": 2024}, 0),
    ],
)
def test_where_goes_by_meaning_and_warns_of_a_key_that_no_document_has(serve, own, wanted, count):
    api = serve([])
    id = api.store("The fee.", collection="c", metadata=own)
    for among in ({"collection": "c"}, {"document_ids": [id]}):
        found = api.ok(api.post("/v1/search", json=among | {"query": "fee", "where": wanted}))
        assert found["documents"] == count
        assert any("the key 'yaer'" in x for x in found["warnings"]) == ("yaer" in wanted)
