import csv
import io
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from lsgc_cli.report.gains import paired_gains
from lsgc_cli.report.results import Results

NAMES = ["NA", "None", "a_b & 50%", "<b>", "=1+1", "$x^2$|\\", "_'a", "λ=0.1"]


@pytest.fixture
def odd(config, lsgc):
    lsgc("run", config(methods={name: {"coder": "vq"} for name in NAMES}, seeds=2))


def test_names_survive_as_text_and_csv(odd, lsgc):
    assert all(name in lsgc("table", "results").stdout for name in NAMES)
    header = list(csv.reader(io.StringIO(lsgc("table", "results", "--format=csv").stdout)))[1]
    expected = [name.replace("=1", "'=1") for name in NAMES]
    assert header[1:] == expected == list(pd.read_csv("results/small/table.csv"))[1:]
    assert list(Results.read(Path("results/small")).runs["method"].unique()) == NAMES


def test_names_are_escaped_in_markdown(odd, lsgc):
    header = lsgc("table", "results", "--format=markdown").stdout.splitlines()[2]
    assert r"| a\_b \& 50% | \<b\> | =1+1 | \$x^2\$\|\\ |" in header


def test_latex_compiles_with_booktabs_alone(odd, lsgc, need, root):
    need(shutil.which("pdflatex"), "needs pdflatex")
    body = lsgc("table", "results", root / "results/reference", "--format=latex", "--paper").stdout
    head = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    Path("t.tex").write_text(head + body + r"\end{document}", encoding="utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], capture_output=True, timeout=60)
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-1500:]


def test_a_table_marks_the_best_and_gives_the_steps(config, lsgc):
    lsgc("run", config())
    cells = pd.read_csv("results/small/summary.csv").query("setting == 5")
    best = cells.loc[cells["mean"].idxmin()]
    assert (
        f"{best['mean']:.2f}* ± {best['std']:.2f} (4)" in lsgc("table", "results", "--std").stdout
    )
    assert "TEST error" in lsgc("table", "results", "--select=test").stdout
    assert "TEST error" not in lsgc("table", "results").stdout


def test_the_paper_appears_only_beside_its_own_dataset_and_methods(config, lsgc):
    lsgc("run", config())
    assert "paper" not in lsgc("table", "results", "--paper").stdout
    methods = {"OR": {"coder": "raw"}, "LLC": {"coder": "vq"}}
    lsgc("run", config(dataset="digit", seeds=1, methods=methods))
    rows = [line.split() for line in lsgc("table", "results", "--paper").stdout.splitlines()]
    ours, theirs, gap = (row[2:] for row in rows if row[:1] == ["5"])
    assert len(ours) == 2 and len(theirs) == 1
    assert float(ours[0].rstrip("*")) - float(theirs[0]) == pytest.approx(float(gap[0]), abs=0.011)


def test_a_truncated_result_file_is_named(config, lsgc):
    lsgc("run", config())
    shutil.rmtree("results/small/store")
    path = Path("results/small/runs.csv")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-3]))
    assert "runs.csv cannot be read" in lsgc("table", "results", status=2).stderr


def test_the_interval_of_a_gain_counts_dictionaries_and_not_seeds(config, lsgc):
    lsgc("run", config(labels_per_class=5, dictionary={"sizes": 64, "draws": 2}))
    errors = pd.read_csv("results/small/runs.csv").pivot(
        index="seed", columns="method", values="value"
    )
    gains = (errors["LLC"] - errors["LSGC+LLC"]).to_numpy()
    (row,) = paired_gains(Results.read(Path("results/small"))).itertuples()
    assert row.gain == pytest.approx(gains.mean())
    assert row.margin == pytest.approx(
        12.706 * abs(gains[::2].mean() - gains[1::2].mean()) / 2, 1e-3
    )
