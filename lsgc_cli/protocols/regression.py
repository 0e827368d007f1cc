"""Regression from a few labelled rows: Figure 2."""

from typing import ClassVar

from pydantic import Field

from lsgc_cli.methods.base import Method
from lsgc_cli.methods.baselines import NeighborsRegression, TreesRegression
from lsgc_cli.methods.coded import Coded
from lsgc_cli.methods.codings import CODINGS, Coding
from lsgc_cli.methods.grid import Spec
from lsgc_cli.methods.imported import Role
from lsgc_cli.methods.linear import RidgeModel
from lsgc_cli.protocols.columns import Columns
from lsgc_cli.protocols.few_labels import AtRandom, FewLabels
from lsgc_cli.protocols.metrics import MAE, R2, RMSE, Metric, MetricList
from lsgc_cli.protocols.supervised import LabelCount, Supervised
from lsgc_cli.schema import Grid, Positive


class Regression(Supervised):
    COLUMNS: ClassVar[Columns] = Columns(
        CODINGS, Role.REGRESSOR, [NeighborsRegression, TreesRegression]
    )
    METRICS: ClassVar[list[Metric]] = [RMSE, MAE, R2]
    REAL_TARGET: ClassVar[bool] = True

    labels: Grid[LabelCount]
    metrics: MetricList = Field(default_factory=lambda: ["rmse"])
    penalties: Grid[Positive] = Field(default_factory=lambda: [1e-4, 1e-3, 0.01, 0.1, 1.0, 10.0])

    @property
    def splitter(self) -> FewLabels:
        return self.few_labels(AtRandom, self.labels)

    def on_codes(self, spec: Spec, coding: Coding) -> Method:
        return Coded(spec, coding, RidgeModel(self.penalties))
