import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import pandas as pd
import pytest

import lsgc_cli
from lsgc_cli.methods import live_code

SCRIPT = """
import lsgc_cli
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import KNeighborsClassifier

def count():
    return K

class Mine(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        print("fitting")
        self.model_ = KNeighborsClassifier(count()).fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)

config = {"task": "classification", "dataset": {"path": "small.npz"}, "seeds": 1}
config |= {"labels_per_class": range(5, 6), "methods": {"Mine": {"estimator": Mine}}}
for K in (1, 9, 1):
    print(lsgc_cli.run(config, jobs=1).table().iloc[0, 0])
"""


def test_run_gives_what_the_command_writes(config, lsgc):
    results = lsgc_cli.run(config(), "mine", jobs=1, progress=False)
    lsgc("run", "small.yaml")
    for name in ("runs", "summary"):
        saved, frame = pd.read_csv(f"results/small/{name}.csv"), getattr(results, name)
        assert set(frame["experiment"]) == set(frame["dataset"]) == {"small"}
        pd.testing.assert_frame_equal(frame[list(saved)], saved, check_dtype=False)
    table = pd.read_csv("results/small/table.csv", index_col="setting")
    pd.testing.assert_frame_equal(lsgc_cli.load("results").table(), table, check_names=False)
    assert "LSGC+LLC" in repr(results)


def test_faults_are_exceptions(config, lsgc):
    with pytest.raises(ValueError, match="unknown key 'sedes'"):
        lsgc_cli.run(config(sedes=1))
    with pytest.raises(ValueError, match="no such folder"):
        lsgc_cli.load("absent")

    class Broken:
        def fit(self, X, y):
            raise SystemExit("no")

        def predict(self, X): ...

    methods = {"Broken": {"estimator": Broken}, "kNN": {"estimator": "knn"}}
    keys = {"task": "classification", "dataset": {"path": Path("small.npz")}, "labels": 30}
    with pytest.raises(lsgc_cli.RunError, match=r"Broken.*SystemExit") as caught:
        lsgc_cli.run(keys | {"seeds": 2, "methods": methods}, jobs=1)
    assert list(caught.value.results.summary["method"]) == ["kNN"]


@pytest.mark.extra
def test_a_script_needs_no_guard_and_a_change_to_its_class_is_noticed(config):
    Path("script.py").write_text(SCRIPT)
    first, again = (
        subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    one, nine, one_again = map(float, first.stdout.split())
    assert one == one_again != nine and again.stdout == first.stdout
    assert (first.stderr.count("fitting"), again.stderr.count("fitting")) == (2, 0)


@pytest.mark.extra
def test_the_notebook_runs(root, need, tmp_path):
    need(find_spec("nbclient") and find_spec("ipykernel"), "needs the extra `integration`")
    import nbclient
    import nbformat

    notebook = nbformat.read(root / "docs/notebook.ipynb", 4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("units" in str(output) for output in outputs)
    tables = [o["data"]["text/plain"] for o in outputs if o["output_type"] == "execute_result"]
    assert len(tables) == 2 and tables[0] != tables[1]


@pytest.mark.parametrize(
    "use", ["partial(step, 1)", "cache(step)", "FunctionTransformer(step)", "helper"]
)
def test_a_live_class_changes_with_all_that_it_reads(use, tmp_path):
    def fingerprint(number):
        (helper := ModuleType("helper")).__file__ = str(tmp_path / "helper.py")
        Path(helper.__file__).write_text(f"K = {number}")
        cell = {"__name__": "__main__", "helper": helper}
        exec(
            "from functools import cache, partial\n"
            "from sklearn.preprocessing import FunctionTransformer\n"
            f"def step(x): return x + {number}\nused = {use}\n"
            "class Mine:\n    def fit(self): return used",
            cell,
        )
        return live_code._fingerprint(cell["Mine"])

    assert fingerprint(1) == fingerprint(1) != fingerprint(2)


def test_a_variable_that_is_only_named_like_an_attribute_is_no_part_of_a_fingerprint():
    source = "class Mine:\n    def fit(self, X):\n        return [self.k * scale for _ in X]"

    def fingerprint(**variables):
        cell = {"__name__": "__main__", **variables}
        exec(source, cell)
        return live_code._fingerprint(cell["Mine"])

    assert fingerprint(k=1, scale=1) == fingerprint(k=2, scale=1) != fingerprint(k=1, scale=2)
