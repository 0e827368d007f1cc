"""What classification and regression share."""

from typing import Any, ClassVar

from pydantic import Field

from lsgc_cli.methods.base import Method
from lsgc_cli.protocols.few_labels import FewLabels
from lsgc_cli.protocols.layout import Rule, Select
from lsgc_cli.protocols.task import DictionarySizes, Folds, Task
from lsgc_cli.schema import Count, Share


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
