"""Made-up contracts, and the replies that they must get."""

import random
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import httpx
from pydantic import TypeAdapter

from loadtests.workload import Ask, Case, Json, Kind, route_of
from unabridged import Reader
from unabridged_client.schema.tasks import AnyOptions

Oracle = Callable[[str, Json], Json]

SHORT_WORDS, LONG_WORDS = 300, 2000  # for most models, one window and seven
QUESTIONS = ["Which law governs the contract?", "What is the fee?"]

# Characters of several bytes, so that chunks of an upload end inside them.
_PARTIES = ["Acme AG", "Müller & Söhne", "the buyer", "the supplier", "Café Noël", "北方公司"]
_GOODS = ["steel", "timber", "spare parts", "coffee", "paper", "cables"]
_SENTENCES = [
    "{party} shall deliver the {goods} within {number} days of each order.",
    "The fee for {goods} is €{number} for each unit.",
    "{party} was delighted with the excellent quality of the {goods}.",
    "{party} complained that the {goods} came {number} days late and badly damaged.",
    "Either party may end this agreement by giving {number} days of notice.\n",
    "Clause {number} is governed by Swiss law, unless {party} agrees otherwise.",
]


def contract(num_words: int, seed: int) -> str:
    draw, sentences = random.Random(seed), []
    while num_words > 0:
        sentence = draw.choice(_SENTENCES).format(
            party=draw.choice(_PARTIES), goods=draw.choice(_GOODS), number=draw.randrange(2, 99)
        )
        sentences.append(sentence[0].upper() + sentence[1:])
        num_words -= len(sentence.split())
    return " ".join(sentences)


def make_cases(
    kinds: Iterable[Kind], oracle: Oracle, classifier: str, answerer: str | None = None
) -> list[Case]:
    """Four texts of each kind. Questions need an `answerer`, and then uploads ask one too."""
    classify: list[Json] = [{"model": classifier}]
    ask: list[Json] = [{"model": answerer, "questions": [each]} for each in QUESTIONS if answerer]
    requests = {
        "short": classify,
        "long": classify,
        "uploads": classify + ask[:1],
        "questions": ask,
    }
    known: dict[tuple[str, str], Json] = {}

    def expect(text: str, request: Json) -> Ask:
        if (key := (text, str(request))) not in known:
            known[key] = oracle(text, request)
        return Ask(request=request, expected=known[key])

    return [
        Case(kind=kind, text=text, asks=[expect(text, request) for request in requests[kind]])
        for kind in kinds
        for seed in range(4)
        if (text := contract(SHORT_WORDS if kind == "short" else LONG_WORDS, seed))
    ]


def in_process(bundles: Mapping[str, Path]) -> Oracle:
    """One uninterrupted reading, with no service, store or slices."""
    reader = Reader(bundles, precision="fp32", device="cpu")
    parse = TypeAdapter[AnyOptions](AnyOptions).validate_python
    return lambda text, request: reader.read(text, parse(request)).model_dump(mode="json")


def before_the_load(service: httpx.Client) -> Oracle:
    """A service's own reply to one request at a time, for when its models are not at hand."""

    def ask(text: str, request: Json) -> Json:
        response = service.post(route_of(request), json=request | {"text": text})
        return dict(response.raise_for_status().json())

    return ask
