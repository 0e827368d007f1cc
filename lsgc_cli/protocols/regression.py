"""Regression from a few labelled rows: Figure 2."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

from pydantic import Field

from lsgc_cli.methods.base import Family, Method
from lsgc_cli.methods.coded import Coded
from lsgc_cli.methods.codings import CODINGS, Coding
from lsgc_cli.methods.grid import Spec
from lsgc_cli.methods.linear import RidgeModel
from lsgc_cli.protocols.few_labels import AtRandom, FewLabels
from lsgc_cli.protocols.metrics import RMSE, Metric
from lsgc_cli.protocols.supervised import Supervised
from lsgc_cli.schema import Count, Grid, Positive


class Regression(Supervised):
    FAMILIES: ClassVar[Mapping[str, Family | Coding]] = CODINGS
    REAL_TARGET: ClassVar[bool] = True

    labels: Grid[Annotated[Count, Field(ge=2)]]
    penalties: Grid[Positive] = Field(default_factory=lambda: [1e-4, 1e-3, 0.01, 0.1, 1.0, 10.0])

    @property
    def splitter(self) -> FewLabels:
        return self.few_labels(AtRandom, self.labels)

    def scoring(self) -> list[Metric]:
        return [RMSE]

    def on_codes(self, spec: Spec, coding: Coding) -> Method:
        return Coded(spec, coding, RidgeModel(self.penalties))
