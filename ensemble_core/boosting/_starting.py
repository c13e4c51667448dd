"""What a fit's raw scores start from: offset columns, and the rounds of an earlier model."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._data import Schema
from .._data.roles import ROLES, locate_roles, offset_terms
from .._ensemble.boosted_model import BoostedModel
from .._gbdt.dataset import Dataset
from .._gbdt.model import Booster
from .._native import _sums
from .._utils.typing import Ints


def earlier_model(model: BoostedModel, init_model: Any, resumes: bool) -> BoostedModel | None:
    """Return the fitted booster that a fit goes on from, if there is one."""
    if init_model is None:
        return model if resumes else None
    if resumes:
        raise ValueError("warm_start=True goes on from this model, so init_model cannot be given.")
    if not isinstance(init_model, BoostedModel):
        raise TypeError(
            "init_model must be a fitted gradient booster of ensemble_core, not a "
            f"{type(init_model).__name__}. ensemble_core.convert.from_model reads those of others."
        )
    check_is_fitted(init_model)
    if init_model._task != model._task:
        raise ValueError(
            f"init_model is a {type(init_model).__name__}, which a {type(model).__name__} cannot "
            "go on from."
        )
    if model.base_score is not None:
        raise ValueError("init_model has a base score of its own, so base_score must be None.")
    return init_model


def reading_options(model: Any, earlier: BoostedModel | None, resumes: bool) -> dict[str, Any]:
    """Return the options of ``read_training`` that keep the columns of an earlier model."""
    given = {role: getattr(model, f"{role}_feature", None) for role in ROLES}
    if earlier is None:
        return {"roles": given}
    schema = earlier._schema
    roles = locate_roles(given, schema._name_list, schema.n_features)
    for role in ROLES:
        if roles.get(role) != (then := schema.roles.get(role)):
            then = then if then is None or schema.names is None else schema.names[then]
            raise ValueError(
                f"{role}_feature={given[role]!r}, but the model to go on from has {then!r}."
            )
    if resumes:
        return {}
    listed = model.categorical_features
    if not isinstance(listed, str) and not np.array_equal(
        listed, vars(earlier).get("categorical_features", ())
    ):
        raise ValueError(
            "The columns are read as init_model read them: leave categorical_features as it has it."
        )
    return {"schema": schema, "widens": True, "known_classes": getattr(earlier, "classes_", None)}


def starting_booster(earlier: BoostedModel, schema: Schema) -> Booster:
    """Return the earlier model's booster, for rows that were read by a wider ``schema``."""
    booster, base = earlier._booster, earlier._tree_sum("init_model").base
    if not np.array_equal(base, booster.base):  # it had an initial estimator
        booster = booster.changed(base=base, start=base)
    return booster.recoded(earlier._schema.codes_in(schema), schema.n_categories)


def _sum_offsets(part: Dataset) -> Ints:
    weights = np.ones(part.n_rows) if part.weights is None else part.weights
    terms = offset_terms(part.schema, part.features).values()
    return np.array([_sums.partial_sum(each) for each in (weights, *(weights * t for t in terms))])


def mean_offsets(dataset: Dataset) -> dict[int, float]:
    """Return, by column, the weighted mean of what the offset and the exposure add."""
    weight, *sums = _sums.total(dataset.on_each_table(_sum_offsets)).tolist()
    columns = [column for role, column in dataset.schema.roles.items() if role != "query"]
    return {column: total / weight for column, total in zip(columns, sums, strict=True)}
