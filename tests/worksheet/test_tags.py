import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from pyarrow import parquet

from lsgc_cli.cli import main
from lsgc_cli.errors import InputError
from lsgc_cli.worksheet import class_editing
from lsgc_cli.worksheet.answers import Answer
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import NeedsConfirmation

N_GIVEN = 45


@pytest.fixture
def truth(tmp_path, monkeypatch, complaints):
    """Write a.csv, whose first rows have tags, and give every row's true label."""
    monkeypatch.chdir(tmp_path)
    labels = np.array([";".join(tags) or "-" for tags in complaints[1]], object)
    write("a.csv", complaints[0], labels[:N_GIVEN])
    return labels


def write(name, texts, labels):
    pd.DataFrame({"text": pd.Series(texts), "label": pd.Series(labels)}).to_csv(name, index=False)


def write_records(name, rows):
    if name.endswith(".parquet"):
        parquet.write_table(pa.Table.from_pylist(rows), name)
    else:
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def read_labels(name):
    if name.endswith(".parquet"):
        return parquet.read_table(name)["label"].to_pylist()
    return [json.loads(line)["label"] for line in Path(name).read_text().splitlines()]


def test_label_fills_in_sets_and_gives_each_tags_figures(truth, lsgc, read, given):
    printed = lsgc("label", "a.csv", "--as", "tags", "-o", "out.csv").stdout.splitlines()
    assert printed[0].split() == ["given", "filled", "recall", "precision", "tag"]
    n_given, n_filled, _, _, tag = printed[1].split()
    labels = read("out.csv")["label"]
    assert (tag, int(n_given)) == ("price", sum("price" in label for label in truth[:N_GIVEN]))
    assert int(n_filled) == labels[N_GIVEN:].str.contains("price").sum()
    assert np.mean(labels == truth) > 0.9 and (labels[N_GIVEN:] == "-").any()
    assert given("out.csv") == dict(enumerate(truth[:N_GIVEN]))


def test_order_spaces_and_repeats_change_nothing_and_stay(truth, complaints, lsgc, read):
    untidy = [" ; ".join([*label.split(";")[::-1], label.split(";")[0]]) for label in truth]
    write("b.csv", complaints[0], untidy[:N_GIVEN])
    for name in "ab":
        lsgc("label", f"{name}.csv", "--as", "tags", "-o", f"{name}-out.csv")
    clean, other = read("a-out.csv"), read("b-out.csv")
    assert clean[N_GIVEN:].equals(other[N_GIVEN:])
    assert other["label"][:N_GIVEN].tolist() == untidy[:N_GIVEN]


def test_a_reordered_guess_is_still_a_guess_and_a_changed_one_a_label(truth, lsgc, read, given):
    lsgc("label", "a.csv", "--as", "tags", "-o", "out.csv")
    table = read("out.csv")
    reordered, changed = table.index[table["label_guess"] == "price;wait"][:2]
    table.loc[[reordered, changed], "label"] = "wait; price", "wait"
    table.to_csv("out.csv", index=False)
    assert given("out.csv") == dict(enumerate(truth[:N_GIVEN])) | {changed: "wait"}


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_lists_are_tags_without_a_flag_and_stay_lists(truth, complaints, lsgc, read, given, suffix):
    lists = [label.split(";")[::-1] if row < N_GIVEN else [] for row, label in enumerate(truth)]
    rows = [{"text": text, "label": tags} for text, tags in zip(complaints[0], lists, strict=True)]
    write_records(f"a.{suffix}", rows)
    assert "taken as tags" in lsgc("label", f"a.{suffix}", "-o", f"out.{suffix}").stderr
    filled = read_labels(f"out.{suffix}")
    assert filled[:N_GIVEN] == lists[:N_GIVEN] and ["price", "wait"] in filled[N_GIVEN:]
    assert len(given(f"out.{suffix}")) == N_GIVEN
    lsgc("label", f"out.{suffix}", "-o", "out.csv")
    assert read("out.csv")["label"].tolist() == [";".join(tags) for tags in filled]
    lsgc("label", "out.csv", "-o", f"back.{suffix}")
    assert list(map(sorted, read_labels(f"back.{suffix}"))) == list(map(sorted, filled))
    lsgc("group", f"a.{suffix}", "-o", f"groups.{suffix}")
    assert read_labels(f"groups.{suffix}") == lists


def test_a_typed_file_keeps_text_as_text_and_numbers_as_numbers(truth, lsgc):
    xs = np.linspace(0, 3, 60).tolist()
    sets = [([1] if x < 1 else [1, 2] if x < 2 else [2]) for x in xs]
    for name, spell in (("numbers", list), ("text", lambda tags: ";".join(map(str, tags)))):
        labels = [spell(tags) if row % 3 else None for row, tags in enumerate(sets)]
        write_records("a.parquet", [{"x": x, "label": y} for x, y in zip(xs, labels, strict=True)])
        lsgc("label", "a.parquet", "--as", "tags", "-o", f"{name}.parquet")
        assert read_labels(f"{name}.parquet")[30] == spell([1, 2])


@pytest.mark.parametrize(
    ("labels", "advice"),
    [
        (["a", "b", "a;b"], "give --as tags;"),
        (["a#b", "b#a", "c"], "give --as tags --tag-separator '#'"),
        (["food/fruit", "food/bread", "food"], None),
        (["1,2", "2,1", "1"], None),
    ],
)
def test_text_stays_classes_and_a_warning_names_the_flag(truth, complaints, lsgc, labels, advice):
    write("b.csv", complaints[0], labels * 3)
    said = lsgc("label", "b.csv", "-o", "out.csv").stderr
    assert advice in said if advice else "--as tags" not in said
    assert "--as tags" not in lsgc("label", "b.csv", "--as", "classes", "-o", "c.csv").stderr


def test_another_separator_is_used_and_remembered(truth, complaints, lsgc, read, given):
    write("b.csv", complaints[0], [label.replace(";", ", ") for label in truth[:N_GIVEN]])
    lsgc("label", "b.csv", "--tag-separator", ", ", "-o", "out.xlsx")
    lsgc("label", "out.xlsx", "--refill", "-o", "out.csv")
    assert "price,wait" in read("out.csv")["label_guess"].tolist()
    assert len(given("out.csv")) == N_GIVEN


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--balanced"], "--balanced is for classes"),
        (["--blank", "-"], "means that none applies"),
        (["--classes", "a;b,c"], "'a;b' cannot be a tag"),
        (["--tag-separator", "and"], "no letter"),
        (["--classes", ",".join(f"t{n}" for n in range(500))], "limit of 500 tags"),
    ],
)
def test_what_does_not_go_with_tags_is_refused(truth, lsgc, flags, cause):
    assert cause in lsgc("label", "a.csv", "--as", "tags", *flags, "-o", "o.csv", status=2).stderr
    assert not Path("o.csv").exists()


def test_ask_takes_names_shortcuts_and_none(truth, read):
    replies = "wait ; price", "#2 #1", "-", ";", "pricee;wait", "new", "skip", "quit"
    arguments = ["suggest", "a.csv", "--as", "tags", "--ask", "-o", "out.csv"]
    printed = CliRunner().invoke(main, arguments, "\n".join(replies), catch_exceptions=False).stdout
    offers = [line.split() for line in printed.splitlines() if line.startswith("Likely")]
    likely = ";".join(sorted([offers[1][2], offers[1][5]]))
    answers = read("out.csv")["label"][N_GIVEN:]
    assert sorted(answers[answers != ""]) == sorted(["price;wait", likely, "-", "new"])
    assert "'pricee' would be a new tag, beside 'price'" in printed and "New tag 'new'" in printed


def test_an_audit_counts_wrong_sets_whatever_their_spelling(truth, lsgc, read):
    lsgc("label", "a.csv", "--as", "tags", "-o", "filled.csv")
    lsgc("audit", "filled.csv", "-n", 200, "-o", "audit.csv")
    table = read("audit.csv")
    drawn = table["label_audit"] != ""
    truth[-1] = "noise"
    answers = ["; ".join(label.split(";")[::-1]).capitalize() for label in truth[drawn]]
    table.loc[drawn, "label"] = answers
    table.to_csv("audit.csv", index=False)
    done = lsgc("audit", "audit.csv", "--per-class", "--format", "csv")
    Path("figures.csv").write_text(done.stdout)
    figures = read("figures.csv").set_index(["quantity", "class"])["estimate"]
    assert float(figures["error", ""]) == np.mean(table["label_guess"][drawn] != truth[drawn]) > 0
    share = np.mean(["staff" in label for label in truth])
    assert float(figures["share", "staff"]) == pytest.approx(share)
    assert ("precision", "wait") in figures and "new tags" in done.stderr


def test_merge_compares_sets_and_measures_agreement_tag_by_tag(truth, complaints, lsgc, read):
    write("one.csv", complaints[0][:6], ["a;b", "a", "-", "b;c", "c", "a"])
    theirs = [["b", "a"], ["a", "b"], ["-"], ["c"], ["c"], []]
    pairs = zip(complaints[0][:6], theirs, strict=True)
    write_records("two.jsonl", [{"text": text, "label": tags} for text, tags in pairs])
    printed = lsgc("merge", "one.csv", "two.jsonl", "-o", "out.csv").stdout
    merged = read("out.csv")
    assert merged["label"].tolist() == ["a;b", "", "-", "", "c", "a"]
    assert merged["label_votes"][1] == "one.csv: a; two.jsonl: a;b" and "       2  b" in printed
    # Two rows differ by one tag. Of the ten labels, a, b and c are each on four.
    within, by_chance = 2 * 2, 3 * 2 * 4 * 6 / 9
    assert f"alpha: {1 - within / by_chance:.3f}" in printed


def test_answers_outlast_a_kill_and_slips_are_queried(truth, page, given):
    work = page(take_as="tags")
    work.hold_back_saving()
    work.give({50: "wait; price", 51: "–"})
    with pytest.raises(NeedsConfirmation) as query:
        work.keeper.give([Answer(52, "wait;stafff")], "asked", is_meant=False)
    assert query.value.alternative == "staff;wait"
    work.kill()
    assert [given("out.csv")[row] for row in (50, 51)] == ["price;wait", "-"]


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("cost", ["cost", "cost;wait", "wait"]),
        ("wait", ["wait", "wait", "wait"]),
        ("", ["-", "wait", "wait"]),
    ],
)
def test_a_tag_is_renamed_merged_or_removed_within_each_label(truth, page, new, expected):
    work = page(take_as="tags")
    work.give({50: "price", 51: "price;wait", 52: "wait"})
    before = work.sheet.record.given.copy()
    change = class_editing.replace_class(work.sheet, "price", new)
    assert work.sheet.record.given[50:53].tolist() == expected
    assert "price" not in work.keeper.known_names()
    work.keeper.undo(change)
    np.testing.assert_array_equal(work.sheet.record.given, before)
    with pytest.raises(InputError, match="cannot be a tag"):
        class_editing.replace_class(work.sheet, "price", "a;b")


def test_corrections_stay_when_the_data_grows_and_the_flag_is_left_out(
    truth, complaints, page, given
):
    write("a.csv", complaints[0][:100], ["wait; price", "wait;price", "staff"])
    work = page(take_as="tags")
    work.give({0: "staff", 1: ""})
    work.stop()
    write("a.csv", complaints[0], ["wait; price", "wait;price", "staff", "wait ; staff"])
    page().stop()
    assert given("out.csv") == {0: "staff", 2: "staff", 3: "staff;wait"}


def test_a_table_that_is_learnt_from_keeps_its_own_separator(truth, complaints, lsgc, given):
    write("b.csv", [f"{text}!" for text in complaints[0]], ["price,wait", "staff"])
    lsgc("label", "a.csv", "--as", "tags", "-o", "ours.csv")
    lsgc("label", "b.csv", "--tag-separator", ",", "-o", "theirs.csv")
    lsgc("label", "ours.csv", "--learn-from", "theirs.csv", "-o", "out.csv")
    assert list(given("out.csv").values()) == [*truth[:N_GIVEN], "price;wait", "staff"]


def test_a_warning_names_a_separator_that_was_forgotten(truth, complaints, lsgc):
    write("b.csv", complaints[0], ["price,wait", "wait", "price"])
    assert "--tag-separator ','" in lsgc("label", "b.csv", "--as=tags", "-o", "out.csv").stderr


def test_lists_of_tags_outlast_work_on_another_column(truth, complaints, lsgc, given):
    rows = [
        {"text": text, "label": label.split(";"), "mood": "ab"[row % 2]}
        if row < N_GIVEN
        else {"text": text}
        for row, (text, label) in enumerate(zip(complaints[0], truth, strict=True))
    ]
    write_records("a.jsonl", rows)
    lsgc("label", "a.jsonl", "-o", "one.jsonl")
    for output in ("two.csv", "two.parquet"):
        lsgc("label", "one.jsonl", "--label", "mood", "-o", output)
        assert given(output, label="label") == dict(enumerate(truth[:N_GIVEN]))


def test_an_audit_follows_a_tag_that_was_renamed_in_a_spreadsheet(truth, lsgc, read):
    lsgc("label", "a.csv", "--as", "tags", "-o", "filled.csv")
    lsgc("audit", "filled.csv", "-n", 20, "-o", "audit.csv")
    table = read("audit.csv")
    table["label"] = table["label"].mask(table["label_audit"] != "", table["label_guess"])
    for column in ("label", "label_guess"):
        table[column] = table[column].str.replace("price", "zloty")
    table.to_csv("audit.csv", index=False)
    printed = lsgc("audit", "audit.csv", "--format", "csv").stdout
    assert "error,,0.0," in printed and "zloty" in printed and "price" not in printed


def test_a_models_empty_list_is_a_guess_that_no_tag_applies(truth, complaints, lsgc):
    write_records("a.jsonl", [{"text": x, "says": y} for x, y in zip(*complaints, strict=True)])
    said = lsgc("audit", "a.jsonl", "--guesses=says", "--as=tags", "-o", "audit.csv").stderr
    assert "of the 150 guesses" in said


def test_blanks_that_may_mean_no_tag_draw_a_warning(truth, complaints, lsgc, read):
    write("b.csv", complaints[0], ["price", "wait"])
    assert "- for none" in lsgc("suggest", "b.csv", "--as=tags", "-o", "round.csv").stderr
    table = read("round.csv")
    table.loc[table["label_next"] == "1", "label"] = "staff"
    table.to_csv("round.csv", index=False)
    assert "19 numbered row(s) are blank" in lsgc("label", "round.csv", "-o", "out.csv").stderr
    lists = [["a", "b"], ["a"], [], None]
    write_records("c.jsonl", [{"x": x + 0.5, "label": tags} for x, tags in enumerate(lists)])
    assert "1 empty list(s) count as no label" in Worksheet(Path("c.jsonl")).warnings[0]
