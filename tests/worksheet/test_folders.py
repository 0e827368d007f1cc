"""Folders of pictures and of texts, as people really have them."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from lsgc_cli.columns import picture_files
from lsgc_cli.worksheet.sheet import Worksheet

BROKEN = ["cut.jpg", "dark/false.jpg", "empty.jpg"]


@pytest.fixture
def photos(tmp_path, monkeypatch, rng):
    """Dark and light pictures, of which three each lie in a labelled subfolder."""
    monkeypatch.chdir(tmp_path)
    for name, level in (("dark", 0), ("light", 150)):
        Path("photos", name).mkdir(parents=True)
        for number in range(6):
            picture = Image.fromarray(rng.integers(level, level + 99, (16, 16), np.uint8))
            picture.save(f"photos/{name}{'/' if number < 3 else '-'}{number}.jpg")


@pytest.fixture
def broken(photos):
    Path("photos/empty.jpg").touch()
    Path("photos/dark/false.jpg").write_text("<html>Not found</html>")
    Path("photos/cut.jpg").write_bytes(Path("photos/dark-3.jpg").read_bytes()[:-40])


def test_pictures_that_cannot_be_read_are_all_listed_and_not_guessed(broken, lsgc, read):
    said = lsgc("label", "photos", "-o", "out.csv").stderr
    assert all(f"{name}: the picture cannot be read" in said for name in BROKEN)
    labels = read("out.csv", index_col="path")["label"]
    assert labels[[f"photos/{name}" for name in BROKEN]].tolist() == ["", "dark", ""]
    assert (labels == "").sum() == 2 and all(label in path for path, label in labels.items())


def test_they_are_not_suggested_and_do_not_stop_sorting_or_grouping(broken, lsgc, read):
    lsgc("suggest", "photos", "-o", "round.csv")
    numbered = read("round.csv").query("label_next != ''")["path"]
    assert len(numbered) == 6 and not numbered.str.contains("cut|empty").any()
    lsgc("label", "photos", "-o", "sorted/")
    lsgc("group", "photos", "--groups=2", "-o", "groups.csv")
    assert len(list(Path("sorted").glob("*/*.jpg"))) == 13
    groups = read("groups.csv", index_col="path")["label_group"]
    assert list(groups.index[groups == ""]) == [f"photos/{name}" for name in BROKEN]


def test_an_experiment_is_refused_with_all_of_them_named(broken, lsgc):
    error = lsgc("init", "--data=photos", status=2).stderr
    assert all(name in error for name in BROKEN)


def test_an_iphones_photos_are_read(photos, lsgc, read):
    picture_files.open_picture("photos/light-5.jpg", 16).save("photos/IMG_1.HEIC")
    lsgc("label", "photos", "-o", "out.csv")
    assert read("out.csv", index_col="path")["label"]["photos/IMG_1.HEIC"] == "light"


def test_a_column_of_pictures_may_start_with_many_blanks(photos):
    paths = [""] * 1200 + [f"photos/{name}" for name in ("dark/0.jpg", "light/0.jpg")]
    pd.DataFrame({"x": 0.5, "photo": paths, "label": ""}).to_csv("photos/a.csv", index=False)
    table = Worksheet(Path("photos/a.csv"), {"image_folder": "."}).table
    assert table.picture_columns == ["photo"] and os.path.isabs(table.files().iloc[-1])


def test_folders_for_training_and_testing_draw_a_warning(photos):
    assert not Worksheet(Path("photos")).warnings
    for part in ("train", "test"):
        shutil.copytree("photos", f"split/{part}")
    (warning,) = Worksheet(Path("split")).warnings
    assert "'test' and 'train'" in warning and "'dark' and 'light'" in warning


def test_a_folder_on_another_drive_gets_absolute_paths(photos, lsgc, read, monkeypatch):
    def refuse(path, start=None):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.setattr(os.path, "relpath", refuse)
    lsgc("label", "photos", "-o", "out/first.csv")
    lsgc("label", "out/first.csv", "--refill", "-o", "second.csv")
    assert read("second.csv")["path"].map(os.path.isabs).all()


def test_a_folder_of_texts_works_as_one_of_pictures_does(tmp_path, monkeypatch, lsgc, read, rng):
    monkeypatch.chdir(tmp_path)
    topics = {"bill": ["invoice", "charge", "refund"], "ship": ["parcel", "late", "colis égaré"]}
    for name, words in topics.items():
        Path("notes", name).mkdir(parents=True)
        for number in range(8):
            path = Path(f"notes/{name}{'/' if number < 3 else ' '}note no {number}.txt")
            path.write_text("\r\n".join(rng.choice(words, 6)), "cp1252")
    assert "--encoding" in lsgc("label", "notes", "-o", "out.csv", status=2).stderr
    lsgc("label", "notes", "--encoding=cp1252", "-o", "out.csv")
    out = read("out.csv")
    assert list(out)[:3] == ["path", "text", "label"] and "égaré" in "".join(out["text"])
    assert all(label in path for path, label in zip(out["path"], out["label"], strict=True))
    assert "left out: path" in lsgc("label", "out.csv", "-o", "sorted/").stderr
    assert len(list(Path("sorted/ship").iterdir())) == 8
