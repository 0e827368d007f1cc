"""Time and memory of reading tables, on Linux only, and pictures for other benchmarks to read."""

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


def mixed_table(n_rows: int) -> pd.DataFrame:
    """Six columns of numbers with gaps, and one of each other kind. Ids and texts never repeat."""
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


def _measure(path: Path, is_ours: bool) -> tuple[float, float]:
    """Processor seconds, and the gigabytes that reading adds."""
    pyarrow.set_cpu_count(1)
    before = psutil.Process().memory_info().rss / 1e9
    if is_ours:
        seconds = processor_seconds(Table, path, TableFormat(label="kind"))[0]
    else:
        seconds = processor_seconds(partial(pd.read_csv, dtype=str), path)[0]
    return seconds, peak_gb() - before


def beside_pandas(threads: int) -> Measurements:
    """From a file to typed columns and labels, beside `pandas.read_csv(dtype=str)`."""
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 500)).round(4))
    tables = {"mixed": mixed_table(1_000_000), "wide": wide.add_prefix("x").assign(kind="x")}
    for work, table in tables.items():
        with TemporaryDirectory() as folder:
            table.to_csv(path := Path(folder, "table.csv"), index=False)
            found = []
            for is_ours in (True, False):
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                    found.append(fresh.submit(_measure, path, is_ours).result())
        (seconds, added), (peer_seconds, peer_added) = found
        yield race(work, seconds, "pandas", peer_seconds) | {"gb": added, "peer_gb": peer_added}


def write_photos(folder: Path, count: int, size: tuple[int, int]) -> list[Path]:
    """JPEG files with a photograph's grain, in ten tints. Pictures repeat, but no file does."""
    rng, encoded = np.random.default_rng(0), []
    grain = rng.integers(0, 12, (*size[::-1], 3), np.uint8)
    for number in range(min(count, 40)):
        tint = np.random.default_rng(number % 10).integers(0, 140, 3)
        coarse = Image.fromarray((tint + rng.integers(0, 100, (12, 16, 3))).astype(np.uint8))
        picture, out = np.asarray(coarse.resize(size, Image.Resampling.BICUBIC)), io.BytesIO()
        Image.fromarray(picture.clip(0, 240) + grain).save(out, "jpeg", quality=90)
        encoded.append(out.getvalue())
    paths = [folder / f"{number:04}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_bytes(encoded[number % len(encoded)] + str(number).encode())
    return paths
