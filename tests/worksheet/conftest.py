from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lsgc_cli.worksheet.sheet import Worksheet


@pytest.fixture
def truth(tmp_path, monkeypatch):
    """Write a.csv, 90 rows of which the first 12 are labelled, and give the true labels."""
    monkeypatch.chdir(tmp_path)
    classes = np.arange(90) % 3
    X = np.random.default_rng(0).normal(size=(90, 2)) + [5, -3] * classes[:, None]
    truth = np.array(["cat", "dog", "eel"], object)[classes]
    table = pd.DataFrame(X.round(2), columns=["x", "y"])
    table.assign(label=np.where(table.index < 12, truth, "")).to_csv("a.csv", index=False)
    return truth


@pytest.fixture
def read():
    return lambda path, **options: pd.read_csv(path, dtype=str, keep_default_na=False, **options)


@pytest.fixture
def given():
    """The labels that lsgc would learn from in a file, by position."""

    def labels(path, refill=False, **flags):
        found = Worksheet(Path(path), flags, refill=refill).labels()
        return {row: label for row, label in enumerate(found) if label}

    return labels


@pytest.fixture
def filled(truth, lsgc, read):
    """Write filled.csv, and give its cells."""
    lsgc("label", "a.csv", "-o", "filled.csv")
    return read("filled.csv")
