"""In Chromium: the view that asks about one row at a time."""

import pandas as pd
import pytest

pytestmark = pytest.mark.extra


def keys_of(page):
    options = page.locator("[role=option][aria-keyshortcuts]").all()
    return {o.locator("span").inner_text(): o.get_attribute("aria-keyshortcuts") for o in options}


def test_a_class_keeps_its_key_and_the_likely_one_is_marked(begun, serve, tab, saved):
    command = ("a.csv", "--ignore=note", "-o", "out.csv")
    process, address = serve(*command)
    page, row = tab(address), None
    for n_labels in (16, 17, 18):
        row = page.row(row)
        assert keys_of(page) == dict(zip(begun[:3], "123", strict=True))
        assert begun[row] in page.locator(".likely span").all_inner_texts()
        page.pick(keys_of(page)[begun[row]])
        page.settle(n_labels)
        assert saved()["label"][row] == begun[row]
    page.enter("ant")
    page.settle(19)
    process.kill()
    process.wait()
    page = tab(serve(*command)[1])
    page.row()
    assert keys_of(page) == dict(zip([*begun[:3], "ant"], "1234", strict=True))


@pytest.mark.parametrize("name", ["2nd hand", "1234"])
def test_a_name_that_starts_with_a_key_labels_one_row(begun, open_table, saved, name):
    page = open_table()
    first = page.row()
    page.keyboard.type(name)
    page.press("Enter")
    page.settle(16)
    assert saved()["label"][first] == name
    second = page.row(first)
    page.pick(name[0])
    page.settle(16)
    page.press("Enter")
    page.settle(17)
    assert saved()["label"][second] == begun[int(name[0]) - 1]


def test_typing_finds_one_of_many_classes_and_a_slip_gets_the_near_one(truth, open_table, saved):
    names = [f"Payments > Card payment {word}" for word in ("declined", "pending")]
    names += ["dog", "dogs", *(f"topic_{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")]
    page = open_table("label", "--classes", ",".join(names))
    first = page.row()
    page.keyboard.type("pay pend")
    assert page.offers() == [names[1], "pay pend"]
    page.press("Enter")
    second = page.row(first)
    page.enter("dgo")
    page.sees("is not among the named classes")
    assert page.offers() == ["dog", "dgo"]
    page.press("Enter")
    third = page.row(second)
    page.enter("dogs")
    fourth = page.row(third)
    page.enter("dgo")
    page.sees("is not among the named classes")
    page.press("ArrowDown", "Enter")
    page.settle(4)
    assert saved()["label"][[first, second, third, fourth]].tolist() == [
        names[1],
        "dog",
        "dogs",
        "dgo",
    ]
    assert page.locator("#alarm").is_hidden()


def test_a_likely_slip_among_unnamed_classes_is_queried(begun, open_table, saved):
    page = open_table()
    row = page.row()
    page.enter("Dog.")
    page.sees("would be a new class, beside 'dog'")
    page.press("Tab")
    page.settle(16)
    assert saved()["label"][row] == "dog"


def test_the_last_answers_can_be_changed_removed_and_undone_after_a_reload(
    begun, open_table, saved
):
    page = open_table()
    rows = page.answer(begun, 3)
    page.settle(18)
    page.reload()
    page.row()
    page.press("ArrowLeft")
    page.settle(17)
    assert page.row() == rows[2]
    page.click_button(f"Change Row {rows[0] + 2}")
    page.sees("Your label")
    page.enter("owl")
    page.get_by_role("status").get_by_text("owl").wait_for()
    page.press("ArrowLeft")
    page.get_by_role("heading", name=f"Row {rows[1] + 2}").wait_for()
    page.click_button("Remove the label")
    page.settle(16)
    assert saved()["label"][rows].tolist() == ["owl", "", ""]
    page.press("Escape")
    page.locator("dialog").wait_for(state="detached")
    page.press("Control+z")
    page.settle(17)
    assert saved()["label"][rows[1]] == begun[rows[1]] and page.row() == rows[2]


def test_a_long_text_scrolls_by_keyboard_and_a_click_on_it_leaves_the_keys_alive(
    truth, open_table, saved
):
    texts = [f"{name} {row} " + "and so on\n" * 80 for row, name in enumerate(truth)]
    pd.DataFrame({"text": texts, "note": "n"}).to_csv("a.csv", index=False)
    page = open_table("label", "--classes=cat,dog", "--text=text")
    page.locator(".stage .text").wait_for()
    page.press("PageDown")
    assert page.locator(".stage").evaluate("stage => stage.scrollTop") > 200
    page.locator(".stage").click()
    page.pick("2")
    page.keyboard.type("cat")
    page.locator(".stage").click()
    page.press("Enter")
    page.settle(2)
    assert set(saved()["label"]) == {"", "cat", "dog"}


def test_other_scripts_input_methods_and_keyboards_work(begun, open_table, saved):
    page, names, row = open_table(), ["می\u200cروم", "山田\u3000太郎", "👩\u200d🔬"], None
    for name in names:
        row = page.row(row)
        page.keyboard.insert_text(name)
        page.imitate(key="Enter", keyCode=229)
        assert page.get_by_role("combobox").input_value() == name
        page.press("Enter")
    page.settle(18)
    assert set(names) <= set(saved()["label"])
    is_typed = page.imitate(key="#", code="Digit3", altKey=True)
    assert is_typed and page.url.endswith("#label")
    page.imitate(key="я", code="KeyZ", ctrlKey=True)
    page.settle(17)
    page.press("Alt+3")
    page.listed()
    page.imitate(key="ф", code="KeyA")
    page.sees("60 chosen")


def test_slow_replies_and_hasty_hands_put_no_label_on_another_row(begun, open_table, saved):
    page = open_table()
    first = page.row()
    page.locator("[role=option]").first.dblclick()
    page.settle(16)
    release = page.hold_back("undo")
    page.press("ArrowLeft")
    page.pick("2")
    release()
    page.settle(16)
    assert saved()["label"][first] == "dog"

    second, release = page.row(first), page.hold_back("answer")
    page.enter("owl")
    page.enter("yak")
    release()
    page.row(second)
    assert page.get_by_role("combobox").input_value() == "yak"
    page.press("Escape")
    page.keyboard.type("1dog")
    page.press("Enter")
    page.sees("If 1 was a key, press Esc")
    page.settle(17)
    assert saved()["label"][second] == "owl" and page.locator("#alarm").is_hidden()


def test_long_names_differ_among_the_last_answers(truth, open_table):
    names = [f"Payments > Card payment was {end}" for end in ("declined", "taken twice")]
    page = open_table("label", "--classes", ",".join(names))
    page.row()
    page.pick("1")
    page.pick("2")
    page.settle(2)
    page.locator(".recent b").nth(1).wait_for()
    shown = page.locator(".recent b").all_inner_texts()
    assert shown == ["…was taken twice", "…payment was declined"]
