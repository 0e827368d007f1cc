"""Uses the Python interface and the page's routes, as a user's script would."""

import json
import pickle
import subprocess
import sys
import time
import urllib.error
import urllib.request

import numpy as np
import pandas as pd

import lsgc_cli
from lsgc_cli import LSGCClassifier, LSGCClustering, LSGCRegressor, audit, suggest
from lsgc_cli.encoding import TableEncoder

orders = pd.read_csv("orders-truth.csv")
kinds, prices = orders.pop("kind").to_numpy(object), orders.pop("price").str[1:].astype(float)
has_label = np.arange(len(orders)) < 40

encoder = TableEncoder(
    number=["count"], category=["colour"], text=["note"], image=[], embed=None, dates=None
)
features = encoder.set_params(prompt=None).fit_transform(orders)
assert encoder.kinds_ == {
    "weight": "number",
    "count": "number",
    "colour": "category",
    "gift": "boolean",
    "sold": "date",
    "note": "text",
    "ref": "identifier",
}
names = encoder.get_feature_names_out()
assert features.shape == (120, len(names)) and features.dtype == np.float32
assert list(names[:3]) == ["weight", "count", "colour_blue"] and names[-1] == "length"
assert encoder.feature_columns_[0] == "weight" and encoder.feature_columns_[-1] is None
assert set(encoder.feature_kinds_) == {"number", "category", "boolean", "date", "text", "length"}
assert encoder.n_features_in_ == 7 and list(encoder.feature_names_in_) == list(orders)
assert np.allclose(np.linalg.norm(features, axis=1), 1) and "left out: ref" in encoder.summary()
assert not encoder.embeds_text and encoder.transform_texts(["a lamp"]) is None
assert encoder.fingerprint(orders) == pickle.loads(pickle.dumps(encoder)).fingerprint(orders)
plain = TableEncoder().fit_transform(orders[["weight", "sold"]])
assert plain[0].tolist() == [float(orders["weight"][0][:-3]), 19736]

y = np.where(has_label, kinds, None)
classes = ["garden", "kitchen", "office"]
classifier = LSGCClassifier(random_state=0, classes=classes, embed=None).fit(orders, y)
assert np.mean(classifier.transduction_ == kinds) > 0.8
assert classifier.predict_proba(orders[:5]).shape == (5, 3)
assert len(classifier.likelier_) == len(classifier.suspects_)
assert (pickle.loads(pickle.dumps(classifier)).predict(orders) == classifier.predict(orders)).all()
texts = LSGCClassifier(random_state=0).fit(list(orders["note"]), y)
assert texts.predict(["a rake and a hose"])[0] == "garden"

numbers = np.where(has_label, prices, np.nan)
regressor = LSGCRegressor(random_state=0).share(classifier.space_, classifier.encoder_)
assert np.corrcoef(regressor.relabel(numbers).transduction_, prices)[0, 1] > 0.9
assert regressor.fit(orders, numbers).score(orders, prices) > 0.8
assert regressor.intervals_.shape == regressor.predict_interval(orders, level=0.8).shape == (120, 2)
assert regressor.validation_error_ < regressor.baseline_error_
assert regressor.expected_errors_.shape == LSGCRegressor().fit(orders, numbers).labelled_.shape

clustering = LSGCClustering(n_clusters=3, random_state=0).fit(orders)
assert clustering.n_clusters_ == 3 and clustering.typicality_.shape == (120,)
assert (clustering.predict(orders) == clustering.labels_).all()
assert clustering.set_params(n_clusters=2).regroup().is_clear_ in (True, False)
assert suggest(orders, y, n=4, skip=[40], classes=classes).min() > 40

answers = np.where(np.arange(120) % 2, kinds, None)[~has_label]
figures = audit(classifier.transduction_[~has_label], answers, given=kinds[has_label])
assert list(figures) == ["quantity", "class", "estimate", "low", "high"] and len(figures) == 4

config = {
    "name": "script",
    "task": "classification",
    "dataset": {"path": "digits.csv", "label": "digit"},
    "seeds": 2,
    "labels_per_class": [3],
    "methods": {"OR": {"coder": "raw"}},
}
assert len(lsgc_cli.run(config, results="new", jobs=1).runs) == 2
stored = lsgc_cli.load("results")
assert {"experiment", "dataset", "label_noise"} <= set(stored.summary)
assert issubclass(lsgc_cli.RunError, Exception)

command = [sys.executable, "-m", "lsgc_cli", "web", "digits-blank.csv", "--label", "digit"]
server = subprocess.Popen(
    [*command, "-o", "served.csv", "--no-browser"], stdout=subprocess.PIPE, text=True
)
try:
    printed = server.stdout.readline().split()[1]
    address, cookies = printed.partition("?")[0], urllib.request.HTTPCookieProcessor()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)
    opener.open(printed).close()

    def fetch(route, query="", body=None):
        content = None if body is None else json.dumps(body).encode()
        url, headers = f"{address}{route}?{query}", {"Content-Type": "application/json"}
        with opener.open(urllib.request.Request(url, content, headers)) as reply:
            return reply.read()

    def api(name, query="", body=None):
        return json.loads(fetch(f"api/{name}", query, body))

    def settled():
        for _ in range(3000):
            state = api("state")
            is_saved = "loading" not in state and state["saved"] == state["changes"]
            if is_saved and not state["fitting"]:
                return state
            time.sleep(0.1)
        raise TimeoutError

    def give(rows, **options):
        changes = [{"row": row, "was": "", "label": digits[row], "skipped": False} for row in rows]
        return api("answer", body={"changes": changes, "meant": True, **options})

    digits = pd.read_csv("digits.csv", dtype=str)["digit"].tolist()
    state = settled()
    assert (state["kind"], state["column"], state["rows"]) == ("classes", "digit", 160)
    assert {"run", "output", "named", "fitted", "problem", "messages", "classes"} <= set(state)
    assert b"<html" in fetch("") and fetch("static/app.js")
    card = api("questions")["cards"][0]
    assert {"row", "title", "label", "skipped", "pictures", "cells", "more", "likely"} <= set(card)
    assert fetch(f"picture/{card['row']}/0/small").startswith(b"\x89PNG")
    assert give(range(40))["labels"] == 40 and settled()["classes"] == sorted(set(digits[:40]))
    try:
        api("answer", body={"changes": [{"row": 0, "was": "", "label": "other"}], "meant": True})
        raise AssertionError("a row that has a label was taken for blank")
    except urllib.error.HTTPError as error:
        assert error.code == 409 and "error" in json.load(error)
    assert api("review", "show=given&start=0&name=&search=")["total"] == 40
    assert {"guess", "remark"} <= set(api("review", "show=guesses")["cards"][0])
    groups = api("groups", "count=4")
    assert sum(group["size"] for group in groups["groups"]) == 160 and "clear" in groups
    assert "120" in api("fill", body={})["message"]
    api("draw", body={"count": 10})
    drawn = api("questions", "audit")
    assert drawn["left"] == 10
    give([card["row"] for card in drawn["cards"]], audit=True)
    result = api("result")
    assert {"counts", "statements", "warnings", "rounds", "can_fill", "can_sort"} <= set(result)
    assert (result["audit"]["drawn"], result["audit"]["left"]) == (10, 0)
    assert result["audit"]["figures"][0][0] == "error" and settled()["labels"] == 50
finally:
    server.terminate()
    server.wait()
served = pd.read_csv("served.csv")
assert served["digit"].notna().all() and (served["confidence"] == 1).sum() == 50
