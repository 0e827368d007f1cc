"""Print the tables of docs/measurements.md and draw its plot, from the stored results."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

_RESULTS = Path(__file__).with_name("results")
_PICTURE = Path(__file__).parents[1] / "docs" / "pictures" / "suggest.png"
_GENERAL = ["lsgc", "random", "medoids", "TypiClust"]
_COLOURS = ("#0072B2", "#555555", "#E69F00", "#009E73", "#CC79A7")
_NAMES = {"lsgc": "lsgc suggest", "medoids": "k-means medoids"}


def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(_RESULTS / f"suggest-{name}.csv", comment="#")


def final_errors(results: pd.DataFrame) -> pd.DataFrame:
    """Datasets by strategies, after the last round."""
    last = results.drop_duplicates(["dataset", "strategy"], keep="last")
    return last.pivot_table("error", "dataset", "strategy", sort=False)


def share_of_random(errors: pd.DataFrame) -> pd.Series:
    """The geometric mean over the datasets of each strategy's error over random's."""
    return errors.div(errors["random"], axis=0).prod() ** (1 / len(errors))


def draw(results: pd.DataFrame, strategies: list[str]) -> Figure:
    curves = results[results.groupby("dataset")["labels"].transform("nunique") > 1]
    figure = Figure((8, 5.6), layout="constrained")
    panels = figure.subplots(2, 2).flat
    for axes, (dataset, rows) in zip(panels, curves.groupby("dataset", sort=False), strict=True):
        for strategy, colour, marker in zip(strategies, _COLOURS, "osD^v", strict=True):
            x, y, spread = np.array(rows.query("strategy == @strategy").iloc[:, -3:]).T
            name = _NAMES.get(strategy, strategy)
            name = name if strategy in _GENERAL else f"graphlearning, {name}"
            style = {"linewidth": 2.2, "zorder": 3} if strategy == "lsgc" else {"linewidth": 1}
            axes.plot(x, y, color=colour, marker=marker, markersize=4, label=name, **style)
            axes.fill_between(x, y - spread, y + spread, color=colour, alpha=0.12, linewidth=0)
        axes.set(title=dataset, xticks=x, ylim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Labels spent", fontsize="medium")
    figure.supylabel("Error (%)", fontsize="medium")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    return figure


def main() -> None:
    signals, tables = final_errors(_read("signals")), final_errors(_read("tables"))
    # COIL20's error is so near zero that its ratio would decide the mean.
    shares = share_of_random(signals.drop("coil20"))
    draw(_read("signals"), [*_GENERAL, shares.drop(_GENERAL).idxmin()]).savefig(_PICTURE, dpi=110)
    signals.loc["share of random"] = share_of_random(signals)
    signals.loc["without coil20"] = shares
    tables.loc["mean"] = tables.mean()
    suspects = _read("suspects").drop(columns="threads").set_index("dataset")
    suspects["better cleanlab"] = suspects.filter(like="cleanlab").max(axis=1)
    on_table = suspects.index.isin(tables.index)
    groups = {"tables": on_table, "others": ~on_table, "all": slice(None)}
    means = pd.DataFrame({name: suspects[rows].mean() for name, rows in groups.items()}).T
    for table in (signals, tables, pd.concat([suspects, means])):
        print(table.to_string(float_format="{:.2f}".format), end="\n\n")


if __name__ == "__main__":
    main()
