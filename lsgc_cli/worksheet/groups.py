"""The groups of a table's rows, and what sets each apart."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from lsgc_cli.arrays import Array
from lsgc_cli.columns.base import Column
from lsgc_cli.columns.cells import JOINERS, without_gaps
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.clustering import MAX_GROUPS, LSGCClustering
from lsgc_cli.tables.sources import naming
from lsgc_cli.worksheet.row_content import RowContent
from lsgc_cli.worksheet.sheet import Worksheet

_MOST_TRAITS, _MOST_WORDS = 3, 5
_LEAST_EFFECT = 0.5
"""A trait's mean in the group departs from that of all rows by so many deviations or more."""
_DESCRIBED_ROWS = 20_000
_TYPICAL_SHARE = 0.3
"""A group's examples are spread over this most typical share of it, so that they differ."""
_CHINESE_OR_JAPANESE = r"\u3040-\u9fff"
"""These are written without spaces, so each character stands for a word."""
_LETTER = rf"[^\W\d_{_CHINESE_OR_JAPANESE}]"

Trait = tuple[Array, list[str]]
"""For each group, how strongly something sets it apart, and that in words."""


@dataclass(frozen=True)
class Group:
    size: int
    traits: list[str]
    typical: list[int]


@dataclass(frozen=True)
class Groups:
    numbers: Array
    """Each row's group, from 1, the largest; or 0 if it has none."""
    groups: list[Group]
    is_clear: bool
    coarser: int | None
    """The next smaller natural number of groups, if there is one."""
    finer: int | None
    """The next greater natural number of groups, if there is one."""


def find_groups(sheet: Worksheet, count: int | None, n_typical: int) -> Groups:
    if count is not None and not 1 <= count <= MAX_GROUPS:
        raise InputError(f"the number of groups must be from 1 to {MAX_GROUPS}, and not {count}")
    model = LSGCClustering(count, sheet.settings.seed)
    space = sheet.space
    with naming(sheet.table.path):
        model.share(space, sheet.encoder).regroup()
    labels, typicality = _by_size(model.labels_[: len(sheet)], sheet), model.typicality_
    traits, groups = list(_traits(sheet, labels, labels.max() + 1)), []
    for group in range(labels.max() + 1):
        rows = np.flatnonzero(labels == group)
        ranked = rows[np.argsort(-typicality[rows], kind="stable")]
        ranked = ranked[np.sort(np.unique(space.rows.hashes[ranked], return_index=True)[1])]
        typical = ranked[:: max(1, int(_TYPICAL_SHARE * len(ranked)) // n_typical)][:n_typical]
        best = sorted(traits, key=lambda trait: -trait[0][group])[:_MOST_TRAITS]
        words = [texts[group] for effects, texts in best if effects[group] >= _LEAST_EFFECT]
        groups.append(Group(len(rows), words, typical.tolist()))
    natural = model.natural_n_clusters_
    coarser = max((each for each in natural if each < len(groups)), default=None)
    # A group of unreadable pictures is not shown, so fewer may be shown than were found.
    finer = min((each for each in natural if each > model.n_clusters_), default=None)
    return Groups(labels + 1, groups, model.is_clear_, coarser, finer)


def _by_size(labels: Array, sheet: Worksheet) -> Array:
    """The groups from 0, the largest, with -1 for a row whose picture cannot be read."""
    is_read = ~sheet.unreadable[: len(sheet)]
    sizes = np.bincount(labels[is_read], minlength=labels.max() + 1)
    return np.where(is_read, np.argsort(np.argsort(-sizes, kind="stable"))[labels], -1)


def _traits(sheet: Worksheet, labels: Array, count: int) -> Iterator[Trait]:
    some = np.flatnonzero(labels >= 0)[:: 1 + len(labels) // _DESCRIBED_ROWS]
    labels, pixels = labels[some], set(RowContent(sheet).pixels)
    for name, column in sheet.encoder.schema_.used.items():
        values = sheet.table.features[name].iloc[some].reset_index(drop=True)
        if column.kind == "number" and name not in pixels:
            yield _level(column, values, labels, count, ("low", "high"))
        elif column.kind == "date":
            yield _level(column, values, labels, count, ("early", "late"))
        elif column.kind in ("category", "boolean"):
            yield _value(values, labels, count)
        elif column.kind == "text":
            yield _words(values, labels, count)


def _level(
    column: Column, values: pd.Series, labels: Array, count: int, words: tuple[str, str]
) -> Trait:
    means, overall = values.groupby(labels).mean().reindex(range(count)), values.mean()
    texts = [
        ""
        if np.isnan(mean)
        else f"{values.name} {words[int(mean > overall)]} "
        f"({column.show(mean)}, against {column.show(overall)})"
        for mean in means
    ]
    return ((means - overall).abs() / (values.std() or 1)).fillna(0).to_numpy(), texts


def _value(column: pd.Series, labels: Array, count: int) -> Trait:
    cells = without_gaps(column)
    cells = cells.where(cells.isin(cells.value_counts().index[:100]), "…").replace("", "empty")
    shares = pd.crosstab(labels, cells, normalize="index").reindex(range(count), fill_value=0)
    overall = cells.value_counts(normalize=True)
    effects = (shares - overall) / np.sqrt(overall * (1 - overall) + 0.05)
    texts = [
        f"{column.name} {value} ({shares.at[group, value]:.0%}, against {overall[value]:.0%})"
        for group, value in effects.idxmax(axis=1).items()
    ]
    return effects.max(axis=1).to_numpy(), texts


def _words(column: pd.Series, labels: Array, count: int) -> Trait:
    cells = [unicodedata.normalize("NFC", cell.lower()) for cell in without_gaps(column)]
    counter = CountVectorizer(token_pattern=_word_pattern(cells), binary=True, max_features=5000)
    # The made-up text keeps the vocabulary from being empty.
    present = counter.fit_transform([*cells, "xx"])[:-1]
    members, overall = np.eye(count)[labels], np.asarray(present.mean(axis=0)).ravel()
    shares = (present.T @ members).T / members.sum(axis=0).clip(1)[:, None]
    effects = (shares - overall) / np.sqrt(overall * (1 - overall) + 0.02)
    best, names = np.argsort(-effects)[:, :_MOST_WORDS], counter.get_feature_names_out()
    texts = [
        f"{column.name}: {', '.join(names[found[effect[found] > effect.max() / 4]])}"
        for found, effect in zip(best, effects, strict=True)
    ]
    return effects.max(axis=1), texts


def _word_pattern(texts: list[str]) -> str:
    """A regular expression for a letter and all the letters and combining marks that follow it.

    Vowel signs and accents are marks. `re` has no class for them, so those in the texts are listed.
    """
    marks = "".join(c for c in set().union(*texts) if unicodedata.category(c).startswith("M"))
    return f"[{_CHINESE_OR_JAPANESE}]|{_LETTER}(?:{_LETTER}|[{marks}{JOINERS}])+"
