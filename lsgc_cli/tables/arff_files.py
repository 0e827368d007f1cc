"""Reading ARFF, the format of Weka and OpenML, through scipy."""

import io
import re
from itertools import islice
from pathlib import Path

import pandas as pd

from lsgc_cli.errors import InputError
from lsgc_cli.tables.raw_table import RawTable
from lsgc_cli.tables.sources import count_lines, open_bytes, open_text

_SEARCHED_BYTES = 2**16
"""The number of bytes at the start of a file in which its first statement is sought."""
_SEARCHED_LINES = 1000
"""The most lines of those bytes that are searched."""
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
"""Matches a character beyond ASCII, which scipy does not accept."""
_ESCAPE = re.compile(r"&#(\d{3,6});")
"""Matches what stands for such a character while scipy reads the file, such as "&#233;" for é."""
_DATE_WITHOUT_FORMAT = re.compile(r"(?im)^(@attribute\s.*\sdate)\s*$")
"""Matches a line such as "@attribute seen date", which scipy accepts only with a format."""


def starts_as_arff(path: Path) -> bool:
    """Return whether the first line that is neither blank nor a comment starts with @relation."""
    with open_bytes(path) as file:
        start = file.read(_SEARCHED_BYTES)
    lines = (line.strip().lower() for line in islice(start.splitlines(), _SEARCHED_LINES))
    first = next((line for line in lines if line and not line.startswith(b"%")), b"")
    return bool(re.match(rb"@relation\s", first))


def read_arff(path: Path, encoding: str | None) -> RawTable:
    """Read an ARFF file. Each nominal attribute becomes a Categorical, with a gap for "?"."""
    from scipy.io import arff

    count_lines(path)  # This refuses a file that is too large.
    with open_text(path, encoding or "utf-8-sig") as file:
        text = _escape(file.read())
    text = _DATE_WITHOUT_FORMAT.sub(r'\1 "yyyy-MM-ddTHH:mm:ss"', text)
    try:
        records, attributes = arff.loadarff(io.StringIO(text, newline=None))
    except (arff.ArffError, NotImplementedError, ValueError, IndexError, StopIteration) as error:
        raise InputError(
            f"{path}: this dialect of ARFF cannot be read; save it as CSV ({error})"
        ) from error
    frame = pd.DataFrame(records)
    for name, kind in zip(attributes.names(), attributes.types(), strict=True):
        if kind == "nominal":
            values = frame[name].str.decode("ascii").replace("?", None).astype("category")
            frame[name] = values.cat.rename_categories(_unescape)
    return RawTable.of_frame(path, "arff", frame.rename(columns=_unescape))


def _escape(text: str) -> str:
    return _NOT_ASCII.sub(lambda match: f"&#{ord(match[0])};", text)


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1])), text)
