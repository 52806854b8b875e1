import csv
import gzip
import io
import json
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from unabridged.local.corpus.inputs import Input, InputRow
from unabridged.local.corpus.locations import Location
from unabridged.local.corpus.rows import Rows
from unabridged_client.errors import InputError

TEXTS = {"a": 'He said "no", twice.\r\nThen\u2028left.', "b": "Café; déjà\tvu à l'été", "007": "NA"}
RECORDS = [{"id": id, "more": 1, "text": text} for id, text in TEXTS.items()]
JSON_LINES = "".join(f"{json.dumps(each, ensure_ascii=False)}\n" for each in RECORDS)


def delimited(separator):
    rows = [["ID", "more", " Text"], *(each.values() for each in RECORDS)]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows(rows)
    return file.getvalue()


def as_parquet(records):
    parquet.write_table(pa.Table.from_pylist(records), file := io.BytesIO())
    return file.getvalue()


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(name, data, **options):
        Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return list(Rows(**options).of([Input(name)]))

    return read


FORMS = {
    "a.jsonl": JSON_LINES,
    "a.JSONL.gz": gzip.compress(JSON_LINES.encode()),
    "lines.json": f"\ufeff{JSON_LINES}\n\n",
    "array.json": json.dumps(RECORDS, indent=2),
    "a.csv": delimited(","),
    "titled.csv": f"sep=;\nExported today\n\n{delimited(';')};;\n",
    "wide.tsv": delimited("\t").encode("utf-16"),
    "legacy.csv": delimited(",").replace("\u2028", "…").encode("cp1252"),
    "a.parquet": as_parquet(RECORDS),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(read, name):
    rows = [(x.number, x.id, x.text.replace("…", "\u2028")) for x in read(name, FORMS[name])]
    assert rows == [(n, *pair) for n, pair in enumerate(TEXTS.items(), 1)]


@pytest.mark.parametrize(
    ("name", "bad", "cause"),
    [
        ("a.jsonl", b'{"text": "cut', "not valid JSON"),
        ("a.jsonl", b"[1]", "not a JSON object"),
        ("a.jsonl", b'{"body": "x"}', "no `text`"),
        ("a.jsonl", b'{"text": 5}', "must be a string"),
        ("a.jsonl", b'{"text": " "}', "empty"),
        ("a.jsonl", b'{"text": "caf\xe9"}', "broken character"),
        ("a.csv", b'1,"never closed', "not closed"),
        ("a.csv", b"1,one, two", "3 cells"),
        ("a.csv", b"1,", "empty"),
    ],
)
def test_a_bad_row_fails_alone_wherever_it_is(read, name, bad, cause):
    head, good = (b"n,text\n", '1,"été"') if "csv" in name else (b"", '{"text": "été"}')
    for at in range(3):
        lines = [bad if n == at else good.encode() for n in range(3)]
        rows = read(name, head + b"\n".join(lines))
        assert [(x.id, x.text) for x in rows] == [(n + 1, "été" * (n != at)) for n in range(3)]
        assert cause in rows[at].fault


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("prices.csv", "item,price\nsteel,5\n"),
        ("dictionary.csv", "column,type\nname,text\nage,number\n"),
        ("events.jsonl", '{"event": 1}\n'),
        ("settings.json", '{\n  "a": {"text": "b"}\n}'),
        ("rows.txt", JSON_LINES),
    ],
)
def test_a_file_without_a_text_column_is_a_document(read, name, data):
    assert read(name, data) == [Input(name)]


def test_columns_can_be_chosen_and_a_wrong_one_lists_those_there_are(read):
    data = as_parquet([{"key": 7, "body": "x"}])
    assert read("a.pq", data, text_column="body", id_column="key") == [InputRow("a.pq", 1, 7, "x")]
    for options in ({}, {"text_column": "body", "id_column": "k"}):
        [item] = read("a.pq", data, **options)
        assert item.fault.endswith("one of these: key, body.")


def test_a_file_that_breaks_off_says_so(read):
    for name in ("a.JSONL.gz", "a.parquet"):
        assert read(name, FORMS[name][:-12])[-1].fault


@pytest.mark.parametrize("uri", ["gs://bucket/a", "abfs://box@account.dfs.core.windows.net/a"])
def test_a_client_that_would_ask_a_metadata_address_is_never_made(uri, monkeypatch, tmp_path):
    monkeypatch.setattr("pyarrow.fs.FileSystem", None)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("GOOGLE_APPLICATION_CREDENTIALS", "GCE_METADATA_ROOT"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(InputError, match="address needs"):
        Location.of(uri)
