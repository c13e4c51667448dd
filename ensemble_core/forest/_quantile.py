"""The quantile regression forest: a whole distribution for each row."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from .._tree.predictor import Predictor
from .._tree.structure import Tree
from .._utils.docstrings import with_parameters
from .._utils.params import BOOLEAN, one_of
from .._utils.typing import Floats
from ..tree import DecisionTreeRegressor
from ._builder import ForestBuilder
from ._calibration import calibrated, calibration_curve
from ._leaf_rows import QuantilePredictor, QuantileTree, with_rows
from ._supervised import ATTRIBUTES, PARAM_DOCS, ForestRegressor

_PARAM_DOCS = {
    **PARAM_DOCS,
    "calibrate": (
        '"auto" or bool',
        "Whether to read each quantile at the level that has that share of the out-of-bag targets "
        'below it. "auto" does so if any row is out of bag; False is the plain method.',
    ),
}
# A forest makes a new predictor when its trees change, so these live as long as they are valid.
_QUANTILE_PREDICTORS: WeakKeyDictionary[Predictor, QuantilePredictor] = WeakKeyDictionary()


def _read_quantiles(quantiles: ArrayLike) -> Floats:
    try:
        shares = np.asarray(quantiles)
    except ValueError:
        shares = np.empty(0)
    is_numeric = shares.dtype.kind in "iuf" and shares.ndim <= 1 and shares.size > 0
    if not (is_numeric and ((shares >= 0) & (shares <= 1)).all()):
        raise ValueError(
            f"quantiles must be a number from 0 to 1, or a list of them. Got {quantiles!r}."
        )
    return shares.astype(np.float64)


@with_parameters(_PARAM_DOCS, attributes=ATTRIBUTES)
class QuantileForestRegressor(ForestRegressor):
    """A random forest that also predicts quantiles of one target (Meinshausen, 2006).

    Each tree shares a mass of 1 among the training rows in a new row's leaf. The quantiles are
    those of the training targets under the summed masses, so they never cross. Out-of-bag rows
    correct their levels, so that an interval covers about the share that it claims.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    oob_prediction_ : ndarray of shape (rows,)
        The means, only with ``oob_score``. NaN for a row that every tree drew.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from ensemble_core import QuantileForestRegressor
    >>> X, y = make_friedman1(1000, noise=1.0, random_state=0)
    >>> forest = QuantileForestRegressor(random_state=0).fit(X[::2], y[::2])
    >>> low, high = forest.predict(X[1::2], quantiles=[0.05, 0.95]).T
    >>> bool(((low <= y[1::2]) & (y[1::2] <= high)).mean() > 0.85)
    True
    """

    _stored_name = "QuantileForestRegressor"
    _tree_class = DecisionTreeRegressor
    _rules: ClassVar = {**ForestRegressor._rules, "calibrate": one_of("auto") | BOOLEAN}

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 5,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        categorical_features: Any = "from_dtype",
        max_bins: int | None = None,
        sampling: str = "rows",
        calibrate: bool | str = "auto",
    ) -> None:
        self._keep_params(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags

    def _set_fitted(self, job: ForestBuilder, trees: Sequence[Tree], X: Any) -> None:
        super()._set_fitted(job, with_rows(trees, job.training, self.n_jobs), X)
        self._curve: Floats | None = None
        if self.calibrate:
            self._curve = calibration_curve(
                self._tree_store.known_records(), job.training, job.sampling
            )
            if self._curve is None and self.calibrate != "auto":
                raise ValueError(
                    "calibrate=True needs out-of-bag rows, but every tree drew them all. Use "
                    "bootstrap=True, with a max_samples that leaves some out."
                )

    def _quantile_predictor(self, predictor: Predictor) -> QuantilePredictor:
        if predictor not in _QUANTILE_PREDICTORS:
            trees = [tree for tree, _ in self._tree_store.trees()]
            if not all(isinstance(tree, QuantileTree) for tree in trees):
                raise ValueError(
                    "estimators_ holds a tree that no QuantileForestRegressor grew, or that was "
                    "fitted again, so the targets in its leaves are unknown."
                )
            _QUANTILE_PREDICTORS[predictor] = QuantilePredictor(trees)
        return _QUANTILE_PREDICTORS[predictor]

    def predict(self, X: Any, quantiles: ArrayLike | None = None) -> Floats:
        """Return the mean of the trees' predictions, or else the given quantiles.

        A list of numbers from 0 to 1, in any order, gives an array of shape (rows, quantiles), and
        one number an array of shape (rows,).
        """
        if quantiles is None:
            return super().predict(X)
        features, shares, predictor = self._read(X), _read_quantiles(quantiles), self._predictor()
        if predictor is None:
            raise ValueError("Quantiles need trees that were grown on the forest's own columns.")
        levels = shares.reshape(-1)
        levels = levels if self._curve is None else calibrated(levels, self._curve)
        result = self._quantile_predictor(predictor).predict(
            predictor, features, levels, self.n_jobs
        )
        return result if shares.ndim else result[:, 0]
