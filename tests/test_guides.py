"""Each guide's commands run as written, and print what the guide shows."""

from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.extra


def test_the_guide_to_reproducing_leads_to_the_papers_table(guide):
    steps = guide("reproduce")
    steps.run(until="cat")
    # Fewer seeds and dictionaries keep the test short.
    config = Path("configs/digit.yaml")
    config.write_text(
        config.read_text().replace("draws: 5", "draws: 2").replace("seeds: 20", "seeds: 4")
    )
    steps.run()
    errors = pd.read_csv("results/digit/table.csv", index_col="setting")
    assert errors.shape == (6, 9) and errors.loc[5, "LSGC+LLC"] < errors.loc[5, "LLC"] / 2


def test_the_guide_for_a_paper_leads_to_latex_an_ablation_and_a_plot(guide):
    guide("paper").run()
    errors = pd.read_csv("results/paper/digit/table.csv", index_col="setting").loc[5]
    assert errors["Spreading"] < errors["LSGC+Mine"] < errors["Mine"]
    assert Path("noise.pdf").read_bytes().startswith(b"%PDF")


def test_the_guide_to_spreadsheets_leads_to_a_full_and_mostly_right_table(guide, data_dir):
    guide("spreadsheet").run()
    finished = pd.read_excel("audit.xlsx", engine="calamine")
    assert (finished["topic"] == pd.read_csv("key.csv")["topic"]).mean() > 0.9
