"""Stored models.

Every pickle names :func:`rebuild` by this module's path, so neither may move or be renamed.
All other private modules are free to.
"""

from typing import Any, ClassVar, SupportsIndex

FORMAT_VERSION = 1

_KINDS: dict[str, type["Stored"]] = {}


class Stored:
    """An object that pickles as its class name, the format version and a dict of state.

    Class names are unique across the package. The state holds plain data and other stored
    objects; attributes named in ``_transient`` are caches, and are left out.
    """

    _transient: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__module__.startswith("ensemble_core."):
            _KINDS[cls.__name__] = cls

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._transient}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        kind = type(self).__name__
        if _KINDS.get(kind) is not type(self):  # a user's subclass keeps its own import path
            return super().__reduce_ex__(protocol)
        return rebuild, (kind, FORMAT_VERSION, self.__getstate__())


def rebuild(kind: str, version: int, state: dict[str, Any]) -> Stored:
    """Make an object from its stored state."""
    if version > FORMAT_VERSION or kind not in _KINDS:
        raise ValueError(
            f"This {kind} was stored by a newer ensemble_core (format {version}; this release "
            f"reads up to {FORMAT_VERSION}). Upgrade ensemble_core to open it."
        )
    stored = object.__new__(_KINDS[kind])
    stored.__setstate__(state)
    return stored
