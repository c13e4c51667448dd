"""The fit of ``HistGradientBoostingClassifier`` and ``HistGradientBoostingRegressor``."""

import math
from typing import Any, ClassVar, Self

from .._base import fit_method
from .._ensemble.boosted_model import BoostedModel
from .._ensemble.scoring import RECORDS, Scoring, add_scoring, shown_metric
from .._gbdt.calibration import with_training_total
from .._gbdt.config import Config, Stream
from .._gbdt.dataset import Dataset
from .._gbdt.defaults import LEAST_HESSIAN
from .._gbdt.interactions import read_interactions
from .._gbdt.objective import Objective
from .._gbdt.params import PLAIN_RULES
from .._gbdt.train import Observer, train
from .._gbdt.trainer import Trainer
from .._native._rounds import Rounds
from .._native._stopping import NoRecentGain
from .._progress import Data, Metric, Pace, track
from .._tree.config import TreeConfig
from .._tree.params import read_directions, seed_of
from .._utils.params import NONE, REPEATS, fraction, integer, real

SHARED_RULES = {
    **PLAIN_RULES,
    "max_iter": REPEATS,
    "max_leaf_nodes": integer(2) | NONE,
    "max_depth": integer(1) | NONE,
    "min_samples_leaf": integer(1),
    "l2_regularization": real(0.0),
    "max_features": fraction("right"),
    "max_bins": integer(2, 255),
}
_ROWS_TO_STOP_EARLY = 10_000
_CATEGORY_SUPPORT = 10


class HistGradientBoosting(BoostedModel):
    """The fit that the two public classes share; each adds its parameters and its losses."""

    _serves_rows = True
    _rules: ClassVar = SHARED_RULES
    _seed: int

    def _objective(self, dataset: Dataset) -> Objective:
        raise NotImplementedError

    @fit_method
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Boost on the rows of ``X`` and their targets ``y``.

        Early stopping watches ``X_val``, ``y_val`` and ``sample_weight_val`` if they are given.
        """
        self._check_validation_rows(X_val, y_val, sample_weight_val)
        resumes = self.warm_start and hasattr(self, "_booster")
        dataset = self._read_dataset(
            X,
            y,
            sample_weight,
            resumes=resumes,
            class_weight=getattr(self, "class_weight", None),
            categorical_features=self.categorical_features,
        )
        if not resumes:
            self._seed = seed_of(self.random_state)
        elif self.max_iter < self.n_iter_:
            raise ValueError(
                f"max_iter={self.max_iter} must be larger than or equal to "
                f"n_iter_={self.n_iter_} when warm_start==True"
            )
        config = self._config(dataset)
        stops = self.early_stopping
        if isinstance(stops, str):
            stops = X_val is not None or dataset.n_rows > _ROWS_TO_STOP_EARLY
        self.do_early_stopping_ = bool(stops)
        training = dataset
        held = None if X_val is None else dataset.read_more(X_val, y_val, sample_weight_val)
        if stops and held is None and self.validation_fraction is not None:
            seed = Stream.HOLD_OUT.seed(self._seed)
            training, held = dataset.hold_out(self.validation_fraction, seed)
        trainer = Trainer(training, config, self._booster if resumes else None)
        scoring = add_scoring(self, self.scoring, trainer, held) if stops else Scoring()
        metric = shown_metric(self, config.objective, [(training, held)])
        data = X, y, sample_weight, X_val, y_val, sample_weight_val
        return self._boost(dataset, data, config, trainer, scoring, metric)

    def get_metadata_routing(self) -> Any:
        """Return the requests for metadata. From scikit-learn 1.10 on, ``X_val`` needs none."""
        requests = super().get_metadata_routing()
        if hasattr(requests.fit, "add_auto_request"):
            requests.fit.add_auto_request("X_val", "y_val", "sample_weight_val")
        return requests

    def _check_validation_rows(self, X_val: Any, y_val: Any, weights: Any) -> None:
        if X_val is None and (y_val is not None or weights is not None):
            given = "sample_weight_val" if y_val is None else "y_val"
            raise ValueError(f"{given} is provided, but X_val was not provided.")
        if X_val is not None and y_val is None:
            raise ValueError("X_val is provided, but y_val was not provided.")
        if X_val is not None and not self.early_stopping:
            raise ValueError(
                "X_val and y_val are passed to fit while at the same time early_stopping is "
                "False. Nothing would read them: turn it on, or leave them out."
            )

    def _config(self, dataset: Dataset) -> Config:
        objective, schema = self._objective(dataset), dataset.schema
        tree_config = TreeConfig(
            "newton",
            max_depth=self.max_depth,
            max_leaf_nodes=self.max_leaf_nodes,
            min_samples_leaf=self.min_samples_leaf,
            min_child_weight=LEAST_HESSIAN,
            reg_lambda=dataset.as_given_limit(self.l2_regularization),
            max_features=math.ceil(self.max_features * schema.n_features),
            monotonic_cst=read_directions(self.monotonic_cst, schema),
            interaction_sets=read_interactions(self.interaction_cst, schema),
        )
        return Config(
            objective,
            tree_config,
            learning_rate=self.learning_rate,
            max_bins=self.max_bins,
            category_smoothing=_CATEGORY_SUPPORT,
            min_category_rows=_CATEGORY_SUPPORT,
            seed=self._seed,
            n_jobs=self.n_jobs,
        )

    def _stopping(self, scoring: Scoring, earlier: dict[str, list[float]]) -> list[NoRecentGain]:
        """The last score, if there is any, decides."""
        if not scoring.names:
            return []
        scores = earlier[scoring.names[-1]]
        is_error = isinstance(self.scoring, str) and self.scoring.startswith(("loss", "neg_"))
        tol = self.tol * (abs(scores[0]) if is_error and self.loss == "squared_error" else 1.0)
        values, last = [scoring.sign * score for score in scores], len(scoring.names) - 1
        return [NoRecentGain(last, self.n_iter_no_change, tol, values, scoring.sign > 0)]

    def _boost(
        self,
        dataset: Dataset,
        data: Data,
        config: Config,
        trainer: Trainer,
        scoring: Scoring,
        metric: Metric,
    ) -> Self:
        earlier = {name: list(getattr(self, name)) if trainer.n_rounds else [] for name in RECORDS}
        if not all(earlier[name] for name in scoring.names):
            for name, value in zip(scoring.names, trainer.native.measure_now(), strict=True):
                earlier[name] = earlier[name] or [scoring.sign * value]

        def set_fitted(model: Self, rounds: Rounds) -> Self:
            model.n_iter_ = rounds.n_rounds
            model.train_score_, model.validation_score_ = scoring.records(earlier, rounds).values()
            return model._set_fitted(trainer.booster(), dataset)

        stopping = self._stopping(scoring, earlier)
        pace: Pace = "may_stop" if stopping else "steady"
        with track(
            self, data, "round", self.max_iter, done=trainer.n_rounds, pace=pace, metric=metric
        ) as progress:
            observer = Observer(progress, self._snapshots(dataset.X, set_fitted), scoring.figures)
            set_fitted(self, train([trainer], self.max_iter, stopping, observer))
            booster = with_training_total(self._booster, dataset, config, is_drop_in=True)
            return self._set_fitted(booster, dataset)
