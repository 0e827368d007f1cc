"""The size of a sheet, and what a changed copy of a workbook keeps."""

import io
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.drawing.image import Image as SheetImage
from openpyxl.styles import Font
from openpyxl.worksheet.datavalidation import DataValidation
from PIL import Image

from lsgc_cli.errors import InputError
from lsgc_cli.tables import limits
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.table import Table
from lsgc_cli.tables.writers import write_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ROWS = [["size", "label"], [1.5, "owl"], [2.5, "jay"], [4.5, None]]
FILLED = [*ROWS[:3], [4.5, "owl"]]
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def book(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.create_sheet("Notes").append(["Read me"])
    return book


def save(book, *edits):
    """Save as in.xlsx. Each edit is a part's name, a pattern in it, and its replacement."""
    book.save(content := io.BytesIO())
    with zipfile.ZipFile(content) as source, zipfile.ZipFile("in.xlsx", "w") as target:
        parts = {name: source.read(name) for name in source.namelist()}
        for name, pattern, replacement in edits:
            text, n_found = re.subn(pattern, replacement, parts[name].decode())
            assert n_found, pattern
            parts[name] = text.encode()
        for name, part in parts.items():
            target.writestr(name, part)


def read(name="in.xlsx", **layout):
    return Table(Path(name), TableFormat(**layout))


def fill():
    """Fill the last label, and give the line on losses."""
    loss = write_table(read(), Path("out.xlsx"), {"label": [None, None, "owl"]})
    assert read("out.xlsx").labels.tolist() == ["owl", "jay", "owl"]
    return loss


def add_picture(sheet):
    Image.new("RGB", (2, 2)).save("picture.png")
    sheet.add_image(SheetImage("picture.png"), "C3")


def test_far_cells_that_only_have_a_format_do_not_count(book):
    book.active["XFD1048576"].font = Font(bold=True)
    save(book)
    assert fill() == ""


def test_only_the_sheet_that_is_read_counts(book):
    book["Notes"]["XFD1048576"] = "far"
    save(book)
    assert fill() == ""
    with pytest.raises(InputError, match="cells in a sheet"):
        read(sheet="Notes")


def test_empty_rows_above_the_table_do_not_count(book, monkeypatch):
    book.active.move_range("A1:B4", rows=1000, cols=1)
    save(book)
    monkeypatch.setitem(limits.LIMITS, "cells in a sheet", 12)
    assert fill() == ""
    assert read().cells.index.tolist() == [1002, 1003, 1004]
    assert openpyxl.load_workbook("out.xlsx").active["C1004"].value == "owl"


@pytest.mark.parametrize(
    "edits",
    [
        [],
        [(SHEET, r'<dimension ref="[^"]*"', '<dimension ref="A1:B4"')],
        [(SHEET, r"<dimension[^>]*>", "")],
        [(SHEET, r'<c (r="\w+") (t="\w+")', r"<c \2 \1")],
        [(SHEET, r"<(/?)(?=\w)", r"<\1x:"), (SHEET, "xmlns=", "xmlns:x=")],
        [(SHEET, '<c r="XFD1048576"', "<c/>" * 16000 + "<c")],
    ],
    ids=["true size", "false size", "no size", "other order", "prefixes", "cells without places"],
)
def test_values_too_far_apart_are_refused_before_they_are_read(book, edits):
    book.active["XFD1048576"] = 1
    save(book, *edits)
    with pytest.raises(InputError, match="over the limit of 50,000,000 cells in a sheet"):
        read()


def test_the_limit_holds_for_other_kinds_of_workbook(monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "cells in a sheet", 3)
    with pytest.raises(InputError, match="cells in a sheet"):
        read(Path(__file__).with_name("files") / "small.xls")


USUAL_NAMESPACE = r"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
STRICT = [
    (part, USUAL_NAMESPACE, r"purl.oclc.org/ooxml/\1")
    for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels", SHEET)
]
UNKNOWN_ATTRIBUTE = [(SHEET, "<sheetView ", '<sheetView novel="1" ')]


@pytest.mark.parametrize("edits", [STRICT, UNKNOWN_ATTRIBUTE], ids=["strict", "unknown attribute"])
def test_a_workbook_that_cannot_be_loaded_gives_a_plain_one(book, edits):
    save(book, *edits)
    loss = fill()
    assert "a plain one" in loss and "only the sheet 'Sheet'" in loss and "\n" not in loss
    assert list(map(list, openpyxl.load_workbook("out.xlsx").active.values)) == FILLED


def test_a_workbook_that_cannot_be_saved_gives_a_plain_one(book):
    book.remove(book["Notes"])
    book.active["D1"] = "=1+1"
    save(book, ("xl/workbook.xml", 'state="visible"', 'state="hidden"'))
    loss = fill()
    assert "a plain one" in loss and "other formulas" not in loss


def test_rich_text_pictures_notes_and_plain_drop_downs_are_kept(book):
    bold = InlineFont(b=True)
    book["Notes"]["A1"] = CellRichText(TextBlock(bold, "No"), " ", TextBlock(bold, "crows"), "!")
    book.active["A1"].comment = Comment("In cm", "Ann")
    book.active.add_data_validation(DataValidation("list", '"owl,jay"', sqref="B2:B4"))
    add_picture(book["Notes"])
    save(book)
    assert fill() == ""
    after = openpyxl.load_workbook("out.xlsx", rich_text=True)
    runs = after["Notes"]["A1"].value
    assert runs.as_list() == ["No ", "crows", "!"] and runs[1].font.b
    assert after.active["A1"].comment.text == "In cm" and after.active.data_validations.count == 1
    assert len(after["Notes"]._images) == 1


@pytest.mark.parametrize(
    ("uri", "words"),
    [
        ("CCE6A557-97BC-4b89-ADB6-D9C93CAAB3DF", "drop-down lists"),
        ("05C60535-1F16-4fd2-B633-F4F36F0B64E0", "sparklines"),
        ("78C0D931-6437-407d-A8EE-F0AAD7539E65", "conditional formats"),
    ],
)
def test_a_lost_extension_is_named(book, uri, words):
    save(book, (SHEET, "(?=</worksheet>)", f'<extLst><ext uri="{{{uri}}}"/></extLst>'))
    assert words in fill()


def test_a_lost_text_box_is_named(book):
    add_picture(book["Notes"])
    box = '<sp><nvSpPr><cNvPr id="1" name="Box"/><cNvSpPr txBox="1"/></nvSpPr><spPr/></sp>'
    save(book, ("xl/drawings/drawing1.xml", "<pic>.*</pic>", box))
    assert "text boxes" in fill()


@pytest.mark.parametrize(("kind", "words"), [("vbaProject", "macros"), ("novelty", "novelty")])
def test_any_lost_part_is_named(book, kind, words):
    link = f'<Relationship Id="extra" Type="urn:relationships/{kind}" Target="theme/theme1.xml"/>'
    save(book, ("xl/_rels/workbook.xml.rels", "(?=</Relationships>)", link))
    assert fill() == f"these are left out: {words}"


def test_any_other_loss_that_openpyxl_warns_of_is_quoted(book):
    book["Notes"]["A2"] = 10**9
    book["Notes"]["A2"].number_format = "yyyy-mm-dd"
    save(book)
    assert "Cell A2 is marked as a date" in fill()
