import threading

from tests.service.harness import read_directly, same_as, until
from tests.texts import prose
from unabridged_model.reading.memory import stored_size

QUESTIONS = [f"What is fee {number}?" for number in range(41)]


def test_many_questions_on_many_documents_keep_within_ten_memories(serve, either_store, models):
    budget = 10 * stored_size(models["qa"].bundle.manifest)
    api = serve(**either_store, memory_budget=budget, slice_windows=2, background_slices=32)
    store, stored = api.replicas["qa"].workers[0]._store, []
    put_memory = store.put_memory
    store.put_memory = lambda *given: stored.append((put_memory(*given), store.memory_bytes()))

    texts = [prose(45, seed) for seed in range(6 if "redis" in either_store else 4)]
    ids = [api.store(text, readings=[{"questions": QUESTIONS}]) for text in texts]
    results = [api.ended(id)[0]["result"] for id in ids]

    for text, result in zip(texts, results, strict=True):
        assert result == same_as(read_directly(models["qa"], text, questions=QUESTIONS))
    assert len(stored) >= len(texts) * 41
    assert all(is_stored for is_stored, _ in stored)
    assert budget / 2 < max(size for _, size in stored) <= budget
    assert api.runners["qa"].num_passes == sum(result["usage"]["windows"] for result in results)
    assert store.memory_bytes() == 0


def test_a_request_does_not_wait_for_a_job_to_give_up_its_memory(serve, models):
    api = serve(memory_budget=stored_size(models["qa"].bundle.manifest))
    text, gate, runner = prose(300), threading.Event(), api.runners["qa"]
    runner.before = lambda _: runner.num_passes < 4 or gate.wait()
    id = api.store(text, readings=[{"questions": ["Who?"]}])
    until(api.ingress.store.memory_bytes)
    assert api.ask(text=text) == same_as(read_directly(models["label"], text))
    gate.set()
    expected = read_directly(models["qa"], text, questions=["Who?"])
    assert api.ended(id)[0]["result"] == same_as(expected)


def test_an_idle_upload_does_not_block_a_finished_document(serve, models):
    api = serve(memory_budget=stored_size(models["label"].bundle.manifest))
    data = prose(300).encode()
    idle = api.begin_upload(len(data), classify="label")
    api.append_all(idle, [data[:1000]])
    until(api.ingress.store.memory_bytes)
    [finished] = api.ended(api.store(data.decode(), classify="label"))
    api.append_all(idle, [data[1000:]], 1000)
    assert api.ended(idle)[0]["result"] == same_as(finished["result"])


def test_a_reading_that_has_no_memory_yet_holds_no_room(serve, models):
    api = serve(memory_budget=stored_size(models["label"].bundle.manifest))
    short = api.begin_upload(classify="label")
    api.append_all(short, [b"the fee"])
    api.ask(document_id=short)
    until(lambda: api.metric("backlog_documents") == 0)
    long = api.begin_upload(classify="label")
    api.append_all(long, [prose(300).encode()])
    until(lambda: api.readings(long)[0]["progress"] > 0.5)


def test_uploads_that_find_no_room_cost_nothing_until_they_grow(serve, either_store, models):
    api = serve(**either_store, memory_budget=stored_size(models["label"].bundle.manifest))
    data = prose(100).encode()
    ids = [api.begin_upload(len(data), classify="label") for _ in range(3)]
    for id in ids:
        api.append_all(id, [data[:-1]])
    until(lambda: api.metric("backlog_documents") == 0)
    for id in ids:
        api.append_all(id, [data[-1:]], len(data) - 1)
    expected = same_as(read_directly(models["label"], data.decode()))
    assert [api.ended(id)[0]["result"] for id in ids] == [expected] * 3
