"""The objects of pandas that turn up among labels and parameters."""

from importlib import import_module
from typing import Any

import numpy as np

from ._stored import require
from ._values import Codec


def _pandas() -> Any:
    try:
        return import_module("pandas")
    except ImportError as error:
        raise ImportError(
            "This model has labels or parameters that are objects of pandas. To load it, run: "
            "pip install pandas"
        ) from error


def _split_timestamp(stamp: Any) -> tuple[Any, Any]:
    return stamp.to_datetime64(), stamp.tzinfo  # in UTC, if it has a zone


def _timestamp(instant: np.datetime64, zone: Any) -> Any:
    require(isinstance(instant, np.datetime64) and not isinstance(zone, str), "dates")
    stamp = _pandas().Timestamp(instant)
    return stamp if zone is None else stamp.tz_localize("UTC").tz_convert(zone)


def _vector(values: Any) -> Any:
    require(isinstance(values, np.ndarray) and values.ndim == 1, "series")
    return values


def _series(values: Any, labels: Any, name: Any) -> Any:
    return _pandas().Series(_vector(values), _vector(labels), name=name)


_CODECS = {
    "Timestamp": Codec("pandas.Timestamp", _split_timestamp, _timestamp),
    "Timedelta": Codec(
        "pandas.Timedelta",
        lambda span: [span.to_timedelta64()],
        lambda span: _pandas().Timedelta(span),
    ),
    "Period": Codec(
        "pandas.Period",
        lambda period: (period.ordinal, period.freqstr),
        lambda ordinal, freq: _pandas().Period(ordinal=ordinal, freq=freq),
    ),
    "Interval": Codec(
        "pandas.Interval",
        lambda span: (span.left, span.right, span.closed),
        lambda left, right, closed: _pandas().Interval(left, right, closed),
    ),
    "Index": Codec(
        "pandas.Index",
        lambda index: (index.to_numpy(), index.name),
        lambda values, name: _pandas().Index(_vector(values), name=name),
    ),
    "Series": Codec(
        "pandas.Series",
        lambda series: (series.to_numpy(), series.index.to_numpy(), series.name),
        _series,
    ),
}
CODECS = list(_CODECS.values())


def codec_for(cls: type) -> Codec | None:
    """Find the codec of a class without importing pandas."""
    return _CODECS.get(cls.__name__) if cls.__module__.partition(".")[0] == "pandas" else None
