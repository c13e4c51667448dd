"""One view of every fitted model that is a sum of trees: link(base + scale · Σ terms)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier, DummyRegressor

from ._data import EMPTY, Features, Schema
from .bagging._base import BaseBag
from .bagging._crew import Fitted, as_voter, fitted_of, is_own_tree
from .boosting import AdaBoostClassifier, AdaBoostRegressor
from .boosting._base import BoostedModel
from .boosting._driver import DerivedFeatures, apply_link
from .forest import IsolationForest
from .forest._base import BaseForest
from .forest._supervised import SupervisedForest
from .tree._arrays import Term
from .tree._base import BaseTree
from .tree._model import classes_of
from .tree._scorer import Scorer
from .tree._structure import Floats


@dataclass(frozen=True)
class Additive:
    """A model whose raw output is ``base + scale * Σ terms``, of shape (rows, outputs).

    Attributes
    ----------
    owner : str
        The estimator's class name.
    schema : Schema
    scorer : Scorer
        Sums the terms. It stays the same object while the trees do, so it can key a cache.
    base : ndarray of shape (outputs,)
    scale : float
    link : str
        One of a booster's: "identity", "exp", "logistic", "doubled_logistic" or "softmax". Or
        "samme", softmax(raw / (classes − 1)), or "isolation", −2^(−raw). A classifier with
        "identity" has class shares as its outputs: for several targets, as many for each as the
        one with most classes has.
    classes : list of ndarray
        The labels of each target; empty unless the model classifies.
    derived : DerivedFeatures or None
        The table that the trees read, if it is not the input's columns.
    n_jobs : int or None
    """

    owner: str
    schema: Schema
    scorer: Scorer
    base: Floats
    scale: float
    link: str
    classes: list[NDArray[Any]]
    derived: DerivedFeatures | None
    n_jobs: int | None

    @property
    def terms(self) -> list[Term]:
        """The trees, before ``scale``. Take a tree's values from ``leaf_values``, not its arrays.

        ``columns()`` are those of ``table``.
        """
        return self.scorer._terms

    @property
    def n_outputs(self) -> int:
        """The width of the raw output."""
        return len(self.base)

    @property
    def sources(self) -> NDArray[np.intp]:
        """The input column behind each column of ``table``."""
        return np.arange(self.schema.n_features) if self.derived is None else self.derived.sources

    def read(self, X: Any) -> Features:
        """Check and encode X as ``predict`` does."""
        return self.schema.transform(X, self.owner)

    def table(self, features: Features) -> Features:
        """Return the columns that the trees test."""
        return features if self.derived is None else self.derived.transform(features)

    def raw(self, features: Features) -> Floats:
        """Return the output before the link."""
        return self.base + self.scale * self.scorer.total(self.table(features), self.n_jobs)

    def respond(self, raw: Floats) -> Floats:
        """Apply the link: return what ``predict``, ``predict_proba`` or ``score_samples`` does."""
        if self.link == "isolation":
            return -np.exp2(-raw)
        if self.link == "samme":
            return apply_link("softmax", raw / max(1, self.n_outputs - 1))
        return apply_link(self.link, raw)


def additive(model: Any, caller: str) -> Additive:
    """View a fitted model as a sum of trees, or tell the user of ``caller`` why it is none.

    The wrong class of model raises ``TypeError``; the wrong members or ``init``, ``ValueError``.
    """
    if isinstance(model, BaseTree):
        scorer = model._fitted_tree()._scorer
        return _plain(model, model._schema, scorer, 1.0, model.n_jobs)
    if isinstance(model, BoostedModel):
        return _of_booster(model, caller)
    if isinstance(model, SupervisedForest | IsolationForest):
        return _of_forest(model, caller)
    if isinstance(model, BaseBag):
        return _of_bag(model, caller)
    if isinstance(model, AdaBoostClassifier):
        return _of_adaboost(model, caller)
    if isinstance(model, AdaBoostRegressor):
        raise TypeError(_refusal(model, caller, "predicts a weighted median of its members"))
    kind = type(model)
    raise TypeError(
        f"{caller} takes a fitted tree, forest, bag of trees or booster of ensemble_core that "
        f"predicts a sum of trees, not {kind.__name__} (from {kind.__module__.partition('.')[0]})."
    )


def trees_of(forest: BaseForest, caller: str) -> Additive:
    """View any forest as the plain sum of its trees, even one that predicts no such sum."""
    schema = forest._fitted_schema()
    return _plain(forest, schema, _packed(forest, forest._scorer(), caller), 1.0, forest.n_jobs)


def _refusal(model: Any, caller: str, reason: str) -> str:
    return f"{caller} needs a sum of trees, but this {type(model).__name__} {reason}."


def _packed(model: Any, scorer: Scorer | None, caller: str) -> Scorer:
    if scorer is None:
        kinds = ", ".join(sorted({type(member).__name__ for member in model.estimators_}))
        reason = f"has members ({kinds}) that are not all our trees, or differ in their categories"
        raise ValueError(_refusal(model, caller, reason))
    return scorer


def _schema_of_members(model: Any) -> Schema:
    return model._crew.schema


def _plain(
    model: Any, schema: Schema, scorer: Scorer, scale: float, n_jobs: int | None
) -> Additive:
    owner, base = type(model).__name__, np.zeros(scorer._n_outputs)
    return Additive(owner, schema, scorer, base, scale, "identity", classes_of(model), None, n_jobs)


def _of_forest(model: SupervisedForest | IsolationForest, caller: str) -> Additive:
    view = trees_of(model, caller)
    view = replace(view, scale=getattr(model, "_unit", 1.0) / len(model))
    if isinstance(model, IsolationForest):  # raw is the mean path length over its expectation
        return replace(view, base=np.ones(1), link="isolation")
    return view


def _of_bag(model: BaseBag, caller: str) -> Additive:
    scorer = model._scorer()
    schema = _joint_schema(model) if scorer is None else _schema_of_members(model)
    if scorer is None and schema is not None:
        terms = [_term_of_member(model, *each) for each in enumerate(fitted_of(model._crew))]
        scorer = Scorer(lambda: terms, schema.n_features, model._width)
    scorer, scale = _packed(model, scorer, caller), getattr(model, "_unit", 1.0) / len(model)
    assert schema is not None
    return _plain(model, schema, scorer, scale, model._threads())


def _joint_schema(bag: BaseBag) -> Schema | None:
    """Return the schema of trees that were fitted one by one, if they encode each column alike."""
    if not bag.estimators_ or not all(is_own_tree(tree, bag._task) for tree in bag.estimators_):
        return None
    found: dict[int, tuple[str, Any]] = {}
    for tree, columns in zip(bag.estimators_, bag.estimators_features_, strict=True):
        own = tree._fitted_schema()
        for column, kind, categories in zip(columns, own.kinds, own.categories, strict=True):
            first = found.setdefault(int(column), (kind, categories))
            if first[0] != kind or not np.array_equal(first[1], categories):
                return None
    described = [found.get(column, (EMPTY, None)) for column in range(bag.n_features_in_)]
    kinds, all_categories = map(list, zip(*described, strict=True))
    return Schema(kinds, all_categories, getattr(bag, "feature_names_in_", None))


def _term_of_member(bag: BaseBag, number: int, fitted: Fitted) -> Term:
    tree = fitted[0].tree_
    if hasattr(bag, "classes_"):  # the member may have drawn only some of them
        codes = as_voter(fitted, bag.classes_, number).codes
        shares = np.zeros((tree.n_leaves, len(bag.classes_)))
        shares[:, codes] = tree._arrays.leaf_value
        tree = tree._with(leaf_value=shares)
    columns = np.array(bag.estimators_features_[number], np.int32)
    return Term(tree._arrays, bag._leaf_values(tree), 0, columns)


def _of_booster(model: BoostedModel, caller: str) -> Additive:
    schema, booster = model._fitted_schema(), model._booster
    base, initial = booster.base, getattr(model, "_initial", None)
    if initial is not None:
        if not _is_constant(initial.model):
            reason = f"starts from the predictions of init={type(initial.model).__name__}"
            raise ValueError(_refusal(model, caller, reason))
        base = base + initial.raw(np.zeros((1, schema.n_features)))[0]
    view = _plain(model, schema, booster._scorer, 1.0, model.n_jobs)
    return replace(view, base=base, link=booster.link, derived=booster.derived)


def _is_constant(model: Any) -> bool:
    return type(model) is DummyRegressor or (
        type(model) is DummyClassifier and model.strategy != "stratified"
    )


def _of_adaboost(model: AdaBoostClassifier, caller: str) -> Additive:
    """The raw output is ``decision_function``."""
    weights, n_classes = model._member_weights(), model.n_classes_
    votes, schema = _packed(model, model._scorer(weights), caller), _schema_of_members(model)
    view = _plain(model, schema, votes, 1 / weights.sum(), model._threads())
    if n_classes == 1:
        return replace(view, scale=0.0, link="samme")
    if n_classes > 2:
        base, scale = view.base - 1 / (n_classes - 1), view.scale * n_classes / (n_classes - 1)
        return replace(view, base=base, scale=scale, link="samme")
    leads = [term._replace(leaf_values=np.diff(term.leaf_values)) for term in votes._terms]
    scorer = Scorer(lambda: leads, schema.n_features, 1)
    return replace(view, scorer=scorer, base=np.zeros(1), scale=2 * view.scale, link="logistic")
