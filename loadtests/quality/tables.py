"""How often a question about a table gets its one cell, and how often a sure answer is right.

Usage: python -m loadtests.quality.tables tatqa_tables.jsonl

Each line has a page as `html`, and `questions` with a `question` and its `answer`. Every second
page was used to choose the weights, and the others are reported apart.
"""

import json
from pathlib import Path

import typer

from unabridged import Reader
from unabridged.evaluation.tables import table


def digits(text: str) -> str:
    return "".join(filter(str.isdigit, text))


def main(file: Path, focus: bool = False) -> None:
    reader, halves = Reader(), [list[tuple[bool, float]]() for _ in range(2)]
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines()):
        page = json.loads(line)
        asked = [each["question"] for each in page["questions"]]
        reply = reader.ask(page["html"].encode(), asked, focus=focus, allow_no_answer=False)
        for question, result in zip(page["questions"], reply.results, strict=True):
            best = result.answers[0]
            halves[number % 2].append((digits(best.text) == digits(question["answer"]), best.score))
    rows = [["Pages", "Questions", "Right", "Score of 0.5 or more", "Of those, right"]]
    for name, own in zip(["For choosing", "The others"], halves, strict=True):
        sure = [is_right for is_right, score in own if score >= 0.5]
        rows.append([name, *map(str, [len(own), sum(x for x, _ in own), len(sure), sum(sure)])])
    print(table(rows))


if __name__ == "__main__":
    typer.run(main)
