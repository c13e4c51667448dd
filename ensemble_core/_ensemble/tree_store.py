"""The trees of a fitted forest, and the list of estimators that users see in their place."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from .._data import Schema
from .._storage import Stored
from .._tree.arrays import WeightedTree
from .._tree.model import classes_of
from .._tree.predictor import Predictor
from .._tree.structure import Tree
from .._utils.typing import Floats
from ..tree._base import BaseTree
from .row_sampling import RowSampling


class UnknownRowsError(ValueError, AttributeError):
    """An ``AttributeError`` too, so that ``hasattr`` and ``dir`` pass over the attribute."""


class TreeRecord(NamedTuple):
    """A tree and where it came from. ``columns`` are its features in X, if it has not all."""

    tree: Tree
    template: BaseTree
    seed: int
    sampling: RowSampling
    columns: NDArray[np.int32] | None = None


def on_own_columns(tree: Tree, columns: NDArray[np.int32]) -> Tree:
    """Number a tree's features by their positions in the sorted ``columns`` that it was given."""
    feature = tree._arrays.feature
    positions = np.where(feature < 0, feature, np.searchsorted(columns, feature)).astype(np.int32)
    arrays = tree._arrays._replace(feature=positions)
    return Tree(arrays, len(columns), tree._n_classes, tree._pooling)


class TreeStore(Stored):
    """Holds bare trees until ``members`` is first read. From then on that list is the truth.

    Its owner's ``__dict__`` thus never changes outside ``fit``.
    """

    _stored_name = "TreeStore"
    _code_type: ClassVar[type] = np.float64  # of the members' ``classes_``

    def __init__(self, schema: Schema, classes: Sequence[NDArray[Any]]) -> None:
        self.schema = schema
        self.classes = list(classes)
        self._records: list[TreeRecord] = []
        self._members: list[Any] | None = None
        self._packed: tuple[Hashable, list[Any], Predictor | None] | None = None

    def _contents(self) -> tuple[list[TreeRecord], list[Any] | None]:
        """Return the records or the members, even while another thread makes the members.

        ``members`` drops the records last, so they are read first.
        """
        records = self._records
        members = self._members
        return records if members is None else [], members

    def __getstate__(self) -> dict[str, Any]:
        records, members = self._contents()
        return {
            "schema": self.schema,
            "classes": self.classes,
            "records": [tuple(record) for record in records],
            "members": members,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        TreeStore.__init__(self, state["schema"], state["classes"])
        self._records = [TreeRecord(*record) for record in state["records"]]
        self._members = state["members"]

    def __len__(self) -> int:
        records, members = self._contents()
        return len(records if members is None else members)

    def extended(self, records: Sequence[TreeRecord]) -> "TreeStore":
        """Return a tree store with more trees; this one is unchanged."""
        earlier, members = self._contents()
        if members is not None:
            return self.with_members(members + self._as_members(records))
        store = type(self)(self.schema, self.classes)
        store._records = [*earlier, *records]
        return store

    def with_members(self, members: list[Any]) -> "TreeStore":
        """Return a tree store that follows this very list."""
        store = type(self)(self.schema, self.classes)
        store._members = members
        return store

    def _as_members(self, records: Sequence[TreeRecord]) -> list[BaseTree]:
        """Members read columns by position, and their labels are positions in ``classes``."""
        schema = self.schema.without_names()
        codes: list[NDArray[Any]] = [
            np.arange(len(labels), dtype=self._code_type) for labels in self.classes
        ]
        members = []
        for record in records:
            member = clone(record.template).set_params(random_state=record.seed)
            own = schema if record.columns is None else schema.take(record.columns)
            member._set_fitted(record.tree, own, codes)
            member._column_names = self._names_of(record.columns)
            member._origin = tuple(record), self.classes
            members.append(member)
        return members

    def _names_of(self, columns: NDArray[np.int32] | None) -> NDArray[Any] | None:
        names = self.schema.names
        return names if names is None or columns is None else names[columns]

    def members(self) -> list[Any]:
        """Return the list of tree estimators, which the caller may change."""
        records, members = self._contents()
        if members is None:
            members = self._as_members(records)
        if self._members is None:  # unless another thread was quicker
            self._members, self._records = members, []
        return self._members

    def known_records(self) -> list[TreeRecord]:
        """Return the origins of those trees that a forest grew."""
        records, members = self._contents()
        if members is None:
            return records
        return [record for record in map(_record_of, members) if record is not None]

    def records(self) -> list[TreeRecord]:
        """Return the origin of every tree, which is known only if a forest grew it."""
        records = self.known_records()
        if len(records) < len(self):
            raise UnknownRowsError(
                "estimators_ holds a model that was converted, added or fitted again, so the rows "
                "that it saw are unknown."
            )
        return records

    def trees(self) -> list[tuple[Any, NDArray[np.int32] | None]]:
        """Return each ``tree_`` with its columns."""
        records, members = self._contents()
        if members is None:
            return [(record.tree, record.columns) for record in records]
        return [(member.tree_, columns_of(member)) for member in members]

    def predictor(
        self, key: Hashable, leaf_values: Callable[[Tree], Floats], width: int, step: int = 0
    ) -> Predictor | None:
        """Return the predictor that adds up each tree's ``leaf_values``, which ``key`` names.

        Each tree adds to the outputs ``step`` further on than the last. There is no predictor if
        some member must read X for itself.
        """
        members, packed = self._members, self._packed
        current = [] if members is None else [getattr(each, "tree_", each) for each in members]
        if packed is None or packed[0] != key or packed[1] != current or members == []:
            predictor = None
            if members is None or self._can_pack(members):
                trees = [
                    WeightedTree(tree._arrays, leaf_values(tree), number * step, own)
                    for number, (tree, own) in enumerate(self.trees())
                ]
                if not step and any(weighted.leaf_values.shape[1] != width for weighted in trees):
                    raise ValueError("estimators_ holds a tree with another number of outputs.")
                predictor = Predictor(lambda: trees, self.schema.n_features, width)
            self._packed = packed = key, current, predictor
        return packed[2]

    def _can_pack(self, members: list[Any]) -> bool:
        if not members:
            raise ValueError("estimators_ is empty: a forest needs at least one tree.")
        for number, member in enumerate(members):
            self._check_labels(number, member)
            self._check_names(number, member)
        return all(map(self._reads_alike, members))

    def _check_labels(self, number: int, member: Any) -> None:
        if _record_of(member) is not None:
            known, options = member._origin[1], [self.classes]
        else:
            codes = [np.arange(len(labels)) for labels in self.classes]
            known, options = classes_of(member), [self.classes, codes]
        if not any(_same_arrays(known, option) for option in options):
            raise ValueError(
                f"estimators_[{number}] was fitted on the classes {known}, but the forest on "
                f"{self.classes}."
            )

    def _check_names(self, number: int, member: Any) -> None:
        own = getattr(member, "_column_names", getattr(member, "feature_names_in_", None))
        expected = self._names_of(columns_of(member))
        if own is not None and expected is not None and not np.array_equal(own, expected):
            raise ValueError(
                f"estimators_[{number}] was fitted on the columns {list(own)}, but is given "
                f"{list(expected)}."
            )

    def _reads_alike(self, member: Any) -> bool:
        if not isinstance(member, BaseTree):
            return False
        columns, own = columns_of(member), member._fitted_schema()
        schema = self.schema if columns is None else self.schema.take(columns)
        is_alike = own.kinds == schema.kinds and own.options == schema.options
        return is_alike and _same_arrays(own.categories, schema.categories)


def _same_arrays(these: Sequence[Any], those: Sequence[Any]) -> bool:
    return len(these) == len(those) and all(
        a is b or np.array_equal(a, b) for a, b in zip(these, those, strict=True)
    )


def _record_of(member: Any) -> TreeRecord | None:
    origin = getattr(member, "_origin", None)
    return TreeRecord(*origin[0]) if origin and origin[0][0] is member.tree_ else None


def columns_of(member: Any) -> NDArray[np.int32] | None:
    """Return the columns of X that a member reads, or None for all."""
    origin = getattr(member, "_origin", None)
    return TreeRecord(*origin[0]).columns if origin else None
