"""The models of XGBoost, LightGBM and CatBoost, by way of their files."""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._formats import catboost_json, lightgbm_reader, xgboost_reader
from .._formats.model import LibraryModel
from .._formats.reading import damage_reported, parse_document, read_bytes
from ..compat import catboost, lightgbm, xgboost

# How the names of the three libraries' objectives start.
_CLASSIFYING = ("binary", "multi", "Logloss", "CrossEntropy", "Focal", "MultiClass")
_MULTILABEL = ("MultiLogloss", "MultiCrossEntropy")
_RANKING = ("rank", "lambdarank", "Yeti", "PairLogit", "Query", "LambdaMart", "Stochastic")


def _estimator(package: ModuleType, prefix: str, model: LibraryModel, original: Any = None) -> Any:
    """Return an estimator of the original's class and parameters.

    For a booster or a file, the objective chooses the class.
    """
    names = [kind.__name__ for kind in type(original).__mro__ if kind.__name__.startswith(prefix)]
    kinds = [
        name
        for name in names
        if name.endswith(("Classifier", "Regressor", "Ranker")) and hasattr(package, name)
    ]
    kind = "Ranker" if model.objective.startswith(_RANKING) else "Regressor"
    kind = "Classifier" if model.objective.startswith(_CLASSIFYING + _MULTILABEL) else kind
    params = original.get_params() if hasattr(original, "get_params") else {}
    estimator = getattr(package, kinds[0] if kinds else prefix + kind)(**params)
    return estimator._set_loaded(estimator._native_class._of(model))


def _of_xgboost(model: LibraryModel, original: Any = None) -> Any:
    """Only an estimator, or its file, stops at the best round. A booster uses them all."""
    attributes = dict(model.notes.get("attributes", {}))
    if "scikit_learn" not in attributes and not hasattr(original, "get_booster"):
        attributes.pop("best_iteration", None)
    return _estimator(
        xgboost, "XGB", replace(model, notes=model.notes | {"attributes": attributes}), original
    )


def _check_kind(original: Any, method: str) -> None:
    if not hasattr(original, method):
        raise TypeError(
            f"from_model takes a booster or an estimator, not a {type(original).__name__}."
        )


def from_xgboost(original: Any) -> Any:
    """Convert a booster or an estimator."""
    booster = original.get_booster() if hasattr(original, "get_booster") else original
    _check_kind(booster, "save_raw")
    return _of_xgboost(xgboost_reader.read(bytes(booster.save_raw("json"))), original)


def from_lightgbm(original: Any) -> Any:
    """Convert a booster or an estimator."""
    if hasattr(original, "fit") and hasattr(type(original), "booster_"):
        check_is_fitted(original)
        model = lightgbm_reader.read(original.booster_.model_to_string())
        return _estimator(
            lightgbm, "LGBM", replace(model, classes=getattr(original, "classes_", None)), original
        )
    _check_kind(type(original), "num_trees")
    return _estimator(lightgbm, "LGBM", lightgbm_reader.read(original.model_to_string()))


def from_catboost(original: Any) -> Any:
    """Convert an estimator."""
    _check_kind(original, "is_fitted")
    if not original.is_fitted():
        raise ValueError(f"This {type(original).__name__} is not fitted yet.")
    with TemporaryDirectory() as folder:
        original.save_model(os.path.join(folder, "model.json"), format="json")
        model = catboost_json.read(read_bytes(Path(folder, "model.json")))
    if model.classes is not None and len(original.classes_) == len(model.classes):
        model = replace(model, classes=np.array(original.classes_))
    return _estimator(catboost, "CatBoost", model, original)


def from_own_booster(booster: xgboost.Booster | lightgbm.Booster) -> Any:
    """Return the estimator of a ``Booster`` of ``compat``, which predicts as that does."""
    model = booster._model
    if isinstance(booster, xgboost.Booster):
        return _of_xgboost(model)
    n_rounds = booster.best_iteration if booster.best_iteration > 0 else model.n_rounds
    return _estimator(lightgbm, "LGBM", model.of_rounds(range(min(n_rounds, model.n_rounds))))


def from_file(path: str | os.PathLike[str]) -> Any:
    """Convert a model file, whatever its name."""
    data = read_bytes(Path(path).expanduser())
    if data.startswith((b"tree", b"gbdt", b"dart", b"goss")):
        return _estimator(lightgbm, "LGBM", lightgbm_reader.read(data))
    if not data.lstrip().startswith(b"{"):
        raise ValueError(
            f"{path} is neither XGBoost's JSON or UBJSON, nor LightGBM's text, nor CatBoost's "
            'JSON. For a binary file, have its library save it again: XGBoost as "model.json", '
            'and CatBoost with format="json". For a pickle, pass the loaded model.'
        )
    with damage_reported("a model in JSON or UBJSON"):
        document = parse_document(data)
    if "tree_info" in document:
        raise ValueError(
            f"{path} is LightGBM's dump_model. Have it write the model with save_model."
        )
    if "features_info" in document:
        return _estimator(catboost, "CatBoost", catboost_json.from_document(document))
    return _of_xgboost(xgboost_reader.from_document(document))
