"""Configs for ``lsgc init``: the shipped ones, and one that is made to fit a user's file.

The numerical libraries are imported inside the functions, so that copying the shipped configs is
quick. The grids and sizes here are starting points for the user to edit. They were set by
judgement, and not tuned.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from lsgc_cli.errors import InputError

if TYPE_CHECKING:
    from lsgc_cli.datasets.dataset import Dataset, DatasetSpec

_STEPS = [1, 2, 3, 5, 8, 11, 15]
"""The grid of the walk's steps."""
_HOLDOUT = 0.3
"""The share of a table's groups to test on. Rows of a group seen in training would be too easy."""


def shipped_folder() -> Path:
    """Return the folder of shipped configs: inside the package in a wheel, and else beside it."""
    package = Path(__file__).parents[1]
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"


def shipped_files() -> dict[str, str]:
    """Return the text of each shipped config, table and module, by its path within the folder."""
    folder = shipped_folder()
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".yaml", ".csv", ".py"))
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in paths}


def config_for_file(
    path: Path, layout: dict[str, Any], task: str, folder: Path
) -> tuple[dict[str, str], str]:
    """Make a config that suits the data at `path`, and check that it can be planned.

    `layout` holds further keys of the config's `dataset`, such as `label`. The config is meant to
    be saved in `folder`. Return {file name: YAML text}, and a description of how each of the
    table's columns was read.
    """
    from lsgc_cli import yaml_file
    from lsgc_cli.datasets.dataset import DatasetSpec, warn
    from lsgc_cli.encoding.table import column_summary
    from lsgc_cli.experiment.config import Config
    from lsgc_cli.experiment.plan import make_plan
    from lsgc_cli.numerics.units import mixed_units
    from lsgc_cli.validation import validate

    dataset = {"path": path, **layout}
    spec = validate(DatasetSpec, dataset)
    data, counters = _load(path, spec, task, folder)
    if counters:
        dataset["ignore"] = [*spec.ignore, *counters]
    name = _config_name(path, task)
    try:
        n_train = len(data.X) - data.n_test
        counts = _count_labels(data, n_train)
        values = {
            "name": name,
            "task": task,
            "dataset": dataset,
            "preprocess": "standardize" if mixed_units(data.X) else "range",
            "seeds": 10,
            **_task_keys(task, n_train, data.X.shape[1], list(counts.values())),
        }
        if spec.group and not spec.test:
            values["holdout"] = _HOLDOUT
        config = Config.parse(values, Path())
        make_plan(config, data)
    except InputError as error:
        raise InputError(f"{path}: no experiment fits it: {error}") from None
    if values.get("labels_per_class") == [1]:
        rarest = min(counts, key=counts.__getitem__)
        warn(path, [f"labels_per_class is only 1, as class {rarest!r} has {counts[rarest]} row(s)"])
    summary = column_summary(data.encoder, counters) if data.encoder else ""
    return {f"{name}.yaml": yaml_file.dump(config.resolved(folder))}, summary


def _load(path: Path, spec: "DatasetSpec", task: str, folder: Path) -> tuple["Dataset", list[str]]:
    """Return the data, and the names of any columns left out because they only count the rows."""
    from lsgc_cli.datasets.dataset import from_users_tables, read_tables
    from lsgc_cli.tables.readers import is_table
    from lsgc_cli.tables.table import Table

    if not is_table(path, spec):
        return spec.load(folder, real_target=task == "regression"), []
    if task == "clustering" and not any(Table(path, spec, label_optional=True).labels):
        raise InputError(
            f"{path} has no labels to score clusters against; name their column with --label. "
            "To find groups without labels, use `lsgc group`"
        )
    tables = read_tables([path, spec.test] if spec.test else [path], spec)
    counters = tables[0].drop_counters()
    return from_users_tables(tables, real_target=task == "regression"), counters


def _config_name(path: Path, task: str) -> str:
    """Return "birds" for birds.csv, and append any task but classification.

    For a regression, the name is thus "birds-regression".
    """
    from lsgc_cli.tables.sources import format_of

    stem = path.resolve().name if path.is_dir() else path.stem
    stem = stem.removesuffix(format_of(path))
    return stem if task == "classification" else f"{stem}-{task}"


def _count_labels(data: "Dataset", n_train: int) -> dict[str, int]:
    """Count each class's labels in the first `n_train` rows. A numeric target has one count."""
    from lsgc_cli.datasets.dataset import Dataset
    from lsgc_cli.protocols.splits import class_counts

    train = Dataset(data.X[:n_train], data.y[:n_train], data.classes)
    return {"": int(train.labelled.sum())} if data.classes is None else class_counts(train)


def _up_to(limit: int, *choices: int) -> list[int]:
    """Return the choices that do not exceed the limit. If none fits, return the limit or 1."""
    return [choice for choice in choices if choice <= limit] or [max(1, limit)]


def _task_keys(task: str, n_rows: int, n_features: int, counts: list[int]) -> dict[str, Any]:
    """Return a task's settings and methods, scaled to the data. `counts` is per class."""
    if task == "embedding":
        return {
            "labels_per_class": max(3, min(30, min(counts) // 2)),
            "dimensions": _up_to(n_features, 1, 2, 5, 10, 20),
            "methods": {
                "PCA": {"coder": "pca"},
                "LDA": {"coder": "lda", "shrinkage": [0.01, 0.1, 0.5, 0.9]},
                "SDCR-DAGE": {"coder": "sdcr", "alpha": [10, 100, 1000], "cut": [0.02, 0.05, 0.2]},
            },
        }
    dictionary = {"sizes": _up_to(max(4, n_rows // 3), 32, 128, 512)[-2:]}
    if task == "clustering":
        return {
            "clusters": [len(counts)],
            "dictionary": {"sizes": dictionary["sizes"][-1:]},
            "methods": {
                "Kmeans": {"coder": "raw"},
                "NCUT": {"coder": "raw", "clusterer": "ncut"},
                "LSGC+LLC": {"coder": "llc", "neighbors": 3, "steps": 15},
                "auto": {"coder": "auto"},
            },
        }
    methods = {
        "OR": {"coder": "raw"},
        "SAC": {"coder": "sac", "sigma": [0.1, 0.2, 0.3, 0.6, 1]},
        "LLC": {"coder": "llc", "neighbors": [3, 5, 10, 30], "ridge": 0.03},
        "LSGC+LLC": {"coder": "llc", "neighbors": [3, 5, 7], "steps": _STEPS},
    }
    if task == "regression":
        labels = _up_to(max(2, counts[0] // 2), 20, 50, 100, 200)
        if labels[0] > 2:
            methods["auto"] = {"coder": "auto"}
        return {"labels": labels, "dictionary": dictionary, "methods": methods}
    return {
        "labels_per_class": _up_to(min(counts) * 2 // 3, 2, 5, 10, 20)[-3:],
        "dictionary": dictionary,
        "methods": {
            **methods,
            "auto": {"coder": "auto"},
            "Logistic": {"estimator": "logistic"},
            "Trees": {"estimator": "trees"},
        },
    }
