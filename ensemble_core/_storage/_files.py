"""``save`` and ``load``."""

import io
import os
from collections.abc import Iterable
from typing import Any, BinaryIO, cast

from sklearn.base import BaseEstimator

from .._utils.synonyms import model_hint
from ._atomic import replace_file
from ._envelope import next_file, seal, unseal
from ._foreign import UnstorableError, UntrustedError, read_trusted
from ._reader import Reader
from ._stored import NewerFormatError, cause_of
from ._writer import Writer

Path = str | os.PathLike[str] | BinaryIO


def encode(model: Any, trusted: frozenset[str] = frozenset()) -> bytes:
    """Return a model's file, which has been read back once."""
    owner = type(model).__name__
    if not isinstance(model, BaseEstimator):
        raise UnstorableError(
            f"save takes an estimator and then a path, but got a {owner} first.{model_hint(model)}"
        )
    writer = Writer()
    structure = writer.structure(model)
    if not trusted >= writer.foreign:
        raise UnstorableError(
            f"This {owner} holds objects that load cannot check. To store them through skops, "
            f"pass trusted={sorted(writer.foreign)} to save, and later to load."
        )
    contents = seal(structure, writer.data)
    try:
        decode(io.BytesIO(contents), "its file", trusted)
    except ValueError as error:
        raise UnstorableError(
            f"This {owner} cannot be saved, as load would say: {error}"
        ) from error
    return contents


def decode(file: BinaryIO, subject: str, trusted: frozenset[str] = frozenset()) -> Any:
    """Return the model in a file, which errors call ``subject``."""
    reader = Reader(*unseal(file, subject), trusted)
    try:
        return reader.model()
    except (NewerFormatError, UntrustedError, ImportError, MemoryError, Warning):
        raise
    except Exception as error:
        raise ValueError(f"{subject} is damaged: {cause_of(error)}") from error


def _is_file_object(path: Any, method: str) -> bool:
    if isinstance(path, str | bytes | os.PathLike):
        return False
    if isinstance(path, io.TextIOBase) or not hasattr(path, method):
        raise TypeError(
            "A model file is a path, or a file object in binary mode such as "
            f"open(path, '{method[0]}b'). Got a {type(path).__name__}."
        )
    return True


def _write_all(file: Any, contents: bytes) -> None:
    if not isinstance(file, io.RawIOBase):
        file.write(contents)
        return
    buffered = io.BufferedWriter(file)  # a raw file may take only a part at a time
    buffered.write(contents)
    buffered.detach()


def save(model: Any, path: Path, *, trusted: Iterable[Any] | None = None) -> None:
    """Write an estimator, fitted or not, to a file that holds only data.

    A path is replaced in one step, so a failure leaves the old file whole. Callbacks and
    out-of-fold predictions are left out.

    Parameters
    ----------
    model : estimator
        One of ours, alone or inside scikit-learn's pipelines, calibrators, thresholds, searches
        and ``TransformedTargetRegressor``.
    path : str, path-like or binary file object
        A symbolic link is followed. A file object is written from its position, and left open.
    trusted : list of str, classes or functions, default=None
        The objects from elsewhere that may go through skops. ``load`` needs the same list.

    Raises
    ------
    TypeError
        If the model holds something that cannot be stored, or only if it is trusted. The message
        names it. The error is also a ``ValueError``.

    Examples
    --------
    >>> import os, tempfile
    >>> from ensemble_core import DecisionTreeClassifier, load, save
    >>> model = DecisionTreeClassifier().fit([[0], [1]], ["low", "high"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, os.path.join(folder, "tree.ecm"))
    ...     load(os.path.join(folder, "tree.ecm")).predict([[2]]).tolist()
    ['high']
    """
    contents = encode(model, read_trusted(trusted))
    if _is_file_object(path, "write"):
        _write_all(path, contents)
    else:
        replace_file(os.fsdecode(cast(str, path)), contents)


def load(path: Path, *, trusted: Iterable[Any] | None = None) -> Any:
    """Read a model that ``save`` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str, path-like or binary file object
        A file object is read from its position to the end of one model, and need not seek.
    trusted : list of str, classes or functions, default=None
        The objects from elsewhere that the file may hold. Their contents cannot be checked, so
        give this only for a file whose author you trust. Without it, no code runs from the file.

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        If the file is truncated, altered, of a newer format, or holds what is not trusted.

    Examples
    --------
    >>> import os, tempfile
    >>> from ensemble_core import RandomForestRegressor, load, save
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(RandomForestRegressor(7), os.path.join(folder, "forest.ecm"))
    ...     load(os.path.join(folder, "forest.ecm"))
    RandomForestRegressor(n_estimators=7)
    """
    names = read_trusted(trusted)
    if _is_file_object(path, "read"):
        return decode(next_file(cast(BinaryIO, path)), "The file", names)
    name = os.fsdecode(cast(str, path))
    with open(name, "rb") as file:
        return decode(file, f"The file {name!r}", names)
