"""Targets and weights whose products leave the range of float64."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ensemble_core as ec
from tests.robustness.draws import draw_case

X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 3)
Y = 1.0 + 2 * X[:, 0] + X[:, 1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("params", "scale", "weight"),
    [
        ({}, 2.0**1021, 1.0),
        ({}, 2.0**500, 2.0**900),
        ({"criterion": "poisson"}, 2.0**1021, 1.0),
        ({"criterion": "poisson"}, 2.0**500, 2.0**900),
        ({"monotonic_cst": [1, 1]}, 2.0**1021, 1.0),
        ({"monotonic_cst": [1, 1]}, 2.0**500, 2.0**900),
    ],
)
def test_importances_do_not_depend_on_units(params, scale, weight):
    tree = ec.DecisionTreeRegressor(random_state=0, **params)
    expected = tree.fit(X, Y).feature_importances_
    assert_allclose(tree.fit(X, Y * scale, np.full(12, weight)).feature_importances_, expected)


def test_a_pruned_tree_keeps_the_shares_of_the_least_weights():
    tree = ec.DecisionTreeClassifier(ccp_alpha=9).fit([[0], [1]], [0, 1], [5e-324] * 2)
    assert tree.predict_proba([[0]]).tolist() == [[0.5, 0.5]]


def test_a_boosters_importances_stay_finite_under_huge_weights():
    model, rows, y, options = draw_case(ec.HistGradientBoostingClassifier, 108)
    assert model.fit(rows, y, **options).feature_importances_.sum() == pytest.approx(1)
