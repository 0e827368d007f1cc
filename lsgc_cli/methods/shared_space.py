"""The space that `{coder: auto}` and the strategy `suggest` share within one draw."""

from lsgc_cli.labelling.representation.space import Space
from lsgc_cli.methods.inputs import PreprocessedRows
from lsgc_cli.numerics.sampling import generator


def shared_space(rows: PreprocessedRows, with_links: bool = True) -> Space:
    """Return the space of the fitted rows, which is learnt once for each draw.

    Only the classifier uses links. A space without them treats rows with equal features as copies.
    """
    links = rows.links if with_links else None

    def learn() -> Space:
        return Space(rows.features[: rows.n_fitted], None, generator(rows.seed), links=links)

    description = {"space": rows.seed}
    if links is not None:
        description["links"] = True
    return rows.remember(description, learn)
