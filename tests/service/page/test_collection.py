import csv
import re
import shutil
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.agreements import CLAUSES, TEST, TRAIN, write
from tests.service.page.gestures import assert_highlights, drop, select
from unabridged.config.loading import load_settings
from unabridged.local.teaching import teach_into
from unabridged_client.schema.lessons import LessonsReport, Tally
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.datasets.loading import load_dataset

ROWS = [row for row in TEST if len(row["spans"]) == 2][:2]
TEXTS = {f"{name}.txt": f"😀 {row['text']}" for name, row in zip("ab", ROWS, strict=True)}
FILES = {name: text.encode() for name, text in TEXTS.items()}


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teaching")
    teach_into(folder / "taught", write(folder / "train.jsonl", TRAIN), None, None)
    return folder / "taught"


@pytest.fixture
def api(serve, models, nli, taught):
    bold = replace(models["bert"], calibration=Calibration(threshold=0))
    return serve([bold, nli], model=load_settings(model=[f"mine={taught}"]).model)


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
    expect(page.locator(".hits mark").first).to_have_text("audit")
    page.set_viewport_size({"width": 390, "height": 300})
    page.locator("#collection").evaluate("(sheet) => sheet.scrollTo(0, 60)")
    page.locator(".hits a").first.press("Enter")
    assert_highlights(page, TEXTS[hit["name"]], hit)
    page.go_back()
    expect(page.locator(".hits p").first).to_have_text(hit["text"])
    expect(page.locator(".hits a").first).to_be_focused()
    assert page.locator("#collection").evaluate("(sheet) => sheet.scrollTop") == 60
    page.get_by_role("button", name="Ask", exact=True).click()
    asked = api.ask(questions=["audit"], collection="a/b & c+d", top_k=5)["results"][0]["answers"]
    expect(page.locator(".hits mark").first).to_have_text(asked[0]["text"])
    expect(page.locator(".account")).to_contain_text(re.compile(r"Read .* passages.*not one for"))
    page.get_by_role("link", name="Ask each document").click()
    expect(page.locator(".account")).to_contain_text("of 3 documents gave an answer")
    assert sorted(page.locator("#hits a").all_inner_texts()) == [*FILES, "c.txt"]
    for words, way, said in (("xylo", "Search", "Nothing matches"), ("Is it?", "Ask", "statement")):
        page.get_by_label("Words or a question").fill(words)
        page.get_by_role("button", name=way, exact=True).click()
        expect(page.locator("#hits")).to_contain_text(said)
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
    select(page, opening)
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


def test_my_own_columns_outlive_a_reload_and_make_one_review_and_a_workbook(page, api, tmp_path):
    page.get_by_label("Fields").select_option("questions")
    page.get_by_label("Your questions").fill("Does it pay?")
    page.get_by_role("button", name="Start a review").click()
    expect(page.get_by_role("alert")).to_contain_text("under “Your statements”")
    page.get_by_label("Your questions").fill("Who pays?\n\nWho pays?\nWho audits?")
    page.get_by_label("Your statements").fill("The Owner may audit.")
    page.reload()
    page.get_by_role("button", name="Start a review").dblclick()
    expect(page.locator("#review-facts")).to_contain_text("2 of 2 documents reviewed")
    assert len(api.ok(api.get("/v1/reviews"))["reviews"]) == 1
    columns = ["Who pays?", "Who audits?", "The Owner may audit."]
    expect(page.locator("#columns th")).to_have_text(["file", *columns])
    with page.expect_download() as started:
        page.get_by_role("button", name="Export XLSX").click()
    started.value.save_as(tmp_path / "review.xlsx")
    head, *rows = openpyxl.load_workbook(tmp_path / "review.xlsx").active.values
    assert set(columns) < set(head)
    assert [row[0] for row in rows] == list(FILES)
    page.locator("td a").nth(2).click()
    page.get_by_label("Verdict").select_option("no")
    page.get_by_role("link", name="Save, and back").click()
    expect(page.locator("td a").nth(2)).to_contain_text("✓ checkedno")
    page.get_by_role("link", name="Unabridged").click()
    expect(page.locator("#all-reviews")).to_contain_text(", ".join(columns))
    expect(page.locator("#all-reviews")).to_contain_text("1 checked")


def test_no_edit_of_a_cell_is_lost_and_corrections_teach(page, api):
    def cells():
        table = api.ok(api.get(path, params={"format": "json"}))
        return [row["cells"]["payer"] for row in table["rows"]]

    fields = {
        "payer": {"question": "Who pays?", "threshold": 1},
        "audit": {"examples": CLAUSES["Audit Rights"]},
    }
    review = api.ok(api.post("/v1/reviews", json={"collection": "a/b & c+d", "fields": fields}))
    path, opening = f"/v1/reviews/{review['id']}", ROWS[0]["text"].split("\n")[0]
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(f"{api.url}/#{path.removeprefix('/v1')}")
    expect(page.locator("#review-facts")).to_contain_text("2 of 2 documents reviewed")
    page.get_by_role("button", name="Teach from corrections").click()
    expect(page.get_by_role("alert")).to_contain_text("No cell has been checked")
    checked = {"document_id": api.ok(api.get(f"{path}?format=json"))["rows"][0]["document_id"]}
    api.ok(api.post(f"{path}/corrections", json=checked | {"field": "audit", "status": "found"}))
    with page.expect_download() as started:  # though this tab has not seen that correction
        page.get_by_role("button", name="Export corrections").click()
    assert "audit" in started.value.path().read_text()

    page.locator("td a").first.click()
    for way in ("Next unsure cell", "Back to the table"):
        expect(page.get_by_role("link", name=way)).to_be_in_viewport(ratio=1)
    page.get_by_label("Value").fill("<b>Owner</b>")
    select(page, opening)
    page.get_by_role("link", name="Save, and next unsure cell").click()
    expect(page.locator("#trail")).to_contain_text("b.txt")
    assert (cells()[0]["value"], cells()[0]["quote"]) == ("<b>Owner</b>", opening)
    page.get_by_label("Value").fill("Agent")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("link", name="Review", exact=True).click()
    expect(page.locator("#review-facts")).to_contain_text("3 checked")
    assert cells()[1]["value"] == "Agent"
    expect(page.locator("td span").first).to_have_text("<b>Owner</b>")

    page.get_by_role("button", name="Teach from corrections").click()
    expect(page.get_by_role("dialog")).to_contain_text("payer learnt nothing from 2 corrections")
    expect(page.get_by_role("dialog")).to_contain_text("No column improved")
    page.get_by_role("button", name="Close").click()
    trial = {"kept": True, "untaught": Tally(cells=9), "taught": Tally(cells=9, found_right=4)}
    report = LessonsReport(fields={"audit": trial}).model_dump()  # two documents cannot show a gain
    page.route("**/v1/lessons", lambda route: route.fulfill(json=report))
    page.get_by_role("button", name="Teach from corrections").click()
    expect(page.get_by_role("dialog")).to_contain_text("audit now settles 4 of 9 cells")
    with page.expect_response(lambda reply: reply.request.method == "DELETE") as forgotten:
        page.get_by_role("button", name="Forget it").click()
    assert forgotten.value.status == 204
    assert parse_qs(urlsplit(forgotten.value.url).query) == {"collection": ["a/b & c+d"]}
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.get_by_role("button", name="Teach from corrections").click()
    page.get_by_role("button", name="Review again").click()
    expect(page).not_to_have_url(re.compile(review["id"]))
    expect(page.locator("#review-facts")).to_contain_text("3 checked")


def test_a_tables_cell_is_shown_with_its_headings(page):
    drop(page, {"fees.csv": b"Item,2023,2024\nFreight,10,12\nStorage,30,34\nCustoms,5,6\n"})
    expect(page.locator("#indexed")).to_have_text("3 documents, 3 ready to search")
    page.get_by_label("Words or a question").fill("storage in 2024")
    page.keyboard.press("Enter")
    expect(page.locator(".hits li").first).to_contain_text("In a table: Storage; 2024")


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
