import csv
import shutil
from dataclasses import replace

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.agreements import TEST, TRAIN, write
from tests.service.page.gestures import assert_highlights, drop
from unabridged.config.loading import load_settings
from unabridged.local.teaching import teach_into
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.datasets.loading import load_dataset

ROWS = [row for row in TEST if len(row["spans"]) == 2][:2]
TEXTS = {f"{name}.txt": f"😀 {row['text']}" for name, row in zip("ab", ROWS, strict=True)}
FILES = {name: text.encode() for name, text in TEXTS.items()}

_SELECT_OPENING = """() => {
    const text = document.querySelector(".block").firstChild;
    getSelection().setBaseAndExtent(text, 3, text, text.data.indexOf(".") + 1);
}"""


@pytest.fixture
def api(serve, models, tmp_path):
    teach_into(tmp_path / "taught", write(tmp_path / "train.jsonl", TRAIN), None, None)
    bold = replace(models["bert"], calibration=Calibration(threshold=0))
    return serve([bold], model=load_settings(model=[f"mine={tmp_path / 'taught'}"]).model)


@pytest.fixture
def page(page, api):
    page.goto(api.url)
    page.get_by_label("Collection", exact=True).fill("a/b & c+d")
    drop(page, FILES | {"bad.pdf": b"%PDF-1.7 "})
    expect(page.get_by_role("alert")).to_contain_text("bad.pdf")
    expect(page.locator("#indexed")).to_have_text("2 documents, 2 ready to search")
    page.get_by_role("button", name="Dismiss").click()
    return page


def test_dropped_files_are_listed_searched_and_asked(page, api):
    drop(page, FILES | {"c.txt": b"The fox pays."})
    expect(page.locator("#members a")).to_have_text([*FILES, "c.txt"])
    expect(page.locator("#indexed")).to_have_text("3 documents, 3 ready to search")
    page.get_by_label("Words or a question").fill("audit")
    page.keyboard.press("Enter")
    [hit, *_] = api.ok(api.post("/v1/search", json={"query": "audit", "collection": "a/b & c+d"}))[
        "hits"
    ]
    page.locator(".hits a").first.press("Enter")
    assert_highlights(page, TEXTS[hit["name"]], hit)
    page.go_back()
    expect(page.locator(".hits p").first).to_have_text(hit["text"])
    page.get_by_role("button", name="Ask", exact=True).click()
    asked = api.ask(questions=["audit"], collection="a/b & c+d", top_k=5)["results"][0]["answers"]
    expect(page.locator(".hits mark").first).to_have_text(asked[0]["text"])
    page.get_by_role("link", name="Unabridged").click()
    expect(page.locator("#collections li")).to_contain_text("a/b & c+d3 documents")


def test_a_review_is_corrected_and_leaves_as_a_table_and_as_data_for_teach(page, api):
    def download(name):
        with page.expect_download() as started:
            page.get_by_role("button", name=name).click()
        return started.value.path()

    def open_cell(number):
        expect(page.locator("#review-facts")).to_contain_text("2 of 2 documents reviewed")
        expect(page.locator("#rows")).to_be_visible()  # `press` would not wait for that
        page.locator("td a").nth(number).press("Enter")
        expect(page.get_by_role("button", name="Confirm")).to_be_focused()

    def close_cell():
        expect(page.locator("#cell-status")).to_contain_text("checked")
        page.get_by_role("link", name="Back to the table").click()

    page.get_by_label("Fields").select_option("model:mine")
    page.get_by_role("button", name="Start a review").click()
    [audit] = (x for x in ROWS[0]["spans"] if x["label"] == "Audit Rights")
    clause, opening = ROWS[0]["text"][audit["start"] : audit["end"]], ROWS[1]["text"].split("\n")[0]
    open_cell(0)
    assert_highlights(page, TEXTS["a.txt"], {"text": clause, "start": audit["start"] + 2})
    page.keyboard.press("Enter")
    close_cell()
    expect(page.locator("td a").first).to_be_focused()
    open_cell(2)
    page.get_by_label("Quote").fill("Words that it lacks.")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("not in the document")
    page.evaluate(_SELECT_OPENING)
    expect(page.get_by_label("Quote")).to_have_value(opening)
    page.get_by_role("button", name="Save").click()
    close_cell()
    open_cell(3)
    page.get_by_role("button", name="Not in this document").click()
    close_cell()

    page.reload()
    expect(page.locator("#review-facts")).to_contain_text("3 checked")
    first, second = csv.DictReader(download("Export CSV").read_text("utf-8-sig").splitlines())
    assert (first["Audit Rights"], second["Audit Rights"]) == (clause, opening)
    assert (first["Insurance: status"], second["Insurance: status"]) == ("found", "absent")
    documents = load_dataset(download("Export corrections"), "tag").documents
    taught = [([x.text[y.start : y.end] for y in x.spans], x.unknown) for x in documents]
    assert taught == [([clause], {"Insurance"}), ([opening], set())]

    listed = api.ok(api.get("/v1/documents", params={"name": "a.txt"}))["documents"]
    api.delete(f"/v1/documents/{listed[0]['id']}")
    assert len(load_dataset(download("Export corrections"), "tag").documents) == 1
    expect(page.get_by_role("alert")).to_contain_text("the documents are gone: a.txt")
    open_cell(0)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#cell-status")).not_to_contain_text("checked")
    page.get_by_role("button", name="Confirm").click()
    close_cell()


def test_my_own_questions_are_reviewed_into_a_workbook(page, tmp_path):
    page.get_by_label("Fields").select_option("questions")
    page.get_by_label("Your questions").fill("Who pays?\n\nWho pays?\nWho audits?")
    page.get_by_role("button", name="Start a review").click()
    expect(page.locator("#review-facts")).to_contain_text("2 of 2 documents reviewed")
    expect(page.locator("#columns th")).to_have_text(["file", "Who pays?", "Who audits?"])
    with page.expect_download() as started:
        page.get_by_role("button", name="Export XLSX").click()
    started.value.save_as(tmp_path / "review.xlsx")
    head, *rows = openpyxl.load_workbook(tmp_path / "review.xlsx").active.values
    assert {"Who pays?", "Who audits?"} < set(head)
    assert [row[0] for row in rows] == list(FILES)


def test_taught_clauses_are_marked_in_the_text(page):
    page.get_by_role("link", name="a.txt").click()
    page.get_by_label("Model for entities and clauses").select_option("mine")
    clauses = [ROWS[0]["text"][x["start"] : x["end"]] for x in ROWS[0]["spans"]]
    expect(page.locator(".tagged")).to_have_text(sorted(clauses, key=ROWS[0]["text"].index))


def test_the_page_says_why_documents_are_not_indexed(page, tmp_path):
    shutil.rmtree(tmp_path / "index")
    (tmp_path / "index").write_text("a file")
    page.reload()
    expect(page.locator("#index-faults")).to_contain_text("Not a directory")
