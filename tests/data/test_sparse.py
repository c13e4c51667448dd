import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from ensemble_core._data import Schema, take_columns, take_rows, to_csc, to_csr

from .common import fit, inf, nan, predict, values

pytestmark = pytest.mark.filterwarnings("error")
BASE = np.array([[0, 2, 0, 0], [1, 0, 0, 3], [0, 0, 0, 0], [4, 5, 0, 6]])
FORMATS = ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"]


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f4", "f8", "g"])
@pytest.mark.parametrize("family", ["array", "matrix"])
@pytest.mark.parametrize("layout", FORMATS)
def test_every_format(layout, family, dtype):
    for dense in (BASE.astype(dtype), np.zeros((2, 3), dtype)):
        X = getattr(sparse, f"{layout}_{family}")(dense)
        data = fit(X)
        features = data.schema.transform(X, "Model")
        assert (data.features.format, features.format) == ("csc", "csr")
        assert_array_equal(values(data.features), dense)
        assert_array_equal(values(features), dense)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("index_dtype", [np.int32, np.int64])
@pytest.mark.parametrize("categorical", [None, [0, 1]])
def test_unsorted_duplicates_with_stale_flags(kind, index_dtype, categorical):
    X = kind(([1.0, 2, 3, nan, inf], [2, 0, 2, 1, 0], [0, 3, 3, 5]), shape=(3, 3))
    X.indices, X.indptr = X.indices.astype(index_dtype), X.indptr.astype(index_dtype)
    expected = fit(X.toarray(), categorical_features=categorical).features
    X.has_canonical_format = True
    before = pickle.dumps(X)
    data = fit(X, categorical_features=categorical)
    assert_array_equal(values(data.features), expected)
    assert_array_equal(predict(data.schema, X), expected)
    assert pickle.dumps(X) == before


def test_read_only_and_strided_arrays():
    X = sparse.csc_array(BASE.astype(float))
    X.data = np.repeat(X.data, 2)[::2]
    for array in (X.data, X.indices, X.indptr):
        array.flags.writeable = False
    assert_array_equal(values(fit(X).features), BASE)


def test_never_made_dense():
    X = sparse.coo_array(([7.0], ([5], [9])), shape=(200_000, 200_000))
    data = fit(X, categorical_features=[9, 10])
    assert data.features.nnz == data.schema.transform(X, "Model").nnz == 1


@pytest.mark.parametrize("seed", range(20))
def test_categories_and_weights_agree_with_dense(seed):
    rng = np.random.default_rng(seed)
    train, test = rng.choice([0, 0, 0, -2, 1, 7.5, nan], size=(2, 6, 5))
    train[:, 0] = rng.integers(1, 3, 6)  # the category 0 is unknown here
    options = {"categorical_features": [0, 2, 3], "sample_weight": [1, *rng.integers(0, 3, 5)]}
    expected, data = fit(train, **options), fit(sparse.csr_array(train), **options)
    assert_array_equal(values(data.features), expected.features)
    assert_array_equal(data.schema.n_categories, expected.schema.n_categories)
    assert_array_equal(predict(data.schema, sparse.coo_array(test)), predict(expected.schema, test))


def _set(name, change):
    return lambda X: setattr(X, name, change(getattr(X, name)))


COMPRESSED_FAULTS = [
    _set("indices", lambda a: a + 100),
    _set("indices", lambda a: a - 100),
    _set("indices", lambda a: a.astype(np.int64) + 2**32),
    _set("indices", lambda a: a[:-1]),
    _set("indices", lambda a: a.astype(float)),
    _set("indptr", lambda a: a[:-1]),
    _set("indptr", lambda a: a * 9),
    _set("indptr", lambda a: a - 1),
    _set("indptr", lambda a: np.r_[0, 1000, a[2:]]),
    _set("data", lambda a: a[:-1]),
    _set("data", lambda a: a[None]),
]


@pytest.mark.parametrize(
    ("layout", "damage"),
    [
        *((layout, fault) for layout in ("csr", "csc", "bsr") for fault in COMPRESSED_FAULTS),
        ("bsr", _set("data", lambda a: np.ones((len(a), 3, 3)))),
        ("coo", _set("coords", lambda c: (c[0] + 9, c[1]))),
        ("coo", _set("coords", lambda c: (c[0], c[1] - 9))),
        ("coo", _set("data", lambda a: a[:-1])),
        ("lil", lambda X: X.rows[0].append(3)),
        ("lil", lambda X: X.rows[0].__setitem__(0, 99)),
        ("dok", lambda X: X.setdefault((9, 9), 1)),
        ("dia", _set("offsets", lambda a: a[:-1])),
        ("dia", _set("offsets", lambda a: a * 0)),
    ],
)
def test_malformed_structure(layout, damage):
    X = sparse.coo_array(BASE).asformat(layout)
    damage(X)
    with pytest.raises(ValueError, match="malformed sparse"):
        fit(X)
    with pytest.raises(ValueError, match="malformed sparse"):
        predict(Schema.numeric(4), X)


def test_refusals():
    with pytest.raises(ValueError, match="Reshape your data"):
        fit(sparse.coo_array(np.ones(3)))
    with pytest.raises(ValueError, match="Complex data"):
        fit(sparse.csr_array(BASE * 1j))
    with pytest.raises(ValueError, match="at most"):
        fit(sparse.coo_array((1, 2**31)))
    with pytest.raises(ValueError, match="held text at fit"):
        predict(fit([["a"]]).schema, sparse.csr_array([[1.0]]))


@pytest.mark.parametrize("convert", [to_csr, to_csc])
def test_operations_keep_the_guarantees(convert):
    for features in (
        convert(BASE.astype(np.float32)),
        convert(fit(sparse.lil_array(BASE)).features),
    ):
        assert features.format == convert.__name__[3:]
        for picks in ([3, 0, 3, 1], BASE[:, 0] > 0, slice(2)):
            rows, columns = take_rows(features, picks), take_columns(features, picks)
            assert rows.format == columns.format == features.format
            assert_array_equal(values(rows), BASE[picks])
            assert_array_equal(values(columns), BASE[:, picks])
        assert_array_equal(values(features), BASE)
        assert_array_equal(predict(Schema.numeric(4), features), BASE)
