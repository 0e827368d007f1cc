"""An estimator that a config names by its import path."""

import inspect
import json
from enum import Enum
from typing import Any

from lsgc_cli.coding.base import Coder
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.methods import user_code
from lsgc_cli.methods.grid import Point


class Role(Enum):
    CODER = "a Coder"
    TRANSFORMER = "a transformer"
    CLASSIFIER = "a classifier"
    REGRESSOR = "a regressor"
    CLUSTERER = "a clusterer"


class Imported:
    """A class, or a function that returns an estimator, with the grid of its arguments."""

    def __init__(self, path: str, params: dict[str, list[Any]]) -> None:
        self.path, self.params, self._make = path, params, user_code.load(path)
        self._arguments = inspect.signature(self._make).parameters
        self.example = self._check_arguments()

    def identity(self) -> dict[str, Any]:
        return {"estimator": self.path, "source": user_code.fingerprint(self.path)}

    def build(self, point: Point, seed: int, **defaults: Any) -> Any:
        """It gets the seed, and each of `defaults`, if it takes them and the grid has none."""
        offered = {"random_state": seed, **defaults}
        given = {key: value for key, value in offered.items() if key in self._arguments}
        given |= {key: value for key, value in point.items() if key in self.params}
        nested = {key: given.pop(key) for key in list(given) if "__" in key}
        estimator = self._make(**given)
        for key, value in estimator.get_params().items() if _has_params(estimator) else ():
            # The parts of a Pipeline would otherwise differ from run to run.
            if key.endswith("random_state") and value is None:
                nested.setdefault(key, seed)
        return estimator.set_params(**nested) if nested else estimator

    def takes(self, argument: str) -> bool:
        return argument in self._arguments

    def fit_argument(self, name: str) -> inspect.Parameter | None:
        return inspect.signature(self.example.fit).parameters.get(name)

    def _check_arguments(self) -> Any:
        """Build it with each value once, so that a wrong one is refused before any work."""
        takes_any = any(p.kind is p.VAR_KEYWORD for p in self._arguments.values())
        for key in self.params:
            if key not in self._arguments and "__" not in key and not takes_any:
                if not self._arguments:
                    raise InputError(f"params: {self.path} takes no arguments")
                raise InputError(f"params: {unknown('argument', key, self._arguments)}")
        first = {key: values[0] for key, values in self.params.items()}
        points = [first | {key: v} for key, values in self.params.items() for v in values[1:]]
        try:
            for point in [*points, first]:
                estimator = self.build(point, 0)
                # scikit-learn's estimators, and ours, look at their arguments only in `fit`.
                for check in ("_validate_params", "_check_parameters"):
                    if _checks_itself(estimator, check):
                        getattr(estimator, check)()
        except Exception as error:
            raise InputError(f"params: {user_code.describe(error)}") from error
        return estimator

    def role(self, wanted: Role) -> Role:
        """What it is used as, in a task whose own kind of estimator is `wanted`."""
        estimator, declared = self.example, _declared_role(self.example)
        if wanted is Role.TRANSFORMER:
            if not hasattr(estimator, "transform"):
                raise InputError(f"{self.path} has no transform, which this task needs")
            return wanted
        if isinstance(estimator, Coder):
            return Role.CODER
        transforms = hasattr(estimator, "transform") or hasattr(estimator, "fit_transform")
        predicts = hasattr(estimator, "fit") and hasattr(estimator, "predict")
        if wanted is Role.CLUSTERER:
            predicts |= hasattr(estimator, "fit_predict")
        if predicts and declared in (wanted, None):
            return wanted
        if transforms and declared not in (Role.CLASSIFIER, Role.REGRESSOR):
            return Role.TRANSFORMER
        found = f"is {declared.value}" if declared else "has neither fit and predict, nor transform"
        raise InputError(f"{self.path} {found}; this task needs {wanted.value} or a transformer")


def params_text(params: Any) -> str:
    """Arguments as a unit's key holds them. Any that it could not hold are refused."""
    try:
        return json.dumps(params, sort_keys=True)
    except TypeError:
        raise InputError("params: give numbers, text, lists and mappings only") from None


def _has_params(estimator: Any) -> bool:
    return hasattr(estimator, "get_params") and hasattr(estimator, "set_params")


def _checks_itself(estimator: Any, check: str) -> bool:
    if check == "_validate_params":
        return hasattr(estimator, check) and hasattr(estimator, "_parameter_constraints")
    return isinstance(estimator, Coder) and not 0 < estimator.n_atoms < 1


def _declared_role(estimator: Any) -> Role | None:
    """A plain class declares none."""
    tags = estimator.__sklearn_tags__() if hasattr(estimator, "__sklearn_tags__") else None
    kind = getattr(tags, "estimator_type", None) or getattr(estimator, "_estimator_type", None)
    kinds = {
        "classifier": Role.CLASSIFIER,
        "regressor": Role.REGRESSOR,
        "clusterer": Role.CLUSTERER,
        "density_estimator": Role.CLUSTERER,
    }
    return kinds.get(str(kind))
