"""The default gate of a mixture of experts: a softmax of the standardised features."""

from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.utils import check_array
from threadpoolctl import ThreadpoolController

from .._data import Schema, check_sparse
from .._ensemble.clone_ensemble import count_columns
from .._storage import Stored
from .._utils.typing import Floats

# Light enough for a sharp border between experts, and keeps a perfect one finite.
PENALTY = 0.01
MAX_STEPS = 100


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()  # scans the loaded libraries, so only once


def _parsed(X: Any) -> Any:
    """Read text with placeholders as the trees do. Return any other input as it is."""
    with suppress(ValueError, TypeError):
        return Schema.numeric(count_columns(X) or 0).without_names().transform(X, "The gate")
    return X


def read_numbers(X: Any) -> Any:
    """Read ``X`` as a float matrix, dense or CSR, in which NaN may stand for missing."""
    check_sparse(X)
    read = partial(check_array, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False)
    try:
        numbers = read(X)
    except ValueError:
        numbers = read(_parsed(X))
    if np.isinf(numbers.data if sparse.issparse(numbers) else numbers).any():
        raise ValueError("X contains infinity, which a linear gate cannot weigh.")
    return numbers


class Standardised:
    """A matrix whose columns are centred and scaled, with missing values at the centre.

    A sparse one is centred only in its products, so it stays sparse.
    """

    def __init__(self, X: Any, centre: Floats, scale: Floats) -> None:
        if sparse.issparse(X):
            self.matrix = X.copy()
            filled = np.where(np.isnan(X.data), centre[X.indices], X.data)
            self.matrix.data = filled / scale[X.indices]
            self.offset = centre / scale
        else:
            self.matrix = np.where(np.isnan(X), 0.0, (X - centre) / scale)
            self.offset = np.zeros_like(centre)

    def times(self, coefficients: Floats) -> Floats:
        """Multiply by a matrix of features by experts."""
        return self.matrix @ coefficients - self.offset @ coefficients

    def transposed_times(self, values: Floats) -> Floats:
        """Multiply the transpose by a matrix of rows by experts."""
        return self.matrix.T @ values - np.outer(self.offset, values.sum(axis=0))


def column_moments(X: Any, weights: Floats) -> tuple[Floats, Floats]:
    """Give the weighted mean and spread of each column's present values; a constant spreads 1."""
    if sparse.issparse(X):
        cells = X.tocoo(copy=True)
        cells.sum_duplicates()
        columns, values, masses = cells.col, cells.data, weights[cells.row]
    else:
        columns = np.tile(np.arange(X.shape[1]), len(X))
        values, masses = X.ravel(), np.repeat(weights, X.shape[1])

    def sums(terms: Floats) -> NDArray[Any]:
        return np.bincount(columns, np.where(np.isnan(values), 0.0, terms), X.shape[1])

    unstored = np.maximum(weights.sum() - np.bincount(columns, masses, X.shape[1]), 0)
    unstored[unstored < 1e-12 * weights.sum()] = 0
    totals = np.maximum(sums(masses) + unstored, np.finfo(float).tiny)
    centre = sums(masses * values) / totals
    squares = sums(masses * (values - centre[columns]) ** 2) + unstored * centre**2
    spread = np.sqrt(squares / totals)
    return centre, np.where(spread > 1e-12 * np.abs(centre), spread, 1 + np.abs(centre))


class LinearGate(Stored):
    """Multinomial logistic regression on shares, and not labels, so no row is repeated."""

    _stored_name = "LinearGate"

    def __init__(self, centre: Floats, scale: Floats, coefficients: Floats) -> None:
        self._centre = centre
        self._scale = scale
        # Features by experts, with the intercepts as the last row.
        self._coefficients = coefficients

    def _refit(self, design: Standardised, masses: Floats) -> "LinearGate":
        """Start from this gate, and fit each expert's weighted share of each row."""
        total, row_totals = masses.sum(), masses.sum(axis=1, keepdims=True)

        def objective(flat: Floats) -> tuple[float, Floats]:
            table = flat.reshape(self._coefficients.shape)
            logs = log_softmax(design.times(table[:-1]) + table[-1], axis=1)
            residuals = np.exp(logs) * row_totals - masses
            slopes = design.transposed_times(residuals) + PENALTY * table[:-1]
            loss = PENALTY / 2 * (table[:-1] ** 2).sum() - (masses * logs).sum()
            return loss / total, np.vstack([slopes, residuals.sum(axis=0)]).ravel() / total

        options = {"maxiter": MAX_STEPS, "gtol": 1e-8, "ftol": 1e-14}
        # L-BFGS solves tiny systems, for which waking the BLAS threads costs more than the work.
        with _thread_pools().limit(limits=1, user_api="blas"):
            found = minimize(
                objective, self._coefficients.ravel(), jac=True, method="L-BFGS-B", options=options
            )
        return LinearGate(self._centre, self._scale, found.x.reshape(self._coefficients.shape))

    def _shares(self, design: Standardised) -> Floats:
        """Give each expert's weight in each row of a matrix that is already standardised."""
        return softmax(design.times(self._coefficients[:-1]) + self._coefficients[-1], axis=1)

    def predict_proba(self, X: Any) -> Floats:
        """Give each expert's weight in each row."""
        return self._shares(Standardised(read_numbers(X), self._centre, self._scale))
