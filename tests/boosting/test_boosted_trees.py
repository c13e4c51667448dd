"""BoostedTreesClassifier and BoostedTreesRegressor as a user meets them."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from ensemble_core import BoostedTreesRegressor, InvalidParameterError
from ensemble_core._gbdt.config import Config, Sampling
from ensemble_core._gbdt.objective import Objective
from ensemble_core._gbdt.train import train
from ensemble_core._gbdt.trainer import Trainer
from ensemble_core._tree.config import TreeConfig
from tests.boosting.common import (
    GROWERS,
    assert_same_booster,
    classes_of,
    classifier,
    dataset_of,
    regressor,
    table,
)
from tests.test_processes import can_cap_memory, run

X, Y, W = table(600)
X_VAL, Y_VAL, W_VAL = table(300, seed=1)
EAGER = {"learning_rate": 0.7, "early_stopping": True, "n_iter_no_change": 4}
VARIANTS = {
    **GROWERS,
    "uniform": {"subsample": 0.5, "colsample_bytree": 0.8, "colsample_bynode": 0.7},
    "goss": {"sampling_method": "goss", "loss": "huber"},
    "mvs": {"sampling_method": "mvs", "loss": "quantile", "quantile": [0.1, 0.9]},
    "ordered": {"categorical_method": "ordered_target", "categorical_features": [3]},
    "stopping": {**EAGER, "random_state": np.random.RandomState(0)},
}
every_variant = pytest.mark.parametrize("params", VARIANTS.values(), ids=VARIANTS)


@every_variant
def test_a_warm_start_equals_one_longer_fit(params):
    model = regressor(30, **params)
    whole, resumed = clone(model).fit(X, Y, W), clone(model).set_params(warm_start=True)
    for n_estimators in (2, 11, 11, 30):
        resumed = pickle.loads(
            pickle.dumps(resumed.set_params(n_estimators=n_estimators).fit(X, Y, W))
        )
    assert_same_booster(resumed._booster, whole._booster)
    assert_array_equal(resumed.train_score_, whole.train_score_)
    assert_array_equal(resumed.validation_score_, whole.validation_score_)
    assert_array_equal(resumed.predict(X_VAL), whole.predict(X_VAL))


def test_a_warm_start_keeps_its_choices_and_refuses_another_problem():
    model = BoostedTreesRegressor(warm_start=True, max_depth=2).fit(X[:50], Y[:50])
    before = model.predict(X)
    many, targets, _ = table(3000)
    model.set_params(n_estimators=103, learning_rate=0.5).fit(many, targets)
    assert (model.n_iter_, model.do_early_stopping_) == (103, False)
    assert_array_equal(list(model.staged_predict(X))[99], before)
    with pytest.raises(ValueError, match="n_iter_=103"):
        model.set_params(n_estimators=5).fit(X, Y)
    with pytest.raises(ValueError, match="link"):
        model.set_params(n_estimators=200, loss="poisson").fit(X, Y)
    with pytest.raises(ValueError, match="classes"):
        classifier(warm_start=True).fit(X, Y > 1).fit(X, classes_of(Y, 3))


def test_a_warm_start_on_other_rows_stops_by_their_scores():
    model = regressor(50, warm_start=True, **EAGER).fit(X, Y)
    n_before, noisy = model.n_iter_, 100 * Y_VAL
    assert model.fit(X_VAL, noisy).n_iter_ > n_before
    assert model.score(X_VAL, noisy) > 0.5


@every_variant
def test_each_stage_is_a_shorter_fit(params):
    model = regressor(5, **params | {"early_stopping": False, "random_state": 0}).fit(X, Y)
    stages = list(model.staged_predict(X_VAL))
    assert len(stages) == model.n_iter_ == 5
    assert_array_equal(stages[4], model.predict(X_VAL))
    assert_array_equal(stages[4][7], model.predict(X_VAL[7:8])[0])
    assert_array_equal(stages[1], model.set_params(n_estimators=2).fit(X, Y).predict(X_VAL))


@pytest.mark.parametrize("labels", [["a", "b"], [3, 7, 100]])
def test_a_classifier_s_methods_agree(labels):
    model = classifier().fit(X, np.take(labels, classes_of(Y, len(labels))))
    raw, shares = model.decision_function(X), model.predict_proba(X)
    logits = np.column_stack([0 * raw, raw]) if len(labels) == 2 else raw
    assert_allclose(shares, special.softmax(logits, axis=1))
    assert_array_equal(model.predict(X), np.take(labels, shares.argmax(axis=1)))
    assert model.apply(X).shape == (600, 8, model.n_trees_per_iteration_)
    for name in ("decision_function", "predict", "predict_proba"):
        assert_array_equal(list(getattr(model, f"staged_{name}")(X))[-1], getattr(model, name)(X))


def test_class_weights_are_sample_weights():
    y = Y > 2
    weighted = classifier().fit(X, y, np.where(y, 5, 1))
    assert_same_booster(classifier(class_weight={True: 5}).fit(X, y)._booster, weighted._booster)
    assert_allclose(classifier(class_weight="balanced").fit(X, y)._booster.base, 0, atol=1e-12)


@pytest.mark.parametrize("grower", GROWERS.values(), ids=GROWERS)
@pytest.mark.parametrize("loss", ["squared_error", "poisson", "quantile", "huber"])
def test_a_whole_weight_is_the_row_repeated(grower, loss):
    repeats = np.random.default_rng(0).integers(4, size=600)
    model = regressor(4, loss=loss, min_samples_leaf=1, max_depth=3, max_bins=30, **grower)
    expected = model.fit(np.repeat(X, repeats, axis=0), np.repeat(Y, repeats)).predict(X_VAL)
    assert_allclose(model.fit(X, Y, repeats).predict(X_VAL), expected, rtol=1e-9)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber"])
@pytest.mark.parametrize("scale", [2.0**-300, 2.0**300])
def test_the_target_s_unit_changes_nothing(loss, scale):
    model = regressor(40, loss=loss, **EAGER)
    expected = model.fit(X, Y).predict(X)
    assert_allclose(model.fit(X, Y * scale).predict(X) / scale, expected, rtol=1e-9)


@pytest.mark.parametrize("loss", ["squared_error", "huber", "gamma"])
def test_several_outputs_are_separate_boosters(loss):
    targets = np.column_stack([Y, 1 / Y])
    expected = [regressor(loss=loss).fit(X, y, W).predict(X) for y in targets.T]
    assert_array_equal(regressor(loss=loss).fit(X, targets, W).predict(X).T, expected)


def test_a_list_of_one_quantile_gives_one_column():
    expected = regressor(loss="quantile", quantile=0.2).fit(X, Y).predict(X)[:, None]
    model = regressor(loss="quantile", quantile=[0.2]).fit(X, Y)
    assert_array_equal(model.predict(X), expected, strict=True)


def test_several_quantiles_cover_their_shares():
    (X, y, _), (X_test, y_test, _) = table(4000), table(4000, seed=1)
    model = regressor(60, loss="quantile", quantile=[0.9, 0.1, 0.5], max_depth=3).fit(X, y)
    assert_allclose(
        (y_test[:, None] <= model.predict(X_test)).mean(axis=0), model.quantile, atol=0.04
    )


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_a_loss_function_reproduces_the_built_in_one(method):
    def log_loss(y, raw):
        p = special.softmax(raw, axis=1) if raw.ndim == 2 else special.expit(raw)
        return p - (np.eye(3)[y] if raw.ndim == 2 else y), p * (1 - p)

    shared = {"tree_method": method, "base_score": 0}
    for y in (Y, np.column_stack([Y, -Y])):
        ours = regressor(loss=lambda y, raw: (raw - y, 1), **shared).fit(X, y, W)
        assert_allclose(ours.predict(X), regressor(**shared).fit(X, y, W).predict(X))
    for y in (classes_of(Y, 2), classes_of(Y, 3)):
        ours, built_in = classifier(loss=log_loss, **shared), classifier(**shared)
        assert_allclose(ours.fit(X, y, W).predict_proba(X), built_in.fit(X, y, W).predict_proba(X))


def test_a_loss_function_stops_early_only_by_a_score():
    model = regressor(100, loss=lambda y, raw: (raw - y, np.ones_like(y)), **EAGER)
    with pytest.raises(ValueError, match="needs `scoring`"):
        model.fit(X, Y)
    assert model.set_params(scoring="r2").fit(X, Y).n_iter_ < 50


@pytest.mark.parametrize("scoring", ["loss", "neg_mean_absolute_error", None])
def test_early_stopping_keeps_the_best_round(scoring):
    model = regressor(100, scoring=scoring, **EAGER)
    model.fit(X, Y, X_val=X_VAL, y_val=Y_VAL, sample_weight_val=W_VAL)
    whole = clone(model).set_params(early_stopping=False)
    whole.fit(X, Y, X_val=X_VAL, y_val=Y_VAL, sample_weight_val=W_VAL)
    assert whole.n_iter_ == 100 > model.n_iter_ + 4
    assert model.n_iter_ == whole.validation_score_[: model.n_iter_ + 5].argmax()
    assert_same_booster(model._booster, whole._booster.first(model.n_iter_))
    name, factor = {"loss": ("neg_mean_squared_error", 0.5), None: ("r2", 1)}.get(
        scoring, (scoring, 1)
    )
    expected = factor * get_scorer(name)(model, X_VAL, Y_VAL, sample_weight=W_VAL)
    assert model.validation_score_[-1] == pytest.approx(expected)
    assert len(model.train_score_) == len(model.validation_score_) == model.n_iter_ + 1


def test_tol_and_patience_decide_when_to_stop():
    def n_iter(**params):
        params = {"early_stopping": True, "validation_fraction": None} | params
        return regressor(60, **params).fit(X, Y).n_iter_

    assert n_iter(tol=0.05, n_iter_no_change=1) < n_iter(tol=0.05, n_iter_no_change=9) < n_iter()


def test_the_random_split_is_stratified_and_reaches_a_scorer_as_it_was_given():
    frame = pd.DataFrame({"x": X[:, 0], "kind": np.where(X[:, 1] > 0, "p", "q")})
    y = np.where(np.arange(600) == 0, "lone", np.where(np.arange(600) <= 100, "few", "many"))
    seen = []

    def scorer(model, X, y, sample_weight):
        assert_array_equal(model.predict_proba(X), model.predict_proba(X.copy()))
        seen.append((X.index, y))
        return model.score(X, y)

    weights = (np.arange(600) < 501) * 1.0
    classifier(2, early_stopping=True, validation_fraction=0.2, scoring=scorer).fit(
        frame, y, weights
    )
    (train, _), (held, labels) = seen[:2]
    assert sorted([*train, *held]) == list(range(501))
    assert_array_equal(labels, y[held])
    assert pd.Series(labels).value_counts().to_dict() == {"many": 81, "few": 20}


def test_a_scorer_sees_a_sample_of_many_training_rows():
    X, y, _ = table(30_000)
    model = classifier(2, scoring="roc_auc").fit(X, y > 3)
    expected = roc_auc_score(y > 3, model.decision_function(X))
    assert 0 < abs(model.train_score_[-1] - expected) < 0.02


def test_auto_stops_early_only_where_the_number_of_rounds_is_open():
    X, y, _ = table(2000)
    assert 20 < BoostedTreesRegressor(random_state=0).fit(X, y).n_iter_ < 500
    assert not regressor(3).fit(X, y).do_early_stopping_
    assert regressor(3).fit(X, y, X_val=X_VAL, y_val=Y_VAL).do_early_stopping_


@pytest.mark.parametrize("params", [{}, VARIANTS["ordered"], GROWERS["exact"]])
def test_validation_rows_may_be_sparse_and_have_weight_zero(params):
    is_kept = np.arange(300) % 3 > 0
    model = regressor(early_stopping=False, **params)
    expected = model.fit(X, Y, X_val=X_VAL[is_kept], y_val=Y_VAL[is_kept]).validation_score_
    errors = (model.predict(X_VAL) - Y_VAL)[is_kept]
    assert -expected[-1] == pytest.approx(np.mean(errors**2) / 2)
    for X_val in (X_VAL, sparse.csc_array(X_VAL)):
        model.fit(X, Y, X_val=X_val, y_val=Y_VAL, sample_weight_val=is_kept)
        assert_array_equal(model.validation_score_, expected)
    expected = model.set_params(**EAGER).fit(X, Y).predict(X)
    assert_array_equal(model.fit(sparse.csr_array(X), Y).predict(X), expected)


def test_validation_rows_pass_through_a_pipeline():
    scaler = StandardScaler().fit(X)
    expected = regressor(50, **EAGER)
    expected.fit(scaler.transform(X), Y, X_val=scaler.transform(X_VAL), y_val=Y_VAL)
    with sklearn.config_context(enable_metadata_routing=True):
        model = clone(expected).set_fit_request(X_val=True, y_val=True)
        steps = [("scale", StandardScaler()), ("boost", model)]
        Pipeline(steps, transform_input=["X_val"]).fit(X, Y, X_val=X_VAL, y_val=Y_VAL)
    assert_array_equal(model.validation_score_, expected.validation_score_)


def test_an_offset_and_the_losses_of_a_sample():
    options = {"sampling": Sampling(share=0.5), "base_score": 0}
    config = Config(Objective("squared_error"), TreeConfig("newton", max_depth=2), **options)
    offset = np.sin(Y)[:, None]
    trainer = Trainer(replace(dataset_of(X, Y, W), offset=offset), config)
    trainer.add_sample_losses()
    (scores,) = train([trainer], 1).scores()
    inside = trainer.training.shard.is_sampled
    before, after = (
        (raw[:, 0] - Y) ** 2 / 2 for raw in (offset, trainer.booster().raw(X, 1, offset))
    )
    cases = [(after, inside), (after, ~inside), (before, ~inside)]
    found = [*scores, trainer.native.first_sample_loss]
    assert_allclose(found, [np.average(e, weights=W * rows) for e, rows in cases])


@pytest.mark.parametrize("grower", GROWERS.values(), ids=GROWERS)
def test_importances_point_at_the_signal(grower):
    importances = (
        regressor(**grower).fit(X, np.nan_to_num(3 * X[:, 2] + X[:, 0])).feature_importances_
    )
    assert importances.sum() == pytest.approx(1)
    assert importances[2] > importances[0] > importances[[1, 3]].max()
    assert not regressor(**grower).fit(X, np.ones(600)).feature_importances_.any()


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_separable_rows_stay_finite_without_any_penalty(method):
    wild = {"reg_lambda": 0, "min_child_weight": 0, "learning_rate": 1, "tree_method": method}
    x = np.arange(30.0)[:, None]
    for y in (x[:, 0] // 15, x[:, 0] // 10):
        model = classifier(900, **wild).fit(x, y)
        assert np.isfinite(model.decision_function(x)).all()
        assert model.score(x, y) == 1
    for loss, y in [("poisson", 1e9 * (x[:, 0] > 28)), ("gamma", 10 ** (x[:, 0] - 15))]:
        assert_allclose(regressor(200, loss=loss, **wild).fit(x, y).predict(x), y, 1e-3, 1e-6)


@pytest.mark.parametrize("method", ["hist", "exact"])
@pytest.mark.parametrize(("y", "base"), [([0, 1, 1], -720), ([0, 1, 2], [720, 0, 0])])
def test_a_newton_step_on_a_confident_error_is_finite(method, y, base):
    model = classifier(3, tree_method=method, base_score=base, reg_lambda=0, min_child_weight=0)
    assert np.isfinite(model.fit(np.eye(3), y, [1, 1e3, 1e6]).decision_function(np.eye(3))).all()


def test_digits_reach_the_accuracy_of_xgboost():
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    shape = {
        "grow_policy": "depthwise",
        "max_depth": 5,
        "min_samples_leaf": 1,
        "min_child_weight": 1,
    }
    assert classifier(20, learning_rate=0.3, **shape).fit(X, y).score(X_test, y_test) > 0.94


@pytest.mark.filterwarnings("error")
def test_numpy_scalars_are_plain_parameters():
    plain = {"max_bins": 200, "validation_fraction": 120, "subsample": 0.5, "loss": "huber"}
    kinds = (np.uint8, np.int8, np.float16, np.str_)
    narrow = {name: kind(plain[name]) for name, kind in zip(plain, kinds, strict=True)}
    first, second = (regressor(early_stopping=True, **p).fit(X, Y) for p in (plain, narrow))
    assert_same_booster(first._booster, second._booster)


def test_a_damaged_pickle_is_refused():
    rebuild, (kind, version, state) = regressor().fit(X, Y)._booster.__reduce_ex__(5)
    with pytest.raises(ValueError, match="damaged"):
        rebuild(kind, version, state | {"n_inputs": 1})
    with pytest.raises(ValueError, match="damaged"):
        rebuild(kind, version, state | {"rates": state["rates"][1:]})


@pytest.mark.parametrize(
    ("params", "fit", "message"),
    [
        ({"tree_method": "exact", "grow_policy": "symmetric"}, {}, "Symmetric"),
        ({"tree_method": "exact", "sampling_method": "mvs"}, {}, "MVS"),
        ({"sampling_method": "goss", "top_rate": 0.7, "other_rate": 0.5}, {}, "top_rate"),
        ({"loss": "gamma"}, {"y": Y - Y.min()}, "strictly positive"),
        ({"loss": "poisson"}, {"y": 0 * Y}, "sum\\(y\\) > 0"),
        ({"loss": "tweedie"}, {"X_val": X, "y_val": -Y}, "non-negative"),
        ({"loss": "quantile", "quantile": [0.1, 0.9]}, {"y": np.c_[Y, Y]}, "one target"),
        ({"loss": lambda y, raw: raw - y}, {}, "a pair"),
        ({"loss": lambda y, raw: (raw[1:], y)}, {}, "gradient has shape"),
        ({"loss": lambda y, raw: (raw, y * np.nan)}, {}, "hessian contains NaN"),
        ({"base_score": [1, 2]}, {}, "base_score"),
        ({"monotonic_cst": [1]}, {}, "monotonic_cst"),
        ({"interaction_cst": [[0, 9]]}, {}, "indices"),
        ({"interaction_cst": [0, 1]}, {}, "sequence"),
        ({"early_stopping": True, "validation_fraction": 600}, {}, "validation_fraction"),
        ({"scoring": "no such score"}, {}, "scoring"),
        ({}, {"X_val": X}, "together"),
        ({}, {"X_val": X, "y_val": Y[1:]}, "validation targets"),
        ({}, {"X_val": X[:, 1:], "y_val": Y}, "3 features"),
        ({}, {"y": Y * 1e200}, "overflowed"),
    ],
)
def test_errors_name_their_cause(params, fit, message):
    with pytest.raises(ValueError, match=message):
        regressor(**params).fit(**{"X": X, "y": Y} | fit)


def test_errors_of_a_classifier():
    with pytest.raises(ValueError, match="multiclass"):
        classifier(monotonic_cst=[1, 0, 0, 0]).fit(X, classes_of(Y, 3))
    with pytest.raises(ValueError, match="unseen labels"):
        classifier().fit(X, classes_of(Y, 2), X_val=X, y_val=classes_of(Y, 3))


@pytest.mark.parametrize("make", [classifier, regressor])
def test_every_parameter_has_a_rule(make):
    for name in make().get_params():
        with pytest.raises(InvalidParameterError, match=name):
            make(**{name: object()}).fit(X, Y > 1)


@can_cap_memory
def test_ctrl_c_and_a_failed_allocation_leave_the_model_as_it_was():
    # One tree with a leaf for each row, and 16 MB of histogram a node, would take many minutes.
    script = """
        import os, resource, signal, threading
        import numpy as np
        from ensemble_core import BoostedTreesRegressor
        model = BoostedTreesRegressor(n_estimators=1, n_jobs=2).fit([[0], [1]], [5, 5])
        model.set_params(max_leaves=None, min_samples_leaf=1, max_bins=65535, reg_lambda=0)
        X = np.random.default_rng(0).normal(size=(65535, 17))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(2, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            model.fit(X[:, 1:], X[:, 0])
        except KeyboardInterrupt:
            print(*model.predict([[1]]))
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**29, resource.RLIM_INFINITY))
        try:
            model.set_params(grow_policy="symmetric", max_depth=16).fit(X[:, 1:], X[:, 0])
        except MemoryError:
            print(*model.predict([[1]]))
    """
    assert run(script).split() == ["5.0", "5.0"]


def test_each_target_may_have_its_own_huber_delta():
    X, y, _ = table(200)
    both = regressor(loss="huber", huber_delta=[0.1, 2]).fit(X, np.column_stack([y, y])).predict(X)
    for column, delta in zip(both.T, (0.1, 2), strict=True):
        assert_allclose(column, regressor(loss="huber", huber_delta=delta).fit(X, y).predict(X))
    with pytest.raises(ValueError, match="huber_delta has 2 values, but y has 1 targets"):
        regressor(loss="huber", huber_delta=[0.1, 2]).fit(X, y)


@pytest.mark.parametrize(
    ("params", "weight", "leaf"),
    [
        ({"reg_lambda": 1}, 0.25, 2.5 / 1.25),
        ({"reg_lambda": 0, "reg_alpha": 1}, 0.25, 1.5 / 0.25),
        ({"reg_lambda": 0, "leaf_penalty": 24}, 0.25, 10),
        ({"reg_lambda": 0, "leaf_penalty": 26}, 0.25, 0),
        ({"reg_lambda": 0, "min_child_weight": 0.3}, 0.25, 0),
        ({"reg_lambda": 1}, 5e-324, 0),
        ({"min_child_weight": 1e-3}, 1e-9, 0),
        ({}, 1e-9, 5),
    ],
)
@pytest.mark.parametrize("tree_method", ["hist", "exact"])
def test_only_default_limits_meet_lifted_weights(params, weight, leaf, tree_method):
    model = BoostedTreesRegressor(
        n_estimators=1, learning_rate=1, tree_method=tree_method, **params
    )
    model.fit([[0], [1]], [-10, 10], sample_weight=[weight] * 2)
    assert model.predict([[1]])[0] == pytest.approx(leaf)


@pytest.mark.parametrize("params", [{"n_iter_no_change": 2}, {"validation_fraction": 0.3}])
def test_a_parameter_of_early_stopping_turns_it_on(params):
    X, y = np.random.default_rng(0).normal(size=(2, 200, 1))
    model = BoostedTreesRegressor(n_estimators=100, random_state=0, **params).fit(X, y[:, 0])
    assert model.do_early_stopping_
    assert model.n_iter_ < 50


def test_holding_nothing_out_does_not_turn_early_stopping_on():
    model = BoostedTreesRegressor(n_estimators=2, validation_fraction=None)
    assert not model.fit([[0], [1]], [0, 1]).do_early_stopping_


def test_a_recipe_repeats_the_fit_under_small_weights():
    X, weights = np.random.default_rng(0).normal(size=(200, 2)), np.full(200, 1 / 200)
    model = BoostedTreesRegressor(n_estimators=9).fit(X, X[:, 0], weights)
    used = {name: model.recipes_[0][name] for name in ("reg_lambda", "min_child_weight")}
    again = BoostedTreesRegressor(n_estimators=9, **used).fit(X, X[:, 0], weights)
    assert again.predict(X) == pytest.approx(model.predict(X))


def test_a_loss_that_underflows_cannot_stop_a_fit_in_silence():
    X = np.random.default_rng(0).normal(size=(200, 1))
    with pytest.raises(ValueError, match="Scale up the targets"):
        BoostedTreesRegressor().fit(X, X[:, 0] * 1e-170)
