"""What all bags share: drawing, fitting, warm starts, and the mean of the members' answers."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import copy
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.parallel import Parallel, delayed

from .._base import fit_method
from .._data import TrainingSet, read_groups, warn
from .._data.containers import column_names, take_columns, take_rows
from .._ensemble.clone_ensemble import CLONE_RULES, CloneEnsemble, for_members
from .._ensemble.member_store import (
    Classes,
    EstimatorList,
    Fitted,
    MemberStore,
    MemberTreeStore,
    fitted_of,
)
from .._ensemble.members import Params, accepts_weights, is_frozen, is_pairwise, routing_enabled
from .._ensemble.out_of_bag import Answer, forget_out_of_bag, means_where_left_out, tree_answers
from .._ensemble.row_sampling import RowSampling, count_draws
from .._ensemble.tallies import average
from .._ensemble.tree_store import TreeRecord, TreeStore
from .._progress import Progress, Running, track
from .._tree.params import count_features
from .._tree.predictor import Predictor
from .._tree.structure import Tree
from .._tree.tree_sum import TreeSum
from .._utils.params import BOOLEAN, N_JOBS, NONE, VERBOSE, fraction, integer
from .._utils.threads import thread_count, worker_count
from .._utils.typing import Floats
from ._columns import ColumnParams
from ._filling import BagSampler, Columns, TreeBatch, engine_can_grow, fit_one, weighs_every_part
from ._tree_sum import bag_tree_sum

BAG_RULES = {
    **CLONE_RULES,
    "max_samples": integer(1) | fraction() | NONE,
    "max_features": integer(1) | fraction(),
    "bootstrap": BOOLEAN,
    "bootstrap_features": BOOLEAN,
    "oob_score": BOOLEAN,
    "warm_start": BOOLEAN,
    "n_jobs": N_JOBS,
    "verbose": VERBOSE,
}

Question = Callable[[int, Fitted, Any], Any]  # a member's number, the member, and its own X
Made = list[tuple[Any, Columns]]  # records or fitted clones, each with its columns
Maker = Callable[[list[int]], Made]


class BaseBag(CloneEnsemble):
    """Members that are fitted apart, each on its own draw of the rows and the columns."""

    _expects_bootstrap: ClassVar[bool] = True
    estimators_features_: list[NDArray[np.int32]]
    _row_draws: list[tuple[RowSampling, int]]

    def _callees(self) -> dict[str, str]:
        """Name the member's method that answers for each of ours."""
        return {"fit": "fit", "predict": "predict"}

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the router that sends each method's metadata to the members."""
        mapping = MethodMapping()
        for caller, callee in self._callees().items():
            mapping.add(caller=caller, callee=callee)
        return MetadataRouter(owner=self).add(estimator=self._template(), method_mapping=mapping)

    def _route(self, method: str, params: Params) -> Params:
        if not params:
            return {}
        if not routing_enabled():
            raise ValueError(
                f"Passing {sorted(params)} to {type(self).__name__}.{method} is only supported if "
                "enable_metadata_routing=True: see sklearn.set_config."
            )
        return dict(process_routing(self, method, **params)["estimator"][self._callees()[method]])

    @property
    def estimators_samples_(self) -> list[NDArray[np.int64]]:
        """The rows that each member drew, in rising order. They are drawn again on each access."""
        self._fitted_member_store()
        return [sampling.rows(seed) for sampling, seed in self._row_draws]

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit each member on its draw from ``X`` and ``y``.

        A row's ``sample_weight`` is its chance of being drawn. If no rows are drawn, the members
        get the weights themselves. ``fit_params`` reach the members by metadata routing.
        """
        params = self._route("fit", fit_params)
        self._check_options(sample_weight)
        earlier = vars(self).get("_member_store") if self.warm_start else None
        X = X if earlier is None or isinstance(earlier, TreeStore) else self._checked(X)
        training, by_engine = self._read_training(X, y, sample_weight, earlier)
        if params.get("groups") is not None:
            read_groups(params["groups"], training.n_rows_given)
        forget_out_of_bag(self)
        if earlier is None:
            self.estimators_features_, self._row_draws = [], []
        # Drawing the old members' seeds again makes a warm start equal to one longer fit.
        n_kept = self._count_kept(earlier)
        seeds, data = self._seeds()[n_kept:], (X, y, sample_weight)
        with track(self, data, "member", self.n_estimators, done=n_kept) as progress:
            if seeds:
                draws = self._draws(training)
                self._note_outputs(training, earlier is not None)
                making: AbstractContextManager[tuple[Maker, int]]
                if by_engine:
                    making = nullcontext(self._grower(draws))
                else:
                    making = self._fitter(draws, for_members(X), params)
                with making as (make, n_workers):
                    self._fill(earlier, draws, seeds, make, n_workers, progress, X)
                if self.oob_score:
                    self._score_out_of_bag(X, training)
                    progress.figures = {"out-of-bag score": self.oob_score_}
        return self

    def _fill(
        self,
        earlier: MemberStore | None,
        draws: BagSampler,
        seeds: list[int],
        make: Maker,
        n_workers: int,
        progress: Progress,
        X: Any,
    ) -> None:
        """Add a member for each seed, or for the first few if a callback stops the fit."""
        running = Running(X)

        def model_of(made: Made) -> BaseBag:
            model = copy(self)._take(earlier, draws, seeds, made)
            n_members = len(model._member_store)

            def extend(first: int, total: Floats | None) -> Floats:
                if total is None:
                    return copy(model)._means(X, {}) * n_members
                later = copy(self)
                later.estimators_features_ = []
                later._take(None, draws, seeds, made[first - n_members :])
                return total + later._means(X, {}) * (n_members - first)

            return running.lend(model, n_members, extend, self._leaf_key())

        self._take(earlier, draws, seeds, progress.gather(make, seeds, model_of, n_workers))

    def _take(
        self, earlier: MemberStore | None, draws: BagSampler, seeds: list[int], made: Made
    ) -> Self:
        """Become the bag of the earlier members and those that were made of the first seeds."""
        training, members = draws.training, [member for member, _ in made]
        if members and not isinstance(members[0], TreeRecord):
            store: MemberStore = EstimatorList(
                ([] if earlier is None else fitted_of(earlier)) + members
            )
        elif earlier is None:
            store = MemberTreeStore(training.schema, training.classes).extended(members)
        else:
            store = earlier.extended(members) if isinstance(earlier, TreeStore) else earlier
        self._keep(store, training)
        everything = np.arange(draws.n_features, dtype=np.int32)
        drawn = [everything if own is None else own for _, own in made]
        self.estimators_features_ = [*self.estimators_features_, *drawn]
        self._row_draws = self._row_draws + [(draws.sampling, seed) for seed in seeds[: len(made)]]
        return self

    def _check_options(self, sample_weight: Any) -> None:
        if self.oob_score and not self.bootstrap:
            raise ValueError("oob_score=True needs bootstrap=True, which leaves rows out of bag.")
        if self.oob_score and self.warm_start:
            raise ValueError("oob_score=True needs warm_start=False: the rows may have changed.")
        draws_rows = self._expects_bootstrap or self.max_samples is not None
        if sample_weight is not None and not self.bootstrap and draws_rows:
            warn(
                f"When fitting {type(self).__name__} with sample_weight it is recommended to use "
                "bootstrap=True: without replacement, no row can be drawn more than once."
            )

    def _read_training(
        self, X: Any, y: Any, sample_weight: Any, earlier: MemberStore | None
    ) -> tuple[TrainingSet, bool]:
        """Read the arguments of ``fit``, and tell whether the engine will grow the members."""
        takes_all = not isinstance(self.max_features, Integral) and self.max_features == 1
        draws_columns = self.bootstrap_features or not takes_all
        by_engine = engine_can_grow(self._template(), self._task, draws_columns)
        by_engine = by_engine and not isinstance(earlier, EstimatorList)
        if by_engine:
            schema = earlier.schema if isinstance(earlier, TreeStore) else None
            training = self._read_for_trees(X, y, sample_weight, schema)
        else:
            X = self._checked(X) if isinstance(earlier, TreeStore) else for_members(X)
            training = self._read_for_members(X, y, sample_weight)
        if earlier is not None and training.classes:
            classes = [self.classes_]
            training = training.relabelled(y, classes if by_engine else Classes(classes, y))
        return training, by_engine

    def _count_kept(self, earlier: MemberStore | None) -> int:
        n_kept = 0 if earlier is None else len(earlier)
        if self.n_estimators < n_kept:
            raise ValueError(
                f"A warm start cannot drop members: n_estimators={self.n_estimators} must be "
                f"at least the {n_kept} that are fitted."
            )
        if self.n_estimators == n_kept:
            warn("Warm-start fitting without increasing n_estimators does not fit new members.")
        return n_kept

    def _sampling(self, training: TrainingSet) -> RowSampling:
        if not self.bootstrap and self.max_samples is None:
            return RowSampling(training, None)
        n_rows, n_draws = training.features.shape[0], count_draws(self.max_samples, training)
        if not self.bootstrap and n_draws > n_rows:
            raise ValueError(
                f"max_samples={n_draws} must be <= n_samples={n_rows} to be able to sample without "
                "replacement. A fraction is a share of the total weight."
            )
        return RowSampling(training, n_draws, bool(self.bootstrap))

    def _draws(self, training: TrainingSet) -> BagSampler:
        n_features = vars(self).get("n_features_in_", 1)
        n_columns = count_features(self.max_features, n_features)
        if n_columns > n_features:
            raise ValueError(f"max_features must be <= n_features: {n_columns} > {n_features}.")
        repeats = bool(self.bootstrap_features)
        if "n_features_in_" not in vars(self) and (repeats or self.max_features != 1):
            raise ValueError(
                "Features can be drawn only from a 2D X. Reshape your data, or turn it into "
                "columns before it reaches the ensemble."
            )
        if not repeats and n_columns == n_features:
            return BagSampler(training, self._sampling(training), n_features, None, False)
        if is_frozen(self._template()) or is_pairwise(self._template()):
            raise ValueError(
                "A frozen member, or one that reads a kernel or distance matrix, needs all the "
                "columns in order: set max_features=1.0 and bootstrap_features=False."
            )
        return BagSampler(training, self._sampling(training), n_features, n_columns, repeats)

    def _threads(self) -> int | None:
        return super()._threads() if self.n_jobs is None else self.n_jobs

    def _grower(self, draws: BagSampler) -> tuple[Maker, int]:
        """Return what grows trees from seeds, and how many it grows at once."""
        batch = TreeBatch(self._template(), draws, self._threads())

        def make(seeds: list[int]) -> Made:
            return [(record, record.columns) for record in batch(seeds)]

        return make, thread_count(self._threads())

    @contextmanager
    def _fitter(self, draws: BagSampler, X: Any, params: Params) -> Iterator[tuple[Maker, int]]:
        """Provide what fits clones from seeds, on workers that last from batch to batch."""
        template, weights = self._template(), draws.training.weights
        if draws.sampling.n_draws is None and weights is not None and not accepts_weights(template):
            if np.ptp(weights) > 0:
                raise ValueError(
                    f"{type(template).__name__} doesn't support sample_weight. With "
                    "bootstrap=True the weights become the rows' chances of being drawn."
                )
            draws = draws.unweighted()
        by_weight = weighs_every_part(template, params)
        by_column = None
        if draws.n_columns is not None:
            by_column = ColumnParams(template, params, draws.n_features, column_names(X))

        def job(seed: int) -> Any:
            member, metadata = template, params
            if by_column is not None:
                member, metadata = by_column.for_draw(draws.columns(seed))
            return delayed(fit_one)(member, draws, seed, X, metadata, by_weight)

        with Parallel(n_jobs=worker_count(self.n_jobs)) as parallel:

            def make(seeds: list[int]) -> Made:
                return parallel(map(job, seeds))

            yield make, effective_n_jobs(worker_count(self.n_jobs))

    def _note_outputs(self, training: TrainingSet, is_warm: bool) -> None:
        """Set ``_width``, the number of values in a member's answer for one row."""
        raise NotImplementedError

    def _leaf_values(self, tree: Tree) -> Floats:
        """Return what each leaf of a tree adds to the sum."""
        raise NotImplementedError

    def _leaf_key(self) -> Hashable:
        """Return whatever ``_leaf_values`` depends on."""
        raise NotImplementedError

    def _answer(self, number: int, fitted: Fitted, X: Any, params: Params) -> Floats:
        """Return what a member that reads X for itself adds to the sum."""
        raise NotImplementedError

    def _keep_out_of_bag(self, means: Floats, y: NDArray[Any], scored: NDArray[np.intp]) -> None:
        """Set the attributes. ``y`` holds the targets of the rows that are ``scored``."""
        raise NotImplementedError

    def _predictor(self) -> Predictor | None:
        """Return the packed trees, unless some member must read X for itself."""
        store = self._fitted_member_store()
        if len(store) != len(self.estimators_features_):
            raise ValueError(
                f"estimators_ has {len(store)} members, but estimators_features_ has columns for "
                f"{len(self.estimators_features_)}. Change both lists alike."
            )
        if not isinstance(store, TreeStore):
            return None
        predictor = store.predictor(self._leaf_key(), self._leaf_values, self._width)
        return predictor if predictor is not None and self._columns_agree(store) else None

    def _tree_sum(self, caller: str) -> TreeSum:
        return bag_tree_sum(self, caller)

    def _columns_agree(self, store: TreeStore) -> bool:
        """Tell whether ``estimators_features_`` still lists what the packed trees read."""
        everything = None
        for (_, own), listed in zip(store.trees(), self.estimators_features_, strict=True):
            if own is None and listed is not everything:
                everything = listed  # the members of one fit share it
                if not self._is_everything(listed):
                    return False
            elif own is not None and own is not listed and not np.array_equal(own, listed):
                return False
        return True

    def _is_everything(self, columns: Any) -> bool:
        return np.array_equal(columns, np.arange(vars(self).get("n_features_in_", 1)))

    def _own_columns(self, X: Any, number: int) -> Any:
        columns = self.estimators_features_[number]
        return X if self._is_everything(columns) else take_columns(X, columns)

    def _ask_each(self, question: Question, X: Any) -> Iterator[Any]:
        """Yield the members' answers in order, so that ``n_jobs`` cannot change their sum."""
        members = fitted_of(self._fitted_member_store())
        X = self._checked(X)

        def ask(number: int) -> Any:
            return question(number, members[number], self._own_columns(X, number))

        if self.n_jobs == 1 or self.n_jobs is None:
            return map(ask, range(len(members)))
        parallel = Parallel(
            n_jobs=worker_count(self.n_jobs), require="sharedmem", return_as="generator"
        )
        return parallel(delayed(ask)(number) for number in range(len(members)))

    def _means(self, X: Any, params: Params) -> Floats:
        total = None if self._known is None or params else self._known(X, self._leaf_key())
        if total is not None:
            return total / len(self._member_store)
        predictor = self._predictor()
        if predictor is None:
            return average(self._ask_each(partial(self._answer, params=params), X))
        total = predictor.total(self._features(X), self._threads())
        total /= len(self._member_store)
        return total

    def _out_of_bag_answers(self, X: Any, training: TrainingSet) -> Answer:
        predictor = self._predictor()
        if predictor is None:
            members, X = fitted_of(self._member_store), for_members(X)
            return lambda number, rows: self._answer(
                number, members[number], self._own_columns(take_rows(X, rows), number), {}
            )
        features = training.features if training.kept is None else self._features(X)
        return tree_answers(predictor, features, self._threads())

    def _score_out_of_bag(self, X: Any, training: TrainingSet) -> None:
        """Rows of weight 0 are predicted, by every member, but not scored."""
        assert training.y is not None
        answers, n_rows = self._out_of_bag_answers(X, training), training.n_rows_given
        means = means_where_left_out(self._row_draws, answers, n_rows, self._width)
        rows = np.arange(n_rows) if training.kept is None else training.kept
        is_scored = ~np.isnan(means[rows, 0])
        if not is_scored.all():
            warn(
                f"Some inputs do not have OOB scores: every member drew {np.sum(~is_scored)} of "
                "the rows. They are NaN, and are not scored. Use more members."
            )
        self._keep_out_of_bag(means, training.y[is_scored], rows[is_scored])
