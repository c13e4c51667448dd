"""Shapley values against their definition, and the same bits by every path."""

import copy
import gc
import hashlib
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import ensemble_core as ec
from ensemble_core._tree import shapley
from ensemble_core._tree.tree_sum import tree_sum
from ensemble_core.explain import shap_values
from ensemble_core.explain._outputs import reported_outputs

from ..reference.shapley import by_all_subsets, in_fractions
from ..test_processes import linux_only, run
from .common import MODELS, chain, fitted, response, table


def assert_adds_up(model, X, **tolerance):
    view, (values, base) = tree_sum(model, "test"), shap_values(model, X)
    raw = view.raw(view.read(X))[:, reported_outputs(view)]
    total = (base + values.sum(axis=1)).reshape(raw.shape)
    assert_allclose(total, raw, **tolerance or {"rtol": 0, "atol": 1e-12})


@pytest.mark.parametrize("name", MODELS)
def test_values_equal_those_from_all_subsets(name):
    model, X = fitted(name), table(70, seed=1)[0]
    X["few"] = X["few"].cat.rename_categories({"z": "unseen"})
    assert_adds_up(model, X)
    view, (values, base) = tree_sum(model, "test"), shap_values(model, X)
    rows, outputs = view.table(view.read(X)), reported_outputs(view)
    awkward = [X["a"].isna().argmax(), (X["few"] == "unseen").argmax(), 69]
    for i in awkward[: 1 if name == "folds" else 3]:
        expected, expected_base = by_all_subsets(view, rows[i])
        assert_allclose(values[i].reshape(5, -1), expected[:, outputs], rtol=0, atol=1e-12)
        assert_allclose(base[i], expected_base[outputs], rtol=0, atol=1e-12)


def test_the_models_cover_derived_and_repeated_columns():
    assert np.bincount(tree_sum(fitted("target encoding"), "test").sources).max() == 4
    assert any(len(set(own)) < 5 for own in fitted("subspace").estimators_features_)


@pytest.mark.parametrize(
    ("name", "outputs"),
    [("tree", ()), ("adaboost", ()), ("hard forest", (2,)), ("tree of labels", (5,))],
)
def test_shapes(name, outputs):
    values, base = shap_values(fitted(name), table(7)[0])
    assert (values.shape, base.shape) == ((7, 5, *outputs), (7, *outputs))


@pytest.mark.parametrize("name", ["forest", "folds", "target encoding"])
def test_a_row_has_the_same_bits_in_any_batch_and_on_any_threads(name):
    X, model = table(600, seed=2)[0], copy.copy(fitted(name))
    expected = shap_values(model.set_params(n_jobs=1), X)[0]
    for n_jobs, rows in [(2, slice(None)), (3, slice(5, 70)), (1, [9]), (3, [9]), (2, [3, 1, 4])]:
        values = shap_values(model.set_params(n_jobs=n_jobs), X.iloc[rows])[0]
        assert_array_equal(values, expected[rows])
    assert_array_equal(shap_values(pickle.loads(pickle.dumps(model)), X[:9])[0], expected[:9])


def test_sparse_and_strided_input_give_the_same_bits():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(150, 60)) * (rng.random((150, 60)) < 0.2)).astype(np.float32)
    X[::9, 1] = np.nan
    model = ec.RandomForestRegressor(2, max_depth=3, random_state=0).fit(X, X[:, 2] + X[:, 7])
    expected = shap_values(model, X)[0]
    for form in (sparse.csr_array(X), sparse.csc_matrix(X), np.asfortranarray(X, float)):
        assert_array_equal(shap_values(model, form)[0], expected)
    assert not expected[:, model.feature_importances_ == 0].any()
    assert_adds_up(model, X)


def test_weights_count_as_repeated_rows():
    (X, y), counts = table(60), np.arange(60) % 3 + 1
    rows, tree = np.repeat(np.arange(60), counts), ec.DecisionTreeRegressor(max_depth=2)
    values, base = shap_values(tree.fit(X, y, counts), X)
    assert_allclose(values, shap_values(tree.fit(X.iloc[rows], y[rows]), X)[0], atol=1e-12)
    assert base == pytest.approx(y[rows].mean())


def test_a_path_of_45_features_is_exact():
    tree = chain([*range(45), 3, 20, 3])
    rows = np.array([np.ones(45), np.arange(45) % 9])
    expected = [in_fractions(tree_sum(tree, "test"), row)[:, 0] for row in rows]
    assert_allclose(shap_values(tree, rows)[0], expected, rtol=0, atol=1e-13)


def test_the_shorter_rule_of_very_long_paths_loses_nothing(monkeypatch):
    tree = chain(range(400))
    rows = np.random.default_rng(0).random((4, 400)) > np.array([[0], [0.01], [0.5], [1]])
    assert shapley._rule_for(400).shape == (2, 98)
    assert_adds_up(tree, rows, rtol=0, atol=1e-11)
    values = shap_values(tree, rows)[0]
    monkeypatch.setattr(shapley, "_rule_for", lambda n: shapley._gauss_legendre(n // 2))
    assert_allclose(values, shap_values(tree, rows)[0], rtol=0, atol=1e-11)


def test_a_chain_20000_deep():
    X, mean = np.arange(0, 20_001, 999)[:, None], np.sin(np.arange(20_001)).mean()
    values, base = shap_values(chain(np.zeros(20_000), np.arange(20_000)), X)
    assert_allclose(values, np.sin(X) - mean, rtol=0, atol=1e-11)
    assert base == pytest.approx(mean)


def test_a_chain_of_20000_features():
    assert_adds_up(chain(range(20_000)), np.ones((1, 20_000)), rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [ec.RandomForestRegressor(3), ec.BoostedTreesRegressor(), ec.AdaBoostClassifier()],
)
def test_a_model_without_splits_is_all_base(model):
    values, base = shap_values(model.fit(np.ones((30, 2)), np.full(30, 4)), [[0, 1]])
    assert values.tolist() == [[0, 0]]
    assert base == pytest.approx(0 if hasattr(model, "classes_") else 4)


def test_targets_near_the_top_of_float64_stay_finite():
    X, y = table()
    model = ec.RandomForestRegressor(20, random_state=0).fit(X, y * 1e307)
    assert_adds_up(model, X, rtol=0, atol=1e295)
    assert np.isfinite(shap_values(model, X)[0]).all()


def test_the_cache_follows_the_trees_and_dies_with_them():
    X, y = table()
    forest = ec.RandomForestRegressor(3, random_state=0).fit(X, y)
    shap_values(forest, X)
    del forest.estimators_[1:]
    alone = shap_values(forest.estimators_[0], X)[0]
    assert_array_equal(shap_values(forest, X)[0], alone)
    predictor = weakref.ref(forest._predictor())
    del forest
    gc.collect()
    assert predictor() is None


def test_input_is_checked_as_in_predict():
    X = table()[0]
    with pytest.raises(ValueError, match="feature names"):
        shap_values(fitted("tree"), X[X.columns[::-1]])


@linux_only
def test_the_portable_path_gives_the_same_bits_and_ctrl_c_stops_a_call():
    script = """
        import hashlib, os, signal, threading, time
        import numpy as np
        from ensemble_core.explain import shap_values
        from tests.explain.common import chain, fitted, table
        print(hashlib.sha256(shap_values(fitted("forest"), table()[0])[0]).hexdigest())
        tree = chain(range(20_000)).set_params(n_jobs=1)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        began = time.monotonic()
        try:
            shap_values(tree, np.broadcast_to(1.0, (2000, 20_000)))  # for a minute
        except KeyboardInterrupt:
            print(time.monotonic() - began < 10)
    """
    digest = hashlib.sha256(shap_values(fitted("forest"), table()[0])[0]).hexdigest()
    assert run(script, ENSEMBLE_CORE_SIMD="portable").split() == [digest, "True"]


@pytest.mark.filterwarnings("ignore")
def test_the_shap_package_finds_the_same_values():
    shap = pytest.importorskip("shap")
    X = np.random.default_rng(0).normal(size=(200, 12)).astype(np.float32)
    model = ec.DecisionTreeRegressor(random_state=0).fit(X, X[:, 0] * X[:, 1] + X[:, 2])
    values, tree = shap_values(model, X)[0], model.tree_
    nodes = {
        "children_left": tree.children_left,
        "children_right": tree.children_right,
        "children_default": tree.children_left,
        "features": tree.feature,
        "thresholds": tree.threshold,
        "values": tree.value[:, 0],
        "node_sample_weight": tree.weighted_n_node_samples,
    }
    assert_allclose(values, shap.TreeExplainer({"trees": [nodes]}).shap_values(X), atol=1e-10)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "output"), [("tree", ()), ("forest", (2,))])
def test_shap_plots_the_values(name, output):
    shap, plt = pytest.importorskip("shap"), pytest.importorskip("matplotlib.pyplot")
    plt.switch_backend("agg")
    model, X = fitted(name), table(20)[0]
    explanation = shap.Explanation(*shap_values(model, X), X.to_numpy(), feature_names=list(X))
    explanation = explanation[:, :, *output]
    row = explanation[7]
    assert row.base_values + row.values.sum() == pytest.approx(response(model, X)[7, *output])
    plots = shap.plots
    for plot, part in [
        (plots.beeswarm, explanation),
        (plots.bar, explanation),
        (plots.waterfall, row),
    ]:
        plot(part, show=False)
        assert any("many" in label.get_text() for label in plt.gcf().axes[0].get_yticklabels())
        plt.close("all")
