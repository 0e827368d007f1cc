"""The choice of precision, and batches on several threads, with a stand-in for a model."""

import threading
from importlib.util import find_spec

import numpy as np
import pytest

from lsgc_cli.encoding import inference, precision
from lsgc_cli.encoding.models import PreparedBatch

pytestmark = pytest.mark.extra
ITEMS = [str(number) for number in range(1, 101)]


@pytest.fixture(autouse=True)
def torch(need, tmp_path, monkeypatch):
    """Also pretend that the processor has bfloat16, at twice the speed."""
    need(find_spec("torch"), 'needs pip install ".[pretrained]"')
    import torch

    monkeypatch.setenv("LSGC_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("LSGC_PRECISION", raising=False)
    monkeypatch.setattr(precision, "bfloat16_features", lambda: ["amx-bf16"])
    monkeypatch.setattr(precision, "_measure_speedup", lambda: 2.0)
    n_threads = torch.get_num_threads()
    yield torch
    torch.set_num_threads(n_threads)


class Numbers:
    """Embeds "7" as (7, 7). In bfloat16, `spoil` gives the second number from the first."""

    can_be_accelerated = True

    def __init__(self, spoil=lambda number: number):
        self.spoil = spoil
        self.n_threads = set()

    def prepare(self, items):
        for position, item in enumerate(items):
            yield PreparedBatch([position], float(item), np.zeros(1, bool))

    def vectors(self, number):
        import torch

        self.n_threads.add(torch.get_num_threads())
        second = self.spoil(number) if torch.is_autocast_enabled("cpu") else number
        return np.array([[number, second]], np.float32)


def unsupported(number):
    raise RuntimeError("not implemented for 'BFloat16'")


def test_a_large_job_with_close_vectors_gets_bfloat16():
    assert precision.choose(Numbers(lambda number: number * 1.01), ITEMS) == "bfloat16"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda number: np.nan,
        lambda number: np.inf,
        lambda number: number * 1.2 if number > 50 else number,
        unsupported,
    ],
)
def test_a_model_that_bfloat16_spoils_stays_in_float32(spoil):
    assert precision.choose(Numbers(spoil), ITEMS) == "float32"


@pytest.mark.parametrize("reason", ["small job", "demanded", "no instructions", "other device"])
def test_nothing_is_tried_where_bfloat16_is_ruled_out(monkeypatch, reason):
    model, items = Numbers(), ITEMS
    monkeypatch.delattr(precision, "_measure_speedup")
    match reason:
        case "small job":
            items = ITEMS[:20]
        case "demanded":
            monkeypatch.setenv("LSGC_PRECISION", "float32")
        case "no instructions":
            monkeypatch.setattr(precision, "bfloat16_features", list)
        case "other device":
            model.can_be_accelerated = False
    assert precision.choose(model, items) == "float32" and not model.n_threads


def test_the_first_timing_decides_for_each_kind_of_processor(monkeypatch):
    timings = iter([1.1, 2.0])
    monkeypatch.setattr(precision, "_measure_speedup", lambda: next(timings))
    assert [precision.choose(Numbers(), ITEMS) for _ in range(2)] == ["float32", "float32"]
    monkeypatch.setattr(precision, "bfloat16_features", lambda: ["avx512bf16"])
    assert [precision.choose(Numbers(), ITEMS) for _ in range(2)] == ["bfloat16", "bfloat16"]


def test_a_later_batch_that_is_not_finite_is_done_again_in_float32():
    model = Numbers(lambda number: np.nan if number == 2 else number + 0.5)
    batches = inference.run(model, ITEMS[:3], "bfloat16")
    assert [batch.vectors[0, 1] for _, batch in batches] == [1.5, 2, 3.5]


@pytest.mark.parametrize(
    ("n_threads", "n_batches", "threads_each"),
    [(1, 9, 1), (4, 9, 1), (4, 2, 2), (4, 1, 4), (12, 9, 2)],
)
def test_workers_share_out_the_threads_and_give_them_back(
    torch, n_threads, n_batches, threads_each
):
    torch.set_num_threads(n_threads)
    model = Numbers()
    batches = inference.run(model, ITEMS[:n_batches], "float32")
    found = {position: batch.vectors[0, 0] for (position,), batch in batches}
    assert found == {position: position + 1 for position in range(n_batches)}
    assert model.n_threads == {threads_each}
    later = Numbers()
    thread = threading.Thread(target=later.vectors, args=(1,))
    thread.start()
    thread.join()
    assert later.n_threads == {n_threads}


def test_a_failing_batch_stops_the_work_and_its_threads(torch):
    torch.set_num_threads(2)
    before = set(threading.enumerate())
    with pytest.raises(RuntimeError, match="not implemented"):
        list(inference.run(Numbers(unsupported), ITEMS, "bfloat16"))
    assert set(threading.enumerate()) <= before
