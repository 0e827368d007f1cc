import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from lsgc_cli import result_files


@pytest.fixture
def invent(tmp_path, monkeypatch):
    """Enter an empty folder, and give a function that writes results with given errors there.

    A method's errors are a number, or an array with a row for each setting and a column per seed.
    """
    monkeypatch.chdir(tmp_path)

    def write(name, errors, dataset=None, settings=(5,), seeds=6, draws=3, keys=None, **record):
        folder, dataset = Path("results", name), dataset or Path(name).name
        folder.mkdir(parents=True)
        rows = [
            (method, settings[row], seed, seed % draws, None, "error", value, 1, 1, None, "{}")
            for method, given in errors.items()
            for (row, seed), value in np.ndenumerate(np.broadcast_to(given, (len(settings), seeds)))
        ]
        columns = "method setting seed draw atoms metric value cv_score cv_loss steps params"
        runs = pd.DataFrame(rows, columns=columns.split()).assign(chosen=True)
        (folder / "runs.csv").write_text(result_files.to_csv(runs), "utf-8")
        config = {"name": folder.name, "task": "classification", "dataset": dataset}
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        layout = {
            "setting": "labels per class",
            "conditions": [],
            "rows": [[str(setting), "error"] for setting in settings],
            "metrics": {"error": {"label": "error (%)", "lower_is_better": True}},
            "headline": ["error"],
            "identities": {},
            "methods": {method: {"estimator": "knn"} for method in errors} | (keys or {}),
            "seeds": seeds,
            "rule": "size",
            "select": "cv",
            "notes": {"cv": [], "test": []},
        }
        provenance = {
            "format": result_files.FORMAT,
            **{"versions": {}, "commit": None, "cpu": "", "blas": "", "data_sha256": str(dataset)},
            "seconds": len(errors),
            "seconds_by_method": dict.fromkeys(errors, 1),
            **{"runs": len(runs), "unfinished": {}, "layout": layout},
        }
        (folder / "provenance.json").write_text(json.dumps(provenance | record))
        return folder

    return write


@pytest.fixture
def cells(lsgc):
    """Run a command that prints one table, and give its cells by row name and column."""

    def run(*arguments, **options):
        lines = lsgc(*arguments, "--format=csv", "--no-notes", **options).stdout.splitlines()
        rows = list(csv.reader(lines[1:]))
        return {row[0]: dict(zip(rows[0][1:], row[1:], strict=True)) for row in rows[1:]}

    return run
