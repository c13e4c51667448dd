"""Every parameter of XGBoost's tree boosters."""

from ..._formats.xgboost_objectives import OBJECTIVES
from ..._gbdt.params import PLAIN_RULES
from ..._utils.params import ARRAY_LIKE, CALLABLE, COUNT, SEQUENCE, integer, one_of, real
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

_UPDATERS = ("grow_colmaker,prune", "grow_quantile_histmaker", "grow_histmaker")
TABLE = ParameterTable(
    {
        "booster": Parameter("gbtree", only("gbtree", "dart"), '"dart" drops earlier trees.'),
        "objective": Parameter(
            "reg:squarederror",
            one_of(*OBJECTIVES) | CALLABLE,
            "The loss. A function of the labels and the raw scores, and of any ``sample_weight``, "
            "returns the gradients and the Hessians.",
        ),
        "num_class": Parameter(None, integer(0, 2**16), "The classes of a multiclass objective."),
        "base_score": Parameter(
            None,
            real() | ARRAY_LIKE | TEXT,
            "The prediction before any tree, as a mean or a probability. None estimates it.",
        ),
        "boost_from_average": Parameter(True, FLAG, "False makes a ``base_score`` of None 0.5."),
        "eval_metric": Parameter(
            None,
            TEXT | SEQUENCE | CALLABLE,
            "What to measure on the evaluation sets: XGBoost's names, or a function of the labels "
            "and the predictions. None is the objective's metric.",
        ),
        "disable_default_eval_metric": Parameter(False, FLAG, "Whether None is no metric."),
        "seed": Parameter(0, SEED, "The seed of the samples of rows and columns.", "random_state"),
        "nthread": Parameter(None, integer(), "The threads; 0 and -1 are every core.", "n_jobs"),
        "learning_rate": like("learning_rate", 0.3, "eta", rule=PENALTY),
        "gamma": Parameter(
            0.0,
            PENALTY,
            "The gain that a split must exceed: twice ``leaf_penalty`` of ``BoostedTrees*``. Exact "
            "trees are grown first, and then pruned by it.",
            "min_split_loss",
        ),
        "max_depth": like("max_depth", 6, remark="0 is no limit.", rule=integer(0)),
        "max_leaves": like("max_leaves", 0, remark="0 is no limit.", rule=integer(0)),
        "min_child_weight": like("min_child_weight", None, remark="None is 1."),
        "max_delta_step": like(
            "max_delta_step", None, remark="For Poisson, None is 0.7.", rule=PENALTY
        ),
        "reg_lambda": like("reg_lambda", None, "lambda", "None is 1."),
        "reg_alpha": like("reg_alpha", 0.0, "alpha"),
        "subsample": like("subsample", 1.0, rule=SHARE),
        "sampling_method": Parameter(
            "uniform", one_of("uniform", "gradient_based"), '"gradient_based" is MVS.'
        ),
        **{
            name: like(name, 1.0)
            for name in ("colsample_bytree", "colsample_bylevel", "colsample_bynode")
        },
        "tree_method": Parameter(
            "auto",
            one_of("auto", "hist", "approx", "exact", "gpu_hist"),
            'All but "exact" grow histogram trees.',
        ),
        "updater": Parameter(
            None,
            only(*_UPDATERS, "grow_colmaker", "grow_gpu_hist", "grow_gpu_approx"),
            'Another way to name ``tree_method``: "grow_colmaker" is "exact".',
        ),
        "grow_policy": Parameter(
            "depthwise", one_of("depthwise", "lossguide"), '"lossguide" splits the best leaf first.'
        ),
        "max_bin": like("max_bins", 256),
        "num_parallel_tree": Parameter(
            1, COUNT, "The trees of a round that fit the same gradients, and share its rate."
        ),
        "scale_pos_weight": Parameter(1.0, POSITIVE, "A factor on the weights of the label 1."),
        "monotone_constraints": like(
            "monotonic_cst",
            None,
            remark='A string such as "(1,0,-1)" is read too.',
            rule=PLAIN_RULES["monotonic_cst"] | TEXT,
        ),
        "interaction_constraints": Parameter(
            None,
            SEQUENCE | TEXT,
            "Lists of the features that may share a path. A feature in none is used alone.",
        ),
        "max_cat_to_onehot": Parameter(4, COUNT, CATEGORY_LIMIT_DOC),
        "max_cat_threshold": Parameter(64, COUNT, CATEGORY_LIMIT_DOC),
        "rate_drop": Parameter(0.0, CHANCE, "DART: the chance that an earlier round is dropped."),
        "skip_drop": Parameter(0.0, CHANCE, "DART: the chance that a round drops none."),
        "one_drop": Parameter(False, FLAG, "DART: whether at least one round is dropped."),
        "sample_type": Parameter(
            "uniform", one_of("uniform", "weighted"), "DART: how the dropped rounds are drawn."
        ),
        "normalize_type": Parameter(
            "tree", one_of("tree", "forest"), "DART: what the new trees weigh as much as."
        ),
        "tweedie_variance_power": like("tweedie_power", 1.5, rule=real(1.0, 2.0, "neither")),
        "huber_slope": Parameter(1.0, POSITIVE, "The δ of the pseudo-Huber loss."),
        "quantile_alpha": Parameter(
            0.5, real(0.0, 1.0, "neither") | ARRAY_LIKE | TEXT, "One quantile, or several."
        ),
        "aft_loss_distribution": Parameter(
            "normal", one_of("normal", "logistic", "extreme"), "That of the errors in log time."
        ),
        "aft_loss_distribution_scale": Parameter(1.0, POSITIVE, "The scale of those errors."),
        "lambdarank_num_pair_per_sample": Parameter(
            32, COUNT, "A pair counts if one of its rows is among the first so many."
        ),
        "lambdarank_normalization": Parameter(
            True, FLAG, "Whether a query's gradients are scaled by the logarithm of their sum."
        ),
        "lambdarank_score_normalization": Parameter(
            None, FLAG, "If it is given, it must equal ``lambdarank_normalization``."
        ),
        "ndcg_exp_gain": Parameter(True, FLAG, "Whether a label's gain is 2^y - 1, or y."),
        "lambdarank_pair_method": refused("topk"),
        "lambdarank_unbiased": refused(False),
        "multi_strategy": refused("one_output_per_tree"),
        "process_type": refused("default"),
        **steering(
            "device verbosity silent validate_parameters use_label_encoder seed_per_iteration",
            "predictor gpu_id n_gpus fail_on_invalid_gpu_id single_precision_histogram use_rmm",
            "max_cached_hist_node sparse_threshold debug_synchronize deterministic_histogram",
            "extmem_single_page sketch_eps refresh_leaf lambdarank_bias_norm",
        ),
    },
    {"device": ("cuda", "gpu", "sycl"), "tree_method": ("gpu",), "updater": ("grow_gpu",)},
)
