"""The functions and distributions of NumPy and SciPy that turn up among parameters."""

from numbers import Real
from typing import Any

import numpy as np
from scipy import special, stats

from ._stored import require
from ._values import Codec

_UFUNCS = {
    name: function
    for name, function in {**vars(np), "expit": special.expit, "logit": special.logit}.items()
    if isinstance(function, np.ufunc) and function.nin == function.nout == 1
}
_FAMILIES = stats.rv_continuous | stats.rv_discrete


def _split_ufunc(function: Any) -> list[str] | None:
    is_known = isinstance(function, np.ufunc) and _UFUNCS.get(function.__name__) is function
    return [function.__name__] if is_known else None


def _are_numbers(args: Any, options: Any) -> bool:
    return all(isinstance(value, Real) for value in (*args, *options.values()))


def _split_distribution(frozen: Any) -> tuple[Any, ...] | None:
    family: Any = getattr(frozen, "dist", None)
    if not isinstance(family, _FAMILIES) or type(vars(stats).get(family.name)) is not type(family):
        return None
    parts = frozen.args, frozen.kwds
    return (family.name, *parts) if _are_numbers(*parts) else None


def _distribution(name: str, args: tuple[float, ...], options: dict[str, float]) -> Any:
    family = vars(stats)[name]
    require(isinstance(family, _FAMILIES) and _are_numbers(args, options), "distributions")
    return family(*args, **options)


CODECS = (
    Codec("ufunc", _split_ufunc, _UFUNCS.__getitem__),
    Codec("distribution", _split_distribution, _distribution),
)
