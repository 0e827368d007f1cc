from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from lsgc_cli.datasets.layout import TableFormat
from lsgc_cli.datasets.table import Table
from lsgc_cli.datasets.writers import write_table


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """Copy a table of three rows, with a label for the last and a new column."""
    monkeypatch.chdir(tmp_path)

    def write(source, output, label="1"):
        table = Table(Path(source), TableFormat(label="kind"))
        write_table(table, Path(output), {"kind": [None, None, label], "new": [1, 2, ""]})

    return write


def values(sheet):
    return [list(row) for row in sheet.values]


def test_cells_of_a_text_file_come_back_as_they_were(copy):
    names = ['"Big" Joe', '5" bird', " spaced "]
    Path("in.csv").write_text("name,n,kind\n{},1.50,1\n{},007,2\n{},NA,\n".format(*names))
    copy("in.csv", "out.tsv")
    after = pd.read_csv("out.tsv", sep="\t", dtype=str, keep_default_na=False)
    assert after.T.values.tolist() == [names, ["1.50", "007", "NA"], list("121"), ["1", "2", ""]]


def test_text_becomes_numbers_only_where_nothing_is_lost(copy):
    Path("in.csv").write_text("zip;n;note;kind\n007;1,5;=1+1;1\n12;2;a\x1bb;2\n13;;@x;\n")
    copy("in.csv", "out.xlsx")
    copy("in.csv", "out.parquet")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert values(sheet)[1] == ["007", 1.5, "=1+1", 1, 1] and sheet["C2"].data_type == "s"
    assert list(parquet.read_table("out.parquet").to_pydict().values()) == [
        ["007", "12", "13"],
        [1.5, 2, None],
        ["=1+1", "a\x1bb", "@x"],
        [1, 2, 1],
        [1, 2, None],
    ]


def test_a_workbook_keeps_its_types_title_formats_and_other_sheets(copy):
    book, day = openpyxl.Workbook(), datetime(2024, 3, 1)
    rows = [["Birds"], ["a", "b", "c", "kind"], [day, "007", True, 1], [], [day, 2.5, False, 2]]
    for row in [*rows, [day, 3, True]]:
        book.active.append(row)
    book.active["B5"].number_format = "0.00%"
    book.create_sheet("Notes").append(["=1+1"])
    book.active.merge_cells("D5:D6")
    book.save("in.xlsx")
    copy("in.xlsx", "out.xlsx")
    after = openpyxl.load_workbook("out.xlsx")
    assert values(after.active)[2:] == [
        [day, "007", True, 1, 1],
        [None] * 5,
        [day, 2.5, False, 2, 2],
        [day, 3, True, 1, None],
    ]
    assert after.active["B5"].number_format == "0.00%" and after.active["A1"].value == "Birds"
    assert values(after["Notes"]) == [["=1+1"]]


@pytest.mark.parametrize("kind", [pa.int8(), pa.string(), pa.dictionary(pa.int8(), pa.string())])
def test_parquet_keeps_its_types(copy, kind):
    labels = pa.array(["1", "2", None]).cast(kind)
    numbers = {"big": [2**60 + 1, None, 3], "small": pa.array([0.1, 0.2, 0.3], pa.float32())}
    parquet.write_table(pa.table({**numbers, "kind": labels}), "in.parquet")
    copy("in.parquet", "out.parquet")
    before, after = parquet.read_table("in.parquet"), parquet.read_table("out.parquet")
    assert after.select(list(numbers)) == before.select(list(numbers))
    assert after["kind"].type == before["kind"].type
    assert after["kind"].cast(pa.string()).to_pylist() == ["1", "2", "1"]


def test_text_does_not_become_a_formula_in_csv(copy):
    frame = pd.DataFrame({"note": ["=1+1", "-5", "@SUM(A1)"], "n": [1, -2, 3], "kind": "1"})
    frame.to_parquet("in.parquet")
    copy("in.parquet", "out.csv")
    assert pd.read_csv("out.csv")["note"].tolist() == ["'=1+1", "-5", "'@SUM(A1)"]
