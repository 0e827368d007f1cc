"""Helpers for paths, and for writing files that other processes may be using at the same time."""

import errno
import hashlib
import os
import shutil
import uuid
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from lsgc_cli.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block succeeds.

    The replacement is atomic, so no reader ever sees half a file. Missing folders are created, a
    symbolic link is followed, and an existing file's permissions are kept. A failure to write is
    reported under the name `path`, and not the temporary one.
    """
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        if target.exists() and not target.is_file():
            raise FileExistsError(errno.EEXIST, "not a regular file")
        if not target.parent.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with suppress(OSError):
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.filename and Path(error.filename) not in (temporary, target, *target.parents):
            raise  # The error concerns another file, which the block was reading.
        cause = f"cannot be written: {error.strerror or error}"
        raise OSError(error.errno, cause, str(path)) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def refuse_overwriting(output: Path, inputs: Iterable[Path | None]) -> None:
    """Raise an error if the output is one of the inputs, however its path is spelt or linked."""
    # The writer creates missing folders, so `new/../a.csv` is `a.csv` even if `new` is absent.
    target = Path(os.path.realpath(output))
    for path in inputs:
        if path and path.exists() and target.exists() and target.samefile(path):
            raise InputError(
                f"{output} is the input, which is never overwritten; name another file"
            )


def with_ending(path: Path, ending: str) -> Path:
    """Return the path next to a file or folder whose name is that of `path` plus `ending`."""
    if path.name in ("", ".."):
        path = path.resolve()
    return path.with_name(path.name + ending)


def numbered_names(stem: str, separator: str, ending: str = "") -> Iterator[str]:
    """Yield names to try in turn until one is free, such as a.png, a-2.png and a-3.png."""
    yield stem + ending
    yield from (f"{stem}{separator}{number}{ending}" for number in count(2))


def file_checksum(path: Path) -> str:
    """Return the SHA-256 checksum of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def relative_path(path: Path, start: Path = Path()) -> Path:
    """Return `path` relative to the folder `start`.

    On Windows no relative path leads from one drive to another. The absolute path is returned then.
    """
    try:
        return Path(os.path.relpath(path, start))
    except ValueError:
        return path.absolute()


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file atomically, without translating line ends."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


@contextmanager
def locked(path: Path, seconds: float = 120) -> Iterator[None]:
    """Hold the lock file `path` during the block.

    Raise TimeoutError if another process still holds the lock after a wait of `seconds`.

    Where the file system has no flock, as Lustre may not, the file's existence is the lock. Only
    there can a killed process leave the lock held, and then only against other machines.
    """
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "flock not supported")
            lock.acquire(timeout=seconds)
    except Timeout:
        cause = "held by another lsgc; if none is running, delete this file"
        raise TimeoutError(errno.ETIMEDOUT, cause, str(path)) from None
    try:
        yield
    finally:
        lock.release()
