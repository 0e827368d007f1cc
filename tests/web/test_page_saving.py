"""In Chromium, against the real command: tabs, restarts and edits lose no answer."""

import re
import signal
from pathlib import Path

import pytest

pytestmark = pytest.mark.extra
TABLE = ("a.csv", "--ignore=note", "--as=classes", "-o", "out.csv")


def test_labels_survive_a_reload_and_a_kill(truth, serve, tab, saved):
    process, address = serve(*TABLE)
    page = tab(address)
    rows = page.answer(truth, 6)
    page.settle(6)
    assert "<b>n" in page.locator(".stage").inner_text() and "token" not in page.url
    page.reload()
    skipped = page.row()
    page.press("ArrowRight")
    row = page.row(skipped)
    page.enter("dog")
    page.settle(7)
    process.kill()
    page.get_by_role("alert").get_by_text("The server is gone").wait_for()
    expected = {at: truth[at] for at in rows} | {row: "dog"}
    assert saved().query("label != ''")["label"].to_dict() == expected
    assert saved()["label_skipped"][skipped] == "yes"

    process, address = serve(*TABLE)
    page = tab(address)
    (last,) = page.answer(truth, 1)
    page.settle(8)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0 and not list(Path().glob("*backup*"))
    assert saved().query("label != ''")["label"].to_dict() == expected | {last: truth[last]}


def test_two_tabs_an_outside_edit_and_a_failing_disk_lose_nothing(truth, serve, tab, saved):
    address = serve(*TABLE[:-1], "work/out.csv")[1]
    one, other = tab(address), tab(address)
    row = one.row()
    assert other.row() == row
    one.enter("first")
    one.settle(1)
    other.enter("second")
    other.sees("has got 'first' in another tab")
    other.row(row)
    other.press("ArrowLeft")
    other.sees("nothing to undo")
    assert saved("work/out.csv")["label"][row] == "first"

    Path("work").rename("elsewhere")
    Path("work").write_text("A file in the folder's place.")
    other.enter("second")
    other.get_by_role("alert").get_by_text("Not saved").wait_for()
    Path("work").unlink()
    other.settle(2)
    assert set(saved("work/out.csv")["label"]) == {"", "first", "second"}

    edited = Path("work/out.csv").read_text().replace("first", "edited")
    other.enter("third")
    other.settle(3)
    Path("work/out.csv").write_text(edited)
    other.sees(re.compile(r"^work/out.csv was edited.*1 label\(s\) were adopted from it"))
    other.settle(3)
    assert set(saved("work/out.csv")["label"]) == {"", "edited", "second", "third"}

    other.wait_for_timeout(4500)  # By now, news would have passed.
    assert "has got 'first'" in other.locator("#alarm").inner_text()
    other.click_button("Dismiss")
    other.reload()
    other.row()
    assert other.locator("#alarm").is_hidden()


def test_answers_that_an_older_copy_lacks_come_back(truth, serve, tab, saved):
    process, address = serve(*TABLE)
    page = tab(address)
    rows = page.answer(truth, 2)
    page.settle(2)
    older = Path("out.csv").read_bytes()
    rows += page.answer(truth, 3)
    page.settle(5)
    process.kill()
    process.wait()
    Path("out.csv").write_bytes(older)
    process, address = serve(*TABLE)
    tab(address).settle(5)

    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0
    Path("out.csv").write_bytes(older)
    page = tab(serve(*TABLE)[1])
    page.sees("3 earlier answers are gone from out.csv")
    page.settle(2)
    page.click_button("Restore")
    page.settle(5)
    assert saved().query("label != ''")["label"].to_dict() == {at: truth[at] for at in rows}
    assert page.locator("#missing").is_hidden()


def test_a_tab_from_before_a_restart_catches_up(truth, serve, tab):
    process, address = serve(*TABLE)
    old = tab(address)
    old.answer(truth, 4)
    old.settle(4)
    process.kill()
    process.wait()
    old.sees("The server is gone")
    port = re.search(r":(\d+)/", address)[1]
    new = tab(serve(*TABLE, "--port", port)[1])
    new.answer(truth, 1)
    old.settle(5)
    assert old.locator(".stage .content").is_visible() and old.locator("#problem").is_hidden()


def test_a_row_that_another_tab_has_labelled_does_not_refuse_the_others(begun, serve, tab, saved):
    address = serve(*TABLE)[1] + "#review"
    one, other = tab(address), tab(address)
    rows = one.listed()
    assert other.listed() == rows
    one.press("e")
    one.enter("owl")
    one.settle(16)
    other.locator(".item").first.click()
    other.locator(".item").nth(9).click(modifiers=["Shift"])
    other.press("c")
    other.settle(25)
    other.sees(f"The others were saved, but Row {rows[0] + 2} has got 'owl'")
    other.locator(".item").first.get_by_text("owl").wait_for()
    assert saved()["label"][rows[:10]].tolist() == ["owl", *begun[rows[1:10]]]
