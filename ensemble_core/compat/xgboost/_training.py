"""XGBoost's ``train`` and ``cv``."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._utils.extras import require
from ..._utils.params import check_params, integer
from .._booster import Watcher, run_rounds
from .._folds import drawn_folds, given_folds
from .._parameters import listed
from ._booster import Booster, as_dict, check_matrix
from ._matrix import DMatrix
from ._table import TABLE
from .callback import EarlyStopping, EvaluationMonitor, TrainingCallback

History = TrainingCallback.EvalsLog
Scores = list[tuple[str, str, Any]]  # a set, a metric and its value
_HOOKS = ("before_training", "after_training", "before_iteration", "after_iteration")
_RULES = {"num_boost_round": integer(0, 10**7)}


def _run(
    model: Any,
    n_rounds: int,
    advance: Callable[[int], Any],
    evaluate: Callable[[], Scores] | None,
    callbacks: list[Any],
    history: History,
    watcher: Watcher | None = None,
) -> Any:
    if not all(hasattr(callback, hook) for callback in callbacks for hook in _HOOKS):
        raise TypeError("Each of the callbacks must be a TrainingCallback.")
    for callback in callbacks:
        model = callback.before_training(model)

    def before(epoch: int) -> bool:
        return any(callback.before_iteration(model, epoch, history) for callback in callbacks)

    def after(epoch: int) -> bool:
        for name, metric, value in evaluate() if evaluate else ():
            history.setdefault(name, {}).setdefault(metric, []).append(value)
        return any(callback.after_iteration(model, epoch, history) for callback in callbacks)

    hooks: tuple[Any, Any] = (before, after) if callbacks or evaluate else (None, None)
    run_rounds(range(n_rounds), advance, *hooks, watcher)
    if isinstance(model, Booster):
        model.reset()
    for callback in callbacks:
        model = callback.after_training(model)
    return model


def with_own_callbacks(
    callbacks: Any, verbose: Any, stopping_rounds: Any, maximize: Any, show_stdv: bool = False
) -> list[Any]:
    """Return a user's callbacks, and then those that print and stop early."""
    found = listed(callbacks)
    if verbose:
        found.append(EvaluationMonitor(period=int(verbose), show_stdv=show_stdv))
    if stopping_rounds:
        found.append(EarlyStopping(stopping_rounds, maximize=maximize))
    return found


def boost(
    booster: Booster,
    dtrain: DMatrix,
    n_rounds: int,
    evals: Sequence[tuple[DMatrix, str]],
    objective: Any,
    metric: Any,
    callbacks: list[Any],
    history: History,
    watcher: Watcher | None = None,
) -> Booster:
    """Add rounds to a booster, and their scores to ``history``. A callback may swap the booster."""
    booster._fit_on(dtrain, objective is not None)
    booster._named_metrics(booster._settings())

    def evaluate() -> Scores:
        return [
            (name, *score)
            for rows, name in evals
            for score in booster._evaluate(rows, metric, objective is not None)
        ]

    def advance(n: int) -> None:
        booster._advance(dtrain, n, objective)

    return _run(
        booster, n_rounds, advance, evaluate if evals else None, callbacks, history, watcher
    )


def train(
    params: Any,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    evals: Sequence[tuple[DMatrix, str]] | None = None,
    obj: Any = None,
    *,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    evals_result: History | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: Any = None,
    callbacks: Sequence[TrainingCallback] | None = None,
    custom_metric: Any = None,
) -> Booster:
    """Return a booster with ``num_boost_round`` rounds, after any that ``xgb_model`` has.

    Parameters
    ----------
    params : dict or list of pairs
        Those of :class:`XGBModel`, without its own.
    dtrain : DMatrix
    num_boost_round : int, default=10
    evals : list of (DMatrix, str), default=None
        The sets to measure after each round, with their names.
    obj : callable, default=None
        ``(raw scores, dtrain) -> (gradient, hessian)``. It applies any weights itself.
    maximize : bool, default=None
        Whether early stopping wants a higher score. None goes by the metric's name.
    early_stopping_rounds : int, default=None
        How many rounds may fail to gain in the last metric on the last set. All rounds are kept.
    evals_result : dict, default=None
        It receives the scores.
    verbose_eval : bool or int, default=True
        The rounds from one printed line of scores to the next.
    xgb_model : Booster, path or bytearray, default=None
        A model to go on from. It stays as it is.
    callbacks : list of TrainingCallback, default=None
    custom_metric : callable, default=None
        ``(predictions, rows) -> (name, value)``. With ``obj`` it gets raw scores.

    Examples
    --------
    >>> import ensemble_core.compat.xgboost as xgb
    >>> rows = xgb.DMatrix([[0], [1]] * 10, [0, 1] * 10)
    >>> model = xgb.train({"objective": "binary:logistic"}, rows, 1, evals=[(rows, "own")])
    [0] own-logloss:0.50165
    """
    check_params("train", _RULES, locals())
    booster = Booster(params, model_file=xgb_model)
    booster.set_attr(best_iteration=None, best_score=None)
    sets = [(check_matrix(rows, "Each of evals"), name) for rows, name in evals or ()]
    own = with_own_callbacks(callbacks, sets and verbose_eval, early_stopping_rounds, maximize)
    dtrain = check_matrix(dtrain, "dtrain")
    history: History = {}
    booster = boost(booster, dtrain, num_boost_round, sets, obj, custom_metric, own, history)
    if evals_result is not None:
        evals_result.update(history)
    return booster


class Fold(NamedTuple):
    """One fold of ``cv``, as its callbacks see it."""

    dtrain: DMatrix
    dtest: DMatrix
    bst: Booster


class Folds:
    """What the callbacks of ``cv`` get in place of a booster."""

    def __init__(self, cvfolds: list[Fold]) -> None:
        self.cvfolds = cvfolds

    def __getattr__(self, name: str) -> Any:
        if name in ("set_attr", "set_param"):
            return lambda *args, **kwargs: [
                getattr(f.bst, name)(*args, **kwargs) for f in self.cvfolds
            ]
        if name in ("attr", "best_iteration", "best_score", "num_boosted_rounds"):
            return getattr(self.cvfolds[0].bst, name)
        raise AttributeError(f"The folds of cv have no attribute {name!r}.")


def cv(
    params: Any,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    nfold: int = 3,
    stratified: bool = False,
    folds: Any = None,
    metrics: Any = (),
    obj: Any = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    fpreproc: Any = None,
    as_pandas: bool = True,
    verbose_eval: bool | int | None = None,
    show_stdv: bool = True,
    seed: int = 0,
    callbacks: Sequence[TrainingCallback] | None = None,
    shuffle: bool = True,
    custom_metric: Any = None,
) -> Any:
    """Return the mean and the spread of each metric over some folds, round by round.

    ``folds`` is a splitter of scikit-learn or a list of (train, test) rows; without it, ``nfold``
    are drawn by ``seed``, and keep any queries whole. ``metrics`` take the place of
    ``eval_metric``. ``fpreproc(dtrain, dtest, params)`` returns those three, changed, for each
    fold. The other arguments are those of :func:`train`. With early stopping, the result ends at
    the best round.

    Examples
    --------
    >>> import ensemble_core.compat.xgboost as xgb
    >>> list(xgb.cv({}, xgb.DMatrix([[0], [1]] * 9, [2, 4] * 9), as_pandas=False))
    ['train-rmse-mean', 'train-rmse-std', 'test-rmse-mean', 'test-rmse-std']
    """
    check_params("cv", _RULES, locals())
    given = as_dict(params) | ({"eval_metric": listed(metrics)} if listed(metrics) else {})
    given, rows = TABLE.resolve(given, "cv"), check_matrix(dtrain, "dtrain")
    splits = (
        drawn_folds(rows, nfold, stratified, shuffle or stratified, seed)
        if folds is None
        else given_folds(rows, folds)
    )
    packs = []
    for training, test in splits:
        parts = rows.slice(training), rows.slice(test), dict(given)
        parts = parts if fpreproc is None else fpreproc(*parts)
        packs.append(Fold(parts[0], parts[1], Booster(parts[2])))

    def advance(n: int) -> None:
        for fold in packs:
            fold.bst._advance(fold.dtrain, n, obj)

    def evaluate() -> Scores:
        scores: dict[tuple[str, str], list[float]] = {}
        for fold in packs:
            for name, own in (("train", fold.dtrain), ("test", fold.dtest)):
                for metric, value in fold.bst._evaluate(own, custom_metric, obj is not None):
                    scores.setdefault((name, metric), []).append(value)
        return [(*key, (float(np.mean(own)), float(np.std(own)))) for key, own in scores.items()]

    own = with_own_callbacks(callbacks, verbose_eval, early_stopping_rounds, maximize, show_stdv)
    history: History = {}
    _run(Folds(packs), num_boost_round, advance, evaluate, own, history)
    best = packs[0].bst.attr("best_iteration")
    has_stopped = any(
        getattr(each, "current_rounds", 0) >= getattr(each, "rounds", 1) for each in own
    )
    end = int(best) + 1 if best is not None and has_stopped else None
    results = {
        f"{name}-{metric}-{part}": [pair[place] for pair in values[:end]]
        for name, records in history.items()
        for metric, values in records.items()
        for place, part in enumerate(("mean", "std"))
    }
    if not as_pandas:
        return results
    pd = require("pandas", "pandas", "as_pandas=True")
    return pd.DataFrame(results)
