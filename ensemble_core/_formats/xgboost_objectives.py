"""What a model file needs to know of each of XGBoost's objectives."""

from typing import NamedTuple

import numpy as np

from .._utils.maths import exp, log
from .._utils.typing import Floats


class Facts(NamedTuple):
    """``section`` is the part of the file that has the objective's ``parameters``."""

    link: str
    section: str = "reg_loss_param"
    parameters: tuple[tuple[str, str], ...] = (("scale_pos_weight", "1"),)


_RANKING = Facts("identity", "lambdarank_param", ())
_AFT = (("aft_loss_distribution", "normal"), ("aft_loss_distribution_scale", "1"))
OBJECTIVES = {
    **dict.fromkeys(("reg:squarederror", "reg:linear", "reg:squaredlogerror"), Facts("identity")),
    **dict.fromkeys(("reg:logistic", "binary:logistic"), Facts("sigmoid")),
    "binary:logitraw": Facts("identity"),
    "binary:hinge": Facts("step", "", ()),
    "reg:absoluteerror": Facts("identity", "", ()),
    "reg:pseudohubererror": Facts("identity", "pseudo_huber_param", (("huber_slope", "1"),)),
    "reg:quantileerror": Facts("identity", "quantile_loss_param", (("quantile_alpha", "[0.5]"),)),
    "count:poisson": Facts("exp", "poisson_regression_param", (("max_delta_step", "0.7"),)),
    "reg:gamma": Facts("exp"),
    "reg:tweedie": Facts("exp", "tweedie_regression_param", (("tweedie_variance_power", "1.5"),)),
    "survival:cox": Facts("exp", "", ()),
    "survival:aft": Facts("exp", "aft_loss_param", _AFT),
    **dict.fromkeys(
        ("multi:softprob", "multi:softmax"), Facts("softmax", "softmax_multiclass_param", ())
    ),
    **dict.fromkeys(("rank:ndcg", "rank:map", "rank:pairwise"), _RANKING),
}


def margin_of(link: str, base_score: Floats) -> Floats:
    """Return the raw score of a ``base_score``, which is a mean or a probability."""
    lowest, highest = {"sigmoid": (0, 1), "exp": (0, np.inf)}.get(link, (-np.inf, np.inf))
    scores = np.array(base_score, np.float64)
    if not ((lowest < scores) & (scores < highest)).all():
        raise ValueError(f"base_score={base_score} is not a mean that this objective predicts.")
    if link == "sigmoid":
        return log(scores / (1 - scores))
    return log(scores) if link == "exp" else scores


def base_score_of(link: str, margin: Floats) -> Floats:
    """The inverse of ``margin_of``."""
    if link == "sigmoid":
        return 1 / (1 + exp(-margin))
    return exp(margin) if link == "exp" else np.array(margin)
