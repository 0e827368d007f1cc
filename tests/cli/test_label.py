from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

NAMES = np.array(["NA", "-1", 'red, "dry"'])


@pytest.fixture
def wine(tmp_path, monkeypatch):
    """Columns in very different units, and a label on every fifth row. Gives the true labels."""
    monkeypatch.chdir(tmp_path)
    table = load_wine(as_frame=True).frame
    truth = NAMES[table.pop("target")]
    table.insert(0, "id", [f"{number:04}" for number in table.index])
    table.insert(3, "kind", np.where(table.index % 5, "", truth))
    table.to_csv("wine.csv", index=False)
    table.to_csv("european.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    return truth


def read(path, **options):
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


def label(lsgc, path="wine.csv", *more, output="out.csv", status=0):
    return lsgc("label", path, "--label=kind", "--ignore=id", "-o", output, *more, status=status)


def test_blanks_are_filled_and_all_else_is_kept(wine, lsgc):
    result = label(lsgc)
    before, after = read("wine.csv"), read("out.csv")
    assert list(after) == [*before, "confidence", "label_guess", "label_row"]
    assert after.drop(columns=["kind", "confidence", "label_guess", "label_row"]).equals(
        before.drop(columns="kind")
    )
    given = before["kind"] != ""
    assert after["kind"][given].equals(before["kind"][given])
    assert np.mean(after["kind"] == wine) > 0.9
    assert ((after["confidence"].astype(float) == 1) == given).all()
    assert "on 36 held-out labels" in result.stdout and "warning" not in result.stderr


def test_a_european_file_keeps_its_title_blank_rows_and_marks(wine, lsgc):
    lines = Path("european.csv").read_text("utf-8-sig").splitlines()
    Path("european.csv").write_text("\n".join(["Wines", *lines[:9], "", *lines[9:]]), "utf-8-sig")
    label(lsgc, output="clean.csv")
    label(lsgc, "european.csv")
    assert Path("out.csv").read_text("utf-8").startswith("\ufeffWines\nid;")
    after, clean = read("out.csv", sep=";", skiprows=1), read("clean.csv")
    assert not any(after.loc[8])
    assert list(after["kind"].drop(8)) == list(clean["kind"])
    assert list(after["confidence"].drop(8)) == list(clean["confidence"].str.replace(".", ","))


def test_the_input_is_never_overwritten(wine, lsgc):
    before = Path("wine.csv").read_bytes()
    Path("link.csv").symlink_to("wine.csv")
    for output in ("./wine.csv", "link.csv", "new/../wine.csv"):
        assert "never overwritten" in label(lsgc, output=output, status=2).stderr
    assert Path("wine.csv").read_bytes() == before


def test_guesses_are_never_learnt_from_and_refill_renews_them(wine, lsgc):
    first = label(lsgc)
    table = read("out.csv")
    table.loc[1, ["kind", "label_guess"]] = NAMES[2]  # A wrong guess.
    table.to_csv("again.csv", index=False)
    second = label(lsgc, "again.csv", output="kept.csv")
    assert second.stdout.partition("Estimated")[2] == first.stdout.partition("Estimated")[2]
    assert "--refill" in second.stderr
    assert read("kept.csv").equals(table)
    label(lsgc, "again.csv", "--refill", output="refilled.csv")
    assert read("refilled.csv").equals(read("out.csv"))


def test_a_confidence_column_of_the_user_is_a_feature_and_is_kept(wine, lsgc):
    table = read("wine.csv").rename(columns={"hue": "confidence"})
    table.to_csv("wine.csv", index=False)
    label(lsgc)
    assert read("out.csv")["confidence"].equals(table["confidence"])
    assert list(read("out.csv"))[-3] == "confidence_2"


def test_new_rows_are_filled_from_another_table(wine, lsgc):
    read("wine.csv").drop(columns="kind").iloc[1::5, ::-1].to_csv("new.csv", index=False)
    label(lsgc, "new.csv", "--learn-from=european.csv")
    assert np.mean(read("out.csv")["kind"] == wine[1::5]) > 0.85
    result = label(lsgc, "new.csv", "--learn-from=wine.csv", output="wine.csv", status=2)
    assert "never overwritten" in result.stderr


def test_a_table_without_a_header_gets_one_that_is_recognised_again(wine, lsgc):
    read("wine.csv")[["flavanoids", "proline", "kind"]].to_csv(
        "bare.csv", index=False, header=False
    )
    lsgc("label", "bare.csv", "--no-header", "-o", "out.csv")
    lsgc("label", "out.csv", "--no-header", "--refill", "-o", "again.csv")
    assert (
        list(read("out.csv")) == ["1", "2", "3", "confidence", "label_guess", "label_row"]
        and len(read("out.csv")) == 178
    )
    assert read("again.csv").equals(read("out.csv"))


def test_the_output_is_written_through_a_link_and_stays_private(wine, lsgc):
    Path("private.csv").touch(0o600)
    Path("out.csv").symlink_to("private.csv")
    label(lsgc)
    assert len(read("private.csv")) == 178 and Path("private.csv").stat().st_mode & 0o777 == 0o600


def test_init_standardises_a_column_of_years(wine, lsgc):
    table = read("wine.csv")[["kind", "hue"]].assign(year=2007 + np.arange(178) % 2)
    table.to_csv("years.csv", index=False)
    lsgc("init", "--data=years.csv", "--label=kind")
    assert "standardize" in Path("configs/years.yaml").read_text()


def test_few_labels_draw_a_warning_and_one_class_an_error(wine, lsgc):
    table = read("wine.csv").assign(kind="?")
    table.loc[[0, 100, 170], "kind"] = ["a", "b", "c"]
    table.to_csv("wine.csv", index=False)
    result = label(lsgc, "wine.csv", "--blank=?")
    assert "unknown" in result.stdout and "too few labels" in result.stderr
    assert set(read("out.csv")["kind"]) == set("abc")
    blanks = ["--blank=?", "--blank=a", "--blank=b"]
    assert "two or more classes" in label(lsgc, "wine.csv", *blanks, status=2).stderr


def test_a_column_that_counts_the_rows_is_left_out(wine, lsgc):
    result = lsgc("label", "wine.csv", "--label=kind", "-o", "with.csv")
    assert "left out: id, which counts the rows" in result.stderr
    label(lsgc)
    assert read("with.csv").equals(read("out.csv"))


def test_init_ignores_a_row_counter_and_run_warns_of_it(wine, lsgc, caplog):
    assert "left out: id" in lsgc("init", "--data=wine.csv", "--label=kind").stderr
    lsgc("run", "configs/wine.yaml", "--dry-run")
    assert "counts the rows" not in caplog.text
    lsgc("run", "configs/wine.yaml", "--dry-run", "--set=dataset.ignore=[]")
    assert "column 'id' counts the rows" in caplog.text


@pytest.mark.parametrize("command", ["label", "init", "run"])
def test_a_row_out_of_all_scale_is_named(wine, config, lsgc, caplog, command):
    table = read("wine.csv")
    table.loc[40, "hue"] = "-9999"
    table.to_csv("wine.csv", index=False)
    config(dataset={"path": "wine.csv", "label": "kind"})
    arguments = {
        "label": ["wine.csv", "--label=kind", "-o", "out.csv"],
        "init": ["--data=wine.csv", "--label=kind"],
        "run": ["small.yaml", "--dry-run"],
    }
    lsgc(command, *arguments[command])
    assert "row 42: a value lies far outside" in caplog.text


def test_init_says_which_class_holds_the_labels_down(wine, lsgc, caplog):
    table = read("wine.csv")
    table.loc[1, "kind"] = "rosé"
    table.to_csv("wine.csv", index=False)
    lsgc("init", "--data=wine.csv", "--label=kind")
    assert "labels_per_class is only 1, as class 'rosé' has 1 row" in caplog.text


def test_init_takes_a_test_file_or_groups(wine, lsgc):
    read("wine.csv").assign(farm=np.arange(178) % 9).to_csv("farms.csv", index=False)
    lsgc("init", "--data=wine.csv", "--label=kind", "--test=european.csv")
    lsgc("init", "--data=farms.csv", "--label=kind", "--group=farm")
    assert "test: ../european.csv" in Path("configs/wine.yaml").read_text()
    assert "holdout: 0.3" in Path("configs/farms.yaml").read_text()
    lsgc("run", "configs/wine.yaml", "configs/farms.yaml", "--dry-run")


def test_balanced_fills_more_rows_with_a_rare_class(tmp_path, monkeypatch, lsgc, rng):
    monkeypatch.chdir(tmp_path)
    rare = np.arange(300) % 10 == 0
    kind = np.where(np.arange(300) < 100, np.where(rare, "rare", "common"), "")
    table = pd.DataFrame({"id": range(300), "x": rng.normal(1.5 * rare), "kind": kind})
    table.to_csv("t.csv", index=False)
    label(lsgc, "t.csv", output="plain.csv")
    label(lsgc, "t.csv", "--balanced")
    assert sum(read("out.csv")["kind"] == "rare") > sum(read("plain.csv")["kind"] == "rare")


@pytest.mark.parametrize("task", ["classification", "clustering", "regression", "embedding"])
def test_init_writes_a_config_that_runs_on_own_data(wine, lsgc, task):
    target = ["--label=alcohol", "--ignore=kind"] if task == "regression" else ["--label=kind"]
    lsgc("init", "work", "--data=european.csv", *target, "--ignore=id", f"--task={task}")
    (path,) = Path("work/configs").iterdir()
    assert "standardize" in path.read_text()
    assert "mean of 2 seeds" in lsgc("run", path, "--set=seeds=2").stdout


def test_mixed_units_draw_a_warning_from_run(wine, config, lsgc):
    config(dataset={"path": "wine.csv", "label": "kind", "ignore": "id"})
    assert "preprocess: standardize" in lsgc("run", "small.yaml", "--dry-run").stderr


def test_a_suspect_is_shown_with_its_text_and_the_likelier_class(tmp_path, monkeypatch, lsgc, rng):
    monkeypatch.chdir(tmp_path)
    words = {
        "bill": ["invoice", "charge", "refund", "card"],
        "ship": ["parcel", "late", "box", "courier"],
    }
    kinds = ["bill", "ship"] * 30
    texts = [" ".join(rng.choice(words[kind], 5)) for kind in kinds]
    pd.DataFrame({"text": texts, "label": ["ship", *kinds[1:30], *[""] * 30]}).to_csv(
        "t.csv", index=False
    )
    assert (
        f"row 2 ({texts[0]}): ship, but more like bill"
        in lsgc("label", "t.csv", "-o", "o.csv").stdout
    )


def test_new_rows_of_an_unknown_class_draw_a_warning(tmp_path, monkeypatch, lsgc, digit):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(digit.X[:1800]).add_prefix("p").assign(label=digit.y[:1800])
    old = table[:1500].query("label != 0").astype({"label": "Int64"})
    old.assign(label=old["label"].mask(old.index > 100)).to_csv("old.csv", index=False)
    table[1500:].drop(columns="label").to_csv("new.csv", index=False)
    result = lsgc("label", "new.csv", "--learn-from=old.csv", "-o", "out.csv")
    assert "of the 300 filled rows" in result.stdout and "far from every label" in result.stderr


def test_ids_too_long_for_a_float_are_left_out(tmp_path, monkeypatch, lsgc):
    monkeypatch.chdir(tmp_path)
    rows = [f"{2**60 + n},{n % 2 + n / 100},{'ab'[n % 2] * (n < 6)}" for n in range(30)]
    Path("a.csv").write_text("\n".join(["id,x,label", *rows]))
    assert "number: x\n" in lsgc("label", "a.csv", "-o", "out.csv").stderr
