"""Readers for the catalogue's datasets that are published in a simple format of their own.

Each returns the rows and their labels. The files' checksums are known, so nothing is validated.
"""

import gzip
from pathlib import Path

import numpy as np

from lsgc_cli.arrays import Array


def read_numbers(path: Path) -> tuple[Array, Array]:
    """Read numbers that are separated by spaces, with a regression target in the last column."""
    table = np.loadtxt(path)
    return table[:, :-1], table[:, -1]


def read_classes(
    *paths: Path, label_column: int, delimiter: str | None = None
) -> tuple[Array, Array]:
    """Read and stack text files of numbers, which have each row's class in `label_column`."""
    table = np.vstack([np.loadtxt(path, delimiter=delimiter) for path in paths])
    return np.delete(table, label_column, axis=1), table[:, label_column].astype(int)


def read_letter(path: Path) -> tuple[Array, Array]:
    """Read the Letter dataset, whose lines hold a letter and then small whole numbers."""
    table = np.loadtxt(path, delimiter=",", dtype=str)
    return table[:, 1:].astype(np.uint8), table[:, 0]


def read_idx(*paths: Path) -> tuple[Array, Array]:
    """Read MNIST's gzipped IDX files. Each file of images is followed by its file of labels."""

    def read_bytes(files: tuple[Path, ...], header_bytes: int) -> Array:
        content = b"".join(gzip.decompress(path.read_bytes())[header_bytes:] for path in files)
        return np.frombuffer(content, np.uint8)

    pixels = read_bytes(paths[::2], header_bytes=16)
    labels = read_bytes(paths[1::2], header_bytes=8)
    return pixels.reshape(-1, 28 * 28), labels
