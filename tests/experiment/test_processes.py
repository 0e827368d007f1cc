"""The real command, with real workers and real signals."""

import itertools
import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from lsgc_cli.experiment.workers import Workers

pytestmark = [
    pytest.mark.extra,
    pytest.mark.skipif(sys.platform != "linux", reason="uses fork, taskset and prlimit"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]

THREADS = """
import os, sys
from lsgc_cli.experiment.workers import Workers

sys.is_copy = True

def look():
    from threadpoolctl import threadpool_info
    threads = {library["num_threads"] for library in threadpool_info()}
    return hasattr(sys, "is_copy"), threads, os.environ["OPENBLAS_NUM_THREADS"]

for worker in Workers.with_head_start(1).take(2):
    with worker:
        print(*worker.submit(look).result())
print(os.environ["OPENBLAS_NUM_THREADS"])
"""


def stored(results="results"):
    return len(list(Path(results, "small/store/units").glob("*.json")))


def workers(process):
    children = psutil.Process(process.pid).children()
    return [child for child in children if "resource_tracker" not in " ".join(child.cmdline())]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def fork(function, *arguments):
    """A process of its own that, unlike a new command, has nothing to import."""
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    process.start()
    return process


def exit_status(process):
    process.join(300)
    process.kill()
    return process.exitcode


def test_workers_without_pgrep_and_concurrent_shards_change_no_number(config, lsgc, finish, runs):
    methods = {name: {"coder": name} for name in ("raw", "lcc", "rsc", "auto")}
    methods["walk"] = {"coder": "sc", "steps": [1, 4]}
    lsgc("run", config(methods=methods, seeds=2), "--results=one")
    printed = finish(
        "run", "small.yaml", "--jobs=2", "--results=two", env=os.environ | {"PATH": ""}
    )
    assert "Traceback" not in printed
    shards = [fork(lsgc, "run", "small.yaml", f"--shard={i}/3") for i in range(3)]
    assert [exit_status(shard) for shard in shards] == [0, 0, 0]
    assert runs("one") == runs("two") == runs("results")


def test_ten_kills_at_random_moments_change_no_number(config, lsgc, runs):
    def run_until_killed(n_steps):
        """Each write has two steps: opening a temporary file, and renaming it."""
        steps = itertools.count()

        def die(event, arguments):
            writing = event in ("open", "os.rename") and str(arguments[0]).endswith(".tmp")
            if writing and next(steps) == n_steps:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(die)
        lsgc("run", "small.yaml")

    lsgc("run", config(seeds=24, dictionary={"sizes": [32, 64], "draws": 6}), "--results=calm")
    for n_steps in sorted(random.Random(0).sample(range(30), 10)):
        assert exit_status(fork(run_until_killed, n_steps)) == -signal.SIGKILL
    assert 0 < stored() < stored("calm")
    lsgc("run", "small.yaml")
    assert runs("results") == runs("calm")


def test_a_killed_worker_loses_only_its_units_in_flight(config, lsgc, spawn, hold, wait_for, runs):
    lsgc("run", config(seeds=8), "--results=calm")
    process = spawn("run", "small.yaml", "--jobs=2")
    wait_for(lambda: stored() == 2)
    workers(process)[0].kill()
    hold.unlink()
    _, messages = process.communicate(timeout=300)
    assert process.returncode == 1 and "its worker was killed" in messages
    # One method on one dictionary is an eighth of the work, and its first unit was stored.
    assert stored() == stored("calm") * 7 // 8 + 1
    lsgc("run", "small.yaml")
    assert runs("results") == runs("calm")


def test_ctrl_c_stops_the_workers_and_keeps_the_work(config, spawn, hold, wait_for, runs):
    """The soft limit on open files is too low for two workers, unless it is raised."""
    process = spawn("run", config(), "--jobs=2", prefix=["prlimit", "--nofile=18:"])
    wait_for(lambda: stored() == 2)
    children = psutil.Process(process.pid).children()
    os.killpg(process.pid, signal.SIGINT)
    _, messages = process.communicate(timeout=15)
    assert process.returncode == 130 and "Traceback" not in messages
    wait_for(lambda: all(map(has_ended, children)), 15)
    assert "LLC" in runs("results")


def test_one_core_gives_one_worker_which_dies_with_its_parent(config, spawn, hold, wait_for):
    process = spawn("run", config(), prefix=["taskset", "-c", str(min(os.sched_getaffinity(0)))])
    wait_for(stored)
    assert len(workers(process)) == 1
    children = psutil.Process(process.pid).children()
    process.kill()
    wait_for(lambda: all(map(has_ended, children)), 15)


def test_a_hard_limit_on_open_files_lowers_the_number_of_workers(monkeypatch):
    monkeypatch.setattr("resource.getrlimit", lambda _: (75, 75))
    assert len(Workers().take(4)) == 1


def test_forked_and_fresh_workers_have_one_thread_and_the_parent_keeps_its_settings(root):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2", "PYTHONPATH": str(root)}
    printed = subprocess.check_output([sys.executable, "-c", THREADS], env=environment, text=True)
    assert printed.splitlines() == ["True {1} 1", "False {1} 1", "2"]


def test_workers_that_a_refused_run_never_used_end_with_it(config, spawn):
    process = spawn("run", config(seeds=0), "--jobs=2")
    # They would hold its pipes open.
    _, messages = process.communicate(timeout=60)
    assert process.returncode == 2 and "Traceback" not in messages


def test_it_gives_the_same_numbers_where_no_cache_can_be_written(
    config, finish, root, tmp_path, runs
):
    """Files stand where the cache folders would be, which stops even root."""
    methods = {"SC": {"coder": "sc", "lambda": [0.1, 0.3], "steps": [1, 4]}}
    finish("run", config(seeds=20, methods=methods), "--jobs=1", "--results=cached")
    shutil.copytree(root / "lsgc_cli", "lsgc_cli", ignore=shutil.ignore_patterns("__pycache__"))
    for package in Path("lsgc_cli").rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    homes = dict.fromkeys(
        ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "small.yaml")
    )
    finish("run", "small.yaml", "--jobs=1", env=os.environ | homes)
    assert not list(tmp_path.rglob("*.nbc"))
    assert runs("results") == runs("cached")


def test_a_worker_that_grows_is_not_restarted():
    def grow(size):
        time.sleep(1.1 if size else 0)  # loky looks at the memory once a second.
        os.kept = getattr(os, "kept", b"") + b"x" * size
        return os.getpid()

    with Workers().take(1)[0] as worker:
        assert len({worker.submit(grow, size).result() for size in (0, 400_000_000, 0)}) == 1
