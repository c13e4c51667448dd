"""What every estimator shares: parameter checks, all-or-nothing fits and stored state."""

import inspect
from collections.abc import Callable, Iterator
from functools import cache, wraps
from typing import Any, ClassVar, Self, TypeVar, cast

from sklearn.base import BaseEstimator

from ._storage import Stored, restore_requests, with_plain_requests
from ._utils.params import Rules, check_params
from ._utils.synonyms import name_hint

Method = TypeVar("Method", bound=Callable[..., Any])


@cache
def parameter_defaults(cls: type) -> dict[str, Any]:
    """Return the constructor's parameters that have a default. The caller must not change them."""
    parameters = inspect.signature(cls).parameters
    return {name: p.default for name, p in parameters.items() if p.default is not p.empty}


@cache
def _parameter_names(cls: type) -> list[str]:
    parameters = inspect.signature(cls).parameters.values()
    return sorted(p.name for p in parameters if p.kind != p.VAR_KEYWORD)


def _stored_defaults(cls: type) -> dict[str, Any]:
    """A parameter that is newer than a stored model loads as its default."""
    own = next((base for base in cls.__mro__ if "_stored_name" in vars(base)), None)
    return {} if own is None else parameter_defaults(own)


@cache
def _keywords(function: Callable[..., Any]) -> frozenset[str] | None:
    """Return the names that a method takes, or None if it takes any."""
    parameters = list(inspect.signature(function).parameters.values())[1:]
    if any(p.kind == p.VAR_KEYWORD for p in parameters):
        return None
    return frozenset(p.name for p in parameters)


def _refuse_unknown(owner: Any, method: Callable[..., Any], given: dict[str, Any]) -> None:
    """Raise as Python would for a keyword that the method lacks, but with our name for it."""
    known = _keywords(method)
    if known is None or known.issuperset(given):
        return
    name = next(name for name in given if name not in known)
    hint = name_hint(name, known, _parameter_names(cast(type, type(owner))))
    raise TypeError(
        f"{type(owner).__name__}.{method.__name__}() got an unexpected keyword argument "
        f"{name!r}.{hint}"
    )


def _with_hints(init: Callable[..., None]) -> Callable[..., None]:
    @wraps(init)
    def checked(self: Any, *args: Any, **kwargs: Any) -> None:
        _refuse_unknown(self, init, kwargs)
        init(self, *args, **kwargs)

    return checked


class Estimator(Stored, BaseEstimator):
    """Base of all our estimators. ``_rules`` holds one rule for each parameter."""

    _rules: ClassVar[Rules] = {}
    _auto_request_sample_weight = True  # as scikit-learn's own estimators do from 1.10 on

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "_stored_name" in vars(cls) and "__init__" in vars(cls):  # not in a user's subclass
            cls.__init__ = _with_hints(cls.__init__)  # type: ignore[method-assign]

    def set_params(self, **params: Any) -> Self:
        """Set parameters, those of a part as ``part__parameter``, and return the estimator."""
        try:
            return super().set_params(**params)
        except ValueError as error:
            known = self.get_params()
            unknown = next((name for name in params if name not in known), "")
            if "__" not in unknown and (hint := name_hint(unknown, known)):
                raise ValueError(
                    f"Invalid parameter {unknown!r} for estimator {type(self).__name__}.{hint}"
                ) from error
            raise

    def _keep_params(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's ``locals()``, each under its own name."""
        self.__dict__.update(
            item for item in arguments.items() if item[0] not in ("self", "__class__")
        )

    def _params(self) -> dict[str, Any]:
        """Return ``get_params(deep=False)``, which would read the signature anew each time."""
        return {name: getattr(self, name) for name in _parameter_names(cast(type, type(self)))}

    def _check_params(self) -> None:
        check_params(type(self).__name__, self._rules, self._params())

    def __getstate__(self) -> dict[str, Any]:
        return with_plain_requests(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(_stored_defaults(type(self)) | state)
        restore_requests(self)


class MemberSequence:
    """An ensemble that can be counted, indexed and iterated as its ``estimators_``."""

    estimators_: Any

    def __len__(self) -> int:
        return len(self.estimators_)

    def __bool__(self) -> bool:
        return True  # or else the truth of an unfitted ensemble would ask for its length

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)


def fit_method(fit: Method) -> Method:
    """Check the parameters first, and leave the estimator as it was if ``fit`` fails.

    The snapshot is shallow: a fit must bind new objects to attributes, and never change a list
    or an array of an earlier fit in place.
    """

    @wraps(fit)
    def guarded(self: Estimator, *args: Any, **kwargs: Any) -> Any:
        _refuse_unknown(self, fit, kwargs)
        self._check_params()
        before = dict(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise

    return cast(Method, guarded)
