"""Random subspaces: each member fits all the rows, on its own draw of the columns."""

from typing import Any

from ._bagging import for_classes, for_numbers
from ._tasks import BagClassifier, BagRegressor


@for_classes
class RandomSubspaceClassifier(BagClassifier):
    """A vote among copies of one classifier, each fitted on a random draw of the features.

    It suits data with more features than rows.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from ensemble_core import RandomSubspaceClassifier
    >>> X = [[0, 1, 0, 2], [1, 0, 1, 1], [8, 9, 7, 9], [9, 8, 9, 7]]
    >>> model = RandomSubspaceClassifier(random_state=0).fit(X, ["a", "a", "b", "b"])
    >>> model.predict([[7, 7, 8, 8]]).tolist(), len(model.estimators_features_[0])
    (['b'], 2)
    """

    _stored_name = "RandomSubspaceClassifier"
    _expects_bootstrap = False

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 0.5,
        bootstrap: bool = False,
        bootstrap_features: bool = True,
        oob_score: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        voting: str = "soft",
    ) -> None:
        self._keep_params(locals())


@for_numbers
class RandomSubspaceRegressor(BagRegressor):
    """The mean of copies of one regressor, each fitted on a random draw of the features.

    It suits data with more features than rows.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from ensemble_core import RandomSubspaceRegressor
    >>> X = [[0, 1, 0, 2], [1, 0, 1, 1], [8, 9, 7, 9], [9, 8, 9, 7]]
    >>> RandomSubspaceRegressor(random_state=0).fit(X, [1, 1, 5, 5]).predict([[7, 7, 8, 8]])
    array([5.])
    """

    _stored_name = "RandomSubspaceRegressor"
    _expects_bootstrap = False

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 0.5,
        bootstrap: bool = False,
        bootstrap_features: bool = True,
        oob_score: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._keep_params(locals())
