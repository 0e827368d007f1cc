"""Which of a file's rows are data, and not further headers, notes or totals."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import MEASUREMENT_GAPS, as_text, cell_text, folded
from lsgc_cli.errors import InputError
from lsgc_cli.tables.raw_table import RawTable

_TOTAL = re.compile(r"((grand )?totals?|sum|average|mean):?", re.IGNORECASE)
_MEASUREMENT = re.compile(r"[-+($€£.,]*\d[\d\s.,:/TZeE%)+-]*")
"""A number, a date or a time, roughly."""
_FURTHER_HEADERS = 3
"""The most rows of descriptions or units under a header."""
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
"""How each cell starts in the last row of the header that Qualtrics writes."""
_SEARCHED_COLUMNS = 3
"""That row is sought in so many columns, since the user may have put some before the survey's."""
_NEIGHBOURS = 20
"""So many rows show what a column usually holds."""


def rows_of_data(grid: RawTable, has_header: bool) -> tuple[Array, list[str]]:
    """A mask of the rows that are data, and a warning of each other one that is not blank."""
    used = ~_blank_or_header(grid, has_header)
    rows, warnings = np.flatnonzero(used), []
    headers = _survey_headers(grid, rows) if has_header else []
    if has_header and not headers and grid.form in ("text", "workbook"):
        first = _texts(grid, rows[: _FURTHER_HEADERS + _NEIGHBOURS])
        headers = list(rows[: len(list(_further_headers(grid.header, first)))])
    for at in headers:
        used[at] = False
        warnings.append(f"row {grid.cells.index[at]} looks like more header, and is not used")
    last = _texts(grid, rows[-2 * _NEIGHBOURS :])
    for at in rows[::-1]:
        if len(last) < 2 or not _is_note(last.pop(), last):
            break
        used[at] = False
        warnings.append(f"row {grid.cells.index[at]} looks like a note, and is not used")
    return used, warnings


def _blank_or_header(grid: RawTable, has_header: bool) -> Array:
    """The rows that are blank, or that repeat the header in two cells or more."""
    rows, n_names = np.arange(len(grid.cells)), np.zeros(len(grid.cells), int)
    for at, name in enumerate(grid.header):
        if not len(rows):
            break
        column = grid.cells[at].iloc[rows]
        if column.dtype.kind == "O":
            text = as_text(column)
            repeats = (text == name.strip()).to_numpy(bool) & (has_header and bool(name.strip()))
            n_names[rows] += repeats
            rows = rows[repeats | (text == "").to_numpy(bool)]
        else:
            rows = rows[column.isna().to_numpy()]
    return np.isin(np.arange(len(grid.cells)), rows[n_names[rows] != 1])


def _texts(grid: RawTable, rows: Array) -> list[list[str]]:
    """A few neighbouring rows as text."""
    if not len(rows):
        return []
    near = grid.cells.iloc[rows[0] : rows[-1] + 1].to_numpy(object)[rows - rows[0]]
    return [[cell_text(cell).strip() for cell in row] for row in near]


def _survey_headers(grid: RawTable, rows: Array) -> list[int]:
    """The positions of a survey's row of questions, and of the row of import ids under it.

    They are sought among all `rows`, since sorting an output in a spreadsheet moves them.
    """
    ids = _import_id_row(grid)
    if ids is None:
        return []
    above = rows[rows < ids]
    if len(above) == 1 or (len(above) > 1 and _holds_questions(grid, above[-1], ids)):
        return [above[-1], ids]
    return [ids]


def _import_id_row(grid: RawTable) -> int | None:
    """The position of the one row whose cells are mostly import ids, if there is one."""
    for at in range(min(_SEARCHED_COLUMNS, len(grid.header))):
        column = grid.cells[at]
        if column.dtype == object:
            column = as_text(column)
        if not isinstance(column.dtype, pd.StringDtype):
            continue
        braced = np.flatnonzero(column.str.startswith("{").to_numpy(bool, na_value=False))
        found = braced[column.iloc[braced].str.match(_IMPORT_ID.pattern).to_numpy(bool)]
        if len(found) == 1:
            filled = list(filter(None, _texts(grid, found)[0]))
            if 2 * sum(bool(_IMPORT_ID.match(cell)) for cell in filled) > len(filled):
                return int(found[0])
    return None


def _holds_questions(grid: RawTable, row: int, ids: int) -> bool:
    """Whether a row fills the same columns as the import ids, with cells that no other row has."""
    cells, id_cells = _texts(grid, np.array([row, ids]))
    if list(map(bool, cells)) != list(map(bool, id_cells)):
        return False
    return all(
        (as_text(grid.cells[at]) == cell).sum() == 1 for at, cell in enumerate(cells) if cell
    )


def _further_headers(header: list[str], rows: list[list[str]]) -> Iterator[list[str]]:
    """The first rows, while they have words over all measurements, as a survey's export has."""
    for row in rows[:_FURTHER_HEADERS]:
        signs = 0
        for at, cell in enumerate(row):
            if cell.lower() in MEASUREMENT_GAPS:
                continue
            measured = _holds_measurements([below[at] for below in rows[_FURTHER_HEADERS:]])
            if measured and re.match(r"\W*\d", cell):
                return
            signs += measured or _unspaced(cell) == _unspaced(header[at])
        if signs < 2:
            return
        yield row


def _unspaced(name: str) -> str:
    """One spelling for "Response ID" and "ResponseId"."""
    return folded(name).replace(" ", "")


def _holds_measurements(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.lower() not in MEASUREMENT_GAPS]
    return len(filled) >= 5 and all(map(_MEASUREMENT.fullmatch, filled))


def _is_note(row: list[str], above: list[list[str]]) -> bool:
    """Whether a row is a remark under a table, such as "Source: ..."."""
    filled = [at for at, cell in enumerate(row) if cell]
    n_lone = 1 + sum(sum(map(bool, other)) == 1 for other in above)
    if 2 * n_lone > max(1 + len(above), _NEIGHBOURS):
        return False  # A lone cell is the usual row, as with texts that lack a label.
    above = above[-_NEIGHBOURS:]
    widths = [width for other in above if (width := sum(map(bool, other))) > 1]
    if len(filled) != 1 or not widths:
        return False
    at, cell = filled[0], row[filled[0]]
    if re.fullmatch(r"\w+:", cell):
        return True
    if " " not in cell:
        return False
    if _holds_measurements([other[at] for other in above]):
        return cell[0].isalpha() or cell[0] in "*("
    return not any(any(other[:at]) for other in above) and bool(np.median(widths) > 2)


def refuse_named_total(last_row: pd.Series, features: dict[str, pd.Series]) -> None:
    """Refuse a last row that starts with "Total", in a feature where no other row has that."""
    for name, cell in last_row[last_row != ""].iloc[:1].items():
        if name in features and _TOTAL.fullmatch(cell) and sum(as_text(features[name]) == cell) < 2:
            raise _total_error(last_row)


def refuse_total(numbers: dict[str, pd.Series], last_row: pd.Series) -> None:
    """Refuse a last row that sums the others, exactly or rounded."""
    sums, stands_out = [], False
    for values in (column.to_numpy() for column in numbers.values()):
        if not np.isnan(last := values[-1]):
            above = values[:-1][~np.isnan(values[:-1])]
            sums.append(abs(last - above.sum()) <= max(0.005 * abs(last), 0.5 * (last % 1 == 0)))
            if sums[-1] and np.count_nonzero(above) > 5:
                stands_out |= bool(abs(last) > 1.5 * np.abs(above).max())
    if stands_out and (all(sums) or any(map(_TOTAL.fullmatch, last_row))):
        raise _total_error(last_row)


def _total_error(row: pd.Series) -> InputError:
    return InputError(f"row {row.name}: the last row is the total of the others; remove it")
