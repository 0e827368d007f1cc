"""The public function `suggest`, which fits a model and then chooses rows by its uncertainty."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_consistent_length

from lsgc_cli.arrays import Array, Seed
from lsgc_cli.errors import InputError
from lsgc_cli.labelling.classes.labels import encode_labels
from lsgc_cli.labelling.classifier import LSGCClassifier
from lsgc_cli.labelling.suggestion.suggester import Suggester
from lsgc_cli.labelling.suggestion.uncertainty import class_uncertainty, tag_uncertainty
from lsgc_cli.labelling.tagger import LSGCTagger
from lsgc_cli.labelling.tags.labels import TagLabels, are_tags
from lsgc_cli.numerics.checks import check_count


def suggest(
    X: ArrayLike,
    y: ArrayLike | None = None,
    n: int = 20,
    random_state: Seed = 0,
    *,
    skip: ArrayLike = (),
    classes: Sequence[Any] | Mapping[Any, str] | None = None,
    embed: str | None = None,
) -> Array:
    """Return the positions of the rows that are most worth labelling next, best first.

    The rows are spread over the regions that no label reaches yet. Once the labels differ from
    each other, a classifier or a tagger is fitted to them, and regions where it is uncertain are
    preferred. docs/models.md gives the equations under "Suggestions".

    Parameters
    ----------
    X : array, sparse matrix or DataFrame of shape (rows, columns), or a list of texts
        All rows, with or without a label. A DataFrame may have columns of any kind.
    y : array of shape (rows,) or None, default None
        The classes so far. -1, None, NaN, `pd.NA` and "" mark a row without a label. Tags are
        given as for `LSGCTagger`. None says that no row has a label.
    n : int, default 20
        The number of rows to suggest.
    random_state : int, RandomState or None, default 0
        The seed of the graph, and of the sample of rows among which the choice is made.
    skip : array of positions, or boolean array of shape (rows,), default ()
        The rows that could not be labelled. As with labelled rows, neither they nor their copies
        are suggested.
    classes : list, dict or None, default None
        All the classes or tags that there are, as for `LSGCClassifier` and `LSGCTagger`. Classes
        that lack labels are sought out.
    embed : str or None, default None
        The name of a pretrained model for the text or the pictures, as for `TableEncoder`.

    Returns
    -------
    array of int, of shape (n,)
        Positions in X, counted from 0, whatever a DataFrame's index is. There are fewer than n if
        the distinct rows without a label run out.

    Examples
    --------
    The first three suggestions visit all three clusters, although one of them is small:

    >>> import numpy as np
    >>> from sklearn.datasets import make_blobs
    >>> from lsgc_cli import suggest
    >>> X, truth = make_blobs([100, 100, 40], centers=20 * np.eye(3), random_state=0)
    >>> first = suggest(X, n=3)
    >>> sorted(truth[first].tolist())
    [0, 1, 2]

    Label those rows, and ask for more:

    >>> y = np.full(len(X), -1)
    >>> y[first] = truth[first]
    >>> suggest(X, y, n=5).shape
    (5,)
    """
    check_count(n, "n")
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)  # type: ignore[arg-type]
    if y is None:
        y = np.full(n_rows, -1)
    model, labelled, labels_differ = _inspect_labels(y)
    check_consistent_length(range(n_rows), labelled)
    skipped = _skip_mask(skip, n_rows)

    model.set_params(random_state=random_state, classes=classes, embed=embed).prepare(X)
    embeds_text = model.encoder_ is not None and model.encoder_.embeds_text
    names_are_evidence = classes is not None and embeds_text
    if not (labels_differ or names_are_evidence):
        uncertainty = np.ones(n_rows)  # No model can be fitted yet.
    elif isinstance(model, LSGCTagger):
        uncertainty = tag_uncertainty(model.relabel(y))
    else:
        uncertainty = class_uncertainty(model.relabel(y))
    return Suggester(model.space_, random_state).choose(n, labelled, uncertainty, skipped)


def _inspect_labels(y: Any) -> tuple[LSGCClassifier | LSGCTagger, Array, bool]:
    """Return an unfitted model for y, a mask of the labelled rows, and whether labels differ."""
    if are_tags(y):
        labels = TagLabels.read(y)
        distinct_sets = np.unique(labels.indicators, axis=0)
        return LSGCTagger(), labels.labelled, len(distinct_sets) > 1
    classes, class_index = encode_labels(y)
    return LSGCClassifier(), class_index >= 0, len(classes) > 1


def _skip_mask(skip: Any, n_rows: int) -> Array:
    """Return `skip`, which is either positions or a mask, as a mask of shape (n_rows,)."""
    index = np.asarray(list(skip))
    mask = np.zeros(n_rows, bool)
    if index.size == 0:  # An empty list becomes an array of floats, which cannot be an index.
        return mask
    try:
        mask[index] = True
    except IndexError:
        raise InputError(f"skip must be positions below {n_rows}, or a mask that long") from None
    return mask
