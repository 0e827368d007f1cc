import bz2
import gzip
import lzma
import struct
import zipfile
from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from openpyxl.chart import BarChart, Reference
from pyarrow import parquet
from scipy import io, sparse

from lsgc_cli.columns.cells import STRAY_SHARE
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.errors import InputError
from lsgc_cli.tables import limits
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.table import Table
from lsgc_cli.tables.writers import write_table

CLEAN = "a,kind,b\n1.5,NA,2\n-3,None,4.25\n5,,6\n"
ROWS = [[1.5, 2], [-3, 4.25], [5, 6]]


@pytest.fixture
def load(tmp_path):
    def read(content=None, name="t.csv", real_target=False, **layout):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        layout = {"label": "kind", **layout} if name.startswith("t.") else layout
        return DatasetSpec(path=tmp_path / name, **layout).load(tmp_path, real_target)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("1.5", '"1,5"').replace("4.25", '"4,25"'),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("-", "\u2212"),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "Birds by kind; spring, 2026\n\n" + CLEAN,
        '"a","kind","b, c"' + CLEAN[8:],
        '"a\n(cm)",kind,"b\n(g)"' + CLEAN[8:],
        'a,kind,"b; c"' + CLEAN[8:],
        "a;b,kind,c" + CLEAN[8:],
        "a,KIND,a" + CLEAN[8:],
        "Target,kind\n" + CLEAN,
        "Target,kind,\n" + CLEAN,
        "0,kind,1" + CLEAN[8:],
        CLEAN.replace("5,,6", "a,kind,b\n5,,6"),
        CLEAN + "\nSource: a field guide\n",
        CLEAN.replace("-3", "(3)"),
        "a,kind,b\n$1.50,NA,2 kg\n-$3,None,4.25 kg\n$5,,6 kg\n",
        "a    b     kind\n1.5  2     NA\n -3  4.25  None  \n5    6\n",
        '"a" "kind" "b"\n"x" 1.5 "NA" 2\n"y" -3 "None" 4.25\n"z" 5 "" 6\n',
        "a, cm;kind;b, g" + CLEAN[8:].replace(",", ";").replace(".", ","),
    ],
)
def test_tables_as_people_save_them(load, text):
    data = load(text)
    assert (data.X.tolist(), data.y.tolist(), data.classes) == (ROWS, [0, 1, -1], ["NA", "None"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("4.25", "high"), "row 3, column 'b': 'high' is not a number"),
        (CLEAN.replace("4.25", "12 kg"), "row 3, column 'b': '12 kg' is not a number"),
        (CLEAN.replace("4.25", "inf"), "row 3, column 'b': 'inf' is infinite"),
        ("a,kind\n" + "".join(f"{i}.5,x\n<0.{i},y\n" for i in range(20)), "'<0.0' is not a"),
        ("a kind b\n1 x 2\n3 4\n5 y 6\n", "row 3 has 2 cells"),
        ("a,kind\n03/04/2024,x\n05/04/2024,y\n", "row 2, .* give --dates day-first"),
        ("2.5,3.1,x\n2.2,3.4,y\n", "--no-header"),
        ("2.5,3.1,x\n2.2,3.4,kind\n2.1,3.3,y\n", "--no-header"),
        ("2.5,2.1,kind\n2.2,3.4,kind\n2.1,3.3,y\n", "--no-header"),
        ("2,3,kind\n2,5,kind\n1,3,y\n", "--no-header"),
        ("red,big,x\nred,small,y\nblue,big,x\n", "--no-header"),
        ("a,b,kind\n" + "2.2,3.3,x\n" * 9 + "20,30,\n", "row 11: the last row is the total"),
        (CLEAN + "Total,,12\n", "row 5: the last row is the total"),
        ("a,kind\n1,x\n".encode("utf-16-le"), "not UTF-8 text"),
        (CLEAN + "1,x,2,3\n", "row 5 has 4 cells"),
        (CLEAN.replace("kind", "kinds"), "did you mean 'kinds'"),
        (CLEAN.replace("b\n", "kind\n"), "two columns"),
        ("a;kind\n1,234;x\n2;y\n", "row 2, column 'a': '1,234' may have a decimal or a thousands"),
        ('a,kind\n"1,234",x\n2.5,y\n', "remove thousands marks"),
        ("a,kind\n" + "2,x\n" * 9 + "18,\n", "the last row is the total"),
        ('a,kind\n1,x\n2,"y\n3,x\n4,y\n', "row 3: a stray quote"),
        ('a\tkind\n1\tx\n2\t"\n3\t"\n4\ty\n', "row 3: a stray quote"),
        ("a,kind\n", "no rows"),
        ("", "no header"),
        ("a,kind\n1,é\n".encode("cp1252"), "not UTF-8 text; name its encoding"),
    ],
)
def test_a_fault_in_a_table_is_named(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_options_settle_what_is_ambiguous(load):
    content = "id;a;kind\nx;1,234;é\ny;2;-1\n".encode("cp1252")
    data = load(content, encoding="cp1252", decimal=",", ignore="id")
    assert (data.X.tolist(), data.classes) == ([[1.234], [2]], ["-1", "é"])


def test_suspicious_labels_draw_a_warning(load, caplog):
    assert len(load("a,kind\n1,owl\n2,Owl\n3,1\n4,1.0\n5,NA\n").classes) == 5
    for warning in (
        "'Owl' and 'owl' count as two",
        "'1' and '1.0' count",
        "'NA' counts as a class",
    ):
        assert warning in caplog.text


def test_a_cell_may_span_lines(load):
    assert load('a,kind\n1,"x,\ny"\n2,z\n').classes == ["x,\ny", "z"]


def test_a_real_target_may_be_missing(load):
    data = load("a;kind\n1;0,5\n2;\n3;NA\n", real_target=True, blank="NA")
    assert data.y[0] == 0.5 and list(data.labelled) == [True, False, False]


def test_a_table_past_the_limit_is_refused(load, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "values", 5)
    with pytest.raises(InputError, match="over the limit"):
        load(CLEAN)


def test_array_formats_agree(load, tmp_path):
    np.savez(tmp_path / "a.npz", X=ROWS, y=[-1, 1, -1])
    io.savemat(tmp_path / "b.mat", {"X": ROWS, "Y": [[-1], [1], [-1]]})
    io.savemat(tmp_path / "c.mat", {"fea": sparse.csr_matrix(ROWS), "gnd": [-1.0, 1.0, -1.0]})
    (tmp_path / "d.txt").write_text("-1 1:1.5 2:2\n+1 1:-3 2:4.25\n-1 1:5 2:6\n")
    for name in ("a.npz", "b.mat", "c.mat", "d.txt"):
        data = load(name=name)
        assert (data.X.tolist(), data.y.tolist(), data.classes) == (ROWS, [0, 1, 0], ["-1", "1"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(400), "'-v7'"),
        ("a.mat", b"MATLAB 5.0", "a.mat: cannot be read"),
        ("a.npz", b"PK\x03\x04", "a.npz: cannot be read"),
        ("a.svm", "1 1:1 2000000000:1\n", "over the limit"),
        ("a.xlsx", b"", "a.xlsx: cannot be read"),
        ("absent.npz", None, "no such file"),
    ],
)
def test_a_fault_in_an_array_file_is_named(load, name, content, message):
    with pytest.raises(InputError, match=message):
        load(content, name)


def test_other_formats_agree_with_csv(load, tmp_path):
    text = "a,c,d,e,kind\n1.5,x,True,2024-01-31,p\n,y,False,2024-03-01,\n4,x,True,,q\n"
    expected = load(text)
    frame = pd.read_csv(tmp_path / "t.csv", parse_dates=["e"])
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    for suffix, module in (("gz", gzip), ("bz2", bz2), ("xz", lzma)):
        (tmp_path / f"t.csv.{suffix}").write_bytes(module.compress(text.encode()))
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("inner.csv", text)
    for name in ("t.parquet", "t.xlsx", "t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.zip"):
        data = load(name=name)
        assert (data.X.tolist(), data.y.tolist()) == (expected.X.tolist(), [0, -1, 1]), name
    assert expected.X[:, 0].tolist() == [1.5, 2.75, 4] and expected.X.shape == (3, 6)


def test_arff_is_read_and_its_other_dialects_are_named(load):
    head = "@relation r\n@attribute a numeric\n@attribute c {1,2}\n@attribute kind {p,q}\n@data\n"
    data = load(head + "1,1,p\n?,2,?\n3,1,q\n", "t.arff")
    assert (data.X.tolist(), data.y.tolist()) == ([[1, 1, 0], [2, 0, 1], [3, 1, 0]], [0, -1, 1])
    for dialect in (head + "{0 1, 2 p}\n", head.replace("numeric", "string") + "x,1,p\n"):
        with pytest.raises(InputError, match="dialect of ARFF"):
            load(dialect, "t.arff")


def test_a_list_of_numbers_in_parquet_is_a_column_for_each(load, tmp_path):
    pd.DataFrame({"vector": ROWS, "kind": list("pqp")}).to_parquet(tmp_path / "t.parquet")
    assert load(name="t.parquet").X.tolist() == ROWS


def test_a_sheet_is_chosen_by_name(load, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("2024")
    for row in (["a", "kind"], [1.234, 1], ["2,5", 2], ["NA", None]):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="see --sheet"):
        load(name="t.xlsx")
    data = load(name="t.xlsx", sheet=2024)
    assert (data.X[:2, 0].tolist(), data.classes) == ([1.234, 2.5], ["1", "2"])


def test_without_a_header_columns_are_numbered_and_the_label_is_last(load):
    data = load("1.5,2,p\n-3,4.25,q\n5,6,\n", "bare.data", header=False)
    assert (data.X.tolist(), data.y.tolist()) == (ROWS, [0, 1, -1])
    assert load(name="bare.data", header=False, label=2, ignore=3).classes == ["2", "4.25", "6"]


@pytest.mark.parametrize("text", ["name\nAnn Lee\nBo Ek\nCy Wu\n", 'name\n"a, b"\nc d e\nf\n'])
def test_a_single_column_of_text_needs_no_label(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    table = Table(tmp_path / "t.csv", TableFormat(), label_optional=True)
    assert list(table.features) == ["name"] and list(table.labels) == [""] * 3


def test_our_own_header_is_recognised_with_a_label_that_we_added(load):
    assert load("1,2,kind,label_next\n1.5,2,p,1\n", header=False).X.tolist() == ROWS[:1]


def test_a_header_may_be_all_numbers(load):
    assert load("0,1,2\n1.5,2,2\n-3,4.25,1\n5,6,2\n", label=2).X.tolist() == ROWS


def test_thousands_marks_are_read_where_the_decimal_mark_is_sure(load):
    assert load("a;kind\n1.234,5;x\n2.000;y\n").X.tolist() == [[1234.5], [2000]]


def test_a_centre_point_is_no_total(load):
    design = "".join(f"{a},{b},{c},x\n" for a in (-1, 1) for b in (-1, 1) for c in (-1, 1))
    assert len(load(f"a,b,c,kind\n{design}0,0,0,\n").X) == 9


def test_commas_part_the_columns_to_ignore_unless_one_has_that_name(load):
    text = 'a,b,"a,b",c,kind\n1,2,3,4,x\n'
    assert load(text, ignore="a, c").X.tolist() == [[2, 3]]
    assert load(text, ignore="a,b").X.tolist() == [[1, 2, 4]]


def test_unicode_forms_of_a_label_are_one_class(load):
    assert load("a,kind\n1,caf\u00e9\n2,cafe\u0301\n3,caf\u00e9\u200b\n").classes == ["café"]


@pytest.mark.parametrize(
    ("labels", "layout", "warning"),
    [
        (["robin"] * 5 + ["robin."], {}, "'robin' and 'robin.' count as two classes, of 5 and 1"),
        (["robin"] * 5 + ["robbin"], {}, "'robin' and 'robbin'"),
        (["1", "1", "1.00"], {}, "'1' and '1.00'"),
        (["00", "01"], {"blank": "0"}, "no label is '0'"),
        ([f"{n * 1.7:.1f}" for n in range(12)], {}, "look like a quantity"),
        ([f"{n * n}" for n in range(12)], {}, "look like a quantity"),
        ([f"{n}" for n in range(12)], {}, ""),
        (["<=50K."] * 5 + [">50K.", "a", "A", "-1", "1"], {}, ""),
    ],
)
def test_only_suspicious_labels_draw_a_warning(load, caplog, labels, layout, warning):
    load("a,kind\n" + "".join(f"0.5,{label}\n" for label in labels), **layout)
    assert warning in caplog.text and bool(warning) == bool(caplog.text)


@pytest.mark.parametrize("unit", ["bytes when unpacked", "cells in a sheet", "lines", "values"])
def test_packed_files_are_refused_past_a_limit(load, tmp_path, monkeypatch, unit):
    load(CLEAN)
    frame = pd.read_csv(tmp_path / "t.csv")
    frame.to_csv(tmp_path / "t.csv.gz")
    frame.to_excel(tmp_path / "t.xlsx")
    frame.to_parquet(tmp_path / "t.parquet")
    monkeypatch.setitem(limits.LIMITS, unit, 3)
    names = {"cells in a sheet": ["t.xlsx"], "lines": ["t.csv.gz"], "values": ["t.parquet"]}
    for name in names.get(unit, ["t.csv.gz", "t.xlsx"]):
        with pytest.raises(InputError, match=f"over the limit of 3 {unit}"):
            load(name=name)


def test_a_mat_file_may_hold_a_string_object_and_sparse_labels(load, tmp_path):
    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    def flags(matlab_class):
        return element(6, struct.pack("<II", matlab_class, 0))

    # What MATLAB saves for a string or a table: an opaque object, which has no dimensions.
    handle = flags(13) + element(5, struct.pack("<ii", 1, 1)) + element(1, b"")
    names = element(1, b"note") + element(1, b"MCOS") + element(1, b"string")
    opaque = element(14, flags(17) + names + element(14, handle + element(6, bytes(4))))
    io.savemat(tmp_path / "a.mat", {"X": ROWS, "y": sparse.csc_matrix([[0.0], [1], [0]])})
    content = (tmp_path / "a.mat").read_bytes()
    data = load(content[:128] + opaque + content[128:], "a.mat")
    assert (data.X.tolist(), data.y.tolist()) == (ROWS, [0, 1, 0])


@pytest.fixture
def table(tmp_path):
    def read(content=None, name="t.csv", forgiving=False):
        if content is not None:
            (tmp_path / name).write_text(content, "utf-8")
        found = Table(tmp_path / name, TableFormat(label="kind"), parse=False)
        found.parse_features(tolerance=STRAY_SHARE if forgiving else 0)
        return found

    return read


def numbered_rows(form, count=30):
    return "".join(form.format(n=n, kind="xy"[n % 2]) + "\n" for n in range(count))


def test_rows_of_any_length_keep_their_order_and_numbers(table):
    found = table('a,b,kind\n1,2\n3,4,x,,\n\n"5\n",6,y\n7,8,,""\n9,1,z\n')
    assert found.features["a"].to_dict() == {2: 1, 3: 3, 5: 5, 6: 7, 7: 9}
    assert found.labels.tolist() == ["", "x", "y", "", "z"]


def test_a_separator_may_be_any_character(load):
    assert load('a¦kind\n1¦"x¦y"\n2¦z\n', separator="¦").classes == ["x¦y", "z"]


def test_quotes_that_swallow_rows_of_text_are_named(table):
    text = 'kind\ttext\nx\tfine\n\t"late again\n\tlost it\n\ta box of 12"\ny\tfine\n'
    with pytest.raises(InputError, match="row 3: a stray quote"):
        table(text)
    assert "row 3: a quoted cell spans 3 lines" in table(text.replace("\t", ",")).warnings()[0]


def test_further_header_rows_are_neither_data_nor_lost(table, tmp_path):
    headers = 'Start,Duration,kind\nStart Date,In seconds,kind\n"{""Id"": 1}","{""Id"": 2}",q\n'
    found = table(headers + numbered_rows("2024-05-01 09:00:{n:02},{n}.5,{kind}"))
    assert set(found.labels) == {"x", "y"} and len(found.warnings()) == 2
    write_table(found, tmp_path / "out.csv", {})
    assert (tmp_path / "out.csv").read_text().startswith(headers)


def test_a_note_may_stand_under_numbers(table):
    found = table("a,b,kind\n" + numbered_rows("w{kind},{n}.5,") + "Source:,,\n,own survey,\n")
    assert len(found.cells) == 30


def test_a_few_stray_words_are_gaps_where_that_is_allowed(table):
    text = "a,kind\n" + numbered_rows("{n}.5,{kind}") + "PP,x\n"
    found = table(text, forgiving=True)
    assert found.features["a"].isna().sum() == 1 and "'PP' in row 32" in found.warnings()[0]
    for content, forgiving in ((text, False), (text + "PP,x\n" * 9, True)):
        with pytest.raises(InputError, match="'PP' is not a number"):
            table(content, forgiving=forgiving)


def test_a_workbook_may_start_with_a_chart_and_have_dates_as_serials(table, tmp_path):
    book = openpyxl.Workbook()
    for row in (["day", "kind"], [date(1970, 1, 2), "x"], [25571, "y"]):
        book.active.append(row)
    chart = BarChart()
    chart.add_data(Reference(book.active, 1, 2, 1, 3))
    book.create_chartsheet("Chart", 0).add_chart(chart)
    book.save(tmp_path / "t.xlsx")
    content = bytearray((tmp_path / "t.xlsx").read_bytes())
    content[content.index(b"xl/workbook.xml") - 20] ^= 1  # One of the two records of its time.
    (tmp_path / "t.xlsx").write_bytes(content)
    found = table(name="t.xlsx")
    assert found.features["day"].tolist() == [1, 2]


def test_text_under_a_workbooks_name_is_said_to_be_text(load):
    with pytest.raises(InputError, match="is text, not a workbook"):
        load(CLEAN, "t.xls")


def test_json_lines_are_read_and_a_bad_line_is_named(load):
    lines = '{"a": 1.5, "v": [2], "kind": "p"}\n\n{"v": [4.25], "a": -3}\n'
    data = load(lines, "t.jsonl")
    assert (data.X.tolist(), data.y.tolist()) == (ROWS[:2], [0, -1])
    with pytest.raises(InputError, match="row 4 is not a whole JSON object"):
        load(lines + "[1]\n", "t.jsonl")


def test_parquet_as_other_programs_write_it(load, tmp_path):
    vectors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.array(ROWS))
    columns = pa.table({"v": vectors, "kind": pa.array(list("pqp"), pa.string_view())})
    (tmp_path / "t.parquet").mkdir()
    for name, part in (("part-0", columns[:2]), ("part-1", columns[2:])):
        parquet.write_table(part, tmp_path / "t.parquet" / f"{name}.snappy.parquet")
    for name in ("_SUCCESS", ".part-0.crc"):
        (tmp_path / "t.parquet" / name).touch()
    data = load(name="t.parquet")
    assert (data.X.tolist(), data.y.tolist()) == (ROWS, [0, 1, 0])


@pytest.mark.parametrize("name", ["t.arff", "t.dat"])
def test_arff_may_have_accents_plain_dates_and_any_name(load, name):
    head = "% note\n@RELATION r\n@attribute é date\n@attribute kind {café,thé}\n@data\n"
    data = load(head + "1970-01-02T00:00:00,café\n1970-01-03T12:00:00,thé\n", name)
    assert (data.X.tolist(), data.classes) == ([[1], [2.5]], ["café", "thé"])


def test_unused_arrays_are_mentioned(load, tmp_path, caplog):
    np.savez(tmp_path / "a.npz", X=ROWS, y=[0, 1, 0], train_idx=[0])
    load(name="a.npz")
    assert "only X and y are used, and not train_idx" in caplog.text


def test_an_xls_file_is_read_though_it_has_an_archive_inside(load, tmp_path):
    """Excel keeps a workbook's theme in one. LibreOffice, which wrote this file, does not."""
    with zipfile.ZipFile(theme := tmp_path / "theme.zip", "w") as archive:
        archive.writestr("theme/theme1.xml", "<theme/>")
    workbook = (Path(__file__).with_name("files") / "small.xls").read_bytes()
    data = load(workbook + theme.read_bytes().ljust(512, b"\0"), "t.xls")
    assert zipfile.is_zipfile(tmp_path / "t.xls") and data.X.tolist() == ROWS
