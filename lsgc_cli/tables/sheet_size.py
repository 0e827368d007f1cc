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
_USUAL_ROW = re.compile(rb'<row r="(\d+)"')
_UNUSUAL_TAG = re.compile(rb'<(?:c|row)(?! r=")[\s/>]|<\w+:sheetData')


def cells_in_sheet(archive: zipfile.ZipFile, sheet: str) -> int:
    """The number of cells that reading a sheet takes. Within the limit, it may be overstated."""
    sizes = [0]
    for name in _parts_of_sheet(archive, sheet):
        size = _quick_bound(archive.read(name))
        if size is None or size > LIMITS["cells in a sheet"]:
            with archive.open(name) as part:
                size = _Extent.of(part).size
        sizes.append(size)
    return max(sizes)


def _parts_of_sheet(archive: zipfile.ZipFile, sheet: str) -> list[str]:
    """The part of the archive that holds the sheet or, if that is unclear, all that may."""

    def elements(ending: str) -> list[ElementTree.Element]:
        names = [name for name in archive.namelist() if name.lower().endswith(ending)]
        return [each for name in names for each in ElementTree.XML(archive.read(name)).iter()]

    def file_name(part: str) -> str:
        return PurePosixPath(part.replace("\\", "/")).name.lower()

    candidates = [name for name in archive.namelist() if re.search(r"(?i)sheet.*\.xml$", name)]
    try:
        entries = [each.attrib for each in elements("workbook.xml") if each.get("name") == sheet]
        links = elements("workbook.xml.rels")
    except ElementTree.ParseError:
        return candidates
    ids = {value for entry in entries for key, value in entry.items() if key.endswith("}id")}
    targets = {file_name(link.get("Target", "")) for link in links if link.get("Id") in ids}
    return [name for name in archive.namelist() if file_name(name) in targets] or candidates


def _quick_bound(xml: bytes) -> int | None:
    """An upper bound that counts empty cells too, or None if the XML is not as Excel writes it."""
    if _UNUSUAL_TAG.search(xml):
        return None
    columns = {found[1] for found in _USUAL_CELL.finditer(xml)}
    width = max((column_index_from_string(letters.decode()) for letters in columns), default=0)
    return width * max((int(found[1]) for found in _USUAL_ROW.finditer(xml)), default=0)


class _Extent:
    """The rows from a sheet's first value to its last, and the columns up to its last."""

    def __init__(self) -> None:
        self._row = self._column = 0
        self._rows_with_values: set[int] = set()
        self._width = 0

    @classmethod
    def of(cls, part: IO[bytes]) -> Self:
        extent, parser = cls(), expat.ParserCreate()
        parser.StartElementHandler = extent._visit
        parser.ParseFile(part)
        return extent

    @property
    def size(self) -> int:
        rows = self._rows_with_values
        return self._width * (max(rows) - min(rows) + 1) if rows else 0

    def _visit(self, tag: str, attributes: dict[str, str]) -> None:
        """A row or a cell that does not state its place follows the one before it."""
        name, place = tag.rpartition(":")[2], attributes.get("r")
        if name == "row":
            self._row, self._column = int(place or self._row + 1), 0
        elif name == "c" and place:
            self._row, self._column = coordinate_to_tuple(place)
        elif name == "c":
            self._column += 1
        elif name in ("v", "is"):
            self._rows_with_values.add(self._row)
            self._width = max(self._width, self._column)
