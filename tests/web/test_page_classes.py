"""In Chromium: changing the classes half-way through."""

import signal

import pytest

pytestmark = pytest.mark.extra


def replace(page, old, new):
    page.click_button(f"Rename or merge {old}")
    page.enter(new)
    page.get_by_role("button", name=f"Rename or merge {old}").wait_for(state="detached")
    page.sees("Undo renaming" if new == "hound" else "Undo merging")


def test_a_class_is_renamed_merged_and_removed_and_each_can_be_undone(begun, open_table, saved):
    page = open_table("result")
    page.click_button("Fill the table")
    page.sees("The table is complete")
    page.press("Alt+5")
    replace(page, "dog", "hound")
    page.settle(15)
    assert set(saved()["label"]) == set(saved()["label_guess"]) - {""} == {"cat", "hound", begun[2]}
    assert page.get_by_role("row", name="hound").locator("kbd").inner_text() == "2"
    replace(page, begun[2], "cat")
    page.settle(15)
    assert saved()["label"].value_counts().to_dict() == {"cat": 60, "hound": 30}
    page.get_by_role("button", name="Remove hound").dblclick(delay=200)
    page.sees("Removed hound, and its 5 labels")
    page.settle(10)
    assert set(saved()["label"]) == {"cat", ""}

    page.reload()
    for what in ("removing", "merging", "renaming"):
        page.click_button(f"Undo {what}")
    page.get_by_role("row", name="dog").wait_for()
    page.settle(15)
    assert saved()["label"].tolist() == begun.tolist()


def test_the_same_command_does_not_bring_a_renamed_class_back(truth, serve, tab):
    command = ("a.csv", "--ignore=note", "--classes=dog,cat", "-o", "out.csv")
    process, address = serve(*command)
    page = tab(address + "#classes")
    replace(page, "dog", "hound")
    page.click_button("Rename or merge cat")
    page.enter("Hound")
    page.sees("would be a class of its own, beside 'hound'")
    page.press("Escape")
    page.get_by_label("A new class").fill("eel")
    page.press("Enter")
    page.get_by_role("row", name="eel").wait_for()
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0
    page = tab(serve(*command)[1])
    page.row()
    assert page.offers() == ["hound", "cat", "eel"]
