"""A small model of every class, the data to fit it on, and all that it can answer."""

import inspect
import io
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils import get_tags

import ensemble_core as ec
from ensemble_core._storage._envelope import seal, unseal
from ensemble_core._storage._files import decode, encode
from tests.common import small

SAMPLES = Path(__file__).parents[1] / "convert" / "samples"
METHODS = (
    *("predict", "predict_proba", "decision_function", "score_samples", "transform", "apply"),
    *("vote_shares", "predict_survival_function"),
)


def table(n_rows=60, seed=0):
    """Numbers with gaps, few and many categories, dates and truth values; a target; labels."""
    rng = np.random.default_rng(seed)
    size = rng.normal(size=n_rows)
    colour = rng.integers(4, size=n_rows)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(n_rows) < 0.1, np.nan, size),
            "colour": pd.Categorical.from_codes(colour, ["red", "green", "blue", "grün"]),
            "shop": pd.Categorical(rng.integers(40, size=n_rows) * 10),
            "day": pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(np.arange(n_rows), "D"),
            "is_new": rng.random(n_rows) < 0.5,
        }
    )
    y = size + colour % 2 + rng.normal(size=n_rows) / 4
    return X, y, np.array(["low", "mid", "top"])[np.digitize(y, [0, 1])]


def numbers_of(X):
    """The table's columns as complete numbers, for the members that need them."""
    return pd.DataFrame({"size": X["size"].fillna(0), "colour": X["colour"].cat.codes * 1.0})


def sample_columns(X):
    """The columns of the libraries' files in SAMPLES. XGBoost stores only ASCII categories."""
    return X[["size", "colour", "shop"]].assign(
        colour=X["colour"].cat.rename_categories({"grün": "grey"}),
        shop=X["shop"].astype("category"),
    )


def as_fitted(X, model):
    """Return the table in the form that a fitted model has seen."""
    forms = {2: numbers_of, 3: sample_columns}
    return forms.get(getattr(model, "n_features_in_", None), pd.DataFrame)(X)


def example(cls):
    """An unfitted, small and seeded instance. Those that need members get two of our trees."""
    required = next(iter(inspect.signature(cls).parameters.values()))
    if required.default is not required.empty:
        model = small(cls, 3, min_samples_leaf=2, min_child_samples=2, query_feature="colour")
        return model.set_params(verbose=0) if "verbose" in model.get_params() else model
    tree = ec.DecisionTreeClassifier if "Classifier" in cls.__name__ else ec.DecisionTreeRegressor
    members = [(name, tree(max_depth=d, random_state=0)) for name, d in (("a", 1), ("b", 2))]
    if "MultiView" in cls.__name__:
        members = [(*members[0], ["size"]), (*members[1], ["size", "colour"])]
    model = cls(members if required.name == "estimators" else members[1][1])
    quick = {"random_state": 0, "n_init": 1, "max_iter": 2}
    return model.set_params(**{key: quick[key] for key in quick.keys() & model.get_params()})


def data_for(model, n_rows=60, seed=0):
    """Return X and y of a kind that the model takes."""
    X, y, labels = table(n_rows, seed)
    if "Survival" in type(model).__name__:
        return X, np.rec.fromarrays([X["is_new"], np.exp(y)])
    y = np.abs(y) if "Ranker" in type(model).__name__ else y
    needs_numbers = "Mixture" in type(model).__name__ or not get_tags(model).input_tags.allow_nan
    return numbers_of(X) if needs_numbers else X, labels if is_classifier(model) else y


def fitted(model):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.fit(*data_for(model))


def answers(model, X):
    """Return what each method that the model has gives for X."""
    found = {name: getattr(model, name)(X) for name in METHODS if hasattr(model, name)}
    return {name: a.toarray() if sparse.issparse(a) else a for name, a in found.items()}


def assert_same_answers(first, second, X):
    expected, found = answers(first, X), answers(second, X)
    assert expected
    assert found.keys() == expected.keys()
    for name in expected:
        assert_array_equal(found[name], expected[name], err_msg=name, strict=True)


def read(contents, trusted=()):
    return decode(io.BytesIO(contents), "The file", frozenset(trusted))


def reloaded(model):
    return read(encode(model))


def opened(contents):
    """Return a file's structure, parsed, and its data."""
    _, structure, data = unseal(io.BytesIO(contents), "The file")
    return json.loads(structure), bytearray(data)


def sealed(document, data=b""):
    """Return a file with a true checksum."""
    return seal(json.dumps(document).encode(), [bytes(data)])


def objects_in(node):
    """Yield the class name and the state of each of our objects in a parsed structure."""
    if isinstance(node, list) and node[:1] == ["object"]:
        yield node[1], node[2]
    if isinstance(node, list | dict):
        for part in node.values() if isinstance(node, dict) else node:
            yield from objects_in(part)
