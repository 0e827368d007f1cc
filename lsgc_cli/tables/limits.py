"""Limits on the size of a user's file, checked before it is read into memory."""

from pathlib import Path

from lsgc_cli.errors import InputError

LIMITS = {
    "values": 200_000_000,
    "lines": 20_000_000,
    "bytes": 4_000_000_000,
    "bytes when unpacked": 1_000_000_000,
    "bytes of JSON": 1_000_000_000,
    "objects in a JSON array": 20_000_000,
    "cells in a sheet": 50_000_000,
}
"""The largest size that is accepted, by the unit that the error message names.

These are round numbers that bound the memory. "values" counts a table's cells.
"""


def check_size(path: Path, size: int, unit: str = "values") -> None:
    """Raise an error if `size` is over the limit for this unit, which is a key of `LIMITS`."""
    if size > LIMITS[unit]:
        raise InputError(f"{path}: over the limit of {LIMITS[unit]:,} {unit}")
