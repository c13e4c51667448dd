"""What other libraries call our parameters and their values, so that an error can say ours."""

from collections.abc import Callable, Collection
from difflib import get_close_matches
from typing import Any

# Each line means one thing. Our classes differ among themselves, so a hint is the first of a line
# that the class has.
_PARAMETERS = """
    n_estimators max_iter iterations num_boost_round num_iterations num_round num_trees ntree
    learning_rate eta shrinkage_rate
    max_leaves max_leaf_nodes num_leaves
    max_depth depth
    min_samples_leaf min_child_samples min_data_in_leaf min_data
    min_child_weight min_sum_hessian_in_leaf
    reg_lambda l2_regularization lambda lambda_l2 l2_leaf_reg
    reg_alpha lambda_l1
    leaf_penalty min_impurity_decrease gamma min_split_gain min_split_loss min_gain_to_split
    subsample max_samples bagging_fraction
    colsample_bytree max_features feature_fraction
    colsample_bynode max_features feature_fraction_bynode mtry
    colsample_bylevel max_features rsm
    max_bins max_bin border_count
    categorical_features categorical_feature cat_features enable_categorical
    monotonic_cst monotone_constraints
    interaction_cst interaction_constraints
    loss criterion objective loss_function
    scoring eval_metric metric
    n_iter_no_change early_stopping_rounds early_stopping_round od_wait patience
    class_weight scale_pos_weight class_weights is_unbalance auto_class_weights
    quantile alpha quantile_alpha
    tweedie_power tweedie_variance_power
    huber_delta huber_slope
    dropout_rate rate_drop drop_rate
    offset_feature base_margin init_score baseline
    random_state seed random_seed
    n_jobs nthread num_threads thread_count
    verbose verbosity silent logging_level verbose_eval
    estimator base_estimator
    X_val eval_set evals valid_sets eval_X
    y_val eval_y
    sample_weight_val sample_weight_eval_set eval_sample_weight
    sample_weight weight weights
    groups group qid group_id
    init_model xgb_model
"""
_VALUES = """
    roc_auc auc
    roc_auc_ovr auc_mu
    average_precision aucpr prauc pr_auc
    neg_log_loss log_loss logloss mlogloss binary_logloss multi_logloss cross_entropy crossentropy
    accuracy error merror binary_error multi_error acc
    neg_root_mean_squared_error rmse l2_root root_mean_squared_error
    neg_mean_squared_error squared_error mse l2 mean_squared_error
    neg_mean_absolute_error absolute_error mae l1 mean_absolute_error
    neg_mean_absolute_percentage_error mape
    neg_root_mean_squared_log_error rmsle
    neg_brier_score brier brierscore
    matthews_corrcoef mcc
    log_loss binary multiclass binary:logistic multi:softprob multi:softmax deviance
    squared_error regression rmse reg:squarederror ls
    absolute_error regression_l1 reg:absoluteerror lad
    poisson count:poisson
    gamma reg:gamma
    tweedie reg:tweedie
    quantile reg:quantileerror
    huber reg:pseudohubererror
    ndcg lambdarank rank:ndcg
    pairwise rank:pairwise
    map rank:map
    cox survival:cox
    aft survival:aft
"""
_SPELLED_OUT = {
    "X_val": "X_val and y_val",
    "leaf_penalty": "leaf_penalty, at half the value",
    "groups": "groups, with an id for each row",
}
_MINUS_ONE = {"max_depth": None, "max_leaves": None, "max_leaf_nodes": None, "verbose": 0}


def _synonyms(table: str, word: str) -> list[str]:
    lines = (line.split() for line in table.splitlines())
    return [other for line in lines if word in line for other in line]


def name_hint(name: str, of_call: Collection[str], of_constructor: Collection[str] = ()) -> str:
    """Say, after a space, what to write in place of an unknown argument; or nothing."""
    synonyms = _synonyms(_PARAMETERS, name)
    for ours in synonyms:
        if ours in of_call:
            return f" Here it is {_SPELLED_OUT.get(ours, ours)}."
    for ours in [name, *synonyms]:
        if ours in of_constructor:
            return f" Here it is {ours}, a parameter of the constructor."
    if "X_val" in synonyms and "validation_fraction" in of_constructor:
        return " Here it is validation_fraction, a parameter of the constructor."
    if "class_weight" in synonyms:
        return " Here rows are weighted by the sample_weight of fit."
    if name == "callbacks":
        return " Here they are given to set_callbacks."
    nearest = get_close_matches(name, of_call, n=1, cutoff=0.75)
    return f" Did you mean {nearest[0]}?" if nearest else ""


def model_hint(model: Any) -> str:
    """Say, after a space, how a booster or another library's model becomes ours; or nothing."""
    kind = type(model)
    if kind.__name__ == "Booster" or kind.__module__.startswith(
        ("xgboost", "lightgbm", "catboost")
    ):
        return " ensemble_core.convert.from_model makes an estimator of ours from it."
    return ""


def value_hint(name: str, value: Any, accepts: Callable[[Any], bool]) -> str:
    """Say, after a space, what to write in place of a value that was refused; or nothing."""
    if type(value) is int and value == -1 and name in _MINUS_ONE and accepts(_MINUS_ONE[name]):
        return f" Here it is {_MINUS_ONE[name]}."
    if not isinstance(value, str):
        return ""
    word = value.lower()
    ours = next(filter(accepts, [word, *_synonyms(_VALUES, word)]), None)
    return "" if ours is None else f" Here it is {ours!r}."
