"""The committed results."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from lsgc_cli.experiment.config import Config
from lsgc_cli.report.results import Results, find

REFERENCE = Path(__file__).parents[2] / "results/reference"


@pytest.mark.parametrize("name", [f.relative_to(REFERENCE).as_posix() for f in find([REFERENCE])])
def test_a_reference_is_whole_and_belongs_to_its_shipped_config(name, root):
    folder = REFERENCE / name
    results, stored = Results.read(folder), pd.read_csv(folder / "summary.csv")
    assert not results.unfinished and (stored["seeds"] == results.layout.seeds).all()
    stored = stored[stored["metric"].isin(results.layout.headline)]
    assert list(results.summary["mean"]) == pytest.approx(list(stored["mean"]))
    # A config in a subfolder may bear the subfolder's name before its own, to be unique.
    subfolder = Path(name).parent
    stem = subfolder / folder.name.removeprefix(f"{subfolder}-")
    shipped = Config.load_all(root / "configs" / f"{subfolder if results.varied else stem}.yaml")
    assert Config.load(folder / "config.yaml") in [replace(c, combination=None) for c in shipped]


def test_all_seven_tables_show_beside_the_paper(lsgc):
    names = ["coil20", "digit", "letter", "mnist", "usps", "coil20-clustering", "digit-clustering"]
    output = lsgc("table", *(REFERENCE / name for name in names), "--paper").stdout
    for number in ("II", "III", "IV", "V", "VI", "VII", "VIII"):
        assert f"laid out as the paper's Table {number}\n" in output


@pytest.mark.extra
def test_a_seed_of_table_ii_comes_out_as_stored(lsgc, root, data_dir, tmp_path):
    """Another processor rounds differently, and can tip k-means to other atoms."""
    trial = ["--set=seeds=2", "--set=dictionary.sizes=512", "--only=OR", "--only=LSGC+LLC"]
    lsgc("run", root / "configs/coil20.yaml", *trial, "--results", tmp_path, "--data-dir", data_dir)
    fresh, stored = (pd.read_csv(folder / "coil20/runs.csv") for folder in (tmp_path, REFERENCE))
    both = fresh.merge(stored, on=["method", "setting", "seed", "atoms"])
    assert len(both) == 16 and (both["value_x"] - both["value_y"]).abs().mean() < 0.5


@pytest.mark.parametrize("name", ["spiral", "sdcr-synthetic"])
def test_generated_data_is_the_same_on_this_processor(name):
    config = Config.load(REFERENCE / name / "config.yaml")
    data = config.dataset.load(Path(), config.task.REAL_TARGET)
    assert data.checksum == Results.read(REFERENCE / name).provenance["data_sha256"]
