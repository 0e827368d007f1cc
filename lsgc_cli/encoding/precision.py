"""Choosing whether a model computes in float32 or in bfloat16, which some CPUs multiply faster."""

import hashlib
import math
import os
import time
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.encoding.models import PretrainedModel
from lsgc_cli.encoding.vector_cache import cache_root
from lsgc_cli.errors import InputError
from lsgc_cli.files import write_text

Precision = Literal["float32", "bfloat16"]

_BFLOAT16_FEATURES = ("amx-bf16", "avx512bf16", "bf16")
"""LLVM's names for the instructions that multiply bfloat16, on x86 and on Arm."""
_N_COMPARED = 4
"""This many of a job's items are embedded in both precisions, to compare their vectors."""
_MIN_ITEMS = 64
"""Jobs of fewer items stay in float32. From this size, the comparison adds at most about 10%."""
_MIN_COSINE = 0.999
"""The cosine between an item's vectors in the two precisions must exceed this.

MiniLM, DINOv2 and ViT reach 0.9998, and ResNet about 0.999.
"""
_MIN_SPEEDUP = 1.3
"""A matrix product must be this many times as fast in bfloat16.

A whole model gains less than that, since it also has to convert its weights and inputs.
"""
_N_TIMINGS = 5
"""The best of this many timings counts, because the first is slow and other work disturbs some."""


def float32_is_demanded() -> bool:
    """Return whether the environment variable LSGC_PRECISION rules out bfloat16."""
    setting = os.environ.get("LSGC_PRECISION") or "auto"
    if setting not in ("auto", "float32"):
        raise InputError(f"LSGC_PRECISION must be auto or float32, not {setting!r}")
    return setting == "float32"


def choose(model: PretrainedModel, items: list[str]) -> Precision:
    """Return bfloat16 if it is allowed, saves time and hardly changes a few items' vectors."""
    if float32_is_demanded() or not model.can_be_accelerated or len(items) < _MIN_ITEMS:
        return "float32"
    sample = items[:: len(items) // _N_COMPARED][:_N_COMPARED]
    if bfloat16_features() and _bfloat16_is_faster() and _bfloat16_is_close(model, sample):
        return "bfloat16"
    return "float32"


def vectors(model: PretrainedModel, inputs: Any, precision: Precision) -> Array:
    """Return a batch's vectors. If bfloat16 gives any that is not finite, redo them in float32."""
    if precision == "bfloat16":
        result = _in_bfloat16(model, inputs)
        if np.isfinite(result).all():
            return result
    return model.vectors(inputs)


def bfloat16_features() -> list[str]:
    """Return the names of this processor's instruction sets for bfloat16."""
    from llvmlite.binding import get_host_cpu_features

    try:
        features = get_host_cpu_features()
    except RuntimeError:  # LLVM cannot tell on every platform.
        return []
    return [name for name in _BFLOAT16_FEATURES if features.get(name)]


def _in_bfloat16(model: PretrainedModel, inputs: Any) -> Array:
    """Return a batch's vectors, computed under torch's autocast.

    Autocast affects only this thread, uses bfloat16 only for operations such as matrix products,
    and leaves the weights unchanged.
    """
    import torch

    with torch.autocast("cpu", torch.bfloat16, cache_enabled=False):
        return model.vectors(inputs)


def _bfloat16_is_close(model: PretrainedModel, sample: list[str]) -> bool:
    """Return whether each sampled item gets nearly the same vector in both precisions."""
    are_close = []
    for batch in model.prepare(sample):
        exact = model.vectors(batch.inputs)
        try:
            rounded = _in_bfloat16(model, batch.inputs)
        except RuntimeError:  # Some operations do not exist in bfloat16.
            return False
        if not np.isfinite(rounded).all():
            return False
        lengths = np.linalg.norm(exact, axis=1) * np.linalg.norm(rounded, axis=1)
        are_close.extend((exact * rounded).sum(axis=1) > _MIN_COSINE * lengths)
    return bool(are_close) and all(are_close)


def _bfloat16_is_faster() -> bool:
    """Return whether bfloat16 is at least `_MIN_SPEEDUP` times as fast on this machine.

    The timing is made once for each kind of processor and release of torch, and kept on disk.
    """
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
    return speedup >= _MIN_SPEEDUP


def _measure_speedup() -> float:
    """Return how many times as fast one core runs a small transformer's layer in bfloat16."""
    import torch

    best_seconds = {torch.float32: math.inf, torch.bfloat16: math.inf}
    n_threads = torch.get_num_threads()
    # Several threads would wait for each other, and so measure the machine's other load.
    torch.set_num_threads(1)
    try:
        for _ in range(_N_TIMINGS):
            for dtype in best_seconds:
                tokens = torch.ones(256, 384, dtype=dtype)
                weights = torch.ones(1536, 384, dtype=dtype)
                start = time.perf_counter()
                torch.nn.functional.linear(tokens, weights)
                best_seconds[dtype] = min(best_seconds[dtype], time.perf_counter() - start)
    finally:
        torch.set_num_threads(n_threads)
    return best_seconds[torch.float32] / best_seconds[torch.bfloat16]
