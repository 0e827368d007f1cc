"""Opening a user's file as bytes or as text, whether or not it is compressed."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lsgc_cli.errors import InputError
from lsgc_cli.tables.limits import check_size


def _open_zip(path: Path) -> Any:
    """Open the only file in a zip archive. Folders and the metadata of macOS do not count."""
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        files = [name for name in names if not name.endswith("/") and "__MACOSX" not in name]
        if len(files) != 1:
            raise InputError(f"{path} holds {len(files)} files, not one table; unpack it")
        return archive.open(files[0])


_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".gzip": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
}
"""For each suffix of a compressed file, the function that opens its content as bytes."""
BLOCK = 2**22
"""The number of bytes or characters that are read at a time."""
BYTE_ORDER_MARK = "\ufeff"
"""The invisible character with which some programs start a text file."""


def format_of(path: Path) -> str:
    """Return a file's suffix in lower case, ignoring compression: ".csv" for birds.CSV.gz."""
    is_compressed = path.suffix.lower() in _UNPACKERS
    return Path(path.stem if is_compressed else path.name).suffix.lower()


def inner_format(path: Path) -> str:
    """Return `format_of(path)` or, for a name such as birds.zip, the suffix of the file inside."""
    if format_of(path) or path.suffix.lower() != ".zip" or not path.is_file():
        return format_of(path)
    with _open_zip(path) as file:
        return Path(file.name).suffix.lower()


def unpacked_bytes(path: Path) -> bytes:
    """Return the whole content of a file that may be compressed.

    A first pass measures the content, so that a file over the limit never fills the memory.
    """
    size = 0
    with open_bytes(path) as file:
        while block := file.read(BLOCK):
            size += len(block)
            check_size(path, size, "bytes when unpacked")
    with open_bytes(path) as file:
        return file.read()


def open_bytes(path: Path) -> Any:
    """Open a file for reading bytes, which are unpacked if its suffix means compression."""
    unpack = _UNPACKERS.get(path.suffix.lower())
    return unpack(path) if unpack else path.open("rb")


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    """Open a file, which may be compressed, as text whose line endings are left unchanged.

    A `UnicodeError` within the block becomes an error that tells the user to name the encoding.
    """
    try:
        with io.TextIOWrapper(open_bytes(path), encoding or "utf-8", newline="") as file:
            yield file
    except UnicodeError as error:
        name = (encoding or "UTF-8").removesuffix("-sig")
        raise InputError(
            f"{path} is not {name} text; name its encoding, as in --encoding cp1252 or "
            "--encoding utf-16, or save it as UTF-8. If it is no text but some program's own "
            "format, export it from that program as CSV"
        ) from error


def count_lines(path: Path, unit: str = "bytes") -> int:
    """Return the number of line breaks in a file, and refuse one that is too large.

    The file is never held in memory. `unit` names the entry of `LIMITS` for its size, unless it is
    compressed.
    """
    if path.suffix.lower() in _UNPACKERS:
        unit = "bytes when unpacked"
    check_size(path, path.stat().st_size, unit)
    size = 0
    n_lines = 0
    with open_bytes(path) as file:
        while block := file.read(BLOCK):
            size += len(block)
            n_newlines = block.count(b"\n")
            # Some files end their lines in a carriage return alone.
            n_lines += n_newlines if n_newlines else block.count(b"\r")
            check_size(path, size, unit)
            check_size(path, n_lines, "lines")
    return n_lines


@contextmanager
def errors_as_unreadable(path: Path) -> Iterator[None]:
    """Check that a path exists, and turn libraries' errors for a damaged file into `InputError`."""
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


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Put a file's name before the message of any `InputError` that is raised within the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
