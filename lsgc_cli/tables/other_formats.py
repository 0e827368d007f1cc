"""Well-known formats that lsgc does not read, and how to get a table out of each."""

from pathlib import Path

from lsgc_cli.tables.sources import open_bytes

_ADVICE = {
    ".dta": "a Stata file; export it as CSV, with `export delimited`",
    ".sav .zsav .por": "an SPSS file; export it as CSV, with its value labels",
    ".sas7bdat .xpt": "a SAS file; export it as CSV, with PROC EXPORT",
    ".rds .rda .rdata": "an R file; export its data frame as CSV, with write.csv",
    ".sqlite .sqlite3 .db .duckdb .mdb .accdb .dbf": "a database; export one table as CSV",
    ".sql": "an SQL script; load it into its database, and export one table as CSV",
    ".ris .bib .nbib .enw": "a list of references; export it as CSV from a reference manager",
    ".pkl .pickle": "a Python pickle; save its data frame as Parquet or CSV",
    ".feather .arrow .orc .avro": "an Arrow, ORC or Avro file; save it as Parquet or CSV",
    ".h5 .hdf5 .nc": "an HDF5 or NetCDF file; save its table as Parquet or CSV",
    ".npy": "a single NumPy array; save X and y together as .npz, or save a table as CSV",
    ".numbers .xlsb .fods": "a spreadsheet; save it as .xlsx or CSV",
    ".xml .html .htm .yaml .yml": "an XML, HTML or YAML file; save its records as CSV or JSON",
    ".pdf .doc .docx .odt .rtf": "a document; copy its table into a spreadsheet, and save that",
    ".7z .rar .tar .tgz .zst": "an archive; unpack it first",
}
"""For each group of suffixes, what such a file is and how to convert it."""
_BY_SUFFIX = {suffix: advice for suffixes, advice in _ADVICE.items() for suffix in suffixes.split()}
"""The same advice for each single suffix."""
_ALSO_TEXT = (".dta", ".sav", ".db")
"""The suffixes that people also give to tables of plain text."""


def other_format(path: Path, suffix: str) -> str | None:
    """Return what a file is and what to do with it, or None unless its format is unsupported."""
    if suffix not in _BY_SUFFIX or not path.is_file():
        return None
    if suffix in _ALSO_TEXT:
        with open_bytes(path) as file:
            if b"\0" not in file.read(1024):  # A binary format would have a zero byte early on.
                return None
    return _BY_SUFFIX[suffix]
