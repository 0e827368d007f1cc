import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def noise(tmp_path, monkeypatch, rng):
    """A table whose labels have nothing to do with its column x. The first 60 rows have one."""
    monkeypatch.chdir(tmp_path)
    labels = pd.Series(rng.choice(["ash", "oak"], 60))
    return pd.DataFrame({"x": rng.normal(size=200), "label": labels}, range(200))


@pytest.mark.parametrize("spelling", [{"ash": "ash", "oak": "oak"}, {"ash": 0.5, "oak": 7.5}])
def test_a_second_coders_column_is_left_out_unless_it_is_named(noise, lsgc, read, spelling):
    noise.to_csv("plain.csv", index=False)
    second = noise["label"].map(spelling).mask(noise.index < 20)
    second[100] = second[30]
    noise.assign(second=second).to_csv("a.csv", index=False)
    said = lsgc("label", "a.csv", "-o", "out.csv").stderr
    assert "left out: second (filled almost only on labelled rows" in said
    lsgc("label", "plain.csv", "-o", "expected.csv")
    assert read("out.csv")["confidence"].equals(read("expected.csv")["confidence"])
    assert "left out: second" in lsgc("label", "out.csv", "--refill", "-o", "again.csv").stderr
    assert "left out" not in lsgc("label", "a.csv", "--category=second", "-o", "b.csv").stderr


def test_a_column_that_new_rows_lack_is_left_out_but_a_patchy_one_stays(noise, lsgc):
    noise["patchy"] = np.where(noise.index % 4, np.nan, noise.index % 7 + 0.5)
    noise["outcome"] = noise["label"]
    noise[:60].to_csv("old.csv", index=False)
    noise[60:].to_csv("new.csv", index=False)
    said = lsgc("label", "new.csv", "--learn-from", "old.csv", "-o", "out.csv").stderr
    assert "left out: outcome" in said and "number: x, patchy" in said


def test_a_table_with_no_other_column_is_refused(noise, lsgc):
    noise.assign(x=noise["label"], id=noise.index).to_csv("a.csv", index=False)
    assert "no other column" in lsgc("label", "a.csv", "-o", "out.csv", status=2).stderr


def test_a_column_that_only_a_rare_class_has_stays(tmp_path, monkeypatch, rng, lsgc):
    monkeypatch.chdir(tmp_path)
    is_fault = np.arange(1000) < 40
    labels = pd.Series(np.where(is_fault, "fault", "fine")).iloc[25:55]
    columns = {"x": rng.normal(size=1000), "code": np.where(is_fault, "E7", ""), "label": labels}
    pd.DataFrame(columns, range(1000)).to_csv("a.csv", index=False)
    assert "left out" not in lsgc("label", "a.csv", "-o", "out.csv").stderr
