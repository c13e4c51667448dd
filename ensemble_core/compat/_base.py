"""What the three libraries' classes share: keyword parameters, aliases, and running a fit."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray

from .._base import parameter_defaults
from .._ensemble.boosted_model import BoostedModel
from .._gbdt.calibration import with_training_total
from .._gbdt.config import Config
from .._gbdt.dataset import Dataset
from .._gbdt.defaults import PLAIN
from .._gbdt.objective import Objective
from .._gbdt.params import config_from
from .._gbdt.train import Observer, train
from .._gbdt.trainer import Trainer
from .._native._rounds import Rounds
from .._progress import Data, track
from .._utils.params import InvalidParameterError, Rule, check_params, integer, real
from .._utils.typing import Floats
from ._evaluation import Evaluation, listed

SHARE, POSITIVE, PENALTY = real(0.0, 1.0, "right"), real(0.0, closed="neither"), real(0.0)
_OFF = {
    **dict.fromkeys(("max_delta_step", "max_leaves", "interaction_cst", "base_score")),
    **dict.fromkeys(("reg_alpha", "leaf_penalty", "top_rate"), 0.0),
    **dict.fromkeys(("subsample", "other_rate", "colsample_bylevel"), 1.0),
    "min_samples_leaf": 1,
    "categorical_method": "partition",
    "tree_method": "hist",
    "sampling_method": "uniform",
}


def only(*values: Any) -> Rule:
    """Accept the few values that describe what this engine does."""
    return Rule(
        lambda value: np.isscalar(value) and value in values,
        " or ".join(map(repr, values)) + " (other values are not supported)",
    )


def config_of(
    objective: Objective, dataset: Dataset, limits: Mapping[str, float], **params: Any
) -> Config:
    """Configure a booster by the parameters of ``BoostedTrees*``; others are turned off.

    ``limits`` are the library's own limits on sums of weights, for where ``params`` has none.
    """
    defaults = {name: value for name, value in limits.items() if params.get(name) is None}
    return config_from(PLAIN | _OFF | params | defaults, objective, dataset, defaults)


class CompatBooster(BoostedModel):
    """A booster that takes another library's parameters.

    Beside those of its signature it takes, as keywords, the ``_rare`` ones and ``_aliases``.
    None stands for the default.
    """

    _rare: ClassVar[dict[str, Any]] = {}
    _aliases: ClassVar[dict[str, str]] = {}  # for each parameter, its other names
    _keywords: dict[str, Any]

    def _keep_params(self, arguments: dict[str, Any]) -> None:
        named = {name: value for name, value in arguments.items() if name != "kwargs"}
        super()._keep_params(named | {"_keywords": arguments["kwargs"]})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, with those that were given as extra keywords."""
        return super().get_params(deep) | self._keywords

    def set_params(self, **params: Any) -> Self:
        """Set parameters. One that is not supported is refused by ``fit``."""
        named = super().get_params(deep=False)
        self.__dict__.update({name: params.pop(name) for name in named if name in params})
        self._keywords = self._keywords | params
        return self

    def _check_params(self) -> None:
        self._settings()

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        """Return the default of every parameter, under its main name."""
        return parameter_defaults(cast(type, cls)) | cls._rare

    def _settings(self) -> SimpleNamespace:
        """Return each parameter's checked value, under its main name."""
        owner, defaults = type(self).__name__, self._defaults()
        signature = defaults.keys() - self._rare.keys()
        mains = {alias: main for main, names in self._aliases.items() for alias in names.split()}
        values = dict(defaults)
        spellings: dict[str, str] = {}
        for name, value in (self._params() | self._keywords).items():
            main = mains.get(name, name)
            if main not in defaults:
                raise InvalidParameterError(f"The {name!r} parameter is not supported by {owner}.")
            if value is None or (name in signature and repr(value) == repr(defaults[name])):
                continue
            check_params(owner, {name: self._rules[main]}, {name: value})
            if spellings.setdefault(main, name) != name:
                raise InvalidParameterError(
                    f"{spellings[main]!r} and {name!r} are one parameter of {owner}: give only one."
                )
            values[main] = value
        return SimpleNamespace(**values)

    def _read_sets(self, dataset: Dataset, eval_set: Any, weights: Any) -> list[Dataset]:
        pairs = [eval_set] if isinstance(eval_set, tuple) else listed(eval_set)
        weights = [None] * len(pairs) if weights is None else weights
        if len(weights) != len(pairs) or not all(
            isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs
        ):
            raise ValueError("eval_set must be a list of (X, y), and its weights a list as long.")
        plain = replace(dataset, class_weight=None) if pairs else dataset
        return [plain.read_more(X, y, w) for (X, y), w in zip(pairs, weights, strict=True)]

    def _boost(
        self,
        dataset: Dataset,
        data: Data,
        config: Config,
        n_rounds: int,
        evaluation: Evaluation,
        note: Callable[[Self, int], None],
        *,
        keeps_best: bool,
        positive_weight: float = 1.0,
    ) -> None:
        """Fit. ``note(model, best number of rounds)`` sets the library's own attributes."""
        training = dataset
        if positive_weight != 1:
            if dataset.classes is None or len(dataset.classes) != 2:
                raise ValueError("scale_pos_weight and is_unbalance need two classes.")
            factors = np.where(dataset.y[:, 0] == 1, float(positive_weight), 1.0)
            weights = factors if dataset.weights is None else factors * dataset.weights
            training = replace(dataset, weights=weights)
        trainer = Trainer(training, config)
        stopping = evaluation.attach(trainer, dataset, n_rounds)

        def set_fitted(model: Self, rounds: Rounds, is_final: bool = False) -> Self:
            best = evaluation.best(rounds) if is_final or not keeps_best else rounds.n_rounds
            model.evals_result_ = evaluation.history(rounds)
            model._set_fitted(trainer.booster().first(best if keeps_best else n_rounds), dataset)
            note(model, best)
            return model

        # The evaluation prints the library's lines, which is all that ``verbose`` means there.
        with track(self, data, "round", n_rounds, verbose=0) as progress:
            show = evaluation.show if evaluation.period and evaluation.sets else None
            observer = Observer(progress, self._snapshots(dataset.X, set_fitted), callback=show)
            set_fitted(self, train([trainer], n_rounds, stopping, observer), is_final=True)
            booster = with_training_total(self._booster, dataset, config, is_drop_in=True)
            self._set_fitted(booster, dataset)
            evaluation.warn_of_nan(self.evals_result_)

    def _first(self, n_rounds: int | None) -> Self:
        """Return the model of the first rounds; 0 and None are all."""
        self._fitted_schema()
        if not n_rounds or n_rounds == len(self._booster.rounds):
            return self
        rule = {"number of rounds": integer(0, len(self._booster.rounds))}
        check_params(type(self).__name__, rule, {"number of rounds": n_rounds})
        model = copy(self)
        model._booster = self._booster.first(n_rounds)
        return model

    def _split_counts(self) -> NDArray[Any]:
        self._fitted_schema()
        features = np.concatenate([t.feature for trees in self._booster.rounds for t in trees])
        return np.bincount(features[features >= 0], minlength=self.n_features_in_)

    def _total_gains(self) -> Floats:
        """Twice the formula's gain, as the libraries count it, in units of the rows' weight."""
        self._fitted_schema()
        return 2 * self._booster.gains * self._booster.rounds[0][0].leaf_weight.sum()
