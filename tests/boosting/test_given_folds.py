"""``cv``, ``groups`` and the out-of-fold predictions."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

import ensemble_core as ec
from ensemble_core import BoostedTreesClassifier, BoostedTreesRegressor
from ensemble_core._gbdt.trainer import Trainer


def patients(n_rows=600, n_groups=30):
    """The features tell the groups apart, and the target is each group's own noise."""
    rng = np.random.default_rng(0)
    groups = rng.integers(n_groups, size=n_rows)
    X = rng.normal(size=(n_groups, 3))[groups] + rng.normal(0, 0.01, (n_rows, 3))
    return X, rng.normal(size=n_groups)[groups], groups


@pytest.mark.parametrize("n_groups", [2, 3, 30])
@pytest.mark.parametrize("params", [{}, {"n_folds": 1}, {"cv": 2}, {"cv": GroupKFold(2)}])
def test_no_group_lies_on_both_sides(monkeypatch, params, n_groups):
    X, y, groups = patients(n_groups=n_groups)
    sides, add = [], Trainer.add_eval_set

    def spy(trainer, held):
        sides.append([set(groups[rows.places]) for rows in (trainer.training.dataset, held)])
        return add(trainer, held)

    monkeypatch.setattr(Trainer, "add_eval_set", spy)
    labels = np.where(groups == 0, 2, X[:, 0] > np.median(X[:, 0]))  # one class has only one group
    BoostedTreesRegressor(random_state=0, **params).fit(X, y, groups=groups)
    if n_groups > 3:
        model = BoostedTreesClassifier(random_state=0, **params).fit(X, labels, groups=groups)
        assert params or (model.predict(X[groups == 0]) == 2).any()
    assert sides and all(kept and held and not kept & held for kept, held in sides)


def test_groups_make_the_out_of_fold_predictions_honest():
    X, y, groups = patients()
    model = BoostedTreesRegressor(random_state=0)
    assert np.mean((model.fit(X, y).oof_prediction_ - y) ** 2) < 0.1 * y.var()
    assert np.mean((model.fit(X, y, groups=groups).oof_prediction_ - y) ** 2) > 0.7 * y.var()


def test_time_folds_still_learn_from_the_newest_rows():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(1200), rng.normal(size=1200)])
    y = 2 * X[:, 1] + 3 * (X[:, 0] > 1050)
    model = BoostedTreesRegressor(cv=TimeSeriesSplit(3), random_state=0).fit(X, y)
    assert model.predict([[1300, 0]]) == pytest.approx(3, abs=0.5)
    assert_array_equal(np.isnan(model.oof_prediction_), np.arange(1200) < 300)
    one = BoostedTreesRegressor(cv=[(range(900), range(900, 1200))], random_state=0).fit(X, y)
    assert one.predict([[1300, 0]]) == pytest.approx(3, abs=0.7)


def test_out_of_fold_rows_keep_their_places_and_stay_out_of_files(tmp_path):
    X, y, _ = patients()
    weights = np.arange(600) % 5
    model = BoostedTreesClassifier(cv=KFold(3), n_estimators=20).fit(X, y > 0, weights)
    shares = model.oof_prediction_
    assert_array_equal(np.isnan(shares[:, 1]), weights == 0)
    assert np.mean((shares[:, 1] > 0.5) == (y > 0), where=weights > 0) > 0.95
    assert_array_equal(pickle.loads(pickle.dumps(model)).oof_prediction_, shares)
    ec.save(model, tmp_path / "model")
    assert not hasattr(ec.load(tmp_path / "model"), "oof_prediction_")
    assert np.isnan(model.set_params(cv=None).fit(X, y > 0).oof_prediction_).all()
    model.set_params(validation_fraction=60).fit(X, y > 0)
    assert np.isfinite(model.oof_prediction_[:, 0]).sum() == 60


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"cv": [([0, 1, 2], [2, 3])]}, "overlap.*row 2"),
        ({"cv": [([0, 1], [600])]}, "from 0 to 599"),
        ({"cv": [([0, 1], [])]}, "no row"),
        ({"cv": [([0, 0, 1], [2])]}, "twice"),
        ({"cv": []}, "no splits"),
        ({"cv": GroupKFold(2)}, "groups"),
        ({"cv": 3, "n_folds": 2}, "n_folds"),
        ({"cv": 3, "early_stopping": False}, "early_stopping"),
    ],
)
def test_errors_name_their_cause(params, message):
    with pytest.raises(ValueError, match=message):
        BoostedTreesRegressor(**params).fit(*patients()[:2])


def test_groups_may_be_a_table_of_one_column():
    X, y, groups = patients()
    model = BoostedTreesRegressor(cv=2, n_estimators=3, random_state=0)
    expected = model.fit(X, y, groups=groups).oof_prediction_
    assert_array_equal(model.fit(X, y, groups=groups[:, None]).oof_prediction_, expected)


def test_a_single_group_warns_that_nothing_stops_the_fit():
    X, y, groups = patients()
    with pytest.warns(UserWarning, match="one group or query"):
        BoostedTreesRegressor().fit(X, y, groups=0 * groups)
