"""Time and memory of reading, encoding and writing a mixed CSV file. Linux only."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import psutil
from lsgc_cli.datasets.partly_labelled import PartlyLabelled

from benchmarks.common import Rows
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.writers import write_table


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


def _measure(path: Path, ignore: list[str]) -> dict[str, Any]:
    before = psutil.Process().memory_info().rss
    clock = [time.process_time()]
    rows = PartlyLabelled.read(path, TableFormat(label="kind", ignore=ignore))
    clock.append(time.process_time())
    n_rows, width = rows.encode().X.shape
    clock.append(time.process_time())
    filled = {"kind": ["x"] * n_rows, "confidence": [0.5] * n_rows}
    write_table(rows.table, path.with_name("filled.csv"), filled)
    clock.append(time.process_time())
    # Unlike getrusage, this peak does not start at the parent's.
    kilobytes = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    stages = ("read_seconds", "encode_seconds", "write_seconds")
    seconds = dict(zip(stages, np.diff(clock), strict=True))
    return {"features": width, **seconds, "added_gb": (kilobytes * 1024 - before) / 1e9}


def growth(threads: int) -> Rows:
    """Processor time, and the memory added to a fresh process, at 100,000 and 1,000,000 rows."""
    for n_rows in (100_000, 1_000_000):
        with TemporaryDirectory() as folder:
            path = Path(folder, "mixed.csv")
            mixed_table(n_rows).to_csv(path, index=False)
            for work, ignore in (("without text", ["remark"]), ("with text", [])):
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                    measured = fresh.submit(_measure, path, ignore).result()
                yield {"work": work, "rows": n_rows, **measured}
