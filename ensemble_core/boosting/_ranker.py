"""Gradient-boosted trees that put the rows of each query in order."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from .._base import fit_method
from .._data.splits import read_splits
from .._ensemble.boosted_model import BoostedValues
from .._gbdt.dataset import Dataset, read_dataset
from .._gbdt.objective import RANKING_LOSSES, Objective, Ranking
from .._gbdt.param_docs import OWN_ATTRIBUTES, PARAM_DOCS
from .._gbdt.params import COLUMN, UNSCORED_RULES
from .._gbdt.queries import read_queries
from .._gbdt.recipes import ResolvedParams
from .._progress import Metric
from .._utils.docstrings import with_parameters
from .._utils.params import COUNT, check_params, one_of
from ._boosted_fit import BoostedTrees, FitInput


@with_parameters(PARAM_DOCS, attributes=OWN_ATTRIBUTES)
class BoostedTreesRanker(BoostedValues, BoostedTrees):
    """Gradient-boosted trees for ranking, by LambdaMART.

    ``y`` is each row's relevance to its query, from 0 up, and ``predict`` gives scores to sort a
    query's rows by, highest first. A pair of rows weighs what swapping them would change: the NDCG
    at ``k`` under ``loss="ndcg"``, the average precision under "map", where any y above 0 is
    relevant, and 1 under "pairwise". The fit stops by the average precision under "map", and else
    by the NDCG, in which a row's gain is 2^y - 1.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from ensemble_core import BoostedTreesRanker
    >>> X, relevance = [[0.9], [0.5], [0.1], [0.2], [0.8]], [2, 1, 0, 0, 1]
    >>> queries = ["tea", "tea", "tea", "jam", "jam"]
    >>> ranker = BoostedTreesRanker().fit(X, relevance, groups=queries)
    >>> round(ranker.score(X, relevance, groups=queries), 6)
    1.0
    """

    _stored_name = "BoostedTreesRanker"
    _rules: ClassVar = {
        **UNSCORED_RULES,
        "loss": one_of(*RANKING_LOSSES),
        "k": COUNT,
        "query_feature": COLUMN,
    }
    __metadata_request__score: ClassVar = {"groups": True}

    def __init__(
        self,
        *,
        loss: str = "ndcg",
        k: int = 10,
        query_feature: str | int | None = None,
        n_estimators: int | str = "auto",
        learning_rate: float | str = "auto",
        max_depth: int | str | None = "auto",
        max_leaves: int | str | None = "auto",
        min_child_weight: float | str = "auto",
        min_samples_leaf: int | str = "auto",
        reg_lambda: float | str = "auto",
        reg_alpha: float = 0.0,
        leaf_penalty: float = 0.0,
        max_delta_step: float | str | None = "auto",
        grow_policy: str = "auto",
        splitter: str = "auto",
        tree_method: str = "hist",
        max_bins: int | str = "auto",
        subsample: float | str = "auto",
        sampling_method: str = "uniform",
        top_rate: float = 0.2,
        other_rate: float = 0.1,
        dropout_rate: float = 0.0,
        colsample_bytree: float | str = "auto",
        colsample_bylevel: float = 1.0,
        colsample_bynode: float | str = "auto",
        categorical_features: Any = "from_dtype",
        categorical_method: str = "auto",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        offset_feature: str | int | None = None,
        exposure_feature: str | int | None = None,
        base_score: Any = None,
        early_stopping: bool | str = "auto",
        n_folds: int | str = "auto",
        cv: Any = None,
        n_iter_no_change: int | str = "auto",
        tol: float = 1e-7,
        validation_fraction: float | str | None = "auto",
        warm_start: bool = False,
        verbose: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_params(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.positive_only = True
        return tags

    def _score_metric(self) -> Metric:
        return Metric("mean average precision" if self.loss == "map" else f"NDCG@{self.k}")

    def _objective(self, p: ResolvedParams, dataset: Dataset) -> Objective:
        cutoff = None if p["loss"] == "map" else p["k"]
        return Objective(p["loss"], ranking=Ranking(cutoff, p["k"]))

    def _read_rows(self, read: Callable[..., Dataset], rows: FitInput) -> Dataset:
        return read(rows.X, rows.y, rows.sample_weight).with_queries(rows.groups)

    def _splits(self, dataset: Dataset, rows: FitInput) -> list[NDArray[np.bool_]]:
        groups = read_queries(rows.X, dataset.schema, rows.groups, dataset.owner)[1]
        return read_splits(self.cv, rows.X, np.asarray(rows.y), groups, False)

    @fit_method
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        init_model: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        groups_val: Any = None,
    ) -> Self:
        """Boost on the rows of ``X`` and their relevance ``y``.

        Parameters
        ----------
        X, y
        sample_weight : array-like of shape (rows,), optional
            A pair weighs the mean of its two rows' weights, and a query the mean of all of its.
        groups : array-like of shape (rows,), optional
            Each row's query, unless there is a ``query_feature``. The rows may be in any order.
        init_model : fitted gradient booster, optional
            The model to add ``n_estimators`` rounds to. It stays as it is.
        X_val, y_val, sample_weight_val, groups_val : optional
            Queries to score after each round, in place of some of those in ``X``.
        """
        held = FitInput(X_val, y_val, sample_weight_val, groups_val)
        return self._fit(FitInput(X, y, sample_weight, groups), held, init_model)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> float:
        """Return the mean NDCG at ``k`` of the queries, with the gains 2^y - 1.

        As in scikit-learn, rows of equal score share their gains, and a query with no relevant row
        counts as 0.
        """
        raw, owner = self._raw(X), type(self).__name__
        check_params(owner, self._rules, {"k": self.k})
        options = {"owner": owner, "task": "regression", "schema": self._schema}
        dataset = read_dataset(X, y, sample_weight, **options).with_queries(groups)
        ndcg = Objective("ndcg", ranking=Ranking(int(self.k)))
        ndcg.check_targets(dataset)
        native = ndcg.compiled().on_rows(dataset)
        loss = native.total_losses(dataset.y, dataset.own_rows(raw), dataset.weights)
        return float(0 - loss[0] / dataset.weight)
