"""How much the walk gains over its base coder, seed by seed."""

import pandas as pd
from scipy.stats import t

from lsgc_cli.report.results import Results

_COLUMNS = ["method", "base", "setting", "metric", "gain", "margin", "draws"]


def base_of(results: Results, name: str) -> str | None:
    """The column with the same coder and no walk; of several, the one that the name ends with."""
    methods = results.layout.methods
    coder = methods[name]["coder"]
    plain = [other for other, m in methods.items() if m["coder"] == coder and "steps" not in m]
    if "steps" not in methods[name] or not plain:
        return None
    return max(plain, key=name.endswith)


def paired_gains(results: Results) -> pd.DataFrame:
    """The mean gain in each cell, and the half-width of its 95% interval.

    Seeds that share a dictionary are not independent. So the interval is Student's, over the
    means of the dictionary draws, and one draw gives none.
    """
    rows, chosen = [], results.chosen
    for name in results.layout.methods:
        base = base_of(results, name)
        walked, plain = (chosen[chosen["method"] == method] for method in (name, base))
        pairs = walked.merge(plain, on=["setting", "metric", "seed"], suffixes=("", "_base"))
        for (setting, metric), cell in pairs.groupby(["setting", "metric"], sort=False):
            gains = (cell["value"] - cell["value_base"]) * (
                -1 if results.layout.metrics[metric].lower_is_better else 1
            )
            means = gains.groupby(cell["draw"]).mean()
            margin = t.ppf(0.975, len(means) - 1) * means.sem()
            rows.append((name, base, setting, metric, gains.mean(), margin, len(means)))
    return pd.DataFrame(rows, columns=_COLUMNS)
