"""In Chromium: lists of rows, a row opened whole, and groups."""

import re
import signal

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.extra


def test_a_table_has_its_telling_columns_first_and_a_row_opens_whole(begun, open_table, rng):
    noise = pd.DataFrame(rng.normal(size=(90, 40)).round(2) / 50).add_prefix("noise")
    table = pd.concat([noise, pd.read_csv("a.csv")], axis=1)
    table.to_csv("a.csv", index=False)
    page = open_table("review")
    row = page.listed()[0]
    header = page.get_by_role("columnheader").all_inner_texts()
    assert header[0] == "label" and set(header[1:3]) == {"x", "y"}
    page.press("Enter")
    page.sees("The guess")
    names = page.locator("dialog tbody th").all_inner_texts()
    assert len(names) == 43 and set(names[:2]) == {"x", "y"} and names[-1] == "note"
    neighbours = [
        int(t.split()[1]) - 2 for t in page.locator("dialog thead th > small").all_inner_texts()[1:]
    ]
    assert len(neighbours) == 4 and max(neighbours) < 15
    assert f"<b>n{row}</b>" in page.locator("dialog").inner_text()
    page.get_by_role("dialog").get_by_role("button", name="Confirm").click()
    page.settle(16)


def test_texts_wrap_and_long_names_can_be_told_apart(truth, open_table):
    names = np.array([f"Payments > Card payment was {end}" for end in ("declined", "taken twice")])
    texts = [f"{('no', 'again')[row % 2]} " * 300 + f"the end of {row}" for row in range(40)]
    labels = np.where(np.arange(40) < 8, names[np.arange(40) % 2], "")
    pd.DataFrame({"text": texts, "note": "n", "label": labels}).to_csv("a.csv", index=False)
    page = open_table("review", "--text=text")
    row = page.listed()[0]
    is_cut = "node => node.scrollWidth > node.clientWidth"
    assert not page.locator(".list").evaluate(is_cut)
    assert not page.locator(".line .verdict").first.evaluate(is_cut)
    assert page.locator(".line p").first.bounding_box()["height"] > 40
    page.locator(".line").first.dblclick()
    page.locator("dialog .stage", has_text=f"the end of {row}").wait_for()
    assert page.locator(".neighbour .verdict").first.inner_text() == names[row % 2]


def test_a_list_stays_as_it_is_until_it_is_refreshed(begun, open_table, saved):
    page = open_table("review")
    first_page = page.listed()
    page.press("c")
    page.sees("Choose some rows first")
    page.locator(".item").first.click()
    page.locator(".item").nth(20).click(modifiers=["Shift"])
    page.press("c")
    page.settle(36)
    page.get_by_role("button", name="Refresh").wait_for()
    assert page.listed() == first_page and page.locator(".item .given").count() == 21
    page.locator(".item").last.scroll_into_view_if_needed()
    page.press("n")
    page.sees("61–75 of 75")
    assert sorted(first_page + page.listed()) == list(range(15, 90))
    assert page.locator(".list").evaluate("list => list.scrollTop") == 0
    page.press("r")
    page.sees("1–54 of 54")
    assert page.get_by_role("button", name="Refresh").is_hidden()

    page.press("/")
    page.keyboard.type(f"n{first_page[-1]}<")
    page.sees("1–1 of 1")
    page.press("Escape")
    page.sees("1–54 of 54")
    assert page.get_by_label("Search").input_value() == ""
    page.press("e")
    page.enter("owl")
    page.settle(37)
    page.get_by_label("Class", exact=True).select_option("owl")


def test_a_guess_is_not_confirmed_while_another_label_is_typed(begun, open_table, saved):
    page = open_table("review")
    row = page.listed()[0]
    page.press("e")
    page.keyboard.type("owl")
    page.click_button("Confirm")
    page.sees("Press Enter to give the label that you typed")
    page.press("Enter")
    page.settle(16)
    assert saved()["label"][row] == "owl"


def test_labels_are_removed_skipped_rows_come_back_and_doubts_are_dismissed(
    begun, serve, tab, saved
):
    table = pd.read_csv("a.csv")
    table.assign(label=table["label"].mask(table.index == 3, "dog")).to_csv("a.csv", index=False)
    command = ("a.csv", "--ignore=note", "-o", "out.csv")
    process, address = serve(*command)
    page = tab(address)
    skipped = page.row()
    page.press("ArrowRight", "Alt+3")
    page.show_list("skipped", "1–1 of 1")
    assert page.listed() == [skipped]
    page.locator(".item").click()
    page.click_button("Ask again")
    page.sees("Brought back 1 row")
    page.show_list("given", "1–15 of 15")
    page.locator(".item").last.click()
    page.press("x")
    page.settle(14)
    assert saved()["label"][14] == "" and "yes" not in set(saved().get("label_skipped", []))
    page.reload()
    page.listed()
    page.click_button("Undo")
    page.settle(15)

    page.show_list("doubted", "more like cat")
    assert page.listed()[0] == 3
    page.press("a", "c")
    page.sees("Kept")
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0 and saved()["label"][3] == "dog"
    page = tab(serve(*command)[1] + "#review")
    page.show_list("doubted", "No label is doubted")


def test_far_rows_and_rows_like_a_class_lead_to_a_rare_one(begun, open_table, saved):
    table, rare = pd.read_csv("a.csv"), [40, 55, 70, 85]
    table.loc[rare, ["x", "y"]] = [[20, 5], [20.3, 5.2], [19.8, 4.7], [20.1, 5.4]]
    table.to_csv("a.csv", index=False)
    page = open_table("review")
    page.show_list("far", "far from every label")
    page.wait_for_timeout(100)
    assert sorted(page.listed()[:4]) == rare
    found = page.listed()[0]
    page.locator(".item").first.click()
    page.press("e")
    page.enter("yak")
    page.settle(16)
    page.press("Alt+5")
    page.click_button("Find more like yak")
    assert sorted([found, *page.listed()[:3]]) == rare
    page.press("Space", "ArrowDown", "Space", "ArrowDown", "Space", "c")
    page.settle(19)
    assert saved().query("label == 'yak'").index.tolist() == rare


def test_undo_in_groups_comes_back_to_the_group_as_it_was(photos, serve, tab, saved):
    page = tab(serve("photos", "-o", "out.csv")[1] + "#groups")
    page.start()
    second = page.locator(".group").nth(1)
    second.wait_for()
    assert (
        page.locator(".tile img").last.evaluate("img => img.decode().then(() => img.naturalWidth)")
        == 24
    )
    page.enter("red")
    page.settle(8)
    second.locator(".tile").first.click()
    page.enter("bleu")
    page.settle(15)
    page.press("Control+z")
    second.locator(":checked").nth(6).wait_for()
    page.enter("blue")
    page.sees("Labelled 7 rows blue")
    page.settle(15)
    given = saved().query("label != ''")
    assert (given["label"] == photos[given.index]).all()
    assert not re.search("blue", second.locator(".tile").first.inner_text())

    page.press("Alt+1")
    page.locator(".stage img").wait_for()
    page.press("Alt+2")
    second.wait_for()
    assert not page.locator(".group :checked").count()

    for count in ("0", "9999"):
        page.get_by_label("Groups").fill(count)
        page.press("Enter")
        page.sees(f"The number of groups must be from 1 to 500, and not {count}")
    assert second.is_visible()


def test_groups_can_be_made_coarser_and_finer(truth, open_table):
    page = open_table("groups")
    page.start()
    groups, coarser = page.locator(".group"), page.get_by_role("button", name="Coarser")
    groups.nth(2).wait_for()
    assert groups.count() == 3 and coarser.get_attribute("title") == "2 groups"
    coarser.click()
    groups.nth(2).wait_for(state="detached")
    assert coarser.is_disabled() and page.get_by_label("Groups").input_value() == "2"
    page.click_button("Finer")
    groups.nth(2).wait_for()
    page.click_button("Finer")
    groups.nth(3).wait_for()
    assert coarser.get_attribute("title") == "3 groups"


def test_only_the_rows_in_mind_get_a_label(begun, open_table, saved):
    page = open_table("review")
    rows = page.listed()
    page.press("e", "Escape", "ArrowDown", "e")
    release = page.hold_back("answer")
    page.enter("owl")
    page.locator(".item").nth(5).click()
    release()
    page.settle(16)
    page.sees("1 chosen")
    assert saved()["label"][rows[:2]].tolist() == ["", "owl"]

    page.press("Enter")
    page.sees("The guess")
    page.keyboard.type("2nd hand")
    page.settle(16)
    page.wait_for_timeout(500)  # The row is loaded again after its key is taken back.
    page.press("Enter")
    page.get_by_text("Your label", exact=True).wait_for()
    page.settle(17)
    assert saved()["label"][rows[5]] == "2nd hand"
    page.press("Control+z")
    page.settle(16)

    page.press("Escape", "Alt+2")
    row = next(row for row in page.listed() if row > 15 and row != rows[1])
    page.get_by_role("checkbox", name=f"Row {row + 2}", exact=True).press("Enter")
    page.sees("The guess")
    page.enter("yak")
    page.get_by_text("Your label", exact=True).wait_for()
    page.press("Escape")
    assert not page.get_by_role("checkbox", name=f"Row {row + 2}, labelled yak").is_checked()


def test_a_list_does_not_bring_back_a_class_that_another_tab_has_renamed(begun, serve, tab):
    address = serve("a.csv", "--ignore=note", "-o", "out.csv")[1]
    review, classes = tab(address + "#review"), tab(address + "#classes")
    review.listed()
    classes.click_button("Rename or merge dog")
    classes.enter("hound")
    review.locator(".item", has_text="hound").first.wait_for()
    assert not review.locator(".item b", has_text="dog").count()
