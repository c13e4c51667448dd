"""Rounding the gradients to integers costs no accuracy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.integer_sums import CASES, compare
from tests.boosting.common import regressor


@pytest.mark.parametrize("case", CASES)
def test_the_loss_is_that_of_float_sums(case):
    integers, floats = compare(CASES[case], 40_000, 6, 40_000)
    assert integers == pytest.approx(floats, rel=1e-6)


def test_an_outlier_does_not_drown_the_other_rows():
    x = np.arange(1000.0)
    y = np.where(x == 0, 1e9, x > 500)
    model = regressor(1, learning_rate=1, base_score=0, reg_lambda=0, min_samples_leaf=1)
    assert_allclose(model.set_params(max_bins=1000).fit(x[:, None], y).predict(x[:, None]), y)
