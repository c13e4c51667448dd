"""LightGBM's callbacks. Any function of a ``CallbackEnv`` is one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..._data import warn
from ..._utils.params import check_params, integer
from .._parameters import PENALTY, listed
from ._table import TABLE

_LOG: dict[str, Callable[[str], Any]] = {"info": print}


class EvalResult(NamedTuple):
    """One metric on one set.

    Examples
    --------
    >>> EvalResult("valid_0", "l2", 0.5, False).metric_value
    0.5
    """

    dataset_name: str
    metric_name: str
    metric_value: float
    maximize: bool

    @property
    def metric_std_dev(self) -> None:
        """Only the results of ``cv`` have a spread."""


class FoldsResult(NamedTuple):
    """The mean and the spread of one metric over the folds of ``cv``.

    Examples
    --------
    >>> FoldsResult("valid", "l2", 0.5, False, 0.1).metric_std_dev
    0.1
    """

    dataset_name: str
    metric_name: str
    metric_value: float
    maximize: bool
    metric_std_dev: float


@dataclass
class CallbackEnv:
    """What a callback gets. Rounds count from 0, and include those of any earlier model.

    Examples
    --------
    >>> log_evaluation()(CallbackEnv(None, {}, 0, 0, 9, [EvalResult("own", "l2", 0.5, False)]))
    [1] own's l2: 0.5
    """

    model: Any
    params: dict[str, Any]
    iteration: int
    begin_iteration: int
    end_iteration: int
    evaluation_result_list: Any


class EarlyStopException(Exception):
    """A callback raises this to end the fit, with the best round from 0 and its results.

    Examples
    --------
    >>> EarlyStopException(4, []).best_iteration
    4
    """

    def __init__(self, best_iteration: int, best_score: Any) -> None:
        super().__init__(best_iteration, best_score)
        self.best_iteration, self.best_score = best_iteration, best_score


def register_logger(
    logger: Any, info_method_name: str = "info", warning_method_name: str = "warning"
) -> None:
    """Send the callbacks' lines to a method of ``logger``. Warnings stay Python's own.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> register_logger(SimpleNamespace(info=print, warning=print))
    """
    if not all(
        callable(getattr(logger, name, None)) for name in (info_method_name, warning_method_name)
    ):
        raise TypeError(
            f"The logger must have the methods {info_method_name!r} and {warning_method_name!r}."
        )
    _LOG["info"] = getattr(logger, info_method_name)


def _line(iteration: int, results: Any, show_stdv: bool = True) -> str:
    parts = [
        f"{name}'s {metric}: {value:g}" + (f" + {spread[0]:g}" if spread and show_stdv else "")
        for name, metric, value, _, *spread in results
    ]
    return "\t".join([f"[{iteration + 1}]", *parts])


@dataclass(eq=False)
class _LogEvaluation:
    period: int
    show_stdv: bool
    order, before_iteration = 10, False

    def __call__(self, env: CallbackEnv) -> None:
        if (
            self.period > 0
            and env.evaluation_result_list
            and (env.iteration + 1) % self.period == 0
        ):
            _LOG["info"](_line(env.iteration, env.evaluation_result_list, self.show_stdv))


@dataclass(eq=False)
class _RecordEvaluation:
    eval_result: dict[str, Any]
    order, before_iteration = 20, False

    def __call__(self, env: CallbackEnv) -> None:
        if env.iteration == env.begin_iteration:
            self.eval_result.clear()
        for name, metric, value, _, *spread in env.evaluation_result_list:
            values = (
                {f"{metric}-mean": value, f"{metric}-stdv": spread[0]}
                if spread
                else {metric: value}
            )
            for key, each in values.items():
                self.eval_result.setdefault(name, {}).setdefault(key, []).append(each)


@dataclass(eq=False)
class _ResetParameter:
    kwargs: dict[str, Any]
    order, before_iteration = 10, True

    def __call__(self, env: CallbackEnv) -> None:
        step = env.iteration - env.begin_iteration
        n_steps = env.end_iteration - env.begin_iteration
        changes = {}
        for name, values in self.kwargs.items():
            if not callable(values) and (not isinstance(values, list) or len(values) != n_steps):
                raise ValueError(
                    f"{name} must be a function, or a list with a value for each of "
                    f"{n_steps} rounds."
                )
            value = values(step) if callable(values) else values[step]
            if value != env.params.get(name):
                changes[name] = value
        if changes:
            env.model.reset_parameter(changes)
            env.params.update(changes)


@dataclass(eq=False)
class _EarlyStopping:
    """``_best`` has, by place among the results, the best round, its score and all its results."""

    stopping_rounds: int
    first_metric_only: bool
    verbose: bool
    min_delta: Any
    _best: dict[int, tuple[int, float, Any]] = field(default_factory=dict)
    _deltas: dict[int, float] = field(default_factory=dict)  # of the results that decide
    order, before_iteration = 30, False

    def _begin(self, env: CallbackEnv) -> None:
        results, self._best, self._deltas = env.evaluation_result_list, {}, {}
        if any(
            TABLE.mains.get(name) == "boosting" and value == "dart"
            for name, value in env.params.items()
        ):
            warn("DART changes earlier trees, so it has no early stopping.")
            return
        if not results:
            raise ValueError("Early stopping needs an evaluation set and a metric.")
        metrics = list(dict.fromkeys(result[1] for result in results))
        deltas = listed(self.min_delta) or [0.0]
        if len(deltas) not in (1, len(metrics)):
            raise ValueError(f"min_delta must be one number, or one for each of {metrics}.")
        training = "train" if len(results[0]) > 4 else env.model._train_data_name
        self._deltas = {
            place: deltas[metrics.index(metric) % len(deltas)]
            for place, (name, metric, *_) in enumerate(results)
            if name != training and (metric == metrics[0] or not self.first_metric_only)
        }
        if not self._deltas:
            warn("Early stopping is off, since the training set is the only one that is measured.")

    def __call__(self, env: CallbackEnv) -> None:
        if env.iteration == env.begin_iteration and self.stopping_rounds > 0:
            self._begin(env)
        results = env.evaluation_result_list
        for place, delta in self._deltas.items():
            score = results[place][2] * (1 if results[place][3] else -1)
            if place not in self._best or score > self._best[place][1] + delta:
                self._best[place] = env.iteration, score, results
            best, _, best_results = self._best[place]
            if (
                env.iteration - best >= self.stopping_rounds
                or env.iteration == env.end_iteration - 1
            ):
                if self.verbose:
                    _LOG["info"](f"The best iteration is {best + 1}.")
                raise EarlyStopException(best, best_results)


def log_evaluation(period: int = 1, show_stdv: bool = True) -> Callable[[CallbackEnv], None]:
    """Return the callback that prints the metrics every ``period`` rounds.

    Parameters
    ----------
    period : int, default=1
        0 or less prints nothing.
    show_stdv : bool, default=True
        Whether ``cv`` also prints the spread over the folds.

    Examples
    --------
    >>> from ensemble_core.compat import LGBMRegressor, log_evaluation
    >>> rows = [[0], [1]], [0, 2]
    >>> _ = LGBMRegressor(n_estimators=1).fit(*rows, eval_set=[rows], callbacks=[log_evaluation()])
    [1] training's l2: 1
    """
    return _LogEvaluation(period, show_stdv)


def record_evaluation(eval_result: dict[str, Any]) -> Callable[[CallbackEnv], None]:
    """Return the callback that fills a dict with each metric on each set, round by round.

    Examples
    --------
    >>> import ensemble_core.compat.lightgbm as lgb
    >>> rows, history = lgb.Dataset([[0], [1]], [0, 2]), {}
    >>> _ = lgb.train({}, rows, 2, [rows], callbacks=[lgb.record_evaluation(history)])
    >>> history
    {'training': {'l2': [1.0, 1.0]}}
    """
    if not isinstance(eval_result, dict):
        raise TypeError(f"eval_result must be a dict, not a {type(eval_result).__name__}.")
    return _RecordEvaluation(eval_result)


def reset_parameter(**kwargs: Any) -> Callable[[CallbackEnv], None]:
    """Return the callback that sets parameters before each round, from lists or functions of it.

    Examples
    --------
    >>> import ensemble_core.compat.lightgbm as lgb
    >>> decay = lgb.reset_parameter(learning_rate=lambda step: 0.5**step)
    >>> lgb.train({}, lgb.Dataset([[0], [1]], [0, 2]), 3, callbacks=[decay]).params["learning_rate"]
    0.25
    """
    return _ResetParameter(kwargs)


def early_stopping(
    stopping_rounds: int,
    first_metric_only: bool = False,
    verbose: bool = True,
    min_delta: Any = 0.0,
) -> Callable[[CallbackEnv], None]:
    """Return the callback that stops when any metric has not gained for ``stopping_rounds``.

    Parameters
    ----------
    stopping_rounds : int
        How many rounds in a row may fail to beat the best score on an evaluation set. With 0 or
        less the callback does nothing.
    first_metric_only : bool, default=False
        Whether the first metric alone decides.
    verbose : bool, default=True
        Whether to print the best round at the end.
    min_delta : float or list of float, default=0.0
        By how much a score must beat the best: for all metrics, or for each.

    Examples
    --------
    >>> from ensemble_core.compat import LGBMRegressor, early_stopping
    >>> X, y = [[0], [1]] * 20, [0, 1] * 20
    >>> model = LGBMRegressor().fit(X, y, eval_set=[(X, y[::-1])], callbacks=[early_stopping(3)])
    The best iteration is 1.
    """
    check_params("early_stopping", {"stopping_rounds": integer()}, locals())
    for delta in listed(min_delta):
        check_params("early_stopping", {"min_delta": PENALTY}, {"min_delta": delta})
    return _EarlyStopping(stopping_rounds, first_metric_only, verbose, min_delta)
