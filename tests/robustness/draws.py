"""Awkward data, and extreme parameters that the rules accept, drawn from a seed."""

from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.base import is_classifier

from tests.common import small

INTEGERS = [-(2**70), -1, 0, 1, 2, 3, 16, 255, 256, 65535, 2**31 - 1, 2**31, 2**63, 10**400]
INTEGERS += [True, np.int8(127), np.uint8(255), np.uint64(2)]
FLOATS = [0.0, 5e-324, 1e-300, 1e-9, 0.3, 0.5, 1 - 2**-53, 1.0, 1.5, 1e12, 1e300, 1.7e308, -1e300]
FLOATS += [np.float32(0.5), np.float16(0.25), Fraction(1, 3)]
# These multiply the work, so that a large value is slow by right.
REPEATS = {"n_estimators", "max_iter", "iterations", "n_init", "n_folds"}
LEFT_ALONE = {
    "estimator",
    "estimators",
    "final_estimator",
    "gate",
    "verbose",
    "verbosity",
    "silent",
}
DTYPES = ["f8", "f8", "f8", "f4", "f2", ">f8", np.longdouble, object, "i1", "u8", bool]


def pick(rng, options):
    return options[rng.integers(len(options))]


def _lists(rng, name, n_features):
    """Containers that are right for a parameter, or nearly so."""
    signs = rng.integers(-1, 2, n_features)
    odd = [[], [pick(rng, FLOATS)], [pick(rng, INTEGERS)], [np.nan, 1], ["a"], [[0], [0, 1]], {}]
    if name.startswith("monoton"):
        fitting = [signs, signs.tolist()]
    elif name.startswith("interaction"):
        fitting = [[[0]], [[0], list(range(n_features))], [[]]]
    elif name.startswith("cat"):
        fitting = [signs > 0, [0]]
    elif name == "class_weight":
        fitting = [{0: pick(rng, FLOATS), 1: pick(rng, FLOATS)}]
    else:
        fitting = [[pick(rng, FLOATS), pick(rng, FLOATS)]]
    return [*fitting, *fitting, pick(rng, odd)]


def draw_model(rng, cls, n_features):
    model = small(cls, 3, n_jobs=1, verbose=0)
    if "gate" in cls._rules and rng.random() < 0.5:
        model.set_params(gate=None)
    share = pick(rng, [0.1, 0.25])
    for name, rule in sorted(cls._rules.items()):
        is_known = name in model.get_params(deep=False) or name in getattr(cls, "_rare", ())
        if name in LEFT_ALONE or not is_known or rng.random() > share:
            continue
        options = [word for word in rule.description.split("'")[1::2] if word != "str"]
        kinds = [
            [*options, None, False, True],
            INTEGERS,
            FLOATS,
            _lists(rng, name, n_features),
        ]
        if name in REPEATS:
            kinds = [[1, 2, 5, True, np.uint8(3)]]
        if name in ("random_state", "random_seed"):
            kinds = [[0, 2**32 - 1, np.uint8(255), np.random.RandomState(0)]]
        accepted = [values for kind in kinds if (values := list(filter(rule.accepts, kind)))]
        if accepted:
            model.set_params(**{name: pick(rng, pick(rng, accepted))})
    return model


def _column(rng, n_rows):
    values = rng.integers(pick(rng, [1, 2, 7, 300]), size=n_rows).astype(float)
    values *= pick(rng, [1, 1, 1, -1, 5e-324, 1e-9, 5e305])
    for odd in (np.inf, -np.inf, np.nan, 0):
        values[rng.random(n_rows) < pick(rng, [0, 0, 0, 0, 0, 0.2, 0.2, 1])] = odd
    return values


def draw_features(rng, n_rows, n_features):
    X = np.column_stack([_column(rng, n_rows) for _ in range(n_features)])
    names = [f"x{k}" for k in range(n_features)]
    with np.errstate(all="ignore"):
        cast = X.astype(pick(rng, DTYPES))
    layouts = [
        lambda: cast,
        lambda: np.asfortranarray(cast),
        lambda: np.repeat(cast, 2, axis=1)[::-1, ::2],
        lambda: np.broadcast_to(cast[0], cast.shape),
        cast.tolist,
        lambda: sparse.coo_array(X).asformat(pick(rng, ["csr", "csc", "coo", "lil", "dok", "bsr"])),
        lambda: pl.DataFrame(X, names, orient="row", nan_to_null=True),
        lambda: pd.DataFrame(X, columns=names).astype({"x0": "category"}),
        lambda: pd.DataFrame(X, columns=names).assign(x0=rng.choice(["a", "", None], n_rows)),
    ]
    return pick(rng, layouts)()


def draw_target(rng, model, n_rows):
    shape = (n_rows, 2) if rng.random() < 0.08 else n_rows
    codes = rng.integers(pick(rng, [1, 2, 2, 3, 9]), size=shape)
    if is_classifier(model):
        return codes.astype(pick(rng, [int, int, "u1", "f4", bool, str, object]))
    scale = pick(rng, [1, 1, 1, 1, -1, 5e-324, 1e-200, 1e30, 1e150, 1e200, 1.7e307])
    return (codes + pick(rng, [0, 1, 1, -4])) * scale


def draw_weights(rng, n_rows):
    options = [
        rng.integers(3, size=n_rows).astype(pick(rng, ["u1", "f2", bool])),
        10 ** rng.uniform(-8, 8, n_rows),
        10 ** rng.uniform(-300, 300, n_rows),
        np.full(n_rows, pick(rng, [5e-324, 1e-200, 1e18, 1e150, 1e305])),
        np.arange(n_rows) == 0,
    ]
    return {"sample_weight": pick(rng, options)} if rng.random() < 0.5 else {}


def draw_case(cls, seed):
    """Return a model, X, y and the keywords of ``fit``."""
    rng = np.random.default_rng([seed, *cls.__name__.encode()])
    n_rows, n_features = pick(rng, [1, 2, 3, 12, 60, 60, 300]), pick(rng, [1, 2, 5])
    model = draw_model(rng, cls, n_features)
    X, y = draw_features(rng, n_rows, n_features), draw_target(rng, model, n_rows)
    return model, X, y, draw_weights(rng, n_rows)
