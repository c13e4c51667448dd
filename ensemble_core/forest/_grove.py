"""The trees of a fitted forest, and the list of estimators that users see in their place."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from .._data import Schema
from .._storage import Stored
from ..tree._arrays import Term
from ..tree._base import BaseTree
from ..tree._model import classes_of
from ..tree._scorer import Scorer
from ..tree._structure import Floats, Tree
from ._sampling import RowSampling


class Plant(NamedTuple):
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


class Grove(Stored):
    """Holds bare trees until ``members`` is first read. From then on that list is the truth.

    Its owner's ``__dict__`` thus never changes outside ``fit``.
    """

    _code_type: ClassVar[type] = np.float64  # of the members' ``classes_``

    def __init__(self, schema: Schema, classes: Sequence[NDArray[Any]]) -> None:
        self.schema = schema
        self.classes = list(classes)
        self._plants: list[Plant] = []
        self._members: list[Any] | None = None
        self._packed: tuple[Hashable, list[Any], Scorer | None] | None = None

    def _contents(self) -> tuple[list[Plant], list[Any] | None]:
        """Return the plants or the members, even while another thread makes the members.

        ``members`` drops the plants last, so they are read first.
        """
        plants = self._plants
        members = self._members
        return plants if members is None else [], members

    def __getstate__(self) -> dict[str, Any]:
        plants, members = self._contents()
        return {
            "schema": self.schema,
            "classes": self.classes,
            "plants": [tuple(plant) for plant in plants],
            "members": members,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Grove.__init__(self, state["schema"], state["classes"])
        self._plants = [Plant(*plant) for plant in state["plants"]]
        self._members = state["members"]

    def __len__(self) -> int:
        plants, members = self._contents()
        return len(plants if members is None else members)

    def extended(self, plants: Sequence[Plant]) -> "Grove":
        """Return a grove with more trees; this one is unchanged."""
        earlier, members = self._contents()
        if members is not None:
            return self.with_members(members + self._as_members(plants))
        grove = type(self)(self.schema, self.classes)
        grove._plants = [*earlier, *plants]
        return grove

    def with_members(self, members: list[Any]) -> "Grove":
        """Return a grove that follows this very list."""
        grove = type(self)(self.schema, self.classes)
        grove._members = members
        return grove

    def _as_members(self, plants: Sequence[Plant]) -> list[BaseTree]:
        """Members read columns by position, and their labels are positions in ``classes``."""
        schema = self.schema.without_names()
        codes: list[NDArray[Any]] = [
            np.arange(len(labels), dtype=self._code_type) for labels in self.classes
        ]
        members = []
        for plant in plants:
            member = clone(plant.template).set_params(random_state=plant.seed)
            own = schema if plant.columns is None else schema.take(plant.columns)
            member._adopt(plant.tree, own, codes)
            member._column_names = self._names_of(plant.columns)
            member._origin = tuple(plant), self.classes
            members.append(member)
        return members

    def _names_of(self, columns: NDArray[np.int32] | None) -> NDArray[Any] | None:
        names = self.schema.names
        return names if names is None or columns is None else names[columns]

    def members(self) -> list[Any]:
        """Return the list of tree estimators, which the caller may change."""
        plants, members = self._contents()
        if members is None:
            members = self._as_members(plants)
        if self._members is None:  # unless another thread was quicker
            self._members, self._plants = members, []
        return self._members

    def known_plants(self) -> list[Plant]:
        """Return the origins of those trees that a forest grew."""
        plants, members = self._contents()
        if members is None:
            return plants
        return [plant for plant in map(_plant_of, members) if plant is not None]

    def plants(self) -> list[Plant]:
        """Return the origin of every tree, which is known only if a forest grew it."""
        plants = self.known_plants()
        if len(plants) < len(self):
            raise ValueError(
                "estimators_ holds a model that no forest grew, or that was fitted again, so the "
                "rows that it saw are unknown."
            )
        return plants

    def trees(self) -> list[tuple[Any, NDArray[np.int32] | None]]:
        """Return each ``tree_`` with its columns."""
        plants, members = self._contents()
        if members is None:
            return [(plant.tree, plant.columns) for plant in plants]
        return [(member.tree_, columns_of(member)) for member in members]

    def scorer(
        self, key: Hashable, leaf_values: Callable[[Tree], Floats], width: int, step: int = 0
    ) -> Scorer | None:
        """Return the predictor that adds up each tree's ``leaf_values``, which ``key`` names.

        Each tree adds to the outputs ``step`` further on than the last. There is no predictor if
        some member must read X for itself.
        """
        members, packed = self._members, self._packed
        current = [] if members is None else [getattr(each, "tree_", each) for each in members]
        if packed is None or packed[0] != key or packed[1] != current or members == []:
            scorer = None
            if members is None or self._can_pack(members):
                terms = [
                    Term(tree._arrays, leaf_values(tree), number * step, own)
                    for number, (tree, own) in enumerate(self.trees())
                ]
                if not step and any(term.leaf_values.shape[1] != width for term in terms):
                    raise ValueError("estimators_ holds a tree with another number of outputs.")
                scorer = Scorer(lambda: terms, self.schema.n_features, width)
            self._packed = packed = key, current, scorer
        return packed[2]

    def _can_pack(self, members: list[Any]) -> bool:
        if not members:
            raise ValueError("estimators_ is empty: a forest needs at least one tree.")
        for number, member in enumerate(members):
            self._check_labels(number, member)
            self._check_names(number, member)
        return all(map(self._reads_alike, members))

    def _check_labels(self, number: int, member: Any) -> None:
        if _plant_of(member) is not None:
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
        return own.kinds == schema.kinds and _same_arrays(own.categories, schema.categories)


def _same_arrays(these: Sequence[Any], those: Sequence[Any]) -> bool:
    return len(these) == len(those) and all(
        a is b or np.array_equal(a, b) for a, b in zip(these, those, strict=True)
    )


def _plant_of(member: Any) -> Plant | None:
    origin = getattr(member, "_origin", None)
    return Plant(*origin[0]) if origin and origin[0][0] is member.tree_ else None


def columns_of(member: Any) -> NDArray[np.int32] | None:
    """Return the columns of X that a member reads, or None for all."""
    origin = getattr(member, "_origin", None)
    return Plant(*origin[0]).columns if origin else None
