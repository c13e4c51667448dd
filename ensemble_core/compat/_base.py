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
from .._gbdt import Config, Driver, Loss
from .._gbdt.dataset import Examples, Problem
from .._gbdt.defaults import PLAIN
from .._gbdt.params import config_from
from .._progress import Data, Running, track
from .._utils.params import InvalidParameterError, Rule, check_params, integer, real
from .._utils.typing import Floats
from ._evaluation import Evaluation, listed

SHARE, POSITIVE, PENALTY = real(0.0, 1.0, "right"), real(0.0, closed="neither"), real(0.0)


def only(*values: Any) -> Rule:
    """Accept the few values that describe what this engine does."""
    return Rule(
        lambda value: np.isscalar(value) and value in values,
        " or ".join(map(repr, values)) + " (other values are not supported)",
    )


def config_of(loss: Loss, problem: Problem, limits: Mapping[str, float], **params: Any) -> Config:
    """Configure the driver by the parameters of ``BoostedTrees*``; others are turned off.

    ``limits`` are the library's own limits on sums of weights, for where ``params`` has none.
    """
    defaults = {name: value for name, value in limits.items() if params.get(name) is None}
    off: dict[str, Any] = {"min_samples_leaf": 1, "max_delta_step": None, "max_leaves": None}
    off |= {"categorical_method": "partition"}
    off |= {"reg_alpha": 0.0, "leaf_penalty": 0.0, "tree_method": "hist", "subsample": 1.0}
    off |= {"sampling_method": "uniform", "top_rate": 0.2, "other_rate": 0.1}
    off |= {"colsample_bylevel": 1.0, "interaction_cst": None, "base_score": None}
    settings = PLAIN | off | params | defaults
    return config_from(SimpleNamespace(**settings), loss, problem, defaults)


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
        for name, value in self.get_params(deep=False).items():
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

    def _read_sets(self, problem: Problem, eval_set: Any, weights: Any) -> list[Examples]:
        pairs = [eval_set] if isinstance(eval_set, tuple) else listed(eval_set)
        weights = [None] * len(pairs) if weights is None else weights
        if len(weights) != len(pairs) or not all(
            isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs
        ):
            raise ValueError("eval_set must be a list of (X, y), and its weights a list as long.")
        plain = replace(problem, class_weight=None) if pairs else problem
        return [plain.read_more(X, y, w) for (X, y), w in zip(pairs, weights, strict=True)]

    def _boost(
        self,
        problem: Problem,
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
        training: Examples = problem
        if positive_weight != 1:
            if problem.classes is None or len(problem.classes) != 2:
                raise ValueError("scale_pos_weight and is_unbalance need two classes.")
            rows = problem.rows
            factors = np.where(rows.y[:, 0] == 1, float(positive_weight), 1.0)
            weights = factors * (1 if rows.weights is None else rows.weights)
            training = replace(problem, rows=replace(rows, weights=weights))
        driver = Driver(training.shards(), problem.schema.n_categories, config)
        running = Running(problem.X)

        def settle(model: Self, best: int) -> Self:
            model._set_fitted(
                driver.booster().first(best if keeps_best else driver.n_rounds), problem
            )
            model.evals_result_ = {
                name: {key: values.copy() for key, values in records.items()}
                for name, records in evaluation.history.items()
            }
            note(model, best)
            return model

        def so_far() -> CompatBooster:
            best = driver.n_rounds if keeps_best else evaluation.best
            return settle(copy(self), best)._following(running, problem.X)

        # The evaluation prints the library's lines, which is all that ``verbose`` means there.
        with track(self, data, "round", n_rounds, verbose=0) as progress:
            evaluation.run(driver, problem, self._task, progress, so_far)
            settle(self, evaluation.best)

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
