"""Rows with a single filled cell, which may be data or a note under the table."""

import pandas as pd
from click.testing import CliRunner

from lsgc_cli.cli import main
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.table import Table


def test_unlabelled_texts_at_the_end_are_not_taken_for_notes(tmp_path):
    rows = [f"message {at} on {('my card', 'a loan')[at % 2]},," for at in range(60)]
    for at in (0, 1, 2, 3, 50, 51):
        rows[at] = f"{rows[at][:-1]}{('card', 'loan')[at % 2]},checked"
    source, output = tmp_path / "texts.csv", tmp_path / "out.csv"
    source.write_text("\n".join(["text,label,remark", *rows]))
    options = ["--text", "text", "--ignore", "remark", "-o", str(output)]
    assert CliRunner().invoke(main, ["label", str(source), *options]).exit_code == 0
    assert pd.read_csv(output)["label"].tolist() == ["card", "loan"] * 30


def test_a_table_of_phrases_whose_rows_may_be_short_is_no_list_of_texts(tmp_path):
    rows = [f"Ann Lee {n}; Old Town{'; head chef' if n % 2 else ''}" for n in range(20)]
    (path := tmp_path / "t.txt").write_text("\n".join(["first name; home town; her job", *rows]))
    assert Table(path, TableFormat(), label_optional=True).cells.shape == (20, 3)
