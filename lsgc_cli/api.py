"""Running configs and reading their results from Python, on the same code as the commands."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike, environ
from pathlib import Path
from typing import Any

import pandas as pd

from lsgc_cli.errors import InputError
from lsgc_cli.experiment import queries
from lsgc_cli.numerics.checks import check_count
from lsgc_cli.report import crossing
from lsgc_cli.report.formats import to_text
from lsgc_cli.report.results import Results, find, read_current
from lsgc_cli.report.table import Detail
from lsgc_cli.report.view import View
from lsgc_cli.result_files import QUERY_COLUMNS, read_queries

Names = str | int | Sequence[str | int]


class RunError(RuntimeError):
    """Some work failed. The rest is stored, and `results` has it."""

    def __init__(self, message: str, results: "ResultSet | None" = None) -> None:
        super().__init__(message)
        self.results = results


class ResultSet:
    """The results of one experiment or of several.

    Attributes
    ----------
    runs, summary : DataFrame
        The CSV files of those names, with columns `experiment`, `dataset` and each varied key.
    queries : DataFrame
        Likewise, of the experiments that have `active`.
    """

    def __init__(self, folders: Sequence[Path]) -> None:
        self._experiments = [read_current(folder) for folder in folders]

    @cached_property
    def runs(self) -> pd.DataFrame:
        parts = [
            crossing.named(each.runs.assign(chosen=each.runs.index.isin(each.chosen.index)), each)
            for each in self._whole
        ]
        return _as_saved(parts).astype({"seed": int})

    @cached_property
    def summary(self) -> pd.DataFrame:
        return _as_saved([crossing.named(each.summary, each) for each in self._whole])

    @cached_property
    def queries(self) -> pd.DataFrame:
        parts = [
            crossing.named(read_queries(each.folder / queries.FILE), each)
            for each in self._experiments
            if "active" in each.config
        ]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=QUERY_COLUMNS)

    def table(
        self,
        rows: str | None = None,
        across: Names | None = None,
        *,
        metric: Names = (),
        methods: Names = (),
        setting: Names = (),
        paper: bool = False,
    ) -> pd.DataFrame:
        """The means, as `lsgc table --rows --across` lays them out. An unfinished one is NaN.

        `metric`, `methods` and `setting` narrow the table. Any other key that still tells cells
        apart becomes a further level of the index. Two keys in `across` give two levels of columns.
        """
        wanted = View(*map(_names, (metric, methods, setting)))
        wanted = wanted.among([each.layout for each in self._experiments])
        shown = [e.showing(wanted) for e in self._experiments if not wanted.lacking(e.layout)]
        if not shown:
            raise InputError("no experiment has all that was asked for")
        means = crossing.Crossing.of(shown, rows, _names(across or ()), paper).means()
        axis = next((a for a in (0, 1) if "setting" in means.axes[a].names), None)
        return means if axis is None else means.rename(_number, axis=axis, level="setting")

    def __repr__(self) -> str:
        try:
            return to_text(crossing.Crossing.of(self._experiments, None, (), False).table(Detail()))
        except InputError:
            return f"<the results of {len(self._experiments)} experiment(s)>"

    @property
    def _whole(self) -> list[Results]:
        return [each.showing(View(tuple(each.layout.metrics))) for each in self._experiments]


def load(path: str | PathLike[str]) -> ResultSet:
    """The results of the experiment in a folder, or of all those below it."""
    return ResultSet(find([Path(path)]))


def run(
    config: str | PathLike[str] | dict[str, Any],
    results: str | PathLike[str] = "results",
    jobs: int | None = None,
    *,
    data_dir: str | PathLike[str] | None = None,
    only: Names = (),
    force: bool = False,
    progress: bool = True,
) -> ResultSet:
    """Compute what is missing, as `lsgc run` does, and return the config's results.

    Parameters
    ----------
    config : path or dict
        A YAML file, or its keys. In a dict, an `estimator`, a query's `strategy` or a metric's
        `function` may be the class or function itself, paths start from the working folder, and
        `name` is by default "experiment".
    jobs : int or None
        Worker processes. None takes the cores that this process may use.
    data_dir : path or None
        None takes $LSGC_DATA_DIR, or else "data".
    only : str or list of str
        Compute just these methods.

    Raises
    ------
    ValueError
        If the config or the data is at fault. Nothing is computed then.
    RunError
        If a method fails.
    """
    from lsgc_cli.experiment import running
    from lsgc_cli.experiment.config import Config
    from lsgc_cli.experiment.experiment import prepare_all
    from lsgc_cli.experiment.workers import Workers
    from lsgc_cli.methods.live_code import Live, plain_values

    if jobs is not None:
        check_count(jobs, "jobs", most=1024)
    if isinstance(config, dict):
        live: dict[str, Live] = {}
        values = {"name": "experiment"} | plain_values(config, live)
        configs = [replace(each, live=live) for each in Config.parse_all(values, values, Path())]
    else:
        configs = Config.load_all(Path(config))
    source, methods = "config" if isinstance(config, dict) else config, _names(only)
    data = Path(data_dir or environ.get("LSGC_DATA_DIR", "data"))
    experiments = prepare_all([(source, configs)], methods, (0, 1), Path(results), data)
    failures: list[str] = []
    running.begin_families(experiments)
    with Workers() as workers:
        for each in experiments:
            store, selected = each.store, each.select(methods)
            todo = selected if force else each.missing(selected)
            each.begin(redo=todo if force else ())
            running.compute(each, todo, jobs, workers, hide_bar=not progress)
            each.end()
            for text in (*each.advice, *running.describe_warnings(store, todo)):
                warnings.warn(text, stacklevel=2)
            failures += running.describe_failures(todo, store.failures(u.key for u in todo))
    found = ResultSet([each.store.experiment for each in experiments])
    if failures:
        raise RunError("\n".join(["some work failed; the rest is stored", *failures]), found)
    return found


def _names(given: Names) -> tuple[str, ...]:
    return tuple(map(str, [given] if isinstance(given, str | int | float) else given))


def _number(setting: str) -> Any:
    try:
        return int(setting) if setting.isdecimal() else float(setting)
    except ValueError:
        return setting


def _as_saved(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """With the settings as numbers if all are, as pandas would read them from the files."""
    frame = pd.concat(parts, ignore_index=True)
    settings = frame["setting"].map(_number)
    return frame if any(isinstance(s, str) for s in settings) else frame.assign(setting=settings)
