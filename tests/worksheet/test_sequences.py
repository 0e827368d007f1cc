"""After any sequence of steps, the labels learnt from are exactly those that the rules give."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lsgc_cli.worksheet.sheet import Worksheet

pytestmark = pytest.mark.extra

FORMATS = {
    ".csv": (pd.read_csv, lambda table, path: table.to_csv(path, index=False)),
    ".xlsx": (
        lambda path: pd.read_excel(path, engine="calamine"),
        lambda table, path: table.to_excel(path, index=False),
    ),
    ".parquet": (pd.read_parquet, lambda table, path: table.to_parquet(path, index=False)),
    ".jsonl": (
        lambda path: pd.read_json(path, lines=True),
        lambda table, path: table.to_json(path, lines=True, orient="records"),
    ),
}


def load(path):
    table = FORMATS[path.suffix][0](path)
    with suppress(ValueError):
        table["label"] = pd.to_numeric(table["label"])
    return table.astype({"label": object})


def save(table, path):
    """As a spreadsheet does, by way of another file."""
    FORMATS[path.suffix][1](table.infer_objects(), temporary := path.with_stem("saving"))
    os.replace(temporary, path)


class Person:
    """Works on a table through lsgc and through pandas, and applies the rules by hand.

    A command's output becomes the input `data`, and the page then writes a new `out`.

    Attributes
    ----------
    in_file : dict
        By id, the labels that the newest file holds.
    journal : dict
        By id, the labels that a row has had since it was first answered on the page, oldest first.
    lost : dict
        By id, an answer that was taken out of the file, which may come back with it.
    is_open : bool
        Whether the page runs, or was killed.
    """

    def __init__(self, rng, classes, lsgc, page):
        self.rng, self.classes, self.lsgc, self.start_page = rng, classes, lsgc, page
        self.count, self.page, self.n_ids = 0, None, 60
        self.go_on_from(self.new_path(), {row: classes[row % 3] for row in range(9)})
        table = self.rows(range(60))
        sizes = table["id"].map({row: "ab"[row % 2] for row in range(6)})
        save(table.assign(label=table["id"].map(self.in_file), size=sizes), self.data)

    def rows(self, ids):
        ids = np.array(ids)
        X = self.rng.normal(size=(len(ids), 2)) + 3 * (ids % 3)[:, None]
        return pd.DataFrame({"id": ids, "x": X[:, 0].round(2), "y": X[:, 1].round(2)})

    def new_path(self):
        self.count += 1
        return Path(f"{self.count}{self.rng.choice(list(FORMATS))}")

    def go_on_from(self, data, labels):
        self.data, self.out, self.in_file, self.older = data, self.new_path(), labels, None
        self.journal, self.lost, self.is_open = {}, {}, False

    @property
    def newest(self):
        return self.out if self.out.exists() else self.data

    def expected(self):
        labels = dict(self.in_file)
        for row, history in self.journal.items() if self.is_open else ():
            label = labels.get(row)
            if label is None or (label in history and label != self.lost.get(row)):
                labels[row] = history[-1]
        return {row: label for row, label in labels.items() if label is not None}

    def note(self, row, was, label):
        self.journal.setdefault(row, [was]).append(label)
        self.lost.pop(row, None)

    def open(self, label="label"):
        sheet = Worksheet(self.newest, {"ignore": ["id"], "label": label})
        return sheet, sheet.table.cells["id"].astype(float).astype(int).to_numpy()

    def as_class(self, text):
        return text if text in self.classes else int(float(text))

    def check(self, done):
        sheet, ids = self.open()
        learnt = {i: name.removesuffix(".0") for i, name in zip(ids, sheet.labels(), strict=True)}
        expected = self.expected()
        assert {i: name for i, name in learnt.items() if name} == {
            row: str(label) for row, label in expected.items()
        }, str(done)
        assert np.sum(self.open("size")[0].labels() != "") == 6, str(done)
        gone = [row for row, history in self.journal.items() if history[-1] and row not in expected]
        if gone or self.lost.keys() - expected.keys():
            assert "are gone from it" in " ".join(sheet.warnings), str(done)

    # Steps on the page.

    def start(self):
        if self.page:
            return
        self.in_file = self.expected()
        for row, history in list(self.journal.items()):
            if (label := self.in_file.get(row)) != history[-1]:
                lost = self.lost.get(row) or history[-1]
                is_lost = lost and label != lost and (label is None or label in history)
                self.note(row, history[-1], label)
                self.lost |= {row: lost} if is_lost else {}
        self.page = self.start_page(self.data, self.out, ignore=["id"], label="label")
        self.is_open = True

    def give(self):
        ids = self.page.sheet.table.cells["id"].astype(float).astype(int).to_numpy()
        at, label = (
            self.rng.choice(np.flatnonzero(ids > 5)[:15]),
            self.classes[self.rng.integers(3)],
        )
        self.page.give(
            {int(at): str(label)}, "audited" if self.page.sheet.record.audit[at] else "asked"
        )
        was = self.expected().get(ids[at])
        self.note(ids[at], was, label)
        return ids[at], was, label

    def answer_on_the_page(self, undoes=False):
        self.start()
        for _ in range(3):
            row, was, label = self.give()
            self.in_file[row] = label
        if undoes:
            self.page.keeper.undo()
            self.note(row, label, was)
            self.in_file[row] = was
        self.page.settle()

    def undo(self):
        self.answer_on_the_page(undoes=True)

    def kill(self):
        self.start()
        self.page.hold_back_saving()
        for _ in range(2):
            row = self.give()[0]
            self.in_file[row] = self.in_file.get(row)
        self.page.kill()
        self.page = None

    def stop(self):
        self.start()
        self.page.stop()
        self.page, self.is_open = None, False

    # Steps in a spreadsheet.

    def saved_elsewhere(self, table, labels):
        before, self.in_file = self.expected(), labels
        save(table, self.newest)
        if self.page:
            self.page.settle()
            self.in_file = after = self.expected()
            for row in before.keys() | after.keys():
                if before.get(row) != after.get(row):
                    self.note(row, before.get(row), after.get(row))
                    self.lost |= {} if row in after else {row: before[row]}

    def edit(self, change):
        table, labels = load(self.newest), {k: v for k, v in self.in_file.items() if v is not None}
        self.saved_elsewhere(change(table, labels), labels)

    def some(self, table, mask):
        return self.rng.permutation(table.index[mask])[:3]

    def guessed(self, table, labels):
        return self.some(table, table["label"].notna() & ~table["id"].isin(labels))

    def type_labels(self):
        def change(table, labels):
            for row in self.some(table, table["label"].isna()):
                labels[table["id"][row]] = table.loc[row, "label"] = self.classes[row % 3]
            return table

        self.edit(change)

    def correct(self):
        def change(table, labels):
            for row in self.guessed(table, labels):
                other = self.classes[self.classes.index(table["label"][row]) - 1]
                labels[table["id"][row]] = table.loc[row, "label"] = other
            return table

        self.edit(change)

    def confirm(self):
        def change(table, labels):
            for row in self.guessed(table, labels):
                ways = [("label_guess", None), ("confidence", 1), ("confidence", None)]
                column, value = ways[self.rng.integers(3)]
                table.loc[row, column] = value
                labels[table["id"][row]] = self.classes[self.classes.index(table["label"][row])]
            return table

        self.edit(change)

    def sort(self):
        self.edit(lambda table, _: table.sort_values(self.rng.choice(["x", "id", "label"])))

    def save_an_older_copy(self):
        """The first time, this only opens the output in the spreadsheet."""
        if self.older:
            self.saved_elsewhere(self.older[0], dict(self.older[1]))
        elif self.out.exists():
            self.older = load(self.out), {k: v for k, v in self.in_file.items() if v is not None}
            self.answer_on_the_page()
            self.kill() if self.rng.random() < 0.3 else None
            self.stop() if self.rng.random() < 0.3 else None
            self.save_an_older_copy()

    def change_the_data(self):
        self.stop()
        table, self.older = load(self.data), None
        deleted = self.some(table, (table["id"] > 5) & ~self.is_drawn(table))
        for row in table["id"][deleted]:
            for labels in (self.in_file, self.journal, self.lost):
                labels.pop(row, None)
        added = self.rows([self.n_ids, self.n_ids + 1])
        self.n_ids += 2
        save(pd.concat([table.drop(index=deleted), added], ignore_index=True), self.data)
        self.start()
        assert "2 row(s) were added, 3 row(s) were removed" in self.page.said

    def is_drawn(self, table):
        return table["label_audit"].notna() if "label_audit" in table else table["id"] < 0

    # Commands.

    def run(self, command, *arguments, label="label"):
        if self.page:
            self.page.kill()
            self.page = None
        output, labels = self.new_path(), self.expected()
        flags = ["--ignore=id", f"--label={label}", "-o", output]
        said = self.lsgc(command, self.newest, *arguments, *flags).stderr
        self.go_on_from(output, labels)
        return said

    def label(self):
        self.run("label")

    def refill(self):
        sheet, ids = self.open()
        audit, keys = sheet.keeper.audit, sheet.table.keys
        confirmed = audit.confirmed if audit and audit.answers is None else []
        self.run("label", "--refill")
        for at in np.flatnonzero(np.isin(keys, confirmed)):
            self.in_file.setdefault(ids[at], self.as_class(sheet.record.guess[at]))

    def suggest(self):
        self.run("suggest", "-n", 3)

    def fill_a_second_column(self):
        self.run("label", "--refill", label="size")

    def audit(self):
        self.refill()
        self.run("audit", "-n", 10)
        self.confirm()
        said, table = self.run("audit", "-n", 25), load(self.data)
        asked_anew = table["id"][table["label"].isna() & table["id"].isin(self.in_file)]
        assert not len(asked_anew) or f"{len(asked_anew)} of them were confirmed" in said
        for row in asked_anew:
            del self.in_file[row]

    def merge(self):
        """A colleague has labelled a few rows of a bare copy."""
        table, ours = load(self.newest), self.expected()
        ids = table["id"][self.some(table, table["id"] > 5)]
        theirs = {row: self.classes[self.rng.integers(3)] for row in ids}
        copy = table[["id", "x", "y"]].assign(label=table["id"].map(theirs))
        save(copy, path := self.new_path())
        sheet, ids = self.open()
        drawn = np.flatnonzero(sheet.record.audit)
        guesses = {ids[at]: self.as_class(sheet.record.guess[at]) for at in drawn}
        asked_anew = {row for row in theirs if theirs[row] == guesses.get(row)} - ours.keys()
        said = self.run("merge", path)
        assert not asked_anew or f"{len(asked_anew)} row(s) of the audit" in said
        disputed = {row for row in theirs if ours.get(row, theirs[row]) != theirs[row]}
        blank = disputed | asked_anew
        self.in_file = {row: label for row, label in (ours | theirs).items() if row not in blank}


STEPS = [
    *("answer_on_the_page", "undo", "kill", "stop", "save_an_older_copy", "change_the_data"),
    *("answer_on_the_page", "save_an_older_copy", "type_labels", "correct", "confirm", "sort"),
    *("label", "refill", "suggest", "fill_a_second_column", "audit", "merge"),
]


def walk(seed, n_steps, lsgc, page):
    rng = np.random.default_rng(seed)
    person = Person(rng, ["cat", "dog", "eel"] if seed % 2 else [1, 2, 3], lsgc, page)
    done = []
    for step in ["label", *rng.choice(STEPS, n_steps).tolist()]:
        done.append(f"{step} on {person.newest}")
        getattr(person, step)()
        person.check(done)


@pytest.mark.parametrize(
    "seed", [*range(2), *(pytest.param(seed, marks=pytest.mark.extra) for seed in range(2, 24))]
)
def test_after_any_steps_the_labels_are_those_of_the_rules(tmp_path, monkeypatch, lsgc, page, seed):
    monkeypatch.chdir(tmp_path)
    walk(seed, 16, lsgc, page)
