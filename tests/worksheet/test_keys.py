"""Rows' keys, and tables with several columns of labels."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from lsgc_cli.worksheet.sheet import Worksheet


def keys(path):
    return Worksheet(Path(path), label_optional=True).table.keys.tolist()


def test_two_people_get_the_same_keys_and_equal_rows_are_numbered(truth, lsgc, read):
    table = pd.concat([read("a.csv")] * 2, ignore_index=True)
    table.to_csv("a.csv", index=False)
    table.assign(label="").astype({"x": float, "y": float}).to_parquet("b.parquet")
    lsgc("label", "a.csv", "--ignore=y", "-o", "one.csv")
    lsgc("suggest", "b.parquet", "-o", "other.xlsx")
    found = read("one.csv")["label_row"].tolist()
    assert found == keys("other.xlsx") and len(set(found)) == 180
    assert found[90:] == [f"{key}-2" for key in found[:90]] and all(map(str.isalpha, found[:90]))


def test_a_key_outlasts_any_edit_and_a_new_or_copied_row_gets_its_own(filled, lsgc, read):
    added = filled[:2].assign(x="2", label_row=["", filled["label_row"][1]])
    pd.concat([filled.assign(x="1"), added]).to_csv("filled.csv", index=False)
    lsgc("label", "filled.csv", "-o", "again.csv")
    again = read("again.csv")["label_row"]
    assert again[:90].equals(filled["label_row"]) and again.is_unique and all(again)


def test_a_row_that_is_copied_above_its_original_does_not_take_its_key(filled, read):
    pd.concat([filled[20:21].assign(x="0.01"), filled]).to_csv("filled.csv", index=False)
    assert keys("filled.csv")[1:] == filled["label_row"].tolist()


def test_a_sort_that_leaves_the_keys_behind_is_refused(filled, page, lsgc, read, given):
    work = page("filled.csv")
    work.give({20: "owl"})
    work.settle()
    table, own = read("out.csv").assign(note="seen"), ["x", "y", "label"]
    table[own] = table[own].sort_values("x").to_numpy()
    for name in ("sorted.csv", "out.csv"):
        table.to_csv(name, index=False)
    work.settle()
    assert "sort all columns" in work.said and given("out.csv") == given("a.csv") | {20: "owl"}
    assert "sort all columns" in lsgc("label", "sorted.csv", "-o", "b.csv", status=2).stderr


@pytest.mark.parametrize("recoding", [{"a": "b"}, {"a": "b", "b": "a"}])
def test_an_edit_that_makes_rows_equal_to_others_is_no_sort(recoding, truth, lsgc, read):
    read("a.csv").assign(x=["a", "b", "c"] * 30, y=["p", "q"] * 45).to_csv("a.csv", index=False)
    lsgc("label", "a.csv", "-o", "filled.csv")
    read("filled.csv").replace(recoding).to_csv("filled.csv", index=False)
    assert keys("filled.csv") == read("filled.csv")["label_row"].tolist()


def test_answers_stay_when_a_whole_column_of_the_input_changes(truth, page, read):
    table = read("a.csv").assign(y=["p", "q", "r"] * 30, code=[f"D-{7 * n}" for n in range(90)])
    table.to_csv("a.csv", index=False)
    work = page()
    work.give({20: "owl"})
    work.stop()
    table.assign(x=100 + np.arange(90) / 2).to_csv("a.csv", index=False)
    page().stop()
    assert read("out.csv").loc[20, ["x", "label"]].tolist() == ["110.0", "owl"]


def test_two_batches_on_one_grid_are_other_rows(truth, lsgc):
    grid = pd.MultiIndex.from_product([list("abcdefgh"), list("pqrst")], names=["who", "task"])
    for term in ("spring", "autumn"):
        answers = {"answer": [f"answer {n} in {term}" for n in range(40)], "label": ""}
        pd.DataFrame(answers, grid).to_csv(f"{term}.csv")
    said = lsgc("merge", "spring.csv", "autumn.csv", "-o", "out.csv", status=2).stderr
    assert "shares no row" in said


def test_a_numbered_row_keeps_its_answer_when_a_cell_is_corrected(truth, page, read):
    table = load_iris(as_frame=True).data.rename_axis("id")
    table.to_csv("a.csv")
    work = page()
    work.give({20: "setosa"})
    work.stop()
    table.iloc[20, 1] += 0.05
    table.to_csv("a.csv")
    page().stop()
    assert read("out.csv").loc[20, ["id", "label"]].tolist() == ["20", "setosa"]


def test_a_users_own_columns_with_lsgcs_names_stay_features(truth, lsgc, read):
    own = {"label_row": ["top", "low"] * 45, "label_votes": ["1", "2", "7"] * 30}
    read("a.csv").assign(**own).to_csv("b.csv", index=False)
    lsgc("label", "b.csv", "-o", "out.csv")
    lsgc("label", "out.csv", "--refill", "-o", "again.csv")
    assert read("again.csv")[list(own)].to_dict("list") == own
    assert read("again.csv")["label_row_2"].equals(read("out.csv")["label_row_2"])
    assert list(Worksheet(Path("again.csv")).features) == ["x", "y", *own]


def write_notes(path, texts):
    notes = pd.DataFrame({"no": 1 + np.arange(len(texts)), "text": texts, "label": ""})
    notes.to_csv(path, index=False)


@pytest.mark.parametrize("deleted", [0, 35])
def test_answers_stay_with_their_texts_when_rows_are_renumbered(truth, page, read, deleted):
    texts = [f"a note on topic {number}" for number in range(40)]
    write_notes("notes.csv", texts)
    work = page("notes.csv")
    work.give({5: "five", 37: "late"})
    work.stop()
    write_notes("notes.csv", np.delete(texts, deleted))
    page("notes.csv").stop()
    labels = read("out.csv").query("label != ''").set_index("text")["label"].to_dict()
    assert labels == {texts[5]: "five", texts[37]: "late"}


def test_two_batches_that_share_only_their_numbering_are_other_rows(truth, page, lsgc, read):
    for month in ("jan", "feb"):
        write_notes(f"{month}.csv", [f"note {number} of {month}" for number in range(40)])
    assert "shares no row" in lsgc("merge", "jan.csv", "feb.csv", "-o", "m.csv", status=2).stderr
    work = page("jan.csv")
    work.give({5: "five"})
    work.stop()
    (work := page("feb.csv")).stop()
    assert "starts afresh, since out.csv has 1 label(s)" in work.said
    assert (read("out.csv")["label"] == "").all() and read("out.backup-1.csv")["label"][5] == "five"


@pytest.fixture
def two(truth, read):
    """Add a second column of labels, which are numbers, to a.csv."""
    sizes = (10 + read("a.csv")["x"].astype(float)).round(2).astype(str)
    read("a.csv").assign(size=sizes.where(sizes.index % 5 == 0, "")).to_csv("a.csv", index=False)


@pytest.mark.parametrize("has_settings", [True, False])
def test_work_on_one_column_of_labels_never_touches_another(two, lsgc, read, given, has_settings):
    def run(command, source, label, output, *flags):
        if not has_settings:
            Path(f"{source}.lsgc.yaml").unlink(missing_ok=True)
        return lsgc(command, source, f"--label={label}", *flags, "-o", output).stderr

    run("label", "a.csv", "label", "1.csv", "--classes=cat,dog,eel", "--balanced")
    assert "number: x, y\nwrote" in run("label", "1.csv", "size", "2.csv").replace(
        "warning", "wrote"
    )
    run("audit", "2.csv", "size", "3.csv", "-n", 5)
    run("suggest", "3.csv", "size", "4.csv", "-n", 5)
    first, last = read("1.csv"), read("4.csv")
    assert last[first.columns].drop(columns="size").equals(first.drop(columns="size"))
    purposes = ["confidence", "guess", "low", "high", "audit", "next"]
    assert list(last)[first.shape[1] :] == [f"size_lsgc_{purpose}" for purpose in purposes]
    assert "size" not in run("label", "4.csv", "label", "5.csv", "--refill")
    assert len(given("5.csv")) == 12 and len(given("5.csv", label="size")) == 18
    assert read("5.csv").filter(like="size").equals(last.filter(like="size"))
    assert Worksheet(Path("5.csv")).settings.balanced == has_settings
    assert Worksheet(Path("5.csv"), {"label": "size"}).keeper.is_auditing


def test_a_change_of_the_input_leaves_the_answers_in_another_column(two, page, read, given):
    table = read("a.csv").assign(z=1.37 * np.arange(90))
    table.loc[81] = table.loc[82]
    table.to_csv("a.csv", index=False)
    work = page(label="size")
    work.give({21: "11.5", 22: "12.5"})
    work.stop()
    table.loc[21, "x"], table.loc[23, "size"] = "7.77", "13.5"
    table.assign(new=np.arange(90) % 7).to_csv("a.csv", index=False)
    work = page(label="label")
    work.stop()
    assert "1 cell(s) were changed, 1 column(s) were added" in work.said
    page(label="size").stop()
    assert read("out.csv")["size"][21:24].tolist() == ["11.5", "12.5", "13.5"]
    assert len(read("out.csv")) == 90 and read("out.csv")["x"][21] == "7.77"


def test_gained_rows_bring_their_labels_in_another_column_but_no_guess(two, page, lsgc, read):
    read("a.csv")[:60].to_csv("fewer.csv", index=False)
    page("fewer.csv").stop()
    lsgc("label", "a.csv", "--label=size", "-o", "filled.csv")
    page("filled.csv", label="label").stop()
    assert read("out.csv")["size"].equals(read("a.csv")["size"])


def test_the_first_column_that_is_filled_keeps_the_plain_names(two, lsgc, read):
    lsgc("suggest", "a.csv", "-o", "1.csv")
    lsgc("label", "1.csv", "--label=size", "-o", "2.csv")
    lsgc("suggest", "2.csv", "-o", "3.csv")
    assert {"confidence", "label_guess", "size_lsgc_next"} <= set(read("3.csv"))
    assert read("3.csv")["label_next"].equals(read("1.csv")["label_next"])


def test_a_renamed_column_keeps_its_guesses_and_settings(truth, lsgc, read, given):
    lsgc("label", "a.csv", "--balanced", "-o", "filled.csv")
    read("filled.csv").rename(columns={"label": "kind"}).to_csv("filled.csv", index=False)
    sheet = Worksheet(Path("filled.csv"), {"label": "kind"})
    assert sheet.settings.balanced and sheet.record.guessed.sum() == 78


@pytest.mark.extra
@pytest.mark.parametrize("has_keys", [True, False])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_work_goes_on_after_libreoffice_has_saved_the_output(
    tmp_path, monkeypatch, need, page, rng, suffix, has_keys
):
    need(shutil.which("soffice"), "needs LibreOffice")
    monkeypatch.chdir(tmp_path)
    days = pd.Timestamp("2024-01-13") + pd.to_timedelta(rng.integers(0, 300, 60), "D")
    table = {
        "code": [f"{n:05}" for n in rng.permutation(900)[:60]],
        "price": [f"{value:.2f}" for value in rng.integers(10, 90, 60) / 2],
        "fraction": rng.random(60),
        "large": [f"{value:.3E}" for value in rng.random(60) * 1e9],
        "share": [f"{n}%" for n in rng.integers(2, 99, 60)],
        "day": days.strftime("%m/%d/%Y"),
        "moment": days.strftime("%Y-%m-%dT10:30:00"),
    }
    pd.DataFrame(table).to_csv("a.csv", index=False)
    work = page("a.csv", output := f"out.{suffix}")
    work.give({3: "cat"})
    work.settle()
    before = Worksheet(Path(output)).table
    older = Path("older", output)
    older.parent.mkdir()
    cells = before.cells if has_keys else before.cells.drop(columns="label_row")
    cells.to_csv("older/out.csv", index=False)
    if has_keys:
        shutil.copy(output, older)
    work.give({3: "dog", 7: "eel"})
    work.settle()

    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    source = older if has_keys else older.with_suffix(".csv")
    # The filter's last word makes it read dates and percentages, as the dialog lets a user do.
    reading = ["--infilter=CSV:44,34,76,1,,1033,false,true"] if source.suffix == ".csv" else []
    command = ["soffice", profile, "--headless", *reading, "--convert-to", suffix]
    subprocess.run([*command, "--outdir", ".", source], check=True, capture_output=True)
    work.settle()
    assert "keeps 'dog', not 'cat'" in work.said and "row(s) were" not in work.said
    work.stop()
    work = page("a.csv", output)
    work.give({9: "cat"})
    work.stop()
    after = Worksheet(Path(output)).table
    assert after.keys.tolist() == before.keys.tolist()
    assert after.labels[np.flatnonzero(after.labels)].tolist() == ["dog", "eel", "cat"]
    if source.suffix == ".csv":
        assert after.cells["code"].astype(str).tolist() != table["code"]  # It did respell cells.
