"""Dates, times and durations as float64 seconds.

Every route adds the whole seconds to the correctly rounded fraction. Neither part depends on the
unit, so one instant always gives the same bits.
"""

import datetime as dt

import numpy as np

TICKS_PER_SECOND = {
    unit: 1000**power for power, unit in enumerate(("s", "ms", "us", "ns", "ps", "fs", "as"))
}
_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)


def array_seconds(values: np.ndarray) -> np.ndarray:
    """Convert a datetime64 or timedelta64 array; NaT becomes NaN."""
    unit = np.datetime_data(values.dtype)[0]
    if unit not in TICKS_PER_SECOND:
        unit = "s"
    values = values.astype(f"{values.dtype.kind}8[{unit}]", copy=False)
    ticks, rate = values.view(np.int64), TICKS_PER_SECOND[unit]
    rest = np.fmod(ticks, rate)  # towards zero, so that a short negative duration keeps its digits
    seconds = (ticks - rest) // rate + rest / rate
    seconds[np.isnat(values)] = np.nan
    return seconds


def duration_seconds(value: dt.timedelta) -> float:
    """Convert a duration of the standard library."""
    ticks = value // _MICROSECOND
    whole, rest = divmod(abs(ticks), 10**6)
    seconds = whole + rest / 10**6
    return -seconds if ticks < 0 else seconds


def date_seconds(value: dt.date) -> float:
    """Count from 1970 in UTC, which is also the zone of a date that names none."""
    if not isinstance(value, dt.datetime):
        return duration_seconds(value - _EPOCH.date())
    offset = value.utcoffset() or dt.timedelta()
    return duration_seconds(value.replace(tzinfo=None) - _EPOCH - offset)


def time_seconds(value: dt.time) -> float:
    """Count from midnight."""
    return date_seconds(dt.datetime.combine(_EPOCH, value))
