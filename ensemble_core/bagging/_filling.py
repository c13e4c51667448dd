"""The two ways to fill a bag: the engine grows our own trees, and any other member fits itself."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from .._data import TrainingSet
from .._data.containers import take_columns, take_rows
from .._ensemble.member_store import (
    Fitted,
    fit_clone,
    is_own_tree,
    lifted_weights,
    tree_pattern,
    with_class_weight,
)
from .._ensemble.members import Params, accepts_weights, is_pairwise, take_params
from .._ensemble.row_sampling import RowSampling
from .._ensemble.tree_store import TreeRecord, on_own_columns
from .._tree.builder import Grower
from .._tree.params import count_features, tree_config_of
from .._tree.structure import Tree
from .._utils.typing import Floats

Columns = NDArray[np.int32] | None  # None is all of them, in order


@dataclass(frozen=True)
class BagSampler:
    """Each member's rows and columns, as a function of its seed."""

    training: TrainingSet
    sampling: RowSampling
    n_features: int
    n_columns: int | None  # None if no columns are drawn
    repeats_columns: bool

    def unweighted(self) -> "BagSampler":
        """Forget the weights, but not which rows they removed."""
        return replace(self, training=replace(self.training, weights=None))

    def columns(self, seed: int) -> Columns:
        """Draw a member's columns, in rising order."""
        if self.n_columns is None:
            return None
        stream = np.random.default_rng([seed, 1])  # not the stream that seeds the member's parts
        drawn = stream.choice(self.n_features, self.n_columns, replace=self.repeats_columns)
        return np.sort(drawn).astype(np.int32)

    def rows(self, seed: int) -> NDArray[np.int64] | None:
        """Draw a member's rows among those of positive weight. None is each of them, once."""
        draws = self.sampling.draws()
        return None if draws is None else draws.rows(np.array([seed], np.uint64))[0]

    def weights(self, seed: int) -> Floats | None:
        """Count the draws of each row. Where nothing is drawn, the rows keep their weights."""
        rows = self.rows(seed)
        if rows is None:
            return lifted_weights(self.training)
        return np.bincount(rows, minlength=self.sampling.n_rows).astype(np.float64)


def engine_can_grow(template: Any, task: str, draws_columns: bool) -> bool:
    """Tell whether trees grown on the whole table equal those fitted on their own columns."""
    if not is_own_tree(template, task):
        return False
    # Each member gets these settings for its own columns, and numbers its random thresholds so.
    return not draws_columns or (
        template.monotonic_cst is None
        and isinstance(template.categorical_features, str | None)
        and template.splitter == "best"
    )


class TreeBatch:
    """Encodes the table once, and turns seeds into trees."""

    def __init__(self, template: Any, draws: BagSampler, n_jobs: int | None) -> None:
        training, sampling = draws.training, draws.sampling
        self._draws = draws
        self._pattern = tree_pattern(template, training)
        params = vars(self._pattern)
        if draws.n_columns is not None:
            share = count_features(params["max_features"], draws.n_columns)
            params = params | {"max_features": share}
        self._grower = Grower(
            training.features,
            training.schema.n_categories,
            tree_config_of(params, training),
            y=training.y,
            n_jobs=n_jobs,
            row_share=(sampling.n_draws or sampling.n_rows) / sampling.n_rows,
        )

    def _grow(
        self, seeds: list[int], columns: list[Columns], weights: Floats | None, **options: Any
    ) -> list[Tree]:
        training = self._draws.training
        assert training.y is not None
        return self._grower.grow_many(
            training.y,
            weights,
            seeds,
            n_classes=training.n_classes,
            allowed_features=None if self._draws.n_columns is None else np.array(columns),
            **options,
        )

    def _class_weighted(self, seed: int) -> Floats:
        weights = self._draws.weights(seed)
        weights = np.ones(self._draws.sampling.n_rows) if weights is None else weights
        return with_class_weight(self._pattern, self._draws.training, weights)

    def __call__(self, seeds: list[int]) -> list[TreeRecord]:
        draws = self._draws
        columns = [draws.columns(seed) for seed in seeds]
        if getattr(self._pattern, "class_weight", None) is None:
            weights = lifted_weights(draws.training)
            trees = self._grow(seeds, columns, weights, draws=draws.sampling.draws())
        else:
            trees = [
                self._grow([seed], [own], self._class_weighted(seed))[0]
                for seed, own in zip(seeds, columns, strict=True)
            ]
        records = []
        for tree, seed, own in zip(trees, seeds, columns, strict=True):
            tree = tree if own is None else on_own_columns(tree, own)
            records.append(TreeRecord(tree, self._pattern, seed, draws.sampling, own))
        return records


def weighs_every_part(template: Any, params: Params) -> bool:
    """Tell whether row weights can stand for repeated rows.

    They cannot if some part would ignore them, such as a pipeline's transformers, and so learn
    from rows that the member did not draw.
    """
    parts = [template, *template.get_params(deep=True).values()]
    models = [part for part in parts if hasattr(part, "fit") and not isinstance(part, type)]
    if any(isinstance(model, Pipeline) or not accepts_weights(model) for model in models):
        return False
    return not params or bool(get_routing_for_object(template).consumes("fit", ["sample_weight"]))


def fit_one(
    template: Any, draws: BagSampler, seed: int, X: Any, params: Params, by_weight: bool
) -> tuple[Fitted, Columns]:
    """Fit a member on its draws from X, as weights or as repeated rows. Return its columns too."""
    training = draws.training
    assert training.y is not None
    y, rows = training.y, training.kept
    drawn = None if by_weight else draws.rows(seed)
    weights = draws.weights(seed) if drawn is None else None
    if weights is not None and training.classes and not np.bincount(y[:, 0], weights).all():
        # Some members, such as SVC, mix up their labels if a class has rows but no weight.
        drawn = np.flatnonzero(weights)
        weights = weights[drawn]
    if drawn is not None:
        y, rows = y[drawn], drawn if rows is None else rows[drawn]
    columns = draws.columns(seed)
    if rows is not None and is_pairwise(template):  # a kernel's columns are its training rows
        columns = rows.astype(np.int32)
    own_X = take_rows(take_columns(X, columns), rows)
    own_params = take_params(params, rows, training.n_rows_given)
    return fit_clone(template, seed, own_X, y, training.classes, own_params, weights), columns
