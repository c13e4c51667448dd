"""What every ensemble of arbitrary estimators needs to fit its members and to read them.

A classifier is fitted by :func:`fit_classifier` and read through a :class:`Voter`. The ensemble
stores the two things that the first returns, the model and its class codes, and makes the
second from them when it predicts.
"""

from ._cloning import (
    clone_member,
    draw_seeds,
    frozen_classes,
    is_frozen,
    keeps_own_labels,
    lift_class_weight,
    searched_values,
)
from ._fitting import (
    Params,
    accepts_weights,
    fit_classifier,
    fit_member,
    member_router,
    refuse_unrouted,
    route,
    routing_enabled,
    take_params,
)
from ._labels import category_order, locate, ordered_classes, unite_classes
from ._tags import copy_input_tags, is_pairwise, tags_of
from ._voter import Voter, class_codes, predict_values
