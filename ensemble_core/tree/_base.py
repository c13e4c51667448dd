"""Fitting and using one tree; the public classes add only their parameters."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import Bunch, Tags
from sklearn.utils.metadata_routing import UNUSED

from .._base import fit_method
from .._data import Features, Schema, TrainingSet, read_training
from .._storage import require
from .._tree.builder import Grower
from .._tree.model import (
    TreeModel,
    as_configured_sparse,
    as_labels,
    as_log_probabilities,
    as_probabilities,
    as_targets,
    set_outputs,
)
from .._tree.params import (
    CLASS_CRITERIA,
    CLASS_WEIGHT,
    TREE_RULES,
    VALUE_CRITERIA,
    count_features,
    seed_of,
    tree_config_of,
)
from .._tree.pruning import pruning_path
from .._tree.structure import Tree
from .._tree.tree_sum import TreeSum, plain_sum
from .._utils.params import one_of
from .._utils.typing import Floats

_TREE_RULES = {**TREE_RULES, "splitter": one_of("best", "random")}


class BaseTree(MultiOutputMixin, TreeModel):
    """One tree, for classes or for numbers."""

    _task: ClassVar[Literal["classification", "regression"]]
    __metadata_request__fit: ClassVar = {"check_input": UNUSED}
    __metadata_request__predict: ClassVar = {"check_input": UNUSED}
    __metadata_request__predict_proba: ClassVar = {"check_input": UNUSED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_schema" in state and "tree_" in state:
            require(self.tree_.n_features == self._schema.n_features, "tree")

    def _read_training(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        return read_training(
            X,
            y,
            sample_weight,
            owner=type(self).__name__,
            task=self._task,
            multi_output=True,
            categorical_features=self.categorical_features,
            class_weight=getattr(self, "class_weight", None),
            keeps_order=self.monotonic_cst,
        )

    def _grow(self, training: TrainingSet, **changes: Any) -> Tree:
        assert training.y is not None
        tree_config = replace(tree_config_of(vars(self), training), **changes)
        grower = Grower(
            training.features,
            training.schema.n_categories,
            tree_config,
            y=training.y,
            n_jobs=self.n_jobs,
        )
        seeds, n_classes = [seed_of(self.random_state)], training.n_classes
        return grower.grow_many(training.y, training.weights, seeds, n_classes=n_classes)[0]

    def _set_fitted(self, tree: Tree, schema: Schema, classes: Sequence[NDArray[Any]] = ()) -> Self:
        """Become the fitted estimator of a tree that was grown here or by an ensemble."""
        self._set_schema(schema)
        self._column_names = schema.names  # an ensemble sets these on its nameless members
        set_outputs(self, classes, tree.n_outputs)
        if len(classes) > 1:
            self.n_classes_ = tree.n_classes
        self.max_features_ = count_features(self.max_features, schema.n_features)
        self.tree_ = tree
        return self

    def _tree_sum(self, caller: str) -> TreeSum:
        predictor = self._fitted_tree()._predictor
        return plain_sum(self, self._schema, predictor, 1.0, self.n_jobs)

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree on the rows of ``X`` and their targets ``y``, of one or more columns.

        With ``check_input=False``, here and in the other methods, column names are not kept or
        compared. The checks that keep native code safe always run.
        """
        training = self._read_training(X, y, sample_weight)
        schema = training.schema if check_input else training.schema.without_names()
        return self._set_fitted(self._grow(training), schema, training.classes)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Grow an unpruned tree, and return the ``ccp_alphas`` at which pruning would shrink it.

        ``impurities`` holds the total impurity of its leaves at each. The estimator is unchanged.
        """
        self._check_params()
        tree = self._grow(self._read_training(X, y, sample_weight), ccp_alpha=0.0)
        alphas, impurities = pruning_path(tree)
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def _features(self, X: Any, check_input: bool) -> Features:
        schema = self._fitted_schema()
        if not check_input and schema.checks_names:
            schema = schema.without_names()
        return schema.transform(X, type(self).__name__)

    def _values(self, X: Any, check_input: bool) -> Floats:
        features = self._features(X, check_input)
        return self.tree_._predictor.total(features, self.n_jobs)

    def _fitted_tree(self) -> Tree:
        self._fitted_schema()
        return self.tree_

    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.int64]:
        """Return the number of the node that is each row's leaf."""
        features = self._features(X, check_input)
        return self.tree_._predictor.apply(features, self.n_jobs)[:, 0]

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """Return a sparse matrix, rows by nodes, that marks the nodes which each row passes."""
        leaves = self.apply(X, check_input)
        return as_configured_sparse(self.tree_._paths(leaves))

    def get_depth(self) -> int:
        """Return the number of splits on the longest path."""
        return self._fitted_tree().max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self._fitted_tree().n_leaves

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the total decrease of impurity."""
        return self._fitted_tree().compute_feature_importances()


class TreeClassifier(ClassifierMixin, BaseTree):
    """A tree whose leaves hold class shares."""

    _task = "classification"
    _rules: ClassVar = {
        **_TREE_RULES,
        "criterion": CLASS_CRITERIA,
        "class_weight": one_of("balanced") | CLASS_WEIGHT,
    }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """Return the label with the most weight in each row's leaf."""
        return as_labels(self._values(X, check_input), self.classes_)

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Return the class shares of each row's leaf; for several outputs, a list of arrays."""
        return as_probabilities(self._values(X, check_input), self.classes_)

    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithms of ``predict_proba``."""
        return as_log_probabilities(self.predict_proba(X))


class TreeRegressor(RegressorMixin, BaseTree):
    """A tree whose leaves hold numbers."""

    _task = "regression"
    _rules: ClassVar = {**_TREE_RULES, "criterion": VALUE_CRITERIA}

    def predict(self, X: Any, check_input: bool = True) -> Floats:
        """Return the value of each row's leaf."""
        return as_targets(self._values(X, check_input))
