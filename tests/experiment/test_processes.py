"""The real command, with real workers and real signals."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's ps and taskset")
LONG = {"seeds": 400, "dictionary": {"sizes": [32, 64], "draws": 40}}


def runs(results):
    return Path(results, "small/runs.csv").read_text()


def stored():
    return len(list(Path("results/small/store/units").glob("*.json")))


def alive(process):
    """The id and command line of each living process that `process` started."""
    listing = ["ps", "-ww", "-o", "pid=,stat=,args=", "--sid", str(process.pid)]
    lines = subprocess.run(listing, capture_output=True, text=True).stdout.splitlines()
    return {int(line.split()[0]): line for line in lines if "Z" not in line.split()[1]}


def workers(process):
    return [pid for pid, line in alive(process).items() if "LokyProcess" in line]


def test_workers_and_concurrent_shards_change_no_number(config, spawn, finish):
    methods = {name: {"coder": name} for name in ("raw", "lcc", "rsc", "auto")}
    methods["walk"] = {"coder": "sc", "steps": [1, 4]}
    finish("run", config(methods=methods), "--jobs=1", "--results=one")
    finish("run", "small.yaml", "--jobs=2", "--results=two")
    shards = [spawn("run", "small.yaml", "--jobs=1", f"--shard={i}/3") for i in range(3)]
    assert [shard.wait(300) for shard in shards] == [0, 0, 0]
    assert runs("one") == runs("two") == runs("results")


def test_ten_kills_at_random_moments_change_no_number(config, spawn, finish, wait_for):
    finish("run", config(**LONG), "--results=calm")
    dice = random.Random(0)
    for attempt in range(10):
        before, process = stored(), spawn("run", "small.yaml", "--jobs=2")
        if attempt % 4 == 3:
            time.sleep(dice.uniform(0, 2))
        else:
            wait_for(lambda before=before: stored() > before)
            time.sleep(dice.uniform(0, 0.05))
        assert process.poll() is None
        (os.killpg if attempt % 2 else os.kill)(process.pid, signal.SIGKILL)
        wait_for(lambda process=process: not alive(process), 15)
    assert 0 < stored() < 1600
    finish("run", "small.yaml")
    assert runs("results") == runs("calm")


def test_a_killed_worker_loses_only_its_units_in_flight(config, spawn, finish, wait_for):
    process = spawn("run", config(**LONG), "--jobs=2")
    wait_for(stored)
    os.kill(workers(process)[0], signal.SIGKILL)
    _, messages = process.communicate(timeout=300)
    # A worker that is killed between two methods has nothing in flight.
    assert process.returncode == ("its worker was killed" in messages)
    assert 1590 <= stored() <= 1600
    finish("run", "small.yaml")
    assert stored() == 1600


def test_ctrl_c_stops_the_workers_and_keeps_the_work(config, spawn, wait_for):
    process = spawn("run", config(**LONG), "--jobs=2")
    wait_for(stored)
    os.killpg(process.pid, signal.SIGINT)
    _, messages = process.communicate(timeout=15)
    assert process.returncode == 130 and "Traceback" not in messages
    wait_for(lambda: not alive(process), 15)
    assert "LLC" in runs("results")


def test_one_permitted_core_gives_one_worker_of_one_thread(config, spawn, wait_for):
    core = str(min(os.sched_getaffinity(0)))
    process = spawn("run", config(**LONG), prefix=["taskset", "-c", core])
    wait_for(stored)
    (worker,) = workers(process)
    assert b"OPENBLAS_NUM_THREADS=1\0" in Path(f"/proc/{worker}/environ").read_bytes()


def test_it_gives_the_same_numbers_where_no_cache_can_be_written(config, finish, root, tmp_path):
    """Files stand where the cache folders would be, which stops even root."""
    methods = {"SC": {"coder": "sc", "lambda": [0.1, 0.3], "steps": [1, 4]}}
    finish("run", config(seeds=20, methods=methods), "--results=cached")
    shutil.copytree(root / "lsgc_cli", "lsgc_cli", ignore=shutil.ignore_patterns("__pycache__"))
    for package in Path("lsgc_cli").rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    homes = dict.fromkeys(
        ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "small.yaml")
    )
    finish("run", "small.yaml", "--jobs=1", env=os.environ | homes)
    assert not list(tmp_path.rglob("*.nbc"))
    assert runs("results") == runs("cached")
