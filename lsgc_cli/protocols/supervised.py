"""What classification and regression share."""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PlainValidator

from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import Method
from lsgc_cli.protocols.few_labels import FewLabels
from lsgc_cli.protocols.layout import Rule, Select
from lsgc_cli.protocols.task import DictionarySizes, Folds, Task
from lsgc_cli.schema import Count, Share


def _check_label_count(count: Any) -> int | float:
    if (type(count) is int and count >= 1) or (type(count) is float and 0 < count < 1):
        return count
    raise InputError(f"give a number of labels, or a share of the rows below 1 (got {count!r:.40})")


LabelCount = Annotated[Any, PlainValidator(_check_label_count)]


class SharedDictionary(DictionarySizes):
    draws: Count = 5
    select: Select = "cv"


class Supervised(Task):
    RULE: ClassVar[Rule] = "size"

    dictionary: SharedDictionary = Field(default_factory=SharedDictionary)
    folds: Folds = 5
    holdout: Share | None = None

    def few_labels(self, kind: type[FewLabels], settings: list[Any]) -> FewLabels:
        return kind(settings, self.folds, self.holdout, self.seeds, self.dictionary.draws)

    def notes(self, methods: list[Method], select: Select) -> list[str]:
        notes, draws = [], self.dictionary.draws
        if any(method.has_dictionary and len(method.spec.sizes) > 1 for method in methods):
            notes.append(
                "Each cell's dictionary size is chosen on TEST error, as in the paper."
                if select == "test"
                else "Each seed's dictionary size is chosen by validation."
            )
        if draws < self.seeds and any(method.shares_draws for method in methods):
            shared = "one dictionary" if draws == 1 else f"{draws} dictionaries"
            notes.append(f"The {self.seeds} seeds share {shared} of each size.")
        if self.holdout:
            notes.append(f"Tested on a held-out {self.holdout:.0%} of the rows.")
        return notes

    def data_notes(self, data: Dataset) -> list[str]:
        notes = [f"Tested on a fixed test set of {data.n_test} rows."] if data.n_test else []
        if data.groups is None:
            return notes
        if self.holdout:
            return ["Neither the holdout, a share of the groups, nor the folds split a group."]
        training, test = np.split(data.groups, [len(data.groups) - data.n_test])
        if data.n_test and not np.isin(test, training).any():
            return [*notes, "No group is split, by the test set or by the folds."]
        return [*notes, "Folds split no group, but test rows SHARE groups with labelled rows."]

    def headline(self) -> list[str]:
        return super().headline()[:1]
