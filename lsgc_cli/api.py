"""Running configs and reading their results from Python, on the same code as the commands."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike, environ
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from lsgc_cli.errors import InputError
from lsgc_cli.experiment import queries
from lsgc_cli.numerics.checks import check_count
from lsgc_cli.report.crossing import Crossing, with_experiment_columns
from lsgc_cli.report.formats import to_text
from lsgc_cli.report.results import Results, find, read_current
from lsgc_cli.report.table import Detail
from lsgc_cli.report.view import View
from lsgc_cli.result_files import QUERY_COLUMNS, read_queries

if TYPE_CHECKING:
    from lsgc_cli.experiment.config import Config

Names = str | int | Sequence[str | int]
"""One name or several. A setting such as 5 may be given as a number."""

_MAX_JOBS = 1024
"""The most worker processes that may be asked for. `lsgc run --jobs` has the same limit."""


class RunError(RuntimeError):
    """Raised by `run` when a method fails. All other work is finished and stored first.

    Parameters
    ----------
    message : str
        Names each failed method, with its seeds and the cause.
    results : ResultSet or None, default=None
        The results of the work that did finish.

    Attributes
    ----------
    results : ResultSet or None
        As given. In its `table`, the cells of a failed method are NaN.

    Examples
    --------
    >>> import lsgc_cli
    >>> from sklearn.dummy import DummyClassifier
    >>> class Broken(DummyClassifier):
    ...     def fit(self, X, y):
    ...         raise ArithmeticError("no solution")
    >>> config = {
    ...     "task": "classification",
    ...     "dataset": "digit",
    ...     "labels_per_class": 5,
    ...     "seeds": 1,
    ...     "methods": {"Logistic": {"estimator": "logistic"}, "Broken": {"estimator": Broken}},
    ... }
    >>> try:
    ...     lsgc_cli.run(config, jobs=1, progress=False)
    ... except lsgc_cli.RunError as error:
    ...     print(error)
    ...     print(error.results.summary["method"].tolist())
    some work failed; the rest is stored
      failed: Broken, seed 0: ArithmeticError: no solution...
    ['Logistic']
    """

    def __init__(self, message: str, results: "ResultSet | None" = None) -> None:
        super().__init__(message)
        self.results = results


class ResultSet:
    """The results of one experiment or of several, as `run` and `load` return them.

    Each of the three frames starts with the columns `experiment` (the experiment's name), one
    column for each key of the config's `vary`, and `dataset`. An empty `queries` has only its own
    four columns.

    Parameters
    ----------
    folders : sequence of pathlib.Path
        The experiments' own folders, each of which holds a runs.csv. `load` finds them for you.

    Attributes
    ----------
    runs : DataFrame
        The content of runs.csv: a row for each method, setting, seed, dictionary size and metric.

        - `method` and `setting` name the column and the row of the results table. A setting is,
          for example, the number of labels per class. An embedding task adds `noise`.
        - `seed` numbers the repetition. Seeds with the same `draw` share a dictionary or a test
          set. `draw` is NaN if no draw affects the run.
        - `atoms` is the dictionary size, and NaN for a method without a dictionary.
        - `value` is the run's result by the metric that `metric` names.
        - `cv_score` is the leading metric on the validation folds or rows. For `auto`, it is that
          model's own validated error. `cv_loss` is the validation loss, which breaks ties.
        - `steps` is the number of steps of the walk. `params` holds the other hyperparameters,
          as JSON.
        - `chosen` says whether the run counts towards its cell's mean.
    summary : DataFrame
        The content of summary.csv: a row for each `method`, `setting` and `metric`. `mean` and
        `std` are taken over the chosen runs, and `seeds` counts those runs. `atoms` and `steps`
        are the values that were most often chosen. If the config varies `seeds`, that column
        holds the key's value instead.
    queries : DataFrame
        The content of queries.csv, for experiments in active learning, and otherwise empty. It has
        a row for each label that a `method` asked for under a `seed`. `order` is the label's
        position in the sequence, and `row` is the row of the data. Both count from 0.

    Examples
    --------
    >>> import lsgc_cli
    >>> config = {
    ...     "task": "classification",
    ...     "dataset": "digit",
    ...     "labels_per_class": [2, 5],
    ...     "seeds": 2,
    ...     "methods": {"Logistic": {"estimator": "logistic"}},
    ... }
    >>> results = lsgc_cli.run(config, jobs=1, progress=False)
    >>> results.summary[["dataset", "method", "setting", "metric", "seeds"]]
      dataset    method  setting metric  seeds
    0   digit  Logistic        2  error      2
    1   digit  Logistic        5  error      2
    >>> means = results.table(rows="method", across="setting")
    >>> bool(means.loc["Logistic", 5] < means.loc["Logistic", 2])
    True
    """

    def __init__(self, folders: Sequence[Path]) -> None:
        self._experiments = [read_current(folder) for folder in folders]

    @cached_property
    def runs(self) -> pd.DataFrame:
        frames = []
        for results in self._with_all_metrics():
            is_chosen = results.runs.index.isin(results.chosen.index)
            frames.append(with_experiment_columns(results.runs.assign(chosen=is_chosen), results))
        return _concatenate(frames).astype({"seed": int})

    @cached_property
    def summary(self) -> pd.DataFrame:
        experiments = self._with_all_metrics()
        return _concatenate([with_experiment_columns(r.summary, r) for r in experiments])

    @cached_property
    def queries(self) -> pd.DataFrame:
        frames = [
            with_experiment_columns(read_queries(results.folder / queries.FILE), results)
            for results in self._experiments
            if "active" in results.config
        ]
        if not frames:
            return pd.DataFrame(columns=QUERY_COLUMNS)
        return pd.concat(frames, ignore_index=True)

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
        """Return the means over seeds, laid out as by `lsgc table --rows --across`.

        Parameters
        ----------
        rows : str or None, default=None
            The key down the side: "method", "setting", "dataset", "metric", "experiment" or a
            varied key. None takes "method" or, if that is in `across`, "setting" or "dataset".
        across : str, list of str or None, default=None
            The key along the top. Two keys give two levels of columns. None takes "method", or
            "setting" if `rows` is "method".
        metric : str or list of str, default=()
            The metrics to show. By default, those that `lsgc table` shows.
        methods : str or list of str, default=()
            The methods to show, in this order. By default, all.
        setting : int, str or list of these, default=()
            The settings to show, such as 5 for five labels per class. By default, all.
        paper : bool, default=False
            Whether to add published figures, as methods whose names end in "(published)".

        Returns
        -------
        means : DataFrame
            A cell that is unfinished or does not exist is NaN. Nothing is averaged but the seeds:
            any other key that tells cells apart becomes a further level of the index.
        """
        view = View(_as_names(metric), _as_names(methods), _as_names(setting))
        view = view.checked_against([results.layout for results in self._experiments])
        shown = [r.showing(view) for r in self._experiments if not view.why_empty(r.layout)]
        if not shown:
            raise InputError("no experiment has all that was asked for")
        means = Crossing.of(shown, rows, _as_names(across or ()), paper).means()
        for axis in (0, 1):
            if "setting" in means.axes[axis].names:
                return means.rename(_as_number_if_possible, axis=axis, level="setting")
        return means

    def __repr__(self) -> str:
        try:
            crossing = Crossing.of(self._experiments, rows=None, across=(), with_paper=False)
            return to_text(crossing.table(Detail()))
        except InputError:
            return f"<the results of {len(self._experiments)} experiment(s)>"

    def _with_all_metrics(self) -> list[Results]:
        """Return the experiments with every metric in view, and not only the default ones."""
        return [r.showing(View(metrics=tuple(r.layout.metrics))) for r in self._experiments]


def load(path: str | PathLike[str]) -> ResultSet:
    """Read the results of the experiment in a folder, or of all experiments below the folder.

    Parameters
    ----------
    path : str or path-like
        The folder, such as "results" or "results/quickstart".

    Returns
    -------
    results : ResultSet
        The results, including any work that was stored since the CSV files were last written.

    Raises
    ------
    ValueError
        If the folder holds no experiment, or one that cannot be read.

    Examples
    --------
    >>> import lsgc_cli
    >>> config = {
    ...     "name": "first",
    ...     "task": "classification",
    ...     "dataset": "digit",
    ...     "labels_per_class": 5,
    ...     "seeds": 2,
    ...     "methods": {"Logistic": {"estimator": "logistic"}},
    ... }
    >>> _ = lsgc_cli.run(config, results="results", jobs=1, progress=False)
    >>> lsgc_cli.load("results").runs[["experiment", "method", "setting", "seed"]]
      experiment    method  setting  seed
    0      first  Logistic        5     0
    1      first  Logistic        5     1
    """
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
    """Compute whatever a config's results still lack, as `lsgc run` does, and return them.

    Parameters
    ----------
    config : str, path-like or dict
        A YAML file, or a dict with the same keys; docs/running.md lists them. In a dict, an
        `estimator`, a query's `strategy` or a metric's `function` may be the class or function
        itself. A dict's paths start from the working folder, and its `name` defaults to
        "experiment".
    results : str or path-like, default="results"
        The folder in which the experiment gets a folder of its own name.
    jobs : int or None, default=None
        The number of worker processes. None takes one for each core that this process may use.
    data_dir : str, path-like or None, default=None
        The folder for downloaded datasets. None takes $LSGC_DATA_DIR, or else "data".
    only : str or list of str, default=()
        The methods to compute. By default, all. The stored results of the others are kept.
    force : bool, default=False
        Whether to compute work again that is already stored.
    progress : bool, default=True
        Whether to show a progress bar.

    Returns
    -------
    results : ResultSet
        The results of the config's experiment or, with `vary`, of all its experiments.

    Raises
    ------
    ValueError
        If the config or the data is at fault. Nothing is computed then.
    RunError
        If a method fails.

    Examples
    --------
    >>> import lsgc_cli
    >>> config = {
    ...     "task": "classification",
    ...     "dataset": "digit",
    ...     "labels_per_class": [2, 5],
    ...     "seeds": 2,
    ...     "methods": {"Logistic": {"estimator": "logistic"}},
    ... }
    >>> results = lsgc_cli.run(config, jobs=1, progress=False)
    >>> results.table(rows="setting").round()  # The error in percent.
    method   Logistic
    setting
    2            23.0
    5            15.0
    """
    # These load the methods, which `load` does not need.
    from lsgc_cli.experiment import running
    from lsgc_cli.experiment.experiment import prepare_all
    from lsgc_cli.experiment.workers import Workers

    if jobs is not None:
        check_count(jobs, "jobs", most=_MAX_JOBS)
    configs = _read_configs(config)
    source = "config" if isinstance(config, dict) else config
    methods = _as_names(only)
    experiments = prepare_all(
        [(source, configs)],
        only=methods,
        shard=(0, 1),
        results=Path(results),
        data_dir=Path(data_dir or environ.get("LSGC_DATA_DIR", "data")),
    )
    failures: list[str] = []
    running.begin_families(experiments)
    with Workers() as workers:
        for experiment in experiments:
            selected = experiment.select(methods)
            todo = selected if force else experiment.missing(selected)
            experiment.begin(redo=todo if force else ())
            running.compute(experiment, todo, jobs, workers, hide_bar=not progress)
            experiment.end()
            for text in (*experiment.advice, *running.describe_warnings(experiment.store, todo)):
                warnings.warn(text, stacklevel=2)
            causes = experiment.store.failures(unit.key for unit in todo)
            failures += running.describe_failures(todo, causes)
    result_set = ResultSet([experiment.store.experiment for experiment in experiments])
    if failures:
        raise RunError("\n".join(["some work failed; the rest is stored", *failures]), result_set)
    return result_set


def _read_configs(config: str | PathLike[str] | dict[str, Any]) -> list["Config"]:
    """Return a validated config for each experiment that a file or a dict describes."""
    from lsgc_cli.experiment.config import Config
    from lsgc_cli.methods.live_code import Live, plain_values

    if not isinstance(config, dict):
        return Config.load_all(Path(config))
    # `plain_values` replaces classes and functions by import paths, and fills `live` with those
    # that no file defines.
    live: dict[str, Live] = {}
    values = {"name": "experiment"} | plain_values(config, live)
    return [replace(parsed, live=live) for parsed in Config.parse_all(values, values, Path())]


def _as_names(given: Names) -> tuple[str, ...]:
    """Return one name or several as a tuple of strings."""
    if isinstance(given, str | int | float):
        return (str(given),)
    return tuple(map(str, given))


def _as_number_if_possible(setting: str) -> Any:
    try:
        return int(setting) if setting.isdecimal() else float(setting)
    except ValueError:
        return setting


def _concatenate(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Stack the frames. If every setting is a number, convert them, as `pandas.read_csv` would."""
    frame = pd.concat(frames, ignore_index=True)
    settings = frame["setting"].map(_as_number_if_possible)
    if any(isinstance(setting, str) for setting in settings):
        return frame
    return frame.assign(setting=settings)
