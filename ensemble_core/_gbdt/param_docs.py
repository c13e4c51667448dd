"""What each parameter of ``BoostedTrees*`` means."""

from .._tree.params import PARAM_DOCS as TREE_PARAM_DOCS

_SHARED = ("categorical_features", "class_weight", "random_state", "n_jobs")

PARAM_DOCS = {
    **{name: TREE_PARAM_DOCS[name] for name in _SHARED},
    "loss": ("str or callable", "See above."),
    "quantile": (
        "float or list of float",
        'The quantile that ``loss="quantile"`` predicts; a list gives a column for each, and they '
        "never cross.",
    ),
    "huber_delta": (
        'float, list of float or "auto"',
        'The error at which ``loss="huber"`` turns from square to linear, for all targets or for '
        'each. "auto" is a target\'s median absolute deviation.',
    ),
    "tweedie_power": ("float", 'Between 1 and 2: the power of the variance of ``loss="tweedie"``.'),
    "n_estimators": (
        'int or "auto"',
        'The number of rounds, or with early stopping the most. "auto" is 100 without it, and '
        "with it what the held-out rows choose.",
    ),
    "learning_rate": (
        'float or "auto"',
        'The factor on each tree. "auto" is 0.1, or with ``n_estimators="auto"`` and early '
        "stopping one that grows with the rounds.",
    ),
    "max_depth": (
        'int, None or "auto"',
        'The most splits on any path. In a plain booster "auto" is 6, or no limit if leafwise '
        "or if ``max_leaves`` is a number.",
    ),
    "max_leaves": (
        'int, None or "auto"',
        'The most leaves in a tree. In a plain booster "auto" is 31 if leafwise, unless '
        "``max_depth`` is a number; else no limit.",
    ),
    "min_child_weight": (
        'float or "auto"',
        'The least sum of weighted Hessians in a leaf. "auto" is 0.001.',
    ),
    "min_samples_leaf": (
        'int or "auto"',
        'The fewest rows in a leaf. In a plain booster "auto" is one for every 50 rows, from 1 '
        "to 20.",
    ),
    "reg_lambda": ('float or "auto"', "λ, the penalty ½λv² on each leaf's value v."),
    "reg_alpha": ("float", "The penalty on each leaf's absolute value."),
    "leaf_penalty": ("float", "γ, the penalty on each leaf: a split must gain more."),
    "max_delta_step": (
        'float, None or "auto"',
        "The largest absolute value of a leaf, before the learning rate; 0 and None are no limit. "
        '"auto" is 1 under the Poisson, gamma and Tweedie losses, else no limit.',
    ),
    "grow_policy": (
        '{"auto", "leafwise", "depthwise", "symmetric"}',
        "Split the leaf that gains most, split level by level, or make one split for each level.",
    ),
    "splitter": (
        '{"auto", "best", "random"}',
        "Whether each feature offers a node its best cut, or one drawn at random.",
    ),
    "tree_method": (
        '{"hist", "exact"}',
        'Split between bins, or between any two values. "exact" excludes symmetric trees, GOSS '
        "and MVS.",
    ),
    "max_bins": (
        'int or "auto"',
        "The most bins of a numeric feature, beside that of its missing values.",
    ),
    "subsample": (
        'float or "auto"',
        'The share of the rows that each round sees. "auto" is 0.8 under "mvs", else 1.',
    ),
    "sampling_method": (
        '{"uniform", "goss", "mvs"}',
        "How those rows are drawn: alike; all with the largest gradients and some others; or in "
        "proportion to their gradients. The last two reweight the rows that they keep.",
    ),
    "top_rate": ("float", 'Under "goss", the share of the rows kept for their large gradients.'),
    "other_rate": ("float", 'Under "goss", the share of all rows drawn from the rest.'),
    "colsample_bytree": ('float or "auto"', "The share of the features that each tree may use."),
    "colsample_bylevel": ("float", "The share of a tree's features that each level may use."),
    "colsample_bynode": (
        'float or "auto"',
        "The share of a level's features that each node may use.",
    ),
    "categorical_method": (
        '{"auto", "partition", "ordered_target"}',
        "Split categories as sets, or also encode each by the mean target of its rows that come "
        'earlier in a random order. "auto" is "ordered_target" for each column of over 32.',
    ),
    "monotonic_cst": (
        "array-like, dict or None",
        "1, 0 or -1 for each feature, by position or by name: every output may only rise with it, "
        "is free, or may only fall. With two classes it binds the probability of the second; "
        "more classes are refused.",
    ),
    "interaction_cst": (
        'list of sets, "pairwise", "no_interactions" or None',
        "The features, by position or by name, that may share a path from root to leaf. Those in "
        "no set form one more.",
    ),
    "base_score": (
        "float, array-like or None",
        "The raw prediction before any tree. None is the best constant, or 0 for a loss function.",
    ),
    "early_stopping": (
        'bool or "auto"',
        'Whether to stop when the score no longer rises, and keep the best round. "auto" does so '
        "if ``X_val``, ``n_iter_no_change`` or ``validation_fraction`` is given, or if "
        '``n_estimators`` is "auto" and there are 60 distinct rows.',
    ),
    "n_folds": (
        'int or "auto"',
        "With more than 1, so many folds choose among several recipes, which are then boosted on "
        "all the rows and blended. That needs early stopping and a built-in loss. ``X_val`` takes "
        "the place of the folds, so give no number with it; 1 then gives a single booster.",
    ),
    "cv": (
        "splitter, list of (training, validation) rows, int or None",
        "The folds, in place of ``n_folds``.",
    ),
    "offset_feature": (
        "str, int or None",
        "A column of X that is added to the raw score, at fit and in every prediction. No tree "
        "splits on it.",
    ),
    "exposure_feature": (
        "str, int or None",
        "The same for a positive column whose logarithm is added: under a log link, predictions "
        "are in proportion to it.",
    ),
    "dropout_rate": (
        "float",
        "DART: the chance that a round leaves out each earlier one, whose trees then shrink to "
        "make room for the new.",
    ),
    "k": ("int", "How many of a query's first rows NDCG counts."),
    "query_feature": (
        "str, int or None",
        "The column of X that holds each row's query, in place of ``groups``. No tree splits on "
        "it.",
    ),
    "aft_distribution": (
        '{"normal", "logistic", "extreme"}',
        'That of the logarithm of the time under ``loss="aft"``. "extreme" makes times Weibull.',
    ),
    "aft_scale": (
        'float or "auto"',
        'The scale of that distribution. "auto" fits it to out-of-fold predictions.',
    ),
    "n_iter_no_change": (
        'int or "auto"',
        "How many rounds in a row may fail to beat the best score. A number turns early stopping "
        "on, unless that is False.",
    ),
    "tol": (
        "float",
        "By how much a score must beat the best. Under the squared, absolute, Huber and quantile "
        "losses and a log link it is a share of that score, or of the gain so far if that is less.",
    ),
    "validation_fraction": (
        'float, int, None or "auto"',
        "The share or the number of rows that a fold stops on, unless ``X_val`` is given. A "
        "number turns early stopping on, unless that is False. None stops on the training rows.",
    ),
    "scoring": (
        "str, callable or None",
        '"loss" for the negative of the mean loss, a scikit-learn scorer or its name, or None for '
        "``score``. A scorer sees at most 10,000 of the training rows.",
    ),
    "warm_start": ("bool", "Whether ``fit`` adds rounds to the model that is there."),
    "verbose": ("int", "1 shows a progress bar, or a few lines in a log; 2 a line for each round."),
}

ATTRIBUTES = """
n_iter_ : int
    The number of rounds in the model.
n_trees_per_iteration_ : int
    The trees in a round of one booster.
train_score_, validation_score_ : ndarray of shape (n_iter_ + 1,)
    The score before the first round and after each; empty if there was nothing to score. For a
    blend, it is the weighted mean of the folds' scores, spread over the rounds of the refit.
do_early_stopping_ : bool
feature_importances_ : ndarray of shape (n_features_in_,)
    Each feature's share of the total gain.
n_features_in_ : int
feature_names_in_ : ndarray of str
    Only if X had names.
is_categorical_ : ndarray of bool, or None
categories_ : list
    The sorted categories of each feature, or None where it is numeric.
"""
OWN_ATTRIBUTES = f"""
recipes_ : list of dict
    The value in each recipe of every parameter that can be "auto", with the recipe's
    ``name``, ``rate_growth``, ``weight`` and ``n_iter``.
oof_prediction_ : ndarray
    Each training row's prediction (for a classifier, probabilities) by the folds that did not see
    it; NaN if there were none. ``save`` leaves it out.
{ATTRIBUTES.strip()}
"""
