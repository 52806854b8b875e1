"""How far a question's status can be trusted, on papers and articles.

Usage: python -m loadtests.quality.statuses DATA [--fit] [--no-focus] [--share 0.25]

DATA holds covidqa.jsonl and squad2_articles.jsonl. Four questions in ten have no answer: a paper is
asked another paper's question. Every third document is for `--fit`, and the others for reporting.
"""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import typer
from sklearn.linear_model import LogisticRegression

from unabridged import Reader
from unabridged.evaluation.tables import table
from unabridged_model.bundle.calibration import SHIPPED
from unabridged_model.datasets.scoring import answer_f1

RIGHT = 0.2  # the least F1


def asked(data: Path, is_fitting: bool) -> Iterator[tuple[str, list[Any]]]:
    def documents(name: str) -> list[Any]:
        lines = (data / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
        return [json.loads(x) for number, x in enumerate(lines) if (number % 3 == 0) == is_fitting]

    chance, papers = random.Random(0), documents("covidqa")
    for paper in papers:
        own = chance.sample(paper["questions"], min(6, len(paper["questions"])))
        others = [x for other in papers if other is not paper for x in other["questions"]]
        wrong = chance.sample(others, round(len(own) * 2 / 3))
        yield paper["text"], own + [each | {"answers": []} for each in wrong]
    for article in documents("squad2_articles"):
        own, wrong = ([x for x in article["questions"] if bool(x["answers"]) == y] for y in (1, 0))
        yield article["text"], chance.sample(own, 27) + chance.sample(wrong, 18)


def main(data: Path, fit: bool = False, focus: bool = True, share: float = 1) -> None:
    reader, chance, rows = Reader(), random.Random(0), []
    for text, questions in asked(data, fit):
        document = reader.upload(text)
        for question in (each for each in questions if chance.random() < share):
            reply = reader.ask(document, question["question"], focus=focus, allow_no_answer=False)
            [result], expected = reply.results, [each["text"] for each in question["answers"]]
            is_right = bool(expected) and answer_f1(result.answers[0].text, expected) >= RIGHT
            rows.append((result.status, result.answers[0].score, bool(expected), is_right))
        reader.delete(document)
    status, score, has_answer, right = map(np.array, zip(*rows, strict=True))
    found, absent = status == "found", status == "absent"
    shares = {
        "Found answers that are right": right[found],
        "Answerable, found and right": (found & right)[has_answer],
        "Answerable, called absent": absent[has_answer],
        "Unanswerable, called absent": absent[~has_answer],
        "Absent results that are right": ~has_answer[absent],
    }
    print(table([name, f"{x.sum()} of {len(x)}", f"{x.mean():.0%}"] for name, x in shares.items()))
    if fit:
        [own] = SHIPPED.values()
        log_odds = (np.log(score / (1 - score)) - own["shift"]) / own["scale"]
        curve = LogisticRegression(C=np.inf).fit(log_odds[:, None], right)
        print(f"scale {curve.coef_[0, 0]:.2f}, shift {curve.intercept_[0]:.2f}")


if __name__ == "__main__":
    typer.run(main)
