"""Malformed matrices, faulty losses and absurd sizes get a clear error, and at once."""

import joblib
import numpy as np
import pytest
from scipy import sparse

import ensemble_core as ec
from ensemble_core._utils.threads import worker_count
from tests.common import CLASSES, outputs, small
from tests.robustness.common import assert_clear, assert_sound

pytestmark = pytest.mark.filterwarnings("ignore")
X = np.random.default_rng(0).integers(4, size=(24, 4)).astype(float)
Y = np.arange(24) % 2
FAR = 2**30  # an index that crashes whoever trusts it
DAMAGE = {
    "csr": lambda matrix: matrix.indptr.__setitem__(1, FAR),
    "csc": lambda matrix: matrix.indices.__setitem__(0, FAR),
    "bsr": lambda matrix: matrix.indices.__setitem__(0, -FAR),
    "coo": lambda matrix: matrix.coords[0].__setitem__(0, FAR),
    "lil": lambda matrix: matrix.rows[0].append(FAR),
    "dok": lambda matrix: matrix.setdefault((FAR, 0), 1),
    "dia": lambda matrix: setattr(matrix, "offsets", matrix.offsets[:1]),
}
WITH_OWN_LOSS = [
    (cls, name)
    for cls in CLASSES
    for name in ("loss", "objective")
    if name in cls._rules and cls._rules[name].accepts(print)
]
FAULTY_RESULTS = {
    "NaN": lambda raw: (raw * np.nan, np.ones_like(raw)),
    "inf": lambda raw: (raw, np.full_like(raw, np.inf)),
    "short": lambda raw: (raw[1:], raw[1:]),
    "wide": lambda raw: (raw, np.ones((len(raw), 7))),
    "one array": lambda raw: raw,
    "nothing": lambda raw: None,
    "no arrays": lambda raw: (None, None),
    "text": lambda raw: ("a", "b"),
    "ragged": lambda raw: ([[1], [1, 2]], 1),
    "complex": lambda raw: (raw + 1j, np.ones_like(raw)),
}
# These multiply the work. Any other size is a limit, which a small table never reaches.
MULTIPLIERS = {"n_estimators", "max_iter", "iterations", "n_init", "n_folds"}


@pytest.mark.parametrize("cls", CLASSES)
def test_malformed_sparse_matrices(cls):
    model = small(cls, 2).fit(X, Y)
    for layout, damage in DAMAGE.items():
        matrix = sparse.coo_array(X).asformat(layout)
        damage(matrix)
        with pytest.raises(ValueError, match="malformed sparse"):
            small(cls, 2).fit(matrix, Y, sample_weight=np.arange(24))
        with pytest.raises(ValueError, match="malformed sparse"):
            outputs(model, matrix)


@pytest.mark.parametrize(("cls", "name"), WITH_OWN_LOSS)
def test_a_faulty_loss(cls, name):
    model = small(cls, 2, early_stopping=False).fit(X, Y)
    before = outputs(model, X)
    for result in FAULTY_RESULTS.values():
        with pytest.raises(ValueError, match="loss function"):
            model.set_params(**{name: lambda y, raw, result=result: result(raw)}).fit(X, Y)
    with pytest.raises(ZeroDivisionError):
        model.set_params(**{name: lambda y, raw: 1 / 0}).fit(X, Y)
    assert (outputs(model, X) == before).all()


@pytest.mark.parametrize("cls", CLASSES)
def test_absurd_sizes(cls):
    known = {*small(cls).get_params(deep=False), *getattr(cls, "_rare", ())}
    for name in sorted(known & cls._rules.keys()):
        if "an int" not in cls._rules[name].description or name == "verbose":
            continue
        for size in (2**31 - 1, 10**12):
            model = small(cls, 2, bootstrap=True).set_params(**{name: size})
            try:
                with joblib.parallel_config("threading"):
                    model.fit(X, Y)
            except ValueError as error:
                assert_clear(error)
                assert name in str(error) or name == "cv" or "eval_set" in str(error), error
            else:
                assert name not in MULTIPLIERS
                assert_sound(model, X, len(X))


@pytest.mark.parametrize("sampling", ["rows", "without_replacement", "balanced", "groups"])
@pytest.mark.parametrize("size", [2**31 - 1, 10**400, 1e300], ids=["int32", "int", "float"])
def test_absurd_samples(sampling, size):
    groups = {"groups": np.arange(24) // 3} if sampling == "groups" else {}
    with pytest.raises(ValueError, match="max_samples"):
        ec.RandomForestClassifier(sampling=sampling, max_samples=size).fit(X, Y, **groups)


def test_joblib_is_not_asked_for_absurdly_many_workers():
    assert [worker_count(n_jobs) for n_jobs in (None, -1, 3)] == [None, -1, 3]
    assert worker_count(10**12) == max(16, joblib.cpu_count())


@pytest.mark.parametrize("cv", [[1.0, 2.0], [([0], [99])], [([0.5], [1])], [([0], [1], [2])]])
def test_malformed_splits(cv):
    with pytest.raises(ValueError, match="cv.*pairs"):
        small(ec.StackingRegressor, cv=cv).fit(X, Y)


@pytest.mark.parametrize(
    "model",
    [
        ec.HistGradientBoostingRegressor(learning_rate="auto"),
        ec.compat.XGBRegressor(colsample_bytree="auto"),
        ec.compat.LGBMRegressor(max_bin="auto"),
    ],
)
def test_only_the_flagship_chooses_numbers(model):
    with pytest.raises(ec.InvalidParameterError, match="Got 'auto'"):
        model.fit(X, Y)
