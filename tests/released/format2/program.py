"""Uses each name that lsgc exports, as a user's script would."""

import pickle

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import lsgc_cli
from lsgc_cli import LSGC, Coder, LSGCClassifier, suggest
from lsgc_cli.encoding import TableEncoder

frame = pd.read_csv("digits.csv")
truth = frame.pop("digit").to_numpy()
X, n_classes = frame.to_numpy(float) / 16, len(set(truth))
y = np.where(np.arange(len(X)) < 60, truth, -1)


class Nearest(Coder):
    def encode(self, X, atoms):
        return np.eye(len(atoms))[((X[:, None] - atoms) ** 2).sum(axis=2).argmin(axis=1)]


shared = {"n_atoms": 40, "random_state": 0}
coders = [
    lsgc_cli.VectorQuantizer(**shared),
    lsgc_cli.SoftAssignment(sigma=0.3, n_neighbors=5, **shared),
    lsgc_cli.LLC(n_neighbors=3, ridge=0.01, **shared),
    lsgc_cli.SparseCoding(alpha=0.3, passes=1, **shared),
    lsgc_cli.LCC(alpha=0.3, passes=0, **shared),
    lsgc_cli.GraphSparseCoding(smoothness=0.1, n_neighbors=3, tol=1e-3, max_sweeps=5, **shared),
    LSGC(coder=lsgc_cli.LLC(dictionary=X[:40]), steps=3, normalize=True),
]
for coder in coders:
    codes = coder.fit_transform(X)
    assert codes.shape == (160, 40)
    assert LinearSVC().fit(codes[:100], truth[:100]).score(codes[100:], truth[100:]) > 0.5
assert coders[0].components_.shape == (40, X.shape[1])
assert LSGC(Nearest(), steps=2).fit_transform(X).shape[0] == 160

for kind in (lsgc_cli.SDCRDAGE, lsgc_cli.MFA, lsgc_cli.DNE, lsgc_cli.DAGDNE):
    embedding = make_pipeline(kind(n_components=5, n_neighbors=2)).fit(X, truth)
    assert embedding.transform(X).shape in [(160, width) for width in range(1, 6)]

model = LSGCClassifier(n_atoms=100, random_state=0, class_weight="balanced").fit(frame, y)
assert np.mean(model.transduction_ == truth) > 0.8 and model.score(frame, truth) > 0.8
assert model.predict_proba(frame).shape == model.label_distributions_.shape == (160, n_classes)
assert model.decision_function(frame).shape == (160, len(model.classes_))
assert model.labelled_.sum() == 60 and (model.confidence_[:60] == 1).all()
assert 0 <= model.estimated_error_ < 0.5 and 0 <= model.validation_error_ < 0.5
validation = model.validation_
assert validation.confusion.sum() == model.n_validated_ and len(validation.recall) == n_classes
assert validation.linear_error < validation.majority_error
assert model.far_.shape == model.outlying_.shape == (160,) and len(model.suspects_) < 20
assert model.steps_ >= 1 and 0 <= model.walk_share_ <= 1 and model.n_copies_ == 0
assert model.encoder_ is None and model.space_ is not None
assert (pickle.loads(pickle.dumps(model)).predict(frame) == model.predict(frame)).all()
assert LSGCClassifier(random_state=0).prepare(X).relabel(y).transduction_.shape == (160,)

rows = suggest(X, y=y, n=5, random_state=0, skip=[60, 61])
assert len(set(rows)) == 5 and rows.min() > 61

mixed = pd.read_csv("mixed.csv").drop(columns="price")
encoder = TableEncoder(number=["size"], category=["colour"], text=["note"], image=[], embed=None)
features = encoder.set_params(dates="day-first").fit_transform(mixed)
assert len(features) == 80 and encoder.kinds_["sold"] == "date" and "colour" in encoder.summary()
