"""The time and memory that reading a table takes, beside pandas. It runs on Linux only.

This module also writes the pictures that other benchmarks read.
"""

import io
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
import pyarrow
from PIL import Image

from benchmarks.common import Measurements, peak_gb, processor_seconds, race
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.table import Table

_DISTINCT_PHOTOS = 40
"""The most pictures that are encoded. Further files repeat them, since encoding is slow."""
_TINTS = 10
"""The number of overall colours among the pictures."""


def mixed_table(n_rows: int) -> pd.DataFrame:
    """Return a random table with six columns of numbers with gaps, and seven of other kinds.

    Those are an id, two categories, a boolean, a date, a text and the label `kind`, which only the
    first 100 rows have. Ids and texts never repeat.
    """
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(n_rows, 6)).round(4)
    numbers[rng.random(numbers.shape) < 0.02] = np.nan
    words = np.array(["".join(rng.choice(list("aeiklmnorstu"), 5)) for _ in range(2000)])
    return pd.DataFrame(numbers, columns=list("abcdef")).assign(
        code=[f"R{number:07}" for number in rng.permutation(n_rows)],
        colour=rng.choice(["red", "green", "blue", "NA"], n_rows),
        town=rng.choice(words, n_rows),
        member=rng.random(n_rows) < 0.5,
        seen=pd.to_datetime(rng.integers(0, 10**9, n_rows), unit="s"),
        remark=list(map(" ".join, rng.choice(words, (n_rows, 6)))),
        kind=np.where(np.arange(n_rows) < 100, rng.choice(["x", "y"], n_rows), ""),
    )


def _measure(path: Path, with_lsgc: bool) -> tuple[float, float]:
    """Read a file with lsgc or pandas. Return the processor seconds and the gigabytes added."""
    pyarrow.set_cpu_count(1)
    before = psutil.Process().memory_info().rss / 1e9
    if with_lsgc:
        seconds = processor_seconds(Table, path, TableFormat(label="kind"))[0]
    else:
        seconds = processor_seconds(partial(pd.read_csv, dtype=str), path)[0]
    return seconds, peak_gb() - before


def _measure_in_new_process(path: Path, with_lsgc: bool) -> tuple[float, float]:
    """Call `_measure` in a fresh interpreter, so that the peak of memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(_measure, path, with_lsgc).result()


def beside_pandas(threads: int) -> Measurements:
    """Time the way from a CSV file to parsed columns and labels, on a long and a wide table.

    The peer is `pandas.read_csv(dtype=str)`, which only splits the file into cells. Both use one
    thread, whatever `threads` is.
    """
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 500)).round(4))
    tables = {"mixed": mixed_table(1_000_000), "wide": wide.add_prefix("x").assign(kind="x")}
    for name, table in tables.items():
        with TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            table.to_csv(path, index=False)
            seconds, gb = _measure_in_new_process(path, with_lsgc=True)
            peer_seconds, peer_gb = _measure_in_new_process(path, with_lsgc=False)
        yield race(name, seconds, "pandas", peer_seconds) | {"gb": gb, "peer_gb": peer_gb}


def write_photos(folder: Path, count: int, size: tuple[int, int]) -> list[Path]:
    """Write `count` JPEG files of this width and height, and return their paths.

    The pictures have a photograph's grain. They repeat, but each file ends in its own number, so no
    two files have the same checksum.
    """
    rng = np.random.default_rng(0)
    width, height = size
    grain = rng.integers(0, 12, (height, width, 3), np.uint8)
    jpegs = []
    for number in range(min(count, _DISTINCT_PHOTOS)):
        tint = np.random.default_rng(number % _TINTS).integers(0, 140, 3)
        coarse = Image.fromarray((tint + rng.integers(0, 100, (12, 16, 3))).astype(np.uint8))
        smooth = np.asarray(coarse.resize(size, Image.Resampling.BICUBIC))
        buffer = io.BytesIO()
        Image.fromarray(smooth.clip(0, 240) + grain).save(buffer, "jpeg", quality=90)
        jpegs.append(buffer.getvalue())
    paths = [folder / f"{number:04}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_bytes(jpegs[number % len(jpegs)] + str(number).encode())
    return paths
