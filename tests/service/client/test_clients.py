import asyncio
import inspect
import io
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.files import SCAN, pdf_of
from tests.service.client.relay import Relay, cut, refuse
from tests.service.harness import leftovers, read_directly, same_as
from tests.texts import prose
from unabridged import AsyncClient, Client, InputError, Reader, UnabridgedError
from unabridged_client.errors import ConflictError, NotFoundError, TemporaryError
from unabridged_client.schema.classify import ClassifyOptions
from unabridged_model.runtime.choice import available_runtimes

TEXT = prose(600)
QUESTION = "Who shall pay?"


def fields(reply):
    return reply.model_dump(mode="json")


@pytest.fixture
def reader(models):
    paths = {name: models[name].bundle.path for name in ("label", "qa")}
    return Reader(paths, precision="fp32", device="cpu", threads=1)


@pytest.fixture(params=["client", "reader"])
def either(request):
    if request.param == "reader":
        yield request.getfixturevalue("reader")
    else:
        with Client(request.getfixturevalue("api").url, part_size=1000) as client:
            yield client


def test_every_kind_of_source_gives_the_same_reply(either, models, tmp_path):
    path = tmp_path / "wrong.pdf"
    path.write_text(TEXT, "utf-16", newline="")
    document = either.upload(path)
    assert (either.text(document), document.encoding) == (TEXT, "utf-16-le")
    expected = read_directly(models["qa"], TEXT, questions=[QUESTION], top_k=3)
    for source in (TEXT, path, TEXT.encode(), io.BytesIO(TEXT.encode()), document):
        assert fields(either.ask(source, QUESTION, top_k=3)) == same_as(expected)
    expected = read_directly(models["label"], TEXT, pooling="max", window_scores=True)
    assert fields(either.classify(path, pooling="max", window_scores=True)) == same_as(expected)
    either.delete(document)
    with pytest.raises(NotFoundError):
        either.text(document)


def test_a_string_is_the_text_whatever_it_looks_like(either):
    text = "\ufeff<html><p>fee\0\0\0</p>"
    assert either.text(either.upload(text)) == text
    with pytest.warns(UserWarning, match=r"pass Path\('contract.pdf'\)"):
        either.classify("contract.pdf")


def test_a_pdf_gives_pages_and_warnings(either):
    reply = either.ask(pdf_of(SCAN, "The buyer shall pay the fee."), QUESTION)
    assert reply.results[0].answers[0].page == 2
    assert "1 of 2 pages could not be read" in reply.warnings[0]


def test_progress_goes_from_uploading_to_the_end_of_reading(either):
    seen = []
    either.classify(TEXT, on_progress=lambda stage, share: seen.append((stage == "reading", share)))
    # A reading's share is of the text that has arrived, so it may fall back during an upload.
    assert seen == sorted(seen, key=lambda step: (step[0], step[0] or step[1]))
    assert seen[-1] == (True, 1)
    assert len(seen) > 2


def test_mistakes_are_named(either, tmp_path):
    for words, mistake in {
        "`top`: no such option. These exist: task": lambda: either.ask(TEXT, QUESTION, top=3),
        "empty": lambda: either.classify(" "),
        "is empty or holds": lambda: either.classify(b""),
        "No such file": lambda: either.classify(tmp_path / "missing"),
        "opened with 'rb'": lambda: either.classify(io.StringIO("fee")),
        "pictures without text": lambda: either.classify(pdf_of(SCAN)),
        "encrypted": lambda: either.upload(pdf_of("fee", encrypt="secret")),
        "charset 'klingon'": lambda: either.classify(b"fee", charset="klingon"),
        "Question 1": lambda: either.ask(b"fee", "fee " * 300),
    }.items():
        with pytest.raises(InputError, match=words):
            mistake()


def test_the_async_client_reads_files_at_once_and_leaves_nothing(api, models):
    texts = [prose(200, seed) for seed in range(4)]

    async def classify_all():
        async with AsyncClient(api.url) as client:
            return await asyncio.gather(*(client.classify(text.encode()) for text in texts))

    replies = [fields(reply) for reply in asyncio.run(classify_all())]
    assert replies == [same_as(read_directly(models["label"], text)) for text in texts]
    assert leftovers(api.ingress.settings) == []


def test_both_clients_have_the_same_methods():
    def methods(kind):
        names = (name for name in dir(kind) if not name.startswith("_"))
        return {name: inspect.signature(getattr(kind, name)).parameters.keys() for name in names}

    assert methods(Client) == methods(AsyncClient)


def test_a_reading_can_be_started_cancelled_and_followed(api, models):
    gate = threading.Event()
    api.runners["qa"].before = lambda passes: gate.wait(60)
    with Client(api.url) as client:
        document = client.upload(TEXT, ttl=500)
        assert [(each.id, each.ttl) for each in client.documents().documents] == [
            (document.id, 500)
        ]
        reading = client.start(document, questions=[QUESTION])
        client.cancel(document, reading)
        gate.set()
        with pytest.raises(ConflictError, match="cancelled"):
            client.wait(document, reading)
        client.start(document, questions=[QUESTION])
        first, *_, last = client.events(document)
    assert (first.name, last.name) == ("document", "done")
    assert fields(last.data.result) == same_as(
        read_directly(models["qa"], TEXT, questions=[QUESTION])
    )


def test_broken_connections_and_refusals_change_nothing(api, models):
    faults = {
        (True, b"POST /v1/uploads"): [refuse(429), refuse(503)],
        (False, b"HTTP/1.1 201"): [cut],  # the document exists, and the client has not heard
        (True, TEXT.encode()[1200:1220]): [cut],
        (False, b"HTTP/1.1 204"): [cut],
        (False, b"event: "): [cut, cut],
    }

    def tamper(data, is_request):
        found = (left for (way, mark), left in faults.items() if way == is_request and mark in data)
        return next((left.pop() for left in found if left), None)

    with Relay(api, tamper) as relay, Client(relay.url, part_size=1000) as client:
        reply = client.classify(TEXT.encode())
    assert fields(reply) == same_as(read_directly(models["label"], TEXT))
    assert not any(faults.values())
    assert leftovers(api.ingress.settings) == []


def test_another_client_resumes_under_the_same_key(api, models):
    def stop(stage, share):
        if share > 0.6:
            raise KeyboardInterrupt

    data, shares = TEXT.encode(), []
    with Client(api.url, part_size=500) as client, pytest.raises(KeyboardInterrupt):
        client.read(data, ClassifyOptions(), on_progress=stop, key="night")
    with Client(api.url, part_size=500) as client:
        other = client.upload(data[:-1] + b"!", key="night")
        assert client.text(other).endswith("!")
        client.delete(other)
        reply = client.read(data, ClassifyOptions(), None, lambda _, s: shares.append(s), "night")
    assert 0.6 < shares[0] < 1
    assert fields(reply) == same_as(read_directly(models["label"], TEXT))
    assert leftovers(api.ingress.settings) == []


def test_patience_runs_out(api):
    relay = Relay(api, lambda data, is_request: refuse(503))
    with (
        relay,
        Client(relay.url, patience=0.3) as client,
        pytest.raises(TemporaryError, match="503"),
    ):
        client.models()
    with Client(relay.url) as client, pytest.raises(TemporaryError, match="Cannot reach"):
        client.models()


def test_the_key_comes_from_the_caller_or_the_environment(serve, monkeypatch):
    api = serve(api_key=["legal:secret"])
    with Client(api.url, "wrong") as client, pytest.raises(UnabridgedError, match="key is not"):
        client.models()
    monkeypatch.setenv("UNABRIDGED_URL", api.url)
    monkeypatch.setenv("UNABRIDGED_API_KEY", "legal:secret,other")
    with Client() as client:
        assert client.classify(b"good film").model == "label"


def test_importing_and_reading_load_no_slow_library_that_is_not_needed(models):
    script = (
        "import sys; from unabridged import AsyncClient, Client, Reader; "
        "Reader(sys.argv[1]).classify('good film'); "
        "print({'ray', 'torch', 'transformers', 'fastapi', 'redis', 'scipy'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, models["label"].bundle.path]
    assert subprocess.check_output(command, text=True) == "set()\n"


def test_a_documents_id_given_as_a_text_is_warned_of_at_the_callers_line(either):
    with pytest.warns(UserWarning, match="pass what `upload`") as caught:
        either.ask(either.upload(TEXT).id, QUESTION)
    assert caught[0].filename == __file__


def test_progress_is_told_in_the_callers_thread_which_may_use_the_client(api):
    seen = set()
    with Client(api.url, part_size=1000) as client:

        def on_progress(stage, share):
            seen.add((threading.get_ident(), len(client.models())))

        client.classify(TEXT, on_progress=on_progress)
    assert seen == {(threading.get_ident(), 2)}


def test_a_call_that_is_stopped_leaves_nothing_and_the_client_goes_on(api):
    def stop(stage, share):
        raise KeyboardInterrupt

    with Client(api.url, part_size=1000) as client:
        with pytest.raises(KeyboardInterrupt):
            client.classify(TEXT, on_progress=stop)
        assert client.documents().documents == []


def test_the_client_works_inside_an_event_loop_after_a_fork_and_left_open(api):
    script = """
import asyncio, os, sys
from unabridged import Client
client = Client(sys.argv[1])
async def inside():
    return client.classify("good film").model
events = client.events(client.upload("fee"))
print(asyncio.run(inside()), next(events).name, flush=True)
if os.fork():
    os.wait()
print(len(client.models()), flush=True)
"""
    printed = subprocess.check_output([sys.executable, "-c", script, api.url], text=True)
    assert printed.split() == ["label", "document", "2", "2"]


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_threads_can_share_a_reader(bundles, precision):
    if precision not in (runtime.precision for runtime in available_runtimes()):
        pytest.skip("needs a CPU with bf16 instructions")
    bundle = bundles("bert", "single_label", precision="bf16")
    reader = Reader(bundle.path, precision=precision, device="cpu")
    texts = [prose(20 + seed, seed) for seed in range(100)]
    alone = [fields(reader.classify(text)) for text in texts]
    with ThreadPoolExecutor(8) as threads:
        assert [fields(reply) for reply in threads.map(reader.classify, texts)] == same_as(alone)


def test_threads_can_make_a_clients_first_calls_at_once(api):
    script = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
from unabridged import Client
client, start = Client(sys.argv[1]), threading.Barrier(8)
def calls(_):
    start.wait()
    return sum(len(client.models()) for _ in range(5))
total = sum(ThreadPoolExecutor(8).map(calls, range(8)))
print(total, [x.name for x in threading.enumerate()].count("unabridged"))
"""
    assert subprocess.check_output([sys.executable, "-c", script, api.url], text=True) == "80 1\n"
