import threading

from tests.service.harness import assert_problem, read_directly, same_as, until
from tests.texts import prose

TEXT = prose(600)
DATA = TEXT.encode()
ASK = {"questions": ["Who signed?", "What is the fee?"], "top_k": 2, "max_answer_tokens": 9}


def test_a_job_is_started_polled_and_never_done_twice(serve, either_store, models):
    api = serve(**either_store)
    id = api.store(TEXT)
    started = api.post(f"/v1/documents/{id}/readings", json=ASK)
    assert started.status_code == 202
    api.ended(id)
    reading = api.get(started.headers["location"]).json()
    assert (reading["status"], reading["progress"]) == ("done", 1)
    assert reading["result"] == same_as(read_directly(models["qa"], TEXT, **ASK))
    assert api.start(id, **ASK, model="qa") == reading["id"]
    assert api.ask(document_id=id, **ASK) == reading["result"]
    assert len(api.ask(document_id=id, **ASK | {"top_k": 9})["results"][0]["answers"]) == 9
    assert api.runners["qa"].num_passes == reading["result"]["usage"]["windows"]


def test_appends_are_acknowledged_while_the_model_is_busy(api):
    gate = threading.Event()
    api.runners["label"].before = lambda _: gate.wait()
    id = api.begin_upload(len(DATA), classify="label")
    api.append_all(id, [DATA[:2000], DATA[2000:]])
    assert api.runners["label"].num_passes == 0
    gate.set()
    assert api.ended(id)[0]["status"] == "done"


def test_a_growing_document_costs_only_its_new_windows(serve, either_store, models):
    api, text = serve(**either_store), ""
    id = api.begin_upload()
    assert_problem(api.post("/v1/classify", json={"document_id": id}), 422, "so far")
    for seed in range(4):
        more = prose(500, seed) + " "
        api.append_all(id, [more.encode()], len(text.encode()))
        text += more
        reply = api.ask(document_id=id)
        assert reply == same_as(read_directly(models["label"], text))
        assert reply["document"] == {"id": id, "complete": False}
    # Each question may read the open last piece again: some 260 characters, up to 5 windows.
    assert api.runners["label"].num_passes <= reply["usage"]["windows"] + 3 * 5
    api.append(id, len(text.encode()), b"", **{"Upload-Length": str(len(text.encode()))})
    assert api.ask(document_id=id) == same_as(reply)
    assert api.ask(document_id=id)["document"]["complete"]
    assert api.ingress.store.memory_bytes() == 0


def test_a_cancelled_job_stops_frees_its_memory_and_can_resume(serve, either_store, models):
    api = serve(**either_store)
    id = api.begin_upload(len(DATA))
    job = api.start(id)
    api.append_all(id, [DATA[:2000]])
    until(lambda: api.readings(id)[0]["result"])
    assert api.delete(f"/v1/documents/{id}/readings/{job}").json()["status"] == "cancelled"
    until(lambda: not api.ingress._agenda._in_hand and not api.ingress.store.memory_bytes())
    num_passes = api.runners["label"].num_passes
    api.append_all(id, [DATA[2000:]], 2000)
    assert [name for _, name, _ in api.events(id)] == ["cancelled", "document"]
    assert api.runners["label"].num_passes == num_passes
    api.start(id)
    expected = read_directly(models["label"], TEXT)
    assert api.ended(id)[0]["result"] == same_as(expected)
    assert api.runners["label"].num_passes == expected["usage"]["windows"]


def test_events_show_results_forming_and_resume_on_another_ingress(serve, either_store, models):
    first, second = serve(**either_store), serve(**either_store)
    id = first.begin_upload(len(DATA), readings=[ASK])
    first.append_all(id, [DATA[:2000]])
    last_id, name, early = next(event for event in first.events(id) if event[2].get("result"))
    assert (name, early["result"]["usage"]["windows"]) == ("progress", None)
    assert not early["result"]["document"]["complete"]

    first.append_all(id, [DATA[2000:]], 2000)
    later = list(second.events(id, **{"Last-Event-ID": str(last_id)}))
    ids = [last_id] + [event_id for event_id, _, _ in later]
    assert ids == sorted(set(ids))
    assert later[-1][1] == "done"
    assert later[-1][2]["result"] == same_as(read_directly(models["qa"], TEXT, **ASK))
    assert list(first.events(f"{id}/readings/{early['id']}")) == later[-1:]
    over = first.get(f"/v1/documents/{id}/events", headers={"Last-Event-ID": str(ids[-1])})
    assert over.status_code == 204


def test_followers_hear_of_a_deletion(api):
    id = api.begin_upload()
    events = api.events(id)
    assert next(events)[1] == "document"
    api.delete(f"/v1/documents/{id}")
    assert [name for _, name, _ in events] == ["deleted"]


def test_a_bad_job_is_refused_at_once(serve):
    api = serve(max_readings=1)
    route = f"/v1/documents/{api.store(TEXT, classify='label')}/readings"
    assert_problem(api.post(route, json={"questions": ["the " * 99]}), 422, "limit of")
    assert_problem(api.post(route, json={"question": "Who?"}), 422, "question")
    assert_problem(api.post(route, json=ASK), 422, "can have 1 readings")
    assert_problem(api.get(f"{route}/nope"), 404, "no reading")
    assert_problem(api.post(f"/v1/documents/{'0' * 32}/readings", json={}), 404, "no document")
