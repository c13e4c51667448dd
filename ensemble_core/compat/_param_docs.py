"""What each library's parameters mean here, and the docstrings that are made of that."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from .._gbdt.param_docs import PARAM_DOCS
from .._utils.docstrings import with_parameters
from ._base import CompatBooster
from ._evaluation import Metric

Class = TypeVar("Class", bound=type[CompatBooster])
Meanings = Mapping[str, str]


def _like(ours: str, remark: str = "") -> str:
    """Describe a parameter by the first sentence on ours, to which it is passed."""
    meaning = PARAM_DOCS[ours][1].split(". ")[0].rstrip(".")
    return f"{meaning}. It is ``{ours}`` of ``BoostedTrees*``. {remark}"


_INERT = "Only this value is accepted, since it says what the engine always does."
_GAIN = "The gain that a split must exceed. Half of it is ``leaf_penalty`` of ``BoostedTrees*``."
_LOSS = "It chooses ``loss`` of ``BoostedTrees*``: {objectives}."
_FUNCTION = "A function of the targets and the raw scores returns the gradients and the Hessians."
_PATIENCE = (
    "How many rounds in a row may fail to gain on ``eval_set``, like ``n_iter_no_change`` of "
    "``BoostedTrees*``."
)
# A parameter that is in no table here is passed on under its own name.
_SHARED = {
    "n_estimators": "The number of rounds, or with early stopping the most.",
    "num_class": "In a classifier, it must agree with the classes of ``y``.",
    "max_bin": _like("max_bins"),
    "monotone_constraints": _like("monotonic_cst"),
    "scale_pos_weight": "A factor on the training weights of the second of two classes.",
    "tweedie_variance_power": _like("tweedie_power"),
    "random_state": _like("random_state", "None is 0."),
    "verbosity": "The fit logs nothing at any of these levels.",
}
XGBOOST = _SHARED | {
    **dict.fromkeys(("booster", "device", "sampling_method", "num_parallel_tree"), _INERT),
    **dict.fromkeys(("missing", "use_label_encoder"), _INERT),
    **{name: _like(name, "0 is no limit.") for name in ("max_depth", "max_leaves")},
    **{name: _like(name, "None is 1.") for name in ("min_child_weight", "reg_lambda")},
    "grow_policy": 'It is ``grow_policy`` of ``BoostedTrees*``, where "lossguide" is "leafwise".',
    "objective": f"{_LOSS} {_FUNCTION}",
    "tree_method": _like("tree_method", '"auto" is "hist".'),
    "gamma": _GAIN,
    "max_delta_step": _like("max_delta_step", "But the Poisson objective reads None as 0.7."),
    "base_score": (
        "The prediction before any tree, as a mean or a probability. Its raw score is "
        "``base_score`` of ``BoostedTrees*``."
    ),
    "monotone_constraints": _like("monotonic_cst", 'A string such as "(1,0,-1)" is read too.'),
    "interaction_constraints": _like("interaction_cst", "A string of lists is read too."),
    "importance_type": (
        "What ``feature_importances_`` shares out: the mean gain of a feature's splits, their "
        "total gain, or their number."
    ),
    "enable_categorical": "Whether text and category columns are split as sets, or refused.",
    "eval_metric": (
        "Any of {metrics}, or a function of the targets and the predictions, to be minimised. It "
        "is measured on ``eval_set``. None is the objective's metric."
    ),
    "early_stopping_rounds": f"{_PATIENCE} The model ends with the best round.",
    "quantile_alpha": 'The level of "reg:quantileerror". It is ``quantile`` of ``BoostedTrees*``.',
}
LIGHTGBM = _SHARED | {
    **dict.fromkeys(("device_type", "deterministic"), _INERT),
    **dict.fromkeys(
        ("boosting_type", "data_sample_strategy"),
        '"goss" is ``sampling_method="goss"`` of ``BoostedTrees*``.',
    ),
    "num_leaves": _like("max_leaves", "Trees grow leafwise."),
    "max_depth": _like("max_depth", "0 or less is no limit."),
    "objective": f"{_LOSS} {_FUNCTION}",
    "class_weight": "A factor on the training weights of each class. A regressor refuses it.",
    "min_split_gain": _GAIN,
    "min_child_weight": _like("min_child_weight", "None is 0.001."),
    "min_child_samples": _like("min_samples_leaf"),
    "subsample": _like("subsample", "It needs a ``subsample_freq``."),
    "subsample_freq": "How many rounds share one sample of the rows. 0 turns ``subsample`` off.",
    "importance_type": "Whether ``feature_importances_`` counts splits, or adds up their gains.",
    "metric": (
        'What to measure on ``eval_set``: any of {metrics}, or "None" for nothing. None is the '
        "objective's metric."
    ),
    "early_stopping_round": f"{_PATIENCE} The model ends with the best round.",
    "cat_smooth": (
        "Added to a category's Hessian when categories are put in order. It is also the fewest "
        "rows that a category needs to take part."
    ),
    "is_unbalance": "Whether ``scale_pos_weight`` is the first class's rows over the second's.",
    "alpha": "By the objective, it is ``quantile`` or ``huber_delta`` of ``BoostedTrees*``.",
    "boost_from_average": "False is ``base_score=0`` of ``BoostedTrees*``.",
}
CATBOOST = _SHARED | {
    **dict.fromkeys(("od_type", "task_type", "allow_writing_files"), _INERT),
    "iterations": _SHARED["n_estimators"],
    "learning_rate": _like(
        "learning_rate", "None is CatBoost's choice, by the loss, the rows and the rounds."
    ),
    "depth": _like("max_depth"),
    "l2_leaf_reg": _like("reg_lambda", "None is 3."),
    "loss_function": _LOSS,
    "border_count": "The most cuts of a feature: ``max_bins`` of ``BoostedTrees*``, less one.",
    "rsm": _like("colsample_bylevel"),
    "subsample": _like("subsample", "None is 0.8 under MVS, else 0.66, but 1 below 100 rows."),
    "bootstrap_type": 'It is ``sampling_method`` of ``BoostedTrees*``: "mvs" or "uniform".',
    "grow_policy": (
        'It is ``grow_policy`` of ``BoostedTrees*``: "symmetric", "depthwise", or "leafwise" with '
        "31 leaves."
    ),
    "cat_features": (
        "The categorical columns, by name or position; None goes by their types. It is "
        '``categorical_features`` of ``BoostedTrees*``, under "ordered_target".'
    ),
    "eval_metric": "What decides the best round: one of {metrics}. None is the loss.",
    "early_stopping_rounds": _PATIENCE,
    "use_best_model": "Whether to end with the best round. None does if there is an ``eval_set``.",
    "verbose": "The rounds from one printed line of scores to the next; 0 prints none.",
    "silent": "True is ``verbose=0``.",
    "random_seed": _like("random_state"),
    "thread_count": "The threads; -1 is every core. It is ``n_jobs`` of ``BoostedTrees*``.",
    "class_weights": "For a classifier, a factor on each class's weight, in order or by label.",
    "auto_class_weights": 'For a classifier: ``class_weight="balanced"`` of ``BoostedTrees*``.',
    "random_strength": (
        'At 1, a classifier of 500 iterations or more has ``splitter="random"`` of '
        "``BoostedTrees*``. Otherwise the best cuts are taken."
    ),
}


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _objectives(losses: Mapping[str, str]) -> str:
    return "; ".join(
        f"{_quoted(name for name in losses if losses[name] == loss)} for ``{loss}``"
        for loss in dict.fromkeys(losses.values())
    )


def documented(
    meanings: Meanings, losses: Mapping[str, str], metrics: Mapping[str, Metric]
) -> Callable[[Class], Class]:
    """Fill in ``{parameters}`` with all that a class accepts: rules, defaults and aliases too."""

    def fill(cls: Class) -> Class:
        usable = [name for name, metric in metrics.items() if metric.task == cls._task]
        lists = {"objectives": _objectives(losses), "metrics": _quoted(usable)}
        defaults, param_docs = cls._defaults(), {}
        for name in defaults:
            meaning = (meanings.get(name) or _like(name)).format(**lists).strip()
            if aliases := cls._aliases.get(name, "").split():
                meaning += f" Also spelt {' or '.join(f'``{alias}``' for alias in aliases)}."
            param_docs[name] = cls._rules[name].description, meaning

        def whole() -> None:
            """Stands for the constructor, with its extra keywords spelt out."""

        kind = inspect.Parameter.KEYWORD_ONLY
        parameters = [inspect.Parameter(name, kind, default=v) for name, v in defaults.items()]
        vars(whole)["__signature__"], whole.__doc__ = inspect.Signature(parameters), cls.__doc__
        cls.__doc__ = with_parameters(param_docs)(whole).__doc__
        return cls

    return fill
