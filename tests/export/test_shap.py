"""The shap package, given our dict, finds the model's outputs and our own Shapley values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier

import ensemble_core as ec
from ensemble_core._tree.tree_sum import tree_sum
from ensemble_core.explain import shap_values
from ensemble_core.export import to_shap
from tests.common import small
from tests.export.common import GRIDS, numbers, on_a_grid, probes

shap = pytest.importorskip("shap")

_SMALL = {"n_estimators": 4, "max_depth": 3}
_STATISTICS = {"categorical_method": "ordered_target", **_SMALL}
_SETS = {"categorical_features": [3]}


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (ec.DecisionTreeRegressor(), {}),
        (ec.DecisionTreeRegressor(min_samples_split=1000), {}),
        (ec.RandomForestClassifier(**_SMALL, **_SETS), {}),
        (ec.ExtraTreesRegressor(**_SMALL), {"n_outputs": 2}),
        (ec.IsolationForest(n_estimators=3, max_features=3, max_samples=16, **_SETS), {}),
        (ec.BaggingRegressor(n_estimators=3, max_features=2), {}),
        (ec.AdaBoostClassifier(n_estimators=3), {}),
        (ec.GradientBoostingClassifier(**_SMALL), {}),
        (ec.HistGradientBoostingClassifier(max_iter=3, **_SETS), {"n_classes": 2}),
        (ec.BoostedTreesRegressor(tol=0.5), {}),
        (ec.BoostedTreesClassifier(**_STATISTICS, **_SETS), {}),
        (ec.BoostedTreesRegressor(**_STATISTICS, **_SETS, grow_policy="symmetric"), {}),
        (ec.compat.CatBoostRegressor(iterations=3), {}),
        (ec.compat.XGBClassifier(**_SMALL), {}),
        (ec.compat.LGBMRegressor(**_SMALL), {}),
    ],
)
def test_shap_finds_our_own_values(model, options):
    X, y = numbers("gini" if is_classifier(model) else "squared_error", **options)
    model = clone(model).set_params(random_state=0).fit(X, y)
    view = tree_sum(model, "test")
    rows = probes(X, [tree.arrays for tree in view.trees], np.float32, 60).astype(np.float64)
    explainer = shap.TreeExplainer(to_shap(model))
    raw = explainer.model.predict(rows).reshape(len(rows), -1)
    assert_allclose(raw, view.raw(view.read(rows)), atol=1e-12)
    values, base = shap_values(model, rows)
    assert_allclose(explainer.shap_values(rows), values, atol=1e-10)
    assert_allclose(explainer.expected_value, base[0], atol=1e-12)


def test_float64_thresholds_are_kept():
    X = 1.7e9 + np.arange(8.0)[:, None]
    explainer = shap.TreeExplainer(to_shap(ec.DecisionTreeRegressor().fit(X, np.arange(8))))
    assert_allclose(explainer.shap_values(X)[:, 0], np.arange(8) - 3.5)


def test_probabilities_against_background_rows():
    X, y = numbers("gini", n_classes=2)
    model = ec.GradientBoostingClassifier(**_SMALL, **_SETS).fit(X, y)
    assert any(np.isnan(tree.tree_.threshold).any() for tree in model.estimators_.flat)
    explainer = shap.TreeExplainer(to_shap(model), X[:30], model_output="probability")
    totals = explainer.shap_values(X).sum(axis=1) + explainer.expected_value
    assert_allclose(totals, model.predict_proba(X)[:, 1], atol=1e-6)


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("cls", [ec.RandomForestRegressor, ec.HistGradientBoostingRegressor])
def test_values_that_lie_on_a_threshold_keep_their_side(cls, grid):
    X, y, new = on_a_grid(grid)
    model = small(cls, 5, min_samples_leaf=2).fit(X, y)
    for background in (None, new[:10]):
        explainer = shap.TreeExplainer(to_shap(model), background)
        totals = explainer.shap_values(new, check_additivity=False).sum(axis=1)
        assert_allclose(totals + explainer.expected_value, model.predict(new), atol=1e-4)


def test_text_is_refused_by_name():
    model = ec.RandomForestRegressor(1).fit(pd.DataFrame({"town": ["a", "b"]}), [0, 1])
    with pytest.raises(ValueError, match=r"column 'town'.*explain.shap_values"):
        to_shap(model)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_whole_number_is_never_taken_for_the_category_beside_it(sign):
    def tree(largest):
        X = sign * np.array([[0.0], [0.0], [largest]])
        return ec.DecisionTreeRegressor(categorical_features=[0]).fit(X, [0, 0, 1])

    rows = sign * (2.0**24 + np.arange(-3, 3))[:, None]
    theirs = shap.TreeExplainer(to_shap(tree(2**24 - 1))).model.predict(rows)
    assert theirs.tolist() == [0, 0, 1, 0, 0, 0]
    with pytest.raises(ValueError, match=r"column 0 of X has categories of 2\*\*24"):
        to_shap(tree(10**8))
