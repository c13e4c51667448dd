"""Mixtures of experts: members, and weights that depend on the input, trained jointly."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from .._data import records_as_table
from .._ensemble.members import Voter, frozen_classes, locate, predict_values, unite_classes
from .._ensemble.tallies import average, majority, soft_vote
from .._utils.typing import Floats
from ._mixture import BaseMixture, MixtureData, State
from ._pool import LEAST_PROBABILITY
from ._scoring import target_unit
from ._training import Fitted, read_classes_and_codes

# As a share of the target's variance. An expert that fits a few rows exactly would otherwise
# have an infinite likelihood.
LEAST_VARIANCE = 1e-6


class MixtureOfExpertsClassifier(ClassifierMixin, BaseMixture):
    """Classifiers that each learn a region of the input, and a gate that learns the regions.

    The probabilities are Σ gate(x)·expert(x). Training alternates between giving each row to the
    experts that explain it, and refitting experts and gate on those shares (EM). An expert that
    can memorise rows, such as a deep tree, is judged by its cross-fitted predictions.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The experts. Each needs ``predict_proba``, and a ``fit`` that takes ``sample_weight``
        (in a pipeline, the last step's). A ``FrozenEstimator`` stays as it is, and "drop" leaves
        an expert out.
    gate : classifier, default=None
        Learns each expert's weight from ``X``. It needs ``predict_proba`` and ``sample_weight``.
        The default is a softmax of the standardised features, which must be numbers.
    max_iter : int, default=100
        The most rounds from one start.
    tol : float, default=1e-3
        Stop when a round adds no more than this to the mean log-likelihood of a row.
    n_init : int, default=3
        The number of random starts; the most likely result is kept.
    n_jobs : int, default=None
        How many starts to run at once. None is 1 outside a joblib context, and -1 is every core.
    random_state : int or RandomState, default=None
        Draws the starts and, if given, seeds the experts and the gate where they have no seed.

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted experts, without those that were dropped.
    named_estimators_ : Bunch
        The same, by name.
    gate_ : object
        The fitted gate. :meth:`gate_weights` gives its answers.
    classes_ : ndarray of shape (n_classes,)
        The labels of ``y`` and of the frozen experts, sorted.
    log_likelihood_ : float
        The mean log-likelihood of a training row, held out from the experts that memorise.
    n_iter_ : int
        The number of rounds from the start that was kept.
    n_features_in_, feature_names_in_
        The number and the names of the columns, if ``X`` had any.

    Examples
    --------
    No line separates the diagonal quadrants, but two lines with a gate do:

    >>> from sklearn.linear_model import LogisticRegression
    >>> X = np.random.default_rng(0).normal(size=(400, 2)) * 10
    >>> y = X[:, 0] * X[:, 1] > 0
    >>> experts = [("a", LogisticRegression()), ("b", LogisticRegression())]
    >>> MixtureOfExpertsClassifier(experts, random_state=0).fit(X, y).score(X, y) > 0.95
    True
    """

    _stored_name = "MixtureOfExpertsClassifier"
    _kind: ClassVar[str] = "classifier"

    def _read_y(self, y: Any) -> tuple[NDArray[Any], Any]:
        classes, codes = read_classes_and_codes(self, y)
        self.classes_ = unite_classes([("y", classes), *frozen_classes(self._members())])
        return locate(classes, self.classes_, "y")[codes], self.classes_

    def _outcomes(self, name: str, expert: Fitted, X: Any, y: NDArray[Any]) -> Floats:
        return Voter(name, *expert, len(self.classes_)).predict_proba(X)[np.arange(len(y)), y]

    def _log_likelihoods(
        self, outcomes: Floats, data: MixtureData, masses: Floats
    ) -> tuple[Floats, None]:
        return np.log(np.maximum(outcomes, LEAST_PROBABILITY)), None

    def predict_proba(self, X: Any) -> Floats:
        """Give the experts' probabilities, pooled with the gate's weights for each row."""
        X = records_as_table(self, X)
        weights = self.gate_weights(X).T
        return soft_vote((voter.predict_proba(X) for voter in self._voters()), weights)

    def predict(self, X: Any) -> NDArray[Any]:
        """Give the most probable class of each row."""
        return majority(self.predict_proba(X), self.classes_)


class MixtureOfExpertsRegressor(RegressorMixin, BaseMixture):
    """Regressors that each learn a region of the input, and a gate that learns the regions.

    The prediction is Σ gate(x)·expert(x). It is trained as :class:`MixtureOfExpertsClassifier`
    is, with normal errors whose variance each expert has for itself.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The experts. Each needs a ``fit`` that takes ``sample_weight``, unless it is frozen.
    gate, max_iter, tol, n_init, n_jobs, random_state
        As in :class:`MixtureOfExpertsClassifier`.

    Attributes
    ----------
    variances_ : ndarray of shape (n_experts,)
        Each expert's mean squared error on its share of the rows.
    estimators_, named_estimators_, gate_, log_likelihood_, n_iter_
        As in :class:`MixtureOfExpertsClassifier`.
    n_features_in_, feature_names_in_
        The number and the names of the columns, if ``X`` had any.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> X = np.linspace(-1, 1, 200)[:, None]
    >>> experts = [("a", LinearRegression()), ("b", LinearRegression())]
    >>> mixture = MixtureOfExpertsRegressor(experts, random_state=0).fit(X, abs(X[:, 0]))
    >>> mixture.predict([[-0.8], [0.5]]).round(2)
    array([0.8, 0.5])
    """

    _stored_name = "MixtureOfExpertsRegressor"
    _kind: ClassVar[str] = "regressor"

    def _outcomes(self, name: str, expert: Fitted, X: Any, y: NDArray[Any]) -> Floats:
        return predict_values(name, expert.model, X) - y

    def _log_likelihoods(
        self, outcomes: Floats, data: MixtureData, masses: Floats
    ) -> tuple[Floats, Floats]:
        unit = target_unit(data.y, data.weights)
        squares = (outcomes / unit) ** 2
        variances = np.maximum(np.average(squares, axis=0, weights=masses), LEAST_VARIANCE)
        logs = -(squares / variances + np.log(2 * np.pi * variances)) / 2 - np.log(unit)
        with np.errstate(over="ignore"):  # only the report is in the target's own units
            return logs, variances * unit * unit

    def _keep(self, state: State) -> None:
        super()._keep(state)
        self.variances_ = state.variances

    def predict(self, X: Any) -> Floats:
        """Give the experts' predictions, averaged with the gate's weights for each row."""
        X = records_as_table(self, X)
        weights = self.gate_weights(X).T
        experts = zip(self._fitted_names(), self.estimators_, strict=True)
        return average((predict_values(name, model, X) for name, model in experts), weights)
