"""Small made-up agreements whose clauses and kinds can be learnt."""

import json
import random

from tests.texts import prose

CLAUSES = {
    "Audit Rights": [
        "The {a} may inspect and audit the books of the {b} once a year.",
        "On notice, the {a} can audit all books and records that the {b} keeps.",
    ],
    "Insurance": [
        "The {b} must carry liability insurance with a reputable insurer.",
        "The {b} is to maintain insurance cover, and to name the {a} on the policy.",
    ],
}
KINDS = "lease", "loan", "franchise"


def agreement(seed):
    """Its title tells its kind, and the rest names other kinds more often."""
    draw, kind = random.Random(seed), KINDS[seed % 3]
    parts = [(f"The {prose(12, 100 * seed + n).strip().rstrip('.')}.", None) for n in range(14)]
    parts += [(f"This is no {draw.choice(KINDS)} at all.", None) for _ in range(6)]
    for label, wordings in CLAUSES.items():
        if draw.random() < 0.7:
            a, b = draw.sample(["Owner", "Agent", "Lender", "Tenant"], 2)
            parts.append((draw.choice(wordings).format(a=a, b=b), label))
    draw.shuffle(parts)
    text, spans = f"This is a {kind} between two firms.", []
    for sentence, label in [(f"The {' '.join(60 * ['fee'])}.", None), *parts]:
        text += "\n\n"
        if label:
            spans.append({"start": len(text), "end": len(text) + len(sentence), "label": label})
        text += sentence
    return {"id": str(seed), "text": text, "label": f"type {seed % 3}", "spans": spans}


def write(file, rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


TRAIN = [agreement(seed) for seed in range(18)]
TEST = [agreement(seed) for seed in range(100, 109)]
BOTH = next(each for each in TEST if len(each["spans"]) == 2)
