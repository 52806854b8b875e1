"""One reading on several replicas."""

import threading
from types import SimpleNamespace

import pytest

from tests.service.harness import read_directly, until
from tests.texts import prose
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged.server.state.work import Range
from unabridged_client.errors import TemporaryError

TEXT = "\n\n".join(prose(150, seed=seed) for seed in range(24))
QUESTION = {"questions": ["who was it"], "top_k": 20}


def watch(api, name, before=None):
    """The ranges that are handed to the model's replicas."""
    replicas, ranges = api.replicas[name], []
    do = replicas.do

    async def watched(work):
        if not isinstance(work, Range):
            return await do(work)
        ranges.append(own := SimpleNamespace(task=work.task, is_open=True))
        try:
            if before:
                before(work)
            return await do(work)
        finally:
            own.is_open = False

    replicas.do = watched
    return ranges


def about_no_document(reply):
    return reply | {"document": None}


@pytest.mark.parametrize("replicas", [2, 5])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (("xlnet", "single_label"), {"window_scores": True}),
        (("xlnet", "single_label"), {"by": "paragraph"}),
        (("xlnet", "span"), QUESTION),
        (("bert", "span"), QUESTION),
        (("bert", "tokens"), {"task": "tag"}),
    ],
)
def test_the_result_is_the_same_to_the_last_bit(serve, bundles, kind, options, replicas):
    model = Model.of("model", bundles(*kind), Settings(precision="fp32", device="cpu"))
    api = serve([model], replicas=replicas)
    ranges = watch(api, "model")
    reply = api.ask(text=TEXT, **options)
    assert about_no_document(reply) == read_directly(model, TEXT, **options)
    assert len(ranges) >= replicas - 1
    replayed = len(ranges) * ranges[0].task.layout(model.manifest).num_replay_windows
    assert api.runners["model"].num_passes <= reply["usage"]["windows"] + replayed
    assert api.metric("memory_rebuilds_total") == 0


def test_a_job_is_split_while_its_document_still_grows(serve, models):
    api, data = serve(replicas=3), TEXT.encode()
    ranges, id = watch(api, "label"), api.begin_upload(len(data))
    api.start(id)
    api.append_all(id, [data[:12_000]])
    until(lambda: ranges)
    api.append_all(id, [data[12_000:]], 12_000)
    assert about_no_document(api.ended(id)[0]["result"]) == read_directly(models["label"], TEXT)


def test_a_range_that_fails_is_read_in_the_usual_way(serve, models):
    def fail(work):
        if len(ranges) % 2 == 0:
            raise TemporaryError("The store does not answer.")

    api = serve(replicas=3)
    ranges = watch(api, "label", fail)
    assert about_no_document(api.ask(text=TEXT)) == read_directly(models["label"], TEXT)
    assert len(ranges) > 1


def test_nothing_is_split_where_the_replay_would_cost_more(serve):
    api = serve(replicas=2, slice_windows=1)
    ranges = watch(api, "label")
    assert api.ask(text=prose(60))["usage"]["windows"] > 3
    assert not ranges


def test_cancelling_a_job_stops_its_ranges(serve):
    api, started = serve(replicas=2), threading.Event()
    ranges = watch(api, "label", lambda work: started.set())
    id = api.store(TEXT * 40)
    job = api.start(id)
    assert started.wait(60)
    api.delete(f"/v1/documents/{id}/readings/{job}").raise_for_status()
    until(lambda: not any(each.is_open for each in ranges))
    assert api.runners["label"].num_passes < 2000


def test_one_document_fills_a_devices_batch(serve, models):
    model, sizes = models["bert"], []
    api = serve([model], slice_windows=32)
    api.runners["bert"].batch_tokens = 8 * model.manifest.window
    api.runners["bert"].before = lambda passes: sizes.append(len(passes))
    [result] = api.ask(text=TEXT, **QUESTION)["results"]
    [expected] = read_directly(model, TEXT, **QUESTION)["results"]
    assert result["answers"][0]["start"] == expected["answers"][0]["start"]
    assert set(sizes[:-1]) == {8}
