"""Finding experiments on disk, and reading their result files."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd
import yaml

from lsgc_cli import result_files
from lsgc_cli.errors import InputError
from lsgc_cli.experiment import family, migration
from lsgc_cli.experiment.collect import catch_up
from lsgc_cli.experiment.vary import Combination
from lsgc_cli.protocols import selection
from lsgc_cli.protocols.layout import Layout, Measure, Select
from lsgc_cli.report.key_names import in_words
from lsgc_cli.report.view import SECONDS, Row, View, metric_of, setting_of

FILES = ("runs.csv", "config.yaml", "provenance.json")
"""The files that are read of an experiment. The other result files follow from these."""
_RECORDED = ("versions", "commit", "data_sha256", "cpu", "blas", "seconds", "seconds_by_method")
"""The entries on origin and time that provenance.json has in every format."""


def find(paths: Iterable[Path]) -> list[Path]:
    """Return the folders under these paths that hold an experiment.

    A path to a file stands for the file's own folder. Raise an error if a path has no experiment.
    """
    folders: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such folder")
        found = _experiments_under(path)
        if not found:
            raise InputError(f"{path}: no results here; `lsgc run CONFIG` makes some")
        folders += sorted(found, key=_sort_key)
    return list(dict.fromkeys(folders))


def _experiments_under(path: Path) -> set[Path]:
    """Return the folders that have result files or a plan, except for outdated ones."""
    search = path.rglob if path.is_dir() else path.parent.glob
    counts = Counter(file.parent for name in FILES for file in search(name))
    # With two of its three files, a folder is a damaged experiment, and not something else.
    folders = {folder for folder, count in counts.items() if count >= 2}
    if not path.is_dir():
        return folders
    folders |= {file.parents[1] for file in path.rglob("store/plan.json")}
    return {folder for folder in folders if not _is_outdated(folder, path)}


def _is_outdated(folder: Path, requested: Path) -> bool:
    """Return whether the folder's config has since gained `vary`, or lost this combination.

    A lost combination still counts if it is the very folder that the user `requested`.
    """
    siblings = family.members(folder.parent) if folder != requested else None
    return bool(family.members(folder)) or (siblings is not None and folder.name not in siblings)


def _sort_key(folder: Path) -> tuple[Path, int]:
    """Sort by path, except that the combinations of a `vary` keep their config's order."""
    siblings = list(family.members(folder.parent) or ())
    return (folder.parent, siblings.index(folder.name)) if folder.name in siblings else (folder, 0)


def _require_keys(content: Any, *keys: str) -> None:
    """Raise an error unless a file's content is a mapping with all these keys."""
    for key in keys:
        if not isinstance(content, dict) or key not in content:
            raise ValueError(f"it lacks {key!r}")


@dataclass(frozen=True)
class Results:
    """One experiment's result files, and the part of them that is *in view*.

    `config`, `layout`, `runs` and `provenance` are whole. Properties such as `columns`, `rows`,
    `chosen` and `summary` hold only what `view` and `row_values` select.
    """

    folder: Path
    config: dict[str, Any]
    layout: Layout
    runs: pd.DataFrame
    provenance: dict[str, Any]
    select: Select | None = None
    """The rule that chooses the dictionary size, or None for the config's own rule."""
    view: View = field(default_factory=View)
    title_root: Path | None = None
    """The folder from which `title` starts, where an absolute folder's name alone is ambiguous."""
    row_values: dict[str, list[str]] = field(default_factory=dict)
    """The values in view of any of the layout's conditions. By default, all values are."""

    @classmethod
    def read(cls, folder: Path, select: Select | None = None) -> Self:
        """Read the result files as they are. Raise an error that names any file that is damaged."""
        path = folder / "provenance.json"  # Always the file that an error would be due to.
        try:
            provenance = json.loads(path.read_bytes())
            if provenance["format"] > result_files.FORMAT:
                raise ValueError("written by a newer lsgc")
            _require_keys(provenance, *_RECORDED, "runs", "unfinished")
            path = folder / "config.yaml"
            config = yaml.safe_load(path.read_bytes())
            _require_keys(config, "name", "task", "dataset")
            if "layout" in provenance:
                path = folder / "provenance.json"
            layout = migration.layout_of(provenance, config)
            path = folder / "runs.csv"
            runs = result_files.read_runs(path)[result_files.run_columns(layout.conditions)]
            if len(runs) != provenance["runs"] or runs["value"].isna().any():
                raise ValueError("rows are missing or extra")
        except (OSError, ValueError, KeyError, TypeError, yaml.YAMLError) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise InputError(f"{path} cannot be read ({cause}); run its config again") from error
        return cls(folder, config, layout, runs, provenance, select)

    # Which experiment this is.

    @property
    def name(self) -> str:
        """The config's name or, under `vary`, NAME/COMBINATION."""
        own = self.config["name"]
        return f"{self.combination.family}/{own}" if self.combination else own

    @property
    def title(self) -> str:
        """The folder as the user named it, less any part that is particular to this machine."""
        if self.title_root:
            return self.folder.relative_to(self.title_root).as_posix()
        if self.folder.name and not self.folder.is_absolute():
            return self.folder.as_posix()
        return self.name if self.combination else self.folder.resolve().name

    @cached_property
    def combination(self) -> Combination | None:
        """Which combination of its config's `vary` the experiment is, or None without `vary`."""
        folder = self.folder.resolve()
        return (family.members(folder.parent) or {}).get(folder.name)

    @property
    def varied(self) -> dict[str, Any]:
        """The experiment's value of each varied key."""
        return self.combination.values if self.combination else {}

    @property
    def varied_in_words(self) -> str:
        """The varied keys that do not choose the dataset, as a phrase such as "label_noise 0.2"."""
        dataset_keys = self.combination.dataset_keys if self.combination else ()
        return in_words({key: v for key, v in self.varied.items() if key not in dataset_keys})

    @property
    def identifiers(self) -> dict[str, Any]:
        """What tells the experiment from others, the most informative first.

        The keys are "dataset", each varied key, and "experiment".
        """
        varied = {key: value for key, value in self.varied.items() if key != "dataset"}
        return {"dataset": self.dataset_name, **varied, "experiment": self.name}

    @property
    def dataset(self) -> dict[str, Any]:
        """The config's `dataset` section, in its long form."""
        given = self.config["dataset"]
        return {"name": given} if isinstance(given, str) else given

    @property
    def dataset_name(self) -> str:
        """The dataset's name in `vary`, or else its own name or its file's stem."""
        if self.combination and self.combination.dataset_keys:
            return ", ".join(str(self.varied[key]) for key in self.combination.dataset_keys)
        return self.dataset.get("name") or Path(self.dataset["path"]).stem

    # What is in view.

    def showing(self, view: View) -> Self:
        """Return the same results under another view."""
        return replace(self, view=view)

    def showing_columns(self, methods: Iterable[str]) -> Self:
        """Return the same results with these methods in view, or with all if none is given."""
        return self.showing(self.view._replace(columns=tuple(methods)))

    @property
    def columns(self) -> list[str]:
        """The methods in view, in the view's order."""
        methods = self.layout.methods
        return [name for name in self.view.columns or methods if name in methods]

    @property
    def unfinished(self) -> selection.Unfinished:
        """The unfinished seeds of each method in view that has any."""
        seeds = self.provenance["unfinished"]
        return {name: seeds[name] for name in self.columns if name in seeds}

    @property
    def measures(self) -> dict[str, Measure]:
        """Every metric that could be shown, `seconds` included."""
        return SECONDS | self.layout.metrics

    @property
    def metrics(self) -> list[str]:
        """The names of the metrics in view."""
        return [name for name in self.view.metrics or self.layout.headline if name in self.measures]

    @property
    def shows_seconds(self) -> bool:
        """Whether processor time is in view. A user's own metric named "seconds" does not count."""
        return "seconds" in self.metrics and "seconds" not in self.layout.metrics

    @property
    def rows(self) -> list[Row]:
        """The rows in view, each as its conditions, setting and metric."""
        settings, metrics = self.view.settings, self.metrics
        rows = [row for row in self.layout.rows if metric_of(row) in metrics]
        for key, values in self.row_values.items():
            rows = [row for row in rows if row[self.layout.conditions.index(key)] in values]
        return [row for row in rows if not settings or setting_of(row) in settings]

    @property
    def row_keys(self) -> list[str]:
        """The columns of `runs` that together name a row of the table."""
        return [*self.layout.conditions, "setting", "metric"]

    # The figures.

    def choose(self, runs: pd.DataFrame) -> pd.DataFrame:
        """Return, of these runs, the one that counts for each seed of each cell in view."""
        chosen = selection.chosen_runs(self.layout, runs, self.unfinished, self.select)
        in_rows = pd.MultiIndex.from_frame(chosen[self.row_keys]).isin(self.rows)
        return chosen[in_rows & chosen["method"].isin(self.columns)]

    @cached_property
    def chosen(self) -> pd.DataFrame:
        """The runs whose means are the cells in view."""
        return self.choose(self.runs)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The cells in view, with the columns of summary.csv."""
        return selection.summarise(self.layout, self.chosen)

    @property
    def is_chosen_on_test(self) -> bool:
        """Whether test error chooses among several dictionary sizes for some method."""
        by_test = self.layout.rule == "size" and (self.select or self.layout.select) == "test"
        return by_test and (self.runs.groupby("method")["atoms"].nunique() > 1).any()

    def lacks(self, method: str, metric: str) -> bool:
        """Return whether a finished method gave none of the scores that a metric needs."""
        if not self.measures[metric].needs or method in self.unfinished:
            return False
        cells = self.summary
        return not ((cells["method"] == method) & (cells["metric"] == metric)).any()

    @property
    def notes(self) -> list[str]:
        """The footnotes of the table: how its figures were chosen, and then the `cautions`."""
        return self.layout.notes[self.select or self.layout.select] + self.cautions

    @property
    def cautions(self) -> list[str]:
        """The footnotes on the methods in view that plots and comparisons must carry too."""
        in_view = set(self.columns)
        return [text for text, names in self.layout.cautions.items() if in_view & set(names)]


def read_current(folder: Path, select: Select | None = None) -> Results:
    """Read an experiment. If its folder is writable, first add any new work from its store."""
    if os.access(folder, os.W_OK):
        catch_up(folder)
    return Results.read(folder, select)


def with_distinct_titles(experiments: list[Results]) -> list[Results]:
    """Return the experiments with longer titles if two absolute folders have the same name.

    For example, /results/digit and /results/peers/digit become "digit" and "peers/digit".
    """
    folders = [results.folder for results in experiments if results.folder.is_absolute()]
    if len({folder.name for folder in folders}) == len(folders):
        return experiments
    root = Path(os.path.commonpath([folder.parent for folder in folders]))
    return [replace(r, title_root=root) if r.folder.is_absolute() else r for r in experiments]
