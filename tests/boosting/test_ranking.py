"""The ranker: its gradients, its metric, its queries and its errors."""

from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.metrics import average_precision_score, ndcg_score
from sklearn.model_selection import GroupKFold, KFold, cross_validate

from ensemble_core import BoostedTreesRanker
from ensemble_core._gbdt.dataset import read_dataset
from ensemble_core._gbdt.objective import RANKING_LOSSES, Objective, Ranking
from tests.reference.ranking import pair_loss, weighted_pairs
from tests.reference.survival import derivatives


def queries(n_rows=600, n_queries=40, seed=0):
    rng = np.random.default_rng(seed)
    X, ids = rng.normal(size=(n_rows, 4)), rng.integers(n_queries, size=n_rows)
    return X, np.digitize(X[:, 0] + X[:, 1] ** 2 + rng.normal(0, 0.3, n_rows), [0.5, 1.5, 3]), ids


def evaluate(objective, X, y, ids, weights, raw):
    dataset = read_dataset(X, y, weights, owner="test", task="regression").with_queries(ids)
    pairs = np.empty((1, len(y), 2))
    native = objective.compiled().on_rows(dataset)
    return native.total_losses(dataset.y, raw[:, None], weights, pairs)[0], *pairs[0].T


@pytest.mark.parametrize("k", [1, 3, 50])
@pytest.mark.parametrize("loss", RANKING_LOSSES)
def test_gradients_are_those_of_the_weighted_pairs(loss, k):
    X, y, ids = queries(45, 5)
    ids[0], y[ids == 1] = 9, 2  # a query of one row, and one of equal labels
    raw, weights = X[:, 2].copy(), 1 + np.arange(45.0) % 3
    objective = Objective(loss, ranking=Ranking(None if loss == "map" else k, k))
    pairs = weighted_pairs(loss, y, raw, ids, weights, k)
    g, h = derivatives(lambda scores: pair_loss(pairs, scores), raw, 1e-3)
    assert_allclose(evaluate(objective, X, y, ids, weights, raw)[1:], [g, h], atol=1e-5)


def test_metrics_are_scikit_learns_with_ties():
    X, y, ids = queries(200, 10)
    y[ids == 3] = 0
    model = BoostedTreesRanker(k=5, n_estimators=2, max_leaves=3).fit(X, y, groups=ids)
    raw, rows = model.predict(X), [ids == each for each in range(10)]
    expected = np.mean([ndcg_score([2.0 ** y[own] - 1], [raw[own]], k=5) for own in rows])
    assert model.score(X, y, groups=ids) == pytest.approx(expected, abs=1e-12)
    assert model.train_score_[-1] == pytest.approx(expected, abs=1e-12)
    precisions = [average_precision_score(y[own] > 0, raw[own]) for own in rows if y[own].any()]
    loss = evaluate(Objective("map", ranking=Ranking(None)), X, y, ids, None, raw)[0]
    assert -loss == pytest.approx(sum(precisions), abs=1e-12)


@pytest.mark.parametrize(
    "params", [{"loss": each} for each in RANKING_LOSSES] + [{"tree_method": "exact"}]
)
def test_it_learns_an_order(params):
    X, y, ids = queries()
    model = BoostedTreesRanker(n_folds=2, random_state=0, **params).fit(X, y, groups=ids)
    X, y, ids = queries(seed=1)
    assert model.score(X, y, groups=ids) > 0.87


def test_neither_the_order_of_the_rows_nor_the_form_of_the_ids_counts():
    X, y, ids = queries(3000, 200)
    model = BoostedTreesRanker(n_estimators=15, n_iter_no_change=3, random_state=0, n_jobs=1)
    expected = model.fit(X, y, groups=ids).predict(X)
    by_label = np.argsort(-y, kind="stable")
    model.set_params(n_jobs=3).fit(
        X[by_label], y[by_label], groups=[f"q{i}" for i in ids[by_label]]
    )
    assert_array_equal(model.predict(X), expected)
    for column in (ids + 2**60, [f"{i} kr" for i in ids], pd.to_datetime(ids, unit="D")):
        frame = pd.DataFrame(X, columns=list("abcd")).assign(query=column)
        model.set_params(query_feature="query").fit(frame, y)
        assert_array_equal(model.predict(frame), expected)
        assert model.feature_importances_[-1] == 0 and model.score(frame, y) > 0.9
    table = sparse.csr_array(np.column_stack([X, ids]))
    assert_array_equal(model.set_params(query_feature=4).fit(table, y).predict(table), expected)


def test_one_long_query_with_huge_labels():
    X, y, ids = queries(50_000, 1)
    model = BoostedTreesRanker(n_estimators=3).fit(X, y * 1000, groups=ids)
    assert model.score(X, y, groups=ids) > 0.6
    with pytest.warns(UserWarning, match="one group or query"):
        assert BoostedTreesRanker().fit(X[:500], y[:500], groups=ids[:500]).n_iter_ == 100


def test_folds_hold_whole_queries_and_routing_brings_the_ids():
    X, y, ids = queries()
    model = BoostedTreesRanker(n_estimators=5, cv=GroupKFold(3)).fit(X, y, groups=ids)
    assert np.isfinite(model.oof_prediction_).all()
    with config_context(enable_metadata_routing=True):
        scores = cross_validate(model, X, y, cv=GroupKFold(2), params={"groups": ids})
    assert scores["test_score"].min() > 0.7
    model.set_params(cv=None).fit(X, y, groups=ids, X_val=X, y_val=y, groups_val=ids)
    assert model.validation_score_[-1] == pytest.approx(model.score(X, y, groups=ids))


def test_errors_name_their_cause():
    X, y, ids = queries(100, 5)
    gap = np.where(np.arange(100) == 3, np.nan, ids)
    for params, arguments, message in [
        ({}, {}, "query id.*neither"),
        ({"query_feature": 0}, {"groups": ids}, "both"),
        ({}, {"groups": gap}, "missing value"),
        ({"query_feature": 4}, {"X": np.column_stack([X, gap])}, "one of them is missing"),
        ({}, {"groups": ids, "y": y - 1}, "cannot be negative"),
        ({"cv": KFold(2)}, {"groups": ids}, "query on both sides"),
        ({}, {"groups": ids, "X_val": X, "y_val": y}, "groups_val"),
        ({"early_stopping": True}, {"groups": 0 * ids}, "needs 2 groups or queries"),
    ]:
        with pytest.raises(ValueError, match=message):
            BoostedTreesRanker(**params).fit(**{"X": X, "y": y} | arguments)


def test_query_ids_may_be_uuids():
    X, y, ids = queries()
    X = pd.DataFrame(X, columns=list("abcd")).assign(query=ids)
    model = BoostedTreesRanker(query_feature="query", n_estimators=3, random_state=0)
    expected = model.fit(X, y).predict(X)
    X["query"] = [UUID(int=number) for number in ids.tolist()]
    assert_array_equal(model.fit(X, y).predict(X), expected)
    assert model.predict(X.iloc[0].to_dict()) == expected[0]
    with pytest.raises(ValueError, match="'k' parameter"):
        model.set_params(k=0).score(X, y)
