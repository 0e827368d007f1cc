"""Learning from few labels by feature coding.

The estimators load on first use, so that ``lsgc --help`` need not import scikit-learn or numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lsgc_cli.api import RunError, load, run
    from lsgc_cli.estimators import *  # noqa: F403

__all__ = [  # noqa: F405
    "DAGDNE",
    "DNE",
    "LCC",
    "LLC",
    "LSGC",
    "MFA",
    "SDCRDAGE",
    "Coder",
    "GraphSparseCoding",
    "LSGCClassifier",
    "LSGCClustering",
    "LSGCRegressor",
    "LSGCTagger",
    "RunError",
    "SoftAssignment",
    "SparseCoding",
    "VectorQuantizer",
    "audit",
    "load",
    "run",
    "suggest",
]


def __getattr__(name: str) -> Any:
    if name in __all__:
        module = "api" if name in ("RunError", "load", "run") else "estimators"
        return getattr(import_module(f"lsgc_cli.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
