"""The paper's Figures 1 to 4, and Theorem 1. All but Figure 4 run the coders themselves."""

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
from lsgc_cli.report.canvas import COLUMN_WIDTH, panels
from lsgc_cli.report.results import Results

_SHOWN = 16


def retrieval(images: Array, y: Array, query: int | None = None) -> Figure:
    """Figure 1: the images whose codes are most like a query's."""
    if query is not None and query >= len(images):
        raise InputError(f"the query must be a row from 0 to {len(images) - 1}")
    X = images.reshape(len(images), -1)
    local = LLC(min(512, len(X) // 2), n_neighbors=30, ridge=0.03, random_state=0).fit(X)
    walked = LSGC(LLC(n_neighbors=3, dictionary=local.components_), steps=8).fit(X)
    queries = np.random.default_rng(0).permutation(len(X))[:500]
    asked = queries if query is None else np.append(queries, query)
    found = {"LLC": _most_similar(local.transform(X), asked)}
    found["LSGC"] = _most_similar(walked.transform(X), asked)
    right = {name: y[rows] == y[asked, None] for name, rows in found.items()}
    order = np.argsort(right["LLC"].sum(axis=1) - right["LSGC"].sum(axis=1), kind="stable")
    shown = order[[0, 1, 2, -1]] if query is None else [-1]

    figure = Figure((0.52 * (_SHOWN + 2), 1.1 * len(shown) + 0.8))
    grid = iter(
        figure.subplots(2 * len(shown), _SHOWN + 1, subplot_kw={"xticks": [], "yticks": []})
    )
    for number in shown:
        for name, axes in zip(found, grid, strict=False):
            colours = ["C0", *np.where(right[name][number], "none", "C3")]
            rows = [asked[number], *found[name][number]]
            for ax, row, colour in zip(axes, rows, colours, strict=True):
                ax.imshow(images[row], cmap="gray")
                ax.spines[:].set(visible=True, color=colour, linewidth=2.5)
            axes[0].set_ylabel(name, rotation=0, ha="right", va="center")
    rates = " and ".join(f"{1 - hits[:500].mean():.1%} under {n}" for n, hits in right.items())
    figure.suptitle(
        "A query (blue) and the images with the most similar codes; red is another class.\n"
        f"Of {len(queries)} random queries, red is {rates}."
        + (
            "\nShown: the three where the walk helps most, then the one where it hurts most."
            if query is None
            else ""
        ),
        fontsize=10,
    )
    return figure


def _most_similar(codes: Array, queries: Array) -> Array:
    codes = unit_rows(codes)
    similarity = dense(codes[queries] @ codes.T)
    similarity[np.arange(len(queries)), queries] = -np.inf
    return np.argsort(-similarity, axis=1, kind="stable")[:, :_SHOWN]


def spiral(task: Task, data: Dataset) -> Figure:
    """Figure 2: what each method of the spiral's config predicts, for seed 0."""
    solver = Solver(task, data, 0, task.dictionaries.sizes[0], SharedWork())
    pictures, wanted = {}, [(0, task.splitter.table_rows()[0])]
    for name in task.methods:
        split, outcome = next(solver.outcomes(task.method(name), wanted))
        pictures[f"{name}\nRMSE {solver.score(split, outcome)['rmse']:.3f}"] = outcome.predicted
    trial = outcome.choice.trial
    pictures = {f"The target, and the\n{len(trial.rows)} labelled points": data.y} | pictures
    figure, axes = panels(len(pictures), 2.2, 2.8, across=len(pictures))
    for ax, (title, values) in zip(axes, pictures.items(), strict=True):
        dots = ax.scatter(*data.X.T[:2], 2, values, cmap="coolwarm", vmin=-1, vmax=1, lw=0)
        dots.set_rasterized(True)
        ax.set(title=title, aspect="equal")
        ax.axis("off")
    axes[0].scatter(*data.X[trial.rows].T[:2], 7, "black", lw=0)
    figure.colorbar(dots, ax=axes, shrink=0.7, pad=0.01, ticks=[-1, 0, 1])
    return figure


def contributions() -> Figure:
    """Figure 3: one sample's code on the atoms, for a wide window and for a walk."""
    X, _ = synthetic.spiral()
    atoms = LLC(512, random_state=0).initial_atoms(X)
    sample = X[[np.linalg.norm(X - [5 * -np.pi, 0, 2.5], axis=1).argmin()]]
    coders = {
        "SAC, σ = 0.3": SoftAssignment(sigma=0.3, dictionary=atoms),
        "LSGC+SAC, 60 steps": LSGC(SoftAssignment(n_neighbors=5, dictionary=atoms), 60),
        "LLC, 100 neighbours": LLC(n_neighbors=100, ridge=0.03, dictionary=atoms),
        "LSGC+LLC, 60 steps": LSGC(LLC(n_neighbors=5, dictionary=atoms), 60),
    }
    figure, axes = panels(len(coders), 2.6, 3.3, across=4)
    for ax, (title, coder) in zip(axes, coders.items(), strict=True):
        code = dense(coder.fit(X).transform(sample))[0]
        areas, colours = 90 * abs(code) / abs(code).max(), np.where(code > 0, "C0", "C3")
        ax.scatter(*atoms.T[:2], 2, "0.75", lw=0)
        ax.scatter(*atoms.T[:2], areas, colours, alpha=0.6, lw=0)
        ax.scatter(*sample.T[:2], 40, "none", marker="s", edgecolors="black")
        ax.set(title=title, aspect="equal")
        ax.axis("off")
    figure.suptitle("The code of one sample (square). Area: an atom's weight; red is negative.")
    return figure


def sensitivity(results: Results) -> Figure:
    """Figure 4: LSGC's error against its base coder's parameter.

    The values are those of a sweep, or else each has a column of its own.
    """
    layout = results.layout
    if results.unfinished:
        raise InputError(f"{results.folder} is incomplete; run its config again")
    if results.config["task"] != "classification" or len(results.rows) != 1:
        raise InputError(f"{results.folder} does not hold results of the sensitivity config")
    figure = Figure((2 * COLUMN_WIDTH, 2.4))
    axes = figure.subplots(1, 2, sharey=True)
    for ax, coder, key in zip(axes, ("llc", "sc"), ("neighbors", "lambda"), strict=True):
        own = {name: keys for name, keys in layout.methods.items() if keys.get("coder") == coder}
        if not own or any(len(m[key]) > 1 and m.get("sweep") != key for m in own.values()):
            raise InputError(f"{results.folder} does not have results for each value of {key}")
        name = f"LSGC+{coder.upper()}"
        cells = curves.along(results, key, list(own)).assign(method=name)
        look = {"color": "C0", "marker": "o", "markersize": 4}
        lines.draw(ax, lines.Panel(results, name, cells), key, {name: look})
    axes[0].set_ylim(bottom=0)
    return figure


def theorem() -> Figure:
    """The residual of Lemma 1 against the number of atoms, which are drawn from a unit square."""
    rng, sizes = np.random.default_rng(0), 2 ** np.arange(5, 10)
    X, pair = rng.random((5000, 2)), np.array([[0.4, 0.45], [0.6, 0.55]])
    draws = [[rng.permutation(X)[:size] for _ in range(10)] for size in sizes]
    figure, (ax,) = panels(1, 4.2, 3.6)
    for steps in (2, 4, 8):
        means = [
            np.mean([abs(relative_residual(X, atoms, pair, 0.5, steps)) for atoms in group])
            for group in draws
        ]
        slope = np.polyfit(np.log(sizes), np.log(means), 1)[0]
        ax.loglog(sizes, means, marker="o", label=f"{steps} steps: slope {slope:.2f}")
    ax.loglog(sizes, 1 / sizes, "--", color="0.5", label="1/K")
    ax.set_xticks(sizes, sizes)
    ticks = [10.0**power for power in range(math.floor(np.log10(ax.get_ylim()[0])) + 1, 0)]
    ax.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.minorticks_off()
    ax.set(xlabel="atoms K", ylabel="size of the relative residual, mean of 10 draws")
    ax.set(title="LSGC's kernel against the exact diffusion kernel")
    ax.legend()
    return figure
