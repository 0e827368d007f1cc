"""What is written reads back as it was, by lsgc and by pandas, or one line says what was lost."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lsgc_cli.columns.cells import as_text, cell_text
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.table import Table
from lsgc_cli.tables.writers import write_frame, write_table

FORMATS = ["csv", "tsv", "xlsx", "parquet", "jsonl"]
HARMLESS = [
    ["1.10", "1.1", "2"],
    ["10E1", "11E2", "1e5"],
    ["007", "12", "-0"],
    ["0.12345678901234567890123", "1.5"],
    ["12345678901234567890", "1"],
    ["a,b", 'say "hi"', "a\nb", "a\tb", '"', "a;b"],
    ["_x0041_", "_x005F_", "łoś", "猫", "🙂"],
    ["NA", "null", "TRUE", "#N/A", "2024-01-02", "1,5"],
    ["1", "2", "-3"],
    [0.1 + 0.2, 1e-300, 2.5],
    [1, -2, 10**14],
]
"""Every format can hold these."""
AWKWARD = [
    ["a\rb", "a\r\nb", "\x1b[0m", "\uffff"],
    ["=1+1", "@SUM(A1)", "-5"],
    [2**60 + 1, 3],
    [float("inf"), 1.5],
    [date(1850, 1, 1), date(2024, 2, 29)],
    [datetime(2024, 1, 1, 1, 2, 3, 456789), datetime(2024, 1, 1, 5)],
    [datetime(2024, 1, 1, 1, tzinfo=UTC)],
    [Decimal("0.1234567890123456789"), Decimal("1.5000000000000000001")],
]


def by_pandas(path):
    match path.suffix:
        case ".xlsx":
            return pd.read_excel(path, dtype=object, keep_default_na=False, engine="openpyxl")
        case ".parquet":
            return pd.read_parquet(path, dtype_backend="pyarrow")
        case ".jsonl":  # pandas' own parser rounds floats.
            lines = path.read_text("utf-8").split("\n")[:-1]
            return pd.DataFrame(map(json.loads, lines), dtype=object)
    return pd.read_csv(path, dtype=str, keep_default_na=False, sep=",\t"[path.suffix == ".tsv"])


def spelt(cells):
    """Each cell as text. A day equals its midnight, and 1.50 as a Decimal equals 1.5."""
    cells = [c.normalize() if isinstance(c, Decimal) else c for c in cells.tolist()]
    return [cell_text(cell).removesuffix(" 00:00:00") for cell in cells]


def copied(rng, cells, source, target):
    """Whether a column, as a class's and as any other, comes through; and the line on losses."""
    column = pd.Series([*cells, None, *rng.choice(np.array(cells, object), 6)], dtype=object)
    frame = pd.DataFrame({"x": np.arange(len(column)) % 3 + 0.5, "cell": column, "kind": column})
    write_frame(frame, source := Path(f"in.{source}"))
    layout = TableFormat(label="kind", ignore=["cell"])
    before = Table(source, layout)
    loss = write_table(before, target := Path(f"out.{target}"), {"new": [1] * len(column)})
    after, theirs = Table(target, layout), by_pandas(target)
    assert len(after.cells) == len(theirs) == len(column)
    same = [
        spelt(before.cells[name]) == spelt(other[name])
        for name in ("cell", "kind")
        for other in (after.cells, theirs)
    ]
    assert loss or as_text(before.cells["x"]).tolist() == as_text(after.cells["x"]).tolist()
    return all(same), loss, spelt(column) == spelt(after.cells["cell"])


@pytest.mark.parametrize(("source", "target"), list(product(FORMATS, repeat=2)))
@pytest.mark.extra
def test_cells_read_back_or_one_line_says_why_not(tmp_path, monkeypatch, rng, source, target):
    monkeypatch.chdir(tmp_path)
    for cells in HARMLESS:
        assert copied(rng, cells, source, target) == (True, "", True), cells
    for cells in AWKWARD:
        same, loss, _ = copied(rng, cells, source, target)
        assert same or ("'cell'" in loss and "\n" not in loss), cells
