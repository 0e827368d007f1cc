"""Each view in Chromium, against the real command."""

import re
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

pytestmark = pytest.mark.extra
TABLE = ("a.csv", "--ignore=note", "-o", "out.csv")


def shown_row(page, other_than=None):
    title = page.locator("aside h2", has_text=re.compile(rf"^Row (?!{other_than}$)\d+$"))
    return int(title.inner_text().split()[1])


def type_label(page, label):
    page.keyboard.type(label)
    page.keyboard.press("Enter")


def answer(page, truth, count):
    rows = []
    for _ in range(count):
        rows.append(shown_row(page, rows[-1] if rows else None))
        type_label(page, str(truth[rows[-1] - 2]))
    return [row - 2 for row in rows]


def settle(page, labels):
    page.locator("#count", has_text=re.compile(rf"^{labels} labels? of \d+ rows$")).wait_for()
    page.locator("#saved.good").wait_for()


def test_labels_by_keyboard_survive_a_reload_and_a_kill(truth, serve, tab, saved):
    process, address = serve(*TABLE)
    page = tab(address)
    rows = answer(page, truth, 6)
    settle(page, 6)
    assert "<b>n" in page.locator(".stage").inner_text() and "token" not in page.url
    page.reload()
    row = shown_row(page)
    assert page.locator(".offers button span").first.inner_text() == truth[row - 2]
    page.keyboard.press("2")
    settle(page, 7)
    assert saved()["label"][row - 2] not in ("", truth[row - 2])
    page.keyboard.press("ArrowLeft")
    settle(page, 6)
    assert shown_row(page) == row
    page.keyboard.press("ArrowRight")
    row, skipped = shown_row(page, row), row
    type_label(page, "Cat.")
    page.get_by_text("would be a new class, beside 'cat'").wait_for()
    page.keyboard.press("Escape")
    type_label(page, "og")
    page.get_by_text("'og' would be a new class").wait_for()
    page.keyboard.press("Tab")
    settle(page, 7)
    process.kill()
    page.get_by_role("alert").get_by_text("The server is gone").wait_for()
    expected = {at: truth[at] for at in rows} | {row - 2: "dog"}
    assert saved().query("label != ''")["label"].to_dict() == expected
    assert saved()["label_skipped"][skipped - 2] == "yes"

    process, address = serve(*TABLE)
    page = tab(address)
    (last,) = answer(page, truth, 1)
    settle(page, 8)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0 and not list(Path().glob("*backup*"))
    assert saved().query("label != ''")["label"].to_dict() == expected | {last: truth[last]}


def test_groups_review_audit_and_folders_with_pictures(
    tmp_path, monkeypatch, serve, tab, saved, rng
):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for number in range(60):
        pixels = rng.integers(0, 60, (24, 24, 3)) + [[190, 0, 0], [0, 0, 190]][number % 3 == 0]
        Image.fromarray(pixels.astype(np.uint8)).save(f"photos/{number:02}.png")
    truth = np.where(np.arange(60) % 3, "red", "blue")
    page = tab(serve("photos", "-o", "out.csv")[1] + "#result")
    page.get_by_text("Nothing can be filled yet").wait_for()
    page.keyboard.press("Alt+2")
    page.locator(".group .tile").first.click()
    for at, name in enumerate(["red", "blue"]):
        page.locator(".group .label-box input").nth(at).focus()
        type_label(page, name)
        settle(page, 7 + 8 * at)
    given = saved().query("label != ''")
    assert len(given) == 15 and (given["label"] == truth[given.index]).all()
    assert page.locator(".tile img").last.evaluate("img => img.naturalWidth") == 24

    page.keyboard.press("Alt+3")
    page.get_by_label("name").select_option("blue")
    page.get_by_text("1–12 of 12").wait_for()
    page.locator(".tile").first.click()
    page.locator(".tile").nth(2).click(modifiers=["Shift"])
    page.keyboard.press("c")
    settle(page, 18)
    page.get_by_text("1–9 of 9").wait_for()
    name = page.locator(".tile").first.get_attribute("title")
    page.keyboard.press("/")
    page.keyboard.type(name)
    page.get_by_text("1–1 of 1").wait_for()
    page.keyboard.press("Escape")
    page.keyboard.press("e")
    type_label(page, "red")
    settle(page, 19)
    assert saved()["label"][int(name[:2])] == "red"
    page.get_by_label("Search").fill("")
    page.get_by_label("name").select_option("")
    page.get_by_label("show").select_option("doubted")
    assert page.locator(".tile", has_text="more like blue").get_attribute("title") == name

    page.keyboard.press("Alt+4")
    page.get_by_label("Rows to check").fill("5")
    page.get_by_role("button", name="Start the audit").click()
    for left in range(5, 0, -1):
        page.get_by_text(f"Audit: {left} row").wait_for()
        assert "%" not in page.locator("aside").inner_text()
        type_label(page, truth[int(page.locator("aside h2").inner_text()[:2])])
    page.get_by_role("link", name="the result").click()
    assert page.locator("tr", has_text="error").inner_text().split() == [
        "error",
        "0.0%",
        "0.0%",
        "52.2%",
    ]
    page.get_by_role("button", name="Copy the pictures").click()
    page.get_by_text("copied 60 picture(s)").wait_for()
    settle(page, 24)
    assert len(list(Path("out-sorted/blue").iterdir())) == 19
    assert (saved()["label_audit"] != "").sum() == 5 and (saved()["label"] != "").all()


def test_numbers_are_typed_and_filled(truth, serve, tab, saved):
    values = (100 + 3 * pd.read_csv("a.csv")["x"]).round(1)
    page = tab(serve(*TABLE, "--as=numbers")[1])
    shown_row(page)
    type_label(page, "many")
    page.get_by_text("'many' is not a number").wait_for()
    page.keyboard.press("Escape")
    answer(page, values, 8)
    settle(page, 8)
    page.keyboard.press("Alt+4")
    page.get_by_role("button", name="Save the filled table").click()
    page.get_by_text("Filled in 82 rows").wait_for()
    settle(page, 8)
    assert (saved()["label"].astype(float) - values).abs().mean() < 2 and "label_low" in saved()


def test_two_tabs_an_outside_edit_and_a_failing_disk_lose_nothing(truth, serve, tab, saved):
    address = serve("a.csv", "--ignore=note", "-o", "work/out.csv")[1]
    one, other = tab(address), tab(address)
    row = shown_row(one)
    assert shown_row(other) == row
    type_label(one, "first")
    settle(one, 1)
    type_label(other, "second")
    other.get_by_text("has got 'first' in another tab").wait_for()
    shown_row(other, row)
    other.keyboard.press("ArrowLeft")
    other.get_by_text("nothing to undo").wait_for()
    assert saved("work/out.csv")["label"][row - 2] == "first"

    Path("work").rename("elsewhere")
    Path("work").write_text("A file in the folder's place.")
    type_label(other, "second")
    other.get_by_role("alert").get_by_text("Not saved").wait_for()
    Path("work").unlink()
    settle(other, 2)
    assert set(saved("work/out.csv")["label"]) == {"", "first", "second"}

    edited = Path("work/out.csv").read_text().replace("first", "edited")
    type_label(other, "third")
    settle(other, 3)
    Path("work/out.csv").write_text(edited)
    other.get_by_role("alert").get_by_text("1 label(s) were adopted from it").wait_for()
    settle(other, 3)
    assert set(saved("work/out.csv")["label"]) == {"", "edited", "second", "third"}
    other.get_by_role("button", name="Dismiss").click()
    assert other.locator("#alarm").is_hidden()


def test_answers_that_an_older_copy_lacks_come_back(truth, serve, tab, saved):
    process, address = serve(*TABLE)
    page = tab(address)
    rows = answer(page, truth, 2)
    settle(page, 2)
    older = Path("out.csv").read_bytes()
    rows += answer(page, truth, 3)
    settle(page, 5)
    process.kill()
    process.wait()
    Path("out.csv").write_bytes(older)
    process, address = serve(*TABLE)
    settle(tab(address), 5)

    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0
    Path("out.csv").write_bytes(older)
    page = tab(serve(*TABLE)[1])
    page.get_by_text("3 earlier answers are gone from out.csv").wait_for()
    settle(page, 2)
    page.get_by_role("button", name="Restore").click()
    settle(page, 5)
    assert saved().query("label != ''")["label"].to_dict() == {at: truth[at] for at in rows}
    assert page.locator("#missing").is_hidden()
