"""How ``GradientBoostingClassifier`` and ``GradientBoostingRegressor`` run the driver."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .._base import MemberSequence, fit_method
from .._data import Features, TrainingSet, warn
from .._ensemble.boosted_model import BoostedModel
from .._gbdt import Config, Driver, Loss, Sampling, Shards
from .._gbdt.dataset import Examples, Problem
from .._progress import Progress, Running, track
from .._tree.params import TREE_RULES, count_features, seed_of, tree_config_of
from .._tree.tree_sum import TreeSum, refusal
from .._utils.params import BOOLEAN, COUNT, NONE, REPEATS, VERBOSE, one_of, real
from .._utils.typing import Floats
from ..tree import DecisionTreeRegressor
from ._gradient_start import InitialModel, constant_model, starting_quantile

Monitor = Callable[[int, Any, dict[str, Any]], Any]

_TREE_RULES = {
    name: rule for name, rule in TREE_RULES.items() if name not in ("monotonic_cst", "random_state")
}
SHARED_RULES = {
    **_TREE_RULES,
    "learning_rate": real(0.0),
    "n_estimators": REPEATS,
    "subsample": real(0.0, 1.0, "right"),
    "criterion": one_of("deprecated", "squared_error", "friedman_mse"),
    "random_state": TREE_RULES["random_state"],
    "verbose": VERBOSE,
    "warm_start": BOOLEAN,
    "validation_fraction": real(0.0, 1.0, "neither"),
    "n_iter_no_change": COUNT | NONE,
    "tol": real(0.0),
}
_OUT_OF_BAG = ("oob_scores_", "oob_improvement_")


class _RecentLosses:
    """Stops at a validation loss that is not ``tol`` below any of the last ``n_rounds``."""

    def __init__(self, n_rounds: int, tol: float) -> None:
        self._n_rounds, self._tol = n_rounds, tol
        self._losses: list[float] = []

    def stops_at(self, loss: float) -> bool:
        recent = self._losses[-self._n_rounds :]
        self._losses.append(loss)
        return len(recent) == self._n_rounds and not loss + self._tol < max(recent)


def _reported(loss: Loss, value: float) -> float:
    """The scores of these two losses are the mean squared error and the deviance."""
    return 2 * value if loss.kind in ("squared_error", "logistic") else value


class GradientBoosting(MemberSequence, BoostedModel):
    """The fit that the two public classes share; each adds its parameters and its losses."""

    _transient = ("estimators_", "init_")
    _initial: InitialModel | None
    _starts_at_zero: bool
    _start_level: float | None  # the quantile that the default start is, if it is one
    _first_loss: float | None  # of the validation rows, as the unit of ``tol``
    _tree_params: list[tuple[int, dict[str, Any]]]  # each fit's first round, and its limits
    _seed: int
    _rules: ClassVar = SHARED_RULES

    def _loss(self, problem: Problem) -> Loss:
        raise NotImplementedError

    @fit_method
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, monitor: Monitor | None = None
    ) -> Self:
        """Boost on the rows of ``X`` and their targets ``y``.

        ``monitor(i, self, state)`` is called after round ``i``, with the estimator fitted that
        far, and stops the fit by returning True. ``state`` has ``i``, ``X``, ``y``,
        ``sample_weight``, ``sample_mask`` and ``raw_predictions`` for the training rows.
        """
        if self.criterion != "deprecated":
            warn(
                "The parameter `criterion` is deprecated: both of its values give the same trees.",
                FutureWarning,
            )
        resumes = self.warm_start and hasattr(self, "_booster")
        problem = self._read_problem(
            X, y, sample_weight, resumes=resumes, categorical_features=self.categorical_features
        )
        if resumes and self.n_estimators < self.n_estimators_:
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to "
                f"estimators_.shape[0]={self.n_estimators_} when warm_start==True"
            )
        loss = self._loss(problem)
        if not resumes:
            self._seed = seed_of(self.random_state)
        training: Examples = problem
        held = None
        if self.n_iter_no_change is not None:
            training, held = problem.hold_out(self.validation_fraction, self._seed)
        if not resumes:
            self._start_afresh(loss, problem, training, y)
        config = self._config(loss, problem, training)
        previous = self._booster if resumes else None
        driver = Driver(self._shards(training), problem.schema.n_categories, config, previous)
        data = X, y, sample_weight
        with track(self, data, "round", self.n_estimators, done=driver.n_rounds) as progress:
            self._boost(driver, loss, problem, training, held, monitor, progress)
        return self

    def _start_afresh(self, loss: Loss, problem: Problem, training: Examples, y: Any) -> None:
        for name in ("train_score_", "oob_score_", *_OUT_OF_BAG):
            self.__dict__.pop(name, None)
        self._starts_at_zero = isinstance(self.init, str)
        self._start_level = loss.level(0) if loss.refits_leaves else None
        self._initial = self._first_loss = None
        self._tree_params, self.n_estimators_ = [], 0
        if self.init is not None and not self._starts_at_zero:
            self._initial = InitialModel(self.init, training, problem.classes, y, loss.kind)

    def _config(self, loss: Loss, problem: Problem, training: Examples) -> Config:
        limits = {name: getattr(self, name) for name in _TREE_RULES}
        self._tree_params = [*self._tree_params, (self.n_estimators_, limits)]
        self.max_features_ = count_features(self.max_features, problem.schema.n_features)
        rows, base = training.rows, None if self.init is None else 0.0
        if base is None and loss.refits_leaves:
            base = starting_quantile(rows, loss.level(0))
        # Limits that are shares count the rows that train, and only the table's shape is read.
        table = np.broadcast_to(0.0, (len(rows.y), problem.schema.n_features))
        shape = TrainingSet(table, problem.schema, None, [], None, None, len(table), True)
        return Config(
            loss,
            tree_config_of(vars(DecisionTreeRegressor(**limits)), shape),
            learning_rate=self.learning_rate,
            tree_method="exact",
            sampling=Sampling(share=self.subsample),
            base_score=base,
            scores_sample=self.subsample < 1,
            seed=self._seed,
            n_jobs=self.n_jobs,
        )

    def _shards(self, examples: Examples) -> Shards:
        if self._initial is None:
            return Shards.of(examples.rows)
        return Shards.of(replace(examples.rows, offset=self._initial.raw(examples.as_given())))

    def _offset(self, X: Any, features: Features) -> Floats | None:
        return None if self._initial is None else self._initial.raw(X)

    def _tree_sum(self, caller: str) -> TreeSum:
        view, initial = super()._tree_sum(caller), self._initial
        if initial is None:
            return view
        if not initial.is_constant():
            reason = f"starts from the predictions of init={type(initial.model).__name__}"
            raise ValueError(refusal(self, caller, reason))
        return replace(view, base=view.base + initial.raw(np.zeros((1, self.n_features_in_)))[0])

    def _stopping_test(
        self, driver: Driver, loss: Loss, held: Examples
    ) -> Callable[[], tuple[float, bool]]:
        """Return a function that gives the last round's validation loss, and whether to stop."""
        watched = driver.watch(self._shards(held))
        if self._first_loss is None:
            self._first_loss = _reported(loss, watched.loss())
        unit = self._first_loss if loss.kind == "squared_error" else 1.0
        recent = _RecentLosses(self.n_iter_no_change, self.tol * unit)

        def test() -> tuple[float, bool]:
            value = _reported(loss, watched.loss())
            return value, recent.stops_at(value)

        return test

    def _open_records(self) -> dict[str, Floats]:
        """Return room for each round's scores. Rounds that had no sample have 0 out of bag."""
        has_sample = self.subsample < 1 or hasattr(self, "oob_scores_")
        records = {}
        for name in ("train_score_", *(_OUT_OF_BAG if has_sample else ())):
            earlier = getattr(self, name, ())
            records[name] = np.zeros(int(self.n_estimators))
            records[name][: len(earlier)] = earlier
        return records

    def _record(self, records: dict[str, Floats], driver: Driver, loss: Loss) -> None:
        round_ = driver.n_rounds - 1
        if self.subsample == 1:
            records["train_score_"][round_] = _reported(loss, driver.train_loss)
            return
        inside, before, outside = (_reported(loss, value) for value in driver.sample_losses)
        last = records["oob_scores_"][round_ - 1] if round_ else 0.0
        records["train_score_"][round_] = inside
        records["oob_scores_"][round_] = outside
        records["oob_improvement_"][round_] = (last or before) - outside

    def _boost(
        self,
        driver: Driver,
        loss: Loss,
        problem: Problem,
        training: Examples,
        held: Examples | None,
        monitor: Monitor | None,
        progress: Progress,
    ) -> None:
        first, records = driver.n_rounds, self._open_records()
        test = None if held is None else self._stopping_test(driver, loss, held)
        X = None if monitor is None else training.as_given()
        running = Running(problem.X)

        def so_far() -> GradientBoosting:
            return copy(self)._publish(driver, problem, records)._following(running, problem.X)

        for round_ in range(first, self.n_estimators):
            progress.begin(so_far)
            driver.step()
            self._record(records, driver, loss)
            figures, stops = {"train loss": records["train_score_"][round_]}, False
            if self.subsample < 1:
                figures["out-of-bag loss"] = records["oob_scores_"][round_]
            if test is not None:
                figures["validation loss"], stops = test()
            if monitor is not None:
                self._publish(driver, problem, records)
                state = {"i": round_, "X": X, **_row_state(driver, training)}
                stops = bool(monitor(round_, self, state)) or stops
            if progress.end(so_far, figures) or stops:
                break
        self._publish(driver, problem, records)

    def _publish(self, driver: Driver, problem: Problem, records: dict[str, Floats]) -> Self:
        """Become the fitted estimator of the rounds so far."""
        for name in self._transient:
            self.__dict__.pop(name, None)
        self._set_fitted(driver.booster(), problem)
        self.n_estimators_ = driver.n_rounds
        for name, values in records.items():
            setattr(self, name, values[: driver.n_rounds])
        if "oob_scores_" in records:
            self.oob_score_ = float(self.oob_scores_[-1])
        return self

    @cached_property
    def estimators_(self) -> NDArray[np.object_]:
        """The trees, before the learning rate: a read-only array of (rounds, trees in a round)."""
        schema = self._fitted_schema().without_names()
        trees = np.empty((self.n_estimators_, self.n_trees_per_iteration_), object)
        for place in np.ndindex(trees.shape):
            limits = next(each for first, each in self._tree_params[::-1] if first <= place[0])
            member = DecisionTreeRegressor(**limits)
            trees[place] = member._set_fitted(self._booster.tree(*place), schema)
        trees.flags.writeable = False
        return trees

    @cached_property
    def init_(self) -> Any:
        """The fitted estimator that gives the first predictions, or "zero"."""
        self._fitted_schema()
        if self._initial is not None:
            return self._initial.model
        return "zero" if self._starts_at_zero else constant_model(self._booster, self._start_level)


def _row_state(driver: Driver, training: Examples) -> dict[str, Any]:
    rows, shard = training.rows, driver.training.shards.local
    assert shard is not None
    ones = np.ones(len(rows.y))
    return {
        "y": rows.y[:, 0].copy(),
        "sample_weight": shard.weighted(ones),
        "sample_mask": (ones if shard.is_sampled is None else shard.is_sampled).astype(bool),
        "raw_predictions": driver.training.raw(),
    }
