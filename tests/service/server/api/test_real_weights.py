"""The default QA model on a real paper."""

import json

from tests.files import public_file
from unabridged.cluster.loading import load_model
from unabridged.config.settings import Settings


def test_a_fact_planted_at_the_end_of_a_paper_is_found_at_its_offsets(serve):
    with public_file("../qa/covidqa.jsonl").open(encoding="utf-8") as papers:
        paper = json.loads(next(papers))["text"]
    text = f"{paper}\n\nThe spare freezer keys are kept in the blue cabinet."
    api = serve([load_model("qa", Settings())])
    reply = api.ask(text=text, questions=["Where are the spare freezer keys kept?"])
    [answer] = reply["results"][0]["answers"]
    assert answer["text"].endswith("blue cabinet")
    assert answer["start"] > len(paper)
    assert text[answer["start"] : answer["end"]] == answer["text"]
    assert reply["usage"]["windows_read"] == reply["usage"]["windows"] > 10
