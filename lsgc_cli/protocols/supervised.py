"""The base of the classification and regression tasks, which both learn from a few labels."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from lsgc_cli.datasets.dataset import Dataset
from lsgc_cli.errors import InputError
from lsgc_cli.methods.base import Method
from lsgc_cli.protocols.given_splits import MAX_REPEATS, GivenSplits
from lsgc_cli.protocols.layout import Rule, Select
from lsgc_cli.protocols.split_file import read_split_file
from lsgc_cli.protocols.splits import Splitter
from lsgc_cli.protocols.task import DictionarySection, Folds, Task
from lsgc_cli.validation import Count, Share


def _check_label_count(count: Any) -> int | float:
    if (type(count) is int and count >= 1) or (type(count) is float and 0 < count < 1):
        return count
    raise InputError(f"give a number of labels, or a share of the rows below 1 (got {count!r:.40})")


LabelCount = Annotated[Any, PlainValidator(_check_label_count)]
"""A number of labelled rows or, below 1, a share of the rows."""


class SharedDictionary(DictionarySection):
    """A supervised config's `dictionary`. Its seeds share `draws` dictionaries of each size."""

    draws: Count = 5
    select: Select = "cv"


class Supervised(Task):
    """The keys that classification and regression configs have in common."""

    RULE: ClassVar[Rule] = "size"

    dictionary: SharedDictionary = Field(default_factory=SharedDictionary)
    folds: Folds = 5
    holdout: Share | None = None
    splits: Path | None = None
    repeats: Annotated[Count, Field(le=MAX_REPEATS)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _take_seeds_from_splits(cls, values: Any) -> Any:
        """With a file of splits, let `seeds` default to the number of splits.

        A smaller `seeds` asks for the first few splits of each setting.
        """
        if not isinstance(values, dict) or not isinstance(values.get("splits"), Path):
            return values
        for key in ("labels", "labels_per_class", "holdout"):
            if values.get(key):
                raise InputError(f"give 'splits' or {key!r}, not both")
        most = read_split_file(values["splits"]).most_splits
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

    def _make_splitter(
        self, make: Callable[..., Splitter], settings: list[Any], label_noise: float = 0
    ) -> Splitter:
        """Return the splitter of the config's file of splits or, without one, a `FewLabels`.

        `make` is the subclass of `FewLabels` to use, and `settings` are its numbers of labels.
        """
        draws = self.dictionary.draws
        if self.splits:
            file = read_split_file(self.splits)
            return GivenSplits(file, self.folds, draws, label_noise, self.runs_per_seed)
        return make(settings, self.folds, self.holdout, self.seeds, draws, label_noise)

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
        notes = self._notes_on_split_file()
        draws = self.dictionary.draws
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

    def _notes_on_split_file(self) -> list[str]:
        """Return the notes that describe the file of splits, if the config has one."""
        if not self.splits:
            return []
        file = read_split_file(self.splits)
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
        """Return the notes on the dataset's test set and groups, unless the splits replace them."""
        if self.splits and read_split_file(self.splits).has_role("test").all():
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
        """Return a caution if methods see rows that a file of splits does not list."""
        n_fitted = len(data.y) - data.n_test
        # On a graph, published protocols show all rows too, so there is nothing to point out.
        if not self.splits or data.links is not None:
            return {}
        if not read_split_file(self.splits).leaves_out_rows(n_fitted):
            return {}
        caution = (
            f"Methods see ALL {n_fitted:,} rows without their labels, also those that a split does "
            "not list. That favours semi-supervised ones over a protocol that hides those rows."
        )
        return {caution: list(self.methods)}

    def headline(self) -> list[str]:
        """Return the first metric alone."""
        return super().headline()[:1]
