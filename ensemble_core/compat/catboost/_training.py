"""CatBoost's ``train`` and ``cv``."""

from typing import Any

import numpy as np

from ..._utils.extras import require
from .._folds import Split, drawn_folds, given_folds
from .._parameters import look_up
from .._rows import LibraryData, sizes_of_queries
from ._estimators import CatBoost
from ._plan import OF_CLASSES, loss_name
from ._pool import Pool
from ._table import TABLE


def _given(pool: Any, dtrain: Any, params: Any, n_rounds: Any) -> tuple[Pool, dict[str, Any]]:
    rows = dtrain if pool is None else pool
    if not isinstance(rows, Pool) or params is None:
        raise TypeError("The first two arguments must be a Pool and a dict of parameters.")
    given = TABLE.resolve(params, "CatBoost")
    return rows, given | ({} if n_rounds is None else {"iterations": n_rounds})


def train(
    pool: Pool | None = None,
    params: Any = None,
    dtrain: Pool | None = None,
    *,
    iterations: int | None = None,
    num_boost_round: int | None = None,
    evals: Any = None,
    eval_set: Any = None,
    **others: Any,
) -> CatBoost:
    """Return ``CatBoost(params)``, fitted to a Pool. ``others`` go to its ``fit``.

    ``dtrain``, ``num_boost_round`` and ``evals`` are other names of ``pool``, ``iterations`` and
    ``eval_set``.

    Examples
    --------
    >>> import ensemble_core.compat.catboost as cb
    >>> cb.train(cb.Pool([[0], [1]], [2, 4]), {"iterations": 3}, verbose=False).tree_count_
    3
    """
    rows, given = _given(pool, dtrain, params, iterations or num_boost_round)
    return CatBoost(given).fit(rows, eval_set=evals if eval_set is None else eval_set, **others)


def _splits(
    pool: Pool, folds: Any, n_folds: int, kind: str, stratifies: bool, shuffles: bool, seed: int
) -> list[Split]:
    rows, labels = LibraryData(), pool.get_label()
    codes = np.unique(labels, axis=0, return_inverse=True)[1].reshape(-1) * 1.0
    sizes = None if pool.group_id is None else sizes_of_queries(pool.group_id, "group_id")
    rows._changed(_data=pool.data, _label=codes, _sizes=sizes)
    if folds is not None:
        return given_folds(rows, folds)
    if look_up({"Classical": False, "Inverted": False, "TimeSeries": True}, "type", kind):
        tests = [test for _, test in drawn_folds(rows, n_folds + 1, False, False, seed)]
        return [(np.arange(test[0]), test) for test in tests[1:]]
    splits = drawn_folds(rows, n_folds, stratifies, shuffles, seed)
    return [(test, rest) for rest, test in splits] if kind == "Inverted" else splits


def cv(
    pool: Pool | None = None,
    params: Any = None,
    dtrain: Pool | None = None,
    iterations: int | None = None,
    num_boost_round: int | None = None,
    fold_count: int | None = None,
    nfold: int | None = None,
    inverted: bool = False,
    partition_random_seed: int = 0,
    seed: int | None = None,
    shuffle: bool = True,
    *,
    stratified: bool | None = None,
    as_pandas: bool = True,
    folds: Any = None,
    type: str = "Classical",
    return_models: bool = False,
    **others: Any,
) -> Any:
    """Return the mean and the spread of each metric over some folds, round by round.

    ``folds`` is a splitter of scikit-learn or a list of (train, test) rows. Without it there are
    ``fold_count``, or 3, of the ``type`` "Classical", "Inverted" or "TimeSeries". Each fold stops
    early by itself, and then keeps its last values. ``others`` go to each fold's ``fit``.

    Examples
    --------
    >>> import ensemble_core.compat.catboost as cb
    >>> pool, params = cb.Pool([[0], [1]] * 9, [2, 4] * 9), {"loss_function": "RMSE"}
    >>> list(cb.cv(pool, params, iterations=2, verbose=False, as_pandas=False))
    ['iterations', 'test-RMSE-mean', 'test-RMSE-std', 'train-RMSE-mean', 'train-RMSE-std']
    """
    rows, given = _given(pool, dtrain, params, iterations or num_boost_round)
    if "loss_function" not in given or rows.label is None:
        raise ValueError("cv needs a loss_function among the parameters, and a Pool with labels.")
    stratifies = (
        loss_name(given["loss_function"]) in OF_CLASSES if stratified is None else stratified
    )
    kind, seed = "Inverted" if inverted else type, partition_random_seed if seed is None else seed
    given = {"learning_rate": 0.03} | given | {"use_best_model": False}
    models = [
        CatBoost(given).fit(rows.slice(training), eval_set=rows.slice(test), **others)
        for training, test in _splits(
            rows, folds, fold_count or nfold or 3, kind, stratifies, shuffle, seed
        )
    ]
    histories, p = [model.evals_result_ for model in models], models[0]._native._settings()
    n = max(len(values) for history in histories for values in history["validation"].values())
    results: dict[str, Any] = {
        "iterations": np.minimum(np.arange(n) * p.metric_period, p.iterations - 1).tolist()
    }
    for metric in histories[0]["validation"]:
        for label, name in (("test", "validation"), ("train", "learn")):
            if metric in histories[0].get(name, ()):
                curves = [
                    np.pad(own := history[name][metric], (0, n - len(own)), "edge")
                    for history in histories
                ]
                results[f"{label}-{metric}-mean"] = np.mean(curves, axis=0).tolist()
                spread = np.std(curves, axis=0, ddof=min(len(curves) - 1, 1))
                results[f"{label}-{metric}-std"] = spread.tolist()
    if as_pandas:
        pd = require("pandas", "pandas", "as_pandas=True")
        results = pd.DataFrame(results)
    return (results, models) if return_models else results
