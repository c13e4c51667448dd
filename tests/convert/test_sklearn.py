"""scikit-learn's models predict the same here."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, tree
from sklearn.base import clone
from sklearn.linear_model import Ridge

import ensemble_core as ec
from ensemble_core.convert import from_model

from .common import COUNTS, FRAME, LATER, LATER_FRAME, THREE, TWO, X, Y, around

WHOLE = np.nan_to_num(X)
ON_THRESHOLDS = around(tree.DecisionTreeRegressor(random_state=0).fit(WHOLE, Y).tree_.threshold)


@pytest.mark.parametrize(
    ("theirs", "y"),
    [
        (tree.DecisionTreeClassifier(max_leaf_nodes=30), THREE.astype(str)),
        (tree.ExtraTreeRegressor(), np.column_stack([Y, TWO])),
        (ensemble.RandomForestClassifier(5), np.column_stack([TWO, THREE])),
        (ensemble.ExtraTreesClassifier(5, max_depth=5), THREE + 3),
        (ensemble.RandomForestRegressor(5), Y),
        (ensemble.IsolationForest(n_estimators=5, max_features=2, contamination=0.1), None),
        (ensemble.GradientBoostingRegressor(n_estimators=5, loss="huber"), Y),
        (ensemble.GradientBoostingClassifier(n_estimators=5, loss="exponential"), TWO),
        (ensemble.GradientBoostingClassifier(n_estimators=5, init="zero"), THREE),
        (ensemble.HistGradientBoostingRegressor(max_iter=5, loss="poisson"), COUNTS),
        (ensemble.HistGradientBoostingClassifier(max_iter=5), THREE),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_predictions_are_the_same(theirs, y, tmp_path):
    is_whole = type(theirs).__name__.startswith("Gradient")
    theirs = clone(theirs).set_params(random_state=0).fit(WHOLE if is_whole else X, y)
    ec.save(from_model(theirs), tmp_path / "model")
    ours, rows = (
        ec.load(tmp_path / "model"),
        np.vstack([np.nan_to_num(LATER) if is_whole else LATER, ON_THRESHOLDS]),
    )
    assert type(ours) is getattr(ec, type(theirs).__name__)
    for method in ("predict_proba", "decision_function", "predict"):
        if hasattr(theirs, method):
            found, expected = (getattr(model, method)(rows) for model in (ours, theirs))
            for pair in (
                zip(found, expected, strict=True)
                if isinstance(found, list)
                else [(found, expected)]
            ):
                assert_array_equal(*pair) if pair[1].dtype.kind != "f" else assert_allclose(
                    *pair, 1e-12, 1e-12
                )
    if hasattr(theirs, "feature_importances_") and not is_whole:
        assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


def test_the_categories_of_a_histogram_booster():
    theirs = ensemble.HistGradientBoostingClassifier(max_iter=9).fit(
        FRAME.assign(town=FRAME.town.mask(Y > 3)), TWO
    )
    assert_allclose(
        from_model(theirs).predict_proba(LATER_FRAME), theirs.predict_proba(LATER_FRAME), 1e-12
    )


def test_what_is_no_sum_of_trees_is_refused():
    with pytest.raises(ValueError, match="init=Ridge"):
        from_model(ensemble.GradientBoostingRegressor(n_estimators=1, init=Ridge()).fit(WHOLE, Y))
    with pytest.raises(TypeError, match="not Ridge"):
        from_model(Ridge())
    with pytest.raises(ValueError, match="not fitted"):
        from_model(ensemble.RandomForestRegressor())


@pytest.mark.parametrize("theirs", [ensemble.RandomForestRegressor(2), ensemble.IsolationForest()])
def test_the_unknown_rows_of_a_forest_do_not_keep_it_from_being_shown(theirs):
    ours = from_model(theirs.fit(WHOLE, Y))
    assert not hasattr(ours, "estimators_samples_")
    assert "predict" in dir(ours)
    assert type(ours).__name__ in ours._repr_html_()


@pytest.mark.skipif(
    "categorical_features" not in tree.DecisionTreeRegressor().get_params(),
    reason="scikit-learn's trees have categories from 1.10 on",
)
@pytest.mark.parametrize(
    "theirs",
    [
        *(tree.DecisionTreeRegressor(), tree.ExtraTreeRegressor()),
        *(ensemble.RandomForestRegressor(3), ensemble.ExtraTreesRegressor(3)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_categories_of_trees(theirs):
    def widened(frame):
        return frame.assign(shop=pd.Categorical(np.arange(len(frame)) * 7 % 50 * 10))

    theirs = clone(theirs).set_params(categorical_features="from_dtype", random_state=0)
    theirs.fit(widened(FRAME.assign(town=FRAME.town.mask(Y > 3))), Y)
    later = widened(LATER_FRAME)
    assert_allclose(from_model(theirs).predict(later), theirs.predict(later), 1e-12, 1e-12)
    for member in getattr(theirs, "estimators_", []):
        codes = theirs._validate_X_predict(later)
        assert_allclose(from_model(member).predict(codes), member.predict(codes, check_input=False))


def test_none_as_a_category_is_refused():
    rows = np.array([["a"], ["b"], [None]] * 20, object)
    theirs = ensemble.HistGradientBoostingRegressor(categorical_features=[0], min_samples_leaf=1)
    theirs.fit(rows, [0, 1, 5] * 20)
    assert theirs.predict([[None]]) != theirs.predict(np.array([[np.nan]], object))
    with pytest.raises(ValueError, match="None as a category"):
        from_model(theirs)
