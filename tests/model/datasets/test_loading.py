import csv
import io
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unabridged_client.errors import InputError
from unabridged_model.datasets.dataset import Span
from unabridged_model.datasets.loading import load_dataset, load_texts

REVIEWS = [('A "fine" café, at last; yes.', "pos"), ("Dull.\nVery dull.", "neg")]
QA_TSV = "text\tquestion\tanswer\n"
CSV = 'text,label\n"A ""fine"" café, at last; yes.",pos\n"Dull.\nVery dull.",neg\n'
OBJECTS = [{"text": text, "label": label} for text, label in REVIEWS]
JSONL = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in OBJECTS)
CONTRACT = "😀 The fee is $5. A late fee is $5 more."


@pytest.fixture
def load(tmp_path):
    def write_and_load(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_dataset(path)

    return write_and_load


def table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def pairs(dataset):
    return [(each.text, *each.labels) for each in dataset.documents]


FORMS = {
    "plain.csv": CSV,
    "semicolons.csv": table([("text", "label"), *REVIEWS], delimiter=";"),
    "sep-line.csv": "sep=|\n" + table([("text", "label"), *REVIEWS], delimiter="|"),
    "tabs.txt": table([("text", "label"), *REVIEWS], delimiter="\t").encode("utf-16"),
    "unmarked-utf16.csv": CSV.encode("utf-16-le"),
    "bom.csv": CSV.encode("utf-8-sig"),
    "windows.csv": CSV.replace("\n", "\r\n").encode("cp1252"),
    "old-mac.csv": CSV.replace("\n", "\r"),
    "header.csv": CSV.replace("text,label", " Review ,SENTIMENT,,"),
    "title.csv": "Film reviews,\nAs of May,\n,\n" + CSV + ",\n\n",
    "joined.csv": CSV.replace("pos\n", "pos\n\ufefftext,label\n"),
    "pandas.csv": table([("", "label", "text"), *((0, y, x) for x, y in REVIEWS)]),
    "plain.jsonl": JSONL,
    "windows.jsonl": JSONL.replace("}\n", "}\r\n\r\n").encode("utf-16"),
    "array.json": json.dumps(OBJECTS, indent=2),
    "wrapped.json": json.dumps({"data": OBJECTS}),
    "no-suffix": JSONL,
    "fenced.csv": f"```csv\n{CSV}```\n",
    "fenced.jsonl": f"```\n{JSONL}```",
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_documents(load, name):
    dataset = load(name, FORMS[name])
    assert pairs(dataset) == REVIEWS
    assert (dataset.task, dataset.labels) == ("classify", ("neg", "pos"))
    assert not dataset.is_multi_label


@given(
    texts=st.lists(st.text("ab ,;|\t\n\"'\u2028é").map("x".__add__), min_size=1, max_size=4),
    separator=st.sampled_from(",;|\t"),
)
def test_any_table_that_the_csv_module_writes_reads_back(tmp_path_factory, texts, separator):
    path = tmp_path_factory.mktemp("table") / "data.csv"
    rows = [(text, "a") for text in texts]
    path.write_text(table([("text", "label"), *rows], delimiter=separator), "utf-8", newline="")
    assert pairs(load_dataset(path)) == rows


def test_a_cell_may_hold_a_book(load):
    book = "word " * 200_000
    assert pairs(load("a.csv", f"text,label\n{book},a\n")) == [(book, "a")]


def test_quotation_marks_in_plain_tsv_are_text(load):
    assert pairs(load("a.tsv", 'text\tlabel\n"No," he said.\tneg\n')) == [('"No," he said.', "neg")]


def test_a_quoted_tsv_cell_may_hold_tabs_and_line_ends(load):
    text = "Fees\nAcme\t$5\tnet\nTom paid."
    [document] = load("a.tsv", f'{QA_TSV}"{text}"\tWho paid?\tTom\n').documents
    assert document.text == text


def test_a_chinese_code_page_is_recognised(load):
    text = "本合同由供应商和买方于三月一日签订。供应商应在三十天内交货，每件的费用是五元。"
    assert pairs(load("a.csv", f"text,label\n{text},a\n".encode("gbk"))) == [(text, "a")]


def test_labels_are_named_alike_whatever_their_type(load):
    labels = (1, 1.0, "1", "1,00", "1.00E+00", "1.10", True, "TRUE")
    lines = [json.dumps({"text": "a", "label": label}) for label in labels]
    assert load("a.jsonl", "\n".join(lines)).labels == ("1", "1.10", "true")


@pytest.mark.parametrize(
    "cell", ["law; tax", "law|tax", "law, tax", '["law","tax"]', "['law', 'tax']"]
)
def test_a_labels_column_holds_any_number(load, cell):
    dataset = load("a.csv", table([("text", "labels"), ("one", cell), ("two", "")]))
    assert pairs(dataset) == [("one", "law", "tax"), ("two",)]
    assert dataset.is_multi_label


ASKED = [("Late fee?", "$5", 31), ("Who won?", "", "")]
QAS = [
    {"question": "Late fee?", "answers": [{"text": "$5", "answer_start": 31}]},
    {"question": "Who won?", "answers": []},
]
QUESTION_FORMS = {
    "ours.jsonl": json.dumps({"text": CONTRACT, "questions": QAS}).replace("answer_start", "start"),
    "squad.json": json.dumps({"data": [{"paragraphs": [{"context": CONTRACT, "qas": QAS}]}]}),
    "hugging-face.jsonl": "\n".join(
        json.dumps({"context": CONTRACT, "question": question, "answers": answers})
        for question, answers in [
            ("Late fee?", {"text": ["$5"], "answer_start": [31]}),
            ("Who won?", {"text": [], "answer_start": []}),
        ]
    ),
    "rows.csv": table(
        [("Context", "Question", "Answer", "Answer Start"), *((CONTRACT, *row) for row in ASKED)]
    ),
    "formatted.csv": table(
        [
            ("context", "question", "answer", "start", "is_impossible"),
            (CONTRACT, "Late fee?", "$5", "3E+01", "FALSE"),
            (CONTRACT, "Who won?", "fee", "6", "TRUE"),
        ]
    ),
    "pandas.jsonl": "\n".join(
        json.dumps({"context": CONTRACT, "question": question, "answer": answer, "start": start})
        for question, answer, start in [("Late fee?", "$5", 31.0), ("Who won?", math.nan, math.nan)]
    ),
    "utf16-offsets.json": json.dumps({"text": CONTRACT, "qas": QAS}).replace("31", "32"),
}


@pytest.mark.parametrize("name", QUESTION_FORMS)
def test_every_form_gives_the_same_questions(load, name):
    dataset = load(name, QUESTION_FORMS[name])
    [document] = dataset.documents
    assert (dataset.task, document.text) == ("qa", CONTRACT)
    assert [(each.text, each.answers) for each in document.questions] == [
        ("Late fee?", (Span("$5", CONTRACT.rindex("$5")),)),
        ("Who won?", ()),
    ]


def test_an_answer_without_an_offset_is_each_whole_occurrence(load):
    [document] = load("a.csv", "text,question,answer\nA catalog cat cat,What?,cat\n").documents
    assert document.questions[0].answers == (Span("cat", 10), Span("cat", 14))


@pytest.mark.parametrize(
    "content", ["text\none\ntwo\none\n", "id;Body\n1;one\n2;two\n", '{"text":"one"}{"text":"two"}']
)
def test_texts_alone_need_no_labels(tmp_path, content):
    (tmp_path / "texts").write_text(content)
    assert [each.text for each in load_texts(tmp_path / "texts")] == ["one", "two"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CSV + "no label,\n", 'line 5: there is no "label"'),
        ("a.csv", CSV + " ,pos\n", "line 5: The text is empty"),
        ("a.csv", CSV + "one, two,pos\n", "line 5: there are 3 cells"),
        ("a.csv", CSV + '"open,pos\nmore,neg\n', "line 5: a quoted cell is not closed"),
        ("a.csv", CSV + "fine,Pos\n", "line 5: the label 'Pos' is nearly"),
        ("a.csv", "text,label,Label\na,b,c\n", 'line 1: there is more than one "label"'),
        ("a.csv", "review,category,sentiment\na,b,c\n", 'either "category" or "sentiment"'),
        ("a.csv", CSV + "gap,#N/A\n", 'line 5: there is no "label"'),
        ("a.tsv", 'text\tlabel\n"Best\tpos\nDull\tneg\nIt was 12"\tneg\n', "line 2: a quotation"),
        ("a.tsv", 'text\tlabels\n"Best\ta\nDull\tb\nIt was 12"\tb\n', "line 2: a quotation"),
        ("a.tsv", QA_TSV + '"Tom paid\tWho?\tTom\nIt is 12"\tHow long?\t12\n', "line 2: a quot"),
        ("a.tsv", QA_TSV + 'ab\t"Who?\ta\ncd\tWhy?\tc\nef\tIs it 1"\ta\n', "line 2: a quot"),
        ("a.tsv", QA_TSV + 'ab\t"Who?\ta\nIt is 1\tSize?\t1"\n', "line 2: a quot"),
        ("a.jsonl", '{"text": "a", "labels": [0, 1.0, 0]}', "line 1: .* a flag for each label"),
        ("a.csv", "fine,pos\n", "no header row"),
        ("a.csv", "text,label\n", "no documents"),
        (
            "a.csv",
            "text,label\néèà ùçâ êîô,a\n".encode() + b"\xff,b\n",
            "line 3: this is not UTF-8",
        ),
        ("a.csv", "text,question,answer\nabc,What?,xyz\n", "line 2: the answer 'xyz' is not in"),
        ("a.csv", "text,question,answer,start\nabc,What?,b,-1\n", "line 2: an answer starts at"),
        ("a.csv", "text,question\nabc,What?\n", 'line 2: there is no "answers"'),
        ("a.xlsx", b"PK\x03\x04", "is a workbook"),
        ("a.jsonl", JSONL + '\n{"text": "a", "label": "b"\n', "line 4: this is not valid JSON"),
        ("a.jsonl", JSONL + '{"text": 5, "label": "b"}', 'line 3: "text" must be a string'),
        ("a.jsonl", JSONL + '{"text": "a", "label": NaN}', 'line 3: there is no "label"'),
        ("a.jsonl", JSONL + '{"text": "\\ud83d", "label": "b"}', "line 3: .* lone surrogate"),
        ("a.jsonl", JSONL + '"text"', "line 3: expected an object"),
        ("a.json", json.dumps(OBJECTS)[:-1], "cut short"),
        (
            "a.json",
            QUESTION_FORMS["squad.json"].replace('"Who won?"', "null"),
            r'data\[0\], paragraphs\[0\], questions\[1\]: there is no "question"',
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_place(load, name, content, message):
    with pytest.raises(InputError, match=message):
        load(name, content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*nothing\.csv"):
        load_dataset(tmp_path / "nothing.csv")


def test_a_column_named_labels_wins_over_an_alias(load):
    assert load("a.csv", "text,category,labels\na,film,good\n").labels == ("good",)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("gbk", "这部电影非常好看，我很喜欢。"), ("shift_jis", "この映画はとても面白かったです。")],
)
def test_a_small_eastern_table_is_read(load, encoding, text):
    assert load("a.csv", f"text,label\n{text},pos\n".encode(encoding)).documents[0].text == text
