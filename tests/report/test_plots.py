import json
from pathlib import Path

import pandas as pd
import pytest

from lsgc_cli import figures
from lsgc_cli.report import line_styles, lines
from lsgc_cli.report.results import Results
from lsgc_cli.report.view import View


def drawn(ax):
    return {line.get_label(): dict(line.get_xydata().tolist()) for line in ax.lines}


def test_a_sweep_is_drawn_as_columns_of_one_value_each_would_be(config, lsgc):
    walk = {"coder": "llc", "neighbors": [3, 5]}
    methods = {"Sweep": walk | {"steps": [1, 4], "sweep": "steps"}, "Plain": walk}
    methods |= {str(steps): walk | {"steps": steps} for steps in (1, 4)}
    lsgc("run", config(methods=methods, labels_per_class=5, seeds=2))
    results = Results.read(Path("results/small"))
    means = results.summary.set_index("method")["mean"]
    (ax,) = lines.plot([results.showing(View(columns=("Sweep", "Plain")))], "steps").axes
    assert drawn(ax) == {
        "Sweep": pytest.approx({1: means["1"], 4: means["4"]}),
        "Plain": pytest.approx({1: means["Plain"], 4: means["Plain"]}),
    }
    refusal = lsgc("plot", "results", "--x=neighbors", "-o", "p.pdf", status=2).stderr
    assert "`sweep: neighbors`" in refusal


def test_atoms_are_drawn_from_every_size_that_was_run(root):
    folder = root / "results/reference/coil20"
    results = Results.read(folder).showing(View(columns=("LLC",), settings=("10",)))
    runs = pd.read_csv(folder / "runs.csv").query("method == 'LLC' and setting == 10")
    (ax,) = lines.plot([results], "atoms").axes
    assert drawn(ax)["LLC"] == pytest.approx(runs.groupby("atoms")["value"].mean().to_dict())
    assert ax.get_xscale() == "log"


def test_a_band_reaches_one_deviation_and_time_is_an_axis(invent):
    errors = {"A": [[9, 10, 11], [3, 5, 7]]}
    folder = invent("one", errors, settings=(5, 10), seeds=3, seconds_by_method={"A": 7})
    (ax,) = lines.plot([Results.read(folder)], "setting").axes
    corners = set(map(tuple, ax.collections[0].get_paths()[0].vertices))
    assert drawn(ax) == {"A": {5: 10, 10: 5}} and corners == {(5, 9), (5, 11), (10, 3), (10, 7)}
    panels = lines.plot([Results.read(folder)], "seconds").axes
    assert [drawn(ax) for ax in panels] == [{"A": {7: 10}}, {"A": {7: 5}}]


def test_no_two_columns_look_alike_in_grey(root):
    looks = line_styles.styles_for([Results.read(root / "results/reference/coil20")]).values()
    assert len({(look["marker"], look["markerfacecolor"]) for look in looks}) == 9


def test_an_axis_that_does_not_exist_is_refused(invent, lsgc):
    invent("one", {"A": 1})
    assert (
        "did you mean 'seconds'"
        in lsgc("plot", "results", "--x=second", "-op.png", status=2).stderr
    )
    lsgc("plot", "results", "--x=labels", "-o", "p.svg")


def test_figure_4_draws_a_sweep_or_a_column_for_each_value(config, lsgc, root):
    folder = root / "results/reference/sensitivity"
    runs = pd.read_csv(folder / "runs.csv").query("method == 'LSGC+SC'")
    means = runs.groupby(runs["params"].map(lambda text: json.loads(text)["lambda"]))[
        "value"
    ].mean()
    ax = figures.sensitivity(Results.read(folder)).axes[1]
    assert drawn(ax)["LSGC+SC"] == pytest.approx(means.to_dict())

    methods = {f"k={k}": {"coder": "llc", "neighbors": k, "steps": 2} for k in (5, 3)}
    methods["lambda=0.2"] = {"coder": "sc", "lambda": 0.2, "steps": 2}
    lsgc("run", config(methods=methods, labels_per_class=3, seeds=1, dictionary={"sizes": 32}))
    results = Results.read(Path("results/small"))
    means = results.summary.set_index("method")["mean"]
    ax = figures.sensitivity(results).axes[0]
    assert drawn(ax)["LSGC+LLC"] == pytest.approx({3: means["k=3"], 5: means["k=5"]})
