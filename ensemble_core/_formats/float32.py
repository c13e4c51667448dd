"""Thresholds for targets that round to float32.

The growers raise most thresholds to a float32 number, which needs no work. The rest are midpoints:
in narrow gaps, between float32 numbers, and in models of 0.1.0. Such a midpoint often falls on a
value, whose side is decided by a rounding error that float32 loses.
The value is recognised here from the threshold's digits, and the threshold is moved to keep it on
its side. Other thresholds stay as they are.
"""

import numpy as np
from numpy.typing import NDArray

from .._data import warn
from .._utils.typing import Floats
from .model import LibraryModel

_TOLERANCE = 2.0**-44  # the relative rounding error of a midpoint, with room for cancellation
_DIGITS = 7
_LARGEST_TERM = 100_000  # of a fraction
_WHOLE_FROM = 2.0**23  # float32 has no halves from here on, so a step may span several values
_UNUSED_BITS = 2**16 - 1  # these are 0 in a midpoint of float32 numbers of similar size


def _is_near(values: Floats, sizes: Floats) -> NDArray[np.bool_]:
    return np.abs(values - sizes) <= _TOLERANCE * sizes


def _decimals(sizes: Floats) -> Floats:
    """Round each positive number to ``_DIGITS`` digits, to the bits that a parser would give."""
    places = _DIGITS - 1 - np.floor(np.log10(sizes))
    power = 10.0 ** np.abs(places)
    values = np.where(places > 0, np.rint(sizes * power) / power, np.rint(sizes / power) * power)
    for i in np.flatnonzero(np.abs(places) > 22):  # higher powers of ten are not exact
        values[i] = float(f"{sizes[i]:.{_DIGITS}g}")
    return values


def _fractions(sizes: Floats) -> Floats:
    """Return the last convergent of each continued fraction whose terms are small, or NaN."""
    found, rest, where = np.full(len(sizes), np.nan), sizes, np.arange(len(sizes))
    last, before = np.eye(2)[:, :, None].repeat(len(sizes), axis=2)  # numerators, denominators
    while where.size:
        whole = np.floor(rest)
        last, before = whole * last + before, last
        is_small = last.max(axis=0) < _LARGEST_TERM
        found[where[is_small]] = np.divide(*last[:, is_small])
        goes_on = is_small & (rest > whole)
        rest = 1 / (rest - whole)[goes_on]
        where, last, before = where[goes_on], last[:, goes_on], before[:, goes_on]
    return found


def _values_on(thresholds: Floats) -> Floats:
    """Return the input value that lies on each threshold, or NaN if its digits show none."""
    sizes = np.abs(thresholds)
    is_short = (sizes.view(np.uint64) & _UNUSED_BITS == 0) & (sizes < _WHOLE_FROM)
    values = np.where(is_short, sizes.astype(np.float32).astype(np.float64), np.nan)
    for guesses in (_fractions(sizes), _decimals(sizes)):
        values = np.where(_is_near(guesses, sizes), guesses, values)
    return np.copysign(values, thresholds)


def moved(thresholds: Floats, *, rounds_input: bool) -> Floats:
    """Return thresholds for a target that rounds either its input, or else its thresholds."""
    limits, sizes = np.finfo(np.float32), np.abs(thresholds)
    in_range = np.flatnonzero((limits.tiny < sizes) & (sizes < limits.max))
    exact = thresholds[in_range]
    values, single = _values_on(exact), exact.astype(np.float32)
    goes_left = values <= exact
    would_go_left = single <= exact if rounds_input else values <= single
    is_wrong = (goes_left != would_go_left) & ~np.isnan(values)
    below, above = (np.nextafter(single, np.float32(side)) for side in (-np.inf, np.inf))
    result = thresholds.copy()
    mended = np.where(goes_left, single if rounds_input else above, below)
    result[in_range[is_wrong]] = mended[is_wrong]
    return result


def _floor(values: Floats) -> NDArray[np.float32]:
    """Return the largest float32 number that is at most each value."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
        return np.where(single > values, np.nextafter(single, np.float32(-np.inf)), single)


def on_float64(thresholds: Floats) -> Floats:
    """Return each u for which ``x <= u`` says the same as ``float32(x) <= threshold``."""
    low = _floor(thresholds)
    with np.errstate(over="ignore", invalid="ignore"):
        middle = (low.astype(np.float64) + np.nextafter(low, np.float32(np.inf))) / 2
        exact = np.where(middle.astype(np.float32) == low, middle, np.nextafter(middle, -np.inf))
    return np.where(np.isfinite(middle), exact, low)


def on_float32(thresholds: Floats) -> NDArray[np.float32]:
    """Return the finite t for which ``float32(x) <= t`` is nearest to ``x <= threshold``.

    It undoes ``on_float64``. The next float32 number above t is finite too.
    """
    is_image = on_float64(thresholds) == thresholds
    single = _floor(np.where(is_image, thresholds, moved(thresholds, rounds_input=True)))
    largest = np.finfo(np.float32).max
    return np.clip(single, -largest, np.nextafter(largest, np.float32(0)))


def warn_of_close_thresholds(model: LibraryModel, library: str) -> None:
    """Name the columns in which float32 merges thresholds."""
    trees = [arrays for round_ in model.booster.rounds for arrays in round_]
    features = np.concatenate([[-1], *(arrays.feature for arrays in trees)])
    thresholds = np.concatenate([[0.0], *(arrays.threshold for arrays in trees)])
    is_numeric = (features >= 0) & np.isfinite(thresholds)
    order = np.lexsort((thresholds[is_numeric], features[is_numeric]))
    features, thresholds = features[is_numeric][order], thresholds[is_numeric][order]
    with np.errstate(over="ignore"):
        single = thresholds.astype(np.float32)
    is_merged = (np.diff(features) == 0) & (np.diff(thresholds) > 0) & (single[1:] == single[:-1])
    is_merged |= np.isinf(single[1:])
    if is_merged.any():
        columns, names = np.unique(features[1:][is_merged]), model.schema.names
        warn(
            f"{library} rounds its input to float32, which cannot part all the values that this "
            f"model does in the columns {(columns if names is None else names[columns]).tolist()}. "
            "Some rows will get other predictions there."
        )
