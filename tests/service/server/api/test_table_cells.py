"""Every route finds a table's cell by its headings. The tiny model adds nothing, so they decide."""

import pytest

from tests.service.harness import until
from tests.texts import prose
from unabridged import Reader

TABLE = (
    "Results (in thousands)\n\n\t2031\t2030\nRoad revenue\t$4,100\t$3,900\n"
    "Impairment\t\t75\nNet income\t(412)\t1,265\n"
)
TEXT = f"{prose(300, 1)}\n\n\f{TABLE}\n{prose(300, 2)}"
QUESTION = "What was the net income in 2030?"
CELL = {
    "text": "1,265",
    "start": TEXT.index("1,265"),
    "end": TEXT.index("1,265") + 5,
    "row": "Net income",
    "column": "2030",
    "scale": "in thousands",
}


@pytest.fixture
def api(serve, models):
    return serve([models["bert"]])


def filed(api):
    id = api.store(TEXT, collection="reports")
    api.store(prose(300, 3), collection="reports")
    until(lambda: api.ok(api.get("/v1/collections/reports"))["indexed"] == 2)
    return id


def test_every_way_of_asking_gives_the_one_cell(api, models):
    id = filed(api)
    ways = [
        {"text": TEXT},
        {"text": TEXT, "max_windows": 1},
        {"document_id": id},
        {"document_id": id, "focus": True},
        {"document_ids": [id]},
        {"collection": "reports"},
    ]
    replies = [api.ask(questions=["Who?", QUESTION], **way) for way in ways]
    api.start(id, questions=["Who?", QUESTION], top_k=2)
    replies.append(api.ended(id)[0]["result"])
    reader = Reader(models["bert"].bundle.path, precision="fp32")
    replies.append(reader.ask(TEXT, ["Who?", QUESTION]).model_dump())
    for reply in replies:
        answer = reply["results"][1]["answers"][0]
        assert answer["table_cell"] == CELL
        assert (TEXT[answer["start"] : answer["end"]], answer["page"]) == ("1,265", 2)
        assert answer["context"] == TABLE.rstrip()
        assert answer["context_start"] == TEXT.index(TABLE)


def test_no_figure_is_a_sure_answer_unless_its_headings_match(api):
    reply = api.ask(text=TABLE, questions=["What was the impairment in 2031?"], top_k=20)
    figures = [x for x in reply["results"][0]["answers"] if x["end"] > TABLE.index("$")]
    years = range(TABLE.index("\t"), TABLE.index("Road"))
    assert max(x["score"] for x in reply["results"][0]["answers"] if x["start"] in years) <= 0.2
    assert figures
    for answer in figures:
        if any(map(str.isdigit, answer["text"])):
            assert answer["text"] == answer["table_cell"]["text"]
            assert answer["score"] <= 0.2


def test_search_puts_the_row_of_the_cell_first(api):
    id = filed(api)
    found = api.ok(
        api.post("/v1/search", json={"query": "net income 2030", "collection": "reports"})
    )
    first = found["hits"][0]
    assert (first["document_id"], first["table_cell"]) == (id, CELL)
    assert TEXT[first["start"] : first["end"]] == first["text"] == "Net income\t(412)\t1,265"
