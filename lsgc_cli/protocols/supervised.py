"""What classification and regression share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import Method
from lsgc_cli.protocols.given_splits import MAX_REPEATS, GivenSplits, split_file
from lsgc_cli.protocols.layout import Rule, Select
from lsgc_cli.protocols.splits import Splitter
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
    splits: Path | None = None
    repeats: Annotated[Count, Field(le=MAX_REPEATS)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _take_seeds_from_splits(cls, values: Any) -> Any:
        """`seeds` may still ask for the first few splits of each setting."""
        if not isinstance(values, dict) or not isinstance(values.get("splits"), Path):
            return values
        if given := [key for key in ("labels", "labels_per_class", "holdout") if values.get(key)]:
            raise InputError(f"give 'splits' or {given[0]!r}, not both")
        most = split_file(values["splits"]).most_splits
        if type(values.get("seeds")) is int and values["seeds"] > most:
            raise InputError(f"seeds: asks for {values['seeds']} of {most} splits; leave it out")
        return {"seeds": most} | values

    @model_validator(mode="after")
    def _repeats_need_splits(self) -> Self:
        if self.repeats and not self.splits:
            raise InputError(
                "repeats: it runs each of the `splits` again; without them, use `seeds`"
            )
        return self

    def few_labels(
        self, kind: Callable[..., Splitter], settings: list[Any], noise: float = 0
    ) -> Splitter:
        draws = self.dictionary.draws
        if self.splits:
            return GivenSplits(
                split_file(self.splits), self.folds, draws, noise, self.runs_per_seed
            )
        return kind(settings, self.folds, self.holdout, self.seeds, draws, noise)

    @property
    def seed_noun(self) -> str:
        if self.runs_per_seed > 1:
            return "run"
        return "split" if self.splits else "seed"

    @property
    def runs_per_seed(self) -> int:
        return self.repeats or 1

    @property
    def holds_out(self) -> bool:
        return bool(self.holdout)

    def notes(self, methods: list[Method], select: Select) -> list[str]:
        notes, draws = self._on_splits(), self.dictionary.draws
        if any(method.has_dictionary and len(method.spec.sizes) > 1 for method in methods):
            notes.append(
                "Each cell's dictionary size is chosen on TEST error, as in the paper."
                if select == "test"
                else f"Each {self.seed_noun}'s dictionary size is chosen by validation."
            )
        shares_draws = draws < self.seeds and self.runs_per_seed == 1
        if shares_draws and any(method.shares_draws for method in methods):
            shared = "one dictionary" if draws == 1 else f"{draws} dictionaries"
            notes.append(f"The {self.seeds} {self.seed_noun}s share {shared} of each size.")
        if self.holdout:
            notes.append(f"Tested on a held-out {self.holdout:.0%} of the rows.")
        return notes

    def _on_splits(self) -> list[str]:
        if not self.splits:
            return []
        file = split_file(self.splits)
        counts = sorted({min(len(splits), self.seeds) for splits in file.splits.values()})
        which = f"the first {self.seeds}" if self.seeds < file.most_splits else "those"
        notes = [f"The splits are {which} of {self.splits.name}."]
        if len(counts) > 1:
            notes.append(f"A row has from {counts[0]} to {counts[-1]} of them.")
        if self.runs_per_seed > 1:
            notes.append(f"Each is run with {self.repeats} seeds, and each seed has its own draw.")
        if file.has_role("test").any():
            notes.append("Where a split has test rows, they alone are scored.")
        if file.has_role("validation").any():
            notes.append(
                "Validation rows choose among grid points, in place of folds. No method learns "
                "from their labels, and they are not scored."
            )
        return notes

    def data_notes(self, data: Dataset) -> list[str]:
        if self.splits and split_file(self.splits).has_role("test").all():
            return []
        notes = [f"Tested on a fixed test set of {data.n_test} rows."] if data.n_test else []
        if data.groups is None:
            return notes
        if self.holdout:
            return ["Neither the holdout, a share of the groups, nor the folds split a group."]
        training, test = np.split(data.groups, [len(data.groups) - data.n_test])
        if data.n_test and not np.isin(test, training).any():
            return [*notes, "No group is split, by the test set or by the folds."]
        return [*notes, "Folds split no group, but test rows SHARE groups with labelled rows."]

    def cautions(self, data: Dataset) -> dict[str, list[str]]:
        n_fitted = len(data.y) - data.n_test
        # On a graph, every protocol shows all rows.
        if not self.splits or data.links is not None:
            return {}
        if not split_file(self.splits).leaves_out_rows(n_fitted):
            return {}
        caution = (
            f"Methods see ALL {n_fitted:,} rows without their labels, also those that a split does "
            "not list. That favours semi-supervised ones over a protocol that hides those rows."
        )
        return {caution: list(self.methods)}

    def headline(self) -> list[str]:
        return super().headline()[:1]
