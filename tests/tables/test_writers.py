from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from openpyxl.worksheet.table import Table as SheetTable
from pyarrow import parquet

from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.table import Table
from lsgc_cli.tables.writers import write_table


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """Copy a table of three rows, with a label for the last and a new column."""
    monkeypatch.chdir(tmp_path)

    def write(source, output, label="1"):
        table = Table(Path(source), TableFormat(label="kind"))
        return write_table(table, Path(output), {"kind": [None, None, label], "new": [1, 2, ""]})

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


def test_quantities_become_numbers_and_a_lost_spelling_is_mentioned(tmp_path):
    (tmp_path / "t.csv").write_text("a,b,kind\n1.50,2.0,1.10\n2.25,2.5,1.1\n")
    table = Table(tmp_path / "t.csv", TableFormat(label="kind"))
    assert write_table(table, tmp_path / "t.parquet", {}).endswith("such as 1.50 (in 'a')")
    columns = parquet.read_table(tmp_path / "t.parquet").to_pydict()
    assert columns == {"a": [1.5, 2.25], "b": [2, 2.5], "kind": ["1.10", "1.1"]}


@pytest.mark.parametrize("holder", ["table", "filter"])
def test_a_sheets_table_or_filter_takes_in_the_added_column(copy, holder):
    book = openpyxl.Workbook()
    for row in (["a", "kind"], [1, 1], [2, 2], [3]):
        book.active.append(row)
    if holder == "table":
        book.active.add_table(SheetTable(displayName="T", ref="A1:B4"))
    else:
        book.active.auto_filter.ref = "A1:B4"
    book.save("in.xlsx")
    copy("in.xlsx", "out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    if holder == "table":
        assert sheet.tables["T"].ref == "A1:C4" and sheet.tables["T"].column_names[-1] == "new"
    assert (sheet.tables["T"].autoFilter if holder == "table" else sheet.auto_filter).ref == "A1:C4"


def test_other_sheets_and_their_formulas_are_mentioned(copy):
    book = openpyxl.Workbook()
    for row in (["a", "kind"], [1, 1], [2, 2], [3]):
        book.active.append(row)
    book.create_sheet("Sums").append(["=1+1"])
    book.save("in.xlsx")
    assert "other formulas have no values" in copy("in.xlsx", "out.xlsx")
    assert "only the sheet 'Sheet'" in copy("in.xlsx", "out.csv")


def test_pandas_reads_back_its_index_and_nullable_ids(copy):
    ids = pd.array([2**60 + 1, None, 3], "Int64")
    frame = pd.DataFrame({"n": ids, "kind": float("nan")}, pd.Index(list("abc"), name="key"))
    frame.to_parquet("in.parquet")
    copy("in.parquet", "out.parquet", label="owl")
    after = pd.read_parquet("out.parquet")
    pd.testing.assert_series_equal(after["n"], frame["n"])
    assert after["kind"]["c"] == "owl"


def test_a_new_label_is_no_formula_and_reads_back(copy):
    Path("in.csv").write_text("a,kind\n1,x\n2,y\n3,\n")
    assert "leading '" in copy("in.csv", "out.csv", label="=1+1")
    assert "'=1+1" in Path("out.csv").read_text()
    assert Table(Path("out.csv"), TableFormat(label="kind")).labels[-1] == "=1+1"
