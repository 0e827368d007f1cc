"""Building and checking an estimator that a config names by its import path."""

import inspect
import json
from enum import Enum
from typing import Any

from lsgc_cli.coding.base import Coder
from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.methods import user_code
from lsgc_cli.methods.grid import Point


class Role(Enum):
    """What an imported estimator is used as. The values appear in messages."""

    CODER = "a Coder"
    TRANSFORMER = "a transformer"
    CLASSIFIER = "a classifier"
    REGRESSOR = "a regressor"
    CLUSTERER = "a clusterer"


class Imported:
    """An imported class, or a function that returns an estimator, with the grid of its arguments.

    Creating one imports the user's code, and raises an InputError for a wrong path or argument.

    Attributes
    ----------
    path : str
        The import path, such as ``mine.Triangle``.
    params : dict
        The values to try for each argument.
    example : object
        An unfitted estimator, built from each argument's first value, for inspection.
    """

    def __init__(self, path: str, params: dict[str, list[Any]]) -> None:
        self.path = path
        self.params = params
        self._make = user_code.load(path)
        self._arguments = inspect.signature(self._make).parameters
        self._check_argument_names()
        self.example = self._check_argument_values()

    def identity(self) -> dict[str, Any]:
        return {"estimator": self.path, "source": user_code.fingerprint(self.path)}

    def build(self, point: Point, seed: int, **defaults: Any) -> Any:
        """Return a new estimator with the arguments of a grid point.

        It gets `seed` as `random_state`, and each of `defaults`, if it takes that argument and the
        grid does not set it. A key such as ``step__argument`` is applied with `set_params`.
        """
        offered = {"random_state": seed, **defaults}
        given = {key: value for key, value in offered.items() if key in self._arguments}
        given |= {key: value for key, value in point.items() if key in self.params}
        direct = {key: value for key, value in given.items() if "__" not in key}
        nested = {key: value for key, value in given.items() if "__" in key}
        estimator = self._make(**direct)
        if hasattr(estimator, "get_params") and hasattr(estimator, "set_params"):
            # Seed the parts of a Pipeline too, which would otherwise differ from run to run.
            for key, value in estimator.get_params().items():
                if key.endswith("random_state") and value is None:
                    nested.setdefault(key, seed)
        return estimator.set_params(**nested) if nested else estimator

    def takes(self, argument: str) -> bool:
        """Return whether the class or function has an argument of this name."""
        return argument in self._arguments

    def fit_argument(self, name: str) -> inspect.Parameter | None:
        """Return the argument of this name of the estimator's `fit`, or None if it has none."""
        return inspect.signature(self.example.fit).parameters.get(name)

    def _check_argument_names(self) -> None:
        """Raise an InputError if `params` has an argument that the class or function lacks."""
        if any(argument.kind is argument.VAR_KEYWORD for argument in self._arguments.values()):
            return
        for key in self.params:
            if key not in self._arguments and "__" not in key:
                if not self._arguments:
                    raise InputError(f"params: {self.path} takes no arguments")
                raise InputError(f"params: {unknown_name_error('argument', key, self._arguments)}")

    def _check_argument_values(self) -> Any:
        """Build an estimator with each value once, so that a wrong one is refused before any work.

        Return the estimator that has the first value of every argument.
        """
        first_point = {key: values[0] for key, values in self.params.items()}
        variations = [
            first_point | {key: value}
            for key, values in self.params.items()
            for value in values[1:]
        ]
        try:
            for point in [*variations, first_point]:
                estimator = self.build(point, seed=0)
                _run_own_checks(estimator)
        except Exception as error:
            raise InputError(f"params: {user_code.describe_error(error)}") from error
        return estimator

    def role(self, wanted: Role) -> Role:
        """Return what the estimator is used as, or raise an InputError if it cannot be used.

        `wanted` is the kind of estimator that solves the task by itself. Unless that is a
        transformer, a `Coder` or a transformer will do too, in a coder's place.
        """
        estimator = self.example
        declared = _declared_role(estimator)
        if wanted is Role.TRANSFORMER:
            if not hasattr(estimator, "transform"):
                raise InputError(f"{self.path} has no transform, which this task needs")
            return wanted
        if isinstance(estimator, Coder):
            return Role.CODER
        transforms = hasattr(estimator, "transform") or hasattr(estimator, "fit_transform")
        predicts = hasattr(estimator, "fit") and hasattr(estimator, "predict")
        if wanted is Role.CLUSTERER and hasattr(estimator, "fit_predict"):
            predicts = True
        if predicts and declared in (wanted, None):
            return wanted
        if transforms and declared not in (Role.CLASSIFIER, Role.REGRESSOR):
            return Role.TRANSFORMER
        found = f"is {declared.value}" if declared else "has neither fit and predict, nor transform"
        raise InputError(f"{self.path} {found}; this task needs {wanted.value} or a transformer")


def params_text(params: Any) -> str:
    """Return arguments as JSON, as a unit's key holds them, or raise an InputError."""
    try:
        return json.dumps(params, sort_keys=True)
    except TypeError:
        raise InputError("params: give numbers, text, lists and mappings only") from None


def _run_own_checks(estimator: Any) -> None:
    """Run the checks of arguments that scikit-learn's estimators, and ours, leave until `fit`."""
    if hasattr(estimator, "_validate_params") and hasattr(estimator, "_parameter_constraints"):
        estimator._validate_params()
    # A Coder would refuse an `n_atoms` that is a share of the rows, but the runner replaces that.
    if isinstance(estimator, Coder) and not 0 < estimator.n_atoms < 1:
        estimator._check_parameters()


def _declared_role(estimator: Any) -> Role | None:
    """Return the role that the estimator's scikit-learn tags declare. A plain class has none."""
    tags = estimator.__sklearn_tags__() if hasattr(estimator, "__sklearn_tags__") else None
    kind = getattr(tags, "estimator_type", None) or getattr(estimator, "_estimator_type", None)
    roles = {
        "classifier": Role.CLASSIFIER,
        "regressor": Role.REGRESSOR,
        "clusterer": Role.CLUSTERER,
        "density_estimator": Role.CLUSTERER,
    }
    return roles.get(str(kind))
