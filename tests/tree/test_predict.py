"""The packed predictor against a walk over the public arrays."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from ensemble_core import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from tests.common import awkward_table, outputs, target_for
from tests.reference import walk


def edge_rows(rng, trees, X, n_rows):
    """Rows whose values sit on thresholds, just beside them, or at the extremes."""
    rows = X[rng.integers(len(X), size=n_rows)]
    for j in range(3):
        cuts = np.concatenate([tree.threshold[tree.feature == j] for tree in trees])
        near = [cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)]
        pool = np.concatenate([*near, np.repeat([np.inf, -np.inf, -0.0], 1 + len(cuts) // 20)])
        chosen = rng.random(n_rows) < 0.5
        rows[chosen, j] = rng.choice(pool, chosen.sum())
    return rows


@pytest.mark.parametrize(
    "cls", [RandomForestClassifier, RandomForestRegressor, ExtraTreesRegressor]
)
@pytest.mark.parametrize("max_depth", [1, 4, 8, None])
@pytest.mark.parametrize(("n_categories", "missing"), [(0, 0), (0, 0.1), (5, 0.1), (400, 0.1)])
def test_rows_go_where_the_arrays_say(cls, max_depth, n_categories, missing):
    rng = np.random.default_rng(n_categories)
    X = awkward_table(rng, 600, n_categories or 5, missing)
    y = target_for(cls().criterion, rng, X)
    params = {"max_depth": max_depth, "categorical_features": [3] if n_categories else None}
    forest = cls(6, random_state=0, **params).fit(X, y)
    trees = [member.tree_ for member in forest.estimators_]
    rows = edge_rows(rng, trees, X, 300)
    leaves = np.column_stack([walk.leaves_of(tree, rows) for tree in trees])
    expected = sum(tree.value[leaf, 0] for tree, leaf in zip(trees, leaves.T, strict=True)) / 6
    expected = expected.squeeze()

    assert_array_equal(forest.apply(rows), leaves)
    for layout in (rows, np.asfortranarray(rows), sparse.csr_array(rows)):
        assert_array_equal(outputs(forest, layout), expected)
    assert_array_equal([outputs(forest, row[None])[0] for row in rows[:20]], expected[:20])
    many = outputs(forest.set_params(n_jobs=3), np.tile(rows, (30, 1)))
    assert_array_equal(many, np.concatenate([expected] * 30))
    with np.errstate(over="ignore"):
        single = rows.astype(np.float32)
    assert_array_equal(outputs(forest, single), outputs(forest, single.astype(float)))
