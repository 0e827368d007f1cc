"""No answer is lost, whatever happens to the output, its journal and its input."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from lsgc_cli.errors import InputError
from lsgc_cli.tables import writers
from lsgc_cli.worksheet.answers import Conflict
from lsgc_cli.worksheet.sheet import Worksheet

pytestmark = pytest.mark.extra

JOURNAL = Path("out.csv.lsgc.jsonl")


@pytest.fixture
def answers(given):
    """The labels that lsgc would learn from, apart from the 12 that a.csv has."""
    return lambda path="out.csv": {row: text for row, text in given(path).items() if row >= 12}


def save(table, path="out.csv"):
    table.to_csv("edit.tmp", index=False)
    os.replace("edit.tmp", path)


def warnings(path="out.csv"):
    return "\n".join(Worksheet(Path(path)).warnings)


def test_an_answer_is_in_the_journal_before_it_is_in_the_output(truth, page, read, answers, lsgc):
    work = page()
    work.hold_back_saving()
    work.give({20: "owl"}, "reviewed")
    work.give({0: "owl"})
    work.keeper.undo()
    work.kill()
    line = json.loads(JOURNAL.read_text().splitlines()[-3])
    assert line.pop("time").startswith("20") and line == {
        "column": "label",
        "row": read("out.csv")["label_row"][20],
        "label": "owl",
        "was": "",
        "how": "reviewed",
        "skipped": False,
    }
    assert read("out.csv")["label"][20] == "" and answers() == {20: "owl"}
    lsgc("label", "out.csv", "-o", "filled.csv")
    assert read("filled.csv").loc[[0, 20], "label"].tolist() == ["cat", "owl"]
    assert "label(s) more" in lsgc("label", "a.csv", "-o", "out.csv", status=2).stderr


@pytest.mark.parametrize("is_killed", [False, True])
def test_an_older_copy_undoes_nothing_and_its_edits_stay(truth, page, read, answers, is_killed):
    work = page()
    work.give({20: "cat", 21: "cat", 22: "cat"})
    work.settle()
    older = read("out.csv")
    work.give({21: "dog", 23: "dog", 24: "dog"})
    work.settle()
    work.kill() if is_killed else None
    older.loc[22, "label"], older.loc[30, "label"], older.loc[40, "x"] = "eel", "owl", "7.5"
    save(older.assign(remark="seen").drop(index=[24, 89]).sort_index(ascending=False))
    work = page() if is_killed else work
    work.settle()
    assert "keeps 'dog', not 'cat'" in work.said and "1 answered row(s) are gone" in work.said
    work.stop()
    out = read("out.csv").set_index("label_row").reindex(older["label_row"]).reset_index()
    assert out["label"][20:31].tolist()[:4] == ["cat", "dog", "eel", "dog"] and out["label"][30]
    assert out["x"][40] == "7.5" and out["remark"].count() == 88 and not warnings()
    assert not list(Path().glob("*backup*")) and not list(Path().glob("*answers*"))


def test_a_deleted_row_is_not_asked_and_comes_back_with_its_answer(truth, page, read, answers):
    work = page()
    older = read("out.csv")
    work.give({20: "owl"})
    work.settle()
    save(read("out.csv").drop(index=20))
    work.settle()
    with pytest.raises(Conflict, match="deleted"):
        work.give({20: "cat"})
    save(older)
    work.settle()
    assert read("out.csv")["label"][20] == "owl"


def test_an_edit_that_comes_during_a_save_is_not_replaced(truth, page, read, answers, monkeypatch):
    work, write_text = page(), writers._write_text
    edited = read("out.csv")
    edited.loc[30, "label"] = "owl"

    def edit_meanwhile(*arguments):
        monkeypatch.setattr(writers, "_write_text", write_text)
        write_text(*arguments)
        save(edited)

    monkeypatch.setattr(writers, "_write_text", edit_meanwhile)
    work.give({20: "cat"})
    work.stop()
    assert answers() == {20: "cat", 30: "owl"} and "1 label(s) were adopted" in work.said


@pytest.mark.parametrize("content", [b"label,z\ncat,1\n", "x,y,label\n1,2,é".encode("cp1252")])
def test_a_file_of_no_use_in_the_outputs_place_is_kept(truth, page, answers, content):
    work = page()
    work.give({20: "cat"})
    work.settle()
    Path("out.csv").write_bytes(content)
    work.stop()
    assert Path("out.backup-1.csv").read_bytes() == content and answers() == {20: "cat"}


@pytest.mark.parametrize("restore", [True, False])
def test_after_a_clean_stop_the_file_wins_and_answers_can_be_restored(
    truth, page, read, answers, restore
):
    work = page()
    older = read("out.csv")
    work.give({20: "cat", 21: "dog"})
    work.stop()
    save(older)
    for _ in range(2):
        assert not answers() and "2 answer(s) in its journal are gone" in warnings()
        page().kill()
    work = page()
    assert work.keeper.settle_missing(restore) == 2
    work.stop()
    assert answers() == ({20: "cat", 21: "dog"} if restore else {}) and not warnings()


@pytest.mark.parametrize("is_deleted", [True, False])
def test_the_journal_of_a_deleted_or_replaced_output_is_not_applied(
    truth, page, lsgc, read, answers, is_deleted
):
    work = page()
    work.give({20: "owl"})
    work.kill()
    if is_deleted:
        Path("out.csv").unlink()
    else:
        read("a.csv").assign(label=truth[:30].tolist() + [""] * 60).to_csv("a.csv", index=False)
    assert "out.backup-1.csv" in lsgc("label", "a.csv", "-o", "out.csv").stderr
    assert "owl" not in answers().values() and not JOURNAL.exists()
    assert "owl" in Path("out.backup-1.csv.lsgc.jsonl").read_text()


def test_a_journal_that_is_cut_off_loses_nothing_else(truth, page, answers):
    work = page()
    work.hold_back_saving()
    work.give({20: "cat"})
    work.give({21: "dog"})
    work.kill()
    JOURNAL.write_bytes(JOURNAL.read_bytes()[:-30])
    assert "cut off" in warnings() and answers() == {20: "cat"}
    work = page()
    work.give({22: "eel"})
    work.kill()
    assert "cut off" not in warnings() and answers() == {20: "cat", 22: "eel"}


def test_a_journal_that_is_older_than_its_table_brings_nothing_back(truth, page, answers):
    work = page()
    work.give({20: "cat"})
    work.keeper.undo()
    work.settle()
    work.kill()
    JOURNAL.write_bytes(JOURNAL.read_bytes()[:-30])
    assert not answers()


def test_a_journal_of_other_data_is_named_and_kept(truth, page, read, answers):
    read("a.csv").assign(x=np.arange(90) + 100).to_csv("b.csv", index=False)
    work = page("b.csv", "other.csv")
    work.give({20: "owl"})
    work.kill()
    page().stop()
    shutil.copy("other.csv.lsgc.jsonl", JOURNAL)
    assert "belongs to other data" in warnings() and not answers()
    page().stop()
    assert not warnings() and "owl" in Path("out.backup-1.csv.lsgc.jsonl").read_text()


def test_no_answer_is_taken_after_the_last_save(truth, page):
    work = page()
    work.stop()
    with pytest.raises(Conflict, match="stopping"):
        work.give({20: "cat"})


def test_a_code_can_be_corrected_to_one_of_equal_value(truth, page, read, answers):
    work = page(take_as="classes")
    work.give({20: "1.1", 21: "1.10"})
    work.settle()
    save(read("out.csv").replace({"label": {"1.1": "1.10"}}))
    work.stop()
    assert answers() == {20: "1.10", 21: "1.10"}


def test_guesses_stay_guesses_if_their_columns_are_deleted_meanwhile(filled, page, read, answers):
    work = page("filled.csv")
    save(read("out.csv").drop(columns=["confidence", "label_guess"]))
    work.stop()
    assert not answers() and read("out.csv")["label"].equals(filled["label"])


def test_answers_that_are_gone_from_another_column_are_named(truth, page, read):
    work = page()
    older = read("out.csv")
    work.give({20: "cat"})
    work.stop()
    work = page(label="size")
    save(older)
    work.stop()
    assert "1 answer(s) for 'label' are gone" in work.said and "for 'label' are gone" in warnings()


def test_only_one_process_has_an_output(truth, page, lsgc):
    work = page()
    with pytest.raises(InputError, match=f"process {os.getpid()} on"):
        page()
    for command in (["label"], ["suggest", "--ask"], ["web", "--no-browser"]):
        assert "open in another lsgc" in lsgc(*command, "a.csv", "-o", "out.csv", status=2).stderr
    work.stop()
    lsgc("label", "a.csv", "-o", "out.csv")


def test_the_page_goes_on_with_a_table_that_a_command_filled(filled, page, read, given):
    read("a.csv").drop(columns="label").to_csv("blank.csv", index=False)
    page("blank.csv", "filled.csv").stop()
    assert read("filled.csv").equals(filled) and len(given("filled.csv")) == 12


def test_the_page_keeps_a_table_of_other_rows_as_a_backup(filled, page, read):
    read("a.csv").assign(x="1", y=np.arange(90) ** 2).to_csv("b.csv", index=False)
    Path("a.csv").unlink()
    page("b.csv", "filled.csv").stop()
    assert read("filled.backup-1.csv").equals(filled)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_the_output_follows_what_its_input_has_gained_and_lost(truth, page, read, suffix):
    table = read("a.csv").assign(name=[f"bird {n}" for n in range(90)])
    table.to_csv("a.csv", index=False)
    work = page("a.csv", output := f"out.{suffix}")
    work.give({20: "owl", 21: "owl", 22: "owl"})
    work.stop()
    table.loc[22, "x"], table.loc[30, "label"] = "9.5", "tit"
    new = pd.DataFrame({"x": ["1.25", "2"], "y": "3", "label": ["", "jay"], "name": ["a", "b"]})
    pd.concat([new, table.drop(index=[21, 50])]).to_csv("a.csv", index=False)
    work = page("a.csv", output)
    assert "2 row(s) were added, 2 row(s) were removed, 1 cell(s) were changed" in work.said
    work.stop()
    pd.concat([new, table.drop(index=[21, 50])]).assign(z=1).to_csv("a.csv", index=False)
    page("a.csv", output).stop()
    out = Worksheet(Path(output)).table
    labels = dict(zip(out.cells["name"], out.labels, strict=True))
    assert [labels[name] for name in ("bird 20", "bird 22", "bird 30", "a", "b")] == [
        *("owl", "owl", "tit", "", "jay")
    ]
    assert len(labels) == 90 and out.features["x"].iloc[[21, -2]].tolist() == [9.5, 1.25]
    assert "z" in out.cells and "follows" not in page("a.csv", output).said
    assert (Worksheet(Path(f"out.backup-1.{suffix}")).table.labels == "owl").sum() == 3


def test_a_gained_row_keeps_its_cells_though_the_headers_have_changed_case(truth, page, read):
    table = read("a.csv")
    table[:80].to_csv("a.csv", index=False)
    page().stop()
    table.rename(columns={"x": "X"}).to_csv("a.csv", index=False)
    page().stop()
    assert read("out.csv").drop(columns="label_row").equals(table)


def test_a_new_column_in_the_input_undoes_no_edit_of_the_output(truth, page, read):
    page().stop()
    edited = read("out.csv").drop(index=50).reset_index(drop=True)
    edited.loc[30, ["x", "y"]] = "9.99", "8.88"
    save(edited)
    read("a.csv").assign(z=np.arange(90) % 7).to_csv("a.csv", index=False)
    page().stop()
    assert read("out.csv").drop(columns="z").equals(edited)


def test_a_removed_row_is_kept_with_whatever_was_typed_into_it(truth, page, read):
    page().stop()
    save(read("out.csv").assign(note=[""] * 50 + ["mine"] * 40))
    read("a.csv").drop(index=50).to_csv("a.csv", index=False)
    assert "out.backup-1.csv" in page().said and read("out.backup-1.csv")["note"][50] == "mine"


def test_an_input_that_pandas_saved_anew_undoes_no_correction(truth, page, read):
    read("a.csv").replace({"cat": "1", "dog": "2", "eel": "3"}).to_csv("a.csv", index=False)
    work = page()
    work.give({0: "2"})
    work.stop()
    pd.read_csv("a.csv").assign(z=np.arange(90) % 7).to_csv("a.csv", index=False)
    page().stop()
    assert read("out.csv")["label"][:3].tolist() == ["2", "2", "3"]


def test_a_label_that_is_gone_from_the_input_stays_with_a_line(truth, page, read):
    page().stop()
    read("a.csv").assign(label="").to_csv("a.csv", index=False)
    work = page()
    assert "12 label(s) are gone from a.csv, and stay" in work.said and work.keeper.n_labels == 12


def test_unsaved_answers_outlast_a_new_name_for_their_column(truth, page, read, given):
    work = page()
    work.hold_back_saving()
    work.give({20: "owl"})
    work.kill()
    save(read("out.csv").rename(columns={"label": "Label"}))
    assert given("out.csv")[20] == "owl"
    save(read("out.csv").rename(columns={"Label": "kind"}))
    assert (
        "a column 'label' that it lacks"
        in Worksheet(Path("out.csv"), {"label": "kind"}).warnings[0]
    )


@pytest.mark.parametrize("is_confirmation_saved", [True, False])
def test_a_draw_that_never_reached_the_table_takes_no_confirmation(
    filled, lsgc, page, given, is_confirmation_saved
):
    lsgc("audit", "filled.csv", "-n", 10, "-o", "drawn.csv")
    work = page("drawn.csv")
    record = work.sheet.record
    work.hold_back_saving() if not is_confirmation_saved else None
    work.give({row: record.guess[row] for row in np.flatnonzero(record.guessed).tolist()})
    work.settle() if is_confirmation_saved else None
    work.hold_back_saving()
    work.keeper.draw(30)
    work.kill()
    for _ in range(2):
        page("drawn.csv").stop()
        assert len(given("out.csv")) == 80


def test_a_row_that_was_deleted_from_the_output_stays_out(truth, page, read):
    page().stop()
    save(read("out.csv").drop(index=50))
    with Path("a.csv").open("a") as file:
        file.write("1.25,3,\n")
    page().stop()
    assert len(read("out.csv")) == 90 and read("out.csv")["x"].iloc[-1] == "1.25"


@pytest.mark.parametrize("is_running", [True, False])
def test_rows_that_the_input_gained_outlast_an_older_copy(truth, page, read, answers, is_running):
    page().stop()
    older = read("out.csv")
    with Path("a.csv").open("a") as file:
        file.write("1.25,3,\n1.5,4,jay\n")
    work = page()
    work.give({90: "owl"})
    work.settle() if is_running else work.stop()
    save(older)
    work.stop() if is_running else None
    work = page()
    work.keeper.settle_missing(restore=True)
    work.stop()
    assert "2 row(s) that an older copy lacked" in work.said and answers() == {90: "owl", 91: "jay"}


def test_a_workbook_keeps_its_other_sheets_when_rows_come_and_go(truth, page, read):
    page("a.csv", "out.xlsx").stop()
    book = openpyxl.load_workbook("out.xlsx")
    book.create_sheet("Notes").append(["mine"])
    book.save("out.xlsx")
    read("a.csv").drop(index=[20, 40]).to_csv("a.csv", index=False)
    page("a.csv", "out.xlsx").stop()
    book = openpyxl.load_workbook("out.xlsx")
    assert book["Notes"]["A1"].value == "mine" and book.worksheets[0].max_row == 89


@pytest.mark.parametrize("has_keys", [True, False])
def test_photos_can_be_added_and_deleted(tmp_path, monkeypatch, page, read, has_keys):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for number in range(6):
        Image.new("L", (4, 4), 40 * number).save(f"photos/{number}.png")
    work = page("photos")
    work.give({1: "dark", 5: "light"})
    work.stop()
    if not has_keys:  # As an earlier release left it.
        save(read("out.csv").drop(columns="label_row"))
        JOURNAL.unlink()
    Path("photos/0.png").rename("photos/new.png")
    for _ in range(2):
        page("photos").stop()
        labels = read("out.csv", index_col="path")["label"].rename(os.path.basename)
        assert list(labels.index) == [*(f"{n}.png" for n in range(1, 6)), "new.png"]
        assert labels.tolist() == ["dark", "", "", "", "light", ""]
