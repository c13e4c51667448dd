import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.class_weight import compute_class_weight, compute_sample_weight

from ensemble_core import DecisionTreeClassifier
from ensemble_core._data import (
    encode_labels,
    lift_small_weights,
    read_labels,
    read_targets,
    read_training,
    read_weights,
)

from .common import inf, nan

pytestmark = pytest.mark.filterwarnings("error")


def classify(y, sample_weight=None, X=None, **options):
    X = np.arange(len(y))[:, None] if X is None else X
    return read_training(X, y, sample_weight, owner="Model", task="classification", **options)


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        ([100, 3, 100], "i"),
        ([2.0, -1.0, 2.0], "f"),
        ([True, False, True], "b"),
        (["b", "a", "b"], "U"),
        (np.array([7, 3, 7], dtype=object), "i"),
        ([2**70 + 1, 2**70, 2**70 + 1], "O"),
        (np.array([5, 1, 5], "M8[ns]"), "M"),
        (pd.Series(["b", "a", "b"], index=[2, 1, 0]), "O"),
        (pd.Categorical(["b", "a", "b"], categories=["z", "b", "a"]), "O"),
        (pd.Series([7, 3, 7], dtype="Int64"), "i"),
        (pd.Series([(2, 1), (1, 2), (2, 1)]), "O"),
        (pl.Series(["b", "a", "b"], dtype=pl.Categorical), "O"),
        (pa.chunked_array([[7], [3, 7]]), "i"),
    ],
)
def test_labels(y, kind):
    codes, classes = read_labels(y, owner="Model")
    assert_array_equal(codes, np.array([[1], [0], [1]], np.int32), strict=True)
    assert classes[0].dtype.kind == kind
    assert_array_equal(classes[0][codes[:, 0]], np.asarray(y))
    assert_array_equal(encode_labels(y, classes), codes, strict=True)


@pytest.mark.parametrize("read", [read_labels, read_targets])
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y to be passed"),
        ([1, nan], "contains NaN"),
        ([1, None], "contains NaN"),
        (pd.Series([True, None], dtype="boolean"), "contains NaN"),
        (pl.Series([1, None]), "contains NaN"),
        (pa.chunked_array([pa.array([1, None]).dictionary_encode()]), "contains NaN"),
        (pa.table({"y": pa.array([1, None]).dictionary_encode()}), "contains NaN"),
        (pd.DataFrame({"u": pd.Categorical([1, None]), "v": [1, 2]}), "contains NaN"),
        (np.ma.array([1, 2], mask=[0, 1]), "contains NaN"),
        ([1, inf], "contains infinity"),
        ([1j], "Complex data"),
        ([], "empty"),
        (3, "1d array"),
        (np.ones((2, 2)), "1d array"),
        (sparse.eye_array(2), "sparse multilabel-indicator"),
    ],
)
def test_bad_y(read, y, message):
    with pytest.raises(ValueError, match=message):
        read(y, owner="Model")


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0.5, 1], "Unknown label type: continuous"),
        (np.array([0.5, 1], dtype=object), "Unknown label type: continuous"),
        (np.array([1, "a"], object), "cannot be sorted"),
        (["a", nan], "contains NaN"),
        (pl.Series(["a", None]), "contains NaN"),
        (np.array(["NaT"], "M8[s]"), "contains NaN"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        read_labels(y, owner="Model")


def test_unseen_labels_are_named():
    assert_array_equal(encode_labels([7.0], [np.array([3, 7])]), [[1]])
    with pytest.raises(ValueError, match=r"unseen labels: \['7'\]"):
        encode_labels(["7"], [np.array([3, 7])])


def test_mostly_unique_labels_warn():
    with pytest.warns(UserWarning, match="number of unique classes"):
        read_labels(np.arange(30), owner="Model")


def test_outputs():
    data = classify(pd.DataFrame({"u": ["b", "a"], "v": [3, 3]}), multi_output=True)
    assert data.y.tolist() == [[1, 0], [0, 0]] and data.y.flags.c_contiguous
    assert [labels.tolist() for labels in data.classes] == [["a", "b"], [3]]
    assert not data.y_was_1d and data.weights is None and data.kept is None
    with pytest.warns(DataConversionWarning, match="column-vector"):
        assert classify([[0], [1]]).y.shape == (2, 1)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        classify([0, 1], X=[[0]])


def test_targets_are_a_copy():
    y = np.asfortranarray(np.arange(6.0).reshape(3, 2))
    for given in (y, y[:, 0], y.astype(object), y.astype("i1")):
        targets = read_targets(given, owner="Model", multi_output=True)
        assert_array_equal(targets, given.reshape(3, -1))
        assert targets.flags.c_contiguous and targets.dtype == np.float64
        assert not np.shares_memory(targets, y)
    for given in (["a"], np.zeros(1, "M8[s]")):
        with pytest.raises(ValueError, match="y must hold numbers"):
            read_targets(given, owner="Model")


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "Negative"),
        (-1, "Negative"),
        ([1, nan], "NaN"),
        ([1, None], "NaN"),
        (pa.chunked_array([pa.array([1, None]).dictionary_encode()]), "NaN"),
        ([1, inf], "infinity"),
        ([inf, -inf], "Negative"),
        ([1e308, 1e308], "too large"),
        ([0, 0], "non-zero"),
        ([1], "expected"),
        ([[1], [1]], "1D"),
        (["a", "b"], "must hold numbers"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        read_weights(weights, 2)


def test_weights_are_a_copy_and_not_rescaled():
    given = np.array([0.25, 0.5])
    assert not np.shares_memory(read_weights(given, 2), given)
    assert_array_equal(classify([0, 1], given).weights, given)
    assert_array_equal(read_weights(3, 2), [3.0, 3.0])


@pytest.mark.parametrize(
    "container", [np.array, pd.DataFrame, lambda X: pl.DataFrame(X, orient="row")]
)
@pytest.mark.parametrize(
    "options", [{"sample_weight": [1, 0, 1]}, {"class_weight": {"gone": 0}}], ids=str
)
def test_weight_zero_removes_the_row_and_keeps_its_label(container, options):
    data = classify(["u", "gone", "v"], X=container([["c"], ["a"], ["b"]]), **options)
    assert data.schema.categories[0].tolist() == ["b", "c"]
    assert data.classes[0].tolist() == ["gone", "u", "v"]
    assert (data.features.tolist(), data.y.tolist()) == ([[1], [0]], [[1], [2]])
    assert (data.kept.tolist(), data.weights.tolist(), data.n_rows_given) == ([0, 2], [1, 1], 3)


def test_balanced_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    y, weights = rng.integers(0, 3, (40, 2)), rng.random(40)
    factors = compute_class_weight(
        "balanced", classes=np.arange(3), y=y[:, 0], sample_weight=weights
    )
    data = classify(y[:, 0], weights, class_weight="balanced")
    assert_allclose(data.weights, weights * factors[y[:, 0]])
    for rule in ("balanced", [{0: 2, 1: 1, 2: 1}, {0: 1, 1: 3, 2: 0.5}]):
        data = classify(y, class_weight=rule, multi_output=True)
        assert_allclose(data.weights, compute_sample_weight(rule, y))


def test_balanced_ignores_removed_rows():
    data = classify([0, 0, 1, 2], [1, 1, 1, 0], class_weight="balanced")
    assert_array_equal(data.weights, classify([0, 0, 1], class_weight="balanced").weights)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"1": 2}, r"The classes, \[1, 2\], are not in class_weight"),
        ({1: -1}, "0 or more"),
        ({1: nan}, "finite"),
        ({1: 0, 2: 0}, "non-zero"),
        ([{}, {}], "should match number of outputs"),
        ("auto", "must be 'balanced'"),
    ],
)
def test_bad_class_weight(rule, message):
    with pytest.raises(ValueError, match=message):
        classify([1, 2], class_weight=rule)


@pytest.mark.parametrize("scale", [0.1, 1e-200, 5e-324])
def test_small_weights_are_lifted(scale):
    assert_allclose(lift_small_weights(np.array([1, 3, 0]) * scale), [0.5, 1.5, 0])
    assert_array_equal(lift_small_weights(np.full(7, scale)), np.ones(7))


def test_other_weights_are_left_alone():
    for weights in (None, np.array([0.5, 2]), np.array([1.0, 0, 0])):
        assert lift_small_weights(weights) is weights


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("other", [np.array([0.0, 1.0]), np.array([0, 1], np.uint64)])
def test_long_labels_stay_apart_beside_another_type(make, other):
    labels = [2**53, 2**53 + 1]
    tree = DecisionTreeClassifier().fit([[0], [1]], make({"a": labels, "b": other}))
    assert tree.classes_[0].tolist() == labels
    assert tree.predict([[0], [1]]).tolist() == [[labels[0], 0], [labels[1], 1]]
