"""From a user's file or folder to its cells, by the reader that suits its name."""

import io
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from lsgc_cli.datasets.delimited import UNPACKERS, count_lines, open_bytes, read_delimited
from lsgc_cli.datasets.grid import HEAD_ROWS, Grid, find_header, numbered
from lsgc_cli.datasets.layout import TableFormat
from lsgc_cli.datasets.limits import check_size
from lsgc_cli.encoding import pictures
from lsgc_cli.encoding.cells import TEXT, cell_text
from lsgc_cli.errors import InputError, unknown

ARRAYS = (".npz", ".mat")
PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_TABLES = (".csv", ".tsv", ".tab", ".arff", *PARQUET, *_WORKBOOKS)
_HIDDEN = (".", "__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini")
"""How the names begin of what operating systems leave in a folder."""


def format_of(path: Path) -> str:
    """The file's suffix in lower case, or the one before it if that only means compression."""
    packed = path.suffix.lower() in UNPACKERS
    return Path(path.stem if packed else path.name).suffix.lower()


def is_table(path: Path, layout: TableFormat) -> bool:
    """Whether a path holds a table, and not arrays or LIBSVM text."""
    described = layout.label is not None or not layout.header
    suffix = format_of(path)
    return path.is_dir() or suffix in _TABLES or (described and suffix not in ARRAYS)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns the errors that each library has for a damaged file into one."""
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: no such file")
    try:
        yield
    except (InputError, MemoryError, PermissionError):
        raise
    except LookupError as error:
        raise InputError(f"{path}: cannot be read ({error})") from error
    except Exception as error:
        raise InputError(f"{path}: cannot be read; is it whole? ({error})") from error


def read_grid(path: Path, layout: TableFormat) -> Grid:
    suffix = format_of(path)
    with reading(path):
        if path.is_dir():
            return _read_folder(path, layout.label or "label")
        if suffix in ARRAYS:
            raise InputError(f"{path}: this needs a table; for arrays, use LSGCClassifier")
        if suffix in _WORKBOOKS:
            return _read_workbook(path, layout)
        if suffix in PARQUET:
            return _read_parquet(path)
        if suffix == ".arff":
            return _read_arff(path, layout.encoding or "utf-8-sig")
        return read_delimited(path, layout)


def _grid(path: Path, frame: pd.DataFrame) -> Grid:
    """The grid of a format that names its columns itself. Rows count from 1."""
    cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(1, len(frame) + 1))
    return Grid(path, list(frame.columns), cells)


def _read_workbook(path: Path, layout: TableFormat) -> Grid:
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(path):
        _check_workbook_size(path)
    with CalamineWorkbook.from_path(str(path)) as book:
        visible = [s.name for s in book.sheets_metadata if str(s.visible).endswith("Visible")]
        sheet = layout.sheet or (visible or book.sheet_names)[0]
        if sheet not in book.sheet_names:
            raise InputError(f"{path}: {unknown('sheet', sheet, book.sheet_names)}")
        rows = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
    head = [list(map(cell_text, row)) for row in rows[:HEAD_ROWS]]
    at = find_header(Path(f"{path}, sheet {sheet!r}"), head, layout)
    header, above = (numbered(len(rows[0])), 0) if at is None else (head[at], at + 1)
    index = range(above + 1, len(rows) + 1)
    cells = pd.DataFrame(rows[above:], index, range(len(header)), dtype=object)
    cells = cells.mask(cells == "", None).infer_objects()
    return Grid(path, header, cells, sheet=sheet, header_row=above)


def _check_workbook_size(path: Path) -> None:
    """The reader holds every cell from the first to the last, even the empty ones between."""
    from openpyxl.utils import column_index_from_string

    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(part.file_size for part in archive.infolist()), "bytes when unpacked")
        for name in archive.namelist():
            with archive.open(name) as part:
                last = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if last:
                size = column_index_from_string(last[1].decode()) * int(last[2])
                check_size(path, size, "cells in a sheet")


def _read_parquet(path: Path) -> Grid:
    from pyarrow import parquet

    def exact_type(kind: pa.DataType) -> Any:
        if pa.types.is_string(kind) or pa.types.is_large_string(kind):
            return pd.api.types.pandas_dtype(TEXT)
        return None if pa.types.is_dictionary(kind) else pd.ArrowDtype(kind)

    with parquet.ParquetFile(path) as file:
        groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
        columns = [group.column(at) for group in groups for at in range(group.num_columns)]
        check_size(path, sum(column.num_values for column in columns))
        check_size(path, sum(group.total_byte_size for group in groups), "bytes")
        grid = _grid(path, file.read().to_pandas(types_mapper=exact_type, ignore_metadata=True))
    grid.header = [re.sub(r"__index_level_\d+__", "", name) for name in grid.header]
    return grid


def _read_arff(path: Path, encoding: str) -> Grid:
    from scipy.io import arff

    count_lines(path)
    with io.TextIOWrapper(open_bytes(path), encoding) as file:
        try:
            records, attributes = arff.loadarff(file)
        except (
            arff.ArffError,
            NotImplementedError,
            ValueError,
            IndexError,
            StopIteration,
        ) as error:
            raise InputError(
                f"{path}: this dialect of ARFF cannot be read; save it as CSV ({error})"
            ) from error
    frame = pd.DataFrame(records)
    for name, kind in zip(attributes.names(), attributes.types(), strict=True):
        if kind == "nominal":
            frame[name] = frame[name].str.decode("ascii").replace("?", None).astype("category")
    return _grid(path, frame)


def _read_folder(folder: Path, label: str) -> Grid:
    """A row for each picture, labelled by the subfolder of `folder` in which it lies."""
    files, seen = [], set()
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        seen.add(os.path.realpath(parent))
        subfolders[:] = [
            name
            for name in subfolders
            if not name.startswith(_HIDDEN) and os.path.realpath(Path(parent, name)) not in seen
        ]
        inside = Path(parent).relative_to(folder)
        files += [(inside / name).as_posix() for name in names if not name.startswith(_HIDDEN)]
    paths = sorted(file for file in files if file.lower().endswith(pictures.SUFFIXES))
    if not paths:
        raise InputError(f"{folder}: found no pictures; these are {' '.join(pictures.SUFFIXES)}")
    labels = [path.partition("/")[0] if "/" in path else "" for path in paths]
    grid = _grid(folder, pd.DataFrame({"path": paths, label: labels}, dtype=TEXT))
    grid.skipped = sorted(set(files) - set(paths))
    return grid
