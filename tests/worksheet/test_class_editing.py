"""Changing the kind of label, and the classes, while the work is open."""

from pathlib import Path

import pandas as pd
import pytest

from lsgc_cli.errors import InputError
from lsgc_cli.worksheet import auditing, class_editing
from lsgc_cli.worksheet.sheet import Worksheet


@pytest.fixture
def unlabelled(truth):
    pd.read_csv("a.csv").drop(columns="label").to_csv("a.csv", index=False)


def figures(sheet):
    found = auditing.report(sheet).figures
    return dict(zip(found["class"].fillna("error"), found["estimate"], strict=True))


def test_a_merge_under_audit_changes_answers_guesses_and_the_record_alike(truth, filled, page):
    work = page("filled.csv")
    drawn = work.keeper.draw(30)
    work.give({row: truth[row].replace("eel", "dog") for row in drawn.tolist()}, "audited")
    before = figures(work.sheet)
    assert before["error"] > 0
    change = class_editing.replace_class(work.sheet, "eel", "dog")
    work.settle()
    for sheet in (work.sheet, Worksheet(Path("out.csv"))):
        assert figures(sheet) == pytest.approx({"error": 0, "cat": 1 / 3, "dog": 2 / 3})
    with pytest.raises(InputError, match="the audit speaks of 'cat'"):
        class_editing.replace_class(work.sheet, "cat", "")
    work.keeper.undo(change)
    work.stop()
    assert figures(Worksheet(Path("out.csv"))) == before


def test_a_merge_cannot_be_undone_across_a_draw(filled, page):
    work = page("filled.csv")
    change = class_editing.replace_class(work.sheet, "eel", "dog")
    work.keeper.draw(5)
    with pytest.raises(InputError, match="the audit has gone on"):
        work.keeper.undo(change)


def test_undoing_a_merge_leaves_later_answers_and_a_rename_takes_them_along(truth, page, given):
    work = page()
    merge = class_editing.replace_class(work.sheet, "eel", "dog")
    work.give({2: "cat", 13: "dog"})
    work.keeper.undo(merge)
    rename = class_editing.replace_class(work.sheet, "cat", "lynx")
    work.give({15: "lynx"})
    work.keeper.undo(rename)
    work.stop()
    assert given("out.csv") == dict(enumerate(truth[:12])) | {2: "cat", 13: "dog", 15: "cat"}


def test_a_rename_survives_a_kill_before_the_output_has_it(truth, page, given):
    work = page()
    work.hold_back_saving()
    class_editing.replace_class(work.sheet, "cat", "lynx")
    work.kill()
    assert set(given("out.csv").values()) == {"lynx", "dog", "eel"}


def test_a_description_goes_with_its_class_and_another_flag_still_overrides(truth, page):
    work = page(classes=["cat: it purrs", "dog", "eel"])
    class_editing.replace_class(work.sheet, "cat", "lynx")
    work.stop()
    for flag, expected in (
        (["cat: it purrs", "dog", "eel"], ["lynx: it purrs", "dog", "eel"]),
        (["ant", "bee"], ["ant", "bee"]),
    ):
        assert Worksheet(Path("out.csv"), {"classes": flag}).settings.classes == expected


def test_a_class_called_by_a_digit_gets_that_key(unlabelled, page):
    work = page()
    work.give({0: "7", 1: "12", 2: "unsure", 3: "0"})
    assert class_editing.class_shortcuts(work.sheet) == {"0": "0", "7": "7"}


def test_classes_that_look_like_numbers_stay_classes_once_declared(unlabelled, page):
    work = page()
    assert class_editing.is_undecided(work.sheet)
    class_editing.declare(work.sheet, "classes", [])
    work.give({row: f"{row}.5" for row in range(30)})
    work.stop()
    assert Worksheet(Path("out.csv")).target.kind == "classes"


@pytest.mark.parametrize(
    ("known", "answer", "kept"),
    [
        ("2.5", "30,5", "30.5"),
        ("2,5", "30.25", "30,25"),
        ("2.5", "0,125", "0.125"),
        ("2.5 kg", "-3,5 kg", "-3.5 kg"),
        ("2.5", "1,250", "1,250"),
        ("2", "30,5", "30,5"),
    ],
)
def test_a_number_gets_the_others_mark_unless_that_is_ambiguous(
    unlabelled, page, known, answer, kept
):
    work = page()
    class_editing.declare(work.sheet, "numbers", [])
    work.give({0: known})
    work.give({1: answer})
    assert work.sheet.record.given[1] == kept


@pytest.mark.parametrize("new", ["dog", "lynx"])
@pytest.mark.parametrize("undoes", [False, True])
def test_a_kill_during_a_change_of_classes_leaves_an_audit_right(truth, filled, page, new, undoes):
    work = page("filled.csv")
    work.give({row: truth[row] for row in work.keeper.draw(30).tolist()}, "audited")
    change = class_editing.replace_class(work.sheet, "eel", new) if undoes else None
    work.settle()
    work.hold_back_saving()
    work.keeper.undo(change) if undoes else class_editing.replace_class(work.sheet, "eel", new)
    expected = figures(work.sheet)
    work.kill()
    assert expected["error"] == 0 and figures(Worksheet(Path("out.csv"))) == expected
    page("filled.csv").stop()
    assert figures(Worksheet(Path("out.csv"))) == expected


def test_a_merge_cannot_be_undone_once_the_audit_has_answers_in_its_terms(truth, filled, page):
    work = page("filled.csv")
    drawn = work.keeper.draw(30)
    change = class_editing.replace_class(work.sheet, "eel", "dog")
    work.give({row: truth[row].replace("eel", "dog") for row in drawn.tolist()}, "audited")
    with pytest.raises(InputError, match="the audit has gone on"):
        work.keeper.undo(change)
    assert figures(work.sheet)["error"] == 0


def test_undoing_an_answer_does_not_bring_a_renamed_class_back(truth, page):
    work = page()
    change = work.give({0: "dog"})
    class_editing.replace_class(work.sheet, "cat", "lynx")
    with pytest.raises(InputError, match="the classes have changed"):
        work.keeper.undo(change)
    assert work.keeper.known_names() == ["dog", "eel", "lynx"]


def test_replaced_guesses_in_a_copy_without_their_marks_are_no_labels(filled, page):
    work = page("filled.csv")
    class_editing.replace_class(work.sheet, "cat", "lynx")
    work.settle()
    filled.drop(columns=["label_guess", "confidence"]).to_csv("out.csv", index=False)
    work.settle()
    assert work.keeper.n_labels == 12 and "cat" not in work.keeper.known_names()
    assert "cannot be taken, and are kept in out.backup-1.csv" in work.said


def test_a_name_that_would_be_cut_at_its_description_is_refused(truth, page):
    work = page()
    with pytest.raises(InputError, match="starts a description"):
        class_editing.add_class(work.sheet, "Billing: late")
    change = class_editing.add_class(work.sheet, "owl")
    class_editing.replace_class(work.sheet, "cat", "Pet: cat")
    assert work.keeper.known_names() == ["Pet: cat", "dog", "eel", "owl"]
    work.keeper.undo()
    work.keeper.undo(change)
    assert work.keeper.known_names() == ["cat", "dog", "eel"] and not work.sheet.target.declared
