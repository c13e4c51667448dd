"""What every forest shares: growing in batches, warm starts, and the list of members."""

import time
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import check_random_state

from .._data import Features, Schema, TrainingSet, warn
from .._params import BOOLEAN, COUNT, INT32_MAX, VERBOSE
from .._threads import thread_count
from ..tree._base import BaseTree
from ..tree._model import TreeModel
from ..tree._scorer import Scorer
from ..tree._settings import GLOSSARY as TREE_GLOSSARY
from ..tree._settings import GROWTH_RULES
from ..tree._structure import Floats, Tree
from ._grove import Grove, Plant

FOREST_RULES = {
    **GROWTH_RULES,
    "n_estimators": COUNT,
    "bootstrap": BOOLEAN,
    "verbose": VERBOSE,
    "warm_start": BOOLEAN,
}
GLOSSARY = {
    **TREE_GLOSSARY,
    "n_estimators": ("int", "The number of trees."),
    "verbose": ("int", "If positive, ``fit`` prints its progress about ten times."),
    "warm_start": (
        "bool",
        "If True, ``fit`` keeps the trees that it has and adds more, up to ``n_estimators``. "
        "The columns, categories and classes stay those of the first fit.",
    ),
}
_REPORTS = 10


class BaseForest(MetaEstimatorMixin, TreeModel):
    """Trees that are grown apart from one another, in one native call."""

    _tree_class: ClassVar[type[BaseTree]]
    _grove: Grove

    def _fitted_grove(self) -> Grove:
        self._fitted_schema()
        return self._grove

    @property
    def estimators_(self) -> list[Any]:
        """The trees as estimators. Changing or replacing the list changes the predictions."""
        return self._fitted_grove().members()

    @estimators_.setter
    def estimators_(self, members: Any) -> None:
        members = members if isinstance(members, list) else list(members)
        self._grove = self._fitted_grove().with_members(members)

    @property
    def estimators_samples_(self) -> list[NDArray[np.int32]]:
        """The rows that each tree drew, in rising order. They are drawn again on each access."""
        return [
            plant.sampling.rows(plant.seed).astype(np.int32)
            for plant in self._fitted_grove().plants()
        ]

    def __len__(self) -> int:
        return len(self._fitted_grove())

    def __bool__(self) -> bool:
        return True  # or else the truth of an unfitted forest would ask for its length

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    @property
    def estimator(self) -> BaseTree:
        """An unfitted tree of the members' class."""
        return self._tree_class()

    @property
    def estimator_params(self) -> tuple[str, ...]:
        """The names of the parameters that the forest and its members have in common."""
        own = self.get_params(deep=False)
        return tuple(name for name in self.estimator.get_params() if name in own)

    def _template(self, **fixed: Any) -> BaseTree:
        """Return an unfitted member: it takes the forest's parameters that it knows."""
        shared = set(self.estimator_params) - {"random_state", "class_weight"}
        return self.estimator.set_params(**{name: getattr(self, name) for name in shared} | fixed)

    def _warm_schema(self) -> Schema | None:
        return vars(self).get("_schema") if self.warm_start else None

    def _starting_grove(self, training: TrainingSet) -> Grove:
        if self._warm_schema() is None:
            return Grove(training.schema, training.classes)
        if self.n_estimators < len(self._grove):
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to len(estimators_)="
                f"{len(self._grove)} when warm_start==True."
            )
        if self.n_estimators == len(self._grove):
            warn("Warm-start fitting without increasing n_estimators does not fit new trees.")
        return self._grove

    def _plant(self, grove: Grove, grow: Callable[[NDArray[np.int64]], list[Plant]]) -> None:
        """Fill the grove up with what ``grow`` makes of each tree's seed, and keep it."""
        # Drawing the old trees' seeds again makes a warm start equal to one longer fit.
        seeds = check_random_state(self.random_state).randint(INT32_MAX, size=self.n_estimators)
        step = self.n_estimators
        if self.verbose:
            step = max(-(-step // _REPORTS), thread_count(self.n_jobs))
        started = time.perf_counter()
        for first in range(len(grove), self.n_estimators, step):
            grove = grove.extended(grow(seeds[first : first + step]))
            if self.verbose:
                print(
                    f"[{type(self).__name__}] {len(grove)} of {self.n_estimators} trees in "
                    f"{time.perf_counter() - started:.1f} s"
                )
        self._grove = grove
        self._set_schema(grove.schema)

    def _leaf_values(self, tree: Tree) -> Floats:
        """Return what each leaf of a tree adds to the forest's sum."""
        return tree._arrays.leaf_value

    def _scorer(self) -> Scorer | None:
        return self._grove.scorer(None, self._leaf_values, 1)

    def _leaves(self, X: Any, features: Features) -> NDArray[np.int64]:
        scorer = self._scorer()
        if scorer is None:
            return np.column_stack([member.apply(X) for member in self.estimators_])
        return scorer.apply(features, self.n_jobs)
