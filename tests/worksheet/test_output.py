"""Replacing files, the settings beside them, and sorted folders."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from lsgc_cli.worksheet.sheet import Worksheet


def typed_into(lsgc, read, encoding="utf-8"):
    lsgc("suggest", "a.csv", "-n", 5, "-o", "r1.csv")
    sheet = read("r1.csv")
    sheet.loc[sheet["label_next"] != "", "label"] = "héron"
    sheet.sort_values("label_next").to_csv("r1.csv", index=False, encoding=encoding)
    return Path("r1.csv").read_bytes()


@pytest.mark.parametrize("command", ["label", "suggest"])
def test_a_later_round_is_refused(truth, lsgc, read, command):
    typed = typed_into(lsgc, read)
    assert "5 label(s) more" in lsgc(command, "a.csv", "-o", "r1.csv", status=2).stderr
    assert Path("r1.csv").read_bytes() == typed


@pytest.mark.parametrize("command", ["label", "suggest"])
def test_any_other_edited_file_is_kept_as_a_backup(truth, lsgc, read, command):
    typed = typed_into(lsgc, read, "cp1252")
    Path("r1.backup-1.csv").write_text("older")
    assert "as r1.backup-2.csv" in lsgc(command, "a.csv", "-o", "r1.csv").stderr
    assert Path("r1.backup-2.csv").read_bytes() == typed
    assert Path("r1.backup-1.csv").read_text() == "older"


def test_a_script_may_reuse_one_output(filled, lsgc, read):
    fewer = read("a.csv")
    fewer.loc[6:, "label"] = ""
    fewer.to_csv("fewer.csv", index=False)
    for data in ("fewer.csv", "a.csv", "a.csv"):
        lsgc("label", data, "-o", "filled.csv")
    assert not list(Path().glob("*backup*"))


def test_labels_that_are_nowhere_else_any_more_get_a_backup(filled, lsgc, read, given):
    table = read("a.csv")
    table.loc[6:, "label"] = ""
    table.to_csv("a.csv", index=False)
    lsgc("label", "a.csv", "-o", "filled.csv")
    assert len(given("filled.backup-1.csv")) == 12


def test_several_tables_are_learnt_from_and_those_that_they_learnt_from(truth, lsgc, read):
    table = read("a.csv")
    table[table["label"] == "cat"].to_csv("jan.csv", index=False, sep="!", encoding="utf-16")
    lsgc("suggest", "jan.csv", "--separator=!", "--encoding=utf-16", "-o", "january.csv")
    table[(truth != "cat") & (table.index < 40)].to_csv("feb.csv", index=False)
    table[40:].drop(columns="label").to_csv("mar.csv", index=False)
    lsgc("label", "feb.csv", "--learn-from=january.csv", "-o", "february.csv")
    for teachers in (["january.csv", "feb.csv"], ["february.csv"], ["february.csv", "january.csv"]):
        lsgc("label", "mar.csv", *(f"--learn-from={each}" for each in teachers), "-o", "out.csv")
        lsgc("label", "out.csv", "--refill", "-o", "again.csv")
        assert np.mean(read("again.csv")["label"] == truth[40:]) > 0.9
        assert np.sum(Worksheet(Path("again.csv")).labels() != "") == 12


def test_a_table_to_learn_from_can_be_named_again_after_its_format_was_saved(truth, lsgc, read):
    table = read("a.csv")
    table.to_csv("old.csv", index=False)
    table.drop(columns="label").to_csv("new.csv", index=False)
    lsgc("label", "new.csv", "--learn-from=old.csv", "--separator=,", "-o", "out.csv")
    lsgc("label", "out.csv", "--learn-from=old.csv", "--refill", "-o", "again.csv")
    assert np.mean(read("again.csv")["label"] == truth) > 0.9


def test_a_table_that_lsgc_wrote_is_learnt_from_in_its_own_encoding(truth, lsgc, read):
    table = read("a.csv").rename(columns={"x": "Länge"})
    table.to_csv("old.csv", index=False)
    table.drop(columns="label").to_csv("new.csv", index=False, encoding="cp1252")
    lsgc("label", "old.csv", "-o", "filled.csv")
    lsgc("label", "new.csv", "--encoding=cp1252", "--learn-from=filled.csv", "-o", "out.csv")
    assert np.mean(read("out.csv", encoding="cp1252")["label"] == truth) > 0.9


def test_settings_are_remembered_and_a_flag_overrides_them(truth, lsgc, read):
    table = read("a.csv").rename(columns={"label": "no"}).assign(z="é", w=np.arange(90) % 7)
    table.replace({"no": {"": "NA"}}).to_csv("b.csv", index=False, encoding="cp1252", sep="!")
    flags = "--label=no --ignore=z,w --blank=NA --encoding=cp1252 --separator=! --balanced"
    lsgc("label", "b.csv", *flags.split(), "-o", "out.tsv")
    Path("colleague").mkdir()
    for name in ("out.tsv", "out.tsv.lsgc.yaml"):
        shutil.move(name, "colleague")
    said = lsgc("label", "colleague/out.tsv", "--refill", "-o", "again.xlsx").stderr
    assert "using colleague/out.tsv.lsgc.yaml" in said and "number: x, y\n" in said
    assert Worksheet(Path("again.xlsx")).settings.balanced
    assert not Worksheet(Path("again.xlsx"), {"balanced": False}).settings.balanced
    assert "number: y, w\n" in lsgc("label", "again.xlsx", "--ignore=x,z", "-o", "c.csv").stderr
    assert "--label" in lsgc("label", "again.xlsx", "--no-settings", "-o", "d.csv", status=2).stderr
    assert (
        "label: 'no'"
        in lsgc("init", "--data=again.xlsx").stderr + Path("configs/again.yaml").read_text()
    )


def test_a_saved_column_may_be_deleted_and_a_damaged_file_is_named(truth, lsgc, read):
    lsgc("label", "a.csv", "--ignore=y", "-o", "out.csv")
    read("out.csv").drop(columns="y").to_csv("out.csv", index=False)
    lsgc("label", "out.csv", "-o", "again.csv")
    Path("out.csv.lsgc.yaml").write_text("lable: x")
    said = lsgc("label", "out.csv", "-o", "again.csv", status=2).stderr
    assert "out.csv.lsgc.yaml: unknown key 'lable'" in said and "--no-settings" in said


def test_a_table_to_learn_from_lends_its_settings(truth, lsgc, read):
    read("a.csv").rename(columns={"label": "kind"}).to_csv("b.csv", index=False, encoding="utf-16")
    lsgc("suggest", "b.csv", "--label=kind", "--encoding=utf-16", "-o", "old.csv")
    read("a.csv")[["x", "y"]].to_csv("new.csv", index=False)
    lsgc("label", "new.csv", "--learn-from=old.csv", "-o", "out.csv")
    lsgc("label", "out.csv", "--refill", "-o", "again.csv")
    assert np.mean(read("again.csv")["kind"] == truth) > 0.9


@pytest.fixture
def photos(tmp_path, monkeypatch, rng):
    """Dark and bright pictures, in two cameras' folders that use the same names."""
    monkeypatch.chdir(tmp_path)
    for folder, level in (("100CANON", 0), ("101CANON", 180)):
        Path("dcim", folder).mkdir(parents=True)
        for number in range(6):
            pixels = rng.integers(level, level + 60, (40, 40), np.uint8)
            Image.fromarray(pixels).save(f"dcim/{folder}/{number}.png")


def label_two_of_each(lsgc, read, names):
    lsgc("suggest", "dcim", "--no-folder-labels", "-o", "list.csv")
    table = read("list.csv")
    table.loc[[0, 1, 6, 7], "label"] = np.repeat(names, 2)
    table.to_csv("list.csv", index=False)


def test_a_cameras_folders_need_not_be_labels(photos, lsgc, read):
    said = lsgc("suggest", "dcim", "-o", "wrong.csv").stderr
    assert "--no-folder-labels" in said and "--embed" in said
    label_two_of_each(lsgc, read, ["dark", "bright"])
    lsgc("label", "list.csv", "-o", "elsewhere/filled.csv")
    lsgc("label", "elsewhere/filled.csv", "--refill", "-o", "again.csv")
    assert read("again.csv")["label"].tolist() == ["dark"] * 6 + ["bright"] * 6


def test_pictures_are_copied_into_a_folder_for_each_class(photos, lsgc, read):
    label_two_of_each(lsgc, read, ["../x", "bright"])
    Path("sorted/bright").mkdir(parents=True)
    Path("sorted/bright/5.png").write_text("mine")
    for n_copied in (12, 0):
        assert f"copied {n_copied} picture" in lsgc("label", "list.csv", "-o", "sorted/").stderr
    assert Path("sorted/bright/5.png").read_text() == "mine" and not Path("x").exists()
    for source, copies in (("100CANON", "__x"), ("101CANON", "bright")):
        contents = [
            {p.read_bytes() for p in f.iterdir()}
            for f in (Path("dcim", source), Path("sorted", copies))
        ]
        assert len(contents[0]) == 6 and contents[0] == contents[1] - {b"mine"}


def test_in_a_sorted_folder_a_guess_stays_one_until_it_is_moved(photos, lsgc, read, given):
    label_two_of_each(lsgc, read, ["dark", "bright"])
    lsgc("label", "list.csv", "-o", "sorted/")
    assert len(given("sorted")) == 4
    shutil.move("sorted/dark/3.png", "sorted/bright")
    assert sorted(given("sorted").values()) == ["bright"] * 3 + ["dark"] * 2
    assert "lies in the input" in lsgc("label", "sorted", "-o", "sorted/new/", status=2).stderr


def test_guesses_stay_guesses_when_a_classs_folder_is_renamed(photos, lsgc, read, given):
    label_two_of_each(lsgc, read, ["dark", "bright"])
    lsgc("label", "list.csv", "-o", "sorted/")
    Path("sorted/dark").rename("sorted/night")
    for _ in range(3):
        assert sorted(given("sorted").values()) == ["bright"] * 2 + ["night"] * 2
        assert "copied 0 picture" in lsgc("label", "list.csv", "-o", "sorted/").stderr


def test_sorting_again_leaves_each_picture_in_one_place(photos, lsgc, read, given):
    label_two_of_each(lsgc, read, ["dark", "bright"])
    lsgc("label", "list.csv", "-o", "sorted/")
    Path("sorted/mine").mkdir()
    shutil.move("sorted/dark/3.png", "sorted/mine")
    read("list.csv").replace({"dark": "bright", "bright": "dark"}).to_csv("list.csv", index=False)
    said = lsgc("label", "list.csv", "-o", "sorted/").stderr
    assert "removed 11 earlier copies" in said and "mine/3.png" in said
    assert len(list(Path("sorted").glob("*/*.png"))) == 12 and len(given("sorted")) == 5
    assert Path("sorted/bright/4.png").read_bytes() == Path("dcim/100CANON/4.png").read_bytes()


def test_only_pictures_are_sorted(truth, lsgc):
    assert "only pictures" in lsgc("label", "a.csv", "-o", "sorted/", status=2).stderr


def test_rows_that_are_labelled_in_two_tables_to_learn_from_draw_a_warning(filled, lsgc, caplog):
    lsgc("suggest", "filled.csv", "-o", "later.csv")
    lsgc("label", "a.csv", "--learn-from=filled.csv", "--learn-from=later.csv", "-o", "out.csv")
    assert "12 row(s) are labelled in both filled.csv and later.csv" in caplog.text


def test_a_category_that_was_cleaned_to_numbers_is_read_afresh(truth, lsgc, read):
    read("a.csv").assign(z=[f"about {n // 3}" for n in range(90)]).to_csv("a.csv", index=False)
    assert "category: z" in lsgc("suggest", "a.csv", "-o", "out.csv").stderr
    read("out.csv").assign(z=np.arange(90) / 4).to_csv("out.csv", index=False)
    assert Worksheet(Path("out.csv")).schema.columns["z"].kind == "number"


@pytest.mark.parametrize(
    ("source", "cells", "output"),
    [
        ("b.parquet", pd.Categorical(10_000 + 7 * (np.arange(90) % 60)), "out.csv"),
        ("b.csv", ["76,705", "56925", "41200"] * 30, "out.xlsx"),
        ("b.xlsx", ["62%", "15%", 0.31] * 30, "out.csv"),
        ("b.xlsx", ["62%", "15%", 0.31] * 30, "out.jsonl"),
    ],
)
def test_a_column_is_read_alike_in_the_next_round(truth, lsgc, read, source, cells, output):
    writer = {"b.parquet": "to_parquet", "b.csv": "to_csv", "b.xlsx": "to_excel"}[source]
    getattr(read("a.csv").assign(z=cells), writer)(source, index=False)
    lsgc("suggest", source, "-o", output)
    before, after = (Worksheet(Path(name)) for name in (source, output))
    assert before.encoder.kinds_ == after.encoder.kinds_
    assert before.features["z"].astype(float).tolist() == after.features["z"].astype(float).tolist()
