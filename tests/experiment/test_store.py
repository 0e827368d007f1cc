import errno
import getpass
import json
import shutil
import socket
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import LinearSVC

from lsgc_cli.coding.base import Coder
from lsgc_cli.experiment import running
from lsgc_cli.experiment.config import Config
from lsgc_cli.experiment.experiment import prepare_all
from lsgc_cli.experiment.store import Store
from lsgc_cli.experiment.units import Unit, batches, pack, total_cost
from lsgc_cli.methods import linear
from lsgc_cli.methods.auto import Auto
from lsgc_cli.protocols import shared
from lsgc_cli.protocols.solver import Solver

LLC = {"coder": "llc", "neighbors": [3, 10]}
WALK = {"coder": "llc", "neighbors": 3, "steps": [1, 4]}


def runs(results="results"):
    return Path(results, "small/runs.csv").read_text()


def test_a_rerun_computes_nothing_unless_forced(config, lsgc):
    assert "0 stored, 32 to compute" in lsgc("run", config()).stderr
    before = runs()
    assert "32 stored, 0 to compute" in lsgc("run", "small.yaml").stderr
    assert "32 to compute" in lsgc("run", "small.yaml", "--force").stderr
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
    assert "31 stored, 1 to compute" in lsgc("run", "small.yaml").stderr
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
    assert "28 done" in status and "4 failed" in status and "out of luck" in status
    assert "28 stored, 4 to compute" in lsgc("run", "small.yaml").stderr
    assert "32 done" in lsgc("status", "results").stdout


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
    assert "5 stored, 27 to compute" in lsgc("run", "small.yaml").stderr


def test_result_files_name_no_user_host_or_absolute_path(config, lsgc, tmp_path):
    lsgc("run", tmp_path / config())
    text = "".join(path.read_text() for path in Path("results/small").glob("*.*"))
    assert str(tmp_path) not in text
    provenance = json.loads(Path("results/small/provenance.json").read_text())
    assert provenance["format"] == 4
    assert not {getpass.getuser(), socket.gethostname()} & set(map(str, provenance.values()))


@pytest.mark.parametrize(("draws", "expected"), [(50, 49 + 8), (2, 1 + 8), (1, 8)])
def test_a_draw_is_split_only_where_workers_would_wait(draws, expected):
    grid = product("AB", range(draws), (1, 2, 3, 4))
    units = [Unit(f"{m}{draw}{atoms}", m, draw, draw, atoms, 1.0) for m, draw, atoms in grid]
    found = batches(units, workers=2)
    assert len(found) == expected and sorted(u for batch in found for u in batch) == sorted(units)
    assert all(len({unit.draw for unit in batch}) == 1 for batch in found)


def test_packing_evens_out_the_cost(rng):
    units = [Unit(str(n), "m", n, n, 8, cost) for n, cost in enumerate(rng.uniform(1, 9, 200))]
    parts = pack(units, 7)
    assert sorted(unit for part in parts for unit in part) == sorted(units)
    assert np.ptp([total_cost(part) for part in parts]) < 2


@pytest.mark.parametrize(
    ("change", "new"),
    [("seeds=5", 8), ("labels_per_class=[3, 4, 5]", 16), ("methods.VQ={coder: vq}", 16)],
)
def test_a_seed_a_row_or_a_method_adds_only_its_own_work(config, lsgc, change, new):
    lsgc("run", config())
    assert f"32 stored, {new} to compute" in lsgc("run", "small.yaml", "--set", change).stderr
    lsgc("run", "small.yaml", "--set", change, "--results=fresh")
    assert runs() == runs("fresh")


def test_a_key_holds_only_what_its_method_uses(config, lsgc, monkeypatch):
    lsgc("run", config(methods={"LLC": LLC, "auto": {"coder": "auto"}}, seeds=1))
    assert "auto: 0 of 2" in lsgc("run", "small.yaml", "--set=C=10", "--dry-run").stdout
    monkeypatch.setattr(Auto, "version", Auto.version + 1)
    plan = lsgc("run", "small.yaml", "--dry-run").stdout
    assert "auto: 2 of 2" in plan and "LLC: 0 of 4" in plan


def test_two_runs_in_one_folder_each_print_their_own_table(config, lsgc, monkeypatch, caplog):
    alone = lsgc("run", config(), "--results=alone").stdout.replace("alone/", "results/")
    execute = running.execute

    def overtaken(*arguments):
        execute(*arguments)
        monkeypatch.setattr(running, "execute", execute)
        (other,) = prepare_all(
            [("small.yaml", Config.load_all(Path("small.yaml"), ["C=99"]))],
            (),
            (0, 1),
            Path("results"),
            Path(),
        )
        other.begin()

    monkeypatch.setattr(running, "execute", overtaken)
    assert lsgc("run", "small.yaml").stdout == alone
    assert runs() == runs("alone") and "another run" in caplog.text


def test_shared_work_is_timed_apart_whichever_column_comes_first(config, lsgc, monkeypatch):
    clock, learn = [0.0], Coder.initial_atoms

    def slow(coder, X):
        clock[0] += 100 * (coder.dictionary is None)
        return learn(coder, X)

    monkeypatch.setattr(Coder, "initial_atoms", slow)
    monkeypatch.setattr(shared, "working_seconds", lambda: clock[0])
    lsgc("run", config(methods={"OR": {"coder": "raw"}, "a": LLC, "b": WALK}), "--only=b")
    lsgc("run", "small.yaml")
    times = json.loads(Path("results/small/provenance.json").read_text())
    assert times["seconds_by_method"] == {"OR": 0, "a": 0, "b": 0}
    assert times["shared_seconds_by_method"] == {"OR": 0, "a": 400, "b": 400}
    assert times["shared_seconds"] == times["seconds"] == 400


def test_a_solver_that_does_not_converge_gets_one_line(config, lsgc, monkeypatch):
    monkeypatch.setattr(linear, "LinearSVC", partial(LinearSVC, max_iter=1))
    messages = lsgc("run", config(methods={"OR": {"coder": "raw"}})).stderr
    assert messages.count("warning: OR: its solver stopped before it converged") == 1
