"""From a user's file or folder to its cells, by the reader that suits its name."""

import io
import re
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from lsgc_cli.columns.picture import PICTURE_SUFFIXES
from lsgc_cli.errors import InputError
from lsgc_cli.tables.delimited import read_delimited
from lsgc_cli.tables.folders import files_below, read_folder
from lsgc_cli.tables.json_files import JSON, read_json
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.limits import check_size
from lsgc_cli.tables.other_formats import other_format
from lsgc_cli.tables.raw_table import RawTable
from lsgc_cli.tables.sources import (
    count_lines,
    format_of,
    inner_format,
    open_bytes,
    open_text,
    reading,
    unpacked_bytes,
)
from lsgc_cli.tables.workbooks import read_workbook

ARRAYS = (".npz", ".mat")
_PARQUET = (".parquet", ".pq")
_PARQUET_CODECS = (".snappy", ".zstd", ".zst", ".brotli", ".lz4")
"""A name such as x.parquet.snappy tells how the columns inside a Parquet file are compressed."""
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_TABLES = (".csv", ".tsv", ".tab", ".arff", *JSON, *_PARQUET, *_WORKBOOKS)


def is_table(path: Path, layout: TableFormat) -> bool:
    """Whether a path holds a table, and not arrays or LIBSVM text."""
    described = layout.label is not None or not layout.header
    suffix = format_of(path)
    if path.is_dir() or suffix in _TABLES or (described and suffix not in ARRAYS):
        return True
    if not path.is_file():
        return False
    with reading(path):
        suffix = _format(path)
        # A format that is not read counts as a table, so that `read_grid` names it.
        return suffix in _TABLES or other_format(path, suffix) is not None


def _format(path: Path) -> str:
    """The suffix that decides on the reader."""
    if path.suffix.lower() in _PARQUET_CODECS and path.stem.lower().endswith(_PARQUET):
        return ".parquet"
    return inner_format(path)


def read_grid(path: Path, layout: TableFormat) -> RawTable:
    with reading(path):
        suffix = _format(path)
        if path.is_dir():
            files = files_below(path)
            suffixes = {Path(file).suffix.lower() for file in files}
            if suffixes.isdisjoint(PICTURE_SUFFIXES) and not suffixes.isdisjoint(_PARQUET):
                return _read_parquet(path)
            return read_folder(path, files, layout)
        if suffix in ARRAYS:
            raise InputError(f"{path}: this needs a table; for arrays, use LSGCClassifier")
        if suffix in _WORKBOOKS:
            return read_workbook(path, layout)
        if suffix in _PARQUET:
            return _read_parquet(path)
        if suffix in JSON:
            return read_json(path, suffix, layout.encoding)
        if other := other_format(path, suffix):
            raise InputError(f"{path}: lsgc does not read this format. It is {other}")
        if suffix == ".arff" or _starts_as_arff(path):
            return _read_arff(path, layout.encoding)
        return read_delimited(path, layout)


def _read_arrow(path: Path) -> pa.Table:
    """A Parquet file, or a folder of them as Spark writes it."""
    from pyarrow import parquet

    if path.is_dir():
        source = parquet.ParquetDataset(path, partitioning="hive")
        files = [fragment.metadata for fragment in source.fragments]
    else:
        with path.open("rb") as file:
            # A name such as x.parquet.gzip may mean a compressed file, or compressed columns.
            is_plain = file.read(4) == b"PAR1"
        source = parquet.ParquetFile(path if is_plain else pa.BufferReader(unpacked_bytes(path)))
        files = [source.metadata]
    groups = [file.row_group(at) for file in files for at in range(file.num_row_groups)]
    columns = [group.column(at) for group in groups for at in range(group.num_columns)]
    check_size(path, sum(column.num_values for column in columns))
    check_size(path, sum(group.total_byte_size for group in groups), "bytes")
    return source.read()


def _read_parquet(path: Path) -> RawTable:
    def cells(column: pa.ChunkedArray) -> Any:
        kind = column.type
        if isinstance(kind, pa.FixedShapeTensorType):
            column = column.cast(kind := kind.storage_type)
        if kind in (pa.string(), pa.large_string(), pa.string_view()):
            return pd.arrays.ArrowStringArray(column.cast(pa.large_string()))
        return (
            column.to_pandas()
            if pa.types.is_dictionary(kind)
            else pd.arrays.ArrowExtensionArray(column)
        )

    table = _read_arrow(path)
    grid = RawTable.of_frame(
        path, "parquet", pd.DataFrame(dict(enumerate(map(cells, table.columns))))
    )
    grid.header = [re.sub(r"__index_level_\d+__", "", name) for name in table.column_names]
    grid.arrow = table
    return grid


def _starts_as_arff(path: Path) -> bool:
    with open_bytes(path) as file:
        lines = (line.strip().lower() for line in islice(file.read(2**16).splitlines(), 1000))
        first = next((line for line in lines if line and not line.startswith(b"%")), b"")
    return bool(re.match(rb"@relation\s", first))


def _read_arff(path: Path, encoding: str | None) -> RawTable:
    from scipy.io import arff

    count_lines(path)
    with open_text(path, encoding or "utf-8-sig") as file:
        # scipy takes only ASCII, and no date without a format.
        text = re.sub(r"[^\0-\x7f]", lambda found: f"&#{ord(found[0])};", file.read())
    text = re.sub(r"(?im)^(@attribute\s.*\sdate)\s*$", r'\1 "yyyy-MM-ddTHH:mm:ss"', text)
    try:
        records, attributes = arff.loadarff(io.StringIO(text, newline=None))
    except (arff.ArffError, NotImplementedError, ValueError, IndexError, StopIteration) as error:
        raise InputError(
            f"{path}: this dialect of ARFF cannot be read; save it as CSV ({error})"
        ) from error

    def restored(name: str) -> str:
        return re.sub(r"&#(\d{3,6});", lambda found: chr(int(found[1])), name)

    frame = pd.DataFrame(records)
    for name, kind in zip(attributes.names(), attributes.types(), strict=True):
        if kind == "nominal":
            values = frame[name].str.decode("ascii").replace("?", None).astype("category")
            frame[name] = values.cat.rename_categories(restored)
    return RawTable.of_frame(path, "arff", frame.rename(columns=restored))
