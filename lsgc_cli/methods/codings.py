"""The ways to turn rows into features without labels: the coders that a config can name."""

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
from lsgc_cli.methods.base import PreprocessedRows
from lsgc_cli.methods.codes import Codes, KnownCodes, WalkedCodes
from lsgc_cli.methods.grid import ATOMS, STEPS, Parameter, Parameters, Point, arguments
from lsgc_cli.numerics.rows import unit_rows
from lsgc_cli.schema import Count, Natural, NonNegative, Positive


class Coding(ABC):
    """How a column gets its features."""

    version = 1
    parameters: Parameters = {}  # noqa: RUF012  Never changed.
    has_dictionary = False
    is_learnt = True
    """What is learnt depends on a seed, and its codes are scaled to unit length."""

    @abstractmethod
    def identity(self) -> dict[str, Any]: ...

    @abstractmethod
    def fit(self, rows: PreprocessedRows, point: Point) -> Codes: ...

    def groups(self, points: list[Point]) -> list[list[Point]]:
        """The grid points that share one fit."""
        return [[point] for point in points]

    def fit_grid(
        self, rows: PreprocessedRows, points: list[Point]
    ) -> Iterator[tuple[Codes, list[Point]]]:
        for group in self.groups(points):
            yield self.fit(rows, group[0]), group

    def can_exist(self, point: Point, atoms: int) -> bool:
        return True

    def check(self, n_rows: int, atoms: int, has_unseen_rows: bool) -> None:  # noqa: B027  Most have no limit.
        """Refuse work that is past the coder's limits."""

    def cost(self, point: Point) -> float:
        """The rough time to fit and code one row, beside the simplest coder's."""
        return 1.0


class Raw(Coding):
    is_learnt = False

    def identity(self) -> dict[str, Any]:
        return {"coder": "raw"}

    def fit(self, rows: PreprocessedRows, point: Point) -> Codes:
        return KnownCodes(rows.X)


class OnDictionary(Coding):
    """A `Coder` on k-means atoms, which it shares with other columns. `steps` walk its codes."""

    has_dictionary = True

    def __init__(self, name: str, coder: Callable[..., Any], parameters: Parameters) -> None:
        self.name, self.coder, self.parameters = name, coder, {**parameters, **ATOMS}

    def identity(self) -> dict[str, Any]:
        return {"coder": self.name}

    def fit(self, rows: PreprocessedRows, point: Point) -> Codes:
        coder = self._on_shared_atoms(rows, point)
        coder.fit(rows.fitted)
        return (WalkedCodes if "steps" in point else Codes)(rows.X, coder)

    def _build(self, point: Point) -> Any:
        return self.coder(**arguments(self.parameters, point))

    def _on_shared_atoms(self, rows: PreprocessedRows, point: Point) -> Any:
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
        groups: dict[str, list[Point]] = {}
        for point in points:
            groups.setdefault(repr(point | {"steps": None}), []).append(point)
        return list(groups.values())


class _OnNearestAtoms(OnDictionary):
    def can_exist(self, point: Point, atoms: int) -> bool:
        # In a walk, each atom is coded by the others.
        return (point["neighbors"] or 0) <= atoms - ("steps" in point)


class _ByLasso(OnDictionary):
    def cost(self, point: Point) -> float:
        return (1 + point["passes"]) * (1 + 0.15 / point["lambda"])


class _OverGraph(OnDictionary):
    """Codes all fitted rows together, on a neighbour graph that its grid points share."""

    def fit(self, rows: PreprocessedRows, point: Point) -> Codes:
        coder, fitted = self._on_shared_atoms(rows, point), rows.fitted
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
    coding.identity()["coder"]: coding
    for coding in (
        Raw(),
        OnDictionary("vq", VectorQuantizer, {}),
        _OnNearestAtoms("sac", SoftAssignment, _SAC | STEPS),
        _OnNearestAtoms("llc", LLC, _LLC | STEPS),
        _ByLasso("lcc", LCC, _LASSO),
        _ByLasso("sc", SparseCoding, _LASSO | STEPS),
        _OverGraph("rsc", GraphSparseCoding, _RSC),
    )
}
