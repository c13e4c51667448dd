"""One view of every fitted model that is a sum of trees: link(base + scale · Σ trees)."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .._data import Features, Schema
from .._data.roles import offset_terms
from .._utils.synonyms import model_hint
from .._utils.typing import Floats, Ints
from .arrays import WeightedTree
from .links import apply_link
from .model import classes_of
from .predictor import Predictor


class Encoder(Protocol):
    """Turns the input's columns into the features that the trees read."""

    sources: NDArray[np.intp]
    encoded: list[int]
    tables: list[Floats]
    kept: NDArray[np.intp]

    def transform(self, features: Features) -> Features: ...


@dataclass(frozen=True)
class TreeSum:
    """A model whose raw output is ``base + scale * Σ trees``, of shape (rows, outputs).

    Attributes
    ----------
    owner : str
        The estimator's class name.
    schema : Schema
    predictor : Predictor
        Sums the trees. It stays the same object while the trees do, so it can key a cache.
    base : ndarray of shape (outputs,)
    scale : float
    link : str
        One of a booster's: "identity", "exp", "logistic", "doubled_logistic" or "softmax". Or
        "samme", softmax(raw / (classes − 1)), or "isolation", −2^(−raw). A classifier with
        "identity" has class shares as its outputs: for several targets, as many for each as the
        one with most classes has.
    classes : list of ndarray
        The labels of each target; empty unless the model classifies.
    encoder : Encoder or None
        The table that the trees read, if it is not the input's columns.
    n_jobs : int or None
    ranks : ndarray or None
        Of quantiles, whose raw outputs are sorted.
    mean_offsets : dict
        By column, the training mean of each term that an offset or an exposure adds to the output.
    """

    owner: str
    schema: Schema
    predictor: Predictor
    base: Floats
    scale: float
    link: str
    classes: list[NDArray[Any]]
    encoder: Encoder | None
    n_jobs: int | None
    ranks: Ints | None = None
    mean_offsets: dict[int, float] = field(default_factory=dict)

    @property
    def trees(self) -> list[WeightedTree]:
        """The trees, before ``scale``. Take a tree's values from ``leaf_values``, not its arrays.

        ``columns()`` are those of ``table``.
        """
        return self.predictor._weighted_trees

    @property
    def n_outputs(self) -> int:
        """The width of the raw output."""
        return len(self.base)

    @property
    def sources(self) -> NDArray[np.intp]:
        """The input column behind each column of ``table``."""
        return np.arange(self.schema.n_features) if self.encoder is None else self.encoder.sources

    def read(self, X: Any) -> Features:
        """Check and encode X as ``predict`` does."""
        return self.schema.transform(X, self.owner)

    def table(self, features: Features) -> Features:
        """Return the columns that the trees test."""
        return features if self.encoder is None else self.encoder.transform(features)

    def raw(self, features: Features) -> Floats:
        """Return the output before the link."""
        raw = self.base + self.scale * self.predictor.total(self.table(features), self.n_jobs)
        return sum((term[:, None] for term in offset_terms(self.schema, features).values()), raw)

    def respond(self, raw: Floats) -> Floats:
        """Apply the link: return what ``predict``, ``predict_proba`` or ``score_samples`` does."""
        if self.link == "isolation":
            return -np.exp2(-raw)
        if self.link == "samme":
            return apply_link("softmax", raw / max(1, self.n_outputs - 1))
        return apply_link(self.link, raw, self.ranks)


def tree_sum(model: Any, caller: str, takes_offset: bool = False) -> TreeSum:
    """View a fitted model as a sum of trees, or tell the user of ``caller`` why it is none.

    The wrong class of model raises ``TypeError``; the wrong members or ``init``, ``ValueError``.
    """
    if hasattr(type(model), "_tree_sum"):
        view = model._tree_sum(caller)
        if view.mean_offsets and not takes_offset:
            raise ValueError(refusal(model, caller, "also adds an offset or an exposure column"))
        return view
    kind = type(model)
    raise TypeError(
        f"{caller} takes a fitted tree, forest, bag of trees or booster of ensemble_core that "
        f"predicts a sum of trees, not {kind.__name__} (from {kind.__module__.partition('.')[0]})."
        + model_hint(model)
    )


def refusal(model: Any, caller: str, reason: str) -> str:
    """Say why this model is no sum of trees."""
    return f"{caller} needs a sum of trees, but this {type(model).__name__} {reason}."


def require_predictor(model: Any, predictor: Predictor | None, caller: str) -> Predictor:
    """Refuse an ensemble whose members cannot be packed into one predictor."""
    if predictor is None:
        kinds = ", ".join(sorted({type(member).__name__ for member in model.estimators_}))
        reason = f"has members ({kinds}) that are not all our trees, or differ in their categories"
        raise ValueError(refusal(model, caller, reason))
    return predictor


def plain_sum(
    model: Any, schema: Schema, predictor: Predictor, scale: float, n_jobs: int | None
) -> TreeSum:
    """Return ``scale`` times the predictor's trees, with no base, link or encoder."""
    owner, base, classes = type(model).__name__, np.zeros(predictor._n_outputs), classes_of(model)
    return TreeSum(owner, schema, predictor, base, scale, "identity", classes, None, n_jobs)
