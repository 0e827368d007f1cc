"""Whether a model computes in float32, or in bfloat16, which some processors do faster."""

import hashlib
import math
import os
import time
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.encoding.models import Model
from lsgc_cli.encoding.vector_cache import cache_root
from lsgc_cli.errors import InputError
from lsgc_cli.files import write_text

Precision = Literal["float32", "bfloat16"]

_BFLOAT16_FEATURES = ("amx-bf16", "avx512bf16", "bf16")
"""LLVM's names for the instructions that multiply bfloat16, on x86 and on Arm."""
_N_COMPARED = 4
"""So many of a job's items are embedded in both precisions, to compare their vectors."""
_LEAST_ITEMS = 64
"""Smaller jobs stay in float32. From this size, the comparison adds at most about a tenth."""
_LEAST_COSINE = 0.999
"""Between an item's two vectors. MiniLM, DINOv2 and ViT reach 0.9998, and ResNet about 0.999."""
_LEAST_SPEEDUP = 1.3
"""Of a matrix product. A model gains less, since it also converts its weights and its inputs."""
_N_TIMINGS = 5
"""The least of so many timings counts. The first is slow, and other work disturbs some."""


def float32_is_demanded() -> bool:
    setting = os.environ.get("LSGC_PRECISION") or "auto"
    if setting not in ("auto", "float32"):
        raise InputError(f"LSGC_PRECISION must be auto or float32, not {setting!r}")
    return setting == "float32"


def choose(model: Model, items: list[str]) -> Precision:
    """bfloat16 if it is allowed, saves time and hardly changes a sample's vectors."""
    if float32_is_demanded() or not model.is_tunable or len(items) < _LEAST_ITEMS:
        return "float32"
    sample = items[:: len(items) // _N_COMPARED][:_N_COMPARED]
    if bfloat16_features() and _bfloat16_is_faster() and _bfloat16_is_close(model, sample):
        return "bfloat16"
    return "float32"


def vectors(model: Model, inputs: Any, precision: Precision) -> Array:
    """The vectors of a batch. If bfloat16 gives any that is not finite, float32 takes over."""
    if precision == "bfloat16":
        found = _in_bfloat16(model, inputs)
        if np.isfinite(found).all():
            return found
    return model.vectors(inputs)


def bfloat16_features() -> list[str]:
    """The sets of instructions for bfloat16 that this processor has."""
    from llvmlite.binding import get_host_cpu_features

    try:
        features = get_host_cpu_features()
    except RuntimeError:  # LLVM cannot tell on every platform.
        return []
    return [name for name in _BFLOAT16_FEATURES if features.get(name)]


def _in_bfloat16(model: Model, inputs: Any) -> Array:
    """Autocast lowers the products alone, for this thread alone, and leaves the weights intact."""
    import torch

    with torch.autocast("cpu", torch.bfloat16, cache_enabled=False):
        return model.vectors(inputs)


def _bfloat16_is_close(model: Model, sample: list[str]) -> bool:
    verdicts = []
    for batch in model.prepare(sample):
        exact = model.vectors(batch.inputs)
        try:
            rounded = _in_bfloat16(model, batch.inputs)
        except RuntimeError:  # Some operations do not exist in bfloat16.
            return False
        if not np.isfinite(rounded).all():
            return False
        lengths = np.linalg.norm(exact, axis=1) * np.linalg.norm(rounded, axis=1)
        verdicts.extend((exact * rounded).sum(axis=1) > _LEAST_COSINE * lengths)
    return bool(verdicts) and all(verdicts)


def _bfloat16_is_faster() -> bool:
    """This is timed once for each kind of processor and release of torch, and then remembered."""
    import torch
    from llvmlite.binding import get_host_cpu_name

    machine = f"{get_host_cpu_name()} {bfloat16_features()} {torch.__version__}"
    path = cache_root() / "bfloat16-speedup" / hashlib.sha256(machine.encode()).hexdigest()[:32]
    try:
        speedup = float(path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        speedup = _measure_speedup()
        with suppress(OSError):
            write_text(path, f"{speedup}\n")
    return speedup >= _LEAST_SPEEDUP


def _measure_speedup() -> float:
    """How many times as fast one core computes a layer of a small transformer in bfloat16."""
    import torch

    least = {torch.float32: math.inf, torch.bfloat16: math.inf}
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)  # Threads that wait for each other time the machine's other work.
    try:
        for _ in range(_N_TIMINGS):
            for dtype in least:
                tokens = torch.ones(256, 384, dtype=dtype)
                weights = torch.ones(1536, 384, dtype=dtype)
                start = time.perf_counter()
                torch.nn.functional.linear(tokens, weights)
                least[dtype] = min(least[dtype], time.perf_counter() - start)
    finally:
        torch.set_num_threads(n_threads)
    return least[torch.float32] / least[torch.bfloat16]
