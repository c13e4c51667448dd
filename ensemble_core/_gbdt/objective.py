"""The losses of ``pyx/losses.h``, or a user's, as the driver sees them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._native import _objective
from .._utils.typing import Floats


class Kind(NamedTuple):
    """All that Python knows of one compiled loss."""

    link: str = "identity"  # one of LINKS
    targets: str = "real"  # or "counts", "positive" or "classes"
    refits_leaves: bool = False  # from a quantile of their residuals, and not by a Newton step
    parameter: str | None = None  # that of BoostedTreesRegressor which the formula takes


LOSSES = {name: Kind(*facts) for name, facts in _objective.FACTS.items()}
REGRESSION_LOSSES = tuple(name for name, kind in LOSSES.items() if kind.targets != "classes")
_LEAST_SHARE = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Loss:
    """A loss over ``n_outputs`` raw predictions for each row.

    Attributes
    ----------
    kind : str
        A key of ``LOSSES``.
    parameter : float or tuple of float
        Huber's δ, the quantile, Tweedie's power or a factor on the softmax Hessian, for all
        outputs or for each.
    function : callable or None
        A user's ``(y, raw) -> (gradient, hessian)``. Then ``kind`` gives only the link.
    huber_alpha : float or None
        If given, δ is this quantile of each round's absolute residuals, and a leaf takes one step
        from its median towards the minimiser, as in Friedman's algorithm.
    quantile_rule : {"midpoint", "lower", "linear"}
        Which value is a quantile that falls between two rows.
    """

    kind: str
    n_outputs: int = 1
    parameter: float | tuple[float, ...] = 1.0
    function: Callable[[Any, Any], Any] | None = None
    huber_alpha: float | None = None
    quantile_rule: str = "midpoint"

    @cached_property
    def parameters(self) -> Floats:
        """The parameter of each output."""
        return np.full(self.n_outputs, self.parameter, np.float64)

    @property
    def link(self) -> str:
        """The name of the function from raw predictions to means or probabilities."""
        return LOSSES[self.kind].link

    @property
    def refits_leaves(self) -> bool:
        """Whether a leaf's value comes from its residuals, and not from a Newton step."""
        return LOSSES[self.kind].refits_leaves

    def level(self, output: int) -> float:
        """The quantile of the residuals at which a refit starts."""
        return float(self.parameters[output]) if self.kind == "quantile" else 0.5

    def check_targets(self, y: Floats) -> None:
        """Refuse targets outside the loss's domain."""
        targets = LOSSES[self.kind].targets
        if targets == "positive" and y.min() <= 0:
            raise ValueError(f"loss={self.kind!r} requires strictly positive y.")
        if targets == "counts" and y.min() < 0:
            raise ValueError(f"loss={self.kind!r} requires non-negative y and sum(y) > 0.")

    def raw_from_mean(self, mean: Floats) -> Floats:
        """Return the raw values, along the last axis, that predict these means or class shares.

        Two classes have one entry: the share of the second.
        """
        if self.link == "identity":
            return mean
        if self.link == "exp":
            if not mean.all():
                raise ValueError(f"loss={self.kind!r} requires non-negative y and sum(y) > 0.")
            return _objective.log(mean)
        shares = np.clip(mean, _LEAST_SHARE, 1 - _LEAST_SHARE)
        logs = _objective.log(shares)
        if self.link == "softmax":
            return logs - logs.mean(axis=-1, keepdims=True)
        return (logs - _objective.log(1 - shares)) / (1 if self.link == "logistic" else 2)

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


def _real_numbers(result: Any, name: str) -> Floats:
    try:
        if np.iscomplexobj(result):
            raise TypeError("it is complex")
        return np.asarray(result, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The loss function's {name} must be an array of real numbers: {error}"
        ) from None


def regression_kind(loss: Any) -> Kind:
    """Return the facts that an estimator's ``loss`` implies: plain ones, unless it names some."""
    return LOSSES[loss] if isinstance(loss, str) and loss in REGRESSION_LOSSES else Kind()


def class_loss(n_classes: int, function: Callable[[Any, Any], Any] | None = None) -> Loss:
    """Return the log loss: one output of log odds for two classes, else one for each class."""
    if n_classes == 2:
        return Loss("logistic", function=function)
    return Loss("softmax", n_classes, function=function)
