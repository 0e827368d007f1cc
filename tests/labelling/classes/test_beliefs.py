from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import softmax

from lsgc_cli.labelling.classes import beliefs
from lsgc_cli.labelling.classes.beliefs import propagate_beliefs


def network(ends, strengths=None):
    ends = np.array(ends)
    strengths = np.ones(ends.shape[1]) if strengths is None else strengths
    return SimpleNamespace(ends=ends, strengths=np.array(strengths, np.float32))


def test_on_a_tree_the_beliefs_are_the_exact_marginals(monkeypatch, rng):
    """Two copies of the tree with swapped classes keep the classes' shares at one half."""
    monkeypatch.setattr(beliefs, "_likeliest_homophily", lambda excess: 0.6)
    monkeypatch.setattr(beliefs, "_ROUNDS", 30)
    ends, strengths = np.array([[0, 1, 1, 3], [1, 2, 3, 4]]), np.array([1, 0.5, 1, 0.8])
    logits = rng.normal(size=(5, 2))
    exact = np.zeros((5, 2))
    for classes in map(np.array, product([0, 1], repeat=5)):
        agrees = classes[ends[0]] == classes[ends[1]]
        potentials = 1 + 0.6 * strengths * (2 * agrees - 1)
        exact[range(5), classes] += np.exp(logits[range(5), classes].sum()) * potentials.prod()
    both = network(np.hstack([ends, ends + 5]), np.tile(strengths, 2))
    found, _ = propagate_beliefs(both, np.vstack([logits, logits[:, ::-1]]))
    assert found[:5] == pytest.approx(exact / exact.sum(axis=1, keepdims=True), abs=1e-4)


@pytest.mark.parametrize("homophily", [0, 0.3, 0.6])
def test_the_homophily_of_planted_links_is_recovered_from_noisy_evidence(homophily, rng):
    y = np.arange(3000) % 3
    sources, targets = rng.integers(3000, size=(2, 9000))
    planted = rng.random(9000) < homophily
    targets[planted] += y[sources[planted]] - y[targets[planted]]
    # These are the true log-likelihoods of a unit Gaussian around each class's corner.
    logits = 1.5 * (1.5 * np.eye(3)[y] + rng.normal(size=(3000, 3)))
    found, estimate = propagate_beliefs(network([sources, targets]), logits)
    assert estimate == pytest.approx(homophily, abs=0.04)
    if not homophily:
        assert found == pytest.approx(softmax(logits, axis=1), abs=0.05)
