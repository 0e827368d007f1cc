"""The coders that a config can name, each of which turns rows into features without labels.

A `Coding` connects a coder to the experiment runner. It knows the coder's config keys, limits and
cost, and it fits the coder at a grid point.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from scipy import sparse

from lsgc_cli.coding.base import Coder
from lsgc_cli.coding.lcc import LCC
from lsgc_cli.coding.llc import LLC
from lsgc_cli.coding.rsc import MAX_ENTRIES, GraphSparseCoding
from lsgc_cli.coding.sac import SoftAssignment
from lsgc_cli.coding.sc import SparseCoding
from lsgc_cli.coding.vq import VectorQuantizer
from lsgc_cli.errors import InputError
from lsgc_cli.methods.codes import Codes, KnownCodes, WalkedCodes
from lsgc_cli.methods.grid import ATOMS, STEPS, Parameter, Parameters, Point, estimator_arguments
from lsgc_cli.methods.inputs import PreprocessedRows
from lsgc_cli.numerics.rows import unit_rows
from lsgc_cli.validation import Count, Natural, NonNegative, Positive


class Coding(ABC):
    """The way in which a method gets its features."""

    version = 1
    """Raise this whenever a change to the code changes the codes."""
    parameters: Parameters = {}  # noqa: RUF012  Never changed.
    """The config keys that the coder takes."""
    has_dictionary = False
    is_learnt = True
    """Whether anything is learnt. If so, the codes depend on the draw and have unit length."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """Return the coder's part of `Method.identity`."""

    @abstractmethod
    def fit(self, rows: PreprocessedRows, point: Point) -> Codes:
        """Fit the coder at one grid point, and return the codes that it gives the rows."""

    def groups(self, points: list[Point]) -> list[list[Point]]:
        """Divide the grid points into groups that can share one fit."""
        return [[point] for point in points]

    def fit_grid(
        self, rows: PreprocessedRows, points: list[Point]
    ) -> Iterator[tuple[Codes, list[Point]]]:
        """Fit the coder once for each of the `groups`, and yield its codes with that group."""
        for group in self.groups(points):
            yield self.fit(rows, group[0]), group

    def can_exist(self, point: Point, atoms: int) -> bool:
        """Return whether the grid point is possible with a dictionary of this many atoms."""
        return True

    def check(self, n_rows: int, atoms: int, has_unseen_rows: bool) -> None:  # noqa: B027  Most have no limit.
        """Raise an InputError if the work is past the coder's limits."""

    def cost(self, point: Point) -> float:
        """Estimate the time to fit and code one row, as a multiple of the simplest coder's."""
        return 1.0


class Raw(Coding):
    """No coding: the features are the preprocessed rows themselves."""

    is_learnt = False

    def identity(self) -> dict[str, Any]:
        return {"coder": "raw"}

    def fit(self, rows: PreprocessedRows, point: Point) -> Codes:
        return KnownCodes(rows.X)


class OnDictionary(Coding):
    """A `Coder` on k-means atoms, which it shares with the other methods.

    If a grid point has `steps`, the walk spreads the codes.
    """

    has_dictionary = True

    def __init__(self, name: str, coder: Callable[..., Any], parameters: Parameters) -> None:
        self.name = name
        self.coder = coder
        self.parameters = {**parameters, **ATOMS}

    def identity(self) -> dict[str, Any]:
        return {"coder": self.name}

    def fit(self, rows: PreprocessedRows, point: Point) -> Codes:
        coder = self._build_on_shared_atoms(rows, point)
        coder.fit(rows.fitted)
        if "steps" in point:
            return WalkedCodes(rows.X, coder)
        return Codes(rows.X, coder)

    def _build(self, point: Point) -> Any:
        return self.coder(**estimator_arguments(self.parameters, point))

    def _build_on_shared_atoms(self, rows: PreprocessedRows, point: Point) -> Any:
        """Return an unfitted coder that starts from the draw's shared atoms.

        A coder that has a dictionary already, or overrides `initial_atoms`, keeps its own atoms.
        """
        coder = self._build(point)
        options = {"n_atoms": rows.atoms, "max_samples": rows.sample, "random_state": rows.seed}
        options |= {key: point[key] for key in options if key in point}
        # A subclass's constructor need not take these, so `set_params` might refuse them.
        vars(coder).update(options)
        if type(coder).initial_atoms is Coder.initial_atoms and coder.dictionary is None:
            description = {"unit_length": coder.unit_length, **options}
            coder.dictionary = rows.cache(description, lambda: coder.initial_atoms(rows.fitted))
        return coder

    def groups(self, points: list[Point]) -> list[list[Point]]:
        """Group the grid points that differ only in the walk's `steps`."""
        groups: dict[str, list[Point]] = {}
        for point in points:
            groups.setdefault(repr(point | {"steps": None}), []).append(point)
        return list(groups.values())


class _OnNearestAtoms(OnDictionary):
    """A coder that uses a row's nearest atoms, so its `neighbors` cannot outnumber the atoms."""

    def can_exist(self, point: Point, atoms: int) -> bool:
        # In a walk, each atom is coded by the others, so there is one atom fewer to choose from.
        available = atoms - 1 if "steps" in point else atoms
        return point["neighbors"] is None or point["neighbors"] <= available


class _ByLasso(OnDictionary):
    """A coder that solves a lasso for each row, which takes longer the smaller `lambda` is."""

    def cost(self, point: Point) -> float:
        return (1 + point["passes"]) * (1 + 0.15 / point["lambda"])


class _OverGraph(OnDictionary):
    """RSC, which codes all fitted rows together on a neighbour graph that its grid points share."""

    def fit(self, rows: PreprocessedRows, point: Point) -> Codes:
        coder = self._build_on_shared_atoms(rows, point)
        fitted = rows.fitted
        neighbors = rows.cache({"graph": coder.n_neighbors}, lambda: coder.find_neighbors(fitted))
        codes = coder.fit(fitted, neighbors=neighbors).codes_
        if len(rows.unseen):
            codes = sparse.vstack([codes, coder.transform(rows.unseen)], format="csr")
        return KnownCodes(unit_rows(codes))

    def check(self, n_rows: int, atoms: int, has_unseen_rows: bool) -> None:
        if n_rows * atoms > MAX_ENTRIES:
            raise InputError(f"RSC is limited to {MAX_ENTRIES:,} rows × atoms")

    def cost(self, point: Point) -> float:
        return 20 + 50 * point["alpha"] ** 0.5 * 0.1 / point["lambda"]


# Each coder's config keys, with their types, their defaults and the arguments that they set.
_LASSO = {"lambda": Parameter(Positive, 0.3, "alpha"), "passes": Parameter(Natural, 0, "passes")}
_SAC = {
    "sigma": Parameter(Positive, 0.3, "sigma"),
    "neighbors": Parameter(Count | None, None, "n_neighbors"),
}
_LLC = {
    "neighbors": Parameter(Count, 5, "n_neighbors"),
    "ridge": Parameter(Positive, 1e-4, "ridge"),
}
_RSC = {"alpha": Parameter(NonNegative, 0.1, "smoothness"), **_LASSO}

CODINGS: dict[str, Coding] = {
    "raw": Raw(),
    "vq": OnDictionary("vq", VectorQuantizer, {}),
    "sac": _OnNearestAtoms("sac", SoftAssignment, _SAC | STEPS),
    "llc": _OnNearestAtoms("llc", LLC, _LLC | STEPS),
    "lcc": _ByLasso("lcc", LCC, _LASSO),
    "sc": _ByLasso("sc", SparseCoding, _LASSO | STEPS),
    "rsc": _OverGraph("rsc", GraphSparseCoding, _RSC),
}
"""The built-in coders, by the name that the key `coder` gives them."""
