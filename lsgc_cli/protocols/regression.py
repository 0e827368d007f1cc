"""The task of regression from a few labelled rows, as in the paper's Figure 2."""

from typing import ClassVar, Self

from pydantic import Field, model_validator

from lsgc_cli.errors import InputError
from lsgc_cli.methods.auto import AutoRegression
from lsgc_cli.methods.base import Method, NamedMethod
from lsgc_cli.methods.baselines import NeighborsRegression, TreesRegression
from lsgc_cli.methods.codings import CODINGS, Coding
from lsgc_cli.methods.grid import Spec
from lsgc_cli.methods.imported import Role
from lsgc_cli.methods.linear import RidgeModel
from lsgc_cli.methods.on_codes import LinearOnCodes
from lsgc_cli.protocols.few_labels import AtRandom
from lsgc_cli.protocols.method_factory import MethodFactory
from lsgc_cli.protocols.metrics import MAE, R2, RMSE, Metric, MetricList
from lsgc_cli.protocols.splits import Splitter
from lsgc_cli.protocols.supervised import LabelCount, Supervised
from lsgc_cli.validation import Grid, Positive


class Regression(Supervised):
    """The keys of a regression config. `penalties` are those of ridge regression on codes."""

    METHOD_FACTORY: ClassVar[MethodFactory] = MethodFactory(
        {**CODINGS, "auto": NamedMethod(AutoRegression)},
        Role.REGRESSOR,
        [NeighborsRegression, TreesRegression],
    )
    METRICS: ClassVar[list[Metric]] = [RMSE, MAE, R2]
    REAL_TARGET: ClassVar[bool] = True

    labels: Grid[LabelCount] | None = None
    metrics: MetricList = Field(default_factory=lambda: ["rmse"])
    penalties: Grid[Positive] = Field(default_factory=lambda: [1e-4, 1e-3, 0.01, 0.1, 1.0, 10.0])

    @model_validator(mode="after")
    def _has_labels(self) -> Self:
        if not (self.labels or self.splits):
            raise InputError("the key 'labels' is required, or 'splits' in its place")
        return self

    @property
    def splitter(self) -> Splitter:
        return self._make_splitter(AtRandom, self.labels or [])

    def on_codes(self, spec: Spec, coding: Coding) -> Method:
        return LinearOnCodes(spec, coding, RidgeModel(self.penalties))
