"""What counts as a sound model, and as a clear error."""

import traceback
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import NotFittedError

import ensemble_core as ec

METHODS = ("predict", "predict_proba", "decision_function", "score_samples", "transform")
_PACKAGE = str(Path(ec.__file__).parent)


def assert_clear(error):
    """The error was worded on purpose: by us, or by a splitter that we hand the rows to."""
    if isinstance(error, NotFittedError) or "'scoring' parameter" in str(error):
        return  # scikit-learn's words for cv="prefit" and for an unknown scorer
    # scikit-learn's votes refuse several outputs with NotImplementedError, and so do ours.
    assert isinstance(error, ValueError | TypeError | NotImplementedError), repr(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    if frame.filename.endswith(".pyx"):
        return
    is_ours = frame.filename.startswith(_PACKAGE) or "model_selection" in frame.filename
    assert is_ours, f"{error!r} comes from {frame.filename}:{frame.lineno}"
    assert frame.line.startswith("raise"), f"{error!r} escaped from `{frame.line}`"


def assert_sound(model, X, n_rows):
    """Every result is finite, and probabilities add up to 1."""
    # A stack gives one column for each of many labels, and those need not add up.
    has_many_labels = isinstance(model, ec.StackingClassifier) and model._has_many_labels()
    for name in METHODS:
        passes_x_on = name == "transform" and getattr(model, "passthrough", False)
        if passes_x_on or not hasattr(model, name):
            continue
        result = getattr(model, name)(X)
        for part in result if isinstance(result, list) else [result]:
            values = part.data if sparse.issparse(part) else np.asarray(part)
            assert name == "transform" or len(values) == n_rows, name
            assert values.dtype.kind != "f" or np.isfinite(values).all(), name
            if name == "predict_proba" and not has_many_labels:
                assert values.min() >= 0
                assert_allclose(values.sum(axis=1), 1)
    assert np.isfinite(getattr(model, "feature_importances_", 0)).all(), "importances"
