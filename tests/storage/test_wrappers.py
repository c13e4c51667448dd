"""Our models inside scikit-learn's wrappers, and file objects."""

import gzip
import io
import struct

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import config_context, model_selection
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score, fbeta_score, get_scorer, get_scorer_names, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer

import ensemble_core as ec
from ensemble_core._storage._envelope import MAGIC
from ensemble_core._storage._files import encode
from tests.storage.common import assert_same_answers, example, read, reloaded, table
from tests.storage.test_damage import holding

X, Y, LABELS = table()
TWO = np.where(Y > 0.5, "yes", "no")
BOOSTER = example(ec.BoostedTreesClassifier)
TREE = ec.DecisionTreeClassifier(max_depth=2, random_state=0)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic", "temperature"])
@pytest.mark.parametrize("y", [TWO, LABELS], ids=["two", "three"])
def test_a_calibrated_model(method, y):
    frozen = FrozenEstimator(clone(TREE).fit(X, y))
    for inner in (BOOSTER, frozen):
        model = CalibratedClassifierCV(inner, method=method, cv=2).fit(X, y)
        assert_same_answers(model, reloaded(model), X)


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_a_threshold_on_a_calibrated_model_in_a_pipeline(positive):
    calibrated = CalibratedClassifierCV(TREE, cv=2)
    scorer = make_scorer(fbeta_score, beta=0.5, pos_label=positive)
    columns = make_column_transformer(("drop", ["day"]), remainder="passthrough")
    for last in (
        TunedThresholdClassifierCV(calibrated, scoring=scorer, cv=2, thresholds=5),
        FixedThresholdClassifier(calibrated, threshold=0.3, pos_label=positive),
    ):
        model = make_pipeline(columns.set_output(transform="pandas"), last).fit(X, TWO)
        assert_same_answers(model, reloaded(model), X)


def profit(y, predicted):
    return np.sum((predicted == "yes") * np.where(y == "yes", 3, -1))


def test_a_metric_of_the_users_must_be_trusted():
    scorer = make_scorer(profit)
    model = TunedThresholdClassifierCV(TREE, scoring=scorer, cv=2, thresholds=5).fit(X, TWO)
    with pytest.raises(TypeError, match=r"trusted=\['[\w.]*profit'\]"):
        ec.save(model, io.BytesIO())
    ec.save(model, file := io.BytesIO(), trusted=[profit])
    assert_same_answers(model, ec.load(io.BytesIO(file.getvalue()), trusted=[profit]), X)
    with pytest.raises(ValueError, match="pass trusted="):
        read(file.getvalue())


HALVES = [(np.arange(30), np.arange(30, 60))]
DRAWS = {"max_depth": stats.randint(1, 4), "ccp_alpha": stats.loguniform(1e-3, b=0.1)}


@pytest.mark.parametrize(
    "search",
    [
        model_selection.GridSearchCV(
            TREE, [{"max_depth": [1]}, {"criterion": ["gini"]}], cv=HALVES
        ),
        model_selection.GridSearchCV(
            TREE, {"max_depth": [1, None]}, scoring=["accuracy", "roc_auc"], refit="roc_auc", cv=2
        ),
        model_selection.RandomizedSearchCV(
            TREE, DRAWS, n_iter=2, scoring="neg_log_loss", cv=2, random_state=0
        ),
        model_selection.HalvingRandomSearchCV(TREE, DRAWS, min_resources=30, cv=2, random_state=0),
    ],
    ids=lambda search: type(search).__name__,
)
def test_a_search_keeps_its_results_and_can_run_again(search):
    twin = reloaded(search.fit(X, TWO))
    assert_same_answers(search, twin, X)
    assert twin.score(X, TWO) == search.score(X, TWO)
    pd.testing.assert_frame_equal(pd.DataFrame(twin.cv_results_), pd.DataFrame(search.cv_results_))
    assert twin.fit(X, TWO).best_params_ == search.best_params_


def test_a_transformed_target():
    regressor = example(ec.BoostedTreesRegressor)
    for options in (
        {"func": np.log1p, "inverse_func": np.expm1},
        {"transformer": QuantileTransformer(n_quantiles=9)},
    ):
        model = TransformedTargetRegressor(regressor, **options).fit(X, np.exp(Y))
        assert_same_answers(model, reloaded(model), X)


def test_every_named_scorer_and_its_requests():
    scorers = [get_scorer(name) for name in get_scorer_names()]
    with config_context(enable_metadata_routing=True):
        scorers.append(make_scorer(f1_score).set_score_request(sample_weight="mass"))
    twins = reloaded(ec.BoostedTreesClassifier(scoring=scorers)).scoring
    assert repr(twins) == repr(scorers)
    assert twins[-1].get_metadata_routing().score.requests["sample_weight"] == "mass"


TRANSFORMER = ["sklearn", "sklearn.preprocessing.FunctionTransformer"]


@pytest.mark.parametrize(
    "node",
    [
        ["ufunc", "load"],
        ["ufunc", "add"],
        ["scorer", "pairwise_distances", True, "predict", {}, None],
        ["distribution", "bootstrap", ["tuple"], {}],
        ["distribution", "norm", ["tuple", ["range", 0, 10**7, 1]], {}],
        ["calibrator", "sigmoid", {"a_": 1, "b_": 1, "predict": 1}],
        ["masked", ["range", 0, 10**7, 1], False],
        [*TRANSFORMER, {"func": ["ufunc", "log"], "kw_args": {"out": None}}],
        ["sklearn", "sklearn.isotonic.IsotonicRegression", {"X_thresholds_": ["list"]}],
    ],
    ids=lambda node: node[0],
)
def test_a_file_names_only_what_is_listed(node):
    with pytest.raises(ValueError, match="damaged"):
        read(holding(node))


class Trickle(io.RawIOBase):
    """A stream that cannot seek, and moves a few bytes at a time."""

    def __init__(self):
        self.held = bytearray()

    def writable(self):
        return True

    def write(self, data):
        self.held += data[:7]
        return len(data[:7])

    def read(self, size):
        taken, self.held = self.held[: min(size, 7)], self.held[min(size, 7) :]
        return bytes(taken)


def test_file_objects(tmp_path):
    model, stream = clone(TREE).fit(X, TWO), Trickle()
    for each in (model, ec.RandomForestRegressor(7)):
        ec.save(each, stream)
    assert_same_answers(model, ec.load(stream), X)
    assert ec.load(stream).n_estimators == 7
    with gzip.open(tmp_path / "model.gz", "wb") as file:
        ec.save(model, file)
        assert not file.closed
    with gzip.open(tmp_path / "model.gz") as file:
        assert_same_answers(model, ec.load(file), X)


def test_bad_file_objects():
    for contents in (b"", encode(TREE)[:-1], MAGIC + struct.pack("<IQQ", 1, 2**63, 2**63)):
        with pytest.raises(ValueError, match="truncated"):
            ec.load(io.BytesIO(contents))
    for bad in (io.StringIO(), None):
        with pytest.raises(TypeError, match="binary mode"):
            ec.save(TREE, bad)
        with pytest.raises(TypeError, match="binary mode"):
            ec.load(bad)
