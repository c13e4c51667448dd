"""The fit of ``GradientBoostingClassifier`` and ``GradientBoostingRegressor``."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .._base import MemberSequence, fit_method
from .._data import Features, TrainingSet, note_layout, records_as_table, warn
from .._ensemble.boosted_model import BoostedModel
from .._gbdt.config import Config, Sampling, Stream
from .._gbdt.dataset import Dataset
from .._gbdt.objective import Objective
from .._gbdt.train import Observer, train
from .._gbdt.trainer import Trainer
from .._native._rounds import Rounds
from .._native._stopping import NoGainOnRecent
from .._progress import Data, Figures, Metric, Pace, track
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
# The scores of these two losses are the mean squared error and the deviance.
_DOUBLED = ("squared_error", "logistic")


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

    def _objective(self, dataset: Dataset) -> Objective:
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
        dataset = self._read_dataset(
            X, y, sample_weight, resumes=resumes, categorical_features=self.categorical_features
        )
        if resumes and self.n_estimators < self.n_estimators_:
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to "
                f"estimators_.shape[0]={self.n_estimators_} when warm_start==True"
            )
        objective = self._objective(dataset)
        if not resumes:
            self._seed = seed_of(self.random_state)
        training, held = dataset, None
        if self.n_iter_no_change is not None:
            seed = Stream.HOLD_OUT.seed(self._seed)
            training, held = dataset.hold_out(self.validation_fraction, seed)
        if not resumes:
            self._start_afresh(objective, training, y)
            note_layout(self, None if self._initial is None else X)
        config = self._config(objective, training)
        trainer = Trainer(self._with_offset(training), config, self._booster if resumes else None)
        scale = 2.0 if objective.loss in _DOUBLED else 1.0
        if self.subsample < 1:
            trainer.add_sample_losses()
        else:
            trainer.add_loss(trainer.training)
        stopping = [] if held is None else [self._stopping(trainer, held, scale)]
        return self._boost(trainer, stopping, scale, (X, y, sample_weight), monitor)

    def _start_afresh(self, objective: Objective, training: Dataset, y: Any) -> None:
        for name in ("train_score_", "oob_score_", *_OUT_OF_BAG):
            self.__dict__.pop(name, None)
        self._starts_at_zero = isinstance(self.init, str)
        self._start_level = objective.level(0) if objective.refits_leaves else None
        self._initial = self._first_loss = None
        self._tree_params, self.n_estimators_ = [], 0
        if self.init is not None and not self._starts_at_zero:
            self._initial = InitialModel(self.init, training, y, objective.loss)

    def _config(self, objective: Objective, dataset: Dataset) -> Config:
        limits = {name: getattr(self, name) for name in _TREE_RULES}
        self._tree_params = [*self._tree_params, (self.n_estimators_, limits)]
        self.max_features_ = count_features(self.max_features, dataset.schema.n_features)
        base = None if self.init is None else 0.0
        if base is None and objective.refits_leaves:
            base = starting_quantile(dataset, objective.level(0))
        # Limits that are shares count the rows that train, and only the table's shape is read.
        table = np.broadcast_to(0.0, (dataset.n_rows, dataset.schema.n_features))
        shape = TrainingSet(table, dataset.schema, None, [], None, None, len(table), True)
        return Config(
            objective,
            tree_config_of(vars(DecisionTreeRegressor(**limits)), shape),
            learning_rate=self.learning_rate,
            tree_method="exact",
            sampling=Sampling(share=self.subsample),
            base_score=base,
            seed=self._seed,
            n_jobs=self.n_jobs,
        )

    def _with_offset(self, dataset: Dataset) -> Dataset:
        if self._initial is None:
            return dataset
        return replace(dataset, offset=self._initial.raw(dataset.as_given()))

    def _offset(self, X: Any, features: Features) -> Floats | None:
        return None if self._initial is None else self._initial.raw(records_as_table(self, X))

    def _tree_sum(self, caller: str) -> TreeSum:
        view, initial = super()._tree_sum(caller), self._initial
        if initial is None:
            return view
        if not initial.is_constant():
            reason = f"starts from the predictions of init={type(initial.model).__name__}"
            raise ValueError(refusal(self, caller, reason))
        return replace(view, base=view.base + initial.raw(np.zeros((1, self.n_features_in_)))[0])

    def _stopping(self, trainer: Trainer, held: Dataset, scale: float) -> NoGainOnRecent:
        metric = trainer.add_loss(trainer.add_eval_set(self._with_offset(held)))
        if self._first_loss is None:
            self._first_loss = scale * trainer.native.measure_now()[metric]
        unit = self._first_loss if self.loss == "squared_error" else 1.0
        return NoGainOnRecent(metric, self.n_iter_no_change, self.tol * unit / scale, [])

    def _score_metric(self, classes: Any = None) -> Metric:
        """Some losses are doubled here, as in scikit-learn."""
        classes = getattr(self, "classes_", ()) if classes is None else classes
        if self.loss == "log_loss" and len(classes) == 2:
            return Metric("deviance", -1)
        return (
            Metric("squared error", -1) if self.loss == "squared_error" else super()._score_metric()
        )

    def _records(
        self, earlier: dict[str, Floats], losses: Floats, first_sample_loss: float
    ) -> dict[str, Floats]:
        """Return each record, with the new rounds. Those that had no sample have 0 out of bag."""
        new = {"train_score_": losses[:, 0]}
        if self.subsample < 1:
            last = earlier["oob_scores_"][-1:].sum() or first_sample_loss
            new["oob_scores_"] = losses[:, 1]
            new["oob_improvement_"] = 0 - np.diff(losses[:, 1], prepend=last)
        zeros = np.zeros(len(losses))
        return {name: np.append(values, new.get(name, zeros)) for name, values in earlier.items()}

    def _boost(
        self,
        trainer: Trainer,
        stopping: list[Any],
        scale: float,
        data: Data,
        monitor: Monitor | None,
    ) -> Self:
        has_sample = self.subsample < 1 or hasattr(self, "oob_scores_")
        names = ("train_score_", *(_OUT_OF_BAG if has_sample else ()))
        earlier = {name: getattr(self, name, np.zeros(trainer.n_rounds)) for name in names}
        labels = [
            "train score",
            *["out-of-bag score"] * int(self.subsample < 1),
            "validation score",
        ]
        training, shard = trainer.training.dataset, trainer.training.shard
        X = None if monitor is None else training.as_given()

        def set_fitted(model: Self, rounds: Rounds) -> Self:
            for name in model._transient:
                model.__dict__.pop(name, None)
            model.n_estimators_ = rounds.n_rounds
            losses, first = scale * rounds.scores(), scale * trainer.native.first_sample_loss
            model.__dict__.update(self._records(earlier, losses, first))
            if has_sample:
                model.oob_score_ = float(model.oob_scores_[-1])
            return model._set_fitted(trainer.booster(), training)

        def figures(rounds: Rounds) -> Figures:
            return dict(zip(labels, -scale * rounds.scores(only_last=True)[0], strict=False))

        def call_monitor(rounds: Rounds) -> Any:
            weights = np.ones(training.n_rows) if training.weights is None else training.weights
            state = {"i": rounds.n_rounds - 1, "X": X, "y": training.y[:, 0].copy()}
            state |= {"sample_weight": weights.copy(), "sample_mask": shard.is_sampled}
            state |= {"raw_predictions": shard.raw.copy()}
            return monitor and monitor(rounds.n_rounds - 1, set_fitted(self, rounds), state)

        pace: Pace = "may_stop" if stopping else "steady"
        metric = self._score_metric(training.classes)
        with track(
            self, data, "round", self.n_estimators, done=trainer.n_rounds, pace=pace, metric=metric
        ) as progress:
            snapshot = self._snapshots(training.X, set_fitted)
            observer = Observer(
                progress, snapshot, figures, None if monitor is None else call_monitor
            )
            return set_fitted(self, train([trainer], self.n_estimators, stopping, observer))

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
