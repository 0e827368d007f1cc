"""Configs to start from: the shipped ones, and one that fits a user's file."""

from pathlib import Path
from typing import Any

from lsgc_cli.errors import InputError

_STEPS = [1, 2, 3, 5, 8, 11, 15]
_HOLDOUT = 0.3
"""The share of the groups to test on, since rows of a known group would be too easy."""


def shipped_folder() -> Path:
    """A wheel has the configs inside the package, and a checkout beside it."""
    package = Path(__file__).parents[1]
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"


def shipped() -> dict[str, str]:
    """The text of each shipped config, table and module, by its path within the folder."""
    folder = shipped_folder()
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".yaml", ".csv", ".py"))
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in paths}


def fitting(
    path: Path, layout: dict[str, Any], task: str, folder: Path
) -> tuple[dict[str, str], str]:
    """A config for `folder` that suits the file, by its name; and how each column was taken."""
    from lsgc_cli import yaml_file
    from lsgc_cli.datasets.dataset import Dataset, DatasetSpec, from_users_tables, read_tables, warn
    from lsgc_cli.encoding.table import column_summary
    from lsgc_cli.experiment.config import Config
    from lsgc_cli.experiment.plan import make_plan
    from lsgc_cli.numerics.units import mixed_units
    from lsgc_cli.protocols.splits import class_counts
    from lsgc_cli.schema import validate
    from lsgc_cli.tables.readers import is_table
    from lsgc_cli.tables.sources import format_of
    from lsgc_cli.tables.table import Table

    dataset = {"path": path, **layout}
    spec, counters = validate(DatasetSpec, dataset), []
    if is_table(path, spec):
        if task == "clustering" and not any(Table(path, spec, label_optional=True).labels):
            raise InputError(
                f"{path} has no labels to score clusters against; name their column with --label. "
                "To find groups without labels, use `lsgc group`"
            )
        tables = read_tables([path, *filter(None, [spec.test])], spec)
        if counters := tables[0].drop_counters():
            dataset["ignore"] = [*spec.ignore, *counters]
        data = from_users_tables(tables, real_target=task == "regression")
    else:
        data = spec.load(folder, real_target=task == "regression")
    stem = path.resolve().name if path.is_dir() else path.stem
    stem = stem.removesuffix(format_of(path))
    name = stem if task == "classification" else f"{stem}-{task}"
    try:
        n_train = len(data.X) - data.n_test
        train = Dataset(data.X[:n_train], data.y[:n_train], data.classes)
        counts = {"": int(train.labelled.sum())} if data.classes is None else class_counts(train)
        values = {
            "name": name,
            "task": task,
            "dataset": dataset,
            "preprocess": "standardize" if mixed_units(data.X) else "range",
            "seeds": 10,
            **_protocol(task, n_train, data.X.shape[1], list(counts.values())),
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


def _protocol(task: str, n_rows: int, n_features: int, counts: list[int]) -> dict[str, Any]:
    def up_to(most: int, *choices: int) -> list[int]:
        return [choice for choice in choices if choice <= most] or [max(1, most)]

    if task == "embedding":
        return {
            "labels_per_class": max(3, min(30, min(counts) // 2)),
            "dimensions": up_to(n_features, 1, 2, 5, 10, 20),
            "methods": {
                "PCA": {"coder": "pca"},
                "LDA": {"coder": "lda", "shrinkage": [0.01, 0.1, 0.5, 0.9]},
                "SDCR-DAGE": {"coder": "sdcr", "alpha": [10, 100, 1000], "cut": [0.02, 0.05, 0.2]},
            },
        }
    dictionary = {"sizes": up_to(max(4, n_rows // 3), 32, 128, 512)[-2:]}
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
        labels = up_to(max(2, counts[0] // 2), 20, 50, 100, 200)
        methods |= {"auto": {"coder": "auto"}} if labels[0] > 2 else {}
        return {"labels": labels, "dictionary": dictionary, "methods": methods}
    return {
        "labels_per_class": up_to(min(counts) * 2 // 3, 2, 5, 10, 20)[-3:],
        "dictionary": dictionary,
        "methods": {
            **methods,
            "auto": {"coder": "auto"},
            "Logistic": {"estimator": "logistic"},
            "Trees": {"estimator": "trees"},
        },
    }
