"""What a table's rows and columns are. It is recorded with the results, and needs no method."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Select = Literal["cv", "test"]
Rule = Literal["size", "point", "reached"]
"""How the runs that make up a table are chosen; see `selection`."""
Needs = Literal["probabilities", "scores"]
"""What a metric reads in place of the predicted classes. Probabilities are scores too."""


class Measure(BaseModel):
    """How a metric's values are read."""

    model_config = ConfigDict(frozen=True)

    label: str
    lower_is_better: bool
    is_bounded: bool = True
    """Whether it is a percentage or a count, and not a figure of any scale."""
    needs: Needs | None = None


class Layout(BaseModel):
    model_config = ConfigDict(frozen=True)

    setting: str
    """What the rows count, such as labels per class."""
    conditions: tuple[str, ...]
    """Columns beside `setting` that tell the rows apart."""
    rows: list[tuple[str, ...]]
    """Each row's conditions, setting and metric, in order."""
    metrics: dict[str, Measure]
    """The first leads: it chooses among runs."""
    headline: list[str]
    """The metrics that a table shows unless it is asked for another."""
    methods: dict[str, dict[str, Any]]
    """Each column's keys from the config. Every parameter has a list of values."""
    identities: dict[str, dict[str, Any]]
    """What each column ran: its version and, for imported code, a hash of its source."""
    seeds: int
    """The most runs in a cell."""
    seed_noun: str = "seed"
    """What a seed stands for: "split", where a file gives them, or "run", if they are repeated."""
    repeats: int = 1
    """How many seeds each split has. A seed's split is the seed divided by this, rounded down."""
    counts: dict[str, int] = {}
    """The number of labelled rows at each setting, which may be a share."""
    atom_counts: dict[float, int] = {}
    """The number of atoms of each dictionary size that is a share."""
    rule: Rule
    select: Select
    notes: dict[Select, list[str]]
    """Under each choice of `select`, what a reader must know of how the figures were chosen."""
    cautions: dict[str, list[str]] = {}
    """Notes that plots and comparisons carry too, each with the columns that it is about."""
    published: list[dict[str, Any]] = []
    """Others' figures, each with a method, setting, metric, mean and std."""
    published_note: str = ""

    @property
    def lead(self) -> str:
        return next(iter(self.metrics))
