"""Laws that hold whatever the parameters, on small and awkward tables."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from tests.boosting.common import (
    REGRESSION_LOSSES,
    assert_same_booster,
    classifier,
    regressor,
    trees_of,
)

OPTIONS = {
    "grow_policy": ["leafwise", "depthwise", "symmetric"],
    "max_depth": [1, 3, 9],
    "max_leaves": [2, 5, None],
    "min_samples_leaf": [1, 1, 6],
    "min_child_weight": [0, 0, 2],
    "reg_lambda": [0, 1, 1e9],
    "reg_alpha": [0, 0, 0.3],
    "leaf_penalty": [0, 0, 0.1],
    "max_delta_step": ["auto", 0.2],
    "max_bins": [2, 16, 256, 999],
    "sampling_method": ["uniform", "goss", "mvs"],
    "subsample": [1.0, 0.5],
    "colsample_bytree": [1.0, 0.5],
    "colsample_bylevel": [1.0, 0.5],
    "colsample_bynode": [1.0, 0.5],
    "categorical_method": ["partition", "partition", "ordered_target"],
    "interaction_cst": [None, None, "pairwise"],
    "learning_rate": [0.1, 1.0],
}


def random_column(rng, n_rows):
    """Return values, and whether they are categories."""
    is_categorical = rng.random() < 0.3
    values = rng.integers(rng.choice([1, 2, 7, 256, 400]), size=n_rows).astype(float)
    if not is_categorical:
        values = rng.choice([1, -1e-300, 1e300]) * (values - rng.integers(3))
        values[rng.random(n_rows) < rng.choice([0, 0.1])] = rng.choice([np.inf, -np.inf])
    values[rng.random(n_rows) < rng.choice([0, 0, 0.3, 1])] = np.nan
    values[rng.random(n_rows) < rng.choice([0, 0, 0.8, 0.97])] = 0
    return values, is_categorical


def random_case(rng):
    n_rows = rng.choice([1, 2, 9, 70, 900])
    columns, kinds = zip(
        *(random_column(rng, n_rows) for _ in range(rng.integers(1, 12))), strict=True
    )
    params = {name: values[rng.integers(len(values))] for name, values in OPTIONS.items()}
    params["categorical_features"] = np.array(kinds)
    if rng.random() < 0.2:
        params |= {"tree_method": "exact", "grow_policy": "depthwise", "sampling_method": "uniform"}
    if rng.random() < 0.4:
        model, y = classifier(3, **params), rng.integers(rng.integers(1, 5), size=n_rows)
    else:
        directions = rng.integers(-1, 2, len(kinds)) * ~np.array(kinds) * rng.integers(2)
        loss = rng.choice(REGRESSION_LOSSES)
        model = regressor(3, loss=loss, monotonic_cst=directions, **params)
        y = 1 + rng.poisson(rng.choice([0, 1, 100]), n_rows)
    weights = [None, 10 ** rng.uniform(-6, 6, n_rows)][rng.integers(2)]
    return model, np.column_stack(columns), y, weights


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")
@pytest.mark.parametrize("seed", range(150))
def test_random_settings(seed):
    model, X, y, weights = random_case(np.random.default_rng(seed))
    booster = model.set_params(n_jobs=1).fit(X, y, weights)._booster
    assert np.isfinite(model._raw(X)).all()
    assert np.isfinite(model.feature_importances_).all()
    sees_all = model.subsample == 1 and model.sampling_method != "goss" and booster.encoder is None
    for tree, nodes in zip(trees_of(model), model.apply(X).reshape(len(X), -1).T, strict=True):
        is_leaf = tree.children_left < 0
        assert tree.max_depth <= model.max_depth
        assert tree.n_leaves <= (model.max_leaves or len(X))
        assert tree.n_leaves == 1 or tree.n_node_samples.min() >= model.min_samples_leaf
        if sees_all:
            counts = np.bincount(nodes, minlength=tree.node_count)
            assert_array_equal(counts[is_leaf], tree.n_node_samples[is_leaf])
    model.set_params(n_jobs=3).fit(sparse.csr_array(X), y, weights)
    assert_same_booster(model._booster, booster)
