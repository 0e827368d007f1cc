"""The base class of the tasks. A task is a config's protocol: a splitter, methods and metrics."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, NamedTuple, Self, get_args

from pydantic import Field, field_validator, model_validator

from lsgc_cli.coding.base import MAX_ATOMS, MAX_SAMPLES
from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import Method
from lsgc_cli.methods.codings import Coding
from lsgc_cli.methods.grid import DictionarySize, Point, Spec
from lsgc_cli.methods.inputs import Shape
from lsgc_cli.methods.preprocess import Preprocessing, has_propagation
from lsgc_cli.numerics.units import mixed_units
from lsgc_cli.protocols.layout import Layout, Measure, Rule, Select
from lsgc_cli.protocols.method_factory import MethodFactory
from lsgc_cli.protocols.metrics import Metric, import_metric, resolve_metrics
from lsgc_cli.protocols.splits import Splitter, TableRow
from lsgc_cli.validation import Count, Grid, Section

MAX_METHODS = 500
"""The limit on a config's methods. It is a round number that stops a runaway config."""
Folds = Annotated[int, Field(strict=True, ge=2, le=100)]
"""The type of a config's `folds`."""


class DictionarySection(Section):
    """A config's `dictionary`: the sizes to try, and the most rows to learn the atoms from."""

    sizes: Grid[DictionarySize] = Field(default_factory=lambda: [128, 256, 512, 1024])
    sample: Count = MAX_SAMPLES

    def count_atoms(self, size: float | None, n_rows: int) -> int | None:
        """Return the number of atoms that a size stands for, given this many fitted rows.

        A size below 1 is a share of the rows that the dictionary is learnt from. None stands for a
        method without a dictionary.
        """
        if size is None:
            return None
        if size >= 1:
            return int(size)
        return max(2, round(size * min(n_rows, self.sample)))


class Slot(NamedTuple):
    """One dictionary size of a method, with the grid points that are possible at that size."""

    atoms: int | float | None
    """The size as the config gives it, which may be a share. It is None without a dictionary."""
    points: list[Point]


class Task(Section):
    """The protocol of an experiment. The fields of a task are the keys of its config."""

    METHOD_FACTORY: ClassVar[MethodFactory]
    """What the entries of `methods` can be."""
    METRICS: ClassVar[list[Metric]]
    """The built-in metrics that the key `metrics` can name."""
    RULE: ClassVar[Rule]
    """How the runs that make up the results table are chosen."""
    REAL_TARGET: ClassVar[bool] = False
    """Whether the labels are read as numbers, and not as classes."""

    preprocess: Preprocessing = Field(default_factory=lambda: ["range"])
    seeds: Count = 20
    methods: dict[str, Any]
    """Each method's keys, by its name, after `MethodFactory.resolve`."""
    save_predictions: Annotated[bool, Field(strict=True)] = False

    @property
    @abstractmethod
    def splitter(self) -> Splitter:
        """The splitter that the config's keys describe."""

    @abstractmethod
    def notes(self, methods: list[Method], select: Select) -> list[str]:
        """Return the notes that tell a reader how the results table's figures were chosen."""

    @property
    def seed_noun(self) -> str:
        """The word that notes and reports use for a seed."""
        return "seed"

    @property
    def runs_per_seed(self) -> int:
        """How often each of the config's `seeds` is run. Only `repeats` makes that more than 1."""
        return 1

    @property
    def runs_per_cell(self) -> int:
        return self.seeds * self.runs_per_seed

    @property
    def holds_out(self) -> bool:
        """Whether the task itself hides some rows from the methods while they are fitted."""
        return False

    def data_notes(self, data: Dataset) -> list[str]:
        """Return the further notes that depend on the data."""
        return []

    def cautions(self, data: Dataset) -> dict[str, list[str]]:
        """Return the footnotes without which even a plot would mislead, each with its methods."""
        return {}

    def on_codes(self, spec: Spec, coding: Coding) -> Method:
        """Return the method that solves this task from a coder's codes."""
        raise NotImplementedError

    @property
    def dictionaries(self) -> DictionarySection:
        """The config's `dictionary`, or the defaults for a task that has no such key."""
        return getattr(self, "dictionary", None) or DictionarySection()

    @field_validator("metrics", check_fields=False)
    @classmethod
    def _resolve_metrics(cls, metrics: list[Any]) -> list[Any]:
        return resolve_metrics(metrics, [metric.name for metric in cls.METRICS])

    def scoring(self) -> list[Metric]:
        """Return the metrics of every trial, and import any of the user's. The first leads."""
        built_in = {metric.name: metric for metric in self.METRICS}
        # A task without the key `metrics` uses all of its built-in ones.
        entries = getattr(self, "metrics", built_in)
        return [
            built_in[entry] if isinstance(entry, str) else import_metric(**entry)
            for entry in entries
        ]

    @field_validator("methods")
    @classmethod
    def _resolve_methods(cls, methods: dict[str, Any]) -> dict[str, Any]:
        """Check each method's name and keys, and fill in its defaults."""
        if not 0 < len(methods) <= MAX_METHODS:
            raise InputError(f"give from 1 to {MAX_METHODS} methods, and not {len(methods)}")
        resolved = {}
        for name, given in methods.items():
            try:
                if not name.strip() or not name.isprintable() or len(name) > 100:
                    raise InputError("a name needs from 1 to 100 printable characters")
                resolved[name] = cls.METHOD_FACTORY.resolve(given)
            except InputError as error:
                raise InputError(f"{name!r}: {error}") from None
        return resolved

    @model_validator(mode="after")
    def _queries_need_rounds(self) -> Self:
        """Refuse a method's `query` unless the config has `active`."""
        for name, keys in self.methods.items():
            if "query" in keys and not getattr(self, "active", None):
                raise InputError(
                    f"methods: {name!r}: a `query` needs the task classification and the key "
                    "`active`, such as active: {batch: 5}"
                )
        return self

    def method(self, name: str) -> Method:
        """Build the method of this name. This imports the user's code, if the method names any."""
        defaults = Spec({}, self.preprocess, self.dictionaries.sizes)
        return self.METHOD_FACTORY.build(self.methods[name], defaults, self.on_codes)

    def import_paths(self) -> list[str]:
        """Return the import paths of the config's estimators, strategies and metrics."""
        names = [method.get("estimator", "") for method in self.methods.values()]
        names += [keys["query"]["strategy"] for keys in self.methods.values() if "query" in keys]
        metrics = getattr(self, "metrics", ())
        names += [metric["function"] for metric in metrics if isinstance(metric, dict)]
        return [name for name in names if "." in name]

    def shapes(self, data: Dataset) -> list[Shape]:
        """Return the size of each table row's trials, or raise an InputError for unfit data."""
        n_links = 0 if data.links is None else data.links.nnz // 2
        return [shape._replace(links=n_links) for shape in self.splitter.shapes(data)]

    def slots(self, method: Method, shapes: list[Shape]) -> list[Slot]:
        """Return a method's slot for each of its dictionary sizes, or one slot if it has none."""
        sizes: list[Any] = method.spec.sizes if method.has_dictionary else [None]
        return [self.slot(method, size, shapes) for size in sizes]

    def slot(self, method: Method, size: float | None, shapes: list[Shape]) -> Slot:
        """Return a method's slot at one dictionary size, or raise an InputError past any limit.

        The slot has no points if some trial has fewer rows to learn from than the size has atoms.
        """
        for shape in shapes:
            atoms = self.dictionaries.count_atoms(size, shape.rows)
            if atoms and atoms > MAX_ATOMS:
                raise InputError(f"a share of {size} is over the limit of {MAX_ATOMS} atoms")
            method.check(shape, atoms)
            if method.query:
                method.query.check(shape)
        n_rows = min(shape.fewest_rows for shape in shapes)
        atoms = self.dictionaries.count_atoms(size, n_rows)
        if atoms and atoms > min(n_rows, self.dictionaries.sample):
            return Slot(size, [])
        return Slot(size, method.points(atoms))

    def preprocessing_warnings(self, data: Dataset) -> list[str]:
        """Return the warnings about preprocessing that the user should see before the work."""
        step_lists = [keys.get("preprocess", self.preprocess) for keys in self.methods.values()]
        if not any(map(_may_need_standardizing, step_lists)) or not mixed_units(data.X):
            return []
        return ["the columns' ranges differ widely; if their units do, use preprocess: standardize"]

    def layout(self, data: Dataset | None = None) -> Layout:
        """Describe the results table. This builds every method, and so imports the user's code.

        Without the data, the layout lacks the counts that shares stand for, and any notes and
        cautions that depend on the data.
        """
        splitter = self.splitter
        methods = {name: self.method(name) for name in self.methods}
        settings = splitter.table_rows()
        label_counts: dict[str, int] = {}
        atom_counts: dict[float, int] = {}
        data_notes: list[str] = []
        cautions: dict[str, list[str]] = {}
        if data is not None:
            shapes = splitter.shapes(data)
            if splitter.counts_labels:
                for row, shape in zip(settings, shapes, strict=True):
                    label_counts[row[-1]] = shape.labelled
            atom_counts = self._count_atoms_of_shares(methods, shapes[-1].rows)
            data_notes = self.data_notes(data)
            cautions = self.cautions(data) | _cautions_on_unused_links(methods, data)
        return Layout(
            setting=splitter.setting,
            conditions=splitter.conditions,
            rows=self.table_rows(sorted(settings, key=lambda row: label_counts.get(row[-1], 0))),
            metrics=self.measures(),
            headline=self.headline(),
            methods=self.methods,
            identities={name: method.recorded_identity() for name, method in methods.items()},
            seeds=self.runs_per_cell,
            seed_noun=self.seed_noun,
            repeats=self.runs_per_seed,
            counts=label_counts,
            atom_counts=atom_counts,
            rule=self.RULE,
            select=getattr(self.dictionaries, "select", "cv"),
            notes={
                select: self.notes(list(methods.values()), select) + data_notes
                for select in get_args(Select)
            },
            cautions=cautions,
        )

    def _count_atoms_of_shares(self, methods: dict[str, Method], n_rows: int) -> dict[float, int]:
        """Return the number of atoms for each of the methods' dictionary sizes that is a share."""
        shares = {size for method in methods.values() for size in method.spec.sizes if size < 1}
        return {
            share: self.dictionaries.count_atoms(share, n_rows) or 0 for share in sorted(shares)
        }

    def measures(self) -> dict[str, Measure]:
        """Return the description of each metric in the results table, by its name."""
        return {metric.name: metric.measure for metric in self.scoring()}

    def headline(self) -> list[str]:
        """Return the metrics that the results table shows unless it is asked for another."""
        return list(self.measures())

    def table_rows(self, settings: list[TableRow]) -> list[tuple[str, ...]]:
        """Return the results table's rows in order, each as (*conditions, setting, metric)."""
        return [(*row, metric) for row in settings for metric in self.measures()]


def _may_need_standardizing(steps: Preprocessing) -> bool:
    """Return whether these steps leave the columns in different units, perhaps by oversight.

    An empty list asks for the raw columns on purpose, and tf-idf is meant for counts.
    """
    return bool(steps) and "standardize" not in steps and "tfidf" not in steps


def _cautions_on_unused_links(methods: dict[str, Method], data: Dataset) -> dict[str, list[str]]:
    """Return a caution for each method that does not use the dataset's links."""
    if data.links is None:
        return {}
    return {
        f"{name} does not use the links.": [name]
        for name, method in methods.items()
        if not _uses_links(method)
    }


def _uses_links(method: Method) -> bool:
    """Return whether the method, its query or the preprocessing of either reads the links."""
    query = method.query
    if query and (query.uses_classifier or has_propagation(query.preprocess)):
        return True
    return method.uses_links or has_propagation(method.spec.preprocess)
