"""The labels that are learnt from are those that a person gave, and no others."""

import shutil

import pytest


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
