"""Learning from few labels by feature coding.

The exported names load on first use, so that ``lsgc --help`` need not import scikit-learn or numba.

docs/development.md describes the subpackages. The modules at this level are:

- `api` and `estimators` hold the exported names.
- `figures` draws the paper's figures.
- `validation` and `yaml_file` read and validate configs and settings.
- `result_files` defines the format of an experiment's CSV files.
- `arrays`, `errors`, `files`, `progress`, `startup` and `threads` are small shared helpers.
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
