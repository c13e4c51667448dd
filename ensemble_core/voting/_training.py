"""The rows that an ensemble is fitted on, and the folds that hold some of them out."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import model_selection
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.utils.metadata_routing import get_routing_for_object

from .._data import check_sparse, read_groups, read_labels, read_weights
from .._data.containers import count_rows, take_columns, take_rows
from .._ensemble.members import (
    Params,
    clone_member,
    fit_classifier,
    fit_member,
    is_pairwise,
    ordered_classes,
    route,
    routing_enabled,
    take_params,
)
from .._utils.typing import Floats
from ._scoring import HeldOutScorer

RowIndices = NDArray[np.intp]


class Fitted(NamedTuple):
    """A fitted member. A classifier has ``codes``: the ensemble's class for each of its own."""

    model: Any
    codes: Any


class Fold(NamedTuple):
    """Row numbers to fit on, and row numbers to predict."""

    train: RowIndices
    test: RowIndices


@dataclass(frozen=True)
class Training:
    """Targets, weights and each member's metadata. Row numbers count every row given to fit."""

    y: NDArray[Any]
    classes: Any
    weights: Floats | None
    shares: dict[str, dict[str, Any]]
    ordered: Any = None  # the classes as an ordered categorical, if y was one

    @property
    def kept(self) -> RowIndices:
        """The rows that count: a row of weight 0 is as good as removed."""
        return np.arange(len(self.y)) if self.weights is None else np.flatnonzero(self.weights)

    def weights_of(self, rows: RowIndices) -> Floats:
        """Give the weights of some rows: 1 each, if fit was given none."""
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    def fit(
        self,
        name: str,
        template: Any,
        X: Any,
        rows: RowIndices | None = None,
        *,
        weights: Floats | None = None,
        as_classifier: bool = True,
    ) -> Fitted:
        """Fit a clone on some rows, by default those that count.

        ``weights``, one for every row, replace the user's. A member that was given a kernel
        matrix keeps its rows of weight 0, since it will be given their columns to predict.
        """
        params = self.shares[name]
        if is_pairwise(template):
            X = take_columns(X, rows)
        elif rows is None and ("sample_weight" in params or weights is not None):
            rows = self.kept
        if rows is not None and np.array_equal(rows, np.arange(len(self.y))):
            rows = None
        weights = None if weights is None else take_rows(weights, rows)
        if rows is not None and "sample_weight" in params and _solves_by_shape(template, X):
            rows, weights = self._padded(rows, weights)
        X, y = take_rows(X, rows), take_rows(self.y, rows)
        params = take_params(params, rows, len(self.y))
        if self.classes is not None and as_classifier:
            fitted = fit_classifier(
                template,
                X,
                y,
                self.classes,
                params,
                weights=weights,
                name=name,
                ordered=self.ordered,
            )
            return Fitted(*fitted)
        member = clone_member(template)
        return Fitted(fit_member(member, X, y, params, weights=weights, name=name), None)

    def _padded(self, rows: RowIndices, weights: Floats | None) -> tuple[RowIndices, Floats]:
        """Put a weightless copy of the first row in the place of each row of weight 0."""
        padding = (0, len(self.y) - len(self.kept))
        weights = self.weights_of(rows) if weights is None else weights
        return np.pad(rows, padding, constant_values=rows[0]), np.pad(weights, padding)

    def folds(self, cv: Any, X: Any) -> list[Fold]:
        """Split the rows that count. The test rows need not cover them, or be disjoint."""
        params = self.shares["cv"]
        stratify = self.classes is not None
        if "groups" in params and _is_count(cv):
            kind = model_selection.StratifiedGroupKFold if stratify else model_selection.GroupKFold
            cv = kind(5 if cv is None else cv)
        splitter = model_selection.check_cv(cv, self.y, classifier=stratify)
        kept = self.kept
        if len(kept) < len(self.y) and _splits_any_rows(splitter):
            params = take_params(params, kept, len(self.y))
            numbers, pairs = kept, splitter.split(take_rows(X, kept), self.y[kept], **params)
        else:
            numbers, pairs = np.arange(len(self.y)), splitter.split(X, self.y, **params)
        folds = [Fold(*map(self._counted, _rows_of(pair, numbers))) for pair in pairs]
        folds = [fold for fold in folds if fold.train.size and fold.test.size]
        if not folds:
            raise ValueError("cv gave no split with both training and test rows.")
        if any(np.isin(fold.test, fold.train).any() for fold in folds):
            raise ValueError("cv gave a split whose test rows are among its training rows.")
        return folds

    def scorer(self, scoring: Any, X: Any, rows: RowIndices, classes: Any) -> HeldOutScorer:
        """Return what scores answers for some rows."""
        weights = None if self.weights is None else self.weights[rows]
        return HeldOutScorer(scoring, lambda: take_rows(X, rows), self.y[rows], classes, weights)

    def _counted(self, rows: RowIndices) -> RowIndices:
        return rows if self.weights is None else rows[self.weights[rows] > 0]


def _solves_by_shape(member: Any, X: Any) -> bool:
    """Tell whether removing rows of weight 0 could change a member's solver, and so its result.

    On sparse X, ridge iterates on the dual problem if there are fewer rows than columns, and else
    on the primal one. The two agree only to within ``tol``.
    """
    is_ridge = type(member) in (Ridge, RidgeClassifier)
    return is_ridge and sparse.issparse(X) and member.solver in ("auto", "sparse_cg")


def _rows_of(pair: Any, numbers: RowIndices) -> tuple[RowIndices, RowIndices]:
    try:
        train, test = (np.asarray(rows, None if len(rows) else np.intp) for rows in pair)
        return numbers[train], numbers[test]
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"cv must give pairs (train, test) of positions among the {len(numbers)} rows: {error}"
        ) from None


def _is_count(cv: Any) -> bool:
    return cv is None or isinstance(cv, Integral)


def _splits_any_rows(splitter: Any) -> bool:
    """Tell a splitter that follows a rule from one that may hold the user's row numbers."""
    kind = type(splitter)
    standard = getattr(model_selection, kind.__name__, None) is kind
    return standard and kind is not model_selection.PredefinedSplit


def held_out_rows(template: Any, X: Any, fold: Fold) -> Any:
    """Select what a member that was fitted on a fold needs to predict its test rows."""
    return take_rows(take_columns(X, fold.train if is_pairwise(template) else None), fold.test)


def read_classes_and_codes(owner: Any, y: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Read one column of labels."""
    codes, (classes,) = read_labels(y, owner=type(owner).__name__)
    return classes, codes[:, 0].astype(np.intp)


def read_training(
    owner: Any,
    names: Iterable[str],
    X: Any,
    y: NDArray[Any],
    classes: Any,
    params: Params,
    given_y: Any = None,
) -> Training:
    """Check ``X``, the weights and the groups, and route the metadata to the named members."""
    check_sparse(X)
    if count_rows(X) != len(y):
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {count_rows(X)} and {len(y)}."
        )
    if params.get("groups") is not None:
        read_groups(params["groups"], len(y))
    weights = None
    if params.get("sample_weight") is not None:
        weights = read_weights(params["sample_weight"], len(y))
        params = {**params, "sample_weight": weights}
    return Training(
        y, classes, weights, _share_out(owner, names, params), ordered_classes(given_y, classes)
    )


def _share_out(owner: Any, names: Iterable[str], params: Params) -> dict[str, dict[str, Any]]:
    """Route the metadata. A number of folds cannot request ``groups``, but gets them too."""
    groups = params.get("groups")
    if groups is None or not routing_enabled() or not _is_count(getattr(owner, "cv", ())):
        return route(owner, names, params)
    if not get_routing_for_object(owner).consumes("fit", ["groups"]):
        params = {**params, "groups": None}
    return route(owner, names, params) | {"cv": {"groups": groups}}
