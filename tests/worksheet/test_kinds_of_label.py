"""What a column of labels is taken for, and how guesses are written in it."""

import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.worksheet.sheet import Worksheet

pytestmark = pytest.mark.extra

X = np.linspace(0.1, 3, 60).round(2)
IS_GIVEN = np.arange(60) % 2 == 0


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Give a function that writes a.csv, with the label that `spell` makes of every other x."""
    monkeypatch.chdir(tmp_path)

    def write_table(spell, **more):
        labels = np.where(IS_GIVEN, [spell(x) for x in X], "")
        pd.DataFrame({"x": X, "label": labels, **more}).to_csv("a.csv", index=False)

    return write_table


def test_thousands_that_are_abbreviated_are_converted(write, lsgc, read):
    write(lambda x: f"{x:.2f}k" if x > 0.25 else f"{1000 * x:.0f}")
    lsgc("label", "a.csv", "-o", "out.csv")
    assert np.allclose(read("out.csv")["label"][~IS_GIVEN].astype(int), 1000 * X[~IS_GIVEN], 0, 60)


@pytest.mark.parametrize("answer", ["25q", "25 mpg"])
def test_a_typed_unit_is_queried_and_gets_on_no_guess(
    write, lsgc, read, monkeypatch, caplog, answer
):
    write(lambda x: f"{10 * x:.1f}")
    replies = iter([answer, answer, "quit"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(replies))
    assert "has a unit" in lsgc("suggest", "a.csv", "--ask", "-o", "asked.csv").stdout
    for flags in ([], ["--no-settings"]):
        lsgc("label", "asked.csv", *flags, "-o", "out.csv")
        out = read("out.csv")
        assert answer in set(out["label"]) and f"{answer!r} has a unit" in caplog.text
        assert out["label_guess"].str.fullmatch(r"[\d.]*").all()


def test_an_answer_that_was_only_tried_changes_nothing(write):
    write(lambda x: f"{10 * x:.1f}")
    sheet = Worksheet(Path("a.csv"))
    assert sheet.target.why_invalid("25q", ["1.0"]) is None
    assert sheet.target.figure_text(25) == "25.0"


def test_the_unit_of_the_labels_stays_when_most_later_ones_lack_it(write, lsgc, read):
    write(lambda x: f"{x:.1f} kg")
    lsgc("suggest", "a.csv", "-o", "round.csv")
    table = read("round.csv")
    table["label"] = np.where(table.index % 5, X.astype(str), table["label"])
    table.to_csv("round.csv", index=False)
    lsgc("label", "round.csv", "-o", "out.csv")
    assert read("out.csv")["label"][5].endswith(" kg")


@pytest.mark.parametrize(
    ("spell", "kind", "note"),
    [
        (lambda x: f"${int(x)}.99", "numbers", "--as classes"),
        (lambda x: f"{100 * x if x > 1.9 else 0:.2f}", "numbers", "--as classes"),
        (lambda x: f"({x:.2f})" if x > 2 else f"{x:.2f}", "numbers", "--as classes"),
        (lambda x: f"{int(3 * x) + 1},{int(30 * x) + 10},000", "numbers", "--as classes"),
        (lambda x: "$10" if x < 2 else "$25", "classes", "--as numbers"),
        (lambda x: f"{int(x)}.5", "classes", "--as numbers"),
        (lambda x: f"{int(x)}", "classes", ""),
        (lambda x: f"{1 + int(x)}★", "classes", "--as numbers"),
        (lambda x: f"{10 * int(x)}%", "classes", "--as numbers"),
        (lambda x: f"2024-{1 + int(4 * x) % 12:02}", "classes", ""),
        (lambda x: f"Q{int(x)}", "classes", ""),
        (lambda x: f"C{int(7 * x * x)}", "classes", ""),
        (lambda x: f"2024-0{1 + int(x)}-01", "classes", ""),
    ],
)
def test_amounts_are_numbers_and_if_unclear_a_line_names_the_flag(write, spell, kind, note):
    write(spell)
    sheet = Worksheet(Path("a.csv"))
    assert sheet.target.kind == kind
    assert note in sheet.notes[0] if note else not sheet.notes


@pytest.mark.parametrize("answer", ["12%", "$5", "1.8m"])
def test_a_first_answer_with_a_unit_reaches_a_typed_file(write, lsgc, monkeypatch, answer):
    write(lambda x: "")
    monkeypatch.setattr("builtins.input", lambda prompt: answer)
    lsgc("suggest", "a.csv", "--as=numbers", "--ask", "-n", 1, "-o", "out.parquet")
    assert pd.read_parquet("out.parquet")["label"].dropna().tolist() == [answer]


def test_a_fraction_among_percentages_is_refused_unless_the_table_was_filled(write, lsgc, read):
    write(lambda x: f"{20 * x:.1f}%")
    lsgc("label", "a.csv", "-o", "out.csv")
    for name in ("a.csv", "out.csv"):
        read(name).replace({"label": {"2.0%": "0.5"}}).to_csv(name, index=False)
    assert "except '0.5'" in lsgc("label", "a.csv", "-o", "again.csv", status=2).stderr
    assert "'0.5' lacks the '%'" in Worksheet(Path("out.csv")).warnings[-1]


def test_numbers_stay_numbers_without_their_intervals_and_settings(write, lsgc, read):
    write(lambda x: f"{x:.2f}")
    lsgc("label", "a.csv", "-o", "out.csv")
    read("out.csv").drop(columns=["label_low", "label_high"]).to_csv("alone.csv", index=False)
    assert Worksheet(Path("alone.csv")).target.kind == "numbers"


def test_a_test_files_labels_are_read_as_the_training_files(write):
    write(lambda x: f"{x:.2f}k" if x > 0.25 else "164")
    Path("test.csv").write_text("x,label\n1,2.55k\n2,1.08k\n")
    spec = DatasetSpec(path="a.csv", test="test.csv", label="label")
    assert spec.load(Path(), real_target=True).y[-2:].tolist() == [2550, 1080]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%Y%m%d", "%d %b %Y"])
def test_dates_as_labels_get_a_clear_message(write, lsgc, spelling):
    write(lambda x: (pd.Timestamp("2020-01-01") + pd.Timedelta(days=200 * x)).strftime(spelling))
    assert "the labels are dates" in lsgc("label", "a.csv", "-o", "out.csv", status=2).stderr
    assert Worksheet(Path("a.csv"), {"take_as": "classes"}).target.kind == "classes"


@pytest.mark.parametrize("spell", [lambda x: "ab"[x > 1.5], lambda x: f"{x:.2f}"])
def test_a_users_column_called_label_low_is_kept(write, lsgc, read, spell):
    write(lambda x: spell(float(x)), label_low="keep me")
    lsgc("label", "a.csv", "-o", "out.csv")
    lsgc("label", "out.csv", "--refill", "--no-settings", "-o", "again.csv")
    assert set(read("again.csv")["label_low"]) == {"keep me"}
    assert read("again.csv").equals(read("out.csv"))


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (pa.int64(), lambda x: 2**60 + 1 + int(x * 2**50)),
        (pa.decimal128(25, 20), lambda x: Decimal(f"{x:.2f}000000000000000001")),
        (pa.float32(), float),
    ],
)
def test_a_given_number_is_written_as_it_was(write, lsgc, kind, value):
    labels = pa.array(list(map(value, X)), kind, mask=~IS_GIVEN)
    parquet.write_table(pa.table({"x": X, "label": labels}), "a.parquet")
    lsgc("label", "a.parquet", "-o", "out.parquet")
    after = parquet.read_table("out.parquet")["label"].combine_chunks()
    assert after.filter(IS_GIVEN) == labels.filter(IS_GIVEN) and not after.null_count


@pytest.fixture
def records(tmp_path, monkeypatch):
    """Give a function that writes records, made of x and a label or None, as JSON or Parquet."""
    monkeypatch.chdir(tmp_path)

    def write_records(name, record):
        labels = np.where(IS_GIVEN, np.where(X > 1.5, "high", "low"), None)
        rows = list(map(record, X.tolist(), labels))
        if name.endswith(".parquet"):
            parquet.write_table(pa.Table.from_pylist(rows), name)
        else:
            Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))

    return write_records


def read_records(name):
    if name.endswith(".parquet"):
        return parquet.read_table(name).to_pylist()
    return list(map(json.loads, Path(name).read_text().splitlines()))


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_a_list_of_one_is_that_label_and_stays_a_list(records, lsgc, read, given, suffix):
    records(f"a.{suffix}", lambda x, label: {"x": x, "label": [label] if label else [], "seen": []})
    assert "left out: seen" in lsgc("label", f"a.{suffix}", "-o", f"out.{suffix}").stderr
    assert [row["label"] for row in read_records(f"out.{suffix}")[:2]] == [["low"], ["low"]]
    lsgc("label", f"out.{suffix}", "-o", "out.csv")
    assert set(read("out.csv")["label"]) == {"high", "low"} and len(given("out.csv")) == 30


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_several_classes_on_a_row_are_refused_with_the_row(records, lsgc, suffix):
    records(f"a.{suffix}", lambda x, label: {"x": x, "label": ["a", "b"] if x == X[2] else ["a"]})
    error = lsgc("label", f"a.{suffix}", "--as=classes", "-o", "out.csv", status=2).stderr
    assert "row 3, column 'label'" in error and "several labels" in error


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_objects_are_flattened_and_kept_where_the_output_can(records, lsgc, read, given, suffix):
    def record(x, label):
        return {
            "data": {"size": {"x": x}, "id": 2**60 + 1 if label else None},
            "meta": {"kind": label},
        }

    records(f"a.{suffix}", record)
    flags = ["--label=meta.kind", "--ignore=data.id"]
    assert (
        "number: data.size.x" in lsgc("label", f"a.{suffix}", *flags, "-o", f"out.{suffix}").stderr
    )
    rows = read_records(f"out.{suffix}")
    assert rows[0]["data"] == record(X[0], "low")["data"] and rows[1]["meta.kind"] == "low"
    lsgc("label", f"out.{suffix}", "-o", "out.csv")
    assert read("out.csv")["data.id"][0] == str(2**60 + 1) and len(given("out.csv")) == 30


def test_a_new_months_unseen_class_is_not_lost_among_earlier_rows(
    tmp_path, monkeypatch, digit, lsgc, read
):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(digit.X[:2500]).add_prefix("pixel")
    old = table[200:][digit.y[200:2500] < 8].copy()
    old["label"] = pd.Series(digit.y[:2500]).astype(str).iloc[200:350]
    old.to_csv("old.csv", index=False)
    table[:200].to_csv("new.csv", index=False)
    lsgc("label", "new.csv", "--learn-from", "old.csv", "-o", "out.csv")
    confidence, is_unseen = read("out.csv")["confidence"].astype(float), digit.y[:200] >= 8
    assert confidence[is_unseen].max() < 0.95 and confidence[~is_unseen].median() > 0.8
