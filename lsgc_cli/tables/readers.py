"""Choosing the reader for a user's file or folder, mainly by the suffix of its name."""

from pathlib import Path

from lsgc_cli.columns.picture import PICTURE_SUFFIXES
from lsgc_cli.errors import InputError
from lsgc_cli.tables.arff_files import read_arff, starts_as_arff
from lsgc_cli.tables.delimited import read_delimited
from lsgc_cli.tables.folders import files_below, read_folder
from lsgc_cli.tables.json_files import JSON, read_json
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.other_formats import other_format
from lsgc_cli.tables.parquet_files import read_parquet
from lsgc_cli.tables.raw_table import RawTable
from lsgc_cli.tables.sources import errors_as_unreadable, format_of, inner_format
from lsgc_cli.tables.workbooks import read_workbook

ARRAYS = (".npz", ".mat")
"""The suffixes of the files that hold arrays, which `lsgc_cli.datasets` reads."""
_PARQUET = (".parquet", ".pq")
"""The suffixes of Parquet files."""
_PARQUET_CODECS = (".snappy", ".zstd", ".zst", ".brotli", ".lz4")
"""The suffixes, as in x.parquet.snappy, that tell how a Parquet file's columns are compressed."""
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
"""The suffixes of the workbooks that calamine reads."""
_TABLES = (".csv", ".tsv", ".tab", ".arff", *JSON, *_PARQUET, *_WORKBOOKS)
"""The suffixes that always mean a table."""


def is_table(path: Path, layout: TableFormat) -> bool:
    """Return whether a path holds a table, and not arrays or LIBSVM text."""
    has_table_options = layout.label is not None or not layout.header
    suffix = format_of(path)
    if path.is_dir() or suffix in _TABLES or (has_table_options and suffix not in ARRAYS):
        return True
    if not path.is_file():
        return False
    with errors_as_unreadable(path):
        suffix = _format_suffix(path)
        # A format that is not read counts as a table, so that `read_raw_table` names it.
        return suffix in _TABLES or other_format(path, suffix) is not None


def _format_suffix(path: Path) -> str:
    """Return the suffix that decides on the reader, such as ".csv" for birds.csv.gz."""
    if path.suffix.lower() in _PARQUET_CODECS and path.stem.lower().endswith(_PARQUET):
        return ".parquet"
    return inner_format(path)


def read_raw_table(path: Path, layout: TableFormat) -> RawTable:
    """Read the cells of a file or a folder. A file of an unknown suffix is read as text."""
    with errors_as_unreadable(path):
        suffix = _format_suffix(path)
        if path.is_dir():
            files = files_below(path)
            suffixes = {Path(file).suffix.lower() for file in files}
            if suffixes.isdisjoint(PICTURE_SUFFIXES) and not suffixes.isdisjoint(_PARQUET):
                return read_parquet(path)
            return read_folder(path, files, layout)
        if suffix in ARRAYS:
            raise InputError(f"{path}: this needs a table; for arrays, use LSGCClassifier")
        if suffix in _WORKBOOKS:
            return read_workbook(path, layout)
        if suffix in _PARQUET:
            return read_parquet(path)
        if suffix in JSON:
            return read_json(path, suffix, layout.encoding)
        if other := other_format(path, suffix):
            raise InputError(f"{path}: lsgc does not read this format. It is {other}")
        if suffix == ".arff" or starts_as_arff(path):
            return read_arff(path, layout.encoding)
        return read_delimited(path, layout)
