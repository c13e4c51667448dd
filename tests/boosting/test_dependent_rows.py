"""Rows that are repeated, grouped or in time order must not fool the default booster."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import log_loss

from ensemble_core import BoostedTreesClassifier, BoostedTreesRegressor
from ensemble_core._data import to_csc
from ensemble_core._data.grouping import find_grouping
from ensemble_core._data.splits import draw_folds
from ensemble_core._native._hashing import row_hashes


def over_a_constant(X, y, training, test, **params):
    X = pd.DataFrame(X)
    model = BoostedTreesClassifier(random_state=0, **params).fit(X.iloc[training], y[training])
    constant = log_loss(y[test], np.full(len(test), y[training].mean()))
    return log_loss(y[test], model.predict_proba(X.iloc[test])) / constant


def coins(rng, odds):
    return rng.random(len(odds)) < 1 / (1 + np.exp(-odds))


@pytest.mark.parametrize(
    ("n_rows", "n_copies", "params"),
    [
        (400, 3, {}),
        (400, 3, {"validation_fraction": 0.3}),
        (80, 10, {}),
        (80, 11, {}),
        (50, 20, {}),
    ],
)
def test_copies_cost_little(n_rows, n_copies, params):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 5))
    y, test = coins(rng, 1.5 * X[:, 0]), np.arange(1000, 3000)
    copies = rng.permutation(np.tile(np.arange(n_rows), n_copies))
    once = over_a_constant(X, y, np.arange(n_rows), test, **params)
    assert over_a_constant(X, y, copies, test, **params) < min(once + 0.06, 1)


@pytest.mark.parametrize("is_sorted_by_class", [False, True])
@pytest.mark.parametrize("has_ids", [False, True])
def test_groups_of_neighbours_are_held_out_together(has_ids, is_sorted_by_class):
    rng = np.random.default_rng(1)
    group = np.arange(4000) // 12
    X = pd.DataFrame(rng.normal(size=(334, 3))[group] + 0.05 * rng.normal(size=(4000, 3)))
    if has_ids:
        X[3] = pd.Categorical(group)
    y = coins(rng, 4 * rng.normal(size=334)[group])
    training = np.argsort(y[:1500], kind="stable") if is_sorted_by_class else np.arange(1500)
    assert over_a_constant(X, y, training, np.arange(1512, 4000)) < 1.03


def test_overlapping_returns_promise_nothing_of_later_days():
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(3010, 3)).cumsum(axis=0)
    y = walks[10:, 0] > walks[:-10, 0]
    assert over_a_constant(walks[:-10], y, np.arange(2000), np.arange(2010, 3000)) < 1.03


def test_a_table_sorted_by_a_feature_is_learned_as_well_as_a_shuffled_one():
    rng = np.random.default_rng(0)
    X = rng.random((2000, 2))
    y = np.sin(12 * X[:, 0]) + X[:, 1] + 0.2 * rng.normal(size=2000)
    shuffled, in_order = (
        1 - BoostedTreesRegressor(random_state=0).fit(X[rows], y[rows]).score(X[800:], y[800:])
        for rows in (np.arange(800), np.argsort(X[:800, 0]))
    )
    assert in_order < 1.1 * shuffled


def grouping_of(X, y, is_class=False):
    counts = np.bincount(y.astype(int)) if is_class else None
    return find_grouping(X, np.asarray(y, float)[:, None], None, len(y), counts)


@pytest.mark.parametrize("seed", range(5))
def test_independent_rows_form_no_groups(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(900, 4)), rng.normal(size=900)
    cells = rng.integers(4, size=(900, 2)) * 1.0
    assert not grouping_of(X, y).has_groups
    assert not grouping_of(X, np.sort(y)).has_groups
    assert not grouping_of(X, np.sort(y > 1), is_class=True).has_groups
    assert not grouping_of(X, y > 2.5, is_class=True).has_groups
    assert not grouping_of(cells, cells.prod(axis=1)).has_groups  # equal only by chance


def test_every_copy_shares_a_fold_with_the_block_of_the_first():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(600, 3)), (2, 1)), np.tile(rng.normal(size=600).cumsum(), 2)
    grouping = grouping_of(X, y)
    assert grouping.repeats == 2
    folds = np.array(draw_folds(y[:, None], False, grouping.groups(X), 5, 0.2, 0))
    assert_array_equal(folds.sum(axis=0), 1)
    assert_array_equal(folds[:, :600], folds[:, 600:])
    assert np.count_nonzero(np.diff(folds.argmax(axis=0))) < 30


def test_hashes_tell_rows_apart_in_any_layout():
    X = np.random.default_rng(0).choice([0, -0.0, 1, 2, np.nan], size=(2500, 4))
    hashes = row_hashes(X)
    expected = np.unique(np.nan_to_num(X + 0.0, nan=9), axis=0, return_inverse=True)[1].ravel()
    assert len(set(zip(hashes, expected, strict=True))) == len(set(hashes)) == expected.max() + 1
    for shuffles in (False, True):
        assert_array_equal(row_hashes(to_csc(X), shuffles), row_hashes(X, shuffles))


@pytest.mark.parametrize("x", [np.linspace(0, 10, 400), np.arange(400.0)], ids=["real", "whole"])
def test_a_curve_along_a_sorted_feature_is_learned(x):
    y = np.sin(40 * x / x[-1])
    assert BoostedTreesRegressor(random_state=0).fit(x[:, None], y).score(x[:, None], y) > 0.95


@pytest.mark.parametrize("convert", [np.asarray, to_csc])
def test_copies_may_differ_in_a_row_number_or_by_rounding(convert):
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.tile(np.arange(300), 4))
    X, y = rng.normal(size=(300, 5))[rows], rng.normal(size=300)[rows]
    for table in (np.column_stack([X, np.arange(1200)]), X + 1e-7 * rng.normal(size=X.shape)):
        assert grouping_of(convert(table), y).repeats > 3.8
