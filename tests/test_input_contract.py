"""The input contract as a matrix: every kind of input against every estimator, from end to end.

Ensembles of other estimators get our own trees as members. ``EXEMPT`` lists the cells that the
contract leaves out.
"""

import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError

from tests.common import CLASSES, awkward_table, outputs, small
from tests.robustness.common import assert_sound

CLASSIFIERS = [cls for cls in CLASSES if is_classifier(small(cls))]
REGRESSORS = [cls for cls in CLASSES if is_regressor(small(cls))]
every_model = pytest.mark.parametrize("cls", CLASSES)
every_classifier = pytest.mark.parametrize("cls", CLASSIFIERS)
every_regressor = pytest.mark.parametrize("cls", REGRESSORS)

NO_VIEW = "A row whose every view is missing has no voter, and is refused without a fallback."
# Parts of a test's name, and the reason.
EXEMPT = {
    ("halves_apart", "missing", "MultiView"): NO_VIEW,
    ("matched_by_value", "MultiView"): NO_VIEW,
    ("checked_at_predict", "MultiView"): NO_VIEW,
    ("as_text", "MultiView"): NO_VIEW,
    ("rescaling", "Ranker"): "A hash of each row's values breaks the ties of score.",
}


@pytest.fixture(autouse=True)
def skip_exempt_cells(request):
    for parts, reason in EXEMPT.items():
        if all(part in request.node.name for part in parts):
            pytest.skip(reason)


N = 200
X = awkward_table(np.random.default_rng(0), N)
Y = (np.nan_to_num(X[:, 0]) + np.nan_to_num(X[:, 1]) > 0).astype(int)
HALVES = np.arange(N) >= N // 2


def fitted(cls, X, y=Y, **fit):
    return small(cls, early_stopping=False).fit(X, y, **fit)


def assert_same(cls, actual, expected):
    """A mixture starts from a product with X, whose last bits depend on the layout."""
    if cls.__name__.startswith("Mixture"):
        assert_allclose(actual, expected, atol=1e-9)
    else:
        assert_array_equal(actual, expected)


def accuracy(cls, X, y):
    options = {"min_data_in_bin": 1} if cls.__name__.startswith("LGBM") else {}
    return small(cls, 30, early_stopping=False).set_params(**options).fit(X, y).score(X, y)


@every_model
def test_the_same_values_give_the_same_model(cls):
    names = list("abcd")
    expected = outputs(fitted(cls, X), X)
    frozen = np.asfortranarray(X)
    frozen.flags.writeable = False
    # XGBoost reads an absent entry as missing, so there the zeros are stored.
    stored = sparse.coo_array(np.ones(X.shape) if cls.__name__.startswith("XGB") else X)
    stored.data = X[stored.coords]
    for container in (
        frozen,
        X.tolist(),
        X.astype(object),
        stored,
        pd.DataFrame(X, columns=names),
        pl.DataFrame(X, names, nan_to_null=True),
        pa.table(list(X.T), names),
    ):
        assert_same(cls, outputs(fitted(cls, container), container), expected)
    assert_same(cls, outputs(fitted(cls, sparse.csr_matrix(stored)), X), expected)
    assert_array_equal(X, awkward_table(np.random.default_rng(0), N))


@every_classifier
@pytest.mark.parametrize(
    "column",
    [
        1.7e9 + np.arange(N),
        1e-9 * np.arange(N),
        pd.date_range("2024-01-01", periods=N, freq="s", tz="Asia/Tokyo"),
        pd.to_timedelta(np.arange(N), "ms"),
        pd.array([None if late else i for i, late in enumerate(HALVES)], "Int64"),
        np.where(HALVES, np.inf, np.nan),
        np.where(HALVES, np.inf, np.arange(N) - 1e308),
    ],
    ids=["unix", "tiny", "dates", "durations", "is missing", "inf or missing", "inf"],
)
def test_one_column_tells_the_halves_apart(cls, column):
    assert accuracy(cls, pd.DataFrame({"x": column}), HALVES) == 1


@every_model
def test_rescaling_features_changes_nothing(cls):
    tiny = X * 2.0**-30
    assert_array_equal(outputs(fitted(cls, tiny), tiny), outputs(fitted(cls, X), X))


@every_model
def test_categories_are_matched_by_value(cls):
    names = np.array([f"town {k}" for k in range(1000)])
    codes = np.random.default_rng(1).permutation(3000) % 1000
    y = codes % 3 == 0
    forms = [
        pd.DataFrame({"town": column})
        for column in (
            pd.Categorical(names[codes], names),
            pd.Categorical(names[codes], names[::-1]),
        )
    ]
    forms += [pd.DataFrame({"town": names[codes]}), pl.DataFrame({"town": names[codes]})]
    model = fitted(cls, forms[0], y)
    expected = outputs(model, forms[0])
    for form in forms[1:]:
        assert_array_equal(outputs(model, form), expected)
        assert_array_equal(outputs(fitted(cls, form, y), forms[0]), expected)
    unseen, missing = (pd.DataFrame({"town": [value]}) for value in ("Atlantis", None))
    assert_array_equal(outputs(model, unseen), outputs(model, missing))
    with pytest.raises(ValueError, match="town|Column 0"), pytest.warns(UserWarning, match="names"):
        outputs(model, codes[:, None])


@every_model
def test_columns_are_checked_at_predict(cls):
    table = pd.DataFrame({"a": X[:, 0], "b [€]": X[:, 1]})
    model = fitted(cls, table)
    with pytest.raises(ValueError, match="same order"):
        outputs(model, table[["b [€]", "a"]])
    with pytest.raises(ValueError, match="'a'.*text"):
        outputs(model, table.assign(a="1,50"))
    assert_array_equal(outputs(model, table.assign(a=None)), outputs(model, table.assign(a=np.nan)))


@every_model
def test_numbers_as_text_are_parsed_or_refused(cls):
    clean = pd.DataFrame({"price": np.where(np.arange(N) == 3, np.nan, X[:, 0])})
    text = clean.map(lambda price: "?" if np.isnan(price) else repr(price))
    assert_array_equal(outputs(fitted(cls, text), text), outputs(fitted(cls, clean), clean))
    with pytest.raises(ValueError, match="'price'"):
        fitted(cls, pd.DataFrame({"price": [f"{k},50" for k in range(N)]}))


@every_classifier
@pytest.mark.parametrize("labels", [[1, 2], [3, 7, 100], ["no", "yes"], [5]])
def test_any_labels(cls, labels):
    codes = np.arange(N) * len(labels) // N
    y, features = np.array(labels)[codes], codes[:, None]
    model = small(cls, 30).fit(features, y)
    assert model.classes_.tolist() == labels
    assert_array_equal(model.predict(features), y)
    assert_sound(model, features, N)


@every_classifier
def test_a_class_of_one_row(cls):
    model = small(cls).fit(X, np.where(np.arange(N) == 5, 9, Y))
    assert model.classes_.tolist() == [0, 1, 9]
    assert not hasattr(model, "predict_proba") or model.predict_proba(X).shape == (N, 3)
    assert_sound(model, X, N)


@every_regressor
def test_targets_may_have_any_scale(cls):
    y = np.nan_to_num(X[:, 0]) + np.sin(np.arange(N))
    expected = fitted(cls, X, y).score(X, y)
    for moved in (y * 1e-9, y + 1e6):
        assert fitted(cls, X, moved).score(X, moved) == pytest.approx(expected, abs=0.02)
    for bad in (np.nan, np.inf):
        with pytest.raises(ValueError, match="NaN|inf"):
            fitted(cls, X, np.where(HALVES, y, bad))


@every_model
@pytest.mark.parametrize("bad", [-1, np.nan, np.inf, None])
def test_bad_weights(cls, bad):
    weights = np.zeros(N) if bad is None else np.where(HALVES, 1, bad)
    with pytest.raises(ValueError, match="sample_weight"):
        fitted(cls, X, sample_weight=weights)


@every_model
def test_weight_zero_is_the_row_removed(cls):
    kept = np.arange(N) % 4 > 0
    weighted, removed = fitted(cls, X, sample_weight=kept * 1.0), fitted(cls, X[kept], Y[kept])
    assert_allclose(outputs(weighted, X), outputs(removed, X), rtol=1e-9, atol=1e-12)


@every_classifier
def test_a_label_of_weight_zero_stays_a_class(cls):
    model = fitted(cls, X, np.where(HALVES, Y, 2), sample_weight=HALVES * 1.0)
    assert model.classes_.tolist() == [0, 1, 2]
    assert 2 not in model.predict(X)


@pytest.mark.parametrize("cls", CLASSIFIERS + REGRESSORS)
def test_small_weights_do_not_starve_a_fit(cls):
    light = fitted(cls, X, sample_weight=np.full(N, 1 / N))
    assert light.score(X, Y) == pytest.approx(fitted(cls, X).score(X, Y), abs=0.02)


@every_model
def test_a_failed_fit_changes_nothing(cls):
    model = small(cls)
    with pytest.raises(TypeError):
        model.fit([[{}]] * 4, [0, 1] * 2)
    with pytest.raises(NotFittedError):
        outputs(model, X)
    before = outputs(model.fit(X, Y), X)
    with pytest.raises(ValueError, match="weight"):
        model.fit(X[:, :2], Y, sample_weight=-np.ones(N))
    assert_array_equal(outputs(model, X), before)


@every_model
def test_too_many_rows(cls):
    with pytest.raises(ValueError, match="2147483647|2\\*\\*31"):
        small(cls).fit(np.broadcast_to(0.0, (2**31, 1)), np.broadcast_to(0, 2**31))


@every_model
def test_threads_and_pickles_change_no_bit(cls):
    many, y = np.tile(X, (30, 1)) + np.arange(30 * N)[:, None] / 1e4, np.tile(Y, 30)
    one, several = (small(cls, 4, n_jobs=n_jobs) for n_jobs in (1, 3))
    with joblib.parallel_config("threading"):  # processes are slow to start
        one.fit(many, y)
        several.fit(many, y)
    assert_array_equal(outputs(pickle.loads(pickle.dumps(several)), many), outputs(one, many))


@every_model
def test_too_many_features(cls):
    with pytest.raises(ValueError, match="2147483647|2\\*\\*31"):
        small(cls).fit(sparse.csr_array((4, 2**31)), [0, 1, 0, 1])


@every_model
def test_any_dtype_layout_and_sparse_format(cls, tmp_path):
    whole = np.nan_to_num(X[:, 1::2]) + 2
    model = small(cls, 2, early_stopping=False)
    expected = outputs(model.fit(whole, Y), whole)
    np.save(tmp_path / "X.npy", whole)
    forms = [whole.astype(dtype) for dtype in ("u1", ">i4", "f2", np.longdouble)]
    forms += [np.repeat(whole, 2, axis=1)[:, ::2], np.load(tmp_path / "X.npy", mmap_mode="r")]
    forms += [sparse.coo_array(whole).asformat(name) for name in ("csc", "bsr", "lil", "dok")]
    for form in forms:
        assert_same(cls, outputs(model.fit(form, Y), form), expected)


@every_model
def test_every_spelling_of_missing(cls):
    model = fitted(cls, pd.DataFrame({"a": X[:, 0], "b": X[:, 1]}))
    gaps = [None, pd.NA, pd.NaT]
    expected = outputs(model, pd.DataFrame({"a": [np.nan] * 3 + [1], "b": 0.0}))
    assert_array_equal(outputs(model, pd.DataFrame({"a": [*gaps, 1], "b": 0.0})), expected)


@every_model
def test_the_category_1_is_the_category_1_0(cls):
    codes = np.arange(N) % 5
    whole, floats = (pd.DataFrame({"c": pd.Categorical(c)}) for c in (codes, codes * 1.0))
    model = fitted(cls, whole, codes % 2)
    assert_array_equal(outputs(model, floats), outputs(model, whole))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("cls", [cls for cls in REGRESSORS if "oob_score" in cls._rules])
def test_a_row_that_is_never_out_of_bag_is_nan(cls):
    model = small(cls, 3, oob_score=True, bootstrap=True).fit(X, Y)
    always_drawn = np.all([np.isin(np.arange(N), rows) for rows in model.estimators_samples_], 0)
    assert always_drawn.any()
    assert_array_equal(np.isnan(model.oob_prediction_), always_drawn)
    assert np.isfinite(model.oob_score_)
