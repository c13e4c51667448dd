"""Whatever the data and the parameters, a fit gives a sound model or a clear error.

``ENSEMBLE_CORE_SEEDS=1000 pytest tests/robustness/test_properties.py`` searches further.
"""

import os

import joblib
import pytest

from tests.common import CLASSES
from tests.robustness.common import assert_clear, assert_sound
from tests.robustness.draws import draw_case

N_SEEDS = int(os.environ.get("ENSEMBLE_CORE_SEEDS", "12"))


def gives_a_model(model, X, y, keywords):
    try:
        model.fit(X, y, **keywords)
    except Exception as error:
        assert_clear(error)
        return False
    try:
        assert_sound(model, X, len(y))
    except ValueError as error:
        # These two may refuse at predict a row that the fit could pass over.
        if not any(words in str(error) for words in ("Every view is missing", "a linear gate")):
            raise
    return True


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("cls", CLASSES)
def test_a_sound_model_or_a_clear_error(cls):
    """A refusal checks little, so more cases are drawn until enough of them give a model."""
    n_models, n_wanted = 0, 3 * N_SEEDS // 4
    for seed in range(3 * N_SEEDS):
        if seed >= N_SEEDS and n_models >= n_wanted:
            break
        print("seed", seed)  # pytest shows it after a failure
        with joblib.parallel_config("threading"):  # processes are slow to start
            n_models += gives_a_model(*draw_case(cls, seed))
    assert n_models >= n_wanted
