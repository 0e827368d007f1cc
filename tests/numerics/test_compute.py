import errno
import importlib.util
import multiprocessing
import os
import sys
import threading
from contextvars import copy_context
from pathlib import Path

import numba
import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from lsgc_cli.numerics import compute
from lsgc_cli.numerics.compute import threads_by_slices

SOURCE = """\
from lsgc_cli.numerics.compute import kernel

@kernel
def first(values):
    return values[0]
"""
DTYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "f4", "f8"]


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Gives a small kernel as a new process finds it: with nothing but the cache on disk."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "small.py").write_text(SOURCE)

    def load():
        spec = importlib.util.spec_from_file_location("small", tmp_path / "small.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        monkeypatch.setitem(sys.modules, "small", module)
        return module.first

    return load


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_eight_processes_that_fill_an_empty_cache_at_once_leave_it_whole(fresh, need, monkeypatch):
    need("fork" in multiprocessing.get_all_start_methods(), "needs fork")
    numba.njit(lambda values: values[0])(np.ones(1))  # Starts the compiler once for all eight.
    context = multiprocessing.get_context("fork")
    together, first = context.Barrier(len(DTYPES)), fresh()

    def compile_and_save_with_the_others(dtype):
        def after_all_are_ready(rename):
            return lambda *paths: (together.wait(60), rename(*paths))

        monkeypatch.setattr("os.replace", after_all_are_ready(os.replace))
        assert first(np.array([7], dtype)) == 7

    eight = [context.Process(target=compile_and_save_with_the_others, args=[t]) for t in DTYPES]
    for process in eight:
        process.start()
    for process in eight:
        process.join()
    assert [process.exitcode for process in eight] == [0] * 8
    ninth = fresh()
    assert [ninth(np.array([7], dtype)) for dtype in DTYPES] == [7] * 8
    assert not ninth.stats.cache_misses


def test_code_for_another_cpu_is_neither_loaded_nor_overwritten(fresh, monkeypatch):
    fresh()(np.ones(1))
    with monkeypatch.context() as patch:
        patch.setattr("numba.core.codegen.CPUCodegen.magic_tuple", lambda _: ("another CPU",))
        there = fresh()
        there(np.ones(1))
    here = fresh()
    here(np.ones(1))
    assert there.stats.cache_misses and not here.stats.cache_misses


def test_stale_or_damaged_code_is_compiled_again(fresh, tmp_path):
    assert fresh()(np.array([1, 2])) == 1
    (tmp_path / "small.py").write_text(SOURCE.replace("[0]", "[1]  # Edited."))
    assert fresh()(np.array([1, 2])) == 2
    (cached,) = tmp_path.rglob("*.nbc")
    cached.write_bytes(cached.read_bytes()[:500])
    assert fresh()(np.array([1, 2])) == 2


def test_a_kernel_runs_though_its_cache_cannot_be_written(fresh, monkeypatch, tmp_path):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert fresh()(np.array([7])) == 7
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.parametrize("cores", [1, 3])
def test_blocks_share_the_usable_cores_where_blas_is_hidden(cores, monkeypatch):
    monkeypatch.setattr(compute, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", cores)
    all_at_work = threading.Barrier(cores)

    def work(rows):
        all_at_work.wait(10)
        return threading.get_ident()

    assert len(set(compute.map_slices(work, n_rows=6, size=1))) == cores


def test_an_error_in_another_threads_block_is_raised_and_the_threads_still_serve(monkeypatch):
    monkeypatch.setattr(compute, "_allowed_threads", lambda: 2)
    both_at_work, caller = threading.Barrier(2), threading.get_ident()

    def fail_elsewhere(rows):
        both_at_work.wait(10)
        if threading.get_ident() != caller:
            raise KeyError(rows.start)

    with pytest.raises(KeyError):
        compute.map_slices(fail_elsewhere, n_rows=2, size=1)
    assert compute.map_slices(lambda rows: rows.start, n_rows=50, size=1) == list(range(50))


def test_the_limit_is_restored_when_two_threads_leave_out_of_turn():
    def limits():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    first, second = (copy_context() for _ in range(2))
    one, other = threads_by_slices(), threads_by_slices()
    with threadpool_limits(2):
        first.run(one.__enter__)
        second.run(other.__enter__)
        first.run(one.__exit__, None, None, None)
        assert limits() == {1}
        second.run(other.__exit__, None, None, None)
        assert limits() == {2}
