"""Random histories of a collection, against a plain model of what should exist."""

import contextlib
import random

import pytest

from tests.service.harness import local_service, until
from unabridged.config.settings import Settings

FIELDS = {"fee": {"examples": ["The fee is due."]}, "law": {"examples": ["The law governs."]}}
SENTENCES = [f"Clause {word} is the {word} one." for word in ("red", "green", "blue", "grey")]
NAMES = "abc"


class World:
    def __init__(self, settings, seed):
        self.settings, self.random, self.stack = (
            settings,
            random.Random(seed),
            contextlib.ExitStack(),
        )
        self.files = {}  # by name: its id, text and metadata
        self.said = {}  # by name and field: a quote or None, a value, and whether it still holds
        self.gone, self.latest = [], None
        self.restart()

    def restart(self):
        self.stack.close()
        self.api = self.stack.enter_context(local_service(self.settings, []))

    def add(self):
        name, text = self.random.choice(NAMES), " ".join(self.random.sample(SENTENCES, 2))
        old = self.files.get(name)
        if old and self.random.random() < 0.4:
            text = old["text"]
        metadata = self.random.choice([{}, {}, {"n": 1}, {"n": 2}])
        body = {"text": text, "name": name, "collection": "c", "metadata": metadata}
        reply = self.api.ok(self.api.post("/v1/documents", json=body))
        own = {
            "id": reply["id"],
            "text": text,
            "metadata": metadata or (old or {}).get("metadata", {}),
        }
        if old and old["text"] == text:
            assert reply["id"] == old["id"]
            assert reply["outcome"] == ("unchanged" if own == old else "updated")
        else:
            assert reply["outcome"] == ("replaced" if old else "added")
            self.gone += [old["id"]] if old else []
            for key, (quote, value, _) in self.said.items():
                if key[0] == name:
                    self.said[key] = quote, value, bool(quote and quote in text)
        self.files[name] = own

    def delete(self):
        if self.files:
            name = self.random.choice(sorted(self.files))
            self.gone.append(self.files.pop(name)["id"])
            assert self.api.delete(f"/v1/documents/{self.gone[-1]}").status_code == 204
            self.said = {key: x for key, x in self.said.items() if key[0] != name}

    def review(self):
        if self.files:
            started = self.api.post("/v1/reviews", json={"fields": FIELDS, "collection": "c"})
            self.latest = started.headers["location"]
            until(lambda: self.api.ok(self.api.get(self.latest))["status"] == "done")
            assert {row["file"] for row in self.rows()} == self.files.keys()

    def correct(self):
        if not self.rows():
            self.review()
        if not (rows := self.rows()):
            return
        row, field = self.random.choice(rows), self.random.choice(sorted(FIELDS))
        key, text = (row["file"], field), self.files[row["file"]]["text"]
        which, path = (
            {"document_id": row["document_id"], "field": field},
            f"{self.latest}/corrections",
        )
        quote, value = (
            self.random.choice([x for x in SENTENCES if x in text]),
            f"{self.random.random()}; so",
        )
        if (roll := self.random.random()) < 0.2:
            self.api.ok(self.api.delete(path, params=which))
            self.said.pop(key, None)
        elif roll < 0.4:
            self.api.ok(self.api.post(path, json=which | {"status": "absent"}))
            self.said[key] = None, None, True
        else:
            span = {"start": text.index(quote), "end": text.index(quote) + len(quote)}
            self.api.ok(
                self.api.post(path, json=which | span | {"status": "found", "value": value})
            )
            self.said[key] = quote, value, True

    def rows(self):
        """Of the latest table, those whose documents are still there."""
        table = self.latest and self.api.ok(self.api.get(self.latest, params={"format": "json"}))
        return [x for x in table["rows"] if x["document_id"] not in self.gone] if table else []

    def check(self):
        listed = self.api.ok(self.api.get("/v1/documents"))["documents"]
        texts = {x["id"]: self.api.get(f"/v1/documents/{x['id']}/text").text for x in listed}
        found = [
            (x["name"], {"id": x["id"], "text": texts[x["id"]], "metadata": x["metadata"]})
            for x in listed
        ]
        assert (dict(found), len(found)) == (self.files, len(self.files))
        for row in self.rows():
            for field, cell in row["cells"].items():
                quote, value, holds = self.said.get((row["file"], field), (None, None, None))
                assert (cell.get("checked"), cell.get("outdated")) == (
                    holds or None,
                    holds is False or None,
                )
                if holds:
                    assert (cell["quote"], cell["value"]) == (quote, value)
                    assert (
                        not quote or texts[row["document_id"]][cell["start"] : cell["end"]] == quote
                    )
                assert cell["status"] == "unsure" or holds is not False

    def check_search(self):
        if self.files:
            until(
                lambda: self.api.ok(self.api.get("/v1/collections/c"))["indexed"] == len(self.files)
            )
            body = {"collection": "c", "query": "clause", "where": {"n": 1}}
            hits = self.api.ok(self.api.post("/v1/search", json=body))["hits"]
            wanted = [x for x in self.files.values() if x["metadata"] == {"n": 1}]
            assert {(x["document_id"], x["text"]) for x in hits} == {
                (x["id"], x["text"]) for x in wanted
            }


@pytest.mark.parametrize("seed", range(2))
def test_nothing_is_lost_doubled_or_left_behind(either_store, tmp_path, seed):
    world = World(Settings(**{"data_dir": tmp_path} | either_store), seed)
    steps = {world.add: 8, world.correct: 6, world.review: 3, world.delete: 1, world.restart: 1}
    steps[world.check_search] = 1
    with contextlib.closing(world.stack):
        for step in world.random.choices(list(steps), list(steps.values()), k=60):
            step()
            world.check()
        world.review()
        world.check()
        world.check_search()
        assert all(world.api.get(f"/v1/documents/{id}").status_code == 404 for id in world.gone)
