"""Draws without replacement, by class and by group."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline

from ensemble_core import (
    ExtraTreesClassifier,
    InvalidParameterError,
    QuantileForestRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from ensemble_core._native._row_draws import RowDraws
from tests.common import assert_same_tree, awkward_table, outputs

N = 200
RNG = np.random.default_rng(0)
X = awkward_table(RNG, N)
Y = np.searchsorted([0.5, 1.2], np.nan_to_num(X[:, 0]) + RNG.normal(size=N) / 2)
GROUPS = RNG.integers(30, size=N)
WEIGHTS = RNG.integers(4, size=N) * (GROUPS[0] != GROUPS) * 1.5
SCHEMES = ["rows", "without_replacement", "balanced", "groups"]
every_scheme = pytest.mark.parametrize("sampling", SCHEMES)


def fitted(sampling, cls=RandomForestClassifier, rows=slice(None), weights=None, **params):
    params = {"n_estimators": 4, "random_state": 0, "bootstrap": True} | params
    groups = GROUPS[rows] if sampling == "groups" else None
    return cls(sampling=sampling, **params).fit(X[rows], Y[rows], weights, groups=groups)


def counts_of(forest):
    return np.array([np.bincount(rows, minlength=N) for rows in forest.estimators_samples_])


@every_scheme
@pytest.mark.parametrize("cls", [RandomForestClassifier, ExtraTreesClassifier])
@pytest.mark.parametrize("max_samples", [None, 3, 0.5])
def test_a_member_is_the_tree_of_its_rows(sampling, cls, max_samples):
    forest = fitted(sampling, cls, weights=WEIGHTS, max_samples=max_samples)
    carried = WEIGHTS if sampling in ("without_replacement", "groups") else 1
    for member, counts in zip(forest, counts_of(forest), strict=True):
        assert_same_tree(member.tree_, clone(member).fit(X, Y, counts * carried).tree_)


@every_scheme
def test_weight_zero_is_the_row_removed(sampling):
    kept = WEIGHTS > 0
    weighted = fitted(sampling, weights=WEIGHTS)
    removed = fitted(sampling, rows=kept, weights=WEIGHTS[kept])
    assert_array_equal(outputs(weighted, X), outputs(removed, X))
    assert not counts_of(weighted)[:, ~kept].any()


@every_scheme
def test_threads_pickles_and_warm_starts_change_nothing(sampling):
    whole = fitted(sampling, n_estimators=40, n_jobs=1, oob_score=True)
    forest = pickle.loads(pickle.dumps(fitted(sampling, n_jobs=3, warm_start=True)))
    forest.set_params(n_estimators=40, oob_score=True)
    forest.fit(X, Y, groups=GROUPS if sampling == "groups" else None)
    assert_array_equal(forest.oob_decision_function_, whole.oob_decision_function_)
    assert_array_equal(counts_of(forest), counts_of(whole))


@every_scheme
def test_class_weights_reach_the_trees(sampling):
    def root_shares(class_weight):
        forest = fitted(sampling, n_estimators=100, max_depth=1, class_weight=class_weight)
        return np.mean([member.tree_.value[0, 0] for member in forest], axis=0)

    expected = [1, 0, 3] * (np.ones(3) if sampling == "balanced" else np.bincount(Y))
    assert_allclose(root_shares({0: 1, 1: 0, 2: 3}), expected / expected.sum(), atol=0.02)
    assert_allclose(root_shares("balanced"), 1 / 3, atol=0.02)
    assert_allclose(root_shares("balanced_subsample"), 1 / 3)


@pytest.mark.parametrize(("max_samples", "n_draws"), [(None, 126), (0.25, 50), (1.0, N), (7, 7)])
def test_draws_without_replacement_are_distinct(max_samples, n_draws):
    forest = fitted("without_replacement", weights=np.full(N, 3), max_samples=max_samples)
    assert counts_of(forest).max() == 1
    assert_array_equal(counts_of(forest).sum(axis=1), n_draws)


@pytest.mark.parametrize(
    ("max_samples", "each"), [(None, np.bincount(Y).min()), (62, 20), (0.6, 40)]
)
def test_balanced_draws_are_equal_by_class(max_samples, each):
    for rows in fitted("balanced", max_samples=max_samples).estimators_samples_:
        assert np.bincount(Y[rows]).tolist() == [each] * 3


def test_balanced_draws_follow_the_weights_within_a_class():
    weights = np.array([1e-20, 1e20, 3e-20, 0, 4e20])
    forest = RandomForestClassifier(10, sampling="balanced", max_samples=2000, random_state=0)
    drawn = np.concatenate(forest.fit(np.eye(5), [0, 1, 0, 1, 1], weights).estimators_samples_)
    assert_allclose(np.bincount(drawn) / 10_000, [0.25, 0.2, 0.75, 0, 0.8], atol=0.02)


def test_a_tiny_class_that_starves_the_draws_gets_a_warning():
    with pytest.warns(UserWarning, match="smallest class has 1"):
        RandomForestClassifier(1, sampling="balanced").fit(X, np.arange(N) == 0)


@pytest.mark.parametrize(("max_samples", "n_draws"), [(None, 30), (5, 5), (0.5, 15), (2.0, 60)])
def test_groups_are_drawn_whole(max_samples, n_draws):
    firsts = np.unique(GROUPS, return_index=True)[1]
    for counts in counts_of(fitted("groups", max_samples=max_samples)):
        assert_array_equal(counts, counts[firsts][GROUPS])
        assert counts[firsts].sum() == n_draws


@pytest.mark.parametrize(
    "labels",
    [
        GROUPS / -7,
        GROUPS[:, None],
        [f"site {k}" for k in GROUPS],
        pd.Series(GROUPS, dtype="category"),
        pd.to_datetime(GROUPS, unit="D"),
        pl.Series(GROUPS).cast(str),
    ],
)
def test_only_who_shares_a_group_matters(labels):
    expected = fitted("groups")
    assert_array_equal(counts_of(clone(expected).fit(X, Y, groups=labels)), counts_of(expected))


def test_a_row_is_out_of_bag_only_with_its_whole_group():
    forest = fitted(
        "groups", RandomForestRegressor, weights=WEIGHTS, n_estimators=25, oob_score=True
    )
    is_out = np.array([~np.isin(GROUPS, GROUPS[rows]) for rows in forest.estimators_samples_])
    each = np.array([member.predict(X) for member in forest])
    assert_allclose(forest.oob_prediction_, (each * is_out).sum(axis=0) / is_out.sum(axis=0))


@pytest.mark.parametrize("cls", [RandomForestRegressor, QuantileForestRegressor])
def test_near_copies_do_not_flatter_the_score_by_group(cls):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 10)
    table, y = rng.random((60, 3))[groups], rng.random(60)[groups]
    forest = cls(30, oob_score=True, random_state=0)
    assert forest.fit(table, y).oob_score_ > 0.8
    assert forest.set_params(sampling="groups").fit(table, y, groups=groups).oob_score_ < 0.1


@pytest.mark.parametrize("first", ["rows", "groups"])
def test_a_warm_start_cannot_score_across_other_groups(first):
    forest = fitted(first, warm_start=True)
    forest.set_params(n_estimators=40, oob_score=True, sampling="groups")
    with pytest.raises(ValueError, match="same groups"):
        forest.fit(X, Y, groups=GROUPS // 2)


@pytest.mark.parametrize("sampling", ["rows", "groups"])
def test_groups_are_routed_to_the_forests_that_use_them(sampling):
    forest = RandomForestClassifier(4, sampling=sampling, random_state=0)
    with sklearn.config_context(enable_metadata_routing=True):
        result = cross_validate(
            make_pipeline(forest), X, Y, cv=GroupKFold(2), params={"groups": GROUPS},
            return_estimator=True, return_indices=True,
        )  # fmt: skip
    expected = fitted(sampling, rows=result["indices"]["train"][0])
    assert_array_equal(outputs(result["estimator"][0], X), outputs(expected, X))


def test_the_request_for_groups_follows_sampling_unless_it_is_set():
    with sklearn.config_context(enable_metadata_routing=True):
        forest = RandomForestClassifier(4, random_state=0).set_fit_request(sample_weight=True)
        assert forest.get_metadata_routing().fit.requests["groups"] is False
        assert forest.set_params(sampling="groups").get_metadata_routing().fit.requests["groups"]
        pipeline = make_pipeline(forest.set_fit_request(groups="site")).fit(X, Y, site=GROUPS)
    assert_array_equal(outputs(pipeline, X), outputs(fitted("groups"), X))


@pytest.mark.parametrize(
    ("params", "groups", "message"),
    [
        ({"sampling": "groups"}, None, "groups=..."),
        ({}, GROUPS, 'only with sampling="groups"'),
        ({"sampling": "groups"}, GROUPS[1:], "each of the 200 rows"),
        ({"sampling": "groups"}, np.where(Y, GROUPS, np.nan), "missing"),
        ({"sampling": "groups"}, ["a", None] * 100, "missing"),
        ({"sampling": "groups"}, [{}] * N, "numbers, strings or dates"),
        ({"sampling": "groups", "max_samples": 1e30}, GROUPS, "max_samples"),
        ({"sampling": "balanced", "bootstrap": False}, None, "needs bootstrap=True"),
        ({"sampling": "balanced", "max_samples": 2}, None, "each of the 3 classes"),
        ({"sampling": "without_replacement", "max_samples": 1.5}, None, "at most the 200"),
        ({"sampling": "columns"}, None, "'sampling' parameter"),
    ],
)
def test_arguments_that_do_not_agree(params, groups, message):
    with pytest.raises(ValueError, match=message):
        RandomForestClassifier(2, **params).fit(X, Y, groups=groups)


def test_balanced_draws_need_one_column_of_classes():
    with pytest.raises(InvalidParameterError, match="sampling"):
        fitted("balanced", RandomForestRegressor)
    with pytest.raises(ValueError, match="one output"):
        RandomForestClassifier(sampling="balanced").fit(X, np.column_stack([Y, Y]))


@pytest.mark.parametrize("name", ["strata", "groups"])
@pytest.mark.parametrize("codes", [[0, 1, 3], [-1, 0, 1], [0, 2, 2], [0, 1], []])
def test_stored_codes_are_checked_before_any_draw(name, codes):
    with pytest.raises(ValueError, match=f"(?i){name}"):
        RowDraws(3, 3, True, **{name: np.array(codes, np.int32)})
