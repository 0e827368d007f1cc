"""In Chromium: saying what the labels are, and how columns are taken, without any flag."""

import signal
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.extra


def test_numbers_are_asked_for_and_take_either_decimal_mark(truth, serve, tab, saved):
    values = (100 + 3 * pd.read_csv("a.csv")["x"]).round(1)
    command = ("a.csv", "--ignore=note", "-o", "out.csv")
    process, address = serve(*command)
    page = tab(address)
    page.click_button("Start")
    page.sees("Choose classes, tags or numbers first")
    page.start("Numbers")
    page.row()
    page.enter("many")
    page.sees("'many' is not a number")
    page.press("Escape")
    page.answer(values, 4)
    page.settle(4)
    rows = page.answer(values.astype(str).str.replace(".", ","), 4)
    page.settle(8)
    assert saved()["label"][rows].tolist() == values[rows].astype(str).tolist()
    assert page.get_by_role("link", name="Classes").is_hidden()
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0

    page = tab(serve(*command)[1] + "#result")
    page.click_button("Fill the table")
    page.sees("Filled in 82 rows")
    assert (saved()["label"].astype(float) - values).abs().mean() < 2 and "label_low" in saved()
    page.press("Alt+2")
    n_ticked = len(page.locator(".group").first.locator(":checked").all()) if page.listed() else 0
    page.enter("101")
    page.settle(8 + n_ticked)
    assert n_ticked and (saved().query("confidence == '1'")["label"] == "101").sum() == n_ticked


def test_named_classes_and_changed_columns_outlast_the_same_command(truth, serve, tab):
    table = pd.read_csv("a.csv")
    table.assign(same="a", code=[1, 2, 3] * 30).to_csv("a.csv", index=False)
    command = ("a.csv", "--ignore=note", "-o", "out.csv")
    process, address = serve(*command)
    page = tab(address)
    page.sees("lsgc learns from 3 columns, and leaves out 2")
    assert "constant" in page.get_by_role("row", name="same").inner_text()
    assert "<b>n0</b>" in page.get_by_role("row", name="note").inner_text()
    page.get_by_role("radio", name="Classes").check()
    page.get_by_label("Their names").fill("dog\n\ncat\n")
    page.get_by_label("Take note as").select_option("number")
    page.click_button("Start")
    page.locator("form.setup .fault", has_text="note").wait_for()
    page.get_by_label("Take note as").select_option("ignore")
    page.get_by_label("Take code as").select_option("category")
    page.get_by_label("Take y as").select_option("ignore")
    page.click_button("Start")
    page.row()
    assert page.offers() == ["dog", "cat"]
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0

    page = tab(serve(*command)[1] + "#setup")
    page.sees("lsgc learns from 2 columns, and leaves out 3")
    assert page.get_by_label("Take code as").input_value() == "category"


def test_a_column_of_the_table_can_be_made_the_labels(begun, open_table, saved):
    pd.read_csv("a.csv").rename(columns={"label": "animal"}).to_csv("a.csv", index=False)
    page = open_table()
    page.get_by_label("Take animal as").select_option("label")
    page.click_button("Start")
    (row,) = page.answer(begun, 1)
    page.settle(16)
    assert saved()["animal"][row] == begun[row]
    assert "label" not in saved() and not list(Path().glob("*backup*"))


def test_a_second_tab_does_not_ask_again(truth, serve, tab):
    address = serve("a.csv", "--ignore=note", "-o", "out.csv")[1]
    one, other = tab(address), tab(address + "#setup")
    other.sees("What will the labels be?")
    one.start(names="dog\ncat")
    other.click_button("Apply")
    other.sees("Nothing was changed")


def test_a_column_is_left_out_half_way_and_no_answer_is_lost(begun, serve, tab, saved):
    process, address = serve("a.csv", "--ignore=note", "-o", "out.csv")
    page = tab(address)
    page.answer(begun, 2)
    page.press("Alt+6")
    page.get_by_label("Take y as").select_option("ignore")
    page.sees("1 change is not applied yet")
    page.click_button("Apply and learn afresh")
    page.sees("lsgc learns from 1 column, and leaves out 2")
    page.press("Alt+1")
    page.answer(begun, 1)
    page.settle(18)
    process.send_signal(signal.SIGINT)
    assert "with 3 new label(s)" in process.communicate()[1]
    assert (saved()["label"] != "").sum() == 18
