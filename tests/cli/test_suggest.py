import os
import pty
import re
import signal
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image
from sklearn.datasets import make_blobs

from lsgc_cli.cli import main

READERS = {
    "csv": pd.read_csv,
    "xlsx": partial(pd.read_excel, engine="calamine"),
    "parquet": pd.read_parquet,
}
WRITERS = {"csv": "to_csv", "xlsx": "to_excel", "parquet": "to_parquet"}


@pytest.fixture
def truth(tmp_path, monkeypatch):
    """Write birds.csv, which has no labels, and give each bird's species by its id."""
    monkeypatch.chdir(tmp_path)
    X, y = make_blobs(60, 3, centers=20 * np.eye(3), random_state=0)
    birds = pd.DataFrame(X.round(2), columns=["wing", "beak", "tail"])
    birds.rename_axis("id").to_csv("birds.csv")
    return np.array(["robin", "wren", "tit"])[y]


def ask(*replies, data="birds.csv", output="asked.csv", options=()):
    """The ids of the rows that were shown, what was printed, and the table that was written."""
    arguments = ["suggest", data, "--ask", "-o", output, *options]
    typed = "".join(f"{reply}\n" for reply in replies)
    result = CliRunner().invoke(main, arguments, typed, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    shown = [int(id_) for id_ in re.findall(r"  id: (\d+)", result.output)]
    return shown, result.output, pd.read_csv(output)


@pytest.mark.parametrize("suffix", READERS)
def test_two_rounds_through_a_spreadsheet_fill_the_table(lsgc, truth, suffix):
    source, asked = "birds.csv", set()
    for name in (f"first.{suffix}", f"second.{suffix}"):
        said = lsgc("suggest", source, "--label", "species", "-n", 4, "-o", name).output
        assert "number: wing, beak, tail\n" in said
        sheet = READERS[suffix](name).sort_values("label_next", ignore_index=True)
        assert list(sheet) == ["id", "wing", "beak", "tail", "species", "label_next", "label_row"]
        assert sheet.label_next.dropna().tolist() == [1, 2, 3, 4]
        assert set(sheet.id[sheet.species.notna()]) == asked
        assert asked.isdisjoint(sheet.id[:4])
        asked |= set(sheet.id[:4])
        sheet["species"] = np.where(sheet.id.isin(asked), truth[sheet.id], None)
        getattr(sheet, WRITERS[suffix])(source := name, index=False)
    lsgc("label", source, "--label", "species", "-o", "filled.csv")
    assert pd.read_csv("filled.csv").sort_values("id").species.tolist() == truth.tolist()


def test_rows_left_blank_among_answered_ones_stay_skipped(lsgc, truth):
    lsgc("suggest", "birds.csv", "-n", 3, "-o", "1.csv")
    lsgc("suggest", "1.csv", "-n", 3, "-o", "untouched.csv")
    assert Path("untouched.csv").read_text() == Path("1.csv").read_text()
    sheet = pd.read_csv("1.csv")
    sheet.assign(label=np.where(sheet.label_next == 2, "wren", "")).to_csv("1.csv", index=False)
    lsgc("suggest", "1.csv", "-n", 1, "-o", "2.csv")
    assert "57 row(s) are left" in lsgc("suggest", "2.csv", "-n", 99, "-o", "3.csv").output
    last = pd.read_csv("3.csv")
    assert last.label_next.isna().equals(sheet.label_next.notna())
    assert last.label_skipped.notna().equals(sheet.label_next.isin([1, 3]))


def test_an_answer_replaces_a_guess_as_a_given_label(lsgc, truth):
    birds = pd.read_csv("birds.csv")
    birds.assign(label=np.where(birds.id < 12, truth, "")).to_csv("some.csv", index=False)
    lsgc("label", "some.csv", "-o", "filled.csv")
    lsgc("suggest", "filled.csv", "-n", 2, "-o", "next.csv")
    sheet = pd.read_csv("next.csv")
    assert sheet.label.isna().equals(sheet.label_next.notna())
    sheet.fillna({"label": "owl"}).to_csv("next.csv", index=False)
    shown, printed, asked = ask("owl", data="next.csv")
    assert "New class" not in printed
    assert asked.loc[shown[0], ["label", "confidence"]].tolist() == ["owl", 1]
    assert asked.label_next.isna().all()


def test_rows_to_learn_from_steer_the_choice_and_are_not_written(lsgc, truth):
    birds = pd.read_csv("birds.csv").assign(label=np.where(truth == "tit", "", truth))
    birds[:30].to_csv("old.csv", index=False)
    birds[30:].drop(columns="label").to_csv("new.csv", index=False)
    lsgc("suggest", "new.csv", "--learn-from", "old.csv", "-n", 1, "-o", "next.csv")
    sheet = pd.read_csv("next.csv")
    assert sheet.id.tolist() == list(range(30, 60))
    assert truth[sheet.id[sheet.label_next == 1]].tolist() == ["tit"]


def test_typed_labels_are_never_overwritten(lsgc, truth):
    ask("robin")
    saved = Path("asked.csv").read_text()
    assert "would be lost" in lsgc("suggest", "birds.csv", "-o", "asked.csv", status=2).output
    assert "is the input" in lsgc("suggest", "asked.csv", "-o", "x/../asked.csv", status=2).output
    assert Path("asked.csv").read_text() == saved
    pd.read_csv("birds.csv").assign(label_next="wren").to_csv("slip.csv", index=False)
    assert "row 2 has 'wren'" in lsgc("suggest", "slip.csv", "-o", "out.csv", status=2).output


def test_a_mistyped_label_column_is_pointed_out(lsgc, truth):
    pd.read_csv("birds.csv").assign(Species=truth).to_csv("all.csv", index=False)
    said = lsgc("suggest", "all.csv", "--label", "specis", "-o", "out.csv").output
    assert "did you mean --label 'Species'" in said


def test_ask_takes_classes_skips_and_undos(truth):
    replies = "undo", "", "robn", "undo", "robin", "skip", "#1", '"skip"', "quit"
    shown, printed, asked = ask(*replies)
    assert "nothing to undo" in printed
    assert shown[0] == shown[2] and len(set(shown[2:])) == 5
    assert asked.label.dropna().to_dict() == {
        shown[2]: "robin",
        shown[4]: "robin",
        shown[5]: "skip",
    }
    assert asked.label_skipped.dropna().index.tolist() == [shown[3]]
    assert "robn" not in "".join(re.findall("Likely.*", printed)[1:])


def test_ask_ends_after_n_labels_or_with_the_rows(truth):
    assert ask(*"abcd", options=["-n", "2"])[2].label.count() == 2
    Path("two.csv").write_text("a,b\n1,2\n3,5\n1,2\n")
    _, printed, asked = ask(*"abc", data="two.csv", output="both.csv")
    assert "Every row is now" in printed and asked.label.count() == 2


def test_ask_goes_on_from_its_output_for_a_file_without_a_header(truth):
    Path("bare.csv").write_text("1.5,2.5,\n3.5,5.5,a\n7.5,1.5,\n4.5,4.5,\n")
    ask("b", data="bare.csv", options=["--no-header"])
    again = ask("c", data="asked.csv", output="again.csv", options=["--no-header"])[2]
    assert sorted(again["3"].fillna("")) == ["", "a", "b", "c"]


def test_ask_shows_text_without_its_control_characters(truth):
    pd.DataFrame({"note": ["red \x1b[2J breast", "small \x07 wing"]}).to_csv("n.csv", index=False)
    printed = ask("a", "b", data="n.csv", options=["--text", "note"])[1]
    assert "note: red ?[2J breast" in printed and "note: small ? wing" in printed


def test_ask_shows_a_pictures_path_and_a_sketch(truth):
    Path("photos").mkdir()
    for width in (2, 4, 6):
        stripe = np.tile(np.arange(8) < width, (8, 1))
        Image.fromarray(stripe).save(f"photos/{width}.png")
    _, printed, asked = ask("stripe", data="photos")
    assert str(Path(asked.dropna().path.item()).resolve()) in printed
    assert re.search("\n  █+[▓▒░]*\n", printed)


def test_on_a_terminal_each_answer_is_saved_and_ctrl_c_keeps_it(truth, spawn, wait_for):
    keyboard, terminal = pty.openpty()
    process = spawn("suggest", "birds.csv", "--ask", "-o", "asked.csv", stdin=terminal)
    os.write(keyboard, b"robin\n")
    wait_for(lambda: Path("asked.csv").exists() and "robin" in Path("asked.csv").read_text())
    process.send_signal(signal.SIGINT)
    said = process.communicate(timeout=60)[1]
    os.close(keyboard), os.close(terminal)
    assert process.returncode == 130 and "with 1 new label" in said
    assert pd.read_csv("asked.csv").label.dropna().tolist() == ["robin"]


def test_export_writes_a_dataset_with_or_without_its_labels(lsgc, digit, tmp_path):
    lsgc("data", "export", "digit", "-o", tmp_path / "digit.csv")
    lsgc("data", "export", "digit", "--no-labels", "-o", tmp_path / "blank.parquet")
    full, blank = pd.read_csv(tmp_path / "digit.csv"), pd.read_parquet(tmp_path / "blank.parquet")
    assert np.array_equal(full.pop("label"), digit.y) and np.array_equal(full, digit.X)
    assert blank.pop("label").isna().all() and np.array_equal(blank.astype(int), digit.X)


def test_ask_queries_a_likely_slip_before_it_makes_a_class(truth):
    _, printed, asked = ask("plastic", "plastik", "plastic", "1", "#1", "Plastic", "Plastic")
    assert sorted(asked.label.dropna()) == ["Plastic", "plastic", "plastic", "plastic"]
    assert "beside 'plastic'" in printed and "#1 is 'plastic'" in printed
    assert "beside '1.0'" in ask("1.0", "1", "quit", output="numbers.csv")[1]


def test_ask_asks_again_for_what_the_encoding_cannot_hold(truth):
    _, printed, asked = ask("łoś", "elk", options=["--encoding=cp1252"])
    assert "cannot hold 'łoś'" in printed and "with 1 new label" in printed
    assert asked.label.dropna().tolist() == ["elk"]


def test_rounds_show_the_estimated_error_and_claim_no_interval(lsgc, truth):
    source = "birds.csv"
    for name in ("1.csv", "2.csv", "3.csv"):
        said = lsgc("suggest", source, "-n", 6, "-o", name).stderr
        sheet = pd.read_csv(source := name)
        answered = sheet.label.notna() | sheet.label_next.notna()
        sheet.assign(label=np.where(answered, truth, "")).to_csv(name, index=False)
    assert re.search(r"Estimated error: [\d.]+% at 6, [\d.]+% at 12 labels.*lsgc audit", said)
    said = lsgc("label", source, "-o", "filled.csv").output
    assert "are hard ones" in said and "interval" not in said and "lsgc audit" in said


def test_texts_that_end_in_labels_keep_them_without_a_header(tmp_path, monkeypatch, lsgc):
    monkeypatch.chdir(tmp_path)
    ends = [", late", ", lost"] * 5 + [""] * 20
    Path("lines.txt").write_text(
        "\n".join(f"My parcel {n} is not here{e}" for n, e in enumerate(ends))
    )
    assert "--no-header" in lsgc("label", "lines.txt", "-o", "out.csv", status=2).stderr
    lsgc("label", "lines.txt", "--no-header", "-o", "out.csv")
    assert (pd.read_csv("out.csv")["confidence"] == 1).sum() == 10


def test_a_list_of_texts_is_one_column_without_labels(tmp_path, monkeypatch, lsgc):
    monkeypatch.chdir(tmp_path)
    lines = [f"My parcel {n} is late{', as usual' if n % 3 else ''}" for n in range(30)]
    Path("lines.txt").write_text("\n".join(lines))
    lsgc("suggest", "lines.txt", "--no-header", "-o", "first.csv")
    lsgc("suggest", "first.csv", "-o", "second.csv")
    assert pd.read_csv("second.csv")["1"].tolist() == lines
