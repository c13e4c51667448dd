"""No tree model depends on the functions whose last bits differ between systems."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ensemble_core._storage._files import encode
from ensemble_core._utils import maths
from tests.platforms.cases import cases, fit

ROUNDED = ("exp", "expm1", "log", "log1p", "log2", "logaddexp", "interp", "dot", "tensordot")
CASES = [pickle.dumps(case) for case in cases(n_rows=500, n_seeds=0)]


def one_step_higher(function):
    return lambda *args, **kwargs: np.nextafter(function(*args, **kwargs), np.inf)


def argsort_with_ties_reversed(values, axis=-1, kind=None, stable=None):
    if kind == "stable" or stable:
        return np.asarray(values).argsort(axis, kind="stable")
    return np.shape(values)[axis] - 1 - np.flip(values, axis).argsort(axis, kind="stable")


@pytest.mark.parametrize("case", CASES, ids=lambda case: type(pickle.loads(case)[0]).__name__)
def test_other_rounding_in_numpy_gives_the_same_model(case, monkeypatch):
    expected = encode(fit(*pickle.loads(case)))
    for name in ROUNDED:
        monkeypatch.setattr(np, name, one_step_higher(getattr(np, name)))
    monkeypatch.setattr(np, "argsort", argsort_with_ties_reversed)
    assert encode(fit(*pickle.loads(case))) == expected


def test_exp_and_log_match_the_c_librarys():
    powers = np.random.default_rng(0).uniform(-700, 700, (50, 4))
    values = np.vectorize(math.exp)(powers)
    assert_allclose(maths.exp(powers), values, rtol=5e-16)
    assert_allclose(maths.log(values), np.vectorize(math.log)(values), rtol=5e-16)
    assert (maths.exp(0), maths.log(1)) == (1, 0)


@pytest.mark.parametrize("n_known", [1, 2, 30])
def test_interp_matches_numpys(n_known):
    rng = np.random.default_rng(n_known)
    known, values = np.sort(rng.normal(size=n_known)), rng.normal(size=n_known)
    x = 2 * rng.normal(size=200)
    assert_allclose(maths.interp(x, known, values), np.interp(x, known, values), atol=1e-14)
    assert_array_equal(maths.interp(known, known, values), values)
