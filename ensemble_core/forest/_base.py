"""What every forest shares: growing in batches, warm starts, and the list of members."""

from collections.abc import Sequence
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import check_random_state

from .._base import MemberSequence
from .._data import Features, Schema, TrainingSet, warn
from .._ensemble.row_sampling import RowSampling
from .._ensemble.tree_store import TreeStore
from .._progress import Reporting, track
from .._tree.model import TreeModel
from .._tree.params import PARAM_DOCS as TREE_PARAM_DOCS
from .._tree.params import TREE_RULES, tree_config_of
from .._tree.predictor import Predictor
from .._tree.structure import Tree
from .._tree.tree_sum import TreeSum, plain_sum, require_predictor
from .._utils.params import BOOLEAN, INT32_MAX, REPEATS, VERBOSE
from .._utils.threads import thread_count
from .._utils.typing import Floats
from ..tree._base import BaseTree
from ._builder import ForestBuilder

FOREST_RULES = {
    **TREE_RULES,
    "n_estimators": REPEATS,
    "bootstrap": BOOLEAN,
    "verbose": VERBOSE,
    "warm_start": BOOLEAN,
}
PARAM_DOCS = {
    **TREE_PARAM_DOCS,
    "n_estimators": ("int", "The number of trees."),
    "verbose": (
        "int",
        "1 shows a progress bar, or a few lines where there is no terminal. 2 prints a line for "
        "each tree.",
    ),
    "warm_start": (
        "bool",
        "If True, ``fit`` keeps the trees that it has and adds more, up to ``n_estimators``. "
        "The columns, categories and classes stay those of the first fit.",
    ),
}


class BaseForest(Reporting, MemberSequence, MetaEstimatorMixin, TreeModel):
    """Trees that are grown apart from one another, in one native call.

    A fit has three steps: ``_plan`` makes a job and changes nothing; the job grows the trees; and
    ``_finish`` makes them the forest's.
    """

    _tree_class: ClassVar[type[BaseTree]]
    _tree_store: TreeStore

    def _fitted_tree_store(self) -> TreeStore:
        self._fitted_schema()
        return self._tree_store

    @property
    def estimators_(self) -> list[Any]:
        """The trees as estimators. Changing or replacing the list changes the predictions."""
        return self._fitted_tree_store().members()

    @estimators_.setter
    def estimators_(self, members: Any) -> None:
        members = members if isinstance(members, list) else list(members)
        self._tree_store = self._fitted_tree_store().with_members(members)

    @property
    def estimators_samples_(self) -> list[NDArray[np.int32]]:
        """The rows that each tree drew, in rising order. They are drawn again on each access."""
        return [
            record.sampling.rows(record.seed).astype(np.int32)
            for record in self._fitted_tree_store().records()
        ]

    def __len__(self) -> int:
        return len(self._fitted_tree_store())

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

    def _count_kept_trees(self) -> int:
        if self._warm_schema() is None:
            return 0
        if self.n_estimators < len(self._tree_store):
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to len(estimators_)="
                f"{len(self._tree_store)} when warm_start==True."
            )
        if self.n_estimators == len(self._tree_store):
            warn("Warm-start fitting without increasing n_estimators does not fit new trees.")
        return len(self._tree_store)

    def _job(
        self,
        training: TrainingSet,
        template: BaseTree,
        sampling: RowSampling,
        **options: Any,
    ) -> ForestBuilder:
        first = self._count_kept_trees()
        tree_config = tree_config_of(vars(template), training)
        # Drawing the old trees' seeds again makes a warm start equal to one longer fit.
        seeds = check_random_state(self.random_state).randint(INT32_MAX, size=self.n_estimators)
        return ForestBuilder(
            training, template, tree_config, sampling, seeds, first, self.n_jobs, **options
        )

    def _plan(self, X: Any, y: Any, sample_weight: Any) -> ForestBuilder:
        """Read and check the arguments of ``fit``."""
        raise NotImplementedError

    def _set_fitted(self, job: ForestBuilder, trees: Sequence[Tree], X: Any) -> None:
        """Become a forest that predicts with the trees kept and with these new ones."""
        training = job.training
        is_fresh = self._warm_schema() is None
        store = TreeStore(training.schema, training.classes) if is_fresh else self._tree_store
        self._tree_store = store.extended(job.records(trees))
        self._set_schema(store.schema)
        self.estimator_ = job.template

    def _finish(self, job: ForestBuilder, trees: Sequence[Tree], X: Any) -> Self:
        """End the fit on ``X`` with the job's trees, in order from number ``job.first``."""
        self._set_fitted(job, trees, X)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, **metadata: Any) -> Self:
        job = self._plan(X, y, sample_weight, **metadata)

        def grow(numbers: range) -> list[Tree]:
            return job.grow(numbers.start, numbers.stop)

        def model_of(trees: list[Tree]) -> BaseForest:
            model = copy(self)
            model._set_fitted(job, trees, X)
            return model

        numbers = range(job.first, self.n_estimators)
        with track(self, (X, y, sample_weight), "tree", numbers.stop, done=job.first) as progress:
            trees = progress.gather(grow, numbers, model_of, thread_count(self.n_jobs))
            job.release()
            return self._finish(job, trees, X)

    def _leaf_values(self, tree: Tree) -> Floats:
        """Return what each leaf of a tree adds to the forest's sum."""
        return tree._arrays.leaf_value

    def _predictor(self) -> Predictor | None:
        return self._tree_store.predictor(None, self._leaf_values, 1)

    def _sum_of_trees(self, caller: str, scale: float = 1.0) -> TreeSum:
        schema = self._fitted_schema()
        predictor = require_predictor(self, self._predictor(), caller)
        return plain_sum(self, schema, predictor, scale, self.n_jobs)

    def _leaves(self, X: Any, features: Features) -> NDArray[np.int64]:
        predictor = self._predictor()
        if predictor is None:
            return np.column_stack([member.apply(X) for member in self.estimators_])
        return predictor.apply(features, self.n_jobs)
