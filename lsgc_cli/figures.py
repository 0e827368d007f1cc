"""The paper's Figures 1 to 4, and a check of Theorem 1. All but Figure 4 run the coders."""

import math

import numpy as np
from matplotlib.figure import Figure

from lsgc_cli.arrays import Array
from lsgc_cli.coding.diffusion import relative_residual
from lsgc_cli.coding.llc import LLC
from lsgc_cli.coding.sac import SoftAssignment
from lsgc_cli.coding.walk import LSGC
from lsgc_cli.datasets import synthetic
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.numerics.rows import dense, unit_rows
from lsgc_cli.protocols.shared import SharedWork
from lsgc_cli.protocols.solver import Solver
from lsgc_cli.protocols.task import Task
from lsgc_cli.report import curves, lines
from lsgc_cli.report.canvas import COLUMN_WIDTH, figure_with_panels
from lsgc_cli.report.results import Results

# These two were set by judgement, and not tuned.
_N_RETRIEVED = 16
"""How many images Figure 1 retrieves for each query image."""
_N_RANDOM_QUERIES = 500
"""Over how many random query images Figure 1 measures its error rates."""


def retrieval(images: Array, y: Array, query: int | None = None) -> Figure:
    """Draw Figure 1: the images whose LLC and LSGC codes are most like those of a query image.

    `images` has the shape (rows, height, width), and `y` holds their classes. `query` is the row
    to show. By default four are shown: the three where the walk helps most, and the one where it
    hurts most.
    """
    if query is not None and query >= len(images):
        raise InputError(f"the query must be a row from 0 to {len(images) - 1}")
    X = images.reshape(len(images), -1)
    llc = LLC(min(512, len(X) // 2), n_neighbors=30, ridge=0.03, random_state=0).fit(X)
    lsgc = LSGC(LLC(n_neighbors=3, dictionary=llc.components_), steps=8).fit(X)
    random_queries = np.random.default_rng(0).permutation(len(X))[:_N_RANDOM_QUERIES]
    queries = random_queries if query is None else np.append(random_queries, query)
    retrieved = {
        "LLC": _most_similar(llc.transform(X), queries),
        "LSGC": _most_similar(lsgc.transform(X), queries),
    }
    is_correct = {name: y[rows] == y[queries, None] for name, rows in retrieved.items()}
    llc_lead = is_correct["LLC"].sum(axis=1) - is_correct["LSGC"].sum(axis=1)
    shown = np.argsort(llc_lead, kind="stable")[[0, 1, 2, -1]] if query is None else [-1]

    figure = Figure((0.52 * (_N_RETRIEVED + 2), 1.1 * len(shown) + 0.8))
    no_ticks: dict[str, list[float]] = {"xticks": [], "yticks": []}
    strips = iter(figure.subplots(2 * len(shown), _N_RETRIEVED + 1, subplot_kw=no_ticks))
    for index in shown:
        for name in retrieved:
            axes = next(strips)
            colours = ["C0", *np.where(is_correct[name][index], "none", "C3")]
            rows = [queries[index], *retrieved[name][index]]
            for ax, row, colour in zip(axes, rows, colours, strict=True):
                ax.imshow(images[row], cmap="gray")
                ax.spines[:].set(visible=True, color=colour, linewidth=2.5)
            axes[0].set_ylabel(name, rotation=0, ha="right", va="center")

    error_rates = " and ".join(
        f"{1 - hits[:_N_RANDOM_QUERIES].mean():.1%} under {name}"
        for name, hits in is_correct.items()
    )
    title = (
        "A query (blue) and the images with the most similar codes; red is another class.\n"
        f"Of {len(random_queries)} random queries, red is {error_rates}."
    )
    if query is None:
        title += "\nShown: the three where the walk helps most, then the one where it hurts most."
    figure.suptitle(title, fontsize=10)
    return figure


def _most_similar(codes: Array, queries: Array) -> Array:
    """Return, for each query row, the other rows whose codes have the highest cosine similarity."""
    codes = unit_rows(codes)
    similarity = dense(codes[queries] @ codes.T)
    similarity[np.arange(len(queries)), queries] = -np.inf
    return np.argsort(-similarity, axis=1, kind="stable")[:, :_N_RETRIEVED]


def spiral(task: Task, data: Dataset) -> Figure:
    """Draw Figure 2: the target on a spiral, and what each method predicts for it under seed 0."""
    solver = Solver(task, data, 0, task.dictionaries.sizes[0], SharedWork())
    first_trial = [(0, task.splitter.table_rows()[0])]
    predictions = {}
    for name in task.methods:
        split, outcome = next(solver.outcomes(task.method(name), first_trial))
        predictions[f"{name}\nRMSE {solver.score(split, outcome)['rmse']:.3f}"] = outcome.predicted
    labelled = outcome.choice.trial.rows  # Every method gets the same labelled rows.
    pictures = {f"The target, and the\n{len(labelled)} labelled points": data.y} | predictions
    figure, axes = figure_with_panels(len(pictures), 2.2, 2.8, across=len(pictures))
    for ax, (title, values) in zip(axes, pictures.items(), strict=True):
        dots = ax.scatter(*data.X.T[:2], s=2, c=values, cmap="coolwarm", vmin=-1, vmax=1, lw=0)
        dots.set_rasterized(True)
        ax.set(title=title, aspect="equal")
        ax.axis("off")
    axes[0].scatter(*data.X[labelled].T[:2], s=7, c="black", lw=0)
    figure.colorbar(dots, ax=axes, shrink=0.7, pad=0.01, ticks=[-1, 0, 1])
    return figure


def contributions() -> Figure:
    """Draw Figure 3: one sample's code on the atoms, under a wide neighbourhood and a walk."""
    X, _ = synthetic.spiral()
    atoms = LLC(512, random_state=0).initial_atoms(X)
    sample = X[[np.linalg.norm(X - [5 * -np.pi, 0, 2.5], axis=1).argmin()]]
    coders = {
        "SAC, σ = 0.3": SoftAssignment(sigma=0.3, dictionary=atoms),
        "LSGC+SAC, 60 steps": LSGC(SoftAssignment(n_neighbors=5, dictionary=atoms), 60),
        "LLC, 100 neighbours": LLC(n_neighbors=100, ridge=0.03, dictionary=atoms),
        "LSGC+LLC, 60 steps": LSGC(LLC(n_neighbors=5, dictionary=atoms), 60),
    }
    figure, axes = figure_with_panels(len(coders), 2.6, 3.3, across=4)
    for ax, (title, coder) in zip(axes, coders.items(), strict=True):
        code = dense(coder.fit(X).transform(sample))[0]
        areas = 90 * abs(code) / abs(code).max()
        colours = np.where(code > 0, "C0", "C3")
        ax.scatter(*atoms.T[:2], s=2, c="0.75", lw=0)
        ax.scatter(*atoms.T[:2], s=areas, c=colours, alpha=0.6, lw=0)
        ax.scatter(*sample.T[:2], s=40, c="none", marker="s", edgecolors="black")
        ax.set(title=title, aspect="equal")
        ax.axis("off")
    figure.suptitle("The code of one sample (square). Area: an atom's weight; red is negative.")
    return figure


def sensitivity(results: Results) -> Figure:
    """Draw Figure 4: LSGC's error against the hyperparameter of its base coder.

    The results must hold a run for every value. So either a method sweeps the hyperparameter, or
    each value has a method of its own.
    """
    if results.unfinished:
        raise InputError(f"{results.folder} is incomplete; run its config again")
    if results.config["task"] != "classification" or len(results.rows) != 1:
        raise InputError(f"{results.folder} does not hold results of the sensitivity config")
    figure = Figure((2 * COLUMN_WIDTH, 2.4))
    axes = figure.subplots(1, 2, sharey=True)
    for ax, coder, key in zip(axes, ("llc", "sc"), ("neighbors", "lambda"), strict=True):
        methods = {
            name: keys
            for name, keys in results.layout.methods.items()
            if keys.get("coder") == coder
        }
        lacks_values = any(len(m[key]) > 1 and m.get("sweep") != key for m in methods.values())
        if not methods or lacks_values:
            raise InputError(f"{results.folder} does not have results for each value of {key}")
        name = f"LSGC+{coder.upper()}"
        cells = curves.summary_by_value(results, key, list(methods)).assign(method=name)
        style = {"color": "C0", "marker": "o", "markersize": 4}
        lines.draw_panel(ax, lines.Panel(results, name, cells), key, {name: style})
    axes[0].set_ylim(bottom=0)
    return figure


def theorem() -> Figure:
    """Draw the residual of Lemma 1 against the number of atoms, drawn from a unit square."""
    rng = np.random.default_rng(0)
    sizes = 2 ** np.arange(5, 10)
    X = rng.random((5000, 2))
    pair = np.array([[0.4, 0.45], [0.6, 0.55]])
    dictionaries_by_size = [[rng.permutation(X)[:size] for _ in range(10)] for size in sizes]
    figure, (ax,) = figure_with_panels(1, 4.2, 3.6)
    for steps in (2, 4, 8):
        means = [
            np.mean([abs(relative_residual(X, atoms, pair, 0.5, steps)) for atoms in dictionaries])
            for dictionaries in dictionaries_by_size
        ]
        slope = np.polyfit(np.log(sizes), np.log(means), 1)[0]
        ax.loglog(sizes, means, marker="o", label=f"{steps} steps: slope {slope:.2f}")
    ax.loglog(sizes, 1 / sizes, "--", color="0.5", label="1/K")
    ax.set_xticks(sizes, sizes)
    lowest_power = math.floor(np.log10(ax.get_ylim()[0])) + 1
    ticks = [10.0**power for power in range(lowest_power, 0)]
    ax.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.minorticks_off()
    ax.set(xlabel="atoms K", ylabel="size of the relative residual, mean of 10 draws")
    ax.set(title="LSGC's kernel against the exact diffusion kernel")
    ax.legend()
    return figure
