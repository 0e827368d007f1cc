"""A task: a config's protocol, composed of a splitter, methods and metrics."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, NamedTuple, Self, get_args

from pydantic import Field, field_validator, model_validator

from lsgc_cli.coding.base import MAX_ATOMS, SAMPLE
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import Method, Shape
from lsgc_cli.methods.codings import Coding
from lsgc_cli.methods.grid import Point, Size, Spec
from lsgc_cli.methods.preprocess import Steps, has_propagation
from lsgc_cli.numerics.units import mixed_units
from lsgc_cli.protocols.columns import Columns
from lsgc_cli.protocols.layout import Layout, Measure, Rule, Select
from lsgc_cli.protocols.metrics import Metric, import_metric, resolve_metrics
from lsgc_cli.protocols.splits import Splitter, TableRow
from lsgc_cli.schema import Count, Grid, Section

MAX_METHODS = 500
Folds = Annotated[int, Field(strict=True, ge=2, le=100)]


class DictionarySizes(Section):
    sizes: Grid[Size] = Field(default_factory=lambda: [128, 256, 512, 1024])
    sample: Count = SAMPLE

    def count_atoms(self, size: float | None, n_rows: int) -> int | None:
        """A size below 1 is a share of the rows that the dictionary is learnt from."""
        if size is None:
            return None
        return int(size) if size >= 1 else max(2, round(size * min(n_rows, self.sample)))


class Slot(NamedTuple):
    """A dictionary size of a method, with the grid points that can exist there."""

    atoms: int | float | None
    points: list[Point]


class Task(Section):
    """Its fields are the config's keys."""

    COLUMNS: ClassVar[Columns]
    METRICS: ClassVar[list[Metric]]
    """What `metrics` can name."""
    RULE: ClassVar[Rule]
    REAL_TARGET: ClassVar[bool] = False

    preprocess: Steps = Field(default_factory=lambda: ["range"])
    seeds: Count = 20
    methods: dict[str, Any]
    save_predictions: Annotated[bool, Field(strict=True)] = False

    @property
    @abstractmethod
    def splitter(self) -> Splitter: ...

    @abstractmethod
    def notes(self, methods: list[Method], select: Select) -> list[str]:
        """What a reader must know about how the table's figures were chosen."""

    @property
    def seed_noun(self) -> str:
        return "seed"

    @property
    def runs_per_seed(self) -> int:
        return 1

    @property
    def runs_per_cell(self) -> int:
        return self.seeds * self.runs_per_seed

    @property
    def holds_out(self) -> bool:
        """Whether it hides some rows from the methods while they are fitted."""
        return False

    def data_notes(self, data: Dataset) -> list[str]:
        return []

    def cautions(self, data: Dataset) -> dict[str, list[str]]:
        """Notes without which even a plot would mislead, each with the columns that it is about."""
        return {}

    def on_codes(self, spec: Spec, coding: Coding) -> Method:
        """The method that solves this task from a coder's codes."""
        raise NotImplementedError

    @property
    def dictionaries(self) -> DictionarySizes:
        return getattr(self, "dictionary", None) or DictionarySizes()

    @field_validator("metrics", check_fields=False)
    @classmethod
    def _resolve_metrics(cls, metrics: list[Any]) -> list[Any]:
        return resolve_metrics(metrics, [metric.name for metric in cls.METRICS])

    def scoring(self) -> list[Metric]:
        """The metrics of every trial. The first is the one that chooses."""
        known = {metric.name: metric for metric in self.METRICS}
        names = getattr(self, "metrics", known)
        return [known[name] if isinstance(name, str) else import_metric(**name) for name in names]

    @field_validator("methods")
    @classmethod
    def _resolve_methods(cls, methods: dict[str, Any]) -> dict[str, Any]:
        if not 0 < len(methods) <= MAX_METHODS:
            raise InputError(f"give from 1 to {MAX_METHODS} methods, and not {len(methods)}")
        resolved = {}
        for name, given in methods.items():
            try:
                if not name.strip() or not name.isprintable() or len(name) > 100:
                    raise InputError("a name needs from 1 to 100 printable characters")
                resolved[name] = cls.COLUMNS.resolve(given)
            except InputError as error:
                raise InputError(f"{name!r}: {error}") from None
        return resolved

    @model_validator(mode="after")
    def _queries_need_rounds(self) -> Self:
        for name, keys in self.methods.items():
            if "query" in keys and not getattr(self, "active", None):
                raise InputError(
                    f"methods: {name!r}: a `query` needs the task classification and the key "
                    "`active`, such as active: {batch: 5}"
                )
        return self

    def method(self, name: str) -> Method:
        """This imports the user's code, if the method names any."""
        defaults = Spec({}, self.preprocess, self.dictionaries.sizes)
        return self.COLUMNS.build(self.methods[name], defaults, self.on_codes)

    def import_paths(self) -> list[str]:
        names = [method.get("estimator", "") for method in self.methods.values()]
        names += [keys["query"]["strategy"] for keys in self.methods.values() if "query" in keys]
        names += [m["function"] for m in getattr(self, "metrics", ()) if isinstance(m, dict)]
        return [name for name in names if "." in name]

    def shapes(self, data: Dataset) -> list[Shape]:
        """The size of each table row's trials. Refuses data that cannot give them."""
        n_links = 0 if data.links is None else data.links.nnz // 2
        return [shape._replace(links=n_links) for shape in self.splitter.shapes(data)]

    def slots(self, method: Method, shapes: list[Shape]) -> list[Slot]:
        """A slot for each dictionary size; it has no points if the size cannot exist."""
        sizes: list[Any] = method.spec.sizes if method.has_dictionary else [None]
        return [self.slot(method, size, shapes) for size in sizes]

    def slot(self, method: Method, size: float | None, shapes: list[Shape]) -> Slot:
        for shape in shapes:
            atoms = self.dictionaries.count_atoms(size, shape.rows)
            if atoms and atoms > MAX_ATOMS:
                raise InputError(f"a share of {size} is over the limit of {MAX_ATOMS} atoms")
            method.check(shape, atoms)
            if method.query:
                method.query.check(shape)
        n_rows = min(shape.fewest_rows for shape in shapes)
        atoms = self.dictionaries.count_atoms(size, n_rows)
        exists = (atoms or 0) <= min(n_rows, self.dictionaries.sample)
        return Slot(size, method.points(atoms) if exists else [])

    def advice(self, data: Dataset) -> list[str]:
        """What to tell the user once, before the work."""
        lists = [method.get("preprocess", self.preprocess) for method in self.methods.values()]
        # A method with no steps, or with tf-idf, has been given the raw columns on purpose.
        exposed = [
            steps for steps in lists if steps and not {"standardize", "tfidf"} & {*map(str, steps)}
        ]
        if not exposed or not mixed_units(data.X):
            return []
        return ["the columns' ranges differ widely; if their units do, use preprocess: standardize"]

    def layout(self, data: Dataset | None = None) -> Layout:
        """Without the data, shares cannot be turned into counts."""
        splitter, methods = self.splitter, {name: self.method(name) for name in self.methods}
        settings, shapes = splitter.table_rows(), splitter.shapes(data) if data else []
        pairs = zip(settings, shapes, strict=False) if splitter.counts_labels else ()
        counts = {row[-1]: shape.labelled for row, shape in pairs}
        shares = {size for method in methods.values() for size in method.spec.sizes if size < 1}
        columns, about_data = list(methods.values()), self.data_notes(data) if data else []
        return Layout(
            setting=splitter.setting,
            conditions=splitter.conditions,
            rows=self.table_rows(sorted(settings, key=lambda row: counts.get(row[-1], 0))),
            metrics=self.measures(),
            headline=self.headline(),
            methods=self.methods,
            identities={name: method.recorded_identity() for name, method in methods.items()},
            seeds=self.runs_per_cell,
            seed_noun=self.seed_noun,
            repeats=self.runs_per_seed,
            counts=counts,
            atom_counts={
                share: self.dictionaries.count_atoms(share, shape.rows) or 0
                for share in sorted(shares)
                for shape in shapes[-1:]
            },
            rule=self.RULE,
            select=getattr(self.dictionaries, "select", "cv"),
            notes={rule: self.notes(columns, rule) + about_data for rule in get_args(Select)},
            cautions=self.cautions(data) | _ignored_links(methods, data) if data else {},
        )

    def measures(self) -> dict[str, Measure]:
        return {metric.name: metric.measure for metric in self.scoring()}

    def headline(self) -> list[str]:
        return list(self.measures())

    def table_rows(self, settings: list[TableRow]) -> list[tuple[str, ...]]:
        """Each row's conditions, setting and metric, in order."""
        return [(*row, metric) for row in settings for metric in self.measures()]


def _ignored_links(methods: dict[str, Method], data: Dataset) -> dict[str, list[str]]:
    """A caution for each column that has no use for the dataset's links."""
    if data.links is None:
        return {}
    return {
        f"{name} does not use the links.": [name]
        for name, method in methods.items()
        if not _uses_links(method)
    }


def _uses_links(method: Method) -> bool:
    """Whether its learner, its query or the preprocessing of either reads the links."""
    query = method.query
    if query and (query.uses_classifier or has_propagation(query.preprocess)):
        return True
    return method.uses_links or has_propagation(method.spec.preprocess)
