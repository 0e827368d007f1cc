"""The target for labels that are sets of tags."""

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
from lsgc_cli.worksheet.named_labels import (
    NamedTarget,
    confirmation_for_name,
    model_classes,
    parse_declared_names,
    undeclared_name_warnings,
)
from lsgc_cli.worksheet.settings import Settings
from lsgc_cli.worksheet.tags_fit import TagsFit
from lsgc_cli.worksheet.target import NeedsConfirmation, Target, count_names, replace_names

if TYPE_CHECKING:
    from lsgc_cli.encoding import TableEncoder
    from lsgc_cli.labelling.representation.space import Space

_BETWEEN_WORDS = re.compile(r"[\s,]+")
"""Matches spaces and commas, which a person may put between tags in place of the separator."""


class TagTarget(NamedTarget):
    """The `Target` whose labels each hold any number of names.

    `tags` says how a label is split into its tags. The other arguments are as for `ClassTarget`.
    """

    kind = "tags"
    noun = "tag"

    def __init__(
        self, settings: Settings, tags: TagFormat, labels: Array, embeds_text: bool
    ) -> None:
        self.tags = tags
        if settings.balanced:
            raise InputError("--balanced is for classes, and these labels are tags")
        if NO_TAG in settings.blank:
            raise InputError(f"among tags, {NO_TAG!r} means that none applies, so it is no --blank")
        given = count_names(self, labels)
        self._descriptions = parse_declared_names(settings.classes, given)
        self.declared = list(self._descriptions)
        for name in self.declared:
            tags.check_single(name)
        check_tags(len(labels), len({*given, *self.declared}))
        self._names_are_evidence = embeds_text and bool(self.declared)

    def names_in(self, label: str) -> tuple[str, ...]:
        return self.tags.split(label)

    def label_of(self, names: Iterable[str]) -> str:
        return self.tags.join(names)

    def match_spelling(self, known: Array, labels: Array, their_target: Target) -> Array:
        their_names = list(count_names(their_target, labels).elements())
        our_names = [*count_names(self, known).elements(), *self.declared]
        respelt = unified(np.array(our_names, object), np.array(their_names, object))
        changes = dict(zip(their_names, respelt, strict=True))
        return replace_names(self, self.tags.standardised(labels, their_target.tags), changes)

    def respell(self, answer: str, known: list[str]) -> str:
        return self.tags.standard(answer)

    def why_invalid(self, answer: str, known: list[str]) -> str | None:
        if len({*known, *self.names_in(answer)}) > MAX_TAGS:
            return f"there can be at most {MAX_TAGS} tags"
        return None

    def confirmation_for(self, answer: str, known: list[str]) -> NeedsConfirmation | None:
        """Return the exception for the first tag that looks like a slip, or None if none does.

        Its alternative, if it has one, is the whole label with that one tag corrected.
        """
        names = self.names_in(answer)
        for name in names:
            if name not in known and _is_list_of_tags(name, known):
                return NeedsConfirmation(
                    f"{name!r} would be one new tag; put {self.tags.separator!r} between tags"
                )
            confirmation = confirmation_for_name(name, known, self)
            if confirmation is None:
                continue
            if confirmation.alternative:
                others = [other for other in names if other != name]
                corrected = self.label_of([*others, confirmation.alternative])
                return NeedsConfirmation(str(confirmation), corrected)
            return confirmation
        return None

    def warnings(self, labels: Array) -> Iterator[str]:
        counts = count_names(self, labels)
        if self.declared:
            return undeclared_name_warnings(counts, self)
        return name_warnings(counts, "tag", "tags")

    def check(self, labels: Array) -> None:
        if not self._can_learn(labels):
            raise InputError(
                "label rows with two or more different sets of tags; `lsgc suggest` chooses them"
            )

    def fit(self, space: "Space", encoder: "TableEncoder", labels: Array) -> TagsFit:
        from lsgc_cli.labelling.tagger import LSGCTagger

        names = sorted({*count_names(self, labels), *self.declared})
        if not self._can_learn(labels):
            return TagsFit(labels, names, self, None)
        model = LSGCTagger(classes=model_classes(names, self._descriptions))
        indicators = self.tags.indicators(labels, names).astype(np.int8)
        indicators[labels == ""] = -1
        model.share(space, encoder).relabel(indicators)
        return TagsFit(labels, names, self, model)

    def audit(
        self,
        drawn: Array,
        answers: Array,
        guesses: dict[str, int],
        given: dict[str, int],
        per_class: bool,
    ) -> pd.DataFrame:
        is_answered = answers != ""
        guessed_sets = [self.names_in(label) for label in drawn[is_answered]]
        answered_sets = [self.names_in(label) for label in answers[is_answered]]
        guess_counts = TagCounts(sum(guesses.values()), count_names(self, guesses))
        given_counts = TagCounts(sum(given.values()), count_names(self, given))
        # Adding zeros gives each declared tag a line in the figures, even if no row has it.
        given_counts.of_tag.update(dict.fromkeys(self.declared, 0))
        return audit_tags(guessed_sets, answered_sets, guess_counts, given_counts, per_class)

    def _can_learn(self, labels: Array) -> bool:
        """Return whether two labels differ in their tags, or declared names can stand in."""
        distinct_sets = {self.names_in(label) for label in set(labels) if label}
        return len(distinct_sets) > 1 or self._names_are_evidence


def _is_list_of_tags(name: str, known: list[str]) -> bool:
    """Return whether a name consists of several known tags, or of shortcuts such as "#1"."""
    words = _BETWEEN_WORDS.split(name)
    return len(words) > 1 and all(word in known or word.startswith("#") for word in words)
