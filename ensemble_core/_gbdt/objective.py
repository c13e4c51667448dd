"""What is minimised: a loss of ``pyx/boosting/`` or a user's, and where it starts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from .._native import _leaves, _objective, _sums
from .._native._aft import AftObjective
from .._native._cox import CoxObjective
from .._native._ranking import RankObjective
from .._utils.maths import log
from .._utils.typing import Floats, Ints
from .dataset import Dataset


class LossFacts(NamedTuple):
    """All that Python knows of one compiled loss."""

    link: str = "identity"  # one of LINKS
    targets: str = "real"  # or "counts", "positive", "classes", "relevance" or "times"
    leaves: str = "newton"  # or the "median", "quantile" or "huber" minimiser of their residuals
    parameter: str | None = None  # that of BoostedTreesRegressor which the formula takes
    compiled: type[_objective.Objective] = _objective.Objective


class Ranking(NamedTuple):
    """The options of a ranking loss.

    Attributes
    ----------
    k : int or None
        The metric counts the first so many rows of a query, or all.
    top : int or None
        A pair counts if one of its rows is among the first so many.
    is_smooth : bool
        Whether a swap's change of NDCG keeps the discounts beyond ``k``.
    normalises : bool
        Whether to divide each pair's change by 0.01 + its gap in score, and scale a query's
        gradients from their summed size S to log2(1 + S).
    gains : "linear", tuple or None
        The labels themselves, or a gain for each whole label. None is 2^label - 1.
    empty_score : float
        The metric of a query with no relevant row.
    """

    k: int | None = 10
    top: int | None = 10
    is_smooth: bool = False
    normalises: bool = False
    gains: str | tuple[float, ...] | None = None
    empty_score: float = 0.0


LOSSES = {name: LossFacts(*facts) for name, facts in _objective.FACTS.items()}
REGRESSION_LOSSES = tuple(name for name, facts in LOSSES.items() if facts.targets != "classes")
RANKING_LOSSES = ("ndcg", "pairwise", "map")
LOSSES |= dict.fromkeys(RANKING_LOSSES, LossFacts(targets="relevance", compiled=RankObjective))
LOSSES["cox"] = LossFacts(targets="times", compiled=CoxObjective)
LOSSES["aft"] = LossFacts(targets="times", compiled=AftObjective)
_NEWTON_STEPS = 200
_LEAST_SHARE = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Objective:
    """A loss over ``n_outputs`` raw predictions for each row.

    Attributes
    ----------
    loss : str
        A key of ``LOSSES``.
    parameter : float or tuple of float
        Huber's δ, the quantile, Tweedie's power, the scale of "aft" or a factor on the Hessian of
        the softmax, Poisson or a ranking loss, for all outputs or for each.
    function : callable or None
        A user's ``(y, raw) -> (gradient, hessian)``. Then ``loss`` gives only the link.
    huber_alpha : float or None
        If given, δ is this quantile of each round's absolute residuals, and a leaf takes one step
        from its median towards the minimiser, as in Friedman's algorithm.
    quantile_rule : {"midpoint", "lower", "linear"}
        Which value is a quantile that falls between two rows.
    distribution : {"normal", "logistic", "extreme"}
        Of the errors under "aft".
    """

    loss: str
    n_outputs: int = 1
    parameter: float | tuple[float, ...] = 1.0
    function: Callable[[Any, Any], Any] | None = None
    huber_alpha: float | None = None
    quantile_rule: str = "midpoint"
    ranking: Ranking = field(default_factory=Ranking)
    distribution: str = "normal"

    def compiled(self) -> _objective.Objective:
        """Return the native objective. Its ``on_rows`` evaluates a data set."""
        return LOSSES[self.loss].compiled(self)

    @property
    def is_shift_invariant(self) -> bool:
        """Whether only the differences between raw predictions matter."""
        return self.loss in (*RANKING_LOSSES, "cox")

    @cached_property
    def parameters(self) -> Floats:
        """The parameter of each output."""
        return np.full(self.n_outputs, self.parameter, np.float64)

    @property
    def link(self) -> str:
        """The name of the function from raw predictions to means or probabilities."""
        return LOSSES[self.loss].link

    @property
    def refits_leaves(self) -> bool:
        """Whether a leaf's value comes from its residuals, and not from a Newton step."""
        return LOSSES[self.loss].leaves != "newton"

    @property
    def n_parts(self) -> int:
        """Into how many losses this one falls that can each stop, and be blended, alone."""
        return 1 if self.link == "softmax" or self.function is not None else self.n_outputs

    @property
    def ranks(self) -> Ints | None:
        """The rank of each output, if they are several quantiles of one target."""
        if LOSSES[self.loss].leaves != "quantile" or np.size(self.parameter) < 2:
            return None
        return self.parameters.argsort(kind="stable").argsort()

    def level(self, output: int) -> float:
        """The quantile of the residuals at which a refit starts."""
        return float(self.parameters[output]) if LOSSES[self.loss].leaves == "quantile" else 0.5

    def check_targets(self, dataset: Dataset) -> None:
        """Refuse targets outside the loss's domain."""
        targets = LOSSES[self.loss].targets
        if targets not in ("positive", "counts", "relevance"):
            return
        least = min(dataset.on_each_part(_least_target))
        if targets == "relevance" and least < 0:
            raise ValueError(f"Relevance cannot be negative, but y has the value {least:g}.")
        if targets == "positive" and least <= 0:
            raise ValueError(f"loss={self.loss!r} requires strictly positive y.")
        if least < 0:
            raise ValueError(f"loss={self.loss!r} requires non-negative y and sum(y) > 0.")

    def base_score(self, dataset: Dataset, given: Any) -> Floats:
        """Return the raw prediction before any tree: the given one, or else the best constant."""
        if given is not None:
            base = np.asarray(given, np.float64).copy()
            if base.shape not in ((), (self.n_outputs,)) or not np.isfinite(base).all():
                raise ValueError(
                    f"base_score must be one finite number, or one for each of the "
                    f"{self.n_outputs} raw outputs. Got {given!r}."
                )
            return np.full(self.n_outputs, base)
        if self.function is not None or self.is_shift_invariant:
            return np.zeros(self.n_outputs)
        if self.loss == "aft":
            return self._minimiser(dataset, np.zeros(1))
        if not self.refits_leaves:
            sums = dataset.on_each_part(self.sum_targets)
            base = self.raw_from_mean(_sums.total(sums) / dataset.weight)
            return self._minimiser(dataset, base) if dataset.has_offset else base
        residuals = dataset.y if dataset.offset is None else dataset.y - dataset.offset
        return self.quantiles_of(residuals, dataset.weights)

    def _sum_derivatives(self, base: Floats, part: Dataset) -> Ints:
        raw, pairs = np.tile(base, (part.n_rows, 1)), np.empty((self.n_outputs, part.n_rows, 2))
        raw += 0.0 if part.offset is None else part.offset
        self.compiled().on_rows(part).total_losses(part.y, raw, part.weights, pairs)
        return np.array(
            [[_sums.partial_sum(each.copy()) for each in side] for side in pairs.T.swapaxes(1, 2)]
        )

    def _minimiser(self, dataset: Dataset, base: Floats) -> Floats:
        """Find the best constant by Newton steps, kept safe by a bracket and a doubling bound."""
        low, high = np.full((2, self.n_outputs), [[-np.inf], [np.inf]])
        bound = np.inf if self.loss == "squared_error" else 1.0
        for _ in range(_NEWTON_STEPS):
            g, h = _sums.total(dataset.on_each_table(partial(self._sum_derivatives, base)))
            low, high = np.where(g < 0, base, low), np.where(g > 0, base, high)
            step = np.clip(-g / h, -bound, bound)
            if not (np.abs(step) > 1e-9 * np.maximum(1, np.abs(base))).any():
                return base + step
            with np.errstate(invalid="ignore"):
                is_inside = (low <= base + step) & (base + step <= high)
                base = np.where(is_inside, base + step, low / 2 + high / 2)
                bound = min(2 * bound, max(bound, 8))
        return base

    def quantiles_of(self, residuals: Floats, weights: Floats | None) -> Floats:
        """Return each output's own quantile of its residuals."""
        columns = np.broadcast_to(residuals, (len(residuals), self.n_outputs)).T
        return np.array([
            _leaves.weighted_quantile(column, weights, self.level(k), self.quantile_rule)
            for k, column in enumerate(columns)
        ])  # fmt: skip

    def target_columns(self, y: Floats) -> list[Any]:
        """Return the values whose means the outputs predict: targets, or marks of each class."""
        if self.link == "softmax":
            return [y[:, 0] == k for k in range(self.n_outputs)]
        return list(y.T)

    def sum_targets(self, y: Floats, weights: Floats | None) -> Ints:
        """Return partial sums of the weighted ``target_columns``."""
        factors = 1.0 if weights is None else weights
        return np.array([_sums.partial_sum(each * factors) for each in self.target_columns(y)])

    def raw_from_mean(self, mean: Floats) -> Floats:
        """Return the raw values, along the last axis, that predict these means or class shares.

        Two classes have one entry: the share of the second.
        """
        if self.link == "identity":
            return mean
        if self.link == "exp":
            if not mean.all():
                raise ValueError(f"loss={self.loss!r} requires non-negative y and sum(y) > 0.")
            return log(mean)
        shares = np.clip(mean, _LEAST_SHARE, 1 - _LEAST_SHARE)
        logs = log(shares)
        if self.link == "softmax":
            return logs - logs.mean(axis=-1, keepdims=True)
        return (logs - log(1 - shares)) / (1 if self.link == "logistic" else 2)

    def call_function(self, y: Floats, raw: Floats, out: Floats) -> None:
        """Write the user's g and h to ``out``, of shape ``(outputs, rows, 2)``."""
        assert self.function is not None
        targets = y[:, 0] if y.shape[1] == 1 else y
        scores = raw[:, 0] if self.n_outputs == 1 else raw
        labels = targets.astype(np.float64 if self.link == "identity" else np.intp)
        result = self.function(labels, scores.copy())
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise ValueError("A loss function must return a pair: (gradient, hessian).")
        for place, name in enumerate(("gradient", "hessian")):
            values = _real_numbers(result[place], name)
            if values.shape not in (scores.shape, raw.shape) and (place == 0 or values.ndim):
                raise ValueError(
                    f"The loss function's {name} has shape {values.shape}, not {scores.shape}."
                )
            if not np.isfinite(values).all():
                raise ValueError(f"The loss function's {name} contains NaN or infinity.")
            out[:, :, place] = values.T
        np.maximum(out[:, :, 1], 0, out=out[:, :, 1])


def _least_target(y: Floats, weights: Floats | None) -> float:
    return y.min(initial=np.inf)


def _real_numbers(result: Any, name: str) -> Floats:
    try:
        if np.iscomplexobj(result):
            raise TypeError("it is complex")
        return np.asarray(result, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The loss function's {name} must be an array of real numbers: {error}"
        ) from None


def regression_facts(loss: Any) -> LossFacts:
    """Return the facts that an estimator's ``loss`` implies: plain ones, unless it names some."""
    return LOSSES.get(loss, LossFacts()) if isinstance(loss, str) else LossFacts()


def class_objective(n_classes: int, function: Callable[[Any, Any], Any] | None = None) -> Objective:
    """Return the log loss: one output of log odds for two classes, else one for each class."""
    if n_classes == 2:
        return Objective("logistic", function=function)
    return Objective("softmax", n_classes, function=function)
