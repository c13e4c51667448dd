"""Rules that parameters must meet, and the error that a bad one raises."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Rational, Real
from typing import Any, Literal

import numpy as np
from sklearn import metrics

from .synonyms import value_hint


class InvalidParameterError(ValueError, TypeError):
    """A parameter has the wrong type or lies outside its range.

    Examples
    --------
    >>> from ensemble_core import InvalidParameterError
    >>> issubclass(InvalidParameterError, ValueError), issubclass(InvalidParameterError, TypeError)
    (True, True)
    """


@dataclass(frozen=True)
class Rule:
    """A test of one value, with the words that describe what passes. Join rules with ``|``."""

    accepts: Callable[[Any], bool]
    description: str

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            lambda value: self.accepts(value) or other.accepts(value),
            f"{self.description} or {other.description}",
        )


Rules = Mapping[str, Rule]
Closed = Literal["both", "left", "right", "neither"]


def _interval(
    noun: str, is_kind: Callable[[Any], bool], low: float, high: float, closed: Closed
) -> Rule:
    has_low = closed in ("both", "left") and low > -math.inf
    has_high = closed in ("both", "right") and high < math.inf

    def accepts(value: Any) -> bool:
        return (
            is_kind(value)
            and (low <= value if has_low else low < value)
            and (value <= high if has_high else value < high)
        )

    span = f"{'[' if has_low else '('}{low}, {high}{']' if has_high else ')'}"
    return Rule(accepts, f"{noun} in the range {span}")


def integer(low: float = -math.inf, high: float = math.inf) -> Rule:
    """Accept whole-number types from ``low`` to ``high``, both included."""
    return _interval("an int", lambda value: isinstance(value, Integral), low, high, "both")


def real(low: float = -math.inf, high: float = math.inf, closed: Closed = "both") -> Rule:
    """Accept finite numbers of any type in an interval."""

    def fits_a_float(value: Any) -> bool:
        if isinstance(value, Rational):
            return abs(int(value.numerator) // int(value.denominator)) <= sys.float_info.max
        return isinstance(value, Real)

    return _interval("a float", fits_a_float, low, high, closed)


def fraction(closed: Closed = "right") -> Rule:
    """Accept floats from 0 to 1 but no ints, for parameters where an int means a count."""

    def is_float(value: Any) -> bool:
        return isinstance(value, Real) and not isinstance(value, Integral)

    return _interval("a float", is_float, 0.0, 1.0, closed)


def one_of(*options: str) -> Rule:
    """Accept the given strings."""
    listed = ", ".join(map(repr, options))
    return Rule(
        lambda value: isinstance(value, str) and value in options, f"a str among {{{listed}}}"
    )


def instance(kind: type) -> Rule:
    """Accept instances of a class."""
    return Rule(lambda value: isinstance(value, kind), f"an instance of {kind.__name__!r}")


def has_methods(*names: str) -> Rule:
    """Accept objects that have every named method."""
    return Rule(
        lambda value: all(callable(getattr(value, name, None)) for name in names),
        "an object implementing " + " and ".join(map(repr, names)),
    )


def _is_array_like(value: Any) -> bool:
    sized = hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return sized and not isinstance(value, str | bytes | Mapping)


def _may_hold_splits(value: Any) -> bool:
    if isinstance(value, Iterator):
        return True  # reading it would exhaust it
    is_iterable = isinstance(value, Iterable) and not isinstance(value, str)
    return is_iterable and (
        not _is_array_like(value) or all(_is_array_like(each) and len(each) == 2 for each in value)
    )


def _is_bare_metric(value: Any) -> bool:
    return getattr(metrics, getattr(value, "__name__", ""), None) is value


INT32_MAX = 2**31 - 1

NONE = Rule(lambda value: value is None, "None")
BOOLEAN = Rule(lambda value: isinstance(value, bool | np.bool_), "a bool")
CALLABLE = Rule(callable, "a callable")
ARRAY_LIKE = Rule(_is_array_like, "an array-like")
SEQUENCE = Rule(lambda value: isinstance(value, Sequence) and _is_array_like(value), "a list")
COUNT = integer(1, INT32_MAX)
# Members, rounds or restarts. More would run for days, or fill the memory with their seeds alone.
REPEATS = integer(1, 10**7)
N_JOBS = integer(high=-1) | integer(1) | NONE
RANDOM_STATE = integer(0, 2**32 - 1) | instance(np.random.RandomState) | NONE
VERBOSE = integer(0) | BOOLEAN
SCORING = (
    Rule(
        lambda value: isinstance(value, str) and value in metrics.get_scorer_names(),
        "a name from sklearn.metrics.get_scorer_names()",
    )
    | Rule(
        lambda value: callable(value) and not _is_bare_metric(value),
        "a scorer such as make_scorer(metric)",
    )
    | NONE
)
CV = (
    integer(2)
    | has_methods("split", "get_n_splits")
    | Rule(_may_hold_splits, "an iterable of (train, test) pairs")
    | NONE
)


def check_params(owner: str, rules: Rules, params: Mapping[str, Any]) -> None:
    """Raise for the first of ``params`` that breaks its rule."""
    for name, value in params.items():
        rule = rules.get(name)
        if rule is not None and not rule.accepts(value):
            raise InvalidParameterError(
                f"The {name!r} parameter of {owner} must be {rule.description}. "
                f"Got {value!r} instead.{value_hint(name, value, rule.accepts)}"
            )


def spelled_list(text: str) -> Any:
    """Read a list in XGBoost's spelling, such as "(1,0,-1)", or raise ValueError. Empty is None."""
    return json.loads(text.translate(str.maketrans("()", "[]")).replace(",]", "]")) or None
