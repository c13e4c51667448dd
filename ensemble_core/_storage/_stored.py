"""Objects that pickle as a stored name, a format version and plain state."""

from typing import Any, ClassVar, NamedTuple, Self, SupportsIndex

from . import _helpers
from ._alignment import aligned
from ._migrations import MIGRATIONS, State

FORMAT_VERSION = 2

_KINDS: dict[str, type["Stored"]] = {}
_HELPER_DEPTH = 2  # as in a list of (name, member)


class NewerFormatError(ValueError):
    """What was stored is sound, perhaps, but this release cannot know."""


class Stored:
    """An object that pickles as its stored name, the format version and a dict of state.

    A class that can be stored sets ``_stored_name``, which is part of the format and need not be
    the class's name. The state holds plain data and other stored objects; attributes named in
    ``_transient`` are caches, and are left out. Those in ``_unsaved`` tell of single training rows,
    so a pickle keeps them but ``save`` does not.
    """

    _stored_name: ClassVar[str]
    _transient: ClassVar[tuple[str, ...]] = ()
    _unsaved: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        name = vars(cls).get("_stored_name")
        if name is not None and (name in _helpers.KINDS or _KINDS.setdefault(name, cls) is not cls):
            raise TypeError(f"The stored name {name!r} of {cls.__name__} is taken.")

    def __getstate__(self) -> State:
        state = vars(self).copy()  # another thread's first prediction may be filling a cache
        return {name: value for name, value in state.items() if name not in self._transient}

    def __setstate__(self, state: State) -> None:
        vars(self).update(item for item in state.items() if item[0] not in self._transient)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__setstate__(self.__getstate__())  # and not __reduce_ex__, whose state has forms
        return twin

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        forms: dict[int, _Form] = {}
        state = {key: _portable(value, forms) for key, value in self.__getstate__().items()}
        if is_own(self):
            return rebuild, (self._stored_name, FORMAT_VERSION, state)
        # A user's subclass keeps its own import path, and migrates as its nearest base of ours.
        return rebuild, (getattr(self, "_stored_name", ""), FORMAT_VERSION, state, type(self))


class _Form(NamedTuple):
    """Stands for one of scikit-learn's objects in a pickle."""

    kind: str
    state: State

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return rebuild, (self.kind, FORMAT_VERSION, self.state)


def _portable(value: Any, forms: dict[int, _Form], depth: int = _HELPER_DEPTH) -> Any:
    """Put forms in the place of helpers; a value without any is returned itself."""
    if type(value) in (list, tuple) and depth:
        items = [_portable(item, forms, depth - 1) for item in value]
        is_same = all(new is old for new, old in zip(items, value, strict=True))
        return value if is_same else type(value)(items)
    state = _helpers.state_of(value)
    if state is None:
        return value
    return forms.setdefault(id(value), _Form(type(value).__name__, state))


def is_own(value: Any) -> bool:
    """Tell whether a value is of one of our stored classes, and not of a subclass of one."""
    return "_stored_name" in vars(type(value))


def require(condition: Any, part: str) -> None:
    """Refuse a stored state, unless the condition on its ``part`` holds."""
    if not condition:
        raise ValueError(f"there is a fault in its {part}.")


def cause_of(error: Exception) -> str:
    """Say what was wrong with a state, without repeating that it is damaged."""
    try:
        text = str(error) if isinstance(error, ValueError) else repr(error)
    except Exception:  # the error holds a damaged object, which cannot describe itself
        text = type(error).__name__
    return text.rpartition(" is damaged: ")[2]


def check_version(version: int, subject: str) -> None:
    """Refuse a format that this release cannot read."""
    if version > FORMAT_VERSION:
        raise NewerFormatError(
            f"{subject} was stored by a newer ensemble_core (format {version}; this release "
            f"reads up to {FORMAT_VERSION}). Upgrade ensemble_core to open it."
        )
    if version < 1:
        raise ValueError(f"{subject} is damaged: there is no format {version}.")


def _make(kind: str, state: State, subclass: type[Stored] | None) -> Any:
    if kind in _helpers.KINDS:
        return _helpers.make(kind, state)
    if subclass is None and kind not in _KINDS:
        raise NewerFormatError(
            f"This release has no {kind}, which a newer ensemble_core may have stored. Upgrade "
            "ensemble_core to open it."
        )
    stored = object.__new__(subclass or _KINDS[kind])
    stored.__setstate__(state)
    return stored


def migrated(kind: str, version: int, state: State) -> tuple[str, State]:
    """Restate a stored name and its state in the current format."""
    for step in range(version, FORMAT_VERSION):
        kind, state = MIGRATIONS[step](kind, state)
    return kind, state


def rebuild(kind: str, version: int, state: State, subclass: type[Stored] | None = None) -> Any:
    """Make an object from its stored state, of this format or any earlier one."""
    return restore(kind, version, aligned(state), subclass)


def restore(kind: str, version: int, state: State, subclass: type[Stored] | None = None) -> Any:
    """The same, for a state whose arrays are known to be aligned."""
    check_version(version, f"This {kind}")
    try:
        kind, state = migrated(kind, version, state)
        return _make(kind, state, subclass)
    except NewerFormatError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"The stored {kind} is damaged: {cause_of(error)}") from error


rebuild.__module__ = "ensemble_core._storage"  # the path that pickles name, whatever file holds it
