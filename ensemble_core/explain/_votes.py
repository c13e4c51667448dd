"""A vote that averages sums of trees is one too, so its Shapley values are their average."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ensemble.members import is_frozen
from .._tree.tree_sum import TreeSum, refusal, tree_sum
from ..voting import VotingClassifier, VotingRegressor


class Part(NamedTuple):
    """A sum of trees, its weight, and which outputs of the vote it adds to. None if it is alone."""

    view: TreeSum
    weight: float
    outputs: NDArray[np.intp] | None


class WeightedSums(NamedTuple):
    """A model's parts, and the number of its outputs."""

    parts: list[Part]
    n_outputs: int


def _member_parts(vote: Any, name: str, member: Any, caller: str) -> list[Part]:
    try:
        parts = weighted_sums(member, caller).parts
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{error} It is the member {name!r} of a {type(vote).__name__}.") from None
    if any(part.view.link != "identity" or part.view.ranks is not None for part in parts):
        reason = (
            f"averages its member {name!r} after that member's link function. Explain the member "
            "alone, on its raw scale"
        )
        raise ValueError(refusal(vote, caller, reason))
    return parts


def weighted_sums(model: Any, caller: str) -> WeightedSums:
    """View a model as a weighted sum of sums of trees, or tell the user of ``caller`` why not."""
    model = model.estimator if is_frozen(model) else model
    if not isinstance(model, VotingClassifier | VotingRegressor):
        view = tree_sum(model, caller, takes_offset=True)
        return WeightedSums([Part(view, 1.0, None)], view.n_outputs)
    weights, has_classes = model.weights_, isinstance(model, VotingClassifier)
    setting, wanted = ("voting", "soft") if has_classes else ("aggregate", "mean")
    if getattr(model, setting) != wanted:
        reason = f"has {setting}={getattr(model, setting)!r}, and only {wanted!r} is a mean"
        raise ValueError(refusal(model, caller, reason))
    parts = []
    for number in np.flatnonzero(weights):
        codes = model._member_codes[number] if has_classes else np.zeros(1, np.intp)
        name, member = model._fitted_names()[number], model.estimators_[number]
        parts += [
            Part(view, weights[number] * weight, codes if outputs is None else codes[outputs])
            for view, weight, outputs in _member_parts(model, name, member, caller)
        ]
    return WeightedSums(parts, len(model.classes_) if has_classes else 1)
