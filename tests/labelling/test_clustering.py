import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine, make_blobs, make_moons

from lsgc_cli import LSGCClustering
from lsgc_cli.labelling.groups.refinement import Refinement, refine
from lsgc_cli.protocols.metrics import matched_accuracy


def test_digits_are_grouped_and_new_rows_placed(digit):
    model = LSGCClustering(10, random_state=0).fit(digit.X[:2000])
    assert matched_accuracy(digit.y[:2000], model.labels_) > 85 and model.is_clear_
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()
    model = pickle.loads(pickle.dumps(model))
    assert (model.predict(digit.X[:2000]) == model.labels_).all()
    assert matched_accuracy(digit.y[2000:], model.predict(digit.X[2000:])) > 85
    assert 9 <= model.set_params(n_clusters=None).regroup().n_clusters_ <= 15


@pytest.mark.parametrize(
    "data",
    [
        make_blobs(900, centers=[[0, 0], [9, 0], [0, 9]], random_state=0),
        make_blobs([600, 150, 60], 30, random_state=0),
        make_moons(800, noise=0.06, random_state=0),
    ],
)
def test_plain_groups_are_counted_and_found(data):
    model = LSGCClustering(random_state=0).fit(data[0])
    assert matched_accuracy(data[1], model.labels_) > 98 and model.is_clear_


@pytest.mark.parametrize("width", [1, 2, 10, 50])
def test_one_cloud_has_no_clear_groups(rng, width):
    assert not LSGCClustering(random_state=0).fit(rng.normal(size=(800, width))).is_clear_


@pytest.mark.parametrize("seed", [0, 1])
def test_small_cliques_do_not_take_the_place_of_the_classes(seed):
    """The spectral groups alone, or refined without the discriminant, get under half right."""
    rng, thread = np.random.default_rng(seed), np.arange(600) // 4
    topic = thread % 4
    X = rng.normal(size=(150, 40))[thread] + 3 * np.eye(40)[topic] + rng.normal(size=(600, 40))
    model = LSGCClustering(4, random_state=seed).fit(X)
    assert matched_accuracy(topic, model.labels_) > 70
    assert (model.predict(X) == model.labels_).all()


@pytest.mark.parametrize("width", [2, 14])
def test_a_small_cloud_that_touches_a_large_one_keeps_its_size(width):
    X, y = make_blobs([900, 100], centers=3 * np.eye(width)[:2], random_state=0)
    found = [LSGCClustering(2, random_state=seed).fit(X).labels_ for seed in range(5)]
    assert np.median([matched_accuracy(y, labels) for labels in found]) > 95


def test_a_table_in_mixed_units_keeps_its_spectral_groups(rng):
    space = LSGCClustering(random_state=0).prepare(load_wine().data).space_
    poor = np.eye(3, dtype=np.float32)[rng.integers(3, size=len(space.graph.atoms))]
    assert refine(space, poor, Refinement()) is poor
    assert refine(space, poor, Refinement(refines_mixed_units=True)) is not poor


def test_classes_of_unequal_size_are_not_evened_out(digit):
    rows = np.flatnonzero((digit.y < 5) & ((digit.y < 2) | (np.arange(len(digit.y)) % 4 == 0)))
    labels = LSGCClustering(5, random_state=0).fit(digit.X[rows]).labels_
    assert matched_accuracy(digit.y[rows], labels) > 85


@pytest.mark.filterwarnings("error")
def test_groups_that_are_copies_of_one_row_are_found():
    y = np.arange(300) % 3
    assert matched_accuracy(y, LSGCClustering(3, random_state=0).fit(np.eye(20)[y]).labels_) == 100


def test_finer_and_coarser_numbers_of_groups_are_offered(digit):
    model = LSGCClustering(random_state=0).fit(digit.X[:1000])
    chosen, labels, natural = model.n_clusters_, model.labels_, model.natural_n_clusters_
    assert natural == sorted(set(natural)) and natural[0] == 2 and chosen in natural[2:-2]
    assert model.set_params(n_clusters=3).regroup().natural_n_clusters_ == natural
    assert (model.set_params(n_clusters=chosen).regroup().labels_ == labels).all()
    assert model.set_params(n_clusters=2).fit(np.eye(4)).natural_n_clusters_ == [2]


def test_no_more_groups_are_offered_than_there_are_distinct_rows():
    assert LSGCClustering(random_state=0).fit(np.ones((50, 3))).natural_n_clusters_ == [1]


def test_more_groups_than_rows_are_refused():
    with pytest.raises(ValueError, match="5 groups are more than the 4 rows"):
        LSGCClustering(5).fit(np.eye(4))
    with pytest.raises(ValueError, match="than the 2 distinct rows"):
        LSGCClustering(3).fit(np.tile(np.eye(2), (9, 1)))


def test_auto_is_a_column_in_clustering(config, lsgc):
    keys = {"labels_per_class": None, "dictionary": None, "clusters": 4, "seeds": 2}
    lsgc("run", config(task="clustering", methods={"auto": {"coder": "auto"}}, **keys))
    assert pd.read_csv("results/small/table.csv")["auto"].min() > 75
