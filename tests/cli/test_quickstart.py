from pathlib import Path

import pandas as pd


def test_init_then_the_quickstart_halves_each_base_coders_error(config, lsgc):
    lsgc("init")
    lsgc("run", "configs/quickstart.yaml", "--set=labels_per_class=5")
    errors = pd.read_csv("results/quickstart/table.csv").iloc[0]
    for coder in ("SAC", "LLC", "SC"):
        assert errors[f"LSGC+{coder}"] < errors[coder] / 2


def test_init_keeps_an_edited_config(config, lsgc):
    lsgc("init")
    Path("configs/digit.yaml").write_text("mine")
    assert "kept configs/digit.yaml" in lsgc("init").stderr
    assert Path("configs/digit.yaml").read_text() == "mine"
