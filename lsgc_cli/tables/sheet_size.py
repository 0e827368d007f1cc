"""The size of a sheet of an .xlsx file, found without reading its cells into memory.

calamine holds every cell between the first value and the last, even the empty ones, so two values
in opposite corners would exhaust the memory. The size that a sheet declares is of no use: it may
be wrong, and it counts the cells that only have a format.
"""

import re
import zipfile
from pathlib import PurePosixPath
from typing import IO, Self
from xml.etree import ElementTree
from xml.parsers import expat

from openpyxl.utils import column_index_from_string, coordinate_to_tuple

from lsgc_cli.tables.limits import LIMITS

_USUAL_CELL = re.compile(rb'<c r="([A-Z]+)')
"""Matches the start of a cell as Excel writes it, `<c r="AB12"`, and captures the column."""
_USUAL_ROW = re.compile(rb'<row r="(\d+)"')
"""Matches the start of a row as Excel writes it, `<row r="12"`, and captures the number."""
_UNUSUAL_TAG = re.compile(rb'<(?:c|row)(?! r=")[\s/>]|<\w+:sheetData')
"""Matches what those two patterns would miss.

That is a cell or a row whose first attribute is not its place, or a sheet whose tags have a
namespace prefix, as `<x:sheetData` has.
"""


def cells_in_sheet(archive: zipfile.ZipFile, sheet: str) -> int:
    """Return the number of cells that calamine would hold in order to read a sheet.

    A number within the limit may be an overestimate. A number over the limit is exact.
    """
    sizes = [0]
    for name in _parts_of_sheet(archive, sheet):
        size = _quick_bound(archive.read(name))
        if size is None or size > LIMITS["cells in a sheet"]:
            with archive.open(name) as part:
                size = _Extent.of(part).size
        sizes.append(size)
    return max(sizes)


def _parts_of_sheet(archive: zipfile.ZipFile, sheet: str) -> list[str]:
    """Return the name of the archive's part that holds the sheet or, if unclear, all that may.

    workbook.xml gives each sheet an id, and workbook.xml.rels gives each id the name of a part.
    """
    part_names = archive.namelist()

    def elements_of(ending: str) -> list[ElementTree.Element]:
        names = [name for name in part_names if name.lower().endswith(ending)]
        return [element for name in names for element in ElementTree.XML(archive.read(name)).iter()]

    def file_name(part: str) -> str:
        return PurePosixPath(part.replace("\\", "/")).name.lower()

    # These are names such as xl/worksheets/sheet1.xml.
    candidates = [name for name in part_names if re.search(r"(?i)sheet.*\.xml$", name)]
    try:
        entries = [entry for entry in elements_of("workbook.xml") if entry.get("name") == sheet]
        links = elements_of("workbook.xml.rels")
    except ElementTree.ParseError:
        return candidates
    # ElementTree spells the attribute r:id as "{namespace}id".
    ids = {value for entry in entries for key, value in entry.items() if key.endswith("}id")}
    targets = {file_name(link.get("Target", "")) for link in links if link.get("Id") in ids}
    linked = [name for name in part_names if file_name(name) in targets]
    return linked if linked else candidates


def _quick_bound(xml: bytes) -> int | None:
    """Return an upper bound on a sheet's cells, or None if its XML is not as Excel writes it.

    The bound also counts cells that have a format but no value.
    """
    if _UNUSUAL_TAG.search(xml):
        return None
    columns = {found[1] for found in _USUAL_CELL.finditer(xml)}
    width = max((column_index_from_string(letters.decode()) for letters in columns), default=0)
    return width * max((int(found[1]) for found in _USUAL_ROW.finditer(xml)), default=0)


class _Extent:
    """The rectangle from a sheet's first row with a value to its last, and from column A onwards.

    It is found by streaming through the XML, which is exact but slower than `_quick_bound`.
    """

    def __init__(self) -> None:
        self._row = 0
        self._column = 0
        self._rows_with_values: set[int] = set()
        self._width = 0

    @classmethod
    def of(cls, part: IO[bytes]) -> Self:
        """Measure the sheet whose XML is in this open file."""
        extent = cls()
        parser = expat.ParserCreate()
        parser.StartElementHandler = extent._visit
        parser.ParseFile(part)
        return extent

    @property
    def size(self) -> int:
        rows = self._rows_with_values
        return self._width * (max(rows) - min(rows) + 1) if rows else 0

    def _visit(self, tag: str, attributes: dict[str, str]) -> None:
        """Follow one opening tag. A row or a cell that states no place follows the one before."""
        name = tag.rpartition(":")[2]
        place = attributes.get("r")
        if name == "row":
            self._row = int(place) if place else self._row + 1
            self._column = 0
        elif name == "c" and place:
            self._row, self._column = coordinate_to_tuple(place)
        elif name == "c":
            self._column += 1
        elif name in ("v", "is"):  # The cell holds a value, or an inline string.
            self._rows_with_values.add(self._row)
            self._width = max(self._width, self._column)
