"""The scores that a booster recorded, round by round."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._ensemble.scoring import RECORDS
from .._progress import Metric
from .._utils.params import NONE, check_params, instance
from ._axes import AXES, axes_for, count_on

_RULES = {"metric": instance(str) | NONE, "ax": AXES}


class _Record(NamedTuple):
    """One metric on each set of rows. Its first values are those after ``first`` rounds."""

    curves: dict[str, Any]
    first: int


def _from_evaluations(history: dict[str, dict[str, Any]]) -> dict[str, _Record]:
    records: dict[str, _Record] = {}
    for rows, metrics in history.items():
        for metric, values in metrics.items():
            records.setdefault(metric, _Record({}, 1)).curves[rows] = values
    return records


def _from_scores(model: Any) -> dict[str, _Record]:
    """These scores start before the first round, and a loss among them is negated."""
    name, sign, _ = model._score_metric() if hasattr(model, "_score_metric") else Metric()
    later = getattr(model, "_later_scores", {})
    curves = {
        rows: sign * np.append(getattr(model, record), later.get(record, ()))
        for rows, record in zip(("training", "validation"), RECORDS, strict=True)
        if len(getattr(model, record))
    }
    return {name: _Record(curves, 0)} if curves else {}


def _records(model: Any) -> dict[str, _Record]:
    """Return what the model recorded, by the name of the metric."""
    owner = type(model).__name__
    if hasattr(model, "evals_result_"):
        records, remedy = _from_evaluations(model.evals_result_), "an eval_set"
    elif hasattr(model, "validation_score_"):
        records = _from_scores(model)
        remedy = "`scoring`" if callable(model.loss) else "early_stopping=True"
    elif hasattr(model, "train_score_"):
        curves = {"training": model.train_score_}
        if hasattr(model, "oob_scores_"):  # rounds that had no sample hold 0
            curves["out of bag"] = np.where(model.oob_scores_ == 0, np.nan, model.oob_scores_)
        name = model._score_metric().name if hasattr(model, "_score_metric") else "loss"
        return {name: _Record(curves, 1)}
    elif hasattr(model, "estimator_errors_"):
        errors = model.estimator_errors_[: len(model.estimators_)]
        return {"weighted error": _Record({"each member": errors}, 1)}
    else:
        raise TypeError(f"learning_curve needs a booster, and {owner} records no rounds.")
    if not records:
        raise ValueError(f"This {owner} recorded no scores. Fit it with {remedy}.")
    return records


def _mark_the_end(ax: Any, model: Any, last_round: int) -> None:
    """Show where the model ends if later rounds were dropped, and else the best round."""
    booster = getattr(model, "_booster", None)
    if booster is not None and len(booster.rounds) < last_round:
        kept = len(booster.rounds)
        ax.axvline(kept, color="grey", linestyle=":", label=f"last round kept: {kept}")
        ax.axvspan(kept, last_round, color="grey", alpha=0.12, linewidth=0)
    elif not np.isnan(scores := getattr(model, "validation_score_", [])).all():
        best = int(np.nanargmax(scores))
        ax.axvline(best, color="grey", linestyle=":", label=f"best round: {best}")


def learning_curve(model: Any, *, metric: str | None = None, ax: Any = None) -> Any:
    """Draw the scores that a booster recorded after each round, one line for each set of rows.

    A loss is drawn as a loss, falling, even where the model stores its negative. The rounds that
    early stopping dropped are shaded.

    Parameters
    ----------
    model : estimator
        A fitted booster, or a pipeline that ends in one. AdaBoost records only each member's
        weighted training error.
    metric : str or None, default=None
        Which metric of ``evals_result_`` to draw; by default the last.
    ax : matplotlib Axes or None, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from ensemble_core import GradientBoostingRegressor
    >>> model = GradientBoostingRegressor(n_estimators=3, learning_rate=0.5).fit([[0], [1]], [0, 8])
    >>> learning_curve(model, ax=Figure().subplots()).lines[0].get_ydata()
    array([4.  , 1.  , 0.25])
    """
    check_params("learning_curve", _RULES, locals())
    check_is_fitted(model)
    model = model[-1] if isinstance(model, Pipeline) else model
    records = _records(model)
    metric = list(records)[-1] if metric is None else metric
    if metric not in records:
        raise ValueError(f"metric={metric!r} was not recorded. Choose among {list(records)}.")
    curves, first = records[metric]
    ax = axes_for(ax, "learning_curve")
    for rows, values in curves.items():
        marker = "o" if len(values) == 1 else None
        ax.plot(first + np.arange(len(values)), np.asarray(values), marker=marker, label=rows)
    _mark_the_end(ax, model, first + max(map(len, curves.values())) - 1)
    ax.set(xlabel="Rounds", ylabel=metric)
    count_on(ax.xaxis)
    ax.legend()
    return ax
