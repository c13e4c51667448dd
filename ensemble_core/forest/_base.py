"""What every forest shares: growing in batches, warm starts, and the list of members."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import check_random_state

from .._base import MemberSequence
from .._data import Features, Schema, TrainingSet, warn
from .._params import BOOLEAN, INT32_MAX, REPEATS, VERBOSE
from .._progress import Reporting, track
from .._threads import thread_count
from ..tree._base import BaseTree
from ..tree._model import TreeModel
from ..tree._scorer import Scorer
from ..tree._settings import GLOSSARY as TREE_GLOSSARY
from ..tree._settings import GROWTH_RULES, growth_of
from ..tree._structure import Floats, Tree
from ._grove import Grove
from ._job import TreeJob
from ._sampling import RowSampling

FOREST_RULES = {
    **GROWTH_RULES,
    "n_estimators": REPEATS,
    "bootstrap": BOOLEAN,
    "verbose": VERBOSE,
    "warm_start": BOOLEAN,
}
GLOSSARY = {
    **TREE_GLOSSARY,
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
        if self.n_estimators < len(self._grove):
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to len(estimators_)="
                f"{len(self._grove)} when warm_start==True."
            )
        if self.n_estimators == len(self._grove):
            warn("Warm-start fitting without increasing n_estimators does not fit new trees.")
        return len(self._grove)

    def _job(
        self,
        training: TrainingSet,
        template: BaseTree,
        sampling: RowSampling,
        doubts_categories: bool = False,
        **options: Any,
    ) -> TreeJob:
        first = self._count_kept_trees()
        growth = replace(growth_of(vars(template), training), doubts_categories=doubts_categories)
        # Drawing the old trees' seeds again makes a warm start equal to one longer fit.
        seeds = check_random_state(self.random_state).randint(INT32_MAX, size=self.n_estimators)
        return TreeJob(training, template, growth, sampling, seeds, first, self.n_jobs, **options)

    def _plan(self, X: Any, y: Any, sample_weight: Any) -> TreeJob:
        """Read and check the arguments of ``fit``."""
        raise NotImplementedError

    def _adopt(self, job: TreeJob, trees: Sequence[Tree], X: Any) -> None:
        """Become a forest that predicts with the trees kept and with these new ones."""
        training = job.training
        is_fresh = self._warm_schema() is None
        grove = Grove(training.schema, training.classes) if is_fresh else self._grove
        self._grove = grove.extended(job.plants(trees))
        self._set_schema(grove.schema)
        self.estimator_ = job.template

    def _finish(self, job: TreeJob, trees: Sequence[Tree], X: Any) -> Self:
        """End the fit on ``X`` with the job's trees, in order from number ``job.first``."""
        self._adopt(job, trees, X)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, **metadata: Any) -> Self:
        job = self._plan(X, y, sample_weight, **metadata)

        def grow(numbers: range) -> list[Tree]:
            return job.grow(numbers.start, numbers.stop)

        def model_of(trees: list[Tree]) -> BaseForest:
            model = copy(self)
            model._adopt(job, trees, X)
            return model

        numbers = range(job.first, self.n_estimators)
        with track(self, (X, y, sample_weight), "tree", numbers.stop, done=job.first) as progress:
            trees = progress.gather(grow, numbers, model_of, thread_count(self.n_jobs))
            job.release()
            return self._finish(job, trees, X)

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
