"""Classification from a few labels: Tables II to VI."""

from collections.abc import Mapping
from typing import ClassVar

from lsgc_cli.methods.auto import Auto
from lsgc_cli.methods.base import Family, Method
from lsgc_cli.methods.coded import Coded
from lsgc_cli.methods.codings import CODINGS, Coding
from lsgc_cli.methods.grid import Spec
from lsgc_cli.methods.linear import SVMModel
from lsgc_cli.protocols.few_labels import FewLabels, PerClass
from lsgc_cli.protocols.layout import Select
from lsgc_cli.protocols.metrics import ERROR, Metric
from lsgc_cli.protocols.supervised import Supervised
from lsgc_cli.schema import Count, Grid, Positive


class Classification(Supervised):
    FAMILIES: ClassVar[Mapping[str, Family | Coding]] = {**CODINGS, "auto": Family(Auto)}

    labels_per_class: Grid[Count]
    C: Positive = 1.0

    @property
    def splitter(self) -> FewLabels:
        return self.few_labels(PerClass, self.labels_per_class)

    def scoring(self) -> list[Metric]:
        return [ERROR]

    def on_codes(self, spec: Spec, coding: Coding) -> Method:
        return Coded(spec, coding, SVMModel(self.C))

    def notes(self, methods: list[Method], select: Select) -> list[str]:
        notes = super().notes(methods, select)
        counts = self.labels_per_class if any(m.validates_on_folds for m in methods) else []
        if few := [str(count) for count in counts if 1 < count < self.folds]:
            notes.append(f"With {' or '.join(few)} labels per class, there are as many folds.")
        if 1 in counts:
            notes.append("One label per class cannot be validated: a grid gives its middle values.")
        return notes
