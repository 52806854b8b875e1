import re

import pytest
from playwright.sync_api import expect

from tests.service.page.gestures import QUESTION, drop, drop_from_disk, paste
from tests.texts import prose


@pytest.fixture
def page(page, api):
    page.goto(api.url)
    expect(page.get_by_role("button", name="Choose files")).to_be_focused()
    return page


def folder_of(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"This is {name}.")
    return folder


def test_a_dropped_folder_is_walked_without_its_hidden_files(page, tmp_path):
    shown = ["a.txt", "ältere/a.txt", "b.txt"]
    hidden = [".DS_Store", ".git/config", "~$open.docx"]
    drop_from_disk(page, folder_of(tmp_path / "deals", *shown, *hidden))
    expect(page.locator("#indexed")).to_have_text("3 documents, 3 ready to search")
    expect(page.locator("#uploads li")).to_have_count(0)
    expect(page.locator("#members a")).to_have_text([f"deals/{name}" for name in shown])
    page.get_by_role("link", name="deals/ältere/a.txt").click()
    expect(page.locator("#text")).to_have_text("This is ältere/a.txt.")


def test_a_folder_of_one_file_is_a_collection_and_one_of_none_a_message(page, tmp_path):
    drop_from_disk(page, folder_of(tmp_path / "empty", ".hidden"))
    expect(page.get_by_role("alert")).to_have_text("The folder holds no files.")
    drop_from_disk(page, folder_of(tmp_path / "deals", "a.txt"))
    expect(page.locator("#trail")).to_have_text("Documents")
    expect(page.locator("#members a")).to_have_text(["deals/a.txt"])


def test_files_that_are_dropped_again_while_they_wait_are_added_once(page):
    files, held = dict.fromkeys(("a.txt", "b.txt", "c.txt"), b"The fox pays."), []
    page.route("**/v1/uploads", lambda route: held.append(route), times=1)
    with page.expect_request("**/v1/uploads"):
        drop(page, dict(list(files.items())[:2]))
    drop(page, files)
    expect(page.locator("#uploads li")).to_have_text(list(files))
    held[0].continue_()
    expect(page.locator("#uploads li")).to_have_count(0)
    expect(page.locator("#members a")).to_have_text(list(files))


@pytest.mark.parametrize("can_hash", [True, False])
def test_a_folder_that_is_dropped_again_has_no_twins(page, tmp_path, can_hash):
    if not can_hash:  # as on a plain HTTP address of another machine
        page.evaluate("Object.defineProperty(crypto, 'subtle', {value: undefined})")
    drop_from_disk(page, folder := folder_of(tmp_path / "deals", "a.txt", "b.txt"))
    expect(page.locator("#intake")).to_have_text("2 added.")
    folder_of(folder, "a.txt", "c.txt")
    (folder / "b.txt").write_text("It has changed.")
    (folder / "empty.txt").write_text(" ")
    drop_from_disk(page, folder)
    expect(page.locator("#intake")).to_have_text(
        "1 added, 1 replaced, 1 skipped as unchanged, 1 unreadable."
    )
    page.reload()
    expect(page.locator("#members a")).to_have_text([f"deals/{name}.txt" for name in "abc"])
    page.get_by_role("link", name="deals/b.txt").click()
    expect(page.locator("#text")).to_have_text("It has changed.")


def test_an_upload_that_a_reload_cuts_off_is_named_and_a_later_paste_opens_alone(page, api):
    page.on("dialog", lambda dialog: dialog.accept())
    page.route("**/v1/uploads/*", lambda _: None, times=1)
    page.get_by_label("Collection", exact=True).fill("deals")
    with page.expect_request("**/v1/uploads/*"):
        drop(page, {"a.txt": b"The fox pays.", "b.txt": b"The dog pays."})
    expect(page.locator("#members")).to_contain_text("Not all of it has arrived")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("upload of a.txt, b.txt was cut off")
    assert api.ok(api.get("/v1/documents"))["documents"] == []

    page.get_by_role("link", name="Unabridged").click()
    expect(page.locator("#uploads li")).to_have_count(0)
    page.get_by_label("Collection", exact=True).fill("deals")
    drop(page, {"a.txt": b"The fox pays."})
    expect(page.locator("#intake")).to_have_text("1 added.")
    page.get_by_role("link", name="Unabridged").click()
    page.get_by_label("Text", exact=True).fill("A pasted text.")
    page.get_by_role("button", name="Open").click()
    expect(page.locator("#text")).to_have_text("A pasted text.")
    expect(page.locator("#trail li")).to_have_count(1)


def test_a_long_scan_shows_its_progress_as_it_is_added_and_as_it_is_opened(page, api):
    def slowly(route):
        status = route.fetch().json()
        route.fulfill(json=status | {"status": "extracting", "progress": 0.4})

    id = api.store("The fox pays.", name="scan.pdf")
    page.route(re.compile(r"/v1/documents/\w+$"), slowly)
    page.goto(f"{api.url}/#/documents/{id}")
    expect(page.locator("#loading")).to_have_text("scan.pdf · Reading its text: 40%")
    drop(page, {"b.txt": b"The dog pays."})
    expect(page.locator("#uploads li")).to_contain_text("40%")
    page.unroute_all(behavior="ignoreErrors")
    expect(page.locator("#text")).to_have_text("The dog pays.")


def test_a_long_paste_opens_as_a_document_and_a_short_one_is_a_question(page):
    box = page.get_by_label("Question", exact=True)
    paste(page, "The first text.")
    expect(page.locator("#text")).to_have_text("The first text.")
    expect(box).to_be_focused()
    paste(page, long := prose(400))
    expect(page.locator("#text")).to_have_text(long)
    expect(box).to_have_value("")
    paste(page, QUESTION)
    expect(box).to_have_value(QUESTION)
