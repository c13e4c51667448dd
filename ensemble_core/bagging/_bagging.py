"""Bagging: each member fits its own draw of the rows."""

from typing import Any

from .._utils.docstrings import with_parameters
from ._tasks import BagClassifier, BagRegressor

PARAM_DOCS = {
    "estimator": (
        "estimator or None",
        "The pattern of the members: any scikit-learn-style estimator. None is a decision tree.",
    ),
    "n_estimators": ("int", "The number of members."),
    "max_samples": (
        "int, float or None",
        "How many rows a member draws: a count, a share of the total weight, or as many as there "
        "are.",
    ),
    "max_features": ("int or float", "How many columns a member draws: a count, or a share."),
    "bootstrap": ("bool", "Whether rows are drawn with replacement."),
    "bootstrap_features": ("bool", "Whether columns are drawn with replacement."),
    "oob_score": (
        "bool",
        "Score each row, by accuracy or R², with the members that did not draw it. Needs "
        "``bootstrap``, and no ``warm_start``.",
    ),
    "warm_start": (
        "bool",
        "If True, ``fit`` keeps the members that it has and adds more, up to ``n_estimators``.",
    ),
    "n_jobs": (
        "int or None",
        "For this package's trees, the number of threads, where None is every core. For other "
        "members, the number of joblib workers, where None is one. It never changes the result.",
    ),
    "random_state": ("int, RandomState or None", "The seed of the draws and of every member."),
    "verbose": (
        "int",
        "1 shows a progress bar, or a few lines in a log; 2 a line for each member.",
    ),
    "voting": (
        '{"soft", "hard"}',
        "Average the members' probabilities, or count their labels. A member without "
        "probabilities always casts its label.",
    ),
}
_ATTRIBUTES = """
estimator_ : estimator
    The unfitted pattern of the members.
estimators_ : list of estimators
estimators_samples_, estimators_features_ : list of ndarray
    The rows and the columns that each member drew.
n_features_in_ : int
    Only if X had columns.
feature_names_in_ : ndarray of str
    Only if X had names.
oob_score_ : float
    Only with ``oob_score``, like the next.
"""
for_classes = with_parameters(
    PARAM_DOCS,
    attributes=_ATTRIBUTES
    + """oob_decision_function_ : ndarray of shape (n_rows, n_classes_)
    NaN for a row that every member drew.
classes_ : ndarray
    The members' labels are positions in it.
n_classes_ : int""",
)
for_numbers = with_parameters(
    PARAM_DOCS,
    attributes=_ATTRIBUTES + "oob_prediction_ : ndarray\n    NaN for a row that every member drew.",
)


@for_classes
class BaggingClassifier(BagClassifier):
    """A vote among copies of one classifier, each fitted on a random draw of the rows.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from ensemble_core import BaggingClassifier
    >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
    >>> BaggingClassifier(voting="hard", random_state=0).fit(X, y).predict([[1], [18]]).tolist()
    ['low', 'high']
    """

    _stored_name = "BaggingClassifier"

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        voting: str = "soft",
    ) -> None:
        self._keep_params(locals())


@for_numbers
class BaggingRegressor(BagRegressor):
    """The mean of copies of one regressor, each fitted on a random draw of the rows.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> from ensemble_core import BaggingRegressor
    >>> X, y = [[x] for x in range(20)], [2 * x for x in range(20)]
    >>> BaggingRegressor(LinearRegression(), random_state=0).fit(X, y).predict([[50]]).round(6)
    array([100.])
    """

    _stored_name = "BaggingRegressor"

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._keep_params(locals())
