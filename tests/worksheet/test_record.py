"""The labels that are learnt from are those that a person gave, and no others."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lsgc_cli.worksheet import auditing
from lsgc_cli.worksheet.output import Output
from lsgc_cli.worksheet.session import Session
from lsgc_cli.worksheet.sheet import Worksheet

FORMATS = {
    "csv": (pd.read_csv, lambda table, path: table.to_csv(path, index=False)),
    "xlsx": (
        lambda path: pd.read_excel(path, engine="calamine"),
        lambda table, path: table.to_excel(path, index=False),
    ),
    "parquet": (pd.read_parquet, lambda table, path: table.to_parquet(path, index=False)),
    "jsonl": (
        lambda path: pd.read_json(path, lines=True),
        lambda table, path: table.to_json(path, lines=True, orient="records"),
    ),
}


class Person:
    """Works on a table through lsgc and through pandas, and remembers each label given."""

    def __init__(self, rng, classes):
        self.rng, self.classes, self.count = rng, classes, 0
        X = rng.normal(size=(60, 2)) + 3 * (np.arange(60) % 3)[:, None]
        self.gave = {row: classes[row % 3] for row in range(9)}
        table = pd.DataFrame(X.round(2), columns=["x", "y"]).rename_axis("id").reset_index()
        self.save(table.assign(label=table["id"].map(self.gave)))

    def new_path(self):
        self.count += 1
        return Path(f"{self.count}.{self.rng.choice(list(FORMATS))}")

    def load(self):
        return FORMATS[self.path.suffix[1:]][0](self.path).astype({"label": object})

    def save(self, table):
        self.path = self.new_path()
        FORMATS[self.path.suffix[1:]][1](table.infer_objects(), self.path)

    def open(self):
        sheet = Worksheet(self.path, {"ignore": ["id"]})
        self.ids = sheet.table.cells["id"].astype(float).astype(int).to_numpy()
        return sheet

    def write(self, sheet):
        self.path = self.new_path()
        Output(sheet, self.path).save()

    def some(self, table, mask):
        return self.rng.permutation(table.index[mask])[:3]

    def guessed(self, table):
        return self.some(table, table["label"].notna() & ~table["id"].isin(self.gave))

    def label(self):
        sheet = self.open()
        sheet.fill(sheet.fit(), refill=self.rng.random() < 0.5)
        self.write(sheet)

    def suggest(self):
        sheet = self.open()
        sheet.start_round()
        sheet.number(sheet.choose(3, sheet.fit()))
        self.write(sheet)

    def audit(self):
        if (sheet := self.open()).record.guessed.any():
            auditing.draw(sheet, 3)
            self.write(sheet)

    def ask(self):
        sheet = self.open()
        self.path = self.new_path()
        session = Session(sheet, Output(sheet, self.path), None)
        kept, undone = self.rng.choice(len(sheet), 2, replace=False)
        self.gave[self.ids[kept]] = answer = self.classes[self.rng.integers(3)]
        session.answer([kept], str(answer))
        session.answer([undone], str(answer))
        session.undo()
        session.close()

    def answer(self):
        table = self.load()
        for row in self.some(table, table["label"].isna()):
            self.gave[table["id"][row]] = table.loc[row, "label"] = self.classes[
                table["id"][row] % 3
            ]
        self.save(table)

    def correct(self):
        table = self.load()
        for row in self.guessed(table):
            other = self.classes[self.classes.index(table["label"][row]) - 1]
            self.gave[table["id"][row]] = table.loc[row, "label"] = other
        self.save(table)

    def confirm(self):
        table = self.load()
        for row in self.guessed(table):
            ways = [("label_guess", None), ("confidence", 1), ("confidence", None)]
            column, value = ways[self.rng.integers(3)]
            table.loc[row, column] = value
            self.gave[table["id"][row]] = self.classes[self.classes.index(table["label"][row])]
        self.save(table)

    def sort(self):
        table = self.load()
        self.save(table.sort_values(self.rng.choice(list(table))))

    def filter(self):
        table = self.load()
        table = table[(table["id"] < 6) | (self.rng.random(len(table)) < 0.9)]
        self.gave = {row: label for row, label in self.gave.items() if row in set(table["id"])}
        self.save(table)


@pytest.mark.parametrize("seed", range(12))
def test_after_any_steps_the_labels_are_the_persons(tmp_path, monkeypatch, seed):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(seed)
    person = Person(rng, ["cat", "dog", "eel"] if seed % 2 else [1, 2, 3])
    steps = ["label", "suggest", "audit", "ask", "answer", "correct", "confirm", "sort", "filter"]
    done = []
    for step in ["label", *rng.choice(steps, 14)]:
        getattr(person, step)()
        done.append(f"{step} to {person.path}")
        labels = person.open().labels()
        learnt = {
            i: name.removesuffix(".0") for i, name in zip(person.ids, labels, strict=True) if name
        }
        assert learnt == {row: str(label) for row, label in person.gave.items()}, done


def test_corrections_stay_and_are_learnt_from(filled, lsgc, read, given):
    filled.loc[20:29, "label"] = "fox"
    filled.loc[30, "label_guess"] = ""
    filled.to_csv("filled.csv", index=False)
    said = lsgc("label", "filled.csv", "--refill", "-o", "again.csv").stderr
    assert "1 guess(es) were confirmed and 10 corrected" in said and "most" not in said
    again = read("again.csv")
    assert set(again["label"][20:30]) == {"fox"} and set(again["confidence"][20:31]) == {"1"}
    assert set(given("again.csv")) == {*range(12), *range(20, 31)}


@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table.drop(columns="confidence"),
        lambda table: table.assign(confidence=[f"{float(c):.0%}" for c in table["confidence"]]),
        lambda table: table.assign(confidence=table["confidence"].where(table.index != 50, "0")),
        lambda table: table[["label_guess", "x", "label", "confidence", "y"]],
        lambda table: table.assign(label=table["label"].str.upper()),
    ],
)
def test_no_reformatting_makes_a_label_of_a_guess(filled, lsgc, given, edit):
    edit(filled).to_csv("edited.csv", index=False)
    assert "number: x, y\n" in lsgc("label", "edited.csv", "-o", "again.csv").stderr
    assert list(given("edited.csv")) == list(given("again.csv")) == list(range(12))


@pytest.mark.parametrize(
    ("edit", "warning"),
    [
        (lambda table: table.assign(confidence=1), "may have rounded or emptied confidence"),
        (lambda table: table.assign(label=table["label"].replace("cat", "puss")), "renamed"),
    ],
)
def test_a_change_to_very_many_guesses_draws_a_warning(filled, lsgc, edit, warning):
    edit(filled).to_csv("edited.csv", index=False)
    assert warning in lsgc("label", "edited.csv", "-o", "again.csv").stderr


def test_classes_that_are_equal_as_numbers_can_be_corrected(truth, lsgc, read, given):
    read("a.csv").replace({"cat": "1.1", "dog": "1.10"}).to_csv("a.csv", index=False)
    lsgc("label", "a.csv", "-o", "filled.csv")
    filled = read("filled.csv")
    filled.loc[13, "label"] = "1.1"
    filled.to_csv("filled.csv", index=False)
    assert given("filled.csv").keys() == {*range(12), 13}


def test_rows_filled_from_another_table_stay_guesses(truth, lsgc, read, given):
    read("a.csv")[["x", "y"]][30:].to_csv("june.csv", index=False)
    said = lsgc("label", "june.csv", "--learn-from=a.csv", "-o", "out.csv").stdout
    assert "of the 60 filled rows" in said
    assert lsgc("label", "out.csv", "--refill", "-o", "again.csv").stdout == said
    assert list(given("again.csv")) == list(range(60, 72))
    assert "no class" in lsgc("label", "out.csv", "--no-settings", "-o", "x.csv", status=2).stderr


def test_an_earlier_releases_table_survives_edits(filled, given, caplog, lsgc):
    earlier = filled.drop(columns="label_guess")
    earlier.loc[:1, "label"], earlier.loc[50, "confidence"] = "", "0"
    earlier.to_csv("earlier.csv", index=False)
    assert list(given("earlier.csv")) == list(range(2, 12))
    earlier[12:].to_csv("guesses.csv", index=False)
    assert given("guesses.csv", refill=True) == {}
    lsgc("suggest", "guesses.csv", "-o", "out.csv")
    assert "--number confidence" in caplog.text and "--refill" in caplog.text


@pytest.mark.parametrize("flags", [[], ["--refill"], ["--number=confidence", "--refill"]])
def test_a_users_own_confidence_and_labels_are_untouched(truth, lsgc, read, given, flags):
    own = read("a.csv").assign(confidence=["1"] * 9 + ["0.8"] * 3 + ["0.5"] * 78)
    own.loc[10, "label"] = "fox"
    own.to_csv("own.csv", index=False)
    lsgc("label", "own.csv", *flags, "-o", "out.csv")
    read("out.csv").drop(columns="confidence_2").to_csv("out.csv", index=False)
    lsgc("label", "out.csv", "--refill", "-o", "again.csv")
    assert read("again.csv")["confidence"].equals(own["confidence"])
    assert given("again.csv") == own["label"][:12].to_dict()


def test_a_users_own_label_guess_is_refused(truth, lsgc, read):
    read("a.csv").assign(label_guess="cat").to_csv("own.csv", index=False)
    assert "rename or drop yours" in lsgc("label", "own.csv", "-o", "out.csv", status=2).stderr


def test_a_table_works_without_its_settings(filled, given):
    shutil.copy("filled.csv", "alone.csv")
    assert given("alone.csv") == given("a.csv")
