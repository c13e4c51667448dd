"""A calibrated model predicts the same under a scikit-learn whose calibrators read other input.

To add the installed version's file: python -m tests.storage.test_calibrators
"""

import pickle
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import FeatureUnion

import ensemble_core as ec
from tests.storage.common import reloaded

FOLDER = Path(__file__).with_name("calibrated")
X = np.column_stack([np.arange(60) * 7 % 61, np.arange(60) * 11 % 13]) / 10
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def write(path):
    """The union only holds the models, each under its own name."""
    inners = ec.BoostedTreesClassifier(n_estimators=2), ec.RandomForestClassifier(2, max_depth=2)
    methods, cuts = ("sigmoid", "isotonic", "temperature"), ([3.5], [2.5, 4.5])
    models = [
        CalibratedClassifierCV(inner, method=method, cv=2, ensemble=False).fit(
            X, np.digitize(X.sum(axis=1), edges)
        )
        for inner, method, edges in product(inners, methods, cuts)
    ]
    ec.save(FeatureUnion([(str(k), model) for k, model in enumerate(models)]), path)
    np.save(path.with_suffix(".npy"), np.hstack([model.predict_proba(X[::3]) for model in models]))


def stored(version):
    path = FOLDER / f"{version}.ecm"
    return [model for _, model in ec.load(path).transformer_list], np.load(path.with_suffix(".npy"))


@pytest.mark.parametrize("version", ["1.9", "1.10"])
@pytest.mark.parametrize("route", [lambda m: m, reloaded, lambda m: pickle.loads(pickle.dumps(m))])
def test_the_probabilities_are_those_at_the_save(version, route):
    models, expected = stored(version)
    found = [route(model).predict_proba(X[::3]) for model in models]
    assert_allclose(np.hstack(found), expected, atol=1e-12)


@pytest.mark.parametrize("version", ["1.9", "1.10"])
def test_so_are_those_of_its_onnx_graph(version):
    session = pytest.importorskip("onnxruntime").InferenceSession
    models, expected = stored(version)
    graphs = (ec.export.to_onnx(model).SerializeToString() for model in models)
    found = [session(graph).run(["probabilities"], {"X": X[::3]})[0] for graph in graphs]
    assert_allclose(np.hstack(found), expected, atol=1e-10)


if __name__ == "__main__":
    write(FOLDER / f"{sklearn.__version__.rpartition('.')[0]}.ecm")
