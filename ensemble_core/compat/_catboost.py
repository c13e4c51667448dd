"""CatBoost's classifier and regressor."""

import math
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, ClassVar, Self

from .._base import fit_method
from .._ensemble.boosted_model import BoostedClassifier, BoostedRegressor
from .._gbdt.config import Config
from .._gbdt.dataset import Dataset
from .._gbdt.objective import Objective, class_objective
from .._gbdt.params import PLAIN_RULES
from .._tree.params import seed_of
from .._utils.params import (
    ARRAY_LIKE,
    BOOLEAN,
    COUNT,
    REPEATS,
    VERBOSE,
    check_params,
    instance,
    integer,
    one_of,
    real,
)
from .._utils.typing import Floats
from . import _evaluation as ev
from ._base import PENALTY, POSITIVE, SHARE, CompatBooster, config_of, only
from ._param_docs import CATBOOST, documented

_METRICS = {
    "RMSE": ev.RMSE,
    "MAE": ev.MAE,
    "R2": ev.R2,
    "Logloss": ev.LOG_LOSS,
    "MultiClass": ev.LOG_LOSS,
    "Accuracy": ev.ACCURACY,
    "AUC": ev.AUC,
    "F1": ev.F1,
}
_LOSSES = {"RMSE": "squared_error", "MAE": "absolute_error"}
_POLICIES = {"SymmetricTree": "symmetric", "Depthwise": "depthwise", "Lossguide": "leafwise"}
# The default rate is e^b × rows^a × (rounds / 1000)^c, by loss and by use_best_model.
_RATES = {
    ("logistic", True): (0.247, -5.158, -0.435),
    ("logistic", False): (0.427, -7.525, -0.917),
    ("softmax", True): (0.02, -2.364, -0.382),
    ("softmax", False): (0.051, -2.889, -0.845),
    ("squared_error", True): (0.157, -4.062, -0.61),
    ("squared_error", False): (0.158, -4.287, -0.813),
}
_ROWS_TO_SAMPLE = 100


@dataclass(frozen=True, eq=False)
class Pool:
    """Rows with their labels, categorical columns and weights, for the ``CatBoost*`` classes.

    Parameters
    ----------
    data : array-like, sparse matrix or table
        ``X``.
    label : array-like, default=None
        ``y``, which a prediction does not need.
    cat_features : array-like, default=None
        The categorical columns, by name or position. It overrides the model's.
    weight : array-like, default=None
        ``sample_weight``.

    Examples
    --------
    >>> from ensemble_core.compat import CatBoostClassifier, Pool
    >>> pool = Pool([[7], [9]] * 5, [0, 1] * 5, cat_features=[0])
    >>> CatBoostClassifier(iterations=9, verbose=0).fit(pool).predict(pool)[:2].tolist()
    [0, 1]
    """

    data: Any
    label: Any = None
    cat_features: Any = None
    weight: Any = None


def _learning_rate(
    p: SimpleNamespace, objective: Objective, n_rows: int, keeps_best: bool
) -> float:
    if p.learning_rate is not None:
        return p.learning_rate
    if p.l2_leaf_reg is not None or (objective.loss, keeps_best) not in _RATES:
        return 0.03
    a, b, c = _RATES[objective.loss, keeps_best]
    return max(round(min(math.exp(b) * n_rows**a * (p.iterations / 1000) ** c, 0.5), 6), 1e-6)


def _first_given(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)


class CatBoostModel(CompatBooster):
    """The parameters and the fit of both classes."""

    _rare: ClassVar = {
        **dict.fromkeys(("class_weights", "auto_class_weights", "monotone_constraints")),
        "scale_pos_weight": 1.0,
        "silent": False,
        "random_strength": 1,
        "od_type": "Iter",
        "task_type": "CPU",
        "allow_writing_files": False,
    }
    _aliases: ClassVar = {
        "iterations": "n_estimators num_boost_round num_trees",
        "learning_rate": "eta",
        "depth": "max_depth",
        "l2_leaf_reg": "reg_lambda",
        "loss_function": "objective",
        "border_count": "max_bin",
        "rsm": "colsample_bylevel",
        "early_stopping_rounds": "od_wait",
        "random_seed": "random_state",
    }
    _rules: ClassVar = {
        "iterations": REPEATS,
        "early_stopping_rounds": COUNT,
        **dict.fromkeys(("learning_rate", "scale_pos_weight"), POSITIVE),
        **dict.fromkeys(("loss_function", "eval_metric"), instance(str)),
        **dict.fromkeys(("rsm", "subsample"), SHARE),
        **dict.fromkeys(("use_best_model", "silent"), BOOLEAN),
        "depth": integer(1, 16),
        "l2_leaf_reg": PENALTY,
        "border_count": integer(1, 65534),
        "bootstrap_type": only("MVS", "Bernoulli"),
        "grow_policy": one_of(*_POLICIES),
        "cat_features": ARRAY_LIKE,
        "verbose": VERBOSE,
        "random_seed": PLAIN_RULES["random_state"],
        "thread_count": PLAIN_RULES["n_jobs"],
        "class_weights": ARRAY_LIKE | instance(dict),
        "auto_class_weights": only("Balanced"),
        "monotone_constraints": PLAIN_RULES["monotonic_cst"],
        "random_strength": only(0, 1),
        "od_type": only("Iter"),
        "task_type": only("CPU"),
        "allow_writing_files": only(False),
    }

    def __init__(
        self,
        iterations: int = 1000,
        learning_rate: float | None = None,
        depth: int = 6,
        l2_leaf_reg: float | None = None,
        *,
        loss_function: str | None = None,
        border_count: int = 254,
        rsm: float = 1.0,
        subsample: float | None = None,
        bootstrap_type: str = "MVS",
        grow_policy: str = "SymmetricTree",
        cat_features: Any = None,
        eval_metric: str | None = None,
        early_stopping_rounds: int | None = None,
        use_best_model: bool | None = None,
        verbose: int = True,
        random_seed: Any = 0,
        thread_count: int = -1,
        **kwargs: Any,
    ) -> None:
        self._keep_params(locals())

    @property
    def n_jobs(self) -> int | None:  # type: ignore[override]
        """``thread_count``, under the name that prediction reads."""
        return self.thread_count

    def _read(self, X: Any) -> Any:
        return super()._read(X.data if isinstance(X, Pool) else X)

    def _objective(self, p: SimpleNamespace, dataset: Dataset) -> tuple[Objective, str, ev.Metric]:
        """Return the loss, its name and its metric."""
        name = p.loss_function
        if dataset.classes is not None:
            n = len(dataset.classes)
            name = name or ("Logloss" if n == 2 else "MultiClass")
            losses = {"Logloss": class_objective(2)} if n == 2 else {}
            # A tree for each class fits faster than CatBoost's one, so each takes a shorter step.
            losses["MultiClass"] = Objective("softmax", n, parameter=1.5)
            return ev.look_up(losses, "loss_function", name), name, ev.LOG_LOSS
        name = name or "RMSE"
        if name.startswith("Quantile:alpha="):
            level = float(name.partition("=")[2])
            check_params("loss_function", {"alpha": real(0.0, 1.0, "neither")}, {"alpha": level})
            return Objective("quantile", parameter=level), name, ev.pinball(level)
        loss = ev.look_up(_LOSSES, "loss_function", name)
        return Objective(loss), name, _METRICS[name]

    def _read_pool(self, p: SimpleNamespace, pool: Pool) -> Dataset:
        categorical = _first_given(pool.cat_features, p.cat_features, "from_dtype")
        weights = "balanced" if p.auto_class_weights else p.class_weights
        if weights is not None and self._task == "regression":
            raise ValueError("class_weights and auto_class_weights need a classifier.")
        if p.auto_class_weights and p.class_weights is not None:
            raise ValueError("Give only one of class_weights and auto_class_weights.")
        given = (pool.data, pool.label, pool.weight)
        options = {"resumes": False, "categorical_features": categorical}
        if ARRAY_LIKE.accepts(weights):
            classes: Any = self._read_dataset(*given, **options).classes
            if len(classes) != len(weights):
                raise ValueError(f"class_weights must have {len(classes)} entries, one a class.")
            weights = dict(zip(classes.tolist(), weights, strict=True))
        return self._read_dataset(*given, class_weight=weights, **options)

    def _config(
        self, p: SimpleNamespace, objective: Objective, dataset: Dataset, keeps_best: bool
    ) -> Config:
        n_rows, is_mvs = len(dataset.y), p.bootstrap_type == "MVS"
        share = 1.0 if n_rows < _ROWS_TO_SAMPLE else 0.8 if is_mvs else 0.66
        # Few trees of random cuts would miss a sharp boundary, and have no time to overfit.
        draws_cuts = p.random_strength and dataset.classes is not None and p.iterations >= 500
        return config_of(
            objective,
            dataset,
            # Given or not, CatBoost too sets it against weights of mean 1.
            {"reg_lambda": _first_given(p.l2_leaf_reg, 3.0)},
            learning_rate=_learning_rate(p, objective, n_rows, keeps_best),
            max_depth=p.depth,
            max_leaves=31 if p.grow_policy == "Lossguide" else None,
            max_bins=p.border_count + 1,
            grow_policy=_POLICIES[p.grow_policy],
            min_child_weight=0.0,
            colsample_bylevel=p.rsm,
            subsample=p.subsample or share,
            sampling_method="mvs" if is_mvs else "uniform",
            splitter="random" if draws_cuts else "best",
            categorical_method="ordered_target",
            monotonic_cst=p.monotone_constraints,
            random_state=seed_of(p.random_seed),
            n_jobs=p.thread_count,
        )

    @fit_method
    def fit(
        self,
        X: Any,
        y: Any = None,
        cat_features: Any = None,
        *,
        sample_weight: Any = None,
        eval_set: Any = None,
        use_best_model: bool | None = None,
        early_stopping_rounds: int | None = None,
        verbose: int | None = None,
    ) -> Self:
        """Boost on ``X, y`` or a ``Pool``, and score ``eval_set``: pairs ``(X, y)`` or pools.

        The last set decides the best round. Arguments override the parameters of the same name.
        """
        p = self._settings()
        if isinstance(X, Pool) and _first_given(y, cat_features, sample_weight) is not None:
            raise ValueError("With a Pool, y, cat_features and sample_weight belong in the Pool.")
        pool = X if isinstance(X, Pool) else Pool(X, y, cat_features, sample_weight)
        dataset = self._read_pool(p, pool)
        objective, name, metric = self._objective(p, dataset)
        metrics, key = {name: metric}, p.eval_metric or name
        metrics[key] = ev.look_up(_METRICS | metrics, "eval_metric", key)
        given = [eval_set] if isinstance(eval_set, tuple) else ev.listed(eval_set)
        pairs = [(each.data, each.label) if isinstance(each, Pool) else each for each in given]
        held = self._read_sets(dataset, pairs, [getattr(each, "weight", None) for each in given])
        names = ["validation"] if len(held) == 1 else [f"validation_{k}" for k in range(len(held))]
        keeps_best = bool(_first_given(use_best_model, p.use_best_model, bool(held)))
        if keeps_best and not held:
            raise ValueError("use_best_model needs an eval_set.")
        evaluation = ev.Evaluation(
            {"learn": None, **dict(zip(names, held, strict=True))},
            metrics,
            [(last, key) for last in names[-1:]],
            early_stopping_rounds or p.early_stopping_rounds,
            int(_first_given(verbose, 0 if p.silent else p.verbose)),
        )
        config = self._config(p, objective, dataset, keeps_best)

        def note(model: Self, best: int) -> None:
            model.tree_count_ = len(model._booster.rounds)
            model.learning_rate_ = config.learning_rate
            model.best_iteration_ = best - 1 if held else None
            model.best_score_ = {
                rows: {k: (max if metrics[k].is_gain else min)(v) for k, v in records.items()}
                for rows, records in model.evals_result_.items()
            }

        self._boost(
            dataset,
            (pool.data, pool.label, pool.weight),
            config,
            p.iterations,
            evaluation,
            note,
            keeps_best=keeps_best,
            positive_weight=p.scale_pos_weight,
        )
        return self

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the total gain, in percent."""
        return 100 * super().feature_importances_

    def get_feature_importance(self) -> Floats:
        """Return ``feature_importances_``."""
        return self.feature_importances_

    def get_best_iteration(self) -> int | None:
        """Return the best round on the last evaluation set, counted from 0."""
        return self.best_iteration_

    def get_best_score(self) -> dict[str, dict[str, float]]:
        """Return the best value of each metric on each set."""
        return self.best_score_

    def get_evals_result(self) -> ev.History:
        """Return each metric on each set, round by round."""
        return self.evals_result_


@documented(CATBOOST, dict.fromkeys(("Logloss", "MultiClass"), "log_loss"), _METRICS)
class CatBoostClassifier(CatBoostModel, BoostedClassifier):
    """A classifier with the common parameters and defaults of ``catboost.CatBoostClassifier``.

    None stands for a parameter's default. ``fit`` refuses a keyword that is not listed here.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat import CatBoostClassifier
    >>> model = CatBoostClassifier(20, verbose=False).fit([["x"], ["y"]] * 5, [0, 1] * 5)
    >>> model.predict([["y"]]).tolist()
    [1]
    """

    _stored_name = "CatBoostClassifier"


@documented(CATBOOST, _LOSSES | {"Quantile:alpha=0.9": "quantile"}, _METRICS)
class CatBoostRegressor(CatBoostModel, BoostedRegressor):
    """A regressor with the common parameters and defaults of ``catboost.CatBoostRegressor``.

    None stands for a parameter's default. ``fit`` refuses a keyword that is not listed here.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat import CatBoostRegressor
    >>> CatBoostRegressor(50, verbose=False).fit([[0], [1]] * 5, [2, 4] * 5).predict([[1]]).round(2)
    array([4.])
    """

    _stored_name = "CatBoostRegressor"
