"""Every parameter of CatBoost."""

from ..._gbdt.params import PLAIN_RULES
from ..._utils.params import (
    ARRAY_LIKE,
    COUNT,
    REPEATS,
    SEQUENCE,
    VERBOSE,
    Rule,
    instance,
    integer,
    one_of,
    real,
)
from .._parameters import (
    ANYTHING,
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

_LOSS = TEXT | Rule(
    lambda value: hasattr(value, "calc_ders_range"), "an object with calc_ders_range"
)
_METRIC = TEXT | Rule(lambda value: hasattr(value, "evaluate"), "an object with evaluate")
OF_CATEGORIES = {  # each with its default, or with what we do
    "max_ctr_complexity": (4, 1),
    "model_size_reg": (0.5, 0),
    "has_time": (False,),
    "counter_calc_method": ("SkipTest", "Full"),
    "store_all_simple_ctr": (False,),
    **dict.fromkeys(("ctr_leaf_count_limit", "simple_ctr", "combinations_ctr"), (None,)),
    **dict.fromkeys(("per_feature_ctr", "ctr_description", "ctr_target_border_count"), (None,)),
}
_ABSENT = (
    "per_float_feature_quantization input_borders feature_weights first_feature_use_penalties "
    "per_object_feature_penalties text_features embedding_features tokenizers dictionaries "
    "feature_calcers text_processing eval_fraction fixed_binary_splits mvs_reg class_names callback"
)
TABLE = ParameterTable(
    {
        "iterations": Parameter(
            1000,
            REPEATS,
            "The number of rounds, or with early stopping the most.",
            "n_estimators num_boost_round num_trees",
        ),
        "learning_rate": like(
            "learning_rate", None, "eta", "None follows CatBoost's formula.", POSITIVE
        ),
        "depth": like("max_depth", 6, "max_depth", rule=integer(1, 16)),
        "l2_leaf_reg": like("reg_lambda", None, "reg_lambda", "None is 3.", PENALTY),
        "loss_function": Parameter(
            None,
            _LOSS,
            'The loss, with any options, as in "Quantile:alpha=0.9". None goes by the labels.',
            "objective",
        ),
        "border_count": Parameter(
            254, integer(1, 65534), "The most thresholds of a feature.", "max_bin"
        ),
        "rsm": like("colsample_bylevel", 1.0, "colsample_bylevel", rule=SHARE),
        "bootstrap_type": Parameter(
            None,
            only("MVS", "Bernoulli", "Bayesian", "No"),
            'How each round draws rows. None is "MVS", or "Bayesian" if there is a '
            "``bagging_temperature``.",
        ),
        "subsample": like(
            "subsample",
            None,
            remark="None is 0.8 for MVS and 0.66 for Bernoulli; 1 below 100 rows.",
            rule=SHARE,
        ),
        "bagging_temperature": Parameter(
            1.0, PENALTY, "The power of each row's exponential weight in the Bayesian bootstrap."
        ),
        "random_strength": Parameter(
            1.0,
            PENALTY,
            "How much noise is added to the scores of the cuts. Below 100 rows the "
            "default adds none.",
        ),
        "grow_policy": Parameter(
            "SymmetricTree",
            one_of("SymmetricTree", "Depthwise", "Lossguide"),
            "The order of the splits.",
        ),
        "max_leaves": like("max_leaves", 31, "num_leaves", 'Only for "Lossguide".', integer(2)),
        "min_data_in_leaf": Parameter(
            1,
            COUNT,
            "Symmetric trees take no notice of it, as in CatBoost. Others refuse more than 2.",
            "min_child_samples",
        ),
        "nan_mode": Parameter(
            "Min", one_of("Min", "Max", "Forbidden"), "Whether NaN is below all numbers, or above."
        ),
        "cat_features": Parameter(
            None, ARRAY_LIKE, "The categorical columns. None takes those of text or categories."
        ),
        "one_hot_max_size": Parameter(
            2,
            integer(0),
            "Columns with up to so many categories are split as sets, and not encoded.",
        ),
        "ignored_features": Parameter(None, ARRAY_LIKE, "The columns that no tree splits on."),
        "monotone_constraints": like(
            "monotonic_cst",
            None,
            remark='Strings such as "(1,0,-1)" and "0:1,2:-1" are read too.',
            rule=PLAIN_RULES["monotonic_cst"] | TEXT,
        ),
        "boost_from_average": Parameter(
            True, FLAG, "Whether the raw score starts at the best constant, or at 0."
        ),
        "class_weights": Parameter(
            None,
            ARRAY_LIKE | instance(dict),
            "A factor for each class, in the loss and the metrics.",
        ),
        "auto_class_weights": Parameter(
            None,
            one_of("None", "Balanced", "SqrtBalanced"),
            "Weigh each class up to the heaviest, or by the root of that.",
        ),
        "scale_pos_weight": Parameter(1.0, POSITIVE, "The weight of the second of two classes."),
        "classes_count": Parameter(
            None, integer(0), "If it is given, it must be the number of classes in y."
        ),
        "target_border": Parameter(None, real(), "Labels above it are the second class."),
        "eval_metric": Parameter(None, _METRIC, "What decides the best round. None is the loss."),
        "custom_metric": Parameter(
            None, TEXT | SEQUENCE, "Further metrics to record.", "custom_loss"
        ),
        "metric_period": Parameter(
            1, COUNT, "The rounds from one record of the metrics to the next."
        ),
        "early_stopping_rounds": Parameter(
            None, COUNT, "How many rounds in a row may fail to gain on the last evaluation set."
        ),
        "od_type": Parameter(
            None,
            one_of("Iter", "IncToDec", "None"),
            '"Iter" stops after ``od_wait`` rounds with no gain.',
        ),
        "od_wait": Parameter(20, COUNT, 'Given alone, it makes ``od_type`` "Iter".'),
        "use_best_model": Parameter(
            None, FLAG, "Whether to drop the rounds after the best. None does with an ``eval_set``."
        ),
        "best_model_min_trees": Parameter(1, COUNT, "The fewest rounds that it keeps."),
        "verbose": Parameter(True, VERBOSE, "The rounds from one printed line to the next."),
        "silent": Parameter(False, FLAG, "Whether to print nothing."),
        "logging_level": Parameter(
            None, one_of("Silent", "Verbose", "Info", "Debug"), '"Silent" prints nothing.'
        ),
        "random_seed": Parameter(0, SEED, "The seed of every draw.", "random_state"),
        "thread_count": Parameter(-1, PLAIN_RULES["n_jobs"], "The threads; -1 is every core."),
        **{
            name: Parameter(
                values[0],
                ANYTHING,
                "Categories are encoded by our own rules, so with any it must be the default.",
            )
            for name, values in OF_CATEGORIES.items()
        },
        "score_function": Parameter("Cosine", only("Cosine", "NewtonL2"), ""),
        "sampling_frequency": refused("PerTree"),
        "boosting_type": refused("Plain"),
        "leaf_estimation_method": refused("Newton"),
        "leaf_estimation_iterations": refused(1),
        "feature_border_type": refused("GreedyLogSum"),
        "random_score_type": refused("NormalWithModelSizeDecrease"),
        "sampling_unit": refused("Object"),
        **dict.fromkeys(("od_pval", "model_shrink_rate"), refused(0)),
        **dict.fromkeys(
            ("langevin", "posterior_sampling", "approx_on_full_history"), refused(False)
        ),
        **dict.fromkeys(_ABSENT.split(), refused()),
        **steering(
            "task_type devices device_config gpu_ram_part pinned_memory_size "
            "gpu_cat_features_storage",
            "data_partition allow_writing_files train_dir name metadata output_borders "
            "used_ram_limit",
            "save_snapshot snapshot_file snapshot_interval allow_const_label "
            "fold_permutation_block",
            "fold_len_multiplier final_ctr_computation_mode ctr_history_unit dev_efb_max_buckets",
            "dev_score_calc_obj_block_size sparse_features_conflict_fraction model_shrink_mode",
            "leaf_estimation_backtracking penalties_coefficient diffusion_temperature",
        ),
    },
    {"task_type": ("GPU",)},
)
