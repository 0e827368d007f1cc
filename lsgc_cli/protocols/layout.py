"""The description of a results table's rows and columns.

It is stored with the results, so that showing them needs neither the config nor any method. The
names of the fields are therefore part of the stored format.
"""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Select = Literal["cv", "test"]
"""Whether a dictionary size is chosen by validation, or on the test rows as in the paper."""
Rule = Literal["size", "point", "reached"]
"""How `selection.chosen_runs` picks the runs that make up a table.

"size" picks a dictionary size, in classification and regression. "point" picks one grid point for
each method, in clustering. "reached" keeps the dimensions that all seeds reached, in embedding.
"""
Needs = Literal["probabilities", "scores"]
"""What a metric reads in place of the predicted classes. Probabilities can serve as scores."""


class Measure(BaseModel):
    """What a report must know of a metric in order to show and compare its values."""

    model_config = ConfigDict(frozen=True)

    label: str
    """The name that readers see, such as "error (%)"."""
    lower_is_better: bool
    is_bounded: bool = True
    """Whether the values are percentages or counts, and not figures of an arbitrary scale."""
    needs: Needs | None = None


class Layout(BaseModel):
    """The rows, columns and notes of one experiment's results table."""

    model_config = ConfigDict(frozen=True)

    setting: str
    """The name of what varies down the table, such as "labels per class"."""
    conditions: tuple[str, ...]
    """The names of anything else that tells the rows apart, such as "noise"."""
    rows: list[tuple[str, ...]]
    """The table's rows in order, each as a tuple (*conditions, setting, metric)."""
    metrics: dict[str, Measure]
    """The metrics by name. The first is the `lead`."""
    headline: list[str]
    """The metrics that a table shows unless it is asked for another."""
    methods: dict[str, dict[str, Any]]
    """Each method's keys from the config. Every hyperparameter has a list of values."""
    identities: dict[str, dict[str, Any]]
    """Each method's `recorded_identity`, with its version and any imported code's fingerprint."""
    seeds: int
    """The largest number of runs in a cell."""
    seed_noun: str = "seed"
    """The word that reports use for a seed: "split" with a file of splits, "run" with repeats."""
    repeats: int = 1
    """How many seeds each split has. A seed's split is the seed divided by this, rounded down."""
    counts: dict[str, int] = {}
    """The number of labelled rows at each setting. The setting itself may be a share."""
    atom_counts: dict[float, int] = {}
    """The number of atoms for each dictionary size that is given as a share."""
    rule: Rule
    select: Select
    notes: dict[Select, list[str]]
    """For each value of `select`, the notes that say how the figures were chosen."""
    cautions: dict[str, list[str]] = {}
    """Footnotes that plots and comparisons carry too, each with the methods that it is about."""
    published: list[dict[str, Any]] = []
    """Published figures for comparison, each with a method, setting, metric, mean and std."""
    published_note: str = ""

    @property
    def lead(self) -> str:
        """The name of the first metric, by which runs are chosen."""
        return next(iter(self.metrics))
