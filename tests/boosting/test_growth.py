"""The shape of the trees, sampling, constraints and categories."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from ensemble_core._gbdt.config import Config, Sampling
from ensemble_core._gbdt.objective import Objective
from ensemble_core._gbdt.ordered_encoding import encode_in_order
from ensemble_core._gbdt.train import train
from ensemble_core._gbdt.trainer import Trainer
from ensemble_core._tree.config import TreeConfig
from tests.boosting.common import (
    GROWERS,
    REGRESSION_LOSSES,
    classes_of,
    classifier,
    dataset_of,
    regressor,
    table,
    trained,
    trees_of,
)
from tests.reference.walk import leaves_of

X, Y, W = table(1000)
WIDE = np.random.default_rng(0).normal(size=(600, 20))
every_grower = pytest.mark.parametrize("grower", GROWERS.values(), ids=GROWERS)


def splits_of(tree):
    return np.flatnonzero(tree.children_left >= 0)


def paths_of(tree):
    paths = {0: set()}
    for node in splits_of(tree):
        below = paths.pop(node) | {tree.feature[node]}
        paths[tree.children_left[node]] = paths[tree.children_right[node]] = below
    return paths.values()


@every_grower
def test_limits_on_size(grower):
    for tree in trees_of(regressor(3, max_depth=3, **grower).fit(X, Y)):
        assert tree.max_depth == 3
    for tree in trees_of(regressor(3, max_leaves=8, **grower).fit(X, Y)):
        assert 4 < tree.n_leaves <= 8
    for tree in trees_of(regressor(3, min_samples_leaf=77, **grower).fit(X, Y, W)):
        assert 77 <= tree.n_node_samples.min() < 500


def test_a_symmetric_tree_makes_one_test_a_level():
    model = regressor(grow_policy="symmetric", max_depth=4, min_samples_leaf=1)
    for tree in trees_of(model.fit(WIDE, WIDE.sum(axis=1))):
        splits = splits_of(tree)
        assert tree.n_leaves > 8
        assert len(set(zip(tree.feature[splits], tree.threshold[splits], strict=True))) == 4


def test_a_tree_may_have_a_leaf_for_every_row():
    x = np.random.default_rng(0).permutation(3000)[:, None]
    free = {"max_leaves": None, "min_samples_leaf": 1, "reg_lambda": 0, "max_bins": 3000}
    model = regressor(1, learning_rate=1, **free).fit(x, x[:, 0])
    assert_allclose(model.predict(x), x[:, 0], atol=1e-6)


@pytest.mark.parametrize("max_bins", [2, 7, 256, 300])
def test_max_bins_limits_the_thresholds(max_bins):
    x = np.append(np.arange(2000.0), [np.nan] * 9)[:, None]
    model = regressor(1, max_bins=max_bins, max_leaves=None, min_samples_leaf=1, reg_lambda=0)
    assert len(set(model.fit(x, np.arange(2009)).predict(x))) == max_bins + 1


@every_grower
@pytest.mark.parametrize("heavy", [0, 1])
def test_what_a_split_never_saw_follows_the_heavier_child(grower, heavy):
    side = np.arange(60) % 3 == 0
    weights = np.where(side == heavy, 9, 1)
    for column, strangers in [(side * 1.0, [np.nan]), (np.where(side, "b", "a"), ["c", None])]:
        model = regressor(2, **grower).fit(pd.DataFrame({"x": column}), side, weights)
        expected = model.predict(pd.DataFrame({"x": column[side == heavy][:1]}))
        assert_array_equal(model.predict(pd.DataFrame({"x": strangers})), expected[0])


@every_grower
def test_training_predictions_are_those_of_the_finished_model(grower):
    # Rows outside a sample bring categories and missing values that a node did not see.
    X, y, _ = table(300, n_categories=60)
    model = regressor(subsample=0.3, min_samples_leaf=2, categorical_features=[3], **grower)
    errors = model.set_params(categorical_method="partition").fit(X, y).predict(X) - y
    assert -model.train_score_[-1] == pytest.approx(np.mean(errors**2) / 2, rel=1e-12)
    for tree, leaves in zip(trees_of(model), model.apply(X)[:, :, 0].T, strict=True):
        assert_array_equal(leaves, leaves_of(tree, X))


@every_grower
def test_subsample_drops_rows(grower):
    first, second = (regressor(subsample=0.3, random_state=s, **grower).fit(X, Y) for s in (0, 1))
    assert {tree.n_node_samples[0] for tree in trees_of(first)} == {300}
    assert not np.array_equal(first.predict(X), second.predict(X))


@pytest.mark.parametrize("sampling", [Sampling("goss", 1.0, 0.2, 0.1), Sampling("mvs", 0.3)])
@pytest.mark.parametrize("y", [Y, np.arange(1000) % 2 * 2 - 1.0], ids=["spread", "tied"])
def test_sampling_by_gradient_is_unbiased_and_favours_large_ones(sampling, y):
    tree_config = TreeConfig("newton", max_depth=1)
    config = Config(
        Objective("squared_error"), tree_config, 1e-300, sampling=sampling, base_score=0
    )
    # Leaves too small to change the gradients show each sample's sums of g and h.
    y = np.abs(y)
    trainer, kept = Trainer(dataset_of(X, y), config), []
    for n_rounds in range(1, 101):
        train([trainer], n_rounds)
        kept.append(trainer.training.shard.is_sampled)
    roots = [trainer.booster().tree(round_) for round_ in range(100)]
    means = np.array([tree.value[0, 0, 0] for tree in roots])  # G / H
    gains = np.array([-2 * tree.impurity[0] * tree.weighted_n_node_samples[0] for tree in roots])
    assert np.mean(kept) == pytest.approx(0.3, abs=0.01)
    assert_allclose([np.mean(gains / means), np.mean(gains / means**2)], [y.sum(), 1000], rtol=0.03)
    assert roots[0].n_node_samples[0] == kept[0].sum()
    if np.ptp(y):
        assert np.mean(kept, axis=0)[np.argsort(y)[-5:]].min() > 0.9


@pytest.mark.parametrize("method", ["uniform", "goss", "mvs"])
def test_sampling_a_tiny_or_constant_table(method):
    for y in ([1.0, 2.0], [3.0, 3.0]):
        model = regressor(30, sampling_method=method, subsample=0.1).fit([[0], [1]], y)
        assert 1 <= model.predict([[0]])[0] <= 3


@every_grower
def test_column_sampling(grower):
    def features_by_depth(**params):
        model = regressor(6, max_depth=4, min_samples_leaf=5, **params, **grower)
        for tree in trees_of(model.fit(WIDE, WIDE.sum(axis=1))):
            depths = tree.compute_node_depths()[splits_of(tree)]
            yield [set(tree.feature[splits_of(tree)][depths == d]) for d in range(1, 5)]

    used = [set().union(*levels) for levels in features_by_depth(colsample_bytree=0.1)]
    assert max(map(len, used)) == 2
    assert len(set().union(*used)) > 4
    assert max(len(levels[1]) for levels in features_by_depth(colsample_bylevel=0.05)) == 1
    for name in ("colsample_bylevel", "colsample_bynode"):
        # The first feature would win every root if it were always on offer.
        model = regressor(12, max_depth=1, **{name: 0.25}, **grower).fit(WIDE, WIDE[:, 0])
        assert 0 < sum(tree.feature[0] == 0 for tree in trees_of(model)) < 8


@every_grower
@pytest.mark.parametrize("loss", [*REGRESSION_LOSSES, "log_loss"])
def test_monotonic_constraints_hold(grower, loss):
    wavy = np.exp(np.nan_to_num(np.sin(3 * X[:, 0]) + X[:, 0] - np.cos(2 * X[:, 1]))) * Y
    params = {"monotonic_cst": [1, -1, 0, 0], "learning_rate": 0.5, "subsample": 0.8, **grower}
    if loss == "log_loss":
        predict = classifier(**params).fit(X, classes_of(wavy, 2), W).decision_function
    else:
        predict = regressor(loss=loss, quantile=[0.2, 0.9], **params).fit(X, wavy, W).predict
    for feature, direction in enumerate((1, -1)):
        grid = np.repeat(X[:40], 50, axis=0)
        grid[:, feature] = np.tile(np.linspace(-3, 3, 50), 40)
        steps = direction * np.diff(predict(grid).reshape(40, 50, -1), axis=1)
        assert steps.min() >= -1e-12
        assert feature or steps.max() > 0


def test_a_constrained_quantile_learns_on_any_scale():
    x = np.linspace(0, 1, 500)[:, None]
    model = regressor(10, loss="quantile", monotonic_cst=[1], learning_rate=0.5)
    expected = model.fit(x, x[:, 0]).predict(x)
    assert model.score(x, x[:, 0]) > 0.95
    assert_array_equal(model.fit(x, 2**20 * x[:, 0]).predict(x), 2**20 * expected)


@every_grower
@pytest.mark.parametrize(
    ("given", "sets"),
    [
        ([["a", "b"], {1, 2}], [{0, 1}, {1, 2}, {3, 4}]),
        ("no_interactions", [{j} for j in range(5)]),
        ("pairwise", [{i, j} for i in range(5) for j in range(i)]),
    ],
)
def test_interaction_constraints_hold(grower, given, sets):
    frame = pd.DataFrame(WIDE[:, :5], columns=list("abcde"))
    model = regressor(15, interaction_cst=given, learning_rate=0.3, **grower)
    trees = trees_of(model.fit(frame, frame.sum(axis=1)))
    paths = [path for tree in trees for path in paths_of(tree)]
    assert all(any(path <= members for members in sets) for path in paths)
    assert set().union(*paths) == set(range(5))


@every_grower
def test_one_split_parts_a_thousand_categories(grower):
    rng = np.random.default_rng(0)
    codes = rng.permutation(3000)[:, None] % 1000
    y = rng.integers(2, size=1000)[codes[:, 0]]
    model = classifier(1, max_depth=1, learning_rate=1, categorical_features=[0], **grower)
    model.set_params(categorical_method="partition")
    assert model.fit(codes, y).score(codes, y) == 1


def test_rare_categories_can_be_sent_with_the_missing_values():
    codes = np.repeat([0, 1, 2, np.nan], [30, 30, 3, 30])[:, None]
    y = np.where(codes < 1, 0.0, 1) - 9 * (codes == 2)
    for least, is_pooled in [(3, False), (4, True)]:
        config = Config(Objective("squared_error"), TreeConfig("newton"), min_category_rows=least)
        booster = trained(dataset_of(codes, y[:, 0], categorical=[0]), config).booster()
        rare, missing = booster.raw(np.array([[2], [np.nan]]), 1)
        assert (rare == missing) == is_pooled


def ordered_statistics(codes, y):
    dataset = dataset_of(codes[:, None], y, categorical=[0])
    encoder, (encodings,) = encode_in_order(
        dataset,
        Config(
            Objective("squared_error"), TreeConfig("newton"), categorical_method="ordered_target"
        ),
        0,
    )
    return encodings[:, 0], encoder.tables[0][:, 0]


def test_no_row_sees_its_own_label_in_its_statistic():
    rng = np.random.default_rng(0)
    codes, y = rng.integers(6, size=200), rng.integers(2, size=200).astype(float)
    before, final = ordered_statistics(codes, y)
    assert_allclose(final[:6], (np.bincount(codes, y) + y.mean()) / (np.bincount(codes) + 1))
    sees = np.zeros((30, 30), bool)
    for row in range(30):
        after, _ = ordered_statistics(codes, np.where(np.arange(200) == row, 1 - y, y))
        sees[:, row] = ~np.isclose(after, before, rtol=0, atol=0, equal_nan=True)[:30]
    assert not (sees & sees.T).any()  # not itself, and no two rows each other
    assert sees.mean() > 0.4


@pytest.mark.parametrize("method", ["hist", "exact"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_ordered_statistics_find_signal_and_ignore_identifiers(method, n_classes):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(4000) // 2, rng.integers(200, size=4000), np.ones(4000)])
    y = np.where(rng.random(4000) < 0.8, X[:, 1] % n_classes, rng.integers(n_classes, size=4000))
    params = {"categorical_features": [0, 1], "categorical_method": "ordered_target"}
    model = classifier(15, tree_method=method, max_depth=3, **params).fit(X[:3000], y[:3000])
    assert model.score(X[3000:], y[3000:]) > 0.83
    assert model.feature_importances_[1] > 0.9
    expected = model.predict_proba(X)
    model.fit(sparse.csr_array(X[:3000]), y[:3000])
    assert_array_equal(model.predict_proba(sparse.csr_array(X)), expected)


def test_constraints_follow_their_columns_past_ordered_statistics():
    params = {"categorical_features": [0], "categorical_method": "ordered_target"}
    flipped = X[:, ::-1]
    model = regressor(monotonic_cst=[0, 0, 0, -1], interaction_cst=[[0, 3]], **params)
    model.fit(flipped, Y)
    assert model.feature_importances_[0] > 0
    grid = np.tile([1.0, 1, 0, 0], (50, 1))
    grid[:, 3] = np.linspace(-3, 3, 50)
    assert np.diff(model.predict(grid)).max() <= 0
    sources = model._booster.encoder.sources
    for path in (path for tree in trees_of(model) for path in paths_of(tree)):
        assert set(sources[list(path)]) <= {0, 3} or set(sources[list(path)]) <= {1, 2}


@every_grower
def test_random_cuts_spread_over_the_feature_and_keep_leaves_large(grower):
    x = np.arange(200.0)[:, None]
    params = {"max_depth": 1, "learning_rate": 1e-3, "min_samples_leaf": 20, **grower}
    best, drawn = (
        [tree.threshold[0] for tree in trees_of(model) if tree.node_count > 1]
        for splitter in ("best", "random")
        for model in [regressor(200, splitter=splitter, **params).fit(x, x[:, 0] >= 100)]
    )
    assert set(best) == {99.5}
    counts, _ = np.histogram(drawn, bins=4, range=(19, 180))
    assert counts.sum() == len(drawn) > 140
    assert counts.min() > 20


@pytest.mark.parametrize("n_columns", [1, 13, 33, 70])
def test_any_number_of_columns_gives_the_exact_grower_s_trees(n_columns):
    rng = np.random.default_rng(n_columns)
    X = rng.integers(40, size=(3000, n_columns)) * (rng.random((3000, n_columns)) < 0.6)
    X[:, 1::5] *= rng.random((3000, 1)) < 0.1
    y = X @ rng.normal(size=n_columns) + rng.normal(size=3000)
    exact = regressor(3, tree_method="exact").fit(X, y).predict(X)
    for n_jobs in (1, 2, 5):
        assert_allclose(regressor(3, n_jobs=n_jobs).fit(X, y).predict(X), exact, atol=1e-9)


def test_columns_that_store_nothing_leave_one_leaf():
    for empty in (np.zeros((50, 3)), sparse.csr_array((50, 3))):
        (tree,) = trees_of(regressor(1).fit(empty, np.arange(50)))
        assert tree.n_node_samples.tolist() == [50]
