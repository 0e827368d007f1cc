"""Type aliases shared by the whole package."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any
"""A two-dimensional array, dense or CSR."""
Seed: TypeAlias = int | np.random.RandomState | None
"""Any value that scikit-learn accepts as `random_state`."""
