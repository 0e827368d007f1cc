"""Reading an experiment's result files."""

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
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.experiment import family, migration
from lsgc_cli.experiment.collect import catch_up
from lsgc_cli.experiment.vary import Combination
from lsgc_cli.protocols import selection
from lsgc_cli.protocols.layout import Layout, Measure, Select
from lsgc_cli.report.view import SECONDS, View

FILES = ("runs.csv", "config.yaml", "provenance.json")
"""All that is read of an experiment."""
_RECORDED = ("versions", "commit", "data_sha256", "cpu", "blas", "seconds", "seconds_by_method")


def find(paths: Iterable[Path]) -> list[Path]:
    """The folders under these paths that hold an experiment."""
    folders: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such folder")
        root = path if path.is_dir() else path.parent
        search = root.rglob if path.is_dir() else root.glob
        # With two of its three files, a folder is a damaged experiment, and not something else.
        counts = Counter(file.parent for name in FILES for file in search(name))
        found = {folder for folder, count in counts.items() if count >= 2}
        if path.is_dir():
            found |= {file.parents[1] for file in root.rglob("store/plan.json")}
        if path.is_dir():
            found = {folder for folder in found if not _is_outdated(folder, path)}
        if not found:
            raise InputError(f"{path}: no results here; `lsgc run CONFIG` makes some")
        folders += sorted(found, key=_place)
    return list(dict.fromkeys(folders))


def _is_outdated(folder: Path, named: Path) -> bool:
    """Whether the folder's config has since gained `vary`, or lost this combination."""
    siblings = family.members(folder.parent) if folder != named else None
    return bool(family.members(folder)) or (siblings is not None and folder.name not in siblings)


def _place(folder: Path) -> tuple[Path, int]:
    """The combinations of a `vary` keep their config's order."""
    siblings = list(family.members(folder.parent) or ())
    return (folder.parent, siblings.index(folder.name)) if folder.name in siblings else (folder, 0)


def _require(record: Any, *keys: str) -> None:
    if absent := [key for key in keys if not isinstance(record, dict) or key not in record]:
        raise ValueError(f"it lacks {absent[0]!r}")


@dataclass(frozen=True)
class Results:
    folder: Path
    config: dict[str, Any]
    layout: Layout
    runs: pd.DataFrame
    provenance: dict[str, Any]
    select: Select | None = None
    """The rule for the dictionary size, if not the config's."""
    view: View = field(default_factory=View)
    within: Path | None = None
    """Where the title starts, if the folder is absolute and its name alone is ambiguous."""
    row_values: dict[str, list[str]] = field(default_factory=dict)
    """For any of the layout's conditions, the only values in view."""

    @classmethod
    def read(cls, folder: Path, select: Select | None = None) -> Self:
        path = folder / "provenance.json"
        try:
            provenance = json.loads(path.read_bytes())
            if provenance["format"] > result_files.FORMAT:
                raise ValueError("written by a newer lsgc")
            _require(provenance, *_RECORDED, "runs", "unfinished")
            path = folder / "config.yaml"
            config = yaml.safe_load(path.read_bytes())
            _require(config, "name", "task", "dataset")
            path = folder / "provenance.json" if "layout" in provenance else path
            layout = migration.layout_of(provenance, config)
            path = folder / "runs.csv"
            runs = result_files.read_runs(path)[result_files.run_columns(layout.conditions)]
            if len(runs) != provenance["runs"] or runs["value"].isna().any():
                raise ValueError("rows are missing or extra")
        except (OSError, ValueError, KeyError, TypeError, yaml.YAMLError) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise InputError(f"{path} cannot be read ({cause}); run its config again") from error
        return cls(folder, config, layout, runs, provenance, select)

    @property
    def unfinished(self) -> selection.Unfinished:
        """Of the columns in view."""
        gaps = self.provenance["unfinished"]
        return {name: gaps[name] for name in self.columns if name in gaps}

    @property
    def title(self) -> str:
        """The folder as the user named it, less any part that is particular to this machine."""
        if self.within:
            return self.folder.relative_to(self.within).as_posix()
        return (
            (self.name if self.combination else self.folder.resolve().name)
            if self.folder.is_absolute() or not self.folder.name
            else self.folder.as_posix()
        )

    @cached_property
    def combination(self) -> Combination | None:
        folder = self.folder.resolve()
        return (family.members(folder.parent) or {}).get(folder.name)

    @property
    def varied(self) -> dict[str, Any]:
        """The value of each key that its config varies."""
        return self.combination.values if self.combination else {}

    @property
    def keys(self) -> dict[str, Any]:
        """All that tells it from other experiments, of which the dataset says most."""
        varied = {key: value for key, value in self.varied.items() if key != "dataset"}
        return {"dataset": self.dataset_name, **varied, "experiment": self.name}

    @property
    def conditions(self) -> str:
        """Those values in words, less the ones that choose the dataset."""
        of_data = self.combination.dataset_keys if self.combination else ()
        return in_words({key: v for key, v in self.varied.items() if key not in of_data})

    @property
    def name(self) -> str:
        own = self.config["name"]
        return f"{self.combination.family}/{own}" if self.combination else own

    @property
    def dataset(self) -> dict[str, Any]:
        """The config's keys for the dataset."""
        given = self.config["dataset"]
        return {"name": given} if isinstance(given, str) else given

    @property
    def dataset_name(self) -> str:
        if self.combination and self.combination.dataset_keys:
            return ", ".join(str(self.varied[key]) for key in self.combination.dataset_keys)
        return self.dataset.get("name") or Path(self.dataset["path"]).stem

    def showing(self, view: View) -> Self:
        return replace(self, view=view)

    @property
    def columns(self) -> list[str]:
        """The methods in view, in its order."""
        methods = self.layout.methods
        return [name for name in self.view.columns or methods if name in methods]

    @property
    def measures(self) -> dict[str, Measure]:
        """Every metric that could be shown."""
        return SECONDS | self.layout.metrics

    @property
    def metrics(self) -> list[str]:
        """The metrics in view."""
        return [name for name in self.view.metrics or self.layout.headline if name in self.measures]

    @property
    def shows_seconds(self) -> bool:
        return "seconds" in self.metrics and "seconds" not in self.layout.metrics

    @property
    def rows(self) -> list[tuple[str, ...]]:
        """The conditions, setting and metric of each row in view."""
        settings, metrics = self.view.settings, self.metrics
        rows = [row for row in self.layout.rows if row[-1] in metrics]
        for key, values in self.row_values.items():
            rows = [row for row in rows if row[self.layout.conditions.index(key)] in values]
        return [row for row in rows if not settings or row[-2] in settings]

    @property
    def row_keys(self) -> list[str]:
        """The columns of `runs` that name a row."""
        return [*self.layout.conditions, "setting", "metric"]

    @property
    def is_chosen_on_test(self) -> bool:
        """Whether test error chooses among dictionary sizes."""
        by_test = self.layout.rule == "size" and (self.select or self.layout.select) == "test"
        return by_test and (self.runs.groupby("method")["atoms"].nunique() > 1).any()

    def choose(self, runs: pd.DataFrame) -> pd.DataFrame:
        """Of some runs, the one that counts for each seed of each cell in view."""
        chosen = selection.chosen_runs(self.layout, runs, self.unfinished, self.select)
        in_rows = pd.MultiIndex.from_frame(chosen[self.row_keys]).isin(self.rows)
        return chosen[in_rows & chosen["method"].isin(self.columns)]

    @cached_property
    def chosen(self) -> pd.DataFrame:
        return self.choose(self.runs)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return selection.summarise(self.layout, self.chosen)

    def lacks(self, method: str, metric: str) -> bool:
        """Whether a finished method could not give the scores that a metric needs."""
        cells = self.summary
        found = (cells["method"] == method) & (cells["metric"] == metric)
        return bool(self.measures[metric].needs) and not (found.any() or method in self.unfinished)

    @property
    def notes(self) -> list[str]:
        return self.layout.notes[self.select or self.layout.select] + self.cautions

    @property
    def cautions(self) -> list[str]:
        """The notes that plots and comparisons carry too, of the columns in view."""
        in_view = set(self.columns)
        return [text for text, names in self.layout.cautions.items() if in_view & set(names)]


def short_names(keys: Iterable[str]) -> dict[str, str]:
    """Each dotted key's last part or, where that is not unique, the whole."""
    last = {key: key.rpartition(".")[2] for key in keys}
    uses = Counter(last.values())
    return {key: name if uses[name] == 1 else key for key, name in last.items()}


def key_called(name: str, keys: Iterable[str]) -> str | None:
    """The key that has this name, or ends with it."""
    keys = list(dict.fromkeys(keys))
    found = [name] if name in keys else [key for key in keys if key.endswith(f".{name}")]
    if len(found) > 1:
        raise InputError(f"{name!r} may be {' or '.join(found)}; give the whole key")
    return found[0] if found else None


def key_among(name: str, keys: Iterable[str]) -> str:
    """As `key_called`, but a name that fits no key is refused."""
    keys = list(keys)
    if key := key_called(name, keys):
        return key
    raise unknown("key", name, short_names(keys).values())


def in_words(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} {values[key]}" for key, name in short_names(values).items())


def read_current(folder: Path, select: Select | None = None) -> Results:
    """Read an experiment, first taking in what its store has gained."""
    if os.access(folder, os.W_OK):
        catch_up(folder)
    return Results.read(folder, select)


def titled_apart(experiments: list[Results]) -> list[Results]:
    """Absolute folders of one name, such as digit and peers/digit, get longer titles."""
    folders = [results.folder for results in experiments if results.folder.is_absolute()]
    if len({folder.name for folder in folders}) == len(folders):
        return experiments
    within = Path(os.path.commonpath([folder.parent for folder in folders]))
    return [replace(r, within=within) if r.folder.is_absolute() else r for r in experiments]
