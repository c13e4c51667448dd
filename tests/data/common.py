import numpy as np
from scipy import sparse

from ensemble_core._data import read_training

nan, inf = np.nan, np.inf


def fit(X, sample_weight=None, **options):
    return read_training(X, None, sample_weight, owner="Model", task="none", **options)


def values(features):
    """Assert every guarantee that the engine relies on, and return a dense copy."""
    if isinstance(features, np.ndarray):
        assert type(features) is np.ndarray and features.ndim == 2
        assert features.dtype in (np.float32, np.float64) and features.flags.aligned
        return np.array(features)
    assert type(features) in (sparse.csr_array, sparse.csc_array)
    arrays = features.data, features.indices, features.indptr
    assert [array.dtype for array in arrays] == [np.float64, np.int32, np.int64]
    assert all(array.flags.c_contiguous and array.flags.aligned for array in arrays)
    assert features.indptr[-1] == len(features.data) == len(features.indices)
    for line in np.split(features.indices, features.indptr[1:-1]):
        assert (np.diff(line) > 0).all()
    return features.toarray()


def predict(schema, X):
    return values(schema.transform(X, "Model"))
