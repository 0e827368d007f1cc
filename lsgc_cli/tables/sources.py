"""A user's file as bytes or as text, whether or not it is compressed."""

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
    with zipfile.ZipFile(path) as archive:
        files = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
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
BLOCK = 2**22
"""How many bytes or characters to read at a time."""
BYTE_ORDER_MARK = "\ufeff"


def format_of(path: Path) -> str:
    """The file's suffix in lower case, or the one before it if that only means compression."""
    packed = path.suffix.lower() in _UNPACKERS
    return Path(path.stem if packed else path.name).suffix.lower()


def inner_format(path: Path) -> str:
    """As `format_of`, but a .zip whose name does not tell has the format of the file in it."""
    if format_of(path) or path.suffix.lower() != ".zip" or not path.is_file():
        return format_of(path)
    with _open_zip(path) as file:
        return Path(file.name).suffix.lower()


def unpacked_bytes(path: Path) -> bytes:
    """The whole content of a file that may be compressed, if it is within the limit."""
    size = 0
    with open_bytes(path) as file:
        while block := file.read(BLOCK):
            size += len(block)
            check_size(path, size, "bytes when unpacked")
    with open_bytes(path) as file:
        return file.read()


def open_bytes(path: Path) -> Any:
    return _UNPACKERS.get(path.suffix.lower(), lambda plain: plain.open("rb"))(path)


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[io.TextIOWrapper]:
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
    """Refuses a file that is too large, without holding it in memory."""
    unit = "bytes when unpacked" if path.suffix.lower() in _UNPACKERS else unit
    check_size(path, path.stat().st_size, unit)
    size = n_lines = 0
    with open_bytes(path) as file:
        while block := file.read(BLOCK):
            size += len(block)
            n_lines += block.count(b"\n") or block.count(b"\r")
            check_size(path, size, unit)
            check_size(path, n_lines, "lines")
    return n_lines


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


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts a file's name before the errors about its rows and columns."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
