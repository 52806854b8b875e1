"""Answers, hits and cells name their section, and page furniture is none of them."""

import csv
import io
import re

import pytest

from tests.service.harness import read_directly, until
from tests.texts import prose

STAMP = "Source: FOX, 8-K, 3/13/2020"
TEXT = "".join(
    f"{n}. Part {name}\n\n{n}.1 The {prose(4, n).strip(' .')}.\n\n{n}\n\n{STAMP}\n\n\n"
    for n, name in enumerate(["One", "Two", "Three", "Four"], 1)
)
FURNITURE = [match.span() for match in re.finditer(rf"\d\n\n{STAMP}", TEXT)]
ASKED = {"questions": ["What is the date?"], "top_k": 20, "max_answer_tokens": 3}


def is_furniture(answer):
    return any(start <= answer["start"] < end for start, end in FURNITURE)


@pytest.fixture
def api(serve, models):
    return serve([models["qa"]])


def test_no_route_gives_furniture_as_an_answer_and_all_name_the_same_sections(api, models):
    [unfiltered] = read_directly(models["qa"], TEXT, with_layout=False, **ASKED)["results"]
    assert any(map(is_furniture, unfiltered["answers"]))
    id = api.store(TEXT)
    api.start(id, **ASKED)
    replies = [api.ask(text=TEXT, **ASKED), api.ask(document_id=id, **ASKED)]
    replies.append(api.ended(id)[0]["result"])
    places = [[(x["start"], x["section"]) for x in y["results"][0]["answers"]] for y in replies]
    assert places[0] == places[1] == places[2]
    replies += [api.ask(text=TEXT, focus=True, **ASKED), api.ask(document_ids=[id], **ASKED)]
    for reply in replies:
        answers = reply["results"][0]["answers"]
        assert answers
        assert not any(map(is_furniture, answers))
        for answer in answers:
            assert answer["text"] == TEXT[answer["start"] : answer["end"]]
            number = 1 + TEXT.count(STAMP, 0, answer["start"])
            assert answer["section"].startswith(f"{number}.1 Part ")


def test_a_hit_and_a_cell_name_their_section(api):
    clause = "6.1 Neither party may assign this Agreement without the other's written consent."
    id = api.store(
        f"5. Fees\n\n5.1 The fee is due monthly.\n\n6. General\n\n{clause}", collection="a"
    )
    until(lambda: api.ok(api.get("/v1/collections/a"))["indexed"])
    for among in ({"collection": "a"}, {"document_ids": [id]}):
        hits = api.ok(api.post("/v1/search", json={"query": "assign"} | among))["hits"]
        assert hits[0]["section"] == "6.1 General"
    fields = {"transfer": {"examples": [clause]}}
    path = api.post("/v1/reviews", json={"collection": "a", "fields": fields}).headers["location"]
    until(lambda: api.ok(api.get(path))["status"] == "done")
    [row] = csv.DictReader(io.StringIO(api.get(path, params={"format": "csv"}).text))
    assert (row["transfer"], row["transfer: section"]) == (clause, "6.1 General")
    said = {"document_id": id, "field": "transfer", "status": "found", "start": 9, "end": 36}
    assert api.ok(api.post(f"{path}/corrections", json=said))["section"] == "5.1 Fees"
