"""The release's Python client, which parses replies strictly, against today's service."""

from types import SimpleNamespace

import pytest

from tests.release.replies import assert_same
from tests.service.harness import local_service
from tests.texts import prose
from unabridged.config.settings import Settings
from unabridged.engine.model import Model

TEXT = prose(150)
QUESTIONS = ["Who pays?"]

MODELS = {"label": ("xlnet", "single_label"), "qa": ("xlnet", "span")}
READINGS = [{"model": "label"}, {"model": "qa", "questions": QUESTIONS}]

# Kinds that the release does not know. They are served and stored too, and must not disturb it.
NEW_MODELS = {"entities": ("bert", "tokens")}
NEW_READINGS = [{"task": "tag", "top_k": 2}]


@pytest.fixture(scope="module")
def visit(released, bundles, tmp_path_factory):
    """The service, and what each of the client's methods gave."""
    folder = tmp_path_factory.mktemp("client")
    file = folder / "contract.txt"
    file.write_bytes(TEXT.encode())
    settings = Settings(data_dir=folder, precision="fp32", device="cpu", slice_windows=3)
    served = [Model.of(k, bundles(*kind), settings) for k, kind in (MODELS | NEW_MODELS).items()]
    with local_service(settings, served) as api:
        ids = {"stored": api.store(TEXT), "unfinished": api.begin_upload()}
        known = {api.start(ids["stored"], **request): request for request in READINGS}
        for request in NEW_READINGS:
            new = api.start(ids["stored"], **request)
            *_, (_, last_event, _) = api.events(f"{ids['stored']}/readings/{new}")
            assert last_event == "done"
        api.ended(ids["stored"])
        seen = released("use_client", url=api.url, file=file, questions=QUESTIONS, **ids)
        yield SimpleNamespace(api=api, known=known, **ids, **seen)


def test_it_lists_the_models_of_the_kinds_that_it_knows(visit):
    tasks = {model["name"]: model["task"] for model in visit.models}
    assert tasks == {"label": "classify", "qa": "qa"}


@pytest.mark.parametrize(
    ("call", "options"),
    [
        ("classify", {"window_scores": True}),
        ("classify_file", {"by": "paragraph"}),
        ("ask", {"questions": QUESTIONS, "top_k": 2}),
        ("ask_stored", {"questions": QUESTIONS, "max_windows": 2}),
        ("wait", {"questions": QUESTIONS, "top_k": 2}),
    ],
)
def test_it_gets_the_reply_that_http_gives(visit, call, options):
    assert_same(visit.api.ask(text=TEXT, **options), getattr(visit, call))


def test_it_uploads_lists_and_deletes_a_document(visit):
    assert (visit.upload["status"], visit.upload["characters"]) == ("complete", len(TEXT))
    assert visit.text == TEXT
    listed = {document["id"] for document in visit.documents["documents"]}
    assert listed == {visit.upload["id"], visit.stored, visit.unfinished}
    assert visit.deleted == "NotFoundError"


def test_it_follows_one_reading_and_cancels_another(visit):
    last = visit.reading_events[-1]
    assert (last["name"], last["data"]["id"]) == ("done", visit.start["id"])
    assert last["data"]["result"] == visit.wait
    assert visit.cancel["status"] == "cancelled"
    assert [reading["status"] for reading in visit.api.readings(visit.unfinished)] == ["cancelled"]


def test_a_document_and_its_events_show_the_readings_that_it_knows(visit):
    done = [event["data"] for event in visit.events if event["name"] == "done"]
    for readings in (visit.document["readings"], done):
        assert {reading["id"] for reading in readings} == visit.known.keys()
        for reading in readings:
            assert_same(visit.api.ask(text=TEXT, **visit.known[reading["id"]]), reading["result"])
