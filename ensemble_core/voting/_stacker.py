"""What both stacks share: a final estimator that learns from the members' held-out answers."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import MetaEstimatorMixin, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import (
    UNUSED,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from .._base import fit_method
from .._data import check_sparse, records_as_table
from .._data.containers import as_array, rows_indexable, take_rows
from .._ensemble.members import (
    Params,
    is_frozen,
    member_router,
    refuse_unrouted,
    routing_enabled,
    take_params,
)
from .._tree.model import as_targets
from .._utils.params import BOOLEAN, CV, N_JOBS, NONE, SCORING, VERBOSE, has_methods, one_of
from ._jobs import Jobs, member_fits
from ._leaderboard import leaderboard, numbers_by_row
from ._named import ESTIMATORS, SharedInput, check_kind
from ._scoring import Answers, HeldOutScorer
from ._stack_report import halves, member_shares
from ._training import Fitted, Fold, RowIndices, Training, held_out_rows, read_training

STACK_RULES = {
    "estimators": ESTIMATORS,
    "final_estimator": has_methods("fit") | NONE,
    "cv": CV | one_of("prefit"),
    "n_jobs": N_JOBS,
    "passthrough": BOOLEAN,
    "verbose": VERBOSE,
    "scoring": SCORING,
}


class BaseStack(TransformerMixin, MetaEstimatorMixin, SharedInput):
    """Subclasses say how a member's answers become columns."""

    # Metadata goes to the members and the splitter, which make their own requests.
    __metadata_request__fit: ClassVar = {"sample_weight": UNUSED, "groups": UNUSED}
    _kind: ClassVar[str]
    _member_kind: ClassVar[str | None]
    _unsaved = ("oof_predictions_",)

    final_estimator: Any
    cv: Any
    n_jobs: int | None
    passthrough: bool
    verbose: Any
    scoring: Any
    _member_codes: list[Any]
    _final_codes: Any

    def _default_final(self) -> Any:
        raise NotImplementedError

    def _fit_member(
        self, training: Training, name: str, template: Any, X: Any, rows: RowIndices | None = None
    ) -> Fitted:
        return training.fit(name, template, X, rows)

    def _set_fitted(self, name: str, model: Any, training: Training) -> Fitted:
        """Take in a member that was fitted elsewhere."""
        return Fitted(model, None)

    def _choose_method(self, name: str, fitted: Fitted) -> str:
        return "predict"

    def _columns(self, name: str, fitted: Fitted, method: str, X: Any) -> NDArray[Any]:
        """Give what one member tells the final estimator."""
        answer = np.asarray(getattr(fitted.model, method)(X))
        return answer.reshape(len(answer), -1)

    def _answers(self, fitted: Fitted, method: str, columns: NDArray[Any]) -> Answers | None:
        """Read ``_columns`` as predictions of the target, if they are any."""
        return Answers(columns[:, 0]) if columns.shape[1] == 1 else None

    def _default_scoring(self, answers: list[Answers | None]) -> str:
        return "r2"

    def _by_row(
        self, fitted: Fitted, method: str, columns: NDArray[Any], rows: RowIndices, n_rows: int
    ) -> NDArray[Any]:
        """Give one member's entry in ``oof_predictions_``."""
        if columns.dtype.kind not in "biuf":  # text that the final estimator encodes
            columns = np.full(columns.shape, np.nan)
        return numbers_by_row(as_targets(columns), rows, n_rows)

    def _final_method(self) -> str:
        return "predict"

    def _final(self) -> Any:
        """Give the final estimator: fitted, if there is one."""
        if hasattr(self, "final_estimator_"):
            return self.final_estimator_
        return self._final_template()

    def _final_template(self) -> Any:
        return self._default_final() if self.final_estimator is None else self.final_estimator

    def _is_prefit(self, member: Any) -> bool:
        return is_frozen(member) or (isinstance(self.cv, str) and self.cv == "prefit")

    @fit_method
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit the members on all rows, and the final estimator on their held-out answers.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            Whatever the members take. It is passed on as it came.
        y : array-like of shape (n_rows,)
            The labels or targets. A classifier also takes a matrix of 0 and 1, for many labels.
        sample_weight : array-like of shape (n_rows,), default=None
            Goes to every member and to the final estimator.
        groups : array-like of shape (n_rows,), default=None
            Rows of one group are held out together.
        **fit_params : dict
            Metadata for the estimators that request it, if metadata routing is on.

        Returns
        -------
        self
        """
        params = {"sample_weight": sample_weight, "groups": groups, **fit_params}
        refuse_unrouted(self, params)
        members = self._check_members(self._member_kind)
        check_kind(self._final_template(), self._kind, "'final_estimator' parameter")
        training = read_training(
            self, [name for name, _ in members], X, *self._read_y(y), params, y
        )
        n_trained = sum(not self._is_prefit(member) for _, member in members)
        folds = training.folds(self.cv, X) if n_trained else []
        with member_fits(self, n_trained * (1 + len(folds))) as jobs:
            fitted = self._fit_members(training, members, X, jobs)
            self.estimators_ = [each.model for each in fitted]
            self._member_codes = [each.codes for each in fitted]
            self._note_columns(X)
            self.stack_method_ = [*map(self._choose_method, self._fitted_names(), fitted)]
            rows, blocks = self._held_out_columns(training, members, X, folds, jobs)
        self._widths = [block.shape[1] for block in blocks]
        features = self._join(blocks, take_rows(X, rows) if self.passthrough else None)
        self.final_estimator_, self._final_codes = self._fit_final(training, features, rows, params)
        blend = self._cross_fit_final(training, features, rows, params, folds)
        scorer = partial(training.scorer, X=X, rows=rows, classes=getattr(self, "classes_", None))
        self._report(blocks, blend, scorer, features.shape[1], jobs)
        self.oof_predictions_ = {
            name: self._by_row(each, method, block, rows, len(training.y))
            for (name, each, method), block in zip(self._fitted(), blocks, strict=True)
        }
        return self

    def _fit_members(
        self, training: Training, members: list[tuple[str, Any]], X: Any, jobs: Jobs
    ) -> list[Fitted]:
        for _, member in members:
            if self._is_prefit(member):
                check_is_fitted(member)
        fits = (
            (name, partial(self._fit_member, training, name, member, X))
            for name, member in members
            if not self._is_prefit(member)
        )
        fresh = iter(jobs.run(fits))
        return [
            self._set_fitted(name, member, training) if self._is_prefit(member) else next(fresh)
            for name, member in members
        ]

    def _fitted(self) -> list[tuple[str, Fitted, str]]:
        fitted = map(Fitted, self.estimators_, self._member_codes)
        return list(zip(self._fitted_names(), fitted, self.stack_method_, strict=True))

    def _held_out_columns(
        self,
        training: Training,
        members: list[tuple[str, Any]],
        X: Any,
        folds: list[Fold],
        jobs: Jobs,
    ) -> tuple[RowIndices, list[NDArray[Any]]]:
        """Give the rows that were held out, in order, and each member's answers for them."""
        rows = np.concatenate([fold.test for fold in folds]) if folds else training.kept
        order = np.argsort(rows, kind="stable")
        fits = (
            (name, partial(self._fold_columns, training, name, member, method, X, fold))
            for (name, member), method in zip(members, self.stack_method_, strict=True)
            if not self._is_prefit(member)
            for fold in folds
        )
        answers = iter(jobs.run(fits, int(self.verbose)))
        blocks = [
            self._columns(*fitted, X)[rows[order]]
            if self._is_prefit(member)
            else np.concatenate([next(answers) for _ in folds])[order]
            for (_, member), fitted in zip(members, self._fitted(), strict=True)
        ]
        return rows[order], blocks

    def _fold_columns(
        self, training: Training, name: str, template: Any, method: str, X: Any, fold: Fold
    ) -> NDArray[Any]:
        fitted = self._fit_member(training, name, template, X, fold.train)
        return self._columns(name, fitted, method, held_out_rows(template, X, fold))

    def _fit_final(
        self, training: Training, features: Any, rows: RowIndices, params: Params
    ) -> Fitted:
        template = self._final_template()
        share = {} if training.weights is None else {"sample_weight": training.weights}
        others = {key for key, value in params.items() if value is not None} - share.keys()
        if routing_enabled() and others and self.final_estimator is not None:
            requested = get_routing_for_object(template).consumes("fit", others)
            share |= {key: params[key] for key in requested}
        share = take_params(share, rows, len(training.y))
        weights = share.pop("sample_weight", None)
        held_out = replace(
            training, y=training.y[rows], weights=None, shares={"final_estimator": share}
        )
        return held_out.fit("final_estimator", template, features, weights=weights)

    def _cross_fit_final(
        self, training: Training, features: Any, rows: RowIndices, params: Params, folds: list[Fold]
    ) -> Answers | None:
        """Answer each half of the held-out rows by a final estimator of the other half.

        The real one has seen all of them, and may know them by heart.
        """
        is_marked, method = halves(folds, rows, len(training.y)), self._final_method()
        sides, parts = (np.flatnonzero(is_marked), np.flatnonzero(~is_marked)), []
        features = rows_indexable(features)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                for test, train in (sides, sides[::-1]):
                    half = self._fit_final(
                        training, take_rows(features, train), rows[train], params
                    )
                    parts.append(self._columns("blend", half, method, take_rows(features, test)))
                columns = np.concatenate(parts)[np.argsort(np.concatenate(sides))]
        except Exception:  # the stack is sound even if half of the rows are too few
            return None
        return self._answers(half, method, columns)

    def _report(
        self,
        blocks: list[NDArray[Any]],
        blend: Answers | None,
        scorer_for: Callable[[Any], HeldOutScorer],
        n_columns: int,
        jobs: Jobs,
    ) -> None:
        """Set ``leaderboard_``. A score is NaN if the answers are not what the scorer needs."""
        pairs = zip(self._fitted(), blocks, strict=True)
        answers = [self._answers(each, method, block) for (_, each, method), block in pairs]
        scorer = scorer_for(self.scoring or self._default_scoring([*answers, blend]))
        scores = np.full(len(answers) + 1, np.nan)
        for index, each in enumerate([*answers, blend]):
            with suppress(AttributeError):
                scores[index] = np.nan if each is None else scorer(each)
        names = self._fitted_names()
        weights = member_shares(self.final_estimator_, self._widths, n_columns)
        seconds = [jobs.seconds[name] for name in names]
        self.leaderboard_ = leaderboard(names, scores, weights, seconds, jobs.elapsed)

    def _join(self, blocks: list[NDArray[Any]], X: Any) -> Any:
        if not self.passthrough:
            return np.hstack(blocks)
        if sparse.issparse(X):
            check_sparse(X)
            return sparse.hstack([np.hstack(blocks), X], format=X.format)
        columns = as_array(X)
        if columns.ndim != 2:
            raise ValueError(f"passthrough=True needs a 2D X, but its shape is {columns.shape}.")
        if columns.dtype.kind in "USMm":  # not astype(object), which makes nanoseconds integers
            columns = np.array(list(columns.flat), dtype=object).reshape(columns.shape)
        return np.hstack([*blocks, columns])

    def _features(self, X: Any) -> Any:
        check_is_fitted(self)
        X = records_as_table(self, X)
        blocks = [self._columns(*fitted, X) for fitted in self._fitted()]
        if self.passthrough:  # members may find columns by name, but these go on by position
            validate_data(self, X, reset=False, skip_check_array=True)
        return self._join(blocks, X)

    def transform(self, X: Any) -> Any:
        """Give the columns that the final estimator sees: the members' answers, then ``X``.

        ``X`` is there only with ``passthrough``; if it is sparse, so is the result.
        """
        return self._features(X)

    def _ask_final(self, X: Any, params: Params) -> Any:
        """Call the final estimator's ``predict`` with its share of ``params``."""
        features = self._features(X)
        if params and routing_enabled():
            params = process_routing(self, "predict", **params)["final_estimator_"]["predict"]
        return self.final_estimator_.predict(features, **params)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns of ``transform``; ``input_features`` name those passed through."""
        check_is_fitted(self)
        widths = [None if width == 1 else width for width in self._widths]
        names = self._output_names(widths, input_features)
        if not self.passthrough:
            return names
        return np.concatenate([names, self._input_names(input_features)])

    def get_metadata_routing(self) -> MetadataRouter:
        """Describe how metadata reaches the members, the splitter and the final ``predict``."""
        router = member_router(self, self._members(), self.cv)
        if self.final_estimator is not None:
            to_predict = MethodMapping().add(caller="predict", callee="predict")
            router.add(final_estimator_=self._final(), method_mapping=to_predict)
        return router

    def _sk_visual_block_(self) -> Any:
        steps = [("estimators", self._side_by_side()), ("final_estimator", self._final_template())]
        return Pipeline(steps)._sk_visual_block_()
