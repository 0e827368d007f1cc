"""Reading a Parquet file, or a folder of them as Spark writes it."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from lsgc_cli.tables.limits import check_size
from lsgc_cli.tables.raw_table import RawTable
from lsgc_cli.tables.sources import unpacked_bytes

_PARQUET_START = b"PAR1"
"""The first bytes of every Parquet file."""
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
"""Matches the name under which pandas saves an index that has no name."""


def read_parquet(path: Path) -> RawTable:
    """Read the cells with their types, and keep the pyarrow table for writing them back."""
    table = _read_arrow(path)
    frame = pd.DataFrame({at: _to_pandas(column) for at, column in enumerate(table.columns)})
    raw = RawTable.of_frame(path, "parquet", frame)
    raw.header = [_UNNAMED_INDEX.sub("", name) for name in table.column_names]
    raw.arrow = table
    return raw


def _read_arrow(path: Path) -> pa.Table:
    """Read the file or the folder, if its metadata shows that it is within the limits."""
    from pyarrow import parquet

    if path.is_dir():
        source = parquet.ParquetDataset(path, partitioning="hive")
        files = [fragment.metadata for fragment in source.fragments]
    else:
        with path.open("rb") as file:
            # A name such as x.parquet.gzip may mean a compressed file, or compressed columns.
            is_plain = file.read(len(_PARQUET_START)) == _PARQUET_START
        source = parquet.ParquetFile(path if is_plain else pa.BufferReader(unpacked_bytes(path)))
        files = [source.metadata]
    groups = [file.row_group(at) for file in files for at in range(file.num_row_groups)]
    columns = [group.column(at) for group in groups for at in range(group.num_columns)]
    check_size(path, sum(column.num_values for column in columns))
    check_size(path, sum(group.total_byte_size for group in groups), "bytes")
    return source.read()


def _to_pandas(column: pa.ChunkedArray) -> Any:
    """Return a column for a DataFrame: as text, as a Categorical, or in its own pyarrow type."""
    arrow_type = column.type
    if isinstance(arrow_type, pa.FixedShapeTensorType):
        arrow_type = arrow_type.storage_type  # A tensor is stored as a list of numbers.
        column = column.cast(arrow_type)
    if arrow_type in (pa.string(), pa.large_string(), pa.string_view()):
        return pd.arrays.ArrowStringArray(column.cast(pa.large_string()))
    if pa.types.is_dictionary(arrow_type):
        return column.to_pandas()
    return pd.arrays.ArrowExtensionArray(column)
