"""The classes of scikit-learn that are stored as a public name and plain attributes.

A class belongs here only if, whatever its attributes, it predicts through NumPy's checked
operations. That leaves out trees, neighbours and kernel SVMs, whose compiled code follows stored
indices, and one-hot encoders and vectorisers, which build sparse matrices from them.
"""

from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ._checks import check_attributes, without_callbacks
from ._requests import restore_requests, with_plain_requests
from ._stored import require
from ._values import Codec

_NAMES = {
    "calibration": "CalibratedClassifierCV",
    "compose": "ColumnTransformer TransformedTargetRegressor",
    "decomposition": "PCA TruncatedSVD",
    "discriminant_analysis": "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
    "dummy": "DummyClassifier DummyRegressor",
    "feature_selection": "RFE RFECV SelectFromModel VarianceThreshold",
    "frozen": "FrozenEstimator",
    "impute": "SimpleImputer",
    "isotonic": "IsotonicRegression",
    "linear_model": """BayesianRidge ElasticNet ElasticNetCV HuberRegressor Lasso LassoCV
        LinearRegression LogisticRegression LogisticRegressionCV QuantileRegressor Ridge RidgeCV
        RidgeClassifier RidgeClassifierCV""",
    "model_selection": """GroupKFold GroupShuffleSplit KFold LeaveOneGroupOut LeaveOneOut
        LeavePGroupsOut LeavePOut PredefinedSplit RepeatedKFold RepeatedStratifiedKFold
        ShuffleSplit StratifiedGroupKFold StratifiedKFold StratifiedShuffleSplit TimeSeriesSplit
        GridSearchCV HalvingGridSearchCV HalvingRandomSearchCV RandomizedSearchCV
        FixedThresholdClassifier TunedThresholdClassifierCV""",
    "multioutput": "ClassifierChain MultiOutputClassifier MultiOutputRegressor RegressorChain",
    "naive_bayes": "BernoulliNB CategoricalNB ComplementNB GaussianNB MultinomialNB",
    "pipeline": "FeatureUnion Pipeline",
    "preprocessing": """FunctionTransformer LabelBinarizer LabelEncoder MaxAbsScaler MinMaxScaler
        Normalizer OrdinalEncoder PowerTransformer QuantileTransformer RobustScaler StandardScaler
        TargetEncoder""",
    "svm": "LinearSVC LinearSVR",
}
PUBLIC_NAMES = {
    name: f"sklearn.{module}.{name}" for module, names in _NAMES.items() for name in names.split()
}
# A search makes the first anew in each fit. The second follows from the parameters.
_DERIVED = ("_checked_cv_orig", "_curve_scorer")


def _class_named(path: str) -> type:
    module, _, name = path.rpartition(".")
    require(PUBLIC_NAMES.get(name) == path, "class names")
    if name.startswith("Halving"):
        import_module("sklearn.experimental.enable_halving_search_cv")
    return getattr(import_module(module), name)


def _path_of(cls: type) -> str | None:
    path = PUBLIC_NAMES.get(cls.__name__) if cls.__module__.startswith("sklearn.") else None
    return path if path and _class_named(path) is cls else None


def _split(value: Any) -> tuple[str, dict[str, Any]] | None:
    path = _path_of(type(value))
    # A pipeline unpickles what it finds in the folder that ``memory`` names.
    if path is None or vars(value).get("memory") is not None:
        return None
    state = value.__getstate__() if isinstance(value, BaseEstimator) else vars(value)
    state = {name: each for name, each in state.items() if name not in _DERIVED}
    return path, with_plain_requests(without_callbacks(state))


def _check_state(state: dict[str, Any]) -> None:
    require(state.get("memory") is None, "pipelines")
    # With ``out``, a ufunc would write into an array that another object has already checked.
    require(all("out" not in (state.get(key) or ()) for key in ("kw_args", "inv_kw_args")), "calls")
    for knots in (state[key] for key in ("X_thresholds_", "y_thresholds_") if key in state):
        require(type(knots) is np.ndarray and knots.ndim == 1 and knots.dtype.kind == "f", "knots")


def _join(path: str, state: dict[str, Any]) -> Any:
    value: Any = object.__new__(_class_named(path))
    check_attributes(type(value), state)
    _check_state(state)
    if isinstance(value, BaseEstimator):
        value.__setstate__(dict(state))  # warns if another version of scikit-learn made it
    else:
        vars(value).update(state)
    restore_requests(value)
    if "best_threshold_" in state:
        value._curve_scorer = value._get_curve_scorer()  # which tells the positive label
    return value


INSTANCE = Codec("sklearn", _split, _join)
CLASS = Codec("sklearn_class", lambda cls: (path := _path_of(cls)) and [path], _class_named)
