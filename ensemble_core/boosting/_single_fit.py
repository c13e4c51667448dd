"""The fit of ``BoostedTrees*`` that trains one booster, or adds rounds to a model."""

from typing import Self

import numpy as np

from .._ensemble.scoring import Scoring, add_scoring, label_of, shown_metric
from .._gbdt.calibration import raw_of, with_held_out_quantiles, with_training_total
from .._gbdt.config import Config, Stream
from .._gbdt.cv import OutOfFold
from .._gbdt.dataset import Dataset
from .._gbdt.defaults import Recipe
from .._gbdt.model import Booster
from .._gbdt.recipes import ResolvedParams, is_word
from .._gbdt.robustness import with_capped_weights
from .._gbdt.train import Observer, train
from .._gbdt.trainer import Trainer
from .._native._rounds import Rounds
from .._progress import Data, Pace, track
from ._boosted_state import BoostedState, describe_recipe, stopping_rule


class SingleFit(BoostedState):
    """Trains one recipe, and records its scores after any earlier ones."""

    def _scoring(
        self, p: ResolvedParams, trainer: Trainer, held: Dataset | None, by_output: bool
    ) -> Scoring:
        if not (callable(p["loss"]) and is_word(p["scoring"], "loss")):
            return add_scoring(self, p["scoring"], trainer, held, by_output)
        if p["early_stopping"] or held is not None:
            raise ValueError(
                "A loss function gives only derivatives, so it needs `scoring` to stop early or to "
                "score X_val."
            )
        return Scoring()

    def _earlier_scores(
        self, trainer: Trainer, scoring: Scoring, values: list[float], resumes: bool
    ) -> tuple[dict[str, list[float]], list[float]]:
        """Return each record up to now, and the scores that the last one's rounds must beat."""
        records: dict[str, list[float]] = {}
        comparable: list[float] = []
        unknown = [np.nan] * trainer.n_rounds
        for name, value in zip(scoring.names, values, strict=False):
            earlier = getattr(self, name).tolist() if resumes else []
            now = scoring.sign * value
            records[name] = [*(earlier[:-1] or unknown), now]
            # A warm start on other rows, or by another score, must not be judged by the old ones.
            comparable = records[name] if earlier[-1:] == [now] else [*unknown, now]
        return records, comparable

    def _fit_alone(
        self, dataset: Dataset, held: Dataset | None, data: Data, recipe: Recipe, config: Config,
        previous: Booster | None, resumes: bool,
    ) -> None:  # fmt: skip
        p, training, objective = recipe.params, dataset, config.objective
        holds_out = held is None and p["early_stopping"] and p["validation_fraction"] is not None
        if holds_out:
            seed = Stream.HOLD_OUT.seed(config.seed)
            training, held = dataset.hold_out(p["validation_fraction"], seed)
            held = with_capped_weights(held, objective.link)(held)
        trainer = Trainer(training, config, previous)
        limit = p["n_estimators"] + (0 if resumes else trainer.n_rounds)
        by_output = objective.n_parts > 1 and is_word(p["scoring"], "loss") and p["early_stopping"]
        scoring = self._scoring(p, trainer, held, by_output)
        values, last = trainer.native.measure_now(), len(scoring.names) - 1
        earlier, comparable = self._earlier_scores(trainer, scoring, values, resumes)
        followed = {last: [scoring.sign * score for score in comparable]}
        if by_output:  # each stops as it would alone
            unknown = [np.nan] * trainer.n_rounds
            followed = {k: [*unknown, values[k]] for k in range(last + 1, len(values))}
        stopping = [
            stopping_rule(p, objective, metric, so_far, scoring.sign > 0)
            for metric, so_far in followed.items()
            if p["early_stopping"]
        ]
        blended = self.recipes_[: self._n_blended] if self._n_blended else []

        def set_fitted(model: Self, rounds: Rounds, booster: Booster | None = None) -> Self:
            booster = booster or trainer.booster()
            model.n_iter_, model.do_early_stopping_ = len(booster.rounds), bool(stopping)
            model._later_scores = {}
            for name, scores in scoring.records(earlier, rounds).items():
                kept, model._later_scores[name] = np.split(scores, [model.n_iter_ + 1])
                setattr(model, name, kept)
            n_own = model.n_iter_ - max([0, *(each["n_iter"] for each in blended)])
            model.recipes_ = [*blended, describe_recipe(dataset, recipe, 1.0, n_own)]
            return model._set_fitted(booster, dataset)

        pace: Pace = "may_stop" if stopping else "steady"
        metric = shown_metric(self, objective, [(training, held)])
        with track(
            self, data, "round", limit, done=trainer.n_rounds, pace=pace, metric=metric
        ) as progress:
            observer = Observer(progress, self._snapshots(dataset.X, set_fitted), scoring.figures)
            rounds = train([trainer], limit, stopping, observer, needs_all=True)
            counts = [rule.best_round for rule in stopping] or [rounds.n_rounds]
            booster = with_held_out_quantiles(trainer.booster(counts), held, config)
            set_fitted(self, rounds, with_training_total(booster, dataset, config))
            found = None
            if holds_out and held is not None and held.is_local:
                found = OutOfFold(np.asarray(held.places), raw_of(self._booster, held, self.n_jobs))
            self._keep_out_of_fold(dataset, found)
            if stopping:
                scores = {label_of(name): getattr(self, name)[-1] for name in scoring.names}
                progress.figures = {"kept": self.n_iter_, **scores}
