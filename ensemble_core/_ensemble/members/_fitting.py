"""Fitting one member, with the row weights and other metadata that are meant for it."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, get_config
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from ..._data.containers import count_rows, take_rows
from ._cloning import clone_member, is_frozen, keeps_own_labels, reads_label_order
from ._labels import locate
from ._voter import class_codes

Params = Mapping[str, Any]


def routing_enabled() -> bool:
    """Tell whether scikit-learn's metadata routing is switched on."""
    return bool(get_config()["enable_metadata_routing"])


def member_router(owner: Any, members: Iterable[tuple[str, Any]], cv: Any = None) -> MetadataRouter:
    """Route the ensemble's ``fit`` to each named member's, and to the splitter named "cv"."""
    router = MetadataRouter(owner=owner)
    for name, member in members:
        to_fit = MethodMapping().add(caller="fit", callee="fit")
        router.add(method_mapping=to_fit, **{name: member})
    if hasattr(cv, "split") and not isinstance(cv, str):
        router.add(method_mapping=MethodMapping().add(caller="fit", callee="split"), cv=cv)
    return router


def refuse_unrouted(owner: Any, params: Params) -> None:
    """Raise if routing is off, and ``params`` holds more than row weights and groups."""
    extra = sorted(params.keys() - {"sample_weight", "groups"})
    if extra and not routing_enabled():
        raise ValueError(
            f"Passing {extra} to {type(owner).__name__}.fit is only supported if "
            "enable_metadata_routing=True: see sklearn.set_config."
        )


def route(owner: Any, names: Iterable[str], params: Params) -> dict[str, dict[str, Any]]:
    """Share out the metadata given to ``owner.fit`` among ``names`` and the splitter, "cv".

    Values that are None count as not given. With routing off, every member gets
    ``sample_weight``, the splitter gets ``groups``, and anything else is an error.
    """
    given = {key: value for key, value in params.items() if value is not None}
    refuse_unrouted(owner, given)
    if given and routing_enabled():
        routed = process_routing(owner, "fit", **given)
        shares = {name: dict(routed[name]["fit"]) for name in names}
        return {"cv": dict(routed.get("cv", {}).get("split", {}))} | shares
    for_splitter = {"groups": given.pop("groups")} if "groups" in given else {}
    return {"cv": for_splitter} | {name: dict(given) for name in names}


def take_params(params: Params, rows: NDArray[np.integer] | None, n_rows: int) -> dict[str, Any]:
    """Select ``rows`` of the metadata that has one entry for each row, and keep the rest."""

    def follows_rows(value: Any) -> bool:
        try:
            return count_rows(value) == n_rows
        except TypeError:
            return False

    return {
        key: take_rows(value, rows) if follows_rows(value) else value
        for key, value in params.items()
    }


def _weighted_step(member: Any) -> tuple[str, Any]:
    """Find the keyword for row weights when routing is off, and the estimator that it reaches."""
    if isinstance(member, Pipeline):
        name, last = member.steps[-1]
        keyword, step = _weighted_step(last)
        return f"{name}__{keyword}", step
    return "sample_weight", member


def accepts_weights(member: Any) -> bool:
    """Tell whether ``fit`` of the member, or of a pipeline's last step, names ``sample_weight``."""
    return "sample_weight" in inspect.signature(_weighted_step(member)[1].fit).parameters


def _fit_with_weights(member: Any, X: Any, y: Any, weights: Any, name: str) -> None:
    keyword, step = _weighted_step(member)
    parameters = inspect.signature(step.fit).parameters.values()
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise TypeError(
            f"Underlying estimator {type(step).__name__} does not support sample weights. "
            f"It was to be fitted as {name!r}."
        )
    member.fit(X, y, **{keyword: weights})


def fit_member(
    member: Any,
    X: Any,
    y: Any,
    params: Params | None = None,
    *,
    weights: NDArray[np.float64] | None = None,
    name: str = "estimator",
) -> Any:
    """Fit a clone in place and return it.

    ``params`` is the member's share from :func:`route`. ``weights`` are row weights of the
    ensemble's own making: they replace any in ``params``, and the member need not request them.
    """
    params = dict(params or {})
    try:
        if is_frozen(member):
            member.fit(X, y)  # only checks that it was fitted
        elif weights is not None and params.keys() <= {"sample_weight"}:
            with config_context(enable_metadata_routing=False):
                _fit_with_weights(member, X, y, weights, name)
        elif "sample_weight" in params and not routing_enabled():
            _fit_with_weights(member, X, y, params["sample_weight"], name)
        else:
            member.fit(X, y, **(params if weights is None else params | {"sample_weight": weights}))
    except Exception as error:
        error.add_note(f"This came from fitting the member {name} ({type(member).__name__}).")
        raise
    return member


def _refuses_one_class(error: Exception) -> bool:
    is_refusal = isinstance(error, ValueError) or type(error).__name__ == "CatBoostError"
    return is_refusal and any(words in str(error).lower() for words in ("class", "one unique"))


def _labels(codes: NDArray[np.integer], classes: NDArray[Any], ordered: Any) -> Any:
    return classes[codes] if ordered is None else take_rows(ordered, codes)


def fit_classifier(
    template: Any,
    X: Any,
    codes: NDArray[np.integer],
    classes: NDArray[Any],
    params: Params | None = None,
    *,
    weights: NDArray[np.float64] | None = None,
    name: str = "estimator",
    ordered: Any = None,
) -> tuple[Any, NDArray[np.intp]]:
    """Fit a clone on the labels ``classes[codes]``; return it and its codes for a ``Voter``.

    The clone gets labels from 0 without gaps even if some class is absent from these rows, as
    XGBoost demands. If there is one class and the member refuses that, a constant stands in.
    A member that needs the labels themselves gets them, from ``ordered`` if there is such a
    result of :func:`ordered_classes`.
    """
    if keeps_own_labels(template):
        model = clone_member(template)
        fit_member(model, X, _labels(codes, classes, ordered), params, weights=weights, name=name)
        return model, class_codes(model, classes, name)
    present = np.bincount(codes, minlength=len(classes)) > 0
    seen = np.flatnonzero(present)
    if len(seen) > 1 and reads_label_order(template):
        model = clone_member(template, classes=classes, seen=seen, by_label=True)
        fit_member(model, X, _labels(codes, classes, ordered), params, weights=weights, name=name)
        return model, locate(getattr(model, "classes_", classes[seen]), classes, f"Member {name!r}")
    labels = (np.cumsum(present) - 1)[codes]
    model = clone_member(template, classes=classes, seen=seen)
    try:
        fit_member(model, X, labels, params, weights=weights, name=name)
    except Exception as error:
        if len(seen) > 1 or not _refuses_one_class(error):
            raise
        model = DummyClassifier().fit(X, labels)
    if len(seen) == 1:
        return model, seen
    return model, seen[class_codes(model, classes[seen], name)]
