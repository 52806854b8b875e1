import gzip
import random
import threading

import pytest

from tests.files import EASTERN, SAVERS, SCAN, WESTERN, encoded, pdf_of, photograph, public_file
from tests.service.harness import assert_problem, leftovers, read_directly, same_as, until
from tests.texts import cut_at, prose
from unabridged.files.extraction import read_file
from unabridged.server.agenda import agenda
from unabridged.server.documents import extractions
from unabridged_client.errors import StoreDownError, StoreFullError

ASK = {"questions": ["Who shall pay?"], "top_k": 3}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}  # curl's default


def text_of(api, id):
    return api.get(f"/v1/documents/{id}/text").content.decode()


def status_of(api, id):
    return api.ok(api.get(f"/v1/documents/{id}"))


def test_one_text_gives_one_answer_in_every_encoding_and_container(api):
    text = f"From: sales@example.com\nSubject: Terms\n\n{WESTERN}"
    expected = [(a["text"], a["score"]) for a in api.ask(text=text, **ASK)["results"][0]["answers"]]
    for kind, save in SAVERS.items():
        data = save(WESTERN if kind == "email" else text)
        id = api.ok(api.post("/v1/documents", content=data, headers=FORM))["id"]
        answers, stored = api.ask(document_id=id, **ASK)["results"][0]["answers"], text_of(api, id)
        assert [stored[a["start"] : a["end"]] for a in answers] == [a["text"] for a in answers]
        found = [[a["text"].split(), a["score"]] for a in answers]
        assert found == same_as([[words.split(), score] for words, score in expected]), kind


@pytest.mark.parametrize("encoding", ["utf-16", *EASTERN])
def test_an_upload_whose_encoding_shows_late_is_read_as_one_request(
    serve, either_store, models, encoding
):
    prefix = "The buyer shall pay.\r\n" * 30
    api, text = serve(**either_store), prefix + EASTERN.get(encoding, WESTERN) * 3
    data = text.encode(encoding)
    id = api.begin_upload(len(data), readings=[ASK])
    *chunks, last = cut_at(data, [1, 3, 301, *range(len(data) - 9, len(data))])
    api.append_all(id, chunks)
    if encoding in EASTERN:
        assert text_of(api, id) == prefix
        assert "bytes wait for more" in api.ask(document_id=id, **ASK)["warnings"][0]
    api.append_all(id, [last], len(data) - 1)
    assert api.ended(id)[0]["result"] == same_as(read_directly(models["qa"], text, **ASK))
    assert text_of(api, id) == text
    assert api.ingress.store.read(id, 0, len(data)) == data


def test_utf8_is_stored_once_up_to_its_first_bad_byte(api):
    text = prose(100)
    id = api.begin_upload()
    api.append_all(id, [text.encode("utf-8-sig")])
    assert api.ingress.store.read(id, 0, 99, "text") == b""
    api.append_all(id, [b"\xff", "é".encode(), b" end"], api.offset(id))
    assert api.ingress.store.read(id, 0, 99, "text") == "\ufffdé end".encode()
    assert text_of(api, id) == f"{text}\ufffdé end"


def test_a_charset_can_be_declared_on_every_route(api):
    data, label = "Łódź".encode("iso8859_2"), "text/plain; charset=ISO-8859-2"
    responses = [
        api.post("/v1/documents", content=data, headers={"Content-Type": label}),
        api.put("/v1/documents?charset=latin2", content=data),
        api.post("/v1/documents", files={"file": ("a.pdf", data, label)}),
        api.post("/v1/documents", files={"file": gzip.compress(data)}, data={"charset": "latin2"}),
    ]
    ids = [api.ok(response)["id"] for response in responses]
    for fields in ({"charset": "latin2"}, {"filetype": label}):
        ids.append(api.begin_upload(len(data), **fields))
        api.append_all(ids[-1], [data])
    assert [text_of(api, id) for id in ids] == ["Łódź"] * 6
    assert_problem(api.post("/v1/documents?charset=klingon", content=data), 422, "klingon")


def test_a_json_text_is_never_taken_for_a_file(api):
    text = "\ufeff<html><p>" + prose(300)
    assert text_of(api, api.store(text)) == text
    assert api.ask(text="%PDF-1.4 " + prose(300))["usage"]["windows"] > 3


def test_a_pdf_is_read_once_complete_and_every_reply_names_its_unread_pages(serve, either_store):
    api, data = serve(**either_store), pdf_of(SCAN, "The buyer shall pay the fee.", SCAN)
    id = api.begin_upload(len(data), readings=[ASK])
    api.append_all(id, [data[:-1]])
    early = api.post("/v1/classify", json={"document_id": id})
    assert_problem(early, 422, "only once all of it has arrived")
    api.append_all(id, [data[-1:]], len(data) - 1)

    reply, (*_, (_, name, last)) = api.ask(document_id=id, **ASK), api.events(id)
    status = status_of(api, id)
    assert (name, last["result"]) == ("done", same_as(reply))
    assert {answer["page"] for answer in reply["results"][0]["answers"]} == {2}
    assert (status["status"], status["format"], status["pages"]) == ("complete", "pdf", 3)
    assert reply["warnings"] == status["warnings"] == api.ask(document_id=id)["warnings"]
    assert status["warnings"][0].endswith("pages 1, 3.")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (pdf_of(""), "blank"),
        (random.Random(0).randbytes(999), "binary"),
        (b"%!PS-Adobe-3.0", "PostScript"),
    ],
    ids=["blank", "binary", "postscript"],
)
def test_an_unreadable_file_fails_with_its_cause_on_every_route(api, data, words):
    assert_problem(api.post("/v1/documents", content=data), 422, words)
    assert leftovers(api.ingress.settings) == []

    id = api.begin_upload(len(data), classify="label")
    assert api.append(id, 0, data).status_code == (204 if words == "blank" else 422)
    assert words in api.ended(id)[0]["error"]
    assert status_of(api, id)["status"] == "failed"
    assert words in status_of(api, id)["error"]
    assert [name for _, name, _ in api.events(id)] == ["document", "failed"]
    assert_problem(api.post("/v1/qa", json={"document_id": id, **ASK}), 422, words)
    assert_problem(api.get(f"/v1/documents/{id}/text"), 422, words)


def test_the_limits_are_settings(serve, tmp_path):
    data = gzip.compress(b"fee " * 9999)
    small = serve(max_document_size=9999)
    hasty = serve(extraction_seconds=0.001, data_dir=tmp_path / "hasty")
    assert_problem(small.post("/v1/documents", content=data), 422, "expands to more than")
    assert_problem(hasty.post("/v1/documents", content=data), 422, "took over the limit")


def test_the_service_answers_during_an_extraction(api, monkeypatch):
    gate, real = threading.Event(), extractions.extract
    monkeypatch.setattr(extractions, "extract", lambda *given: gate.wait(60) and real(*given))
    data = pdf_of("fee")
    id = api.begin_upload(len(data))
    api.append_all(id, [data])
    assert api.ask(text="good film")["label"]
    assert status_of(api, id)["status"] == "extracting"
    gate.set()
    assert text_of(api, id) == "fee\n\f"


def test_another_ingress_finishes_an_extraction_that_was_cut_short(
    serve, either_store, monkeypatch
):
    monkeypatch.setattr(agenda, "LEASE_SECONDS", 0.3)
    monkeypatch.setattr(extractions, "APPEND_SIZE", 1001)
    first, text = serve(**either_store), prose(800)
    append, data = first.ingress.store.append, gzip.compress(text.encode())

    def append_until_dead(id, record, version, additions, ttl):
        if any(each.stream == "text" and each.offset > 2000 for each in additions):
            raise StoreDownError("This ingress stores no more.")
        return append(id, record, version, additions, ttl)

    monkeypatch.setattr(first.ingress.store, "append", append_until_dead)
    id = first.begin_upload(len(data), classify="label")
    first.append_all(id, [data])
    until(lambda: len(first.ingress.store.read(id, 0, 9999, "text")) == 2002)
    assert status_of(first, id)["status"] == "extracting"
    second = serve(**either_store)
    assert second.ended(id)[0]["result"] == same_as(second.ask(text=text))
    assert text_of(second, id) == text


@pytest.mark.parametrize("name", ["geotopo_de.pdf", "trustee_handbook.docx", "udhr_gbk.txt"])
def test_the_service_stores_the_text_that_the_library_reads(api, name):
    data = public_file(name).read_bytes()
    id = api.ok(api.post("/v1/documents", files={"file": data}))["id"]
    assert text_of(api, id) == read_file(data).text


def test_text_counts_toward_the_quota_and_the_size_limit(serve, either_store):
    api = serve(**either_store, max_tenant_size=9999, max_document_size=20_000)
    packed = api.post("/v1/documents", content=gzip.compress(b"fee " * 4000))
    assert_problem(packed, 422, "limit of 9,999 bytes")
    widened = api.post("/v1/documents?charset=cp1252", content=b"\x80" * 7000)
    assert_problem(widened, 413, "larger than the limit")
    assert leftovers(api.ingress.settings) == []


def test_a_store_that_fills_during_an_extraction_gives_507(api, monkeypatch):
    append = api.ingress.store.append

    def append_bytes_only(id, record, version, additions, ttl):
        if not any(each.stream == "bytes" for each in additions):
            raise StoreFullError("It is full.")
        return append(id, record, version, additions, ttl)

    monkeypatch.setattr(api.ingress.store, "append", append_bytes_only)
    assert_problem(api.post("/v1/documents", content=gzip.compress(b"fee")), 507, "full")
    assert leftovers(api.ingress.settings) == []


def test_files_that_wait_for_a_parser_hold_up_no_reading(api, monkeypatch):
    gate = threading.Event()
    monkeypatch.setattr(extractions, "extract", lambda *_: gate.wait(60) and read_file(b"fee"))
    for _ in range(70):
        api.append_all(api.begin_upload(4), [b"\x1f\x8b.."])
    [reading] = api.ended(api.store("the fee", classify="label"))
    assert (reading["status"], api.metric("backlog_documents") >= 70) == ("done", True)
    gate.set()


def test_the_body_tells_a_json_request_from_a_file(api):
    sent = api.ok(
        api.post("/v1/documents", content='{"text": "fee", "classify": ""}', headers=FORM)
    )
    assert (text_of(api, sent["id"]), len(sent["readings"])) == ("fee", 1)
    as_json = {"Content-Type": "application/json"}
    assert api.ok(api.post("/v1/documents", content=pdf_of("fee"), headers=as_json))["pages"] == 1


def test_a_document_says_which_pages_came_from_ocr(api):
    data = encoded(photograph("The buyer shall pay the fee."))
    status = api.ok(api.post("/v1/documents", content=data))
    assert (status["format"], status["pages"], status["ocr_pages"]) == ("image", 1, [1])
    assert "read by OCR" in api.ask(document_id=status["id"], **ASK)["warnings"][0]
    assert status_of(api, api.store("the fee"))["ocr_pages"] == []


@pytest.mark.parametrize("charset", ["", "cp1252"])
def test_junk_before_a_pdf_is_passed_over_wherever_the_upload_is_cut(api, charset):
    data = b"Saved by caf\xe9 script\n" + pdf_of("The buyer shall pay the fee.")
    id = api.begin_upload(len(data), charset=charset, readings=[ASK])
    api.append_all(id, cut_at(data, [9, 18, 25, 60]))
    assert text_of(api, id) == "The buyer shall pay the fee.\n\f"
    assert api.ended(id)[0]["result"] == same_as(api.ask(document_id=id, **ASK))


def test_an_extraction_that_another_parser_half_stored_starts_again(
    serve, either_store, monkeypatch
):
    api, text = serve(**either_store), prose(300)
    keep = extractions.Extractions._keep

    def after_other_text(self, document, content):
        return keep(self, self._add_text(document, "Früher".encode()[:3]), content)

    monkeypatch.setattr(extractions.Extractions, "_keep", after_other_text)
    id = api.ok(api.post("/v1/documents", content=gzip.compress(text.encode())))["id"]
    assert text_of(api, id) == text
    assert api.ask(document_id=id, **ASK) == same_as(api.ask(text=text, **ASK))
