"""What is shown of rows: the order of columns, and which numbers are pictures."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d
from sklearn.datasets import load_digits
from sklearn.metrics import mutual_info_score

from lsgc_cli.worksheet.column_ranking import _mutual_information
from lsgc_cli.worksheet.row_content import RowContent
from lsgc_cli.worksheet.sheet import Worksheet


def test_information_is_scikit_learns_less_that_of_chance(rng):
    outcome = rng.integers(0, 3, 500)
    levels = outcome + rng.integers(0, 4, 500)
    assert _mutual_information(levels, outcome) == pytest.approx(
        mutual_info_score(levels, outcome) - 0.01
    )
    by_chance = [_mutual_information(rng.integers(0, 12, 500), outcome) for _ in range(100)]
    assert abs(np.mean(by_chance)) < 0.003


@pytest.mark.parametrize("kind", ["digits", "noise", "spectra"])
def test_a_square_number_of_columns_is_drawn_only_if_it_is_a_picture(kind, tmp_path, rng):
    noise = rng.normal(size=(100, 64))
    values = {
        "digits": load_digits().data[:100],
        "noise": noise,
        "spectra": gaussian_filter1d(noise, 4),
    }
    pd.DataFrame(values[kind]).add_prefix("x").to_csv(tmp_path / "a.csv", index=False)
    content = RowContent(Worksheet(Path(tmp_path, "a.csv"), label_optional=True))
    assert len(content.pixels) == (64 if kind == "digits" else 0)
