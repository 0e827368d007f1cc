"""Labels that are sets of tags."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.audit.intervals import TagCounts, audit_tags
from lsgc_cli.labelling.tags.limits import MAX_TAGS, check_tags
from lsgc_cli.tables.plausibility import name_warnings
from lsgc_cli.tables.spelling import unified
from lsgc_cli.tables.tags import NO_TAG, TagFormat
from lsgc_cli.worksheet.names import NamedLabels, described_names, query_new_name, unnamed
from lsgc_cli.worksheet.settings import Settings
from lsgc_cli.worksheet.tags_fit import TagsFit
from lsgc_cli.worksheet.target import NeedsConfirmation, Target, count_names, with_names_changed

if TYPE_CHECKING:
    from lsgc_cli.encoding import TableEncoder
    from lsgc_cli.labelling.representation.space import Space

_BETWEEN_WORDS = re.compile(r"[\s,]+")


class TagTarget(NamedLabels):
    """The `Target` whose labels each hold any number of names."""

    kind, noun = "tags", "tag"

    def __init__(
        self, settings: Settings, tags: TagFormat, labels: Array, embeds_text: bool
    ) -> None:
        self.tags = tags
        if settings.balanced:
            raise InputError("--balanced is for classes, and these labels are tags")
        if NO_TAG in settings.blank:
            raise InputError(f"among tags, {NO_TAG!r} means that none applies, so it is no --blank")
        given = count_names(self, labels)
        self._described = described_names(settings.classes, given)
        self.offered = list(self._described)
        for name in self.offered:
            tags.check_single(name)
        check_tags(len(labels), len({*given, *self.offered}))
        self._names_are_evidence = embeds_text and bool(self.offered)

    def names_in(self, label: str) -> tuple[str, ...]:
        return self.tags.split(label)

    def label_of(self, names: Iterable[str]) -> str:
        return self.tags.join(names)

    def warnings(self, labels: Array) -> Iterator[str]:
        counts = count_names(self, labels)
        return unnamed(counts, self) if self.offered else name_warnings(counts, "tag", "tags")

    def check(self, labels: Array) -> None:
        if not self._can_learn(labels):
            raise InputError(
                "label rows with two or more different sets of tags; `lsgc suggest` chooses them"
            )

    def fit(self, space: "Space", encoder: "TableEncoder", labels: Array) -> TagsFit:
        from lsgc_cli.labelling.tagger import LSGCTagger

        names = sorted({*count_names(self, labels), *self.offered})
        if not self._can_learn(labels):
            return TagsFit(labels, names, self.tags, None)
        texts = [self._described.get(name) or name.replace("_", " ") for name in names]
        model = LSGCTagger(classes=dict(enumerate(texts)) if self.offered else None)
        indicators = self.tags.indicators(labels, names).astype(np.int8)
        indicators[labels == ""] = -1
        model.share(space, encoder).relabel(indicators)
        return TagsFit(labels, names, self.tags, model)

    def respelt(self, answer: str, known: list[str]) -> str:
        return self.tags.standard(answer)

    def fault_of(self, answer: str, known: list[str]) -> str | None:
        if len({*known, *self.names_in(answer)}) > MAX_TAGS:
            return f"there can be at most {MAX_TAGS} tags"
        return None

    def query(self, answer: str, known: list[str]) -> NeedsConfirmation | None:
        """It is about the first doubtful tag, and offers the whole label with that one mended."""
        names = self.names_in(answer)
        for name in names:
            words = _BETWEEN_WORDS.split(name)
            are_tags = all(word in known or word.startswith("#") for word in words)
            if len(words) > 1 and are_tags and name not in known:
                return NeedsConfirmation(
                    f"{name!r} would be one new tag; put {self.tags.separator!r} between tags"
                )
            if query := query_new_name(name, known, self):
                others = [other for other in names if other != name]
                return NeedsConfirmation(
                    str(query), query.alternative and self.label_of([*others, query.alternative])
                )
        return None

    def spelt_beside(self, known: Array, labels: Array, theirs: Target) -> Array:
        their_names = list(count_names(theirs, labels).elements())
        our_names = [*count_names(self, known).elements(), *self.offered]
        spelt = unified(np.array(our_names, object), np.array(their_names, object))
        changes = dict(zip(their_names, spelt, strict=True))
        return with_names_changed(self, self.tags.standardised(labels, theirs.tags), changes)

    def audit(
        self,
        drawn: Array,
        answers: Array,
        guesses: dict[str, int],
        given: dict[str, int],
        per_class: bool,
    ) -> pd.DataFrame:
        is_checked = answers != ""
        checked, found = (
            [self.names_in(label) for label in labels[is_checked]] for labels in (drawn, answers)
        )
        all_guesses, all_given = (
            TagCounts(sum(tally.values()), count_names(self, tally)) for tally in (guesses, given)
        )
        all_given.of_tag.update(dict.fromkeys(self.offered, 0))  # A named tag always gets a line.
        return audit_tags(checked, found, all_guesses, all_given, per_class)

    def _can_learn(self, labels: Array) -> bool:
        sets = {self.names_in(label) for label in set(labels) if label}
        return len(sets) > 1 or self._names_are_evidence
