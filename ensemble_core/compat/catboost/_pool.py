"""CatBoost's ``Pool``."""

import csv
from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..._data import open_source
from ..._data.containers import rows_indexable, take_rows
from ..._tree.model import as_targets
from ..._utils.params import InvalidParameterError
from .._parameters import listed, look_up
from .._rows import LibraryData, is_path

_BY_ROW = ("label", "weight", "group_id", "group_weight", "baseline")
_COLUMNS = {
    "Label": "label",
    "Target": "label",
    "Weight": "weight",
    "Baseline": "baseline",
    "GroupId": "group_id",
    "QueryId": "group_id",
    "GroupWeight": "group_weight",
    **dict.fromkeys(("Auxiliary", "SampleId", "DocId", "SubgroupId", "Timestamp")),
    **dict.fromkeys(("Num", "Categ"), "data"),
}
# Arguments that change nothing here, and those that would change the model.
_IGNORED = (
    *("plot", "plot_file", "log_cout", "log_cerr", "thread_count", "metric_update_interval"),
    *("save_snapshot", "snapshot_file", "snapshot_interval", "subgroup_id", "feature_tags"),
)
_UNSUPPORTED = (
    *("text_features", "embedding_features", "pairs", "pairs_weight"),
    *("graph", "timestamp", "column_description"),
)


def refuse_extras(owner: str, extras: dict[str, Any]) -> None:
    """Refuse the arguments of ``fit`` or ``Pool`` that are unknown or not supported."""
    for name, value in extras.items():
        if name not in (*_IGNORED, *_UNSUPPORTED):
            raise TypeError(f"{owner} got an unexpected keyword argument {name!r}.")
        if name in _UNSUPPORTED and len(listed(value)):
            raise InvalidParameterError(f"The argument {name} of {owner} is not supported.")


def _numbers(texts: Any) -> Any:
    return np.array(
        [np.nan if text in ("", "None", "NA", "null") else float(text) for text in texts]
    )


def _read_file(path: Any, description: Any, delimiter: str, has_header: bool) -> dict[str, Any]:
    """A line of the description has a column's position, its kind and perhaps its name."""
    with open(Path(path).expanduser(), newline="", encoding="utf-8") as file:
        lines = list(csv.reader(file, delimiter=delimiter))
    names = dict(enumerate(lines.pop(0))) if has_header else {}
    described = Path(description).read_text("utf-8").splitlines() if description else ["0\tLabel"]
    entries = [line.split("\t") for line in described if line.strip()]
    kinds = {int(entry[0]): entry[1] for entry in entries}
    names |= {int(entry[0]): entry[2] for entry in entries if len(entry) > 2}
    fields: dict[Any, dict[int, Any]] = {}
    for column, texts in enumerate(zip(*lines, strict=True)):
        field = look_up(_COLUMNS, "column_description", kind := kinds.get(column, "Num"))
        is_text = kind == "Categ" or field in (None, "group_id")
        is_text |= field == "label" and any(text[:1].isalpha() for text in texts)
        fields.setdefault(field, {})[column] = (
            np.array(texts, object) if is_text else _numbers(texts)
        )
    fields.pop(None, None)
    found: dict[str, Any] = {}
    for field, own in fields.items():
        table = np.column_stack(list(own.values()))
        found[field] = table if field == "data" else as_targets(table)
    features = list(enumerate(fields["data"]))
    found["cat_features"] = [place for place, column in features if kinds.get(column) == "Categ"]
    given_names = [names.get(column, str(place)) for place, column in features]
    found["feature_names"] = given_names if names else None
    return found


class Pool:
    """Rows with their labels, categorical columns and weights, for the ``CatBoost*`` classes.

    Parameters
    ----------
    data : array-like, sparse matrix, table or path
        ``X``, or a file of delimited text.
    label : array-like, default=None
        ``y``, which a prediction does not need.
    cat_features : array-like, default=None
        The categorical columns, by name or position. It overrides the model's.
    weight : array-like, default=None
        ``sample_weight``.
    group_id, group_weight : array-like, default=None
        Each row's query, whose rows follow one another, and that query's weight.
    baseline : array-like, default=None
        Raw scores that are added to the model's, in a fit and in a prediction.
    feature_names : list of str, default=None
    column_description : path, default=None
        What each column of a file holds. Without it, the first holds the labels.
    delimiter : str, default="\\\\t"
    has_header : bool, default=False

    Examples
    --------
    >>> from ensemble_core.compat import CatBoostClassifier, Pool
    >>> pool = Pool([[7], [9]] * 5, [0, 1] * 5, cat_features=[0])
    >>> CatBoostClassifier(iterations=9, verbose=0).fit(pool).predict(pool)[:2].tolist()
    [0, 1]
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        cat_features: Any = None,
        weight: Any = None,
        *,
        group_id: Any = None,
        group_weight: Any = None,
        baseline: Any = None,
        feature_names: Any = None,
        column_description: Any = None,
        delimiter: str = "\t",
        has_header: bool = False,
        **kwargs: Any,
    ) -> None:
        refuse_extras("Pool", kwargs)
        self.data, self.label, self.cat_features, self.weight = data, label, cat_features, weight
        self.group_id, self.group_weight = group_id, group_weight
        self.baseline, self.feature_names = baseline, feature_names
        if is_path(data):
            vars(self).update(_read_file(data, column_description, delimiter, has_header))

    def _rows(self) -> LibraryData:
        rows = LibraryData()
        rows._data = self.data
        rows._set_names(self.feature_names)
        return rows

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of features."""
        return open_source(self.data, "Pool", "csr").shape

    def num_row(self) -> int:
        """Return the number of rows."""
        return self.shape[0]

    def num_col(self) -> int:
        """Return the number of features."""
        return self.shape[1]

    def get_features(self) -> Any:
        """Return the features, as an array."""
        return np.asarray(self.data)

    def get_label(self) -> Any:
        """Return the labels, or None."""
        return None if self.label is None else np.asarray(self.label)

    def get_weight(self) -> list[float]:
        """Return each row's weight."""
        return np.full(self.num_row(), 1.0 if self.weight is None else self.weight, float).tolist()

    def get_baseline(self) -> Any:
        """Return the baseline, with a column for each output."""
        return np.reshape([] if self.baseline is None else self.baseline, (self.num_row(), -1))

    def get_feature_names(self) -> list[str]:
        """Return the name of each feature."""
        return self._rows()._column_names() or list(map(str, range(self.num_col())))

    def get_cat_feature_indices(self) -> list[int]:
        """Return the positions of ``cat_features``."""
        return self._rows()._positions(self.cat_features)

    def _with(self, **fields: Any) -> Self:
        vars(self).update(fields)
        return self

    def set_weight(self, weight: Any) -> Self:
        """Set each row's weight."""
        return self._with(weight=weight)

    def set_baseline(self, baseline: Any) -> Self:
        """Set the raw scores to start from."""
        return self._with(baseline=baseline)

    def set_group_id(self, group_id: Any) -> Self:
        """Set each row's query."""
        return self._with(group_id=group_id)

    def set_group_weight(self, group_weight: Any) -> Self:
        """Set the weight of each row's query."""
        return self._with(group_weight=group_weight)

    def set_feature_names(self, feature_names: Any) -> Self:
        """Name the features."""
        return self._with(feature_names=feature_names)

    def slice(self, rindex: Any) -> Self:
        """Return the rows at some positions."""
        rows = np.arange(self.num_row())[np.asarray(rindex)]
        fields = {
            name: np.asarray(v)[rows] for name in _BY_ROW if (v := getattr(self, name)) is not None
        }
        return copy(self)._with(data=take_rows(rows_indexable(self.data), rows), **fields)
