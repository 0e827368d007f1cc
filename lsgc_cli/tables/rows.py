"""Telling a file's rows of data from further header rows, notes and totals."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import MEASUREMENT_GAPS, as_text, cell_text, folded
from lsgc_cli.errors import InputError
from lsgc_cli.tables.raw_table import RawTable

_TOTAL = re.compile(r"((grand )?totals?|sum|average|mean):?", re.IGNORECASE)
"""Matches a word that starts a row of totals, such as "Total:" or "mean"."""
_MEASUREMENT = re.compile(r"[-+($€£.,]*\d[\d\s.,:/TZeE%)+-]*")
"""Roughly matches a number, a date or a time, such as "($1,200)", "31%" or "2024-03-04T10:30"."""
_MAX_FURTHER_HEADERS = 3
"""The most rows of descriptions or units that may stand under a header."""
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
"""Matches the start of a cell such as `{"ImportId":"QID1"}`, in Qualtrics's last header row."""
_SEARCHED_COLUMNS = 3
"""The number of columns in which import ids are sought, as a user may add some on the left."""
_NEIGHBOURS = 20
"""The number of nearby rows that show what a column usually holds."""
_MIN_MEASUREMENTS = 5
"""The fewest filled cells from which a column is taken to hold measurements."""
_SUM_TOLERANCE = 0.005
"""The relative error up to which a cell counts as the sum of those above it."""
_MIN_SUMMANDS = 6
"""The fewest nonzero cells above a total. With fewer, a cell may equal their sum by chance."""
_TOTAL_RATIO = 1.5
"""A total must be over this many times the size of the largest cell above it."""


def data_cells(raw: RawTable, names: list[str], has_header: bool) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows of data in the columns that have a name, and warnings of what is left out.

    `names` holds a distinct name, or "", for each of the raw table's columns.
    """
    warnings = [
        f"column {at + 1} is not used until it is given a name"
        for at, name in enumerate(names)
        if not name and (as_text(raw.cells[at]) != "").any()
    ]
    is_data, row_warnings = _find_data_rows(raw, has_header)
    if not is_data.any():
        raise InputError("no rows under the header")
    # Selecting copies the cells, so it is done only if something is left out.
    cells = raw.cells.set_axis(names, axis=1)
    if not all(names):
        cells = cells.loc[:, [bool(name) for name in names]]
    if not is_data.all():
        cells = cells[is_data]
    return cells, [*warnings, *row_warnings]


def _find_data_rows(raw: RawTable, has_header: bool) -> tuple[Array, list[str]]:
    """Return a mask of the rows of data, and a warning of each further header row and note."""
    is_data = ~_blank_or_repeated_header(raw, has_header)
    rows = np.flatnonzero(is_data)
    warnings = []
    headers = _further_headers(raw, rows) if has_header else []
    for at in headers:
        is_data[at] = False
        warnings.append(f"row {raw.cells.index[at]} looks like more header, and is not used")
    for at in _notes(raw, rows):
        is_data[at] = False
        warnings.append(f"row {raw.cells.index[at]} looks like a note, and is not used")
    return is_data, warnings


def _further_headers(raw: RawTable, rows: Array) -> list[int]:
    """Return the positions of those of `rows` that describe the columns, and are not data."""
    headers = _survey_headers(raw, rows)
    if headers or raw.form not in ("text", "workbook"):
        return headers
    first_rows = _rows_as_text(raw, rows[: _MAX_FURTHER_HEADERS + _NEIGHBOURS])
    return list(rows[: _count_descriptions(raw.header, first_rows)])


def _notes(raw: RawTable, rows: Array) -> Iterator[int]:
    """Yield the positions of the notes at the end of `rows`, from the last one upwards."""
    last_rows = _rows_as_text(raw, rows[-2 * _NEIGHBOURS :])
    for at in rows[::-1]:
        if len(last_rows) < 2 or not _is_note(last_rows[-1], last_rows[:-1]):
            return
        yield at
        last_rows.pop()


def _blank_or_repeated_header(raw: RawTable, has_header: bool) -> Array:
    """Return a mask of the rows that are blank, or that repeat the header.

    A row repeats the header if each cell is empty or its column's name, and at least two are names.
    Each column is read only in the rows that are still candidates, which are soon none.
    """
    candidates = np.arange(len(raw.cells))
    n_names = np.zeros(len(raw.cells), int)
    for at, name in enumerate(raw.header):
        if not len(candidates):
            break
        column = raw.cells[at].iloc[candidates]
        if column.dtype.kind != "O":
            candidates = candidates[column.isna().to_numpy()]
            continue
        text = as_text(column)
        is_candidate = (text == "").to_numpy(bool)
        if has_header and name.strip():
            is_name = (text == name.strip()).to_numpy(bool)
            n_names[candidates[is_name]] += 1
            is_candidate = is_candidate | is_name
        candidates = candidates[is_candidate]
    return np.isin(np.arange(len(raw.cells)), candidates[n_names[candidates] != 1])


def _rows_as_text(raw: RawTable, rows: Array) -> list[list[str]]:
    """Return the stripped cells of the rows at these positions, which are in order and close."""
    if not len(rows):
        return []
    near = raw.cells.iloc[rows[0] : rows[-1] + 1].to_numpy(object)[rows - rows[0]]
    return [[cell_text(cell).strip() for cell in row] for row in near]


def _survey_headers(raw: RawTable, rows: Array) -> list[int]:
    """Return the positions of a survey's row of questions, and of the row of import ids under it.

    They are sought among all `rows`, since sorting an output in a spreadsheet moves them. The list
    lacks the first if the questions are not found, and is empty if the ids are not.
    """
    ids = _import_id_row(raw)
    if ids is None:
        return []
    above = rows[rows < ids]
    if len(above) == 1 or (len(above) > 1 and _holds_questions(raw, above[-1], ids)):
        return [above[-1], ids]
    return [ids]


def _import_id_row(raw: RawTable) -> int | None:
    """Return the position of the one row whose cells are mostly import ids, if there is one."""
    for at in range(min(_SEARCHED_COLUMNS, len(raw.header))):
        column = raw.cells[at]
        if column.dtype == object:
            column = as_text(column)
        if not isinstance(column.dtype, pd.StringDtype):
            continue
        braced = np.flatnonzero(column.str.startswith("{").to_numpy(bool, na_value=False))
        found = braced[column.iloc[braced].str.match(_IMPORT_ID.pattern).to_numpy(bool)]
        if len(found) == 1:
            filled = list(filter(None, _rows_as_text(raw, found)[0]))
            if 2 * sum(bool(_IMPORT_ID.match(cell)) for cell in filled) > len(filled):
                return int(found[0])
    return None


def _holds_questions(raw: RawTable, row: int, ids: int) -> bool:
    """Return whether a row fills the same columns as the row of ids, with unique cells.

    `row` and `ids` are the positions of the two rows.
    """
    cells, id_cells = _rows_as_text(raw, np.array([row, ids]))
    if list(map(bool, cells)) != list(map(bool, id_cells)):
        return False
    return all((as_text(raw.cells[at]) == cell).sum() == 1 for at, cell in enumerate(cells) if cell)


def _count_descriptions(header: list[str], rows: list[list[str]]) -> int:
    """Count the first rows that describe the columns, as the questions in a survey's export do."""
    candidates = rows[:_MAX_FURTHER_HEADERS]
    below = rows[_MAX_FURTHER_HEADERS:]
    for n_found, row in enumerate(candidates):
        if not _describes_columns(row, header, below):
            return n_found
    return len(candidates)


def _describes_columns(row: list[str], header: list[str], below: list[list[str]]) -> bool:
    """Return whether a row has at least two cells of description, and no measurement.

    A cell of description is a word above measurements, such as "kg", or its column's name again.
    """
    n_descriptions = 0
    for at, cell in enumerate(row):
        if cell.lower() in MEASUREMENT_GAPS:
            continue
        is_above_measurements = _holds_measurements([other[at] for other in below])
        # The pattern matches a digit before any letter, as in "12" or "$5".
        if is_above_measurements and re.match(r"\W*\d", cell):
            return False
        if is_above_measurements or _unspaced(cell) == _unspaced(header[at]):
            n_descriptions += 1
    return n_descriptions >= 2


def _unspaced(name: str) -> str:
    """Return a name without case or spaces, so that "Response ID" equals "ResponseId"."""
    return folded(name).replace(" ", "")


def _holds_measurements(cells: list[str]) -> bool:
    """Return whether enough of the cells are filled, and all those are numbers, dates or times."""
    filled = [cell for cell in cells if cell.lower() not in MEASUREMENT_GAPS]
    return len(filled) >= _MIN_MEASUREMENTS and all(map(_MEASUREMENT.fullmatch, filled))


def _is_note(row: list[str], above: list[list[str]]) -> bool:
    """Return whether a row is a remark under the rows `above`, such as "Source: the census".

    A note has a single filled cell, in a table whose rows usually have several.
    """
    n_lone = 1 + sum(sum(map(bool, other)) == 1 for other in above)
    if 2 * n_lone > max(1 + len(above), _NEIGHBOURS):
        return False  # A lone cell is the usual row, as with texts that lack a label.
    above = above[-_NEIGHBOURS:]
    n_filled_above = [sum(map(bool, other)) for other in above]
    widths = [n for n in n_filled_above if n > 1]
    filled = [at for at, cell in enumerate(row) if cell]
    if len(filled) != 1 or not widths:
        return False
    at = filled[0]
    cell = row[at]
    if re.fullmatch(r"\w+:", cell):  # One word and a colon, such as "Notes:".
        return True
    if " " not in cell:
        return False
    if _holds_measurements([other[at] for other in above]):
        return cell[0].isalpha() or cell[0] in "*("
    is_in_first_column = not any(any(other[:at]) for other in above)
    return is_in_first_column and bool(np.median(widths) > 2)


def refuse_named_total(last_row: pd.Series, features: dict[str, pd.Series]) -> None:
    """Raise an error if the first filled cell of the last row is a word such as "Total".

    The cell must be in one of the `features`, and no other row may have that word there. `last_row`
    holds the cells as text by their columns' names, and its name is the row's number.
    """
    filled = last_row[last_row != ""]
    if filled.empty:
        return
    name, cell = filled.index[0], filled.iloc[0]
    if name in features and _TOTAL.fullmatch(cell) and sum(as_text(features[name]) == cell) < 2:
        raise _total_error(last_row)


def refuse_total(numbers: dict[str, pd.Series], last_row: pd.Series) -> None:
    """Raise an error if the last row holds the sums of the others, exactly or rounded.

    `numbers` holds the parsed columns of numbers. In one of them, the last value must be a sum that
    is clearly larger than its terms. It must also be a sum in all others in which it is filled,
    unless the row has a word such as "Total".
    """
    are_all_sums = True
    has_clear_sum = False
    for column in numbers.values():
        values = column.to_numpy()
        last = values[-1]
        if np.isnan(last):
            continue
        above = values[:-1][~np.isnan(values[:-1])]
        rounding_error = 0.5 if last % 1 == 0 else 0.0
        is_sum = abs(last - above.sum()) <= max(_SUM_TOLERANCE * abs(last), rounding_error)
        if not is_sum:
            are_all_sums = False
        elif (
            np.count_nonzero(above) >= _MIN_SUMMANDS
            and abs(last) > _TOTAL_RATIO * np.abs(above).max()
        ):
            has_clear_sum = True
    if has_clear_sum and (are_all_sums or any(map(_TOTAL.fullmatch, last_row))):
        raise _total_error(last_row)


def _total_error(row: pd.Series) -> InputError:
    return InputError(f"row {row.name}: the last row is the total of the others; remove it")
