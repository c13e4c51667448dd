"""Everything else goes through skops, and only if the caller trusts its type by name."""

from collections.abc import Iterable
from inspect import isroutine
from typing import Any

import numpy as np

from .._utils.extras import require


class UnstorableError(TypeError, ValueError):
    """A model holds something that a model file cannot."""


class UntrustedError(ValueError):
    """A file holds types that the caller has not named."""


def _is_named(value: Any) -> bool:
    return isinstance(value, type | np.ufunc) or isroutine(value)


def name_of(value: Any) -> str:
    """Return the dotted name of a class or a function, or else that of the value's class."""
    named = value if _is_named(value) else type(value)
    return f"{getattr(named, '__module__', None) or 'numpy'}.{named.__name__}"


def read_trusted(trusted: Iterable[Any] | None) -> frozenset[str]:
    """Turn the ``trusted`` argument into names."""
    entries = list(trusted) if isinstance(trusted, list | tuple | set | frozenset) else [trusted]
    if trusted is None:
        return frozenset()
    if entries == [trusted] or not all(isinstance(e, str) or _is_named(e) for e in entries):
        raise TypeError(
            f"trusted must be a list of classes, functions or their dotted names. Got {trusted!r}."
        )
    return frozenset(entry if isinstance(entry, str) else name_of(entry) for entry in entries)


def _skops(name: str) -> Any:
    return require("skops.io", "skops", f"A model file that holds {name}")


def dump(value: Any) -> tuple[list[str], bytes]:
    """Return the names that must be trusted, and the archive. Both are tried before use."""
    name = name_of(value)
    skops = _skops(name)
    try:
        archive = skops.dumps(value)
        names = sorted({name, *skops.get_untrusted_types(data=archive)})
        if any(each.startswith("ensemble_core.") for each in names):
            raise TypeError("it holds a model of ours, so only pickle can store the whole")
        again = skops.loads(archive, trusted=names)
        if type(again) is not type(value) or (isroutine(value) and again != value):
            raise TypeError("its name leads to something else")
    except Exception as error:
        raise UnstorableError(
            f"skops cannot store {name}: {error}. Classes and functions must be importable by name."
        ) from error
    return names, archive


def load(names: list[str], archive: bytes, trusted: frozenset[str]) -> Any:
    """Open an archive. One that names nothing would open for a caller who trusts nothing."""
    if not names or not trusted.issuperset(names):
        raise ValueError("an archive is of types that the file does not list.")
    return _skops(names[0]).loads(archive, trusted=sorted(trusted))
