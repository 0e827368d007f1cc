import errno
import getpass
import json
import shutil
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit, pack, total_cost
from lsgc_cli.protocols.solver import Solver

LLC = {"coder": "llc", "neighbors": [3, 10]}
WALK = {"coder": "llc", "neighbors": 3, "steps": [1, 4]}


def runs(results="results"):
    return Path(results, "small/runs.csv").read_text()


def test_a_rerun_computes_nothing_unless_forced(config, lsgc):
    assert "0 stored, 16 to compute" in lsgc("run", config()).stderr
    before = runs()
    assert "16 stored, 0 to compute" in lsgc("run", "small.yaml").stderr
    assert "16 to compute" in lsgc("run", "small.yaml", "--force").stderr
    assert runs() == before


def test_names_and_order_decide_nothing_and_data_everything(config, lsgc):
    lsgc("run", config())
    changed = config(methods={"b": WALK, "a": LLC | {"neighbors": [10, 3]}}, slurm={"cpus": 3})
    assert "0 to compute" in lsgc("run", changed).stderr
    arrays = dict(np.load("small.npz"))
    arrays["X"][7, 7] += 1
    np.savez("small.npz", **arrays)
    assert "0 stored" in lsgc("run", changed, "--dry-run").stdout


def test_a_changed_config_shows_no_old_number_and_loses_none(config, lsgc):
    lsgc("run", config())
    before = runs()
    assert "missing" in lsgc("run", "small.yaml", "--set", "C=10", "--only", "LLC").stdout
    assert "LSGC+LLC" not in runs() and runs() not in before
    assert "0 to compute" in lsgc("run", "small.yaml").stderr
    assert runs() == before


def test_only_keeps_the_other_columns(config, lsgc):
    assert "INCOMPLETE" in lsgc("run", config(), "--only", "LLC").stdout
    assert "INCOMPLETE" not in lsgc("run", "small.yaml", "--only", "LSGC+LLC").stdout


def test_the_resolved_config_gives_the_same_numbers(config, lsgc):
    lsgc("run", config())
    lsgc("run", "results/small/config.yaml", "--results", "again")
    assert runs("again") == runs()


def test_stores_copied_together_merge(config, lsgc):
    lsgc("run", config())
    for shard in range(3):
        lsgc("run", "small.yaml", "--shard", f"{shard}/3", "--results", f"machine{shard}")
        shutil.copytree(f"machine{shard}", "merged", dirs_exist_ok=True)
    assert "INCOMPLETE" not in lsgc("table", "merged").stdout
    assert runs("merged") == runs()


@pytest.mark.parametrize("kept", [0, 40])
def test_truncated_files_are_repaired(config, lsgc, kept):
    lsgc("run", config())
    before, store = runs(), Path("results/small/store")
    for path in (next(store.glob("units/*")), *store.glob("arrays/*"), store / "plan.json"):
        path.write_bytes(path.read_bytes()[:kept])
    assert "15 stored, 1 to compute" in lsgc("run", "small.yaml").stderr
    assert runs() == before


def test_results_without_their_store_survive_a_look_and_a_partial_run(config, lsgc):
    lsgc("run", config())
    before = runs()
    shutil.rmtree("results/small/store/units")
    lsgc("table", "results")
    shutil.rmtree("results/small/store")
    assert "no store" in lsgc("run", "small.yaml", "--only=LLC", status=2).stderr
    assert runs() == before


def test_a_users_own_config_is_not_overwritten(config, lsgc):
    Path("mine").mkdir()
    path = config("mine/config.yaml", name="mine", dataset="digit")
    assert "would be overwritten" in lsgc("run", path, "--results=.", status=2).stderr


def test_failed_units_are_named_marked_and_tried_again(config, lsgc, monkeypatch):
    solve = Solver.solve

    def flaky(self, method, wanted):
        if 1 in dict(wanted) and "steps" in method.spec.grid:
            raise ArithmeticError("out of luck")
        return solve(self, method, wanted)

    with monkeypatch.context() as patch:
        patch.setattr(Solver, "solve", flaky)
        result = lsgc("run", config(), status=1)
    assert result.stderr.count("seed 1: ArithmeticError: out of luck") == 2
    assert "INCOMPLETE" in result.stdout and result.stdout.count("[3/4]") == 2
    assert pd.read_csv("results/small/table.csv")["LSGC+LLC"].isna().all()
    status = lsgc("status", "results", status=1).stdout
    assert "14 done" in status and "2 failed" in status and "out of luck" in status
    assert "14 stored, 2 to compute" in lsgc("run", "small.yaml").stderr
    assert "16 done" in lsgc("status", "results").stdout


def test_a_full_disk_stops_the_run_and_keeps_what_is_done(config, lsgc, monkeypatch):
    write = Path.write_text

    def filling(path, text, **options):
        if len(Store(Path("results/small")).names("units")) < 5:
            return write(path, text, **options)
        write(path, text[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", filling)
        assert "No space left" in lsgc("run", config(), status=1).stderr
    assert not list(Path("results").rglob("*.tmp"))
    assert "5 stored, 11 to compute" in lsgc("run", "small.yaml").stderr


def test_result_files_name_no_user_host_or_absolute_path(config, lsgc, tmp_path):
    lsgc("run", tmp_path / config())
    text = "".join(path.read_text() for path in Path("results/small").glob("*.*"))
    assert str(tmp_path) not in text
    provenance = json.loads(Path("results/small/provenance.json").read_text())
    assert provenance["format"] == 1
    assert not {getpass.getuser(), socket.gethostname()} & set(map(str, provenance.values()))


def test_packing_evens_out_the_cost(rng):
    units = [Unit(str(n), "m", n, n, 8, cost) for n, cost in enumerate(rng.uniform(1, 9, 200))]
    parts = pack(units, 7)
    assert sorted(unit for part in parts for unit in part) == sorted(units)
    assert np.ptp([total_cost(part) for part in parts]) < 2
