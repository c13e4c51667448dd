"""XGBoost's callbacks. ``evals_log`` holds each metric on each set, round by round."""

import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from ..._utils.params import COUNT, check_params
from .._parameters import PENALTY, look_up

__all__ = [
    "EarlyStopping",
    "EvaluationMonitor",
    "LearningRateScheduler",
    "TrainingCallback",
    "TrainingCheckPoint",
]


class TrainingCallback:
    """The base of a callback. Returning True from a round's method stops the fit.

    Examples
    --------
    >>> import ensemble_core.compat.xgboost as xgb
    >>> class Third(TrainingCallback):
    ...     def after_iteration(self, model, epoch, evals_log):
    ...         return epoch == 2
    >>> xgb.train({}, xgb.DMatrix([[0], [1]], [2, 4]), callbacks=[Third()]).num_boosted_rounds()
    3
    """

    EvalsLog: TypeAlias = dict[str, dict[str, list[Any]]]

    def before_training(self, model: Any) -> Any:
        """Return the booster to train."""
        return model

    def after_training(self, model: Any) -> Any:
        """Return the booster that the fit gives."""
        return model

    def before_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        """Run before each round."""
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        """Run after each round."""
        return False


class LearningRateScheduler(TrainingCallback):
    """Sets the learning rate after each round, from a list or a function of that round's number.

    Examples
    --------
    >>> import ensemble_core.compat.xgboost as xgb
    >>> rows, stop = xgb.DMatrix([[0], [1]], [2, 4]), LearningRateScheduler(lambda epoch: 0)
    >>> xgb.train({"eta": 1}, rows, callbacks=[stop]).predict(rows).tolist()
    [2.5, 3.5]
    """

    def __init__(self, learning_rates: Callable[[int], float] | Sequence[float]) -> None:
        if not (callable(learning_rates) or hasattr(learning_rates, "__getitem__")):
            raise TypeError("learning_rates must be a function or a list.")
        self.learning_rates = learning_rates

    def after_iteration(self, model: Any, epoch: int, evals_log: TrainingCallback.EvalsLog) -> bool:
        """Set the rate of the next round."""
        rates = self.learning_rates
        model.set_param("learning_rate", rates(epoch) if callable(rates) else rates[epoch])
        return False


def is_maximised(metric: str) -> bool:
    """Tell whether XGBoost takes a metric of this name for a gain."""
    return metric != "mape" and metric.startswith(("auc", "pre", "map", "ndcg", "interval-reg"))


class EarlyStopping(TrainingCallback):
    """Stops when a metric has not gained for some ``rounds``, and sets ``best_iteration``.

    Parameters
    ----------
    rounds : int
    metric_name, data_name : str, default=None
        Which metric decides, on which set. None is the last.
    maximize : bool, default=None
        None maximises a metric whose name starts with "auc", "pre", "map" or "ndcg".
    save_best : bool, default=False
        Whether to drop the rounds after the best.
    min_delta : float, default=0.0
        By how much a score must beat the best.

    Examples
    --------
    >>> import ensemble_core.compat.xgboost as xgb
    >>> rows, held = xgb.DMatrix([[0], [1]], [2, 4]), xgb.DMatrix([[0], [1]], [4, 2])
    >>> stop = EarlyStopping(rounds=3, save_best=True)
    >>> model = xgb.train({}, rows, evals=[(held, "held")], callbacks=[stop], verbose_eval=False)
    >>> model.num_boosted_rounds()
    1
    """

    def __init__(
        self,
        rounds: int,
        metric_name: str | None = None,
        data_name: str | None = None,
        maximize: bool | None = None,
        save_best: bool | None = False,
        min_delta: float = 0.0,
    ) -> None:
        check_params("EarlyStopping", {"rounds": COUNT, "min_delta": PENALTY}, locals())
        self.rounds, self.metric_name, self.data = rounds, metric_name, data_name
        self.maximize, self.save_best, self.min_delta = maximize, save_best, min_delta

    def before_training(self, model: Any) -> Any:
        """Forget any earlier fit."""
        self.starting_round, self.current_rounds = model.num_boosted_rounds(), 0
        self._best: float | None = None
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: TrainingCallback.EvalsLog) -> bool:
        """Record a new best round, or count one more without."""
        if not evals_log:
            raise ValueError("Early stopping needs an eval_set and a metric.")
        records = look_up(evals_log, "data_name", self.data or list(evals_log)[-1])
        metric = self.metric_name or list(records)[-1]
        score = look_up(records, "metric_name", metric)[-1]
        score = score[0] if isinstance(score, tuple) else score
        sign = 1 if (is_maximised(metric) if self.maximize is None else self.maximize) else -1
        if self._best is None or sign * (score - self._best) > self.min_delta:
            self._best, self.current_rounds = score, 0
            model.set_attr(best_score=score, best_iteration=epoch + self.starting_round)
        else:
            self.current_rounds += 1
        return self.current_rounds >= self.rounds

    def after_training(self, model: Any) -> Any:
        """Drop the rounds after the best, if it is to ``save_best``."""
        if not self.save_best or self._best is None:
            return model
        if hasattr(model, "cvfolds"):
            raise ValueError("cv returns no model, so it cannot save_best.")
        best = model[: model.best_iteration + 1]
        best.set_attr(best_iteration=model.best_iteration, best_score=model.best_score)
        return best


class EvaluationMonitor(TrainingCallback):
    """Prints the metrics every ``period`` rounds, and after the last.

    Examples
    --------
    >>> import ensemble_core.compat.xgboost as xgb
    >>> rows, show = xgb.DMatrix([[0], [1]], [2, 4]), EvaluationMonitor(period=5)
    >>> _ = xgb.train({}, rows, 3, evals=[(rows, "own")], callbacks=[show], verbose_eval=False)
    [0] own-rmse:0.85000
    [2] own-rmse:0.61413
    """

    def __init__(
        self,
        rank: int = 0,
        period: int = 1,
        show_stdv: bool = False,
        logger: Callable[[str], Any] | None = None,
    ) -> None:
        check_params("EvaluationMonitor", {"period": COUNT}, locals())
        self.period, self.show_stdv, self._logger, self._unshown = period, show_stdv, logger, ""

    def _show(self) -> None:
        if self._unshown:
            (self._logger or print)(self._unshown)
        self._unshown = ""

    def after_iteration(self, model: Any, epoch: int, evals_log: TrainingCallback.EvalsLog) -> bool:
        """Print this round's scores, if it is its turn."""
        parts = []
        for name, records in evals_log.items():
            for metric, values in records.items():
                mean, *spread = values[-1] if isinstance(values[-1], tuple) else values[-1:]
                tail = f"+{spread[0]:.5f}" if spread and self.show_stdv else ""
                parts.append(f"{name}-{metric}:{mean:.5f}{tail}")
        self._unshown = "\t".join([f"[{epoch}]", *parts]) if parts else ""
        if epoch % self.period == 0:
            self._show()
        return False

    def after_training(self, model: Any) -> Any:
        """Print the last round's scores, unless they have been."""
        self._show()
        return model


class TrainingCheckPoint(TrainingCallback):
    """Writes the model to ``directory`` every ``interval`` rounds, as ``name_<round>``.

    Examples
    --------
    >>> import os, tempfile
    >>> import ensemble_core.compat.xgboost as xgb
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     keep = TrainingCheckPoint(folder, interval=2)
    ...     _ = xgb.train({}, xgb.DMatrix([[0], [1]], [2, 4]), 4, callbacks=[keep])
    ...     os.listdir(folder)
    ['model_2.ubj']
    """

    default_format = "ubj"

    def __init__(
        self, directory: Any, name: str = "model", as_pickle: bool = False, interval: int = 100
    ) -> None:
        check_params("TrainingCheckPoint", {"interval": COUNT}, locals())
        self._folder, self._name = Path(directory), name
        self._as_pickle, self._interval = as_pickle, interval

    def before_training(self, model: Any) -> Any:
        """Note how many rounds the model has already."""
        self._start = model.num_boosted_rounds()
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: TrainingCallback.EvalsLog) -> bool:
        """Write the model, if it is this round's turn."""
        if epoch and epoch % self._interval == 0:
            stem = f"{self._name}_{epoch + self._start}"
            if self._as_pickle:
                (self._folder / f"{stem}.pkl").write_bytes(pickle.dumps(model))
            else:
                model.save_model(self._folder / f"{stem}.{self.default_format}")
        return False
