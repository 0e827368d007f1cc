import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from lsgc_cli import audit
from lsgc_cli.cli import main


@pytest.fixture
def answer(truth, read):
    """Answer the drawn rows, of which the first three turn out to be foxes."""

    def fill(path, leave=0):
        table = read(path)
        numbers = pd.to_numeric(table["label_audit"])
        open_rows = (table["label"] == "") & (numbers <= numbers.max() - leave)
        table["label"] = table["label"].mask(open_rows, np.where(numbers <= 3, "fox", truth))
        table.to_csv(path, index=False)
        return table

    return fill


def figures(lsgc, path):
    return pd.read_csv(io.StringIO(lsgc("audit", path, "--format=csv").stdout))


def test_the_command_prints_what_the_function_gives(filled, lsgc, read, answer):
    assert (
        "Hide the column label_guess" in lsgc("audit", "filled.csv", "-n", 20, "-o", "c.csv").stderr
    )
    drawn = read("c.csv").query("label_audit != ''")
    assert len(drawn) == 20 and set(drawn["label"]) == {""} and drawn.index.min() >= 12
    table = answer("c.csv")[12:]
    answers = table["label"].where(table["label_audit"] != "")
    expected = audit(filled["label"][12:], answers, filled["label"][:12])
    assert np.allclose(figures(lsgc, "c.csv").iloc[:, 2:], expected.iloc[:, 2:])
    said = lsgc("audit", "c.csv").stdout
    assert "15.0%" in said and "share of fox" in said and "halve" in said


def test_changes_outside_the_sample_move_nothing(filled, lsgc, read, answer):
    lsgc("audit", "filled.csv", "-n", 20, "-o", "c.csv")
    table, before = answer("c.csv"), figures(lsgc, "c.csv")
    outside = table.index[(table["label_audit"] == "") & (table["label_guess"] != "")]
    table.loc[outside[:5], "label"], table.loc[outside[5:8], "label_guess"] = "owl", ""
    table.to_csv("c.csv", index=False)
    lsgc("label", "c.csv", "-o", "kept.xlsx")
    assert figures(lsgc, "c.csv").equals(before) and figures(lsgc, "kept.xlsx").equals(before)


def test_a_second_draw_adds_to_the_first_and_blanks_are_reported(filled, lsgc, read, answer):
    lsgc("audit", "filled.csv", "-n", 20, "-o", "c.csv")
    first = answer("c.csv").query("label_audit != ''")
    lsgc("audit", "c.csv", "-n", 10, "-o", "d.csv")
    second = answer("d.csv", leave=2)
    assert second.loc[first.index, ["label", "label_audit"]].equals(first[["label", "label_audit"]])
    result = lsgc("audit", "d.csv")
    assert "28 guesses checked" in result.stdout and "2 of the 30 drawn rows" in result.stderr


@pytest.mark.parametrize("command", [["label", "--refill"], ["label"], ["suggest"]])
def test_new_guesses_end_the_audit_and_keep_its_answers(filled, lsgc, answer, given, command):
    lsgc("audit", "filled.csv", "-n", 20, "-o", "c.csv")
    answer("c.csv", leave=2)
    assert "ends the audit" in lsgc(*command, "c.csv", "-o", "new.csv").stderr
    assert given("new.csv") == given("c.csv") and len(given("new.csv")) == 30
    assert "holds no audit" in lsgc("audit", "new.csv", status=2).stderr


def test_a_workbook_hides_the_guesses_while_answers_are_open(filled, lsgc):
    def hidden(path):
        sheet = openpyxl.load_workbook(path).active
        return [c.value for c in sheet[1] if sheet.column_dimensions[c.column_letter].hidden]

    lsgc("audit", "filled.csv", "-o", "c.xlsx")
    lsgc("label", "c.xlsx", "--refill", "-o", "d.xlsx")
    lsgc("audit", "d.xlsx", "-o", "e.xlsx")
    assert [hidden(f"{name}.xlsx") for name in "cde"] == [["label_guess"], [], ["label_guess"]]


def test_ask_withholds_the_guess_and_goes_on_where_it_stopped(filled, read):
    def ask(*arguments, typed):
        result = CliRunner().invoke(main, ["audit", *arguments, "--ask"], typed)
        assert result.exit_code == 0, result.output
        return result.output

    questions = ask("filled.csv", "-n", "3", "-o", "c.csv", typed="fox\nquit\n").partition("wrote")[
        0
    ]
    assert not any(word in questions for word in ("cat", "dog", "eel", "Likely"))
    assert "3 guesses checked" in ask("c.csv", "-o", "d.csv", typed="fox\nfox\n")
    assert read("d.csv").query("label_audit != ''")["label"].tolist() == ["fox"] * 3


def test_what_cannot_be_audited_is_named(filled, lsgc):
    assert "holds no guesses" in lsgc("audit", "a.csv", "-o", "c.csv", status=2).stderr
    lsgc("audit", "filled.csv", "-o", "c.csv")
    assert "none of the 78 rows" in lsgc("audit", "c.csv", status=2).stderr
    assert "needs -o" in lsgc("audit", "filled.csv", "-n", 5, status=2).stderr
    assert not Path("c.backup-1.csv").exists()
