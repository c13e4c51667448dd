"""LightGBM's ``Dataset``."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from ..._formats.lightgbm_reader import default_names
from ..._utils.extras import require
from ..._utils.typing import Floats
from .._data_files import load_rows, save_rows, with_width
from .._parameters import look_up
from .._reader import category_types, is_frame
from .._rows import LibraryData, as_numbers, is_path
from ._table import TABLE

_FIELDS = {
    "label": "_label",
    "weight": "_weight",
    "init_score": "_margin",
    "group": "_sizes",
    "position": "position",
}
_SIDE_FILES = {"weight": "weight", "query": "group", "init": "init_score", "position": "position"}


def _column(values: Any, name: str) -> Floats | None:
    numbers = as_numbers(values, name)
    if numbers is not None and numbers.ndim == 2 and numbers.shape[1] != 1:
        raise ValueError(f"{name} must have one value a row, but has the shape {numbers.shape}.")
    return None if numbers is None else numbers.reshape(-1)


def _position_codes(positions: Any) -> Any:
    """Number the positions, which may be any labels, from 0."""
    if positions is None:
        return None
    return np.unique(np.ravel(positions), return_inverse=True)[1].astype(np.int32)


def _copied(values: Any) -> Any:
    return None if values is None else values.copy()


class Dataset(LibraryData):
    """Rows with their labels, for ``train``, ``cv`` and a ``Booster``.

    The rows are binned by the first fit, and again whenever a fit needs other bins. They are never
    freed, and the model itself reads an evaluation set, so that needs no ``reference``.

    Parameters
    ----------
    data : array-like, table, sparse matrix, list of arrays or path
        A file is LIBSVM or delimited text, or one of ``save_binary``. The files whose names add
        ".weight", ".query" or ".init" to its name are read with it.
    label : array-like, default=None
    reference : Dataset, default=None
        It lends its parameters.
    weight : array-like, default=None
    group : array-like, default=None
        The sizes of the queries, whose rows follow one another.
    init_score : array-like, default=None
        The raw scores to start from: a column for each class, or those columns end to end.
    feature_name : list of str or "auto", default="auto"
    categorical_feature : list of int or str, or "auto", default="auto"
        "auto" takes a table's text columns and unordered category columns.
    params : dict, default=None
        Parameters for any fit on these rows, which the fit's own override.
    free_raw_data : bool, default=True
        It changes nothing.
    position : array-like, default=None
        Where each row was shown. A ranking fit learns a bias for each position, and leaves it out
        of the model.

    Examples
    --------
    >>> from ensemble_core.compat.lightgbm import Dataset
    >>> Dataset([[0, 1], [1, 1], [2, 0]], [2, 4, 6]).subset([0, 2]).get_label().tolist()
    [2.0, 6.0]
    """

    reference: "Dataset | None"
    used_indices: list[int] | None
    categorical_feature: Any = "auto"
    _file: tuple[Path, Any] | None = None  # with the options by which it was read
    _has_own_label = False
    _n_classes: int | None = None  # if an estimator counted them

    def __init__(
        self,
        data: Any,
        label: Any = None,
        reference: "Dataset | None" = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        params: dict[str, Any] | None = None,
        free_raw_data: bool = True,
        position: Any = None,
    ) -> None:
        self.params, self.reference, self.free_raw_data = dict(params or {}), None, free_raw_data
        self.position, self.used_indices = _position_codes(position), None
        if reference is not None:
            self.set_reference(reference)
        if is_path(data):
            self._open(Path(data).expanduser())
        elif isinstance(data, list) and data and np.ndim(data[0]) == 2:
            self._data = np.vstack(data)
        else:
            self._data = data
        given = {"label": label, "weight": weight, "group": group, "init_score": init_score}
        for name, values in given.items():
            if values is not None:
                self.set_field(name, values)
        self.set_feature_name(feature_name)
        self.set_categorical_feature(categorical_feature)

    def _open(self, path: Path) -> None:
        self._file = path, None
        self._read_file(self.params)
        for suffix, name in _SIDE_FILES.items():
            if (beside := Path(f"{path}.{suffix}")).exists():
                self.set_field(
                    name, np.loadtxt(beside, str if name == "position" else float, ndmin=1)
                )

    def _read_file(self, params: dict[str, Any]) -> None:
        """Read any file, unless it was read by the same parameters."""
        if self._file is not None:
            p = TABLE.settings(TABLE.resolve(params, "Dataset", warns=False))
            path, options = self._file[0], (p.label_column, bool(p.header))
            if options != self._file[1]:
                found = {name: v for name, v in load_rows(path, *options).items() if v is not None}
                self._changed(**found | ({"_label": self._label} if self._has_own_label else {}))
                self._file = path, options

    def _fit_width(self, n_features: int) -> None:
        if self._file is not None and self._shape[1] < n_features:
            self._changed(_data=with_width(self._data, n_features))

    def _start(self, n_outputs: int, order: Any = "F") -> Floats | None:
        return super()._start(n_outputs, order)

    def construct(self) -> Self:
        """Check the sizes of the fields, and return the Dataset."""
        TABLE.resolve(self.params, "Dataset", warns=False)
        self._queries()
        self._weights()
        if self._label is not None:
            self._targets()
        return self

    def create_valid(
        self,
        data: Any,
        label: Any = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        params: dict[str, Any] | None = None,
        position: Any = None,
    ) -> "Dataset":
        """Return a Dataset whose reference is this one."""
        return Dataset(
            data,
            label,
            self,
            weight,
            group,
            init_score,
            "auto",
            self.categorical_feature,
            params,
            position=position,
        )

    def subset(self, used_indices: Any, params: dict[str, Any] | None = None) -> Self:
        """Return some rows, in their own order. They share this Dataset's bins."""
        rows = np.sort(np.asarray(used_indices))
        part = self._take(rows)
        part.params = self.params | (params or {})
        part.reference = self
        part.used_indices = rows.tolist()
        part._file = None
        part.position = None if self.position is None else np.asarray(self.position)[rows]
        return part

    def save_binary(self, filename: Any) -> Self:
        """Write a file that this class reads, and LightGBM does not."""
        save_rows(self, filename)
        return self

    def add_features_from(self, other: "Dataset") -> Self:
        """Append the columns of another Dataset of the same rows."""
        if self.num_data() != other.num_data():
            raise ValueError(
                f"One Dataset has {self.num_data()} rows, and the other {other.num_data()}."
            )
        parts, width = [self._data, other._data], self.num_feature()
        names = self.get_feature_name()
        names += [name if name not in names else f"D2_{name}" for name in other.get_feature_name()]
        own, more = (
            list(category_types(each._data))
            if isinstance(each.categorical_feature, str)
            else each._positions(each.categorical_feature)
            for each in (self, other)
        )
        if any(map(is_frame, parts)):
            pd = require("pandas", "pandas", "add_features_from")
            frames = [
                pd.DataFrame(p.toarray() if sparse.issparse(p) else p).reset_index(drop=True)
                for p in parts
            ]
            data = pd.concat(frames, axis=1).set_axis(names, axis=1)
        else:
            data = (
                sparse.hstack(parts, "csr")
                if any(map(sparse.issparse, parts))
                else np.hstack(parts)
            )
        self._changed(_data=data, _names=names, _file=None)
        return self.set_categorical_feature(own + [width + column for column in more] or "auto")

    def set_field(self, field_name: str, data: Any) -> Self:
        """Set "label", "weight", "init_score", "group" or "position". None clears it."""
        attribute = look_up(_FIELDS, "field_name", field_name)
        if field_name == "group":
            self._set_sizes(_column(data, "group"))
        elif field_name in ("label", "weight"):
            self._changed(**{attribute: _column(data, field_name)})
            self._has_own_label |= field_name == "label"
        elif field_name == "position":
            self._changed(position=_position_codes(data))
        else:
            self._changed(**{attribute: as_numbers(data, field_name)})
        return self

    def get_field(self, field_name: str) -> Any:
        """Return a field, or None. "group" has the first row of each query, and then the end."""
        values = _copied(getattr(self, look_up(_FIELDS, "field_name", field_name)))
        return (
            np.append(0, values.cumsum())
            if field_name == "group" and values is not None
            else values
        )

    def set_label(self, label: Any) -> Self:
        """Set the labels."""
        return self.set_field("label", label)

    def set_weight(self, weight: Any) -> Self:
        """Set each row's weight."""
        return self.set_field("weight", weight)

    def set_init_score(self, init_score: Any) -> Self:
        """Set the raw scores to start from."""
        return self.set_field("init_score", init_score)

    def set_group(self, group: Any) -> Self:
        """Set the sizes of the queries."""
        return self.set_field("group", group)

    def set_position(self, position: Any) -> Self:
        """Set where each row was shown."""
        return self.set_field("position", position)

    def set_feature_name(self, feature_name: Any) -> Self:
        """Name the features; "auto" leaves them as they are."""
        if not isinstance(feature_name, str):
            self._set_names(feature_name)
        return self

    def set_categorical_feature(self, categorical_feature: Any) -> Self:
        """Say which features are categorical."""
        if isinstance(categorical_feature, str) and categorical_feature != "auto":
            raise ValueError(
                f'categorical_feature must be a list or "auto". Got {categorical_feature!r}.'
            )
        if categorical_feature is not self.categorical_feature:
            self._changed(categorical_feature=categorical_feature)
        return self

    def set_reference(self, reference: "Dataset") -> Self:
        """Take the parameters of another Dataset, where this one has none."""
        self.reference = check_dataset(reference, "reference")
        self.params = reference.params | self.params
        return self

    def get_ref_chain(self, ref_limit: int = 100) -> set["Dataset"]:
        """Return this Dataset, its reference, and so on."""
        chain: list[Any] = [self]
        while len(chain) < ref_limit and chain[-1].reference not in (None, *chain):
            chain.append(chain[-1].reference)
        return set(chain)

    def get_params(self) -> dict[str, Any]:
        """Return the Dataset's own parameters."""
        return dict(self.params)

    def get_data(self) -> Any:
        """Return the features."""
        return self._data

    def get_label(self) -> Any:
        """Return the labels."""
        return _copied(self._label)

    def get_weight(self) -> Any:
        """Return the weights, or None."""
        return _copied(self._weight)

    def get_init_score(self) -> Any:
        """Return the raw scores to start from, or None."""
        return _copied(self._margin)

    def get_group(self) -> Any:
        """Return the sizes of the queries, or None."""
        return _copied(self._sizes)

    def get_position(self) -> Any:
        """Return the number of each row's position, or None."""
        return _copied(self.position)

    def get_feature_name(self) -> list[str]:
        """Return the name of each feature."""
        return list(self._column_names() or default_names(self.num_feature()))

    def num_data(self) -> int:
        """Return the number of rows."""
        return self._shape[0]

    def num_feature(self) -> int:
        """Return the number of features."""
        return self._shape[1]

    data = property(get_data, doc="The features.")
    label = property(get_label, set_label, doc="The labels.")
    weight = property(get_weight, set_weight, doc="The weights.")
    group = property(get_group, set_group, doc="The sizes of the queries.")
    init_score = property(get_init_score, set_init_score, doc="The raw scores to start from.")
    feature_name = property(get_feature_name, set_feature_name, doc="The name of each feature.")


def check_dataset(value: Any, name: str) -> Dataset:
    """Refuse anything but a ``Dataset``."""
    if not isinstance(value, Dataset):
        raise TypeError(f"{name} must be a Dataset, not a {type(value).__name__}.")
    return value
