"""Statements, judged by an NLI model or by one that was taught them."""

import json
import random

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.service.harness import assert_problem, same_as
from tests.texts import prose
from unabridged import Client, InputError, Reader
from unabridged.cli import app
from unabridged.config.settings import Settings
from unabridged.engine import judging
from unabridged.engine.model import Model
from unabridged.review.cells import Cutter
from unabridged.review.statements import of_judgements
from unabridged_client.schema.fields import Field
from unabridged_client.schema.judge import Judgement
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.tasks import judge

CLAUSE = "The buyer shall not assign the contract."
TEXT = f"1. Fee\n\n1.1 The fee is due.\n\f\n2. Assignment\n\n2.1 It is personal. {CLAUSE}\n"
ASSIGN = "The buyer may assign the contract."
SAID = {"yes": "The buyer is free to assign the contract to anyone.", "no": CLAUSE}


@pytest.fixture(scope="module")
def nli(bundles):
    return Model.of("nli", bundles("bert", "nli"), Settings(precision="fp32"))


@pytest.mark.parametrize(
    ("log_odds", "verdict", "status"),
    [((8, -8), "yes", "found"), ((-8, 8), "no", "found"), ((0, -8), "yes", "unsure")],
)
def test_the_sentence_with_its_words_decides(serve, nli, monkeypatch, log_odds, verdict, status):
    monkeypatch.setattr(judge, "for_and_against", lambda *_: log_odds)
    monkeypatch.setattr(judging.Offer.odds, "__defaults__", (np.array([[0, 1, 0, 1.0]] * 2),))
    with Client(serve([nli]).url) as client:
        [result] = client.judge(TEXT, ASSIGN).results
    assert (result.statement, result.verdict, result.status) == (ASSIGN, verdict, status)
    [quote] = result.evidence
    assert (TEXT[quote.start : quote.end], quote.text) == (CLAUSE, CLAUSE)
    assert (quote.page, quote.section) == (2, "2.1 Assignment")


def test_what_is_not_stated_is_absent_only_from_a_whole_document(serve, nli, monkeypatch):
    monkeypatch.setattr(judge, "for_and_against", lambda *_: (-8, -8))
    api = serve([nli])
    cut = api.ok(api.post("/v1/documents", content=rb"{\rtf1 The film. {\b Cut"))["id"]
    for source, status in (({"text": TEXT}, "absent"), ({"document_id": cut}, "unsure")):
        [result] = api.ask(task="judge", statements=["It rains."], **source)["results"]
        assert (result["verdict"], result["status"]) == ("not_stated", status)
        assert bool(result["evidence"]) == (status == "unsure")


def test_every_route_gives_the_same_verdicts(serve, nli):
    api, asked = serve([nli]), {"task": "judge", "statements": [ASSIGN, "The fee is due."]}
    expected = Reader(nli.bundle.path, precision="fp32").judge(TEXT, asked["statements"])
    id = api.store(TEXT, readings=[asked])
    for reply in api.ask(text=TEXT, **asked), api.ended(id)[0]["result"]:
        assert reply["results"] == same_as(expected.model_dump()["results"])


def test_a_service_without_such_a_model_says_which_to_serve(api):
    refused = api.post("/v1/judge", json={"text": TEXT, "statements": [ASSIGN]})
    assert_problem(refused, 422, "--model judge=cross-encoder/nli-deberta-v3-small")


def labelled(path, seeds):
    with path.open("w") as file:
        for seed in seeds:
            verdict = ["yes", "no", "not_stated"][seed % 3]
            chance, said = random.Random(seed), SAID.get(verdict, "")
            before = "".join(f"The {prose(9, chance.random()).strip()}. " for _ in range(6))
            evidence = [{"start": len(before), "end": len(before + said)}] * bool(said)
            statements = [{"statement": ASSIGN, "verdict": verdict, "evidence": evidence}]
            print(json.dumps({"text": before + said, "statements": statements}), file=file)
    return str(path)


def test_statements_are_taught_judged_and_evaluated(tmp_path):
    def run(*words):
        done = CliRunner().invoke(app, words, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    model, file = str(tmp_path / "taught"), tmp_path / "a.txt"
    file.write_text(TEXT)
    run("teach", labelled(tmp_path / "known.jsonl", range(18)), "--out", model)
    said = run("judge", str(file), "--statement", ASSIGN.upper(), "--model", model)
    assert f"{ASSIGN.upper()}\n  no  (" in said
    assert f"    {CLAUSE}  (2.1 Assignment, page 2" in said
    new = labelled(tmp_path / "new.jsonl", range(18, 27))
    assert json.loads(run("evaluate", new, "--model", model, "--json"))["accuracy"] == 100
    assert "9 statements" in run("evaluate", new, "--model", model)
    with pytest.raises(InputError, match="was not taught the statement 'It rains"):
        Reader(model).judge(TEXT, "It rains.")


def test_a_wrong_verdict_in_the_data_is_named(tmp_path):
    record = {"text": TEXT, "statements": [{"statement": ASSIGN, "verdict": "maybe"}]}
    (file := tmp_path / "data.jsonl").write_text(json.dumps(record))
    with pytest.raises(InputError, match=r"line 1, statements\[0\]: .verdict. is 'maybe'"):
        load_dataset(file)


@pytest.mark.parametrize(
    ("options", "verdicts", "expected"),
    [
        ([], ["no found"], ("found", "no")),
        ([], ["yes unsure"], ("unsure", "yes")),
        ([], ["not_stated absent"], ("absent", None)),
        ([], ["not_stated unsure"], ("unsure", None)),
        (["a", "b"], ["no found", "yes found"], ("found", "b")),
        (["a", "b"], ["yes found", "yes unsure"], ("unsure", "a")),
        (["a", "b"], ["no found", "not_stated absent"], ("absent", None)),
        (["a", "b"], ["no unsure", "not_stated absent"], ("unsure", None)),
    ],
)
def test_a_cell_is_as_sure_as_its_verdicts(options, verdicts, expected):
    field = Field(choice="It is {}.", options=options) if options else Field(statement="It is.")
    results = [
        Judgement(statement="", verdict=verdict, status=status, score=0.9, evidence=[])
        for verdict, status in map(str.split, verdicts)
    ]
    cell = of_judgements(Cutter(TEXT), field, results)
    assert (cell.status, cell.value) == expected


def test_a_review_has_statements_and_choices(serve, nli, monkeypatch):
    monkeypatch.setattr(judge, "for_and_against", lambda *_: (-8, 8))
    fields = {
        "assign": {"statement": ASSIGN},
        "fee": {"choice": "The fee is", "options": ["due", "waived"]},
    }
    with Client(serve([nli]).url) as client:
        [row] = client.review({"a": TEXT}, fields).rows
    assign = row.cells["assign"]
    assert (assign.status, assign.value, assign.quote) == ("found", "no", CLAUSE)
    assert (row.cells["fee"].kind, row.cells["fee"].value) == ("choice", None)
