"""In Chromium: the result is what the output holds, before, during and after an audit."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.extra


def start_audit(page, count):
    page.get_by_label("Rows to check").fill(str(count))
    page.press("Enter")
    page.sees(f"Audit: {count} rows to go")


def test_guesses_follow_the_labels_except_under_audit(begun, open_table, saved):
    def sees_the_outputs_error():
        guessed = saved().query("label_guess == label and confidence not in ('', '1')")
        error = 1 - guessed["confidence"].astype(float).mean()
        page.sees(f"Estimated error: {error:.1%} of the {len(guessed)} filled rows")

    page = open_table("result")
    page.sees("It holds your 15 labels, and no guesses yet")
    page.click_button("Fill the table")
    page.sees("kept up to date")
    page.press("Alt+5")
    page.click_button("Find more like cat")
    page.listed()
    page.press("Space", "ArrowDown", "Space", "ArrowDown", "Space", "e")
    page.enter("owl")
    page.settle(18)
    assert "owl" in set(saved()["label_guess"])
    page.press("Alt+4")
    sees_the_outputs_error()

    page.get_by_label("Rows to check").fill("0")
    page.press("Enter")
    page.sees("An audit needs at least one row")
    start_audit(page, 12)
    audited = saved()["label_guess"]
    assert "%" not in page.locator("aside").inner_text()
    page.answer(begun, 12)
    page.settle(30)
    page.get_by_role("link", name="the result").click()
    page.sees("The table is complete")
    page.sees("The guesses stay as they were when the audit began")
    page.get_by_text("Estimates from the labels").click()
    sees_the_outputs_error()
    assert saved()["label_guess"].equals(audited) and not page.locator("main .primary").count()
    figures = page.locator("section", has_text="Each class in the").locator("table").inner_text()
    assert "recall" in figures and "dog" in figures

    page.click_button("End the audit")
    page.sees("Audit of the earlier guesses")
    assert (
        page.locator("section", has_text="Each class in the").locator("table").inner_text()
        == figures
    )
    assert not saved()["label_guess"].equals(audited)


def test_a_refit_leaves_a_typed_number_alone(begun, serve, tab):
    address = serve("a.csv", "--ignore=note", "-o", "out.csv")[1]
    result, other = tab(address + "#result"), tab(address)
    result.get_by_label("Rows to check").fill("3")
    other.answer(begun, 1)
    result.sees("It holds your 16 labels")
    result.keyboard.type("7")
    assert result.get_by_label("Rows to check").input_value() == "37"


def test_an_unfinished_audit_is_never_passed_off_as_whole(photos, serve, tab, saved):
    def answer(left):
        page.sees(f"Audit: {left} row")
        name = page.locator("aside h2", has_text=".png").inner_text()
        page.enter(photos[int(name[-6:-4])])

    command = ("photos", "--classes=red,blue", "-o", "out.csv")
    process, address = serve(*command)
    page = tab(address + "#result")
    page.sees("Nothing can be filled yet")
    page.press("Alt+2")
    page.locator(".group").first.wait_for()
    for n_labels, name in ((8, "red"), (16, "blue")):
        page.enter(name)
        page.settle(n_labels)
    page.press("Alt+4")
    start_audit(page, 3)
    answer(3)
    page.settle(17)
    process.kill()
    process.wait()

    page = tab(serve(*command)[1])
    answer(2)
    page.sees("Audit: 1 row")
    page.press("ArrowRight")
    page.sees("1 row still needs an answer")
    page.press("Alt+4")
    page.sees("out.csv is not complete. It has 1 row drawn for the audit")
    page.click_button("Copy the files")
    page.sees("1 picture(s) have no label, and were left out")
    assert page.get_by_text("out-sorted/: copied 59").inner_text().startswith("out-sorted")
    page.get_by_role("link", name="Answer the 1 row left").click()
    answer(1)
    page.get_by_role("link", name="the result").click()
    assert page.get_by_role("row", name="error").inner_text().split()[1:] == [
        "0.0%",
        "0.0%",
        "70.8%",
    ]
    page.click_button("Copy the files")
    page.sees("copied 1 picture(s)")
    assert len(list(Path("out-sorted/blue").iterdir())) == 20 and (saved()["label"] == photos).all()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_fits_a_small_window_and_names_its_controls(begun, open_table, scheme):
    page = open_table()
    page.emulate_media(color_scheme=scheme)
    views = {1: ".stage dl", 2: ".group", 3: ".item", 4: ".panels", 5: ".classes", 6: ".setup"}
    page.row()
    for number, part in views.items():
        page.press(f"Alt+{number}")
        page.locator(part).first.wait_for()
        assert page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")
        assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
        for role in ("button", "checkbox", "combobox", "textbox", "spinbutton", "radio", "img"):
            named = page.get_by_role(role, name=re.compile(r"\w"))
            assert named.count() == page.get_by_role(role).count()
    brightness = int(
        page.evaluate("getComputedStyle(document.body).backgroundColor")[4:].split(",")[0]
    )
    assert (brightness > 128) == (scheme == "light")
