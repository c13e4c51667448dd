"""Sample weights and class weights."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from .._native import _sums
from ._labels import label_keys, read_floats
from ._source import as_array
from ._tables import has_nulls

Weights = TypeVar("Weights", np.ndarray, None)


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """Return a checked float64 copy of the weights, zeros included, or None if none are given."""
    return _not_all_zero(read_some_weights(sample_weight, n_rows), "sample_weight")


def read_some_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """``read_weights`` for a part of the rows, whose weights may all be 0."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    if has_nulls(sample_weight):
        raise ValueError("Input sample_weight contains NaN.")
    array = as_array(sample_weight, "sample_weight")
    if array.ndim == 0:
        array = array.astype(float) if array.dtype.kind in "iub" else array
        raise TypeError(
            "Input should have at least 1 dimension i.e. satisfy `len(x.shape) > 0`, got scalar "
            f"`{array!r}` instead. Give sample_weight as a plain number, or one for each row."
        )
    if array.ndim != 1:
        raise ValueError(f"Sample weights must be 1D array or scalar, got shape {array.shape}.")
    if len(array) != n_rows:
        raise ValueError(f"sample_weight.shape == {array.shape}, expected {(n_rows,)}.")
    return _checked(read_floats(array, "sample_weight"), "sample_weight")


def _checked(weights: np.ndarray, name: str) -> np.ndarray:
    if np.isnan(weights).any():
        raise ValueError(f"Input {name} contains NaN.")
    if (weights < 0).any():
        raise ValueError(f"Negative values in data passed to `{name}`: weights must be 0 or more.")
    with np.errstate(over="ignore"):
        total = weights.sum()
    if np.isinf(total):
        raise ValueError(f"Input {name} contains infinity, or has a sum too large for float64.")
    return weights


def _not_all_zero(weights: np.ndarray | None, name: str) -> np.ndarray | None:
    if weights is not None and not weights.any():
        raise no_weight_error(name)
    return weights


def no_weight_error(name: str) -> ValueError:
    """Return the error for weights that leave no row."""
    return ValueError(f"Sample weights must contain at least one non-zero number: see {name}.")


def lift_small_weights(weights: Weights) -> Weights:
    """Scale the weights up so that the positive ones have mean 1, if their mean is below 1."""
    if weights is None:
        return None
    lift = find_lift(lambda function: [function(weights)])
    return weights if lift is None else lift(weights)


def find_lift(on_each_part: Callable[[Callable], list[Any]]) -> Callable | None:
    """Return the function that lifts small weights, the same however they are divided in parts."""
    counts, peaks, sums = zip(*on_each_part(_summary), strict=True)
    if not _sums.total(list(sums)) < sum(counts):
        return None
    # The reciprocal of a tiny mean overflows. This way also makes equal weights exactly 1.
    relative = float(_sums.total(on_each_part(partial(_relative_sum, max(peaks)))))
    return partial(_lifted, max(peaks), sum(counts) / relative)


def _summary(weights: np.ndarray) -> tuple[int, float, np.ndarray]:
    return int(np.count_nonzero(weights)), weights.max(initial=0), _relative_sum(1.0, weights)


def _relative_sum(peak: float, weights: np.ndarray) -> np.ndarray:
    return _sums.partial_sum(weights / peak)


def _lifted(peak: float, factor: float, weights: np.ndarray) -> np.ndarray:
    return weights / peak * factor


def class_weights(
    class_weight: Any, codes: np.ndarray, classes: Sequence[np.ndarray], weights: np.ndarray | None
) -> np.ndarray | None:
    """Return each row's sample weight times its class weights, zeros included.

    ``codes`` and ``classes`` are as ``read_labels`` returns them. Without a ``class_weight`` the
    result is ``weights`` itself.
    """
    if class_weight is None:
        return weights
    product = weights
    rules = _rules_by_output(class_weight, len(classes))
    for rule, labels, known in zip(rules, codes.reshape(len(codes), -1).T, classes, strict=True):
        totals = [] if isinstance(rule, Mapping) else [class_totals(labels, len(known), weights)]
        product = times_factors(product, class_factors(rule, known, totals)[labels])
    return _not_all_zero(product, "class_weight")


def times_factors(weights: np.ndarray | None, factors: np.ndarray) -> np.ndarray:
    """Multiply each row's weight by that of its class."""
    with np.errstate(over="ignore", invalid="ignore"):  # _checked reports these
        return _checked(factors if weights is None else weights * factors, "class_weight")


def class_totals(labels: np.ndarray, n_classes: int, weights: np.ndarray | None) -> np.ndarray:
    """Return a partial sum of each class's weight."""
    counts = np.bincount(labels, minlength=n_classes)
    if weights is None:
        groups = list(counts.astype(np.float64)[:, None])
    else:
        groups = np.split(weights[np.argsort(labels)], np.cumsum(counts)[:-1])
    return np.array([_sums.partial_sum(group) for group in groups])


def class_factors(rule: Any, classes: np.ndarray, totals: list[np.ndarray]) -> np.ndarray:
    """Return the weight of each class. "balanced" needs the ``class_totals`` of all the parts."""
    if isinstance(rule, Mapping):
        return _given_factors(rule, classes)
    # Every class that has any weight gets the same total, and the sum stays.
    sums = _sums.total(totals)
    present = sums > 0
    with np.errstate(over="ignore", invalid="ignore"):
        return np.divide(sums.sum(), present.sum() * sums, out=np.zeros_like(sums), where=present)


def _rules_by_output(class_weight: Any, n_outputs: int) -> Sequence[Any]:
    def is_balanced(rule: Any) -> bool:
        return isinstance(rule, str) and rule == "balanced"

    if is_balanced(class_weight) or (isinstance(class_weight, Mapping) and n_outputs == 1):
        return [class_weight] * n_outputs
    if isinstance(class_weight, Mapping):
        raise ValueError("For multi-output, class_weight should be a list of dicts or 'balanced'.")
    if not isinstance(class_weight, list | tuple) or not all(
        isinstance(rule, Mapping) or is_balanced(rule) for rule in class_weight
    ):
        raise ValueError(
            f"class_weight must be 'balanced', a dict or a list of dicts. Got {class_weight!r}."
        )
    if len(class_weight) != n_outputs:
        raise ValueError(
            "For multi-output, number of elements in class_weight should match number of outputs. "
            f"Got {len(class_weight)} for {n_outputs}."
        )
    return class_weight


def _given_factors(given: Mapping[Any, Any], classes: np.ndarray) -> np.ndarray:
    labels = label_keys(classes)
    unweighted = [label for label in labels if label not in given]
    # An unknown key may be a class that this fold lacks. If a class has no key too, it is a typo.
    if unweighted and len(given) > len(labels) - len(unweighted):
        raise ValueError(
            f"The classes, {unweighted}, are not in class_weight, which has the keys {list(given)}."
        )
    factors = [given.get(label, 1.0) for label in labels]
    for label, factor in zip(labels, factors, strict=True):
        if not (isinstance(factor, Real) and 0 <= float(factor) < np.inf):
            raise ValueError(
                f"class_weight must hold finite numbers of 0 or more. Got {factor!r} for {label!r}."
            )
    return np.array(factors, dtype=np.float64)
