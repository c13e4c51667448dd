"""Forests that learn a target: their fit, their votes and their out-of-bag estimates."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags

from .._base import fit_method
from .._data import TrainingSet, read_training, stack_labels, warn, warn_of_column_vector
from .._ensemble.out_of_bag import (
    check_same_groups,
    forget_out_of_bag,
    means_where_left_out,
    tree_answers,
)
from .._tree.model import (
    as_labels,
    as_log_probabilities,
    as_probabilities,
    as_targets,
    set_outputs,
    summing_unit,
)
from .._tree.params import CLASS_CRITERIA, CLASS_WEIGHT, VALUE_CRITERIA, read_directions
from .._tree.predictor import Predictor
from .._tree.structure import Tree
from .._tree.tree_sum import TreeSum
from .._utils.params import BOOLEAN, CALLABLE, NONE, Rule, integer, one_of, real
from .._utils.typing import Floats
from ._base import FOREST_RULES
from ._base import PARAM_DOCS as FOREST_PARAM_DOCS
from ._builder import ForestBuilder
from ._inspection import InspectableForest
from ._schemes import plan_sampling

_POSITIVE = real(0.0, closed="neither")
_RULES = {
    **FOREST_RULES,
    "oob_score": BOOLEAN | CALLABLE,
    "max_samples": Rule(_POSITIVE.accepts, "an int of 1 or more, a positive float") | NONE,
    "max_bins": integer(2) | NONE,
}
PARAM_DOCS = {
    **FOREST_PARAM_DOCS,
    "bootstrap": (
        "bool",
        "Whether each tree draws its own rows, as ``sampling`` says. If False, each tree has all "
        "the rows.",
    ),
    "sampling": (
        '{"rows", "without_replacement", "balanced", "groups"}',
        '"rows" draws with replacement, with chances in proportion to the weights. "balanced", '
        "for classifiers, does so equally often in each class. The others draw with equal chances "
        'and leave the rows their weights: "without_replacement" draws distinct rows, and '
        '"groups" draws whole groups, given to ``fit``, with replacement. Needs ``bootstrap``.',
    ),
    "oob_score": (
        "bool or callable",
        "Score each row with the trees that did not draw it: by accuracy or R², or by the given "
        "``metric(y_true, y_pred)``. Needs ``bootstrap``.",
    ),
    "max_samples": (
        "int, float or None",
        "How many rows a tree draws: a count, a multiple of the total weight, or as many as "
        "there are. Without replacement a float is a share of the rows, and None is 0.632. For "
        "balanced draws None is as many of each class as the smallest has. For draws of groups, "
        "it counts groups. Needs ``bootstrap``.",
    ),
    "max_bins": (
        "int or None",
        "If given, each numeric feature is first cut into at most this many bins of about equal "
        "weight, and thresholds lie between bins. That is faster on large data.",
    ),
    "class_weight": (
        'dict, list of dicts, "balanced", "balanced_subsample" or None',
        FOREST_PARAM_DOCS["class_weight"][1]
        + ' "balanced_subsample" does so in each tree\'s rows.',
    ),
    "voting": (
        '{"soft", "hard"}',
        "Average the trees' class shares, or count their labels. Under a hard vote, "
        "``predict_proba`` gives the shares of the votes.",
    ),
}
ATTRIBUTES = """
estimators_ : list of tree estimators
    Made on first use. Changing the list changes the predictions.
estimator_ : tree estimator
    The unfitted pattern of the members.
estimators_samples_ : list of ndarray
    The rows that each tree drew.
feature_importances_ : ndarray of shape (n_features_in_,)
oob_score_ : float
    Only with ``oob_score``.
n_features_in_, n_outputs_ : int
feature_names_in_, is_categorical_, categories_
    As for a single tree.
"""


class SupervisedForest(MultiOutputMixin, InspectableForest):
    """The mean of trees that each learn the same target."""

    def _read_training(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        class_weight = getattr(self, "class_weight", None)
        if isinstance(class_weight, str) and self.warm_start:
            warn(
                f'class_weight presets such as "{class_weight}" are not recommended for warm_start '
                "if the data change between fits: each fit balances only its own rows. Give a dict."
            )
        if class_weight == "balanced_subsample":
            class_weight = None if self.bootstrap else "balanced"
        multi_output = self.__sklearn_tags__().target_tags.multi_output
        training = read_training(
            X,
            y,
            sample_weight,
            owner=type(self).__name__,
            task=self._tree_class._task,
            multi_output=multi_output,
            categorical_features=self.categorical_features,
            class_weight=class_weight,
            schema=self._warm_schema(),
            keeps_order=getattr(self, "monotonic_cst", None),
        )
        assert training.y is not None
        n_outputs = training.y.shape[1]
        if multi_output and n_outputs == 1 and not training.y_was_1d:
            warn_of_column_vector()
        if self._warm_schema() is None:
            return training
        if n_outputs != self.n_outputs_:
            raise ValueError(
                f"A warm start needs {self.n_outputs_} outputs, but y has {n_outputs}."
            )
        classes = self._tree_store.classes
        return training.relabelled(y, classes) if classes else training

    def _plan(self, X: Any, y: Any, sample_weight: Any, groups: Any = None) -> ForestBuilder:
        training = self._read_training(X, y, sample_weight)
        template = self._template()
        if isinstance(template.monotonic_cst, dict):  # members have no column names
            template.monotonic_cst = read_directions(template.monotonic_cst, training.schema)
        sampling = plan_sampling(self, training, groups)
        if self.oob_score and self._warm_schema() is not None:
            check_same_groups(
                (record.sampling for record in self._tree_store.records()), sampling.groups
            )
        return self._job(
            training,
            template,
            sampling,
            max_bins=self.max_bins,
            balances_classes=getattr(self, "class_weight", None) == "balanced_subsample",
        )

    def _set_fitted(self, job: ForestBuilder, trees: Sequence[Tree], X: Any) -> None:
        y, classes = job.training.y, job.training.classes
        assert y is not None
        super()._set_fitted(job, trees, X)
        set_outputs(self, classes, y.shape[1])
        self._width = y.shape[1] * max(map(len, classes), default=1)
        forget_out_of_bag(self)

    def _finish(self, job: ForestBuilder, trees: Sequence[Tree], X: Any) -> Self:
        super()._finish(job, trees, X)
        if self.oob_score:
            self._score_out_of_bag(X, job.training)
        return self

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Grow the trees on the rows of ``X`` and their targets ``y``.

        ``groups`` has a label for each row, and goes with ``sampling="groups"``.
        """
        return self._fit(X, y, sample_weight, groups=groups)

    def get_metadata_routing(self) -> Any:
        """Return the requests for metadata. Unless set, that for ``groups`` follows ``sampling``.

        Groups that are meant for a splitter alone thus need no ``set_fit_request``.
        """
        routing = super().get_metadata_routing()
        if routing.fit.requests.get("groups", False) is None:
            routing.fit.add_request(param="groups", alias=self.sampling == "groups")
        return routing

    def _score_out_of_bag(self, X: Any, training: TrainingSet) -> None:
        """Rows of weight 0 are predicted, by every tree, but not scored."""
        assert training.y is not None
        records, predictor = self._tree_store.records(), self._predictor()
        if predictor is None:
            raise ValueError("oob_score needs trees that were grown on the forest's own columns.")
        features = training.features if training.kept is None else self._read(X)
        draws = [(record.sampling, record.seed) for record in records]
        answers = tree_answers(predictor, features, self.n_jobs)
        means = self._rescaled(means_where_left_out(draws, answers, features.shape[0], self._width))
        if n_unscored := np.isnan(means[:, 0]).sum():
            warn(
                f"Some inputs do not have OOB scores: every tree drew {n_unscored} of the "
                "rows. They are NaN, and are not scored. Use more trees."
            )
        self._keep_out_of_bag(means)
        means = means if training.kept is None else means[training.kept]
        scored = ~np.isnan(means[:, 0])
        self.oob_score_ = self._score(training.y[scored], means[scored]) if scored.any() else np.nan

    def _keep_out_of_bag(self, means: Floats) -> None:
        raise NotImplementedError

    def _score(self, y: NDArray[Any], means: Floats) -> float:
        raise NotImplementedError

    def _member_values(self, member: Any, X: Any) -> Floats:
        """Return what a member that reads X for itself adds to the sum."""
        raise NotImplementedError

    def _rescaled(self, means: Floats) -> Floats:
        return means

    def _tree_sum(self, caller: str) -> TreeSum:
        return self._sum_of_trees(caller, getattr(self, "_unit", 1.0) / (len(self) or 1))

    def _means(self, X: Any) -> Floats:
        features = self._read(X)
        predictor = self._predictor()
        if predictor is None:
            total = np.zeros((features.shape[0], self._width))
            for member in self.estimators_:
                total += self._member_values(member, X)
        else:
            total = predictor.total(features, self.n_jobs)
        total /= len(self._tree_store)
        return self._rescaled(total)


class ForestClassifier(ClassifierMixin, SupervisedForest):
    """A vote among trees."""

    _rules: ClassVar = {
        **_RULES,
        "criterion": CLASS_CRITERIA,
        "class_weight": one_of("balanced", "balanced_subsample") | CLASS_WEIGHT,
        "voting": one_of("soft", "hard"),
        "sampling": one_of("rows", "without_replacement", "balanced", "groups"),
    }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _ballots(self, shares: Floats) -> Floats:
        if self.voting == "soft":
            return shares
        self._check_params()  # it may have been set after the fit
        by_output = shares.reshape(len(shares), self.n_outputs_, -1)
        is_first = by_output.argmax(axis=2)[..., None] == np.arange(by_output.shape[2])
        return is_first.reshape(shares.shape).astype(np.float64)

    def _leaf_values(self, tree: Tree) -> Floats:
        return self._ballots(tree._arrays.leaf_value)

    def _predictor(self) -> Predictor | None:
        return self._tree_store.predictor(self.voting, self._leaf_values, self._width)

    def _member_values(self, member: Any, X: Any) -> Floats:
        shares = member.predict_proba(X)
        if isinstance(shares, list):
            width = self._width // self.n_outputs_
            shares = np.hstack([np.pad(s, ((0, 0), (0, width - s.shape[1]))) for s in shares])
        return self._ballots(shares)

    def _keep_out_of_bag(self, means: Floats) -> None:
        by_output = means.reshape(len(means), self.n_outputs_, -1).transpose(0, 2, 1)
        self.oob_decision_function_ = means if self.n_outputs_ == 1 else by_output

    def _score(self, y: NDArray[Any], means: Floats) -> float:
        winners = means.reshape(*y.shape, -1).argmax(axis=2)
        if not callable(self.oob_score):
            return accuracy_score(np.ones(len(y), bool), (winners == y).all(axis=1))
        classes = self._tree_store.classes
        truth = stack_labels([labels[y[:, k]] for k, labels in enumerate(classes)])
        return self.oob_score(as_targets(truth), as_labels(means, self.classes_))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the label that wins the vote on each row; the first class wins a tie."""
        return as_labels(self._means(X), self.classes_)

    def predict_proba(self, X: Any) -> Any:
        """Return each class's share of the vote; for several outputs, a list of arrays."""
        return as_probabilities(self._means(X), self.classes_)

    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithms of ``predict_proba``."""
        return as_log_probabilities(self.predict_proba(X))


class ForestValues(SupervisedForest):
    """The mean of trees whose leaves hold numbers."""

    _rules: ClassVar = {
        **_RULES,
        "criterion": VALUE_CRITERIA,
        "sampling": one_of("rows", "without_replacement", "groups"),
    }

    def _set_fitted(self, job: ForestBuilder, trees: Sequence[Tree], X: Any) -> None:
        y = job.training.y
        assert y is not None
        unit = self._unit if job.first else 1.0
        super()._set_fitted(job, trees, X)
        self._unit: float = summing_unit(y, unit)

    def _leaf_values(self, tree: Tree) -> Floats:
        values = tree._arrays.leaf_value
        return values if self._unit == 1 else values / self._unit

    def _rescaled(self, means: Floats) -> Floats:
        return means if self._unit == 1 else means * self._unit

    def _predictor(self) -> Predictor | None:
        return self._tree_store.predictor(self._unit, self._leaf_values, self._width)

    def _member_values(self, member: Any, X: Any) -> Floats:
        return np.reshape(member.predict(X), (-1, self._width)) / self._unit

    def _keep_out_of_bag(self, means: Floats) -> None:
        self.oob_prediction_ = as_targets(means)

    def predict(self, X: Any) -> Floats:
        """Return the mean of the trees' predictions."""
        return as_targets(self._means(X))


class ForestRegressor(RegressorMixin, ForestValues):
    """Such a forest whose numbers are the targets'."""

    def _score(self, y: NDArray[Any], means: Floats) -> float:
        metric = self.oob_score if callable(self.oob_score) else r2_score
        return metric(as_targets(y), as_targets(means))
