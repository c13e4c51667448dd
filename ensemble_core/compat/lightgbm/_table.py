"""Every parameter of LightGBM."""

from os import PathLike

from ..._gbdt.params import PLAIN_RULES
from ..._utils.params import (
    ARRAY_LIKE,
    CALLABLE,
    COUNT,
    SEQUENCE,
    Rule,
    instance,
    integer,
    one_of,
    real,
)
from .._parameters import (
    CATEGORY_LIMIT_DOC,
    CHANCE,
    FLAG,
    PENALTY,
    POSITIVE,
    SEED,
    SHARE,
    TEXT,
    Parameter,
    ParameterTable,
    like,
    only,
    refused,
    steering,
)

_SPELLINGS = {
    "regression": "regression_l2 l2 mean_squared_error mse l2_root root_mean_squared_error rmse",
    "regression_l1": "l1 mean_absolute_error mae",
    "mape": "mean_absolute_percentage_error",
    **dict.fromkeys(("huber", "fair", "poisson", "quantile", "gamma", "tweedie", "binary"), ""),
    "multiclass": "softmax",
    "multiclassova": "multiclass_ova ova ovr",
    "cross_entropy": "xentropy",
    "cross_entropy_lambda": "xentlambda",
    "lambdarank": "",
    "rank_xendcg": "xendcg xe_ndcg xe_ndcg_mart xendcg_mart",
    "custom": "none None null na",
}
OBJECTIVES = {name: main for main, rest in _SPELLINGS.items() for name in (main, *rest.split())}
SEEDS = {  # each with its default and its aliases
    "bagging_seed": (3, "bagging_fraction_seed"),
    "feature_fraction_seed": (2, ""),
    "extra_seed": (6, ""),
    "drop_seed": (4, ""),
    "objective_seed": (5, ""),
    "data_random_seed": (1, "data_seed"),
}
_LIST = ARRAY_LIKE | SEQUENCE | TEXT
_MONOTONE = "With ``monotone_constraints``, only the default is supported."
TABLE = ParameterTable(
    {
        "objective": Parameter(
            "regression",
            one_of(*OBJECTIVES) | CALLABLE,
            "The loss. A function of the labels, the raw scores and perhaps the weights and the "
            "groups returns the gradients and the Hessians.",
            "objective_type app application loss",
        ),
        "boosting": Parameter(
            "gbdt",
            one_of("gbdt", "gbrt", "dart", "goss", "rf", "random_forest"),
            '"dart" drops earlier trees, and "rf" averages trees that all fit the first gradients.',
            "boosting_type boost",
        ),
        "data_sample_strategy": Parameter(
            "bagging", one_of("bagging", "goss"), "How rows are drawn."
        ),
        "num_iterations": Parameter(
            100,
            integer(0, 10**7),
            "The number of rounds, or with early stopping the most.",
            "num_iteration n_iter num_tree num_trees num_round num_rounds nrounds "
            "num_boost_round max_iter n_estimators",
        ),
        "learning_rate": like("learning_rate", 0.1, "shrinkage_rate eta"),
        "num_leaves": like(
            "max_leaves", 31, "num_leaf max_leaves max_leaf max_leaf_nodes", rule=integer(2, 2**17)
        ),
        "num_threads": Parameter(
            0,
            integer(),
            "The threads; 0 and -1 are every core.",
            "num_thread nthread nthreads n_jobs",
        ),
        "seed": Parameter(0, SEED, "The seed of every draw.", "random_seed random_state"),
        **{
            name: Parameter(
                default, integer(), "If it is given, it is mixed into ``seed``.", aliases
            )
            for name, (default, aliases) in SEEDS.items()
        },
        "max_depth": like("max_depth", -1, remark="0 or less is no limit.", rule=integer()),
        "min_data_in_leaf": like(
            "min_samples_leaf",
            20,
            "min_data_per_leaf min_data min_child_samples min_samples_leaf",
            rule=integer(0),
        ),
        "min_sum_hessian_in_leaf": like(
            "min_child_weight",
            None,
            "min_sum_hessian_per_leaf min_sum_hessian min_hessian min_child_weight",
            "None is 0.001.",
        ),
        "bagging_fraction": like(
            "subsample", 1.0, "sub_row subsample bagging", "It needs ``bagging_freq``.", SHARE
        ),
        "bagging_freq": Parameter(
            0, integer(), "How many rounds share a sample of rows; 0 draws none.", "subsample_freq"
        ),
        "feature_fraction": like("colsample_bytree", 1.0, "sub_feature colsample_bytree"),
        "feature_fraction_bynode": like(
            "colsample_bynode", 1.0, "sub_feature_bynode colsample_bynode"
        ),
        "extra_trees": Parameter(
            False, FLAG, "Whether each feature offers one random cut.", "extra_tree"
        ),
        "early_stopping_round": Parameter(
            0,
            integer(),
            "If above 0, the ``stopping_rounds`` of an ``early_stopping`` callback.",
            "early_stopping_rounds early_stopping n_iter_no_change",
        ),
        "early_stopping_min_delta": Parameter(0.0, PENALTY, "That callback's ``min_delta``."),
        "first_metric_only": Parameter(False, FLAG, "That callback's ``first_metric_only``."),
        "max_delta_step": like(
            "max_delta_step",
            0.0,
            "max_tree_output max_leaf_output",
            "0 or less is no limit.",
            real(),
        ),
        "lambda_l1": like("reg_alpha", 0.0, "reg_alpha l1_regularization"),
        "lambda_l2": like("reg_lambda", 0.0, "reg_lambda lambda l2_regularization"),
        "min_gain_to_split": Parameter(
            0.0,
            PENALTY,
            "The gain that a split must exceed: twice ``leaf_penalty`` of ``BoostedTrees*``.",
            "min_split_gain",
        ),
        "drop_rate": Parameter(
            0.1, CHANCE, "DART: the chance that an earlier round is dropped.", "rate_drop"
        ),
        "max_drop": Parameter(
            50, integer(), "DART: the most rounds to drop; 0 or less is no limit."
        ),
        "skip_drop": Parameter(0.5, CHANCE, "DART: the chance that a round drops none."),
        "xgboost_dart_mode": Parameter(
            False, FLAG, "DART: whether trees are weighed as in XGBoost."
        ),
        "uniform_drop": Parameter(
            False, FLAG, "DART: whether all rounds are as likely to be dropped."
        ),
        "top_rate": like("top_rate", 0.2),
        "other_rate": like("other_rate", 0.1),
        "cat_smooth": Parameter(
            10.0,
            PENALTY,
            "It is added to a category's Hessians to order it, and is the fewest rows "
            "that it needs.",
        ),
        "min_data_per_group": Parameter(100, COUNT, CATEGORY_LIMIT_DOC),
        "max_cat_threshold": Parameter(32, COUNT, CATEGORY_LIMIT_DOC),
        "cat_l2": Parameter(10.0, PENALTY, CATEGORY_LIMIT_DOC),
        "max_cat_to_onehot": Parameter(4, COUNT, CATEGORY_LIMIT_DOC),
        "monotone_constraints": like(
            "monotonic_cst",
            None,
            "mc monotone_constraint monotonic_cst",
            rule=PLAIN_RULES["monotonic_cst"] | TEXT,
        ),
        "monotone_constraints_method": Parameter(
            "basic",
            one_of("basic", "intermediate", "advanced"),
            _MONOTONE,
            "monotone_constraining_method mc_method",
        ),
        "monotone_penalty": Parameter(
            0.0, PENALTY, _MONOTONE, "monotone_splits_penalty ms_penalty mc_penalty"
        ),
        "interaction_constraints": Parameter(
            None,
            SEQUENCE | TEXT,
            "Lists of the features that may share a path. A feature in none is not used.",
        ),
        "max_bin": like("max_bins", 255, "max_bins"),
        "max_bin_by_feature": Parameter(None, _LIST, "A ``max_bin`` for each feature."),
        "min_data_in_bin": Parameter(3, COUNT, "The fewest rows of a bin."),
        "bin_construct_sample_cnt": Parameter(
            200000, COUNT, "The rows from which bins are cut.", "subsample_for_bin"
        ),
        "use_missing": Parameter(True, FLAG, "False reads NaN as 0."),
        "zero_as_missing": Parameter(False, FLAG, "Whether 0 is read as NaN."),
        "categorical_feature": Parameter(
            None,
            _LIST | integer(0),
            'Positions, or names after "name:".',
            "cat_feature categorical_column cat_column categorical_features",
        ),
        "header": Parameter(False, FLAG, "Whether a file's first line has names.", "has_header"),
        "label_column": Parameter(0, integer(0), "The position of a file's labels.", "label"),
        "predict_disable_shape_check": Parameter(
            False,
            FLAG,
            "Whether a ``Booster`` drops columns of an array that it does not know, and "
            "fills in 0.",
        ),
        "pred_early_stop": Parameter(
            False, FLAG, "Whether a row's prediction ends once its class is clear."
        ),
        "pred_early_stop_freq": Parameter(10, COUNT, "The rounds between two checks of that."),
        "pred_early_stop_margin": Parameter(10.0, PENALTY, "The lead in raw score that is clear."),
        "num_class": Parameter(
            1, integer(1, 2**16), "The classes of a multiclass objective.", "num_classes"
        ),
        "is_unbalance": Parameter(
            False,
            FLAG,
            "Whether the rarer of two classes is weighed up to the other.",
            "unbalance unbalanced_sets",
        ),
        "scale_pos_weight": Parameter(
            1.0, POSITIVE, "A factor on the weights of the second of two classes."
        ),
        "sigmoid": Parameter(
            1.0, POSITIVE, "The slope of the sigmoid of a binary or one-against-all loss."
        ),
        "boost_from_average": Parameter(
            True, FLAG, "Whether the raw score starts at the best constant, or at 0."
        ),
        "reg_sqrt": Parameter(
            False, FLAG, "Whether to fit the labels' square roots, and predict squares."
        ),
        "alpha": Parameter(0.9, POSITIVE, "The quantile, or Huber's δ."),
        "fair_c": Parameter(1.0, POSITIVE, "The scale of the Fair loss."),
        "poisson_max_delta_step": Parameter(
            0.7, real(0.0, 100.0, "right"), "The logarithm of a factor on Poisson's Hessian."
        ),
        "tweedie_variance_power": like("tweedie_power", 1.5, rule=real(1.0, 2.0, "left")),
        "lambdarank_truncation_level": Parameter(
            30, COUNT, "A pair counts if one of its rows is among the first so many."
        ),
        "lambdarank_norm": Parameter(
            True, FLAG, "Whether a query's gradients are scaled by the logarithm of their sum."
        ),
        "label_gain": Parameter(None, _LIST, "The gain of each label in NDCG. None is 2^y - 1."),
        "metric": Parameter(
            None,
            _LIST | instance(set),
            'What to measure on the evaluation sets. None is the objective, and "None" nothing.',
            "metrics metric_types",
        ),
        "eval_at": Parameter(
            (1, 2, 3, 4, 5),
            _LIST | COUNT,
            "The depths of NDCG and MAP.",
            "ndcg_eval_at ndcg_at map_eval_at map_at",
        ),
        "multi_error_top_k": Parameter(
            1, COUNT, "``multi_error`` forgives a label among the first so many."
        ),
        "auc_mu_weights": Parameter(
            None, _LIST, "The cost of each confusion of classes in ``auc_mu``, row by row."
        ),
        **{
            f"{side}_bagging_fraction": Parameter(
                1.0,
                SHARE,
                f"The chance of a row of the {which} of two classes to be drawn, in place of "
                "``bagging_fraction``.",
                f"{side}_sub_row {side}_subsample {side}_bagging",
            )
            for side, which in (("pos", "second"), ("neg", "first"))
        },
        "bagging_by_query": Parameter(False, FLAG, "Whether bagging draws whole queries."),
        "lambdarank_position_bias_regularization": Parameter(
            0.0, PENALTY, "An L2 penalty, for each row, on the bias of its ``position``."
        ),
        "forcedbins_filename": Parameter(
            None,
            TEXT | instance(PathLike),
            'A JSON list of ``{"feature": position, "bin_upper_bound": [numbers]}``: edges that '
            "the bins must have.",
        ),
        "path_smooth": Parameter(
            0.0,
            PENALTY,
            "A node's value is blended with its parent's, which counts as so many rows. Splits "
            "are chosen before that.",
        ),
        "linear_tree": refused(False, "linear_trees"),
        "cegb_penalty_split": refused(0),
        "num_machines": refused(1, "num_machine"),
        "task": Parameter("train", only("train"), "", "task_type"),
        **{
            name: Parameter(
                None, Rule(only().accepts, "None (other values are not supported)"), "", aliases
            )
            for name, aliases in {
                "feature_contri": "feature_contrib fc fp feature_penalty",
                "forcedsplits_filename": "fs forced_splits_filename forced_splits_file "
                "forced_splits",
                "weight_column": "weight",
                "group_column": "group group_id query_column query query_id",
                "ignore_column": "ignore_feature blacklist",
                "config": "config_file",
                **dict.fromkeys(("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"), ""),
                "parser_config_file": "",
            }.items()
        },
        **steering(
            "verbosity:verbose device_type:device deterministic force_col_wise force_row_wise",
            "tree_learner:tree:tree_type:tree_learner_type top_k:topk "
            "histogram_pool_size:hist_pool_size",
            "linear_lambda cegb_tradeoff refit_decay_rate",
            "use_quantized_grad num_grad_quant_bins quant_train_renew_leaf stochastic_rounding",
            "is_enable_sparse:is_sparse:enable_sparse:sparse enable_bundle:is_enable_bundle:bundle",
            "feature_pre_filter pre_partition:is_pre_partition precise_float_parser silent",
            "two_round:two_round_loading:use_two_round_loading saved_feature_importance_type",
            "save_binary:is_save_binary:is_save_binary_file snapshot_freq:save_period",
            "data:train:train_data:train_data_file:data_filename input_model:model_input:model_in",
            "valid:test:valid_data:valid_data_file:test_data:test_data_file:valid_filenames",
            "output_model:model_output:model_out convert_model:convert_model_file "
            "convert_model_language",
            "output_result:predict_result:prediction_result:predict_name:prediction_name:pred_name:name_pred",
            "start_iteration_predict num_iteration_predict "
            "predict_contrib:is_predict_contrib:contrib",
            "predict_raw_score:is_predict_raw_score:predict_rawscore:raw_score",
            "predict_leaf_index:is_predict_leaf_index:leaf_index metric_freq:output_freq",
            "is_provide_training_metric:training_metric:is_training_metric:train_metric",
            "local_listen_port:local_port:port time_out machines:workers:nodes",
            "machine_list_filename:machine_list_file:machine_list:mlist",
            "gpu_platform_id gpu_device_id gpu_device_id_list gpu_use_dp num_gpu",
        ),
    },
    {"device_type": ("gpu", "cuda")},
    ranks_aliases=True,
)
