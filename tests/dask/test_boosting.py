"""A booster fitted on a cluster has the bits of the local one."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ensemble_core as ec
from ensemble_core.dask import fit
from ensemble_core.dask._session import Capacity, Session
from tests.boosting.common import assert_same_booster, classifier, regressor, table
from tests.common import monitor_of
from tests.dask.common import assert_fits_as_locally, assert_nothing_left, frame, spread

X, T = frame()
SETS = {"categorical_method": "partition", "n_estimators": 4, "max_leaves": 8}
STOPS = {"early_stopping": True, "n_folds": 1, "n_iter_no_change": 2, "learning_rate": 0.9}
CASES = {
    "depthwise": (regressor(**SETS, grow_policy="depthwise"), "value", None),
    "sampled": (
        classifier(**SETS, subsample=0.6, colsample_bytree=0.8, colsample_bynode=0.5),
        "two",
        T.weight,
    ),
    "classes": (classifier(**SETS, grow_policy="symmetric", max_depth=3), "three", None),
    "balanced": (
        classifier(**SETS, class_weight="balanced", reg_alpha=1e-3),
        "three",
        T.weight * 1e-3,
    ),
    "dropped": (classifier(**SETS, class_weight={"rare": 0}), "three", T.weight * (X.a > -1)),
    "constrained": (
        regressor(**SETS, loss="gamma", monotonic_cst={"a": 1}, interaction_cst=[[0, 1], [2, 3]]),
        "value",
        None,
    ),
    "targets": (regressor(**SETS, splitter="random"), ["value", "weight"], None),
    "stops": (regressor(**SETS | STOPS | {"n_estimators": 40}), "value", T.weight),
    "stops by class": (classifier(**SETS | STOPS, subsample=0.8), "three", None),
    "scikit-learn's": (
        ec.HistGradientBoostingClassifier(max_iter=3, early_stopping=True, random_state=0),
        "two",
        None,
    ),
    "XGBoost's": (ec.compat.XGBRegressor(n_estimators=3, enable_categorical=True), "value", None),
    "LightGBM's": (ec.compat.LGBMClassifier(n_estimators=2, num_leaves=5), "two", T.weight),
}


@pytest.mark.parametrize("case", CASES)
def test_same_bits_as_a_local_fit(client, case):
    model, target, weights = CASES[case]
    assert_fits_as_locally(model, X, T[target], weights)
    if case == "stops":
        assert 1 < model.n_iter_ < 38
    assert_nothing_left(client)


@pytest.mark.parametrize("is_ordered", [False, True])
def test_lightgbm_reads_the_numeric_categories_of_a_saved_model(client, is_ordered, tmp_path):
    rows = pd.DataFrame({"floor": pd.Categorical(X.day.dt.day * 10, ordered=is_ordered)})
    model = fit(ec.compat.LGBMRegressor(n_estimators=2), spread(rows), spread(X.day.dt.day))
    model.booster_.save_model(tmp_path / "model.txt")
    served = pytest.importorskip("lightgbm").Booster(model_file=tmp_path / "model.txt")
    np.testing.assert_allclose(served.predict(rows), model.predict(rows))


@pytest.mark.parametrize("cuts", [[0], [0, 700], list(range(0, 1500, 100))])
def test_any_partitioning(client, cuts):
    assert_fits_as_locally(classifier(**SETS, subsample=0.7), X, T.three, cuts=cuts)


def test_bins_and_rows_that_are_sampled_from_a_large_array(client):
    rows, y, _ = table(130_000)
    model = regressor(2, max_leaves=6, subsample=0.5, categorical_features=[3])
    assert_fits_as_locally(model, rows.astype(np.float32), y, cuts=[0, 50_000, 51_000])


def test_sparse_blocks_and_arrays_in_other_chunks(client):
    rows = sparse.random_array((600, 9), density=0.3, format="csr", rng=0)
    y = rows.toarray() @ np.arange(9)
    local = regressor(3).fit(rows, y)
    dense = da.from_array(rows.toarray(), chunks=(250, 4))
    for features in (dense, spread(rows.toarray(), [0, 100]).map_blocks(sparse.csr_array)):
        model = fit(regressor(3), features, da.from_array(y, chunks=77))
        assert_same_booster(model._booster, local._booster)


@pytest.mark.parametrize("cuts", [[0], [0, 2, 2, 410, 700, 700, 701, 1400, 1500]])
def test_targets_in_other_partitions_are_matched_by_position(client, cuts):
    model = fit(regressor(1, max_leaves=4), spread(X[["a", "b"]]), spread(T.value, cuts))
    local = regressor(1, max_leaves=4).fit(X[["a", "b"]], T.value)
    assert_same_booster(model._booster, local._booster)


def test_parquet_files_that_dask_merges_for_some_columns(client, tmp_path):
    spread(X.assign(y=T.value), [0, 500, 1000]).to_parquet(tmp_path)
    files = dd.read_parquet(tmp_path)
    rows, y = files.drop(columns="y"), files["y"].to_dask_array()
    assert rows.npartitions != y.npartitions
    model, local = (regressor(**SETS | {"n_estimators": 1}) for _ in range(2))
    assert_same_booster(fit(model, rows, y)._booster, local.fit(rows.compute(), T.value)._booster)


def test_auto_picks_only_what_is_distributed(client):
    model = fit(ec.BoostedTreesRegressor(n_iter_no_change=1, tol=0.1), spread(X), spread(T.value))
    (recipe,) = model.recipes_
    assert (recipe["n_folds"], recipe["categorical_method"]) == (1, "partition")
    assert model.do_early_stopping_


def test_validation_rows_and_a_warm_start(client):
    def fitted(run, wrap):
        model = classifier(**SETS, warm_start=True)
        held = {"X_val": wrap(X[::-1]), "y_val": wrap(T.two[::-1])}
        run(model, wrap(X), wrap(T.two), **held)
        return run(model.set_params(n_estimators=6), wrap(X), wrap(T.two), **held)

    model, local = fitted(fit, spread), fitted(ec.BoostedTreesClassifier.fit, lambda each: each)
    assert_same_booster(model._booster, local._booster)
    np.testing.assert_array_equal(model.validation_score_, local.validation_score_)
    assert model.n_iter_ == 6


def _never():
    raise AssertionError("The table was read.")


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (regressor(loss="huber"), "loss='huber'"),
        (regressor(loss=lambda y, raw: (raw - y, 1)), "loss=<function"),
        (regressor(sampling_method="goss"), "sampling_method='goss'"),
        (regressor(sampling_method="mvs"), "sampling_method='mvs'"),
        (regressor(tree_method="exact"), "tree_method='exact'"),
        (regressor(categorical_method="ordered_target"), "categorical_method"),
        (regressor(n_folds=3), "n_folds=3"),
        (regressor(scoring="r2"), "scoring='r2'"),
        (regressor().set_callbacks(monitor_of("r2")), "ScoringMonitor"),
        (ec.HistGradientBoostingRegressor(loss="absolute_error"), "loss='absolute_error'"),
        (ec.GradientBoostingRegressor(), "exact splits"),
        (ec.compat.CatBoostRegressor(), "MVS"),
        (ec.compat.LGBMRegressor(objective="mae"), "objective='mae'"),
        (ec.compat.XGBRegressor(early_stopping_rounds=3), "early_stopping_rounds=3"),
    ],
)
def test_other_options_are_refused_by_name_before_any_work(model, name):
    rows = da.from_delayed(dask.delayed(_never)(), (5, 2), float)
    with pytest.raises(ValueError, match=name):
        fit(model, rows, rows[:, 0], client="no client is needed")


def test_bad_input_is_named_and_leaves_the_model_and_the_cluster_as_they_were(client):
    model = regressor(**SETS)
    good = {"X": spread(X), "y": spread(T.value)}
    drifted = good["X"].map_partitions(
        lambda part: part.assign(a="n/a") if len(part) == 1 else part, meta=X.iloc[:0]
    )
    for changes, error, words in [
        ({"X": X}, TypeError, "X must be a Dask array or frame"),
        ({"y": None}, ValueError, "requires y"),
        ({"y": spread(T.value[1:], [0, 9])}, ValueError, "X has 1500 rows, but y has 1499"),
        ({"y": spread(T.value, list(range(7)))}, ValueError, "A partition of X has"),
        ({"y": spread(T.value.where(X.a < 2))}, ValueError, "y contains NaN"),
        ({"sample_weight": spread(T.weight * 0)}, ValueError, "at least one non-zero"),
        ({"sample_weight": spread(X.a.fillna(0))}, ValueError, "Negative values"),
        ({"X_val": X, "y_val": good["y"]}, TypeError, "X_val must be a Dask array"),
        ({"X": drifted}, ValueError, "Column 'a' of X differs between partitions"),
        ({"X": spread(X[:0], [0]), "y": spread(T.value[:0], [0])}, ValueError, "no rows"),
    ]:
        with pytest.raises(error, match=words):
            fit(model, **good | changes)
        assert not hasattr(model, "n_iter_")
        assert_nothing_left(client)


def test_text_and_ordered_categories_are_read_as_in_a_local_fit(client):
    bands = pd.qcut(T.value, 30, labels=[f"band {k}" for k in range(30)])
    shuffled = bands.cat.reorder_categories(np.random.default_rng(0).permutation(bands.unique()))
    table = pd.DataFrame({"price": X.b.map("{:.2f}".format), "band": bands, "code": shuffled})
    model = fit(regressor(1), spread(table), spread(T.value))
    assert model.is_categorical_.tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("model", "y", "n_outputs"),
    [
        (regressor(), T[["value", "weight"]], 2),
        (classifier(), T.two, 1),
        (classifier(), T.three, 3),
    ],
    ids=["two targets", "two classes", "three classes"],
)
def test_the_room_for_the_rows_counts_each_output(client, monkeypatch, model, y, n_outputs):
    def fit_within(memory):
        monkeypatch.setattr(Session, "workers", lambda _: {"all": Capacity(1, memory)})
        return fit(model.set_params(n_estimators=1, max_depth=1), spread(X, [0]), spread(y, [0]))

    needed = len(X) * (16 + 24 * n_outputs)
    with pytest.raises(MemoryError, match="Boosting on 1,500 rows"):
        fit_within(needed - 1)
    assert fit_within(needed).n_trees_per_iteration_ == n_outputs


@pytest.mark.parametrize("kind", ["copies", "blocks", "heavy row", "log link"])
def test_validation_rows_and_totals_are_those_of_a_local_fit(client, kind):
    rows = np.arange(len(X))
    rows = {"copies": rows % 700, "blocks": rows // 9}.get(kind, rows)
    table, y = X.iloc[rows].reset_index(drop=True), T.value.iloc[rows].reset_index(drop=True)
    weights = T.weight.where(T.index % 50 > 0, 1e4) if kind == "heavy row" else None
    if kind == "blocks":
        table["a"] += np.arange(len(X)) * 1e-6
    loss = "gamma" if kind == "log link" else "squared_error"
    model = regressor(
        2, loss=loss, max_leaves=4, early_stopping=True, categorical_method="partition"
    )
    assert_fits_as_locally(model, table, y, weights)


@pytest.mark.parametrize("stops", [{}, STOPS])
def test_offsets_and_exposures(client, stops):
    rows = X.assign(years=T.weight, shift=T.weight - 2)
    roles = {"exposure_feature": "years", "offset_feature": "shift"}
    assert_fits_as_locally(regressor(**SETS | stops, loss="poisson", **roles), rows, T.value)
    with pytest.raises(ValueError, match="is the exposure"):
        fit(regressor(exposure_feature="shift"), spread(rows), spread(T.value))


@pytest.mark.parametrize("stops", [{}, STOPS])
def test_ranking_needs_each_query_in_one_partition(client, stops):
    ids, cuts = pd.Series([f"q{row // 10}" for row in range(len(X))]), [0, 0, 400, 410]
    model = ec.BoostedTreesRanker(**SETS | stops, query_feature="query", random_state=0)
    expected = assert_fits_as_locally(model, X.assign(query=ids), T.value, T.weight, cuts)._booster
    model.set_params(query_feature=None)
    fit(model, *(spread(each, cuts) for each in (X, T.value, T.weight)), groups=spread(ids, cuts))
    assert_same_booster(model._booster, expected)
    with pytest.raises(ValueError, match="'q0' lies in 2 partitions"):
        fit(model, spread(X), spread(T.value), groups=spread(ids))
