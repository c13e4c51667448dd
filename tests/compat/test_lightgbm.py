"""LightGBM's interface, side by side with LightGBM."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ensemble_core.compat.lightgbm as lgb

from .common import COUNTS, HOLED, SIZES, THREE, TWO, TWO_VAL, WEIGHTS, X_VAL, X, Y, logistic

real = pytest.importorskip("lightgbm")
BOTH = (lgb, real)
SMALL = {"num_leaves": 4, "min_data": 1, "num_threads": 1, "verbose": -1}
MULTI = {"objective": "multiclass", "num_class": 3}


def trained(params, data=HOLED, y=Y, **fields):
    sets = [module.Dataset(data, y, **fields) for module in BOTH]
    return [m.train(SMALL | params, rows, 4, [rows]) for m, rows in zip(BOTH, sets, strict=True)]


@pytest.mark.parametrize(
    ("params", "y"),
    [
        ({"objective": "fair", "fair_c": 3}, Y),
        ({"objective": "poisson", "poisson_max_delta_step": 0.3}, COUNTS),
        ({"objective": "gamma", "metric": "gamma,gamma_deviance,mape,huber,quantile"}, COUNTS + 1),
        ({"objective": "tweedie", "tweedie_variance_power": 1.2}, COUNTS),
        ({"objective": "binary", "sigmoid": 2, "metric": "auc,binary_error,binary"}, TWO),
        ({"objective": "binary", "is_unbalance": True}, (Y > -1) * 1),
        ({"objective": "xentropy", "metric": "xentropy,kldiv"}, THREE / 2),
        ({"objective": "ova", "num_class": 3}, THREE),
        (MULTI | {"metric": "multi_error,auc_mu", "multi_error_top_k": 2}, THREE),
        ({"reg_sqrt": True}, Y),
        ({"lambda_l1": 5, "max_delta_step": 0.7}, Y),
        ({"use_missing": False}, Y),
        ({"interaction_constraints": [[0], [1, 3]]}, Y),
        (
            {
                "boosting": "dart",
                "drop_rate": 1,
                "skip_drop": 0,
                "uniform_drop": True,
                "boost_from_average": False,
            },
            Y,
        ),
    ],
)
def test_a_parameter_has_lightgbms_meaning(params, y):
    ours, theirs = trained(params, HOLED, y, weight=WEIGHTS)
    assert_allclose(
        ours.predict(HOLED, raw_score=True), theirs.predict(HOLED, raw_score=True), atol=1e-5
    )
    assert ours.best_score["training"] == pytest.approx(
        dict(theirs.best_score["training"]), rel=1e-4
    )
    loaded = real.Booster(model_str=ours.model_to_string())
    assert_allclose(loaded.predict(HOLED), ours.predict(HOLED), atol=1e-12)


@pytest.mark.parametrize(
    "asked",
    [
        {"start_iteration": 1, "num_iteration": 2},
        {"pred_leaf": True},
        {"pred_contrib": True},
        {"pred_early_stop": True, "pred_early_stop_freq": 1, "pred_early_stop_margin": 0.5},
    ],
)
def test_every_kind_of_prediction_is_lightgbms(asked):
    ours, theirs = trained(MULTI, y=THREE)
    assert_allclose(ours.predict(HOLED, **asked), theirs.predict(HOLED, **asked), atol=1e-5)


def test_importances_and_tables_are_lightgbms():
    ours, theirs = trained({})
    for kind in ("split", "gain"):
        assert_allclose(
            ours.feature_importance(kind, 3), theirs.feature_importance(kind, 3), rtol=1e-4
        )
    table, expected = ours.trees_to_dataframe(), theirs.trees_to_dataframe()
    assert list(table) == list(expected)
    same = ["node_index", "node_depth", "left_child", "parent_index", "split_feature", "count"]
    assert table[same].equals(expected[same])
    assert_allclose(table[["value", "weight"]], expected[["value", "weight"]], atol=1e-4)
    assert list(ours.dump_model()) == list(theirs.dump_model())
    assert ours.upper_bound() == pytest.approx(theirs.upper_bound())


@pytest.mark.parametrize(
    ("params", "data", "fields"),
    [
        ({}, X - 12.5, {}),
        ({"zero_as_missing": True}, np.nan_to_num(HOLED - 9.5), {}),
        ({}, X, {"init_score": X[:, 3] / 9}),
    ],
    ids=["new NaN", "zeros", "init_score"],
)
def test_a_table_is_read_as_in_lightgbm(params, data, fields):
    ours, theirs = trained(params, data, **fields)
    holed = np.where(np.isnan(HOLED), np.nan, data)
    assert_allclose(ours.predict(holed), theirs.predict(holed), atol=1e-5)


def test_a_model_is_continued_refitted_and_edited_as_in_lightgbm():
    def changed(module, booster):
        longer = module.train(SMALL, module.Dataset(X_VAL, Y), 2, init_model=booster)
        return longer.refit(X, COUNTS, decay_rate=0.6).set_leaf_output(1, 2, 5.0).predict(X)

    assert_allclose(*map(changed, BOTH, trained({}, X)), atol=1e-5)


def test_a_booster_goes_round_by_round():
    booster = lgb.Booster(SMALL, lgb.Dataset(X, Y))
    assert not any(booster.update() for _ in range(5))
    expected = trained({}, X)[1].predict(X)
    assert_allclose(
        pickle.loads(pickle.dumps(booster.rollback_one_iter())).predict(X), expected, atol=1e-5
    )


@pytest.mark.filterwarnings("ignore")
def test_a_users_objective_gets_the_weights_and_its_metric_the_margins():
    def mean(y, scores):
        return "mean", scores.mean(), True

    ours, theirs = (
        module.LGBMClassifier(objective=logistic, n_estimators=3, **SMALL, min_child_samples=1).fit(
            X, TWO, WEIGHTS, eval_X=X_VAL, eval_y=TWO_VAL, eval_metric=mean
        )
        for module in BOTH
    )
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    assert_allclose(*(each.evals_result_["valid_0"]["mean"] for each in (ours, theirs)), atol=1e-5)


def test_balanced_classes_count_rows_and_not_weights():
    ours, theirs = (
        module.LGBMClassifier(
            class_weight="balanced", n_estimators=3, **SMALL, min_child_samples=1
        ).fit(X, TWO, 1 + 5 * TWO * WEIGHTS)
        for module in BOTH
    )
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


def test_each_feature_can_have_its_own_bins():
    model = lgb.train({"max_bin_by_feature": [2, 20, 3, 20]}, lgb.Dataset(X, Y), 20)
    counts = model.trees_to_dataframe().groupby("split_feature").threshold.nunique().tolist()
    assert (counts[0], counts[2]) == (1, 2) and counts[1] > 5


def test_a_forest_averages_its_trees():
    ours, theirs = trained(
        {"boosting": "rf", "feature_fraction": 0.999, "objective": "binary"}, X[:, :1], TWO
    )
    for asked in ({}, {"raw_score": True}):
        assert_allclose(
            ours.predict(X[:, :1], **asked), theirs.predict(X[:, :1], **asked), atol=1e-5
        )


def test_lambdarank_is_lightgbms():
    ours, theirs = trained(
        {"objective": "lambdarank", "metric": "ndcg,map", "eval_at": [3]}, X, THREE, group=SIZES
    )
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)
    assert ours.best_score["training"] == pytest.approx(dict(theirs.best_score["training"]))


def test_cv_is_lightgbms():
    ours, theirs = (
        m.cv(
            SMALL | {"objective": "binary"},
            m.Dataset(X, TWO),
            3,
            nfold=3,
            eval_train_metric=True,
            callbacks=[m.reset_parameter(learning_rate=[1, 0.5, 0.1])],
        )
        for m in BOTH
    )
    assert list(ours) == list(theirs)
    assert_allclose(list(ours.values()), list(theirs.values()), atol=5e-3)


def test_lightgbm_reads_our_file_of_a_frame_with_categories():
    frame = pd.DataFrame(
        {
            "a": X[:, 0],
            "b": pd.Categorical(X[:, 2].astype(str)),
            "c": pd.Categorical(X[:, 1], ordered=True),
        }
    )
    ours = lgb.train(SMALL, lgb.Dataset(frame, Y), 9)
    later = frame[frame.b != "1.0"].apply(
        lambda c: c if c.name == "a" else c.cat.remove_unused_categories()
    )
    assert ours.feature_importance().all()
    assert_allclose(
        real.Booster(model_str=ours.model_to_string()).predict(later), ours.predict(later)
    )
    assert_array_equal(ours.predict(later), ours.predict(frame)[later.index])


def test_a_file_brings_its_labels_and_weights(tmp_path):
    np.savetxt(tmp_path / "rows", np.column_stack([Y, X]), delimiter="\t")
    np.savetxt(tmp_path / "rows.weight", WEIGHTS)
    expected = trained({}, X, weight=WEIGHTS)[0].predict(X)
    assert_allclose(
        lgb.train(SMALL, lgb.Dataset(tmp_path / "rows"), 4).predict(tmp_path / "rows"), expected
    )


def test_lightgbms_own_parameters_are_accepted():
    assert (
        lgb.LGBMClassifier(**real.LGBMClassifier(n_estimators=9).get_params())
        .fit(X, THREE)
        .score(X, THREE)
        > 0.6
    )


@pytest.mark.parametrize("penalty", [0, 0.1])
def test_position_bias_is_learned_as_in_lightgbm(penalty):
    params = {"objective": "lambdarank", "lambdarank_position_bias_regularization": penalty}
    shown = np.arange(600) % 20
    clicks = (THREE + (shown < 5)).astype(float)
    ours, theirs = trained(params, X, clicks, group=SIZES, position=shown)
    plain = trained(params, X, clicks, group=SIZES)[0]
    error = abs(ours.predict(X) - theirs.predict(X)).max()
    assert error < 2e-4 < abs(plain.predict(X) - theirs.predict(X)).max() / 10
    with pytest.raises(ValueError, match="599 positions, but 600 rows"):
        lgb.train(params, lgb.Dataset(X, clicks, group=SIZES, position=shown[1:]))


def test_bagging_by_class_shifts_the_odds_by_its_chances():
    params = {"objective": "binary", "neg_bagging": 0.25, "bagging_freq": 1, "eta": 0.2}
    data, y = np.arange(4000).reshape(-1, 1) % 2, np.arange(4000) // 2 % 2
    for module in BOTH:
        booster = module.train(SMALL | params, module.Dataset(data, y), 40)
        assert_allclose(booster.predict(data[:2]), 0.8, atol=0.02)
    with pytest.raises(ValueError, match="needs objective='binary'"):
        lgb.train(params | {"objective": "l2"}, lgb.Dataset(data, y))


def test_bagging_by_query_fits_whole_queries():
    params = {"bagging_by_query": True, "bagging": 0.5, "bagging_freq": 1, "eta": 1}
    params |= {"num_leaves": 99, "boost_from_average": False, "min_data_in_bin": 1}
    data, queries = np.arange(600).reshape(-1, 1) % 2, np.arange(600) // 20
    rows = lgb.Dataset(data, queries + 100 * data[:, 0], group=SIZES)
    means = [lgb.train(SMALL | params | {"seed": k}, rows, 1).predict([[0], [1]]) for k in (0, 1)]
    assert_allclose(np.diff(means), 100, atol=1e-4)  # both leaves saw the same queries
    assert means[0][0] != means[1][0]


def test_forced_bins_give_the_thresholds(tmp_path):
    path, data = tmp_path / "bins.json", np.arange(1.0, 101).reshape(-1, 1)
    path.write_text('[{"feature": 0, "bin_upper_bound": [20.25, 60.25]}]')
    params = {"forcedbins_filename": path, "max_bin": 7, "num_leaves": 9}
    for booster in trained(params, data, data[:, 0]):
        cuts = set(booster.trees_to_dataframe().threshold.dropna().round(2))
        assert {20.25, 60.25} < cuts
        assert len(cuts) == 5
    path.write_text('{"feature": 0}')
    with pytest.raises(ValueError, match="JSON list"):
        lgb.train(params, lgb.Dataset(data, data[:, 0]))


@pytest.mark.parametrize("params", [{}, {"lambda_l2": 30, "lambda_l1": 2}])
def test_path_smoothing_gives_the_leaves_of_lightgbm(params):
    data = X[:, :2] > 10
    y = 4 * data[:, 0] + data[:, 1] + WEIGHTS / 10
    ours, theirs = trained(params | {"path_smooth": 50}, data * 1.0, y)
    assert_allclose(ours.predict(data * 1.0), theirs.predict(data * 1.0), atol=1e-5)
    assert ours.best_score["training"]["l2"] == pytest.approx(
        np.mean((ours.predict(data) - y) ** 2)
    )
    served = real.Booster(model_str=ours.model_to_string())
    assert_allclose(served.predict(data * 1.0), ours.predict(data * 1.0))
    with pytest.raises(ValueError, match="path_smooth is not supported with"):
        lgb.train({"path_smooth": 1, "mc": [1, 0]}, lgb.Dataset(data, y))


@pytest.mark.parametrize("weight", [None, WEIGHTS[:9]])
@pytest.mark.parametrize("alpha", [0.02, 0.3, 0.5, 0.95])
def test_a_quantile_starts_where_lightgbm_does(alpha, weight):
    params = {"objective": "quantile", "alpha": alpha}
    ours, theirs = trained(params, np.zeros((9, 1)), Y[:9], weight=weight)
    assert_allclose(ours.predict([[0]]), theirs.predict([[0]]), atol=1e-5)
